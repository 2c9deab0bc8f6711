//! What a node knows of its runs, and interval arithmetic.
//!
//! The invariant: take any run that satisfies an open goal and lies on this node's side of every
//! cut above it. Then each variable is in its range, and each sum within its radius of its formula.

use std::sync::Arc;

use taut_certificate::Slopes;
use taut_core::Interval;

use crate::floats::{self, Partial, Rounding};
use crate::network::{Definition, Network, Sum};

/// Far more than all the underflows of a computation can add up to.
pub(crate) const TINY: f64 = 1e-290;

/// What to take off a computed number for rounding. It is a sum of terms that each went through at
/// most `steps + 8` roundings, and whose absolute values add up to about `size`.
///
/// Each rounding errs by at most `EPSILON / 2` of its result, so this allows for twice as much. The
/// other half covers the higher orders, the rounding of `size`, and the subtraction itself. Where
/// anything has overflowed, `size` is huge or not a number.
#[inline(always)]
pub(crate) fn rounded_down(value: f64, size: f64, steps: usize) -> f64 {
    let bound = value - (size * f64::EPSILON * (steps + 8) as f64 + TINY);
    if size < 1e300 && bound.is_finite() { bound } else { f64::NEG_INFINITY }
}

/// What is known of one variable beside its range.
#[derive(Clone, Copy, Default)]
pub(crate) struct Facts {
    /// For a sum: how far it may be from its formula.
    pub radius: f64,
    /// For a sum: about the most that the absolute values of its terms and its radius add up to.
    pub size: f64,
    /// For a neuron. Any are sound.
    pub slopes: Slopes,
    pub is_folded: bool,
}

#[derive(Clone)]
pub(crate) struct State {
    pub network: Arc<Network>,
    pub ranges: Vec<Interval>,
    pub facts: Vec<Facts>,
    /// In floats, what the partial sums of each variable can reach.
    partials: Vec<Partial>,
    /// The variables below this need no [`State::refresh`]. Those above may never have had one,
    /// and then no sweep must reach them.
    fresh: usize,
    /// Whether a float run may overflow, which spoils even what multiplies the result by zero.
    pub may_overflow: bool,
    /// Whether a range is empty, so that there is no run.
    pub is_empty: bool,
}

impl State {
    pub fn new(network: &Arc<Network>, sides: &[Interval]) -> Self {
        let count = network.definitions.len();
        let mut ranges = sides.to_vec();
        ranges.resize(count, Interval::ALL);
        let mut state = Self {
            network: Arc::clone(network),
            ranges,
            facts: vec![Facts::default(); count],
            partials: Vec::new(),
            fresh: 0,
            may_overflow: false,
            is_empty: false,
        };
        if let Some(precision) = network.floats {
            state.partials.resize(count, Partial::default());
            for (partial, side) in state.partials.iter_mut().zip(sides) {
                *partial = Partial::of_input(*side, precision);
            }
        }
        state
    }

    /// Records that `variable` lies in `range`.
    pub fn narrow(&mut self, variable: usize, range: Interval) {
        let own = &mut self.ranges[variable];
        *own = Interval::new(own.lower.max(range.lower), own.upper.min(range.upper));
        self.is_empty |= own.lower > own.upper;
    }

    /// Asks for the variables from `variable` on to be refreshed before their next use.
    pub fn outdate(&mut self, variable: usize) {
        self.fresh = self.fresh.min(variable);
    }

    /// Brings the variables below `end` up to date with the ranges of those that they read.
    pub fn refresh(&mut self, end: usize) {
        for variable in self.fresh..end {
            if self.facts[variable].size == 0.0 {
                self.drop_zeros(variable);
            }
            let range = match &self.network.definitions[variable] {
                Definition::Input => Interval::ALL,
                Definition::Relu { argument, slope } => image(*slope, self.ranges[*argument]),
                Definition::Sum(sum, rounding) => {
                    let mut radius = sum.radius;
                    if let Some(precision) = self.network.floats {
                        let (own, partial) =
                            floats::error(sum, *rounding, precision, &self.ranges, &self.partials);
                        (radius, self.partials[variable]) = ((radius + own).next_up(), partial);
                    }
                    self.may_overflow |= !radius.is_finite();
                    let (range, size) = self.range_of(sum, radius);
                    (self.facts[variable].radius, self.facts[variable].size) = (radius, size);
                    range
                }
            };
            self.narrow(variable, range);
        }
        self.fresh = self.fresh.max(end);
    }

    /// Takes the terms that are always zero out of a sum. This only saves time.
    fn drop_zeros(&mut self, variable: usize) {
        let Definition::Sum(sum, Rounding::Sum) = &self.network.definitions[variable] else {
            return;
        };
        // A weight that is infinite as a float would spoil even a zero.
        let counts =
            |term: &&(usize, f64)| magnitude(self.ranges[term.0]) > 0.0 || term.1.abs() > 1e38;
        if !sum.terms.iter().all(|term| counts(&term)) {
            let terms = Vec::from_iter(sum.terms.iter().filter(counts).copied()).into();
            let shorter = Definition::Sum(Sum { terms, ..*sum }, Rounding::Sum);
            Arc::make_mut(&mut self.network).definitions[variable] = shorter;
        }
    }

    /// The range of `sum` to within `radius`, and its size.
    pub fn range_of(&self, sum: &Sum, radius: f64) -> (Interval, f64) {
        let (mut lower, mut upper) = (sum.bias - radius, sum.bias + radius);
        let mut size = sum.bias.abs() + radius + TINY;
        for &(variable, weight) in &*sum.terms {
            let range = self.ranges[variable];
            let (a, b) = (weight * range.lower, weight * range.upper);
            (lower, upper) = (lower + least(a, b), upper - least(-a, -b));
            // The addition covers a weight that has underflowed.
            size += (weight.abs() + TINY) * magnitude(range);
        }
        let end = |end| rounded_down(end, size, sum.terms.len());
        (Interval::new(end(lower), -end(-upper)), size)
    }
}

/// The lesser of two numbers. If one is not a number, a size shows it.
#[inline(always)]
pub(crate) fn least(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
pub(crate) fn magnitude(range: Interval) -> f64 {
    -least(-range.lower.abs(), -range.upper.abs())
}

/// A range for a ReLU whose argument is in `range`.
fn image(slope: f64, range: Interval) -> Interval {
    let above = Interval::new(range.lower.max(0.0), range.upper.max(0.0));
    if slope == 0.0 || range.lower >= 0.0 {
        return above;
    }
    let (a, b) = (slope * range.lower, slope * range.upper.min(0.0));
    let below = Interval::new(a.min(b).next_down(), a.max(b).next_up());
    if range.upper <= 0.0 {
        below
    } else {
        Interval::new(below.lower, below.upper.max(above.upper))
    }
}
