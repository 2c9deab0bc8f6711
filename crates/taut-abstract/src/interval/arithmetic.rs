//! Interval arithmetic that rounds outward, and is exact on zeros and ones.

use taut_bounds::rounding::{gamma, lower_bound, round_up};
use taut_core::Interval;
use taut_core::kernel::{max, min};

pub const ZERO: Interval = Interval::point(0.0);
pub const ONE: Interval = Interval::point(1.0);

#[inline(always)]
pub fn negated(range: Interval) -> Interval {
    Interval::new(-range.upper, -range.lower)
}

pub fn plus(a: Interval, b: Interval) -> Interval {
    match (a, b) {
        (ZERO, other) | (other, ZERO) => other,
        _ => Interval::new(a.lower + b.lower, a.upper + b.upper).widened(),
    }
}

pub fn times(a: Interval, b: Interval) -> Interval {
    match (a, b) {
        (ZERO, _) | (_, ZERO) => ZERO,
        (ONE, other) | (other, ONE) => other,
        _ if a.is_finite() && b.is_finite() => nearest_product(a, b).widened(),
        _ => Interval::ALL,
    }
}

/// The product of two finite ranges, rounded to nearest.
#[inline(always)]
pub fn nearest_product(a: Interval, b: Interval) -> Interval {
    let [p, q, r, s] = [a.lower * b.lower, a.lower * b.upper, a.upper * b.lower, a.upper * b.upper];
    Interval::new(min(min(p, q), min(r, s)), max(max(p, q), max(r, s)))
}

/// Holds `Σ a[i] b[i]`. An infinite factor spoils the error bound, and so gives all the reals.
pub fn dot(a: &[Interval], b: &[Interval]) -> Interval {
    let (mut lower, mut upper, mut mass) = (0.0, 0.0, 0.0);
    for (&a, &b) in a.iter().zip(b) {
        let product = nearest_product(a, b);
        (lower, upper) = (lower + product.lower, upper + product.upper);
        mass += max(-a.lower, a.upper) * max(-b.lower, b.upper);
    }
    let error = round_up(gamma(a.len()) * mass, 0);
    Interval::new(lower_bound(lower, error), -lower_bound(-upper, error))
}

/// Holds the sum of the parts of `ranges` that lie above zero.
#[inline(always)]
pub fn positive_sum(ranges: impl ExactSizeIterator<Item = Interval>) -> Interval {
    let error = gamma(ranges.len());
    let add = |(lower, upper), range: Interval| {
        (lower + max(range.lower, 0.0), upper + max(range.upper, 0.0))
    };
    // Additions do not underflow, so the error is relative.
    let (lower, upper): (f64, f64) = ranges.fold((0.0, 0.0), add);
    Interval::new(min(lower, f64::MAX) * (1.0 - error), upper * (1.0 + error))
}
