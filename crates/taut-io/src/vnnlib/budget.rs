//! The limit on work that is out of proportion to the length of the text.

use taut_core::Number;

/// The terms that any text may copy or rewrite. Each of its bytes adds one.
const BASE_ALLOWANCE: usize = 5_000_000;

/// The most bits in the numerator and denominator, together, of a computed constant.
const BIT_LIMIT: usize = 32_768;

/// Computing this many bits of a constant counts as one term.
const BITS_PER_TERM: usize = 16;

/// What is left of the allowance. A few lines of `let` can double a formula a hundred times.
pub struct Budget {
    left: usize,
}

impl Budget {
    pub fn new(text_length: usize) -> Self {
        Self { left: BASE_ALLOWANCE + text_length }
    }

    /// Pays for copying or rewriting `terms` terms.
    pub fn spend(&mut self, terms: usize) -> Result<(), String> {
        self.left = self.left.checked_sub(terms).ok_or_else(|| {
            format!(
                "the property expands past the limit of {BASE_ALLOWANCE} terms \
                 and one for each byte of the file"
            )
        })?;
        Ok(())
    }

    /// Pays for the result of exact arithmetic.
    pub fn admit(&mut self, number: Number) -> Result<Number, String> {
        let bits = number.big_bits();
        if bits > BIT_LIMIT {
            return Err(format!("a constant grows past the limit of {BIT_LIMIT} bits"));
        }
        self.spend(bits / BITS_PER_TERM)?;
        Ok(number)
    }
}
