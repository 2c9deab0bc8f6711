//! The limit on work that is out of proportion to the length of the text.

use taut_core::Number;

use crate::limits::{BASE_TERMS, MOST_TERMS};

/// The most bits in the numerator and denominator, together, of a computed constant.
const BIT_LIMIT: usize = 32_768;

/// Computing this many bits of a constant counts as one term.
const BITS_PER_TERM: usize = 16;

/// Holding this many bits counts as one term.
const BITS_HELD_PER_TERM: usize = 256;

/// The bits of the least constant that can be written, which is far below the least float.
const TINY_BITS: usize = 7_000;

/// What is left of the allowance. A few lines of `let` can double a formula a hundred times.
pub struct Budget {
    left: usize,
    is_capped: bool,
}

impl Budget {
    pub fn new(text_length: usize) -> Self {
        let earned = BASE_TERMS + text_length;
        Self { left: earned.min(MOST_TERMS), is_capped: earned > MOST_TERMS }
    }

    /// Pays for reading, copying or rewriting `terms` terms.
    #[inline]
    pub fn spend(&mut self, terms: usize) -> Result<(), String> {
        self.left = self.left.checked_sub(terms).ok_or_else(|| self.refusal())?;
        Ok(())
    }

    #[cold]
    fn refusal(&self) -> String {
        let start = "the property expands past the limit of";
        match self.is_capped {
            true => format!("{start} {MOST_TERMS} terms"),
            false => format!("{start} {BASE_TERMS} terms and one for each byte of the file"),
        }
    }

    /// Pays for a fraction that has been read or computed.
    #[inline]
    pub fn admit(&mut self, number: Number) -> Result<Number, String> {
        let bits = number.big_bits();
        if bits > BIT_LIMIT {
            return Err(format!("a constant grows past the limit of {BIT_LIMIT} bits"));
        }
        self.spend(work(bits))?;
        Ok(number)
    }

    /// `a + b`, paid for.
    #[inline]
    pub fn sum(&mut self, a: &Number, b: &Number) -> Result<Number, String> {
        if a.is_zero() || b.is_zero() {
            return Ok(a + b);
        }
        self.operate_on(a, b)?;
        self.admit(a + b)
    }

    /// `a * b`, paid for.
    pub fn product(&mut self, a: &Number, b: &Number) -> Result<Number, String> {
        let is_trivial = |it: &Number| matches!(it.as_float(), Some(-1.0 | 0.0 | 1.0));
        if is_trivial(a) || is_trivial(b) {
            self.spend(weight(a) + weight(b))?;
            return Ok(a * b);
        }
        self.operate_on(a, b)?;
        self.admit(a * b)
    }

    /// Pays for making fractions of `a` and `b`, which is slow even where the result is short.
    pub fn operate_on(&mut self, a: &Number, b: &Number) -> Result<(), String> {
        self.spend(work(fraction_bits(a).max(fraction_bits(b))))
    }
}

/// What holding `number` counts as, besides its term.
#[inline]
pub fn weight(number: &Number) -> usize {
    number.big_bits() / BITS_HELD_PER_TERM
}

/// Reducing a fraction takes time in the square of its length.
#[inline]
fn work(bits: usize) -> usize {
    bits / BITS_PER_TERM + (bits / BITS_HELD_PER_TERM).pow(2)
}

/// About the length of `number` as a fraction. `1e-2000` is short to write, but not as one.
fn fraction_bits(number: &Number) -> usize {
    let magnitude = match number.nearest().abs() {
        0.0 if number.is_zero() => 0,
        float => (float.log2().abs() as usize).min(TINY_BITS),
    };
    magnitude.max(number.big_bits())
}
