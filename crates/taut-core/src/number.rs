//! The constants of a property, kept exactly and at the price of a float.

use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg};
use std::str::FromStr;
use std::sync::Arc;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::float::FloatCore;
use num_traits::{Pow, ToPrimitive};

use crate::Interval;

/// Decimal exponents beyond this are refused: floats end near 1e±308, and exact powers cost time.
const EXPONENT_LIMIT: u32 = 2_000;

/// The powers of ten that are floats.
const POWERS_OF_TEN: [f64; 23] = {
    let (mut powers, mut exponent) = ([1.0; 23], 1);
    while exponent < powers.len() {
        powers[exponent] = 10.0 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// An exact rational number beside its nearest `f64`.
///
/// Most constants are only ever compared or enclosed, so a decimal keeps its digits and becomes a
/// big rational only on demand. Arithmetic can leave the range of `f64`; [`Number::nearest`] is
/// then infinite.
#[derive(Clone, Debug)]
pub struct Number {
    nearest: f64,
    exact: Exact,
}

#[derive(Clone, Debug, PartialEq)]
enum Exact {
    /// Equal to the float.
    Float,
    /// `digits * 10^exponent`, with the sign of the float.
    Decimal {
        digits: u64,
        exponent: i32,
    },
    Ratio(Arc<BigRational>),
}

/// Why a text is no [`Number`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    /// The text is not a decimal numeral.
    #[error("not a decimal number")]
    Malformed,
    /// The number is too large for a float, or has an absurd exponent or number of digits.
    #[error("outside the range of 64-bit floats")]
    OutOfRange,
}

impl Number {
    /// The nearest float.
    #[inline]
    pub fn nearest(&self) -> f64 {
        self.nearest
    }

    /// Floats on both sides of the number; a single point if it is a float.
    pub fn enclosure(&self) -> Interval {
        match self.exact {
            Exact::Float => Interval::point(self.nearest),
            _ => Interval::point(self.nearest).widened(),
        }
    }

    /// The float that the number is known to equal.
    #[inline]
    pub fn as_float(&self) -> Option<f64> {
        matches!(self.exact, Exact::Float).then_some(self.nearest)
    }

    /// Whether the number is exactly zero.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.is_float(0.0)
    }

    /// The exact value.
    pub fn rational(&self) -> BigRational {
        match &self.exact {
            Exact::Float => BigRational::from_float(self.nearest).expect("the float is finite"),
            Exact::Decimal { digits, exponent } => {
                scaled(BigInt::from(*digits), *exponent, self.nearest)
            }
            Exact::Ratio(ratio) => BigRational::clone(ratio),
        }
    }

    /// `1 / self`, or `None` for zero.
    pub fn reciprocal(&self) -> Option<Self> {
        if self.is_float(1.0) || self.is_float(-1.0) {
            return Some(self.clone());
        }
        (!self.is_zero()).then(|| self.rational().recip().into())
    }

    /// The bits of the big fraction that holds the number, if it needs one. Arithmetic slows as
    /// this grows.
    #[inline]
    pub fn big_bits(&self) -> usize {
        match &self.exact {
            Exact::Ratio(ratio) => (ratio.numer().bits() + ratio.denom().bits()) as usize,
            Exact::Float | Exact::Decimal { .. } => 0,
        }
    }

    /// How the number compares with its nearest float, if 128-bit integers can tell. Bounds are
    /// often `float32` values printed short, so this is asked whenever a point lies on a face.
    fn side(&self) -> Option<Ordering> {
        let (digits, exponent) = match self.exact {
            Exact::Float => return Some(Ordering::Equal),
            Exact::Decimal { digits, exponent } if exponent < 0 => (digits, exponent),
            _ => return None,
        };
        // Both sides of `digits * 10^exponent <=> mantissa * 2^power`, times `10^-exponent`.
        let (mantissa, power, sign) = self.nearest.integer_decode();
        let float = 5u128.checked_pow(exponent.unsigned_abs())?.checked_mul(mantissa.into())?;
        let twos = 2u128.checked_pow(u32::try_from(exponent - i32::from(power)).ok()?)?;
        let order = twos.checked_mul(digits.into())?.cmp(&float);
        Some(if sign < 0 { order.reverse() } else { order })
    }

    #[inline]
    fn is_float(&self, value: f64) -> bool {
        self.as_float() == Some(value)
    }

    /// The sum of two floats, if nothing is lost in rounding it.
    #[inline]
    fn float_sum(&self, other: &Self) -> Option<Self> {
        let (a, b) = (self.as_float()?, other.as_float()?);
        // Taking the larger of the two from the rounded sum is exact, so it shows any loss.
        (a + b - a == b && a + b - b == a).then(|| (a + b).into())
    }

    /// Reads a numeral that has no exponent and whose digits fit 64 bits, in one pass.
    #[inline]
    fn from_plain(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text).as_bytes();
        let (mut digits, mut point) = (0u64, None);
        for (at, &byte) in unsigned.iter().enumerate() {
            match byte {
                b'0'..=b'9' => {
                    digits = digits.checked_mul(10)?.checked_add((byte - b'0').into())?
                }
                b'.' if at > 0 && point.is_none() => point = Some(at),
                _ => return None,
            }
        }
        let decimals = point.map_or(0, |at| unsigned.len() - 1 - at);
        let power = POWERS_OF_TEN.get(decimals).filter(|_| !unsigned.is_empty())?;
        // The quotient of two floats is rounded once, and so to the nearest.
        let nearest = match digits < 1 << f64::MANTISSA_DIGITS {
            true if unsigned.len() < text.len() => -(digits as f64 / power),
            true => digits as f64 / power,
            false => text.parse().ok()?,
        };
        Some(Self::decimal(nearest, digits, -(decimals as i32)))
    }

    #[inline]
    fn decimal(nearest: f64, digits: u64, exponent: i32) -> Self {
        match is_dyadic(digits, exponent) {
            true => Self { nearest, exact: Exact::Float },
            false => Self { nearest, exact: Exact::Decimal { digits, exponent } },
        }
    }
}

