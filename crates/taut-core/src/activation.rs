//! The functions that act on one element at a time.

use crate::Function;
use crate::kernel::{Lanes, lanes};
use crate::smooth::tanh;

/// What one element `h` of an activation node may be, given its argument `z`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activation {
    /// `h = z` for `z >= 0`, and `slope * z` below. Any finite slope is allowed.
    Relu {
        /// Zero for a plain ReLU.
        slope: f64,
    },
    /// `h = 1 / (1 + exp(-z))`.
    Sigmoid,
    /// `h = tanh(z)`.
    Tanh,
    /// `h = function(z)`. An input on which it has no finite value has no run.
    Function(Function),
    /// Any `h` with `-z <= h <= z`. Only abstractions use it: the interval affine operator, a free
    /// choice between two affine forms, is their mean plus the spread of half their difference.
    Spread,
}

impl Activation {
    /// The plain ReLU.
    pub const RELU: Self = Self::Relu { slope: 0.0 };

    /// `h = z`.
    pub const IDENTITY: Self = Self::Relu { slope: 1.0 };

    /// The value at `z`; the middle one where there is a choice.
    #[inline(always)]
    pub fn apply(self, z: f64) -> f64 {
        match self {
            Self::Sigmoid => 0.5 + 0.5 * tanh(0.5 * z),
            Self::Tanh => tanh(z),
            Self::Function(function) => function.value(z),
            Self::Relu { .. } | Self::Spread => self.derivative(z) * z,
        }
    }

    /// The slope of [`Activation::apply`] at `z`; for a step function, its trend.
    #[inline(always)]
    pub fn derivative(self, z: f64) -> f64 {
        match self {
            Self::Relu { .. } if z > 0.0 => 1.0,
            Self::Relu { slope } => slope,
            Self::Sigmoid => 0.25 * (1.0 - tanh(0.5 * z).powi(2)),
            Self::Tanh => 1.0 - tanh(z).powi(2),
            Self::Function(function) => function.trend(z),
            Self::Spread => 0.0,
        }
    }

    /// The value as a float run computes it: accurate relative to its size, however small.
    pub(crate) fn apply_precisely(self, z: f64) -> f64 {
        match self {
            Self::Sigmoid => 1.0 / (1.0 + (-z).exp()),
            Self::Tanh => z.tanh(),
            _ => self.apply(z),
        }
    }

    /// [`Activation::apply`] in each lane.
    #[inline(always)]
    pub fn apply_lanes(self, z: &Lanes) -> Lanes {
        self.unswitched(
            #[inline(always)]
            |kind| {
                lanes(
                    #[inline(always)]
                    |k| kind.apply(z[k]),
                )
            },
        )
    }

    /// [`Activation::derivative`] in each lane.
    #[inline(always)]
    pub fn derivative_lanes(self, z: &Lanes) -> Lanes {
        self.unswitched(
            #[inline(always)]
            |kind| {
                lanes(
                    #[inline(always)]
                    |k| kind.derivative(z[k]),
                )
            },
        )
    }

    /// Compiles `work` once for each activation, so that it vectorises.
    #[inline(always)]
    fn unswitched(self, work: impl Fn(Self) -> Lanes) -> Lanes {
        match self {
            Self::Relu { slope } => work(Self::Relu { slope }),
            Self::Sigmoid => work(Self::Sigmoid),
            Self::Tanh => work(Self::Tanh),
            Self::Function(Function::SQUARE) => work(Self::Function(Function::SQUARE)),
            other => work(other),
        }
    }
}
