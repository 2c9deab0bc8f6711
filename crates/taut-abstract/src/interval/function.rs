//! The activations of interval networks.

use taut_bounds::relaxation::Shape;
use taut_core::kernel::{max, min};
use taut_core::{Activation, Interval};

use super::arithmetic::{ONE, plus, times};

/// What a node does to its argument `z`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodeFunction {
    /// `z`.
    Identity,
    /// `z` above zero, and below it `a z` for any slope `a` in the range.
    Relu(Interval),
    /// `1 / (1 + exp(-z))`.
    Sigmoid,
    /// `tanh(z)`.
    Tanh,
    /// `(1 - exp(-z)) / (1 + exp(-z))`, which is `tanh(z / 2)`.
    BipolarSigmoid,
    /// `1.7159 tanh(2 z / 3)`.
    LeCunTanh,
    /// `z`, clipped to `[-1, 1]`.
    HardTanh,
}

impl NodeFunction {
    /// The plain ReLU.
    pub const RELU: Self = Self::Relu(Interval::point(0.0));

    /// Holds the value for every argument in `range`.
    pub fn image(self, range: Interval) -> Interval {
        let constant = |value: f64| Interval::point(value).widened();
        let tanh = |factor: f64| Activation::Tanh.image(times(constant(factor), range));
        let clipped = |to: Interval| Interval::new(to.clamp(range.lower), to.clamp(range.upper));
        match self {
            Self::Identity => range,
            Self::Relu(slopes) => {
                let below = times(slopes, clipped(Interval::new(f64::NEG_INFINITY, 0.0)));
                let above = clipped(Interval::new(0.0, f64::INFINITY));
                if range.lower < 0.0 && range.upper > 0.0 {
                    below.hull(above)
                } else {
                    plus(below, above)
                }
            }
            Self::Sigmoid => Activation::Sigmoid.image(range),
            Self::Tanh => Activation::Tanh.image(range),
            Self::BipolarSigmoid => tanh(0.5),
            Self::LeCunTanh => times(constant(1.7159), tanh(2.0 / 3.0)),
            Self::HardTanh => clipped(Interval::new(-1.0, 1.0)),
        }
    }

    /// Whether `f(-z) = -f(z)`.
    pub fn is_odd(self) -> bool {
        !matches!(self, Self::Relu(_) | Self::Sigmoid)
    }

    /// A function that has the values of both, if they are of one family.
    pub(super) fn join(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Relu(own), Self::Relu(others)) => Some(Self::Relu(own.hull(others))),
            (Self::Relu(slopes), Self::Identity) | (Self::Identity, Self::Relu(slopes)) => {
                Some(Self::Relu(slopes.hull(ONE)))
            }
            _ => (self == other).then_some(self),
        }
    }

    /// A quick likeness of the function, for choosing among merges.
    #[inline(always)]
    pub(super) fn sketch(self, z: f64) -> f64 {
        match self {
            Self::Identity => z,
            Self::Relu(slopes) => max(z, 0.0) + slopes.magnitude() * min(z, 0.0),
            _ => z / (1.0 + z.abs()),
        }
    }
}