/// `digits * 10^exponent` with the sign of `sign`.
fn scaled(digits: BigInt, exponent: i32, sign: f64) -> BigRational {
    let magnitude = BigRational::from(digits) * BigRational::from(BigInt::from(10)).pow(exponent);
    if sign.is_sign_negative() { -magnitude } else { magnitude }
}

/// Whether `digits * 10^exponent` is surely a float: its odd part is whole and fits 53 bits.
fn is_dyadic(digits: u64, exponent: i32) -> bool {
    if exponent < 0 && !digits.is_multiple_of(5) {
        return false;
    }
    let odd = digits >> digits.trailing_zeros().min(63);
    let odd = 5u64.checked_pow(exponent.unsigned_abs()).and_then(|fives| match exponent {
        0.. => odd.checked_mul(fives),
        _ => odd.is_multiple_of(fives).then(|| odd / fives),
    });
    digits == 0 || odd.is_some_and(|odd| odd < 1 << f64::MANTISSA_DIGITS)
}

/// `text` cut after the digits that it starts with.
fn leading_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

impl FromStr for Number {
    type Err = NumberError;

    /// Reads a decimal such as `3`, `-0.5` or `1.25E+6`.
    fn from_str(text: &str) -> Result<Self, NumberError> {
        if let Some(number) = Self::from_plain(text) {
            return Ok(number);
        }
        let nearest: f64 = text.parse().map_err(|_| NumberError::Malformed)?;
        // The text is now known to be a signed numeral, or a word such as `inf`.
        let (whole, rest) = leading_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, rest) = leading_digits(rest.strip_prefix('.').unwrap_or(rest));
        let power = match rest.strip_prefix(['e', 'E']) {
            Some(power) => power.parse::<i32>().ok(),
            None if rest.is_empty() => Some(0),
            None => return Err(NumberError::Malformed),
        };
        let fraction = fraction.trim_end_matches('0');
        let numerals = || whole.bytes().chain(fraction.bytes());
        let exponent = power
            .and_then(|power| power.checked_sub(fraction.len().try_into().ok()?))
            .filter(|exponent| exponent.unsigned_abs() <= EXPONENT_LIMIT && nearest.is_finite())
            .ok_or(NumberError::OutOfRange)?;
        let digits = numerals()
            .try_fold(0u64, |sum, byte| sum.checked_mul(10)?.checked_add(u64::from(byte - b'0')));
        Ok(match digits {
            Some(digits) => Self::decimal(nearest, digits, exponent),
            None => {
                let digits = numerals().fold(BigInt::ZERO, |sum, byte| sum * 10 + (byte - b'0'));
                scaled(digits, exponent, nearest).into()
            }
        })
    }
}

impl From<f64> for Number {
    /// # Panics
    /// If `value` is not finite.
    #[inline]
    fn from(value: f64) -> Self {
        assert!(value.is_finite(), "a number is finite");
        Self { nearest: value, exact: Exact::Float }
    }
}

impl From<BigRational> for Number {
    fn from(ratio: BigRational) -> Self {
        let nearest = ratio.to_f64().expect("a ratio is never NaN");
        let exact = match BigRational::from_float(nearest) {
            Some(float) if float == ratio => Exact::Float,
            _ => Exact::Ratio(Arc::new(ratio)),
        };
        Self { nearest, exact }
    }
}

