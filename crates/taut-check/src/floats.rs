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

/// The terms of a sum. One that is added to another may be mixed with the other's terms.
#[derive(Clone, Copy, Default)]
pub(crate) struct Partial {
    terms: f64,
    /// The most that its positive terms, and its negative ones, add up to.
    above: f64,
    below: f64,
    /// The magnitudes of its products, each as often as it is rounded.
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

    fn add(&mut self, term: Interval, roundings: u8) {
        self.terms += 1.0;
        self.above += term.upper.max(0.0);
        self.below += (-term.lower).max(0.0);
        self.products += f64::from(roundings) * magnitude(term);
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
    // A value that is less than half of the least float is zero in a run.
    let live = || {
        let is_live = |term: &&(usize, f64)| magnitude(ranges[term.0]) >= normal * unit;
        sum.terms.iter().filter(|term| term.1 != 0.0).filter(is_live)
    };
    let (mut own, mut covered, mut underflows) = (Partial::default(), 0.0, 2.0);
    let roundings = match rounding {
        Rounding::No => return (0.0, own),
        Rounding::Input if partials[sum.terms[0].0].has_float_ends => return (0.0, own),
        Rounding::Input => 1,
        Rounding::Leak => 2,
        Rounding::Quotient => 5,
        Rounding::Sum => match (live().next(), live().nth(1)) {
            (None, _) if is_rounded(sum.bias) == 0 && sum.terms.is_empty() => return (0.0, own),
            (Some(&(variable, 1.0)), None) if sum.bias == 0.0 && sum.terms.len() == 1 => {
                return (0.0, partials[variable]);
            }
            _ => 0,
        },
    };
    for &(variable, weight) in &*sum.terms {
        underflows += 2.0 + weight.abs() + magnitude(ranges[variable]);
    }
    for &(variable, weight) in live() {
        let (part, range) = (partials[variable], ranges[variable]);
        if roundings == 0 && weight == 1.0 && part.terms > 0.0 {
            (own.terms, own.products) = (own.terms + part.terms, own.products + part.products);
            (own.above, own.below) = (own.above + part.above, own.below + part.below);
            covered += part.error;
        } else {
            let (a, b) = (weight * range.lower, weight * range.upper);
            let of_product = is_rounded(weight) + u8::from(weight.abs() != 1.0);
            own.add(Interval::new(a.min(b), a.max(b)), of_product.max(roundings));
        }
    }
    if sum.bias != 0.0 {
        own.add(Interval::point(sum.bias), is_rounded(sum.bias));
    }
    // No partial sum exceeds `reach` plus the error so far, and each addition errs by `unit` of its
    // result. `room` covers that growth four times over, and with it the rounding here.
    let (reach, room) = (own.above.max(own.below), 1.0 - 4.0 * (own.terms + 5.0) * unit);
    own.error = unit * (own.products + (own.terms - 1.0).max(0.0) * reach) / room;
    let radius = (own.error - covered).max(0.0) + normal * underflows;
    let fits = |constant: f64| constant.abs() <= largest;
    let is_safe = room > 0.0 && fits(reach + own.error) && sum.terms.iter().all(|it| fits(it.1));
    let partial = if roundings == 0 { own } else { Partial::default() };
    (if is_safe { radius } else { f64::INFINITY }, partial)
}
