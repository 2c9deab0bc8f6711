//! Bounds on the rounding errors of `f64` arithmetic.
//!
//! A sum of `n` products, in any order and with or without fused multiply-add, errs by at most
//! `γ(n) * Σ|product|` plus one least subnormal per operation, where `γ(n) = n u / (1 - n u)` and
//! `u = 2^-53`.

/// Covers underflow. A coefficient can lose `2^-1074` in each of fewer than `2^64` operations,
/// and that loss is later multiplied by at most the largest magnitude of a variable or argument.
pub(crate) const UNDERFLOW: f64 = 1e-280;

/// While an error bound stays below this, nothing that it accounts for has overflowed.
pub(crate) const LARGEST_ERROR: f64 = 1e280;

/// At least `2 γ(terms + 7)`. The surplus covers a few more operations on each term, and the
/// rounding of the error bound itself.
pub fn gamma(terms: usize) -> f64 {
    (terms + 8) as f64 * f64::EPSILON
}

/// An upper bound on a sum of `terms` non-negative products that was computed as `sum`.
pub fn round_up(sum: f64, terms: usize) -> f64 {
    sum * (1.0 + gamma(terms)) + UNDERFLOW
}

/// `value - error` rounded down, or minus infinity if overflow may have spoilt either.
#[inline(always)]
pub fn lower_bound(value: f64, error: f64) -> f64 {
    let bound = value - error;
    let sound = error < LARGEST_ERROR && value.abs() < f64::INFINITY;
    if sound { bound - bound.abs() * f64::EPSILON } else { f64::NEG_INFINITY }
}
