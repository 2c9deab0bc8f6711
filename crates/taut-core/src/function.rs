//! The table of element-wise functions beyond ReLUs and S-curves.
//!
//! An entry gives a function's value, its derivative, and where it changes between convex and
//! concave or between rising and falling. Its gradient, relaxation and branching follow from those.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, FRAC_PI_2, PI, SQRT_2, TAU};

use crate::Interval;

/// What a library function may err by, as a share of its scale: about a hundred roundings.
const LIBRARY_ERROR: f64 = 1e-14;

/// The most pieces into which [`Function::breaks`] cuts a range.
const MOST_PIECES: f64 = 8.0;

/// A function of one real number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    /// `z` to this power. Unless that is whole, `z` must not be negative.
    Power(f64),
    /// `e^z`.
    Exp,
    /// The natural logarithm.
    Log,
    /// The sine.
    Sin,
    /// The cosine.
    Cos,
    /// The error function.
    Erf,
    /// `z` times the normal distribution function.
    Gelu,
    /// [`Function::Gelu`] in its approximation by `tanh`.
    GeluTanh,
    /// `z` above zero, and `e^z - 1` times this factor below.
    Elu(f64),
    /// `ln(1 + e^z)`.
    Softplus,
    /// `z * sigmoid(z)`.
    Silu,
    /// `z * clip(z / 6 + 1 / 2, 0, 1)`.
    HardSwish,
    /// -1, 0 or 1.
    Sign,
    /// The greatest whole number not above `z`.
    Floor,
}

fn sigmoid(z: f64) -> f64 {
    1.0 / (1.0 + (-z).exp())
}

/// Twice the argument of `tanh` in [`Function::GeluTanh`], and its derivative.
fn gelu_inner(z: f64) -> (f64, f64) {
    let (factor, z) = (SQRT_2 * FRAC_2_SQRT_PI, z.clamp(-1e3, 1e3));
    (factor * (z + 0.044715 * z * z * z), factor * (1.0 + 3.0 * 0.044715 * z * z))
}

impl Function {
    /// `z * z`.
    pub const SQUARE: Self = Self::Power(2.0);

