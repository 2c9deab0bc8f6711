//! The float types of 16 bits, in which constants may be stored.

/// A binary format with one sign bit, and with the rest of 16 shared by exponent and fraction.
#[derive(Clone, Copy, Debug)]
pub struct Half {
    fraction_bits: i32,
}

impl Half {
    pub const FLOAT16: Self = Self { fraction_bits: 10 };
    pub const BFLOAT16: Self = Self { fraction_bits: 7 };

    /// The greatest exponent of a finite number, which is also the exponent's bias.
    fn bias(self) -> i32 {
        (1 << (14 - self.fraction_bits)) - 1
    }

    /// The distance between the numbers that have this exponent.
    fn spacing(self, exponent: i32) -> f64 {
        let power = exponent.max(1 - self.bias()) - self.fraction_bits;
        f64::from_bits(((power + 1023) as u64) << 52)
    }

    /// The number that `bits` encode.
    pub fn decode(self, bits: u16) -> f32 {
        let (magnitude, one) = (i32::from(bits & 0x7fff), 1 << self.fraction_bits);
        let (exponent, fraction) = (magnitude / one - self.bias(), magnitude % one);
        let value = match exponent {
            _ if exponent > self.bias() && fraction == 0 => f64::INFINITY,
            _ if exponent > self.bias() => f64::NAN,
            _ if magnitude < one => f64::from(fraction) * self.spacing(exponent),
            _ => f64::from(one + fraction) * self.spacing(exponent),
        };
        (if bits >> 15 == 1 { -value } else { value }) as f32
    }

    /// The nearest number of this format; not finite if `value` is too large.
    pub fn round(self, value: f64) -> f64 {
        let exponent = |value: f64| (value.abs().to_bits() >> 52) as i32 - 1023;
        let spacing = self.spacing(exponent(value));
        let rounded = (value / spacing).round_ties_even() * spacing;
        if exponent(rounded) > self.bias() { rounded * f64::INFINITY } else { rounded }
    }
}

#[cfg(test)]
mod tests {
    use super::Half;

    #[test]
    fn known_numbers_decode() {
        let values = [0x3c00, 0xc100, 0x7bff, 0x0001, 0xfc00].map(|it| Half::FLOAT16.decode(it));
        assert_eq!(values, [1.0, -2.5, 65504.0, 1.0 / 16_777_216.0, f32::NEG_INFINITY]);
        for bits in 0..=0x7f80 {
            assert_eq!(Half::BFLOAT16.decode(bits).to_bits(), u32::from(bits) << 16);
        }
    }

    #[test]
    fn ties_round_to_even() {
        for (half, last) in [(Half::FLOAT16, 0x7bff), (Half::BFLOAT16, 0x7f7f)] {
            let value = |bits: u16| f64::from(half.decode(bits));
            for bits in 0..last {
                let middle = value(bits).midpoint(value(bits + 1));
                assert_eq!(half.round(middle), value(bits + bits % 2));
                assert_eq!(half.round(-middle.next_down()), -value(bits));
            }
            assert_eq!(half.round(value(last) * 1.01), f64::INFINITY);
        }
    }
}
