//! The one table of relaxations: what back-substitution needs to know of each activation.
//!
//! A bound replaces `λ h` by `μ z + least(λ, μ)`. That is valid for every multiplier `μ`, so
//! soundness rests on [`Shape::least`] and [`Shape::image`] alone. The lines only suggest a good
//! `μ`: for a ReLU they are the sides of the triangle relaxation.

mod curve;
mod general;
mod relu;
mod spread;

use taut_core::{Activation, Interval};

pub use curve::SCurve;
pub use general::{Piecewise, Square};
pub use relu::Relu;
pub use spread::Spread;

/// A line that touches an activation from one side.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    /// Its slope.
    pub slope: f64,
    /// The argument at which it touches.
    pub touch: f64,
    /// Its value there.
    pub value: f64,
    /// The derivative of `slope` by the knob; zero if this side has only one good line.
    pub turn: f64,
}

impl Line {
    /// The line's value at `z`.
    #[inline(always)]
    pub fn at(self, z: f64) -> f64 {
        self.value + self.slope * (z - self.touch)
    }
}

/// The graph of one activation `h = f(z)`.
pub trait Shape: Copy {
    /// Whether the formulas are slow, as they do not vectorise.
    const IS_SLOW: bool = false;

    /// The least value of `lambda * h - mu * z` for `z` in `range`. It may err by a few roundings
    /// of `|lambda| * magnitude(h) + |mu| * magnitude(z)`, which the caller allows for.
    fn least(self, lambda: f64, mu: f64, range: Interval) -> f64;

    /// A range that surely holds `h` for all `z` in `range`.
    fn image(self, range: Interval) -> Interval;

    /// A line below or above the graph on `range`. `knob`, from 0 to 1, picks among the good ones.
    fn line(self, below: bool, range: Interval, knob: f64) -> Line;

    /// The knob whose line leaves the least area.
    fn knob(self, range: Interval) -> f64;

    /// The value at `z`; where there is a choice, the lowest or the highest.
    fn value(self, lowest: bool, z: f64) -> f64;

    /// The slope if `h = slope * z` on all of `range`.
    fn stable(self, range: Interval) -> Option<f64>;

    /// Where to cut `range` so that the halves have tighter lines, if anywhere.
    fn cut(self, range: Interval) -> Option<f64>;

    /// Three arguments between which the graph on `range` is a single line each, if it bends there
    /// and in no other way.
    #[inline(always)]
    fn corners(self, _range: Interval) -> Option<[f64; 3]> {
        None
    }

    /// The slope from one end of the graph on `range` to the other, taken midway between the
    /// lowest and the highest choice.
    fn chord(self, range: Interval) -> f64 {
        let rise = |lowest| self.value(lowest, range.upper) - self.value(lowest, range.lower);
        let slope = rise(true).midpoint(rise(false)) / range.width();
        if slope.is_finite() { slope } else { 0.0 }
    }

    /// The range of `h - chord * z`, but for rounding: the band of two parallel lines.
    fn band(self, range: Interval) -> Interval {
        let slope = self.chord(range);
        Interval::new(self.least(1.0, slope, range), -self.least(-1.0, -slope, range))
    }
}

/// Evaluates `$body` with `$shape` bound to the [`Shape`] of an [`Activation`]. The body is
/// compiled once per shape, so that loops over lanes inside it vectorise.
#[macro_export]
macro_rules! with_shape {
    ($kind:expr, |$shape:ident| $body:expr) => {
        match $kind {
            taut_core::Activation::Relu { slope } => {
                let $shape = $crate::relaxation::Relu(slope);
                $body
            }
            taut_core::Activation::Sigmoid => {
                let $shape = $crate::relaxation::SCurve::SIGMOID;
                $body
            }
            taut_core::Activation::Tanh => {
                let $shape = $crate::relaxation::SCurve::TANH;
                $body
            }
            taut_core::Activation::Function(taut_core::Function::SQUARE) => {
                let $shape = $crate::relaxation::Square;
                $body
            }
            taut_core::Activation::Function(function) => {
                let $shape = $crate::relaxation::Piecewise(function);
                $body
            }
            taut_core::Activation::Spread => {
                let $shape = $crate::relaxation::Spread;
                $body
            }
        }
    };
}

/// Any activation, at the price of a branch per call.
impl Shape for Activation {
    fn least(self, lambda: f64, mu: f64, range: Interval) -> f64 {
        with_shape!(self, |shape| shape.least(lambda, mu, range))
    }

    fn image(self, range: Interval) -> Interval {
        with_shape!(self, |shape| shape.image(range))
    }

    fn line(self, below: bool, range: Interval, knob: f64) -> Line {
        with_shape!(self, |shape| shape.line(below, range, knob))
    }

    fn knob(self, range: Interval) -> f64 {
        with_shape!(self, |shape| shape.knob(range))
    }

    fn value(self, lowest: bool, z: f64) -> f64 {
        with_shape!(self, |shape| shape.value(lowest, z))
    }

    fn stable(self, range: Interval) -> Option<f64> {
        with_shape!(self, |shape| shape.stable(range))
    }

    fn corners(self, range: Interval) -> Option<[f64; 3]> {
        with_shape!(self, |shape| shape.corners(range))
    }

    fn cut(self, range: Interval) -> Option<f64> {
        with_shape!(self, |shape| shape.cut(range))
    }
}
