//! The choice of multipliers that a sweep leaves to its caller.

use taut_core::Interval;
use taut_core::kernel::{Lanes, lanes};

use crate::relaxation::Shape;

/// How one neuron is relaxed. Any slopes and multipliers are sound. The ranges are those that the
/// bound may assume for the argument, and must lie within the system's own.
#[allow(clippy::large_enum_variant, reason = "it never leaves the registers")]
pub enum Choice {
    /// The same lines in all lanes: one for positive coefficients, and one for negative.
    Shared {
        /// The slopes below and above the graph.
        slopes: [f64; 2],
        /// The range of the argument.
        range: Interval,
    },
    /// A multiplier and a range in each lane.
    Own {
        /// The multipliers.
        mu: Lanes,
        /// The ranges' lower ends.
        lower: Lanes,
        /// The ranges' upper ends.
        upper: Lanes,
    },
}

impl Choice {
    /// The multipliers, and the least of `lambda * h - mu * z`.
    #[inline(always)]
    pub(crate) fn apply(&self, shape: impl Shape, lambda: &Lanes) -> (Lanes, Lanes) {
        match *self {
            Self::Shared { slopes: [below, above], range } => {
                // Scaling by `lambda` adds one rounding to each term.
                let (low, high) =
                    (shape.least(1.0, below, range), -shape.least(-1.0, -above, range));
                let scaled = |positive: f64, negative: f64| {
                    lanes(|k| lambda[k] * if lambda[k] >= 0.0 { positive } else { negative })
                };
                (scaled(below, above), scaled(low, high))
            }
            Self::Own { mu, lower, upper } => (
                mu,
                lanes(
                    #[inline(always)]
                    |k| shape.least(lambda[k], mu[k], Interval::new(lower[k], upper[k])),
                ),
            ),
        }
    }
}

/// Picks the multipliers of a sweep.
pub trait Policy {
    /// Relaxes neuron `index`, whose value has the coefficients `lambda`.
    fn choose(
        &mut self,
        shape: impl Shape,
        index: usize,
        range: Interval,
        lambda: &Lanes,
    ) -> Choice;
}

/// The lines of least area on the system's own ranges.
pub(crate) struct LeastArea;

impl Policy for LeastArea {
    #[inline(always)]
    fn choose(&mut self, shape: impl Shape, _: usize, range: Interval, _: &Lanes) -> Choice {
        Choice::Shared { slopes: least_area(shape, range), range }
    }
}

/// The slopes of the lines of least area below and above the graph on `range`.
#[inline(always)]
pub(crate) fn least_area(shape: impl Shape, range: Interval) -> [f64; 2] {
    let knob = shape.knob(range);
    [shape.line(true, range, knob).slope, shape.line(false, range, knob).slope]
}
