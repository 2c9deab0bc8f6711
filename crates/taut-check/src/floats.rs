//! How far a run in floats can be from the formulas. `docs/guarantees.md` states the model.

use taut_core::{Interval, Precision};

use crate::network::Sum;
use crate::state::magnitude;

/// What a float run does to a sum.
#[derive(Clone, Copy)]
pub(crate) enum Rounding {
    /// Nothing.
    No,
    /// It rounds an input to the nearest float.
    Input,
    /// It rounds a slope, and its product with an argument.
    Leak,
    /// It divides, perhaps by way of a reciprocal and of a root.
    Quotient,
    /// It rounds each product, or not, and adds in any order.
    Sum,
}

/// The terms of a sum. They may be scaled one by one, and mixed with those of one other value.
#[derive(Clone, Copy, Default)]
pub(crate) struct Partial {
    terms: f64,
    /// The most that its positive terms, and its negative ones, add up to.
    above: f64,
    below: f64,
    /// The sum of their magnitudes, and the same with each as often as it is rounded.
    magnitudes: f64,
    products: f64,
    /// What the radii of the sum and of its parts cover.
    error: f64,
    /// For an input: rounding cannot take it out of its range.
    has_float_ends: bool,
}

impl Partial {
    pub fn of_input(side: Interval, precision: Precision) -> Self {
        let has_float_ends =
            [side.lower, side.upper].iter().all(|&end| precision.round(end) == end);
        Self { has_float_ends, ..Self::default() }
    }

    fn single(term: Interval) -> Self {
        let (above, below) = (term.upper.max(0.0), (-term.lower).max(0.0));
        Self { terms: 1.0, above, below, magnitudes: magnitude(term), ..Self::default() }
    }

    /// Adds each term of `other` times `weight`, which takes `roundings`.
    fn add(&mut self, other: Self, weight: f64, roundings: u8) {
        let (size, is_positive) = (weight.abs(), weight > 0.0);
        self.terms += other.terms;
        self.above += size * if is_positive { other.above } else { other.below };
        self.below += size * if is_positive { other.below } else { other.above };
        self.magnitudes += size * other.magnitudes;
        self.products += size * (other.products + f64::from(roundings) * other.magnitudes);
        self.error += size * other.error;
    }
}

/// The radius that covers the rounding of `sum`, whose variables lie in `ranges`.
pub(crate) fn error(
    sum: &Sum,
    rounding: Rounding,
    precision: Precision,
    ranges: &[Interval],
    partials: &[Partial],
) -> (f64, Partial) {
    let (unit, normal, largest) = match precision {
        Precision::Single => (2f64.powi(-24), f32::MIN_POSITIVE.into(), f32::MAX.into()),
        Precision::Double => (2f64.powi(-53), f64::MIN_POSITIVE, f64::MAX),
    };
    let is_rounded = |constant: f64| u8::from(precision.round(constant) != constant);
    let terms = || sum.terms.iter().filter(|term| term.1 != 0.0);
    let (mut own, count) = (Partial::default(), terms().count());
    let roundings = match (rounding, terms().next()) {
        (Rounding::No, _) => return (0.0, own),
        (Rounding::Input, Some(term)) if partials[term.0].has_float_ends => return (0.0, own),
        (Rounding::Input, _) => 1,
        (Rounding::Leak, _) => 2,
        (Rounding::Quotient, _) => 6,
        (Rounding::Sum, Some(&(variable, 1.0))) if count == 1 && sum.bias == 0.0 => {
            return (0.0, partials[variable]);
        }
        (Rounding::Sum, _) => 0,
    };
    let mut underflows = 2.0;
    for &(variable, weight) in terms() {
        let (part, range) = (partials[variable], ranges[variable]);
        underflows += 2.0 + weight.abs() + magnitude(range);
        // A value that is less than half of the least float is zero in a run.
        if magnitude(range) >= normal * unit {
            let part = if count <= 2 && part.terms > 0.0 { part } else { Partial::single(range) };
            let of_product = is_rounded(weight) + u8::from(weight.abs() != 1.0);
            own.add(part, weight, of_product.max(roundings));
        }
    }
    if sum.bias != 0.0 {
        own.add(Partial::single(Interval::point(sum.bias)), 1.0, is_rounded(sum.bias));
    }
    let covered = own.error;
    // No partial sum exceeds `reach` plus the error so far, and each addition errs by `unit` of its
    // result. `room` covers that growth four times over, and with it the rounding here.
    let (reach, room) = (own.above.max(own.below), 1.0 - 4.0 * (own.terms + 5.0) * unit);
    own.error = unit * (own.products + (own.terms - 1.0).max(0.0) * reach) / room;
    let radius = (own.error - covered).max(0.0) + normal * (underflows + 2.0 * own.terms);
    let fits = |constant: f64| constant.abs() <= largest;
    let divides_safely = || terms().all(|term| fits(8.0 / term.1));
    let is_safe = (!matches!(rounding, Rounding::Quotient) || divides_safely())
        && room > 0.0
        && fits(reach + own.error)
        && terms().all(|it| fits(it.1));
    let partial = if matches!(rounding, Rounding::Sum | Rounding::Quotient) {
        own
    } else {
        Partial::default()
    };
    (if is_safe { radius } else { f64::INFINITY }, partial)
}