impl Neg for &Number {
    type Output = Number;

    #[inline]
    fn neg(self) -> Number {
        let exact = match &self.exact {
            Exact::Ratio(ratio) => Exact::Ratio(Arc::new(-&**ratio)),
            signed_by_the_float => signed_by_the_float.clone(),
        };
        Number { nearest: -self.nearest, exact }
    }
}

impl Add for &Number {
    type Output = Number;

    #[inline]
    fn add(self, other: Self) -> Number {
        match (self, other) {
            (zero, rest) | (rest, zero) if zero.is_zero() => rest.clone(),
            _ => (self.float_sum(other))
                .unwrap_or_else(|| (self.rational() + other.rational()).into()),
        }
    }
}

impl Mul for &Number {
    type Output = Number;

    fn mul(self, other: Self) -> Number {
        match (self, other) {
            (zero, _) | (_, zero) if zero.is_zero() => zero.clone(),
            (one, rest) | (rest, one) if one.is_float(1.0) => rest.clone(),
            (minus, rest) | (rest, minus) if minus.is_float(-1.0) => -rest,
            _ => (self.rational() * other.rational()).into(),
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        // Rounding is monotone, so different floats already tell the order.
        if self.nearest != other.nearest {
            self.nearest.total_cmp(&other.nearest)
        } else if self.exact == other.exact && (self.nearest != 0.0 || self.is_zero()) {
            Ordering::Equal
        } else if let (Some(own), Some(others)) = (self.side(), other.side())
            && own != others
        {
            own.cmp(&others)
        } else {
            self.rational().cmp(&other.rational())
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Number {
        text.parse().unwrap()
    }

    #[test]
    fn floats_are_points_and_other_decimals_are_enclosed() {
        for text in [
            "0",
            "-0.0",
            "0.5",
            "-2.5e-1",
            "1.5E+1",
            "3.",
            ".125",
            "1e22",
            "0.100000001490116119384765625",
        ] {
            assert_eq!(number(text).enclosure().width(), 0.0, "{text}");
        }
        for text in ["0.1", "-1e-5", "1e23", "9007199254740993", "1e-400"] {
            let (value, range) = (number(text), number(text).enclosure());
            assert!(Number::from(range.lower) < value, "{text}");
            assert!(value < Number::from(range.upper), "{text}");
        }
    }

    #[test]
    fn arithmetic_and_order_are_exact() {
        assert_eq!(&number("0.1") + &number("0.2"), number("0.3"));
        assert_eq!(&number("-0.1") * &number("30"), number("-3"));
        assert_eq!(number("0.1").reciprocal(), Some(number("10")));
        assert_eq!(number("0").reciprocal(), None);
        assert!(number("0.1") < Number::from(0.1));
        assert!(number("0.1") < number("0.10000000000000000000000001"));
        assert!(number("-1e-400") < number("1e-400"));
        assert_eq!(-&number("1e-400"), number("-1e-400"));
    }

    #[test]
    fn order_within_one_float_agrees_with_the_fractions() {
        for step in 1..600 {
            let float = f64::from((step as f32 / -255.0).powi(step % 41 - 10));
            let near = [format!("{float}"), format!("{float:.17e}"), format!("{float:.25e}")];
            let near: Vec<_> = near.iter().map(|text| number(text)).chain([float.into()]).collect();
            for (a, b) in near.iter().flat_map(|a| near.iter().map(move |b| (a, b))) {
                assert_eq!(a.cmp(b), a.rational().cmp(&b.rational()), "{a:?} {b:?}");
            }
        }
    }

    #[test]
    fn the_quick_paths_agree_with_the_general_ones() {
        for step in 0..2_000u64 {
            let digits = step.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (step % 64);
            let text = format!("{digits:025}");
            let (whole, fraction) = text.split_at(1 + step as usize % 25);
            let text = format!("{}{whole}.{fraction}", ["", "-"][step as usize / 7 % 2]);
            let (quick, general) = (number(&text), number(&format!("{text}e0")));
            assert_eq!((quick.nearest, quick.rational()), (general.nearest, general.rational()));
            let (a, b) = (Number::from(quick.nearest), Number::from(step as f64));
            assert_eq!((&a + &b).rational(), a.rational() + b.rational());
        }
    }

    #[test]
    fn only_finite_decimals_are_numbers() {
        for text in ["", "inf", "NaN", "infinity", "1,5", "0x10", "--1", "1e"] {
            assert_eq!(text.parse::<Number>(), Err(NumberError::Malformed), "{text}");
        }
        for text in ["1e309", "1e-99999", "1e99999999999"] {
            assert_eq!(text.parse::<Number>(), Err(NumberError::OutOfRange), "{text}");
        }
    }
}