    /// The ONNX operator's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Power(_) => "Pow",
            Self::Exp => "Exp",
            Self::Log => "Log",
            Self::Sin => "Sin",
            Self::Cos => "Cos",
            Self::Erf => "Erf",
            Self::Gelu | Self::GeluTanh => "Gelu",
            Self::Elu(_) => "Elu",
            Self::Softplus => "Softplus",
            Self::Silu => "Swish",
            Self::HardSwish => "HardSwish",
            Self::Sign => "Sign",
            Self::Floor => "Floor",
        }
    }

    /// The value at `z`; not finite where there is none.
    #[inline]
    pub fn value(self, z: f64) -> f64 {
        match self {
            Self::Power(2.0) => z * z,
            Self::Power(-1.0) => 1.0 / z,
            Self::Power(exponent) => z.powf(exponent),
            Self::Exp => z.exp(),
            Self::Log => z.ln(),
            Self::Sin => z.sin(),
            Self::Cos => z.cos(),
            Self::Erf => libm::erf(z),
            Self::Gelu => 0.5 * z * libm::erfc(-z * FRAC_1_SQRT_2),
            Self::GeluTanh => z * sigmoid(gelu_inner(z).0),
            Self::Elu(factor) if z < 0.0 => factor * z.exp_m1(),
            Self::Elu(_) => z,
            Self::Softplus => z.max(0.0) + (-z.abs()).exp().ln_1p(),
            Self::Silu => z * sigmoid(z),
            Self::HardSwish => z * (z / 6.0 + 0.5).clamp(0.0, 1.0),
            Self::Sign => f64::from(z > 0.0) - f64::from(z < 0.0),
            Self::Floor => z.floor(),
        }
    }

    /// The derivative at `z`; at a kink, that of either side.
    #[inline]
    pub fn derivative(self, z: f64) -> f64 {
        let gated = |inner: f64, rate: f64| sigmoid(inner) * (1.0 + z * rate * sigmoid(-inner));
        match self {
            Self::Power(2.0) => 2.0 * z,
            Self::Power(0.0) | Self::Sign | Self::Floor => 0.0,
            Self::Power(exponent) if z == 0.0 => exponent * z.powf(exponent - 1.0),
            Self::Power(exponent) => exponent * self.value(z) / z,
            Self::Exp => z.exp(),
            Self::Log => 1.0 / z,
            Self::Sin => z.cos(),
            Self::Cos => -z.sin(),
            Self::Erf => FRAC_2_SQRT_PI * (-z * z).exp(),
            Self::Gelu => {
                let density = 0.5 * FRAC_1_SQRT_2 * FRAC_2_SQRT_PI * (-0.5 * z * z).exp();
                0.5 * libm::erfc(-z * FRAC_1_SQRT_2) + z * density
            }
            Self::GeluTanh => gated(gelu_inner(z).0, gelu_inner(z).1),
            Self::Elu(factor) if z < 0.0 => factor * z.exp(),
            Self::Elu(_) => 1.0,
            Self::Softplus => sigmoid(z),
            Self::Silu => gated(z, 1.0),
            Self::HardSwish if z.abs() >= 3.0 => f64::from(z > 0.0),
            Self::HardSwish => z / 3.0 + 0.5,
        }
    }

    /// A slope that leads an attack well: the derivative, but for steps their overall trend.
    pub fn trend(self, z: f64) -> f64 {
        match self {
            Self::Sign => 1.0 / (1.0 + z.abs()).powi(2),
            Self::Floor => 1.0,
            _ => self.derivative(z),
        }
    }

    /// Whether the function is constant between its breaks and jumps at them.
    pub fn is_step(self) -> bool {
        matches!(self, Self::Sign | Self::Floor)
    }

    /// The arguments that have a value, poles aside.
    pub fn domain(self) -> Interval {
        match self {
            Self::Power(exponent) if exponent.fract() != 0.0 => Interval::new(0.0, f64::INFINITY),
            Self::Log => Interval::new(0.0, f64::INFINITY),
            _ => Interval::ALL,
        }
    }

    /// The points that cut the finite `range` into pieces that are monotone and either convex or
    /// concave, in ascending order; some may lie outside. `None` if they are too many.
    ///
    /// A point that is no float is a smooth one, so that missing it by a rounding changes the
    /// function by far less than [`Function::error`].
    pub fn breaks(self, range: Interval) -> Option<impl Iterator<Item = f64>> {
        let listed: &[f64] = match self {
            Self::Exp | Self::Log | Self::Softplus | Self::Sin | Self::Cos | Self::Floor => &[],
            Self::Power(_) | Self::Erf | Self::Elu(_) | Self::Sign => &[0.0],
            Self::Gelu => &[-SQRT_2, -0.7517915246935645, SQRT_2],
            Self::GeluTanh => &[-1.4185040087908283, -0.7524614220710163, 1.4185040087908283],
            Self::Silu => &[-2.3993572805154675, -1.2784645427610737, 2.3993572805154675],
            Self::HardSwish => &[-3.0, -1.5, 3.0],
        };
        let period = match self {
            Self::Sin | Self::Cos => Some(FRAC_PI_2),
            Self::Floor => Some(1.0),
            _ => None,
        };
        let steps = match period {
            None => 0..0,
            Some(period) if range.width() > MOST_PIECES * period || range.magnitude() > 1e6 => {
                return None;
            }
            Some(period) => {
                (range.lower / period).floor() as i32..(range.upper / period).floor() as i32 + 2
            }
        };
        Some(
            listed
                .iter()
                .copied()
                .chain(steps.map(move |step| f64::from(step) * period.unwrap_or(0.0))),
        )
    }

    /// The argument between `a` and `b`, within one piece, at which the derivative is about
    /// `slope`, if there is a formula for it.
    #[inline]
    pub fn with_slope(self, slope: f64, a: f64, b: f64) -> Option<f64> {
        let nearest = |angle: f64| {
            let turns = |angle: f64| angle + (a.midpoint(b) - angle).div_euclid(TAU) * TAU;
            let points = [turns(angle), turns(angle) + TAU];
            points.into_iter().find(|point| (a..=b).contains(point))
        };
        match self {
            Self::Power(-1.0) => Some((-1.0 / slope).sqrt().copysign(a + b)),
            Self::Power(exponent) => {
                Some((slope / exponent).abs().powf(1.0 / (exponent - 1.0)).copysign(a + b))
            }
            Self::Exp => Some(slope.ln()),
            Self::Log => Some(1.0 / slope),
            Self::Sin => nearest(slope.acos()).or_else(|| nearest(-slope.acos())),
            Self::Cos => nearest(-slope.asin()).or_else(|| nearest(PI + slope.asin())),
            _ => None,
        }
    }

    /// An upper bound on the error of a `result` of [`Function::value`] at `z`, or of
    /// [`Function::derivative`] with `z` given as zero.
    #[inline]
    pub fn error(self, z: f64, result: f64) -> f64 {
        let absolute = match self {
            Self::Sign | Self::Floor => return 0.0,
            Self::Power(_) | Self::Exp => 0.0,
            Self::Log | Self::Sin | Self::Cos | Self::Erf => 1.0,
            Self::Elu(factor) => factor.abs(),
            Self::Gelu | Self::GeluTanh | Self::Softplus | Self::Silu | Self::HardSwish => {
                1.0 + z.abs()
            }
        };
        LIBRARY_ERROR * (result.abs() + absolute) + 1e-150
    }
}
