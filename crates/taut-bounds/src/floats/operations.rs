//! The worst error of one operation in floats.

use taut_core::{Activation, Function, Interval, Precision};

use crate::relaxation::Shape;
use crate::rounding::{gamma, lower_bound};

/// What a library function may err by, in units of rounding of its scale.
pub const LIBRARY_UNITS: f64 = 64.0;

/// The roundings of a division: by way of a reciprocal, and of a divisor that is a root of a sum.
pub const QUOTIENT_ROUNDINGS: f64 = 6.0;

/// A sum of at most this many values may be mixed with their own terms, as when a runtime joins a
/// product with its scale, its bias, a normalisation or a skip connection.
const MIXED_UP_TO: usize = 2;

/// Covers the rounding of the radii themselves, and leaves a checker room for its own ranges.
const SURPLUS: f64 = 1.001;

/// The constants of a float type.
#[derive(Clone, Copy)]
pub(super) struct Floats {
    precision: Precision,
    /// The relative error of one rounding.
    unit: f64,
    /// The least normal number: the error of one underflow, even if that flushes to zero.
    normal: f64,
    largest: f64,
}

impl Floats {
    pub fn of(precision: Precision) -> Self {
        let (epsilon, normal, largest) = match precision {
            Precision::Single => (f32::EPSILON.into(), f32::MIN_POSITIVE.into(), f32::MAX.into()),
            Precision::Double => (f64::EPSILON, f64::MIN_POSITIVE, f64::MAX),
        };
        Self { precision, unit: epsilon / 2.0, normal, largest }
    }

    /// The roundings of a constant on its way into this type.
    pub fn conversions(self, constant: f64) -> f64 {
        f64::from(self.precision.round(constant) != constant)
    }

    /// The error of `roundings` of a result of this `size`, whose operands have the size `operands`.
    pub fn error(self, roundings: f64, size: f64, operands: f64) -> f64 {
        let error = roundings * self.unit * size + self.normal * (4.0 + operands);
        self.checked(error, size.max(operands))
    }

    pub fn checked(self, error: f64, size: f64) -> f64 {
        if (size + error) * SURPLUS <= self.largest { error * SURPLUS } else { f64::INFINITY }
    }

    /// `Σ weight * read[at] + bias` to within `radius`, before its own error. Each product is rounded
    /// at least `roundings` times.
    pub fn sum(
        self,
        entries: impl Iterator<Item = (usize, f64)> + Clone,
        [bias, radius]: [f64; 2],
        roundings: f64,
        read: &[Element],
    ) -> Element {
        let entries = entries.filter(|entry| entry.1 != 0.0);
        let count = entries.clone().count();
        if let (1, Some((at, 1.0)), [0.0, 0.0, 0.0]) =
            (count, entries.clone().next(), [bias, radius, roundings])
        {
            return Element { radius: 0.0, ..read[at] };
        }
        let mut range = Interval::new(bias - radius, bias + radius);
        let (mut size, mut operands) = (range.magnitude(), 0.0);
        let mut terms = match bias {
            0.0 => Terms::default(),
            _ => Terms::of(Interval::point(bias)).times(1.0, self.conversions(bias)),
        };
        for (at, weight) in entries {
            let Element { range: value, terms: parts, .. } = read[at];
            let term =
                Interval::point(weight * value.lower).hull(Interval::point(weight * value.upper));
            range = Interval::new(range.lower + term.lower, range.upper + term.upper);
            size += term.magnitude();
            operands += 2.0 + weight.abs() + value.magnitude();
            // A value below half of the least float is zero, and adding that is exact.
            if value.magnitude() >= self.normal * self.unit {
                let own = self.conversions(weight) + f64::from(weight.abs() != 1.0);
                let parts = parts.filter(|_| count <= MIXED_UP_TO).unwrap_or(Terms::of(value));
                terms = terms.join(parts.times(weight, own.max(roundings)));
            }
        }
        let rounding = gamma(count) * size + f64::MIN_POSITIVE;
        let range =
            Interval::new(lower_bound(range.lower, rounding), -lower_bound(-range.upper, rounding));
        let (error, reach) = (terms.error(self.unit), terms.reach[0].max(terms.reach[1]));
        let radius =
            (error - terms.covered).max(0.0) + self.normal * (2.0 + operands + 2.0 * terms.count);
        let radius = self.checked(radius, (reach + error).max(operands));
        Element { range, radius, terms: Some(Terms { covered: error, ..terms }) }
    }

    /// The error of an activation on `range`.
    pub fn of_activation(self, kind: Activation, range: Interval) -> f64 {
        let (size, reach) = (kind.image(range).magnitude(), range.magnitude());
        // These are often computed by way of a sum with 1, or of the argument times a factor.
        let scale = match kind {
            Activation::Relu { slope: 0.0 | 1.0 } | Activation::Spread => return 0.0,
            Activation::Function(function) if function.is_step() => return 0.0,
            Activation::Relu { slope } => return self.error(2.0, size, reach + slope.abs()),
            Activation::Function(Function::SQUARE) => return self.error(1.0, size, reach),
            Activation::Function(Function::Power(_) | Function::Exp) => size,
            Activation::Function(Function::Elu(factor)) => size + factor.abs(),
            Activation::Sigmoid | Activation::Tanh | Activation::Function(Function::Erf) => 1.0,
            Activation::Function(Function::Log) => size + 1.0,
            Activation::Function(_) => size + reach + 1.0,
        };
        self.error(LIBRARY_UNITS, scale, reach)
    }
}

/// The terms of a sum, which a runtime may scale one by one, and mix with those of another.
#[derive(Clone, Copy, Default)]
pub(super) struct Terms {
    count: f64,
    /// The most that the positive ones add up to, and the negative ones.
    reach: [f64; 2],
    /// The sum of their magnitudes.
    magnitudes: f64,
    /// The same with each counted as often as it is rounded.
    rounded: f64,
    /// The part of the error that the radii so far allow for.
    covered: f64,
}

impl Terms {
    fn of(term: Interval) -> Self {
        let reach = [term.upper.max(0.0), (-term.lower).max(0.0)];
        Self { count: 1.0, reach, magnitudes: term.magnitude(), rounded: 0.0, covered: 0.0 }
    }

    /// Each term times `weight`, which takes `roundings`.
    fn times(self, weight: f64, roundings: f64) -> Self {
        let ([above, below], size) = (self.reach, weight.abs());
        Self {
            count: self.count,
            reach: if weight > 0.0 { [above, below] } else { [below, above] }.map(|it| size * it),
            magnitudes: size * self.magnitudes,
            rounded: size * (self.rounded + roundings * self.magnitudes),
            covered: size * self.covered,
        }
    }

    fn join(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            reach: [0, 1].map(|side| self.reach[side] + other.reach[side]),
            magnitudes: self.magnitudes + other.magnitudes,
            rounded: self.rounded + other.rounded,
            covered: self.covered + other.covered,
        }
    }

    /// The error in any order. A partial sum is at most the greater reach plus the error so far,
    /// and each of the `count - 1` additions errs by one unit of its result.
    fn error(self, unit: f64) -> f64 {
        let room = (1.0 - 4.0 * (self.count + 5.0) * unit).max(0.0);
        unit * (self.rounded + (self.count - 1.0).max(0.0) * self.reach[0].max(self.reach[1]))
            / room
    }
}

/// What is known of one element in float runs.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub range: Interval,
    pub radius: f64,
    /// `None` unless it is a sum.
    pub terms: Option<Terms>,
}
