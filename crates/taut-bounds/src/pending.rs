//! A layer on its way into a system, and what can be said of its neurons.

use taut_certificate::Name;
use taut_core::{Activation, Interval};

use crate::Rows;
use crate::relaxation::Shape;

/// Folding a neuron hands its radius to every reader, through whose weights it would grow from
/// layer to layer. So a neuron whose radius is more than this share of its mass stays a variable.
const FOLDABLE_RADIUS: f64 = 1e-9;

/// A neuron whose range is narrower than this share of its magnitude is a constant.
const CONSTANT_WIDTH: f64 = 1e-10;

/// The name of what is no neuron of the model.
pub(crate) const UNNAMED: Name = Name::MAX;

/// A layer on its way into a system.
#[derive(Clone, Debug)]
pub struct Pending {
    /// The arguments.
    pub rows: Rows,
    /// The activations.
    pub kinds: Vec<Activation>,
    /// What is known of the arguments.
    pub ranges: Vec<Interval>,
    /// What a certificate calls the neurons. Empty if it has no names for them.
    pub names: Vec<Name>,
}

impl Pending {
    /// A layer that the model does not have.
    pub fn new(rows: Rows, kinds: Vec<Activation>, ranges: Vec<Interval>) -> Self {
        Self { rows, kinds, ranges, names: Vec::new() }
    }

    /// The chosen neurons.
    pub fn select(&self, chosen: &[usize]) -> Self {
        Self {
            rows: self.rows.select(chosen),
            kinds: chosen.iter().map(|&index| self.kinds[index]).collect(),
            ranges: chosen.iter().map(|&index| self.ranges[index]).collect(),
            names: chosen.iter().filter_map(|&index| self.names.get(index)).copied().collect(),
        }
    }

    /// What a certificate calls neuron `index`.
    pub fn name(&self, index: usize) -> Name {
        self.names.get(index).copied().unwrap_or(UNNAMED)
    }

    /// Whether neuron `index`, if it is stable, is known well enough to be folded.
    pub(crate) fn is_foldable(&self, index: usize) -> bool {
        self.rows.radius()[index] <= FOLDABLE_RADIUS * self.rows.mass()[index]
    }

    /// The range of the value of neuron `index`, if it is one number but for rounding.
    #[inline]
    pub fn constant(&self, index: usize) -> Option<Interval> {
        let (kind, range) = (self.kinds[index], self.ranges[index]);
        let is_flat = |image: &Interval| {
            image.is_finite() && image.width() <= CONSTANT_WIDTH * image.magnitude()
        };
        let is_candidate = match kind {
            Activation::Spread => false,
            Activation::Function(function) if function.is_step() => true,
            _ => is_flat(&range) || range.magnitude() < 1e-100,
        };
        is_candidate
            .then(|| kind.image(range))
            .filter(|image| is_flat(image) || image.magnitude() < 1e-13)
    }

    /// The slope of neuron `index` if it is linear on its range.
    pub fn stable(&self, index: usize) -> Option<f64> {
        self.kinds[index].stable(self.ranges[index])
    }
}
