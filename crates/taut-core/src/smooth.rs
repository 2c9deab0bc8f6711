//! Smooth functions in plain arithmetic, so that they vectorise and err alike on every machine.

use std::f64::consts::{LN_2, LOG2_E};

use crate::kernel::{max, min};

/// Beyond this argument `tanh` is within `1e-17` of its limit.
pub const SATURATED: f64 = 20.0;

/// An upper bound on the absolute error of [`tanh`].
///
/// Reducing the argument of `exp` errs by at most `|2 z|` roundings, and the series, whose tail is
/// below `1e-17`, by under 30. A relative error `δ` of `e = exp(2 z)` moves the result by
/// `2 δ e / (e + 1)² <= δ / 2`, and the last three operations add under 6 roundings.
pub const TANH_ERROR: f64 = 1e-14;

/// `tanh(z)` to within [`TANH_ERROR`].
#[inline(always)]
pub fn tanh(z: f64) -> f64 {
    // Adding this rounds to a whole number, which is then found in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let x = 2.0 * min(SATURATED, max(-SATURATED, z));
    let shifted = x * LOG2_E + ROUNDER;
    let rest = x - (shifted - ROUNDER) * LN_2;
    let mut series = 1.0;
    for order in (1..14).rev() {
        series = 1.0 + series * (rest * (1.0 / f64::from(order)));
    }
    let power = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    1.0 - 2.0 / (series * power + 1.0)
}

/// The natural logarithm of a positive normal number to about nine digits. No proof rests on it.
#[inline(always)]
pub fn rough_ln(x: f64) -> f64 {
    const TWO_TO_52: u64 = 1075 << 52;
    // Splits `x` into a power of two and a factor between √½ and √2.
    let exponent = x.to_bits().wrapping_add(1f64.to_bits() - 0.5f64.sqrt().to_bits()) >> 52;
    let factor = f64::from_bits(x.to_bits().wrapping_sub(exponent.wrapping_sub(1023) << 52));
    let ratio = (factor - 1.0) / (factor + 1.0);
    let mut series = 0.0;
    for order in [9.0, 7.0, 5.0, 3.0, 1.0] {
        series = 1.0 / order + series * (ratio * ratio);
    }
    (f64::from_bits(TWO_TO_52 | exponent) - f64::from_bits(TWO_TO_52) - 1023.0) * LN_2
        + 2.0 * ratio * series
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tanh_keeps_well_within_its_error() {
        let grid = (-250_000..250_000).map(|step| f64::from(step) * 1.000_3e-4);
        for z in grid.chain([0.0, 1e-300, -1e300, f64::INFINITY, f64::NEG_INFINITY]) {
            assert!((tanh(z) - z.tanh()).abs() < TANH_ERROR / 10.0, "{z}");
        }
    }

    #[test]
    fn the_logarithm_has_nine_digits() {
        for x in (-3000..3000).map(|step| 1.1f64.powi(step)) {
            assert!((rough_ln(x) - x.ln()).abs() < 2e-9, "{x}");
        }
    }
}
