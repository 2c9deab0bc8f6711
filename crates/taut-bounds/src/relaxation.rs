//! The one table of relaxations: what back-substitution needs to know of each activation.
//!
//! A bound replaces `λ h` by `μ z + least(λ, μ)`. That is valid for every multiplier `μ`, so
//! soundness rests on [`Shape::least`] and [`Shape::image`] alone. The lines only suggest a good
//! `μ`: for a ReLU they are the sides of the triangle relaxation.

use taut_core::kernel::{max, min};
use taut_core::{Activation, Interval};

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

    fn cut(self, range: Interval) -> Option<f64> {
        with_shape!(self, |shape| shape.cut(range))
    }
}

/// A ReLU with this slope below zero. It is convex up to slope 1 and concave beyond.
#[derive(Clone, Copy, Debug)]
pub struct Relu(pub f64);

impl Shape for Relu {
    #[inline(always)]
    fn least(self, lambda: f64, mu: f64, range: Interval) -> f64 {
        // The function is linear between the ends and the kink, so one of them attains the least.
        let at = |z: f64| lambda * self.value(true, z) - mu * z;
        let kink = min(max(0.0, range.lower), range.upper);
        min(min(at(range.lower), at(range.upper)), at(kink))
    }

    fn image(self, range: Interval) -> Interval {
        let at = |z: f64| match self.0 {
            _ if z >= 0.0 || self.0 == 1.0 => Interval::point(z),
            0.0 => Interval::point(0.0),
            slope => Interval::point(slope * z).widened(),
        };
        at(range.lower).hull(at(range.upper)).hull(at(range.clamp(0.0)))
    }

    #[inline(always)]
    fn line(self, below: bool, range: Interval, knob: f64) -> Line {
        let Interval { lower, upper } = range;
        let unstable = (lower < 0.0) & (upper > 0.0);
        let through_kink = below == (self.0 <= 1.0);
        let chord = if unstable { upper / (upper - lower) } else { f64::from(upper > 0.0) };
        let free = unstable & through_kink;
        let touch = if unstable & !through_kink { upper } else { 0.0 };
        Line {
            slope: self.0 + (1.0 - self.0) * if free { knob } else { chord },
            touch,
            value: touch,
            turn: if free { 1.0 - self.0 } else { 0.0 },
        }
    }

    #[inline(always)]
    fn knob(self, range: Interval) -> f64 {
        f64::from(range.upper > -range.lower)
    }

    #[inline(always)]
    fn value(self, _lowest: bool, z: f64) -> f64 {
        if z > 0.0 { z } else { self.0 * z }
    }

    #[inline(always)]
    fn stable(self, range: Interval) -> Option<f64> {
        if range.upper <= 0.0 || self.0 == 1.0 {
            Some(self.0)
        } else {
            (range.lower >= 0.0).then_some(1.0)
        }
    }

    #[inline(always)]
    fn cut(self, range: Interval) -> Option<f64> {
        self.stable(range).is_none().then_some(0.0)
    }
}

/// The free choice of `h` from `-z` to `z`. Its two lines describe it exactly.
#[derive(Clone, Copy, Debug)]
pub struct Spread;

impl Shape for Spread {
    #[inline(always)]
    fn least(self, lambda: f64, mu: f64, range: Interval) -> f64 {
        // No run has a negative `z`, and the least is attained by `h = ±z`, linear in `z`.
        let rate = -lambda.abs() - mu;
        min(rate * max(range.lower, 0.0), rate * max(range.upper, 0.0))
    }

    fn image(self, range: Interval) -> Interval {
        let most = range.upper.max(0.0);
        Interval::new(-most, most)
    }

    #[inline(always)]
    fn line(self, below: bool, _range: Interval, _knob: f64) -> Line {
        Line { slope: if below { -1.0 } else { 1.0 }, touch: 0.0, value: 0.0, turn: 0.0 }
    }

    #[inline(always)]
    fn knob(self, _range: Interval) -> f64 {
        0.0
    }

    #[inline(always)]
    fn value(self, lowest: bool, z: f64) -> f64 {
        if lowest { -z } else { z }
    }

    fn stable(self, range: Interval) -> Option<f64> {
        (range.upper <= 0.0).then_some(0.0)
    }

    fn cut(self, _range: Interval) -> Option<f64> {
        None
    }
}
