//! Rebuilding a system without what has become linear or unused.

use std::sync::Arc;

use taut_core::kernel::LANES;
use taut_core::{Activation, Interval};

use crate::{Image, Layer, Pending, Propagator, Rows, System};

/// A sparse neuron with at most this many terms or readers adds few entries when it is folded.
const FEW: u32 = 8;

/// Folding must repay its own multiply-adds within this many passes through the system.
const REPAID_WITHIN: usize = 400;

/// The most dense entries that folding may make on its way.
const MOST_ENTRIES: usize = 1 << 24;

impl System {
    /// Builds the system again on the box `sides`, which lies within its own. `place` gets each
    /// old layer with its rows over the new system, adds it or what stands for it, and appends its
    /// values to the image. It returns `None` if it finds that no run is left.
    pub fn rebuild(
        &self,
        sides: &[Interval],
        mut place: impl FnMut(&mut Self, &Layer, Pending, &mut Image) -> Option<()>,
    ) -> Option<Self> {
        let mut system = Self::new(Arc::clone(&self.origin), sides);
        let mut image = Image::default();
        (0..sides.len()).for_each(|variable| image.push_variable(variable, 1.0));
        for layer in self.layers() {
            let mut pending = self.pending(layer);
            pending.rows = image.express(&system, &layer.rows);
            place(&mut system, layer, pending, &mut image)?;
        }
        system.set_outputs(image.express(&system, self.outputs()));
        Some(system)
    }

    /// The system on the box `sides`, without unused neurons, and with stable ones folded where
    /// that makes a pass cheaper. With a propagator, every layer is bounded again first.
    /// `None` if no run is left.
    pub fn folded(
        &self,
        sides: &[Interval],
        mut propagator: Option<&mut Propagator>,
    ) -> Option<Self> {
        let (readers, dense_from) = (self.readers(), self.cheapest_fold());
        self.rebuild(sides, |system, old, mut layer, image| {
            let readers = &readers[old.variables.clone()];
            for index in (0..readers.len()).filter(|&index| readers[index] == 0) {
                // Nothing reads it, so it may as well be zero.
                layer.kinds[index] = Activation::RELU;
                layer.ranges[index] = Interval::new(f64::NEG_INFINITY, 0.0);
            }
            if let Some(propagator) = &mut propagator {
                propagator.bound_layer(system, &mut layer);
            }
            let used = layer.ranges.iter().zip(readers).filter(|(_, readers)| **readers > 0);
            if used.into_iter().any(|(range, _)| range.is_empty()) {
                return None;
            }
            let is_sparse = layer.rows.matrix().as_dense().is_none();
            let folds = |index: usize| {
                old.variables.start >= dense_from
                    || (is_sparse && readers[index] <= FEW)
                    || layer.rows.terms(index).nth(FEW as usize).is_none()
            };
            system.add_layer(&layer, folds, image);
            Some(())
        })
    }

    /// How many used rows read each variable. Dense rows count as reading all their columns.
    fn readers(&self) -> Vec<u32> {
        let mut readers = vec![0; self.values().len()];
        let count = |readers: &mut [u32], rows: &Rows, used: &mut dyn Iterator<Item = usize>| {
            if rows.matrix().as_dense().is_some() {
                let used = used.count() as u32;
                readers[rows.columns()].iter_mut().for_each(|count| *count += used);
            } else {
                used.flat_map(|row| rows.terms(row))
                    .for_each(|(variable, _)| readers[variable] += 1);
            }
        };
        count(&mut readers, self.outputs(), &mut (0..self.outputs().count()));
        for layer in self.layers().iter().rev() {
            let (earlier, own) = readers.split_at_mut(layer.variables.start);
            count(
                earlier,
                &layer.rows,
                &mut (0..layer.variables.len()).filter(|&row| own[row] > 0),
            );
        }
        readers
    }

    /// The variable from which on all stable neurons should be folded. Rows that read folded
    /// neurons are taken to become dense, so early layers pay only if few neurons remain.
    fn cheapest_fold(&self) -> usize {
        let layers = self.layers();
        let (mut least, mut from, mut untouched) = (self.cost(), usize::MAX, 0);
        for (first, layer) in layers.iter().enumerate() {
            let (own, later) = (layer.rows.matrix().cost(), &layers[first + 1..]);
            let starts = layers[first..].iter().map(|layer| layer.rows.columns().start);
            let mut width = layer.variables.start - starts.fold(layer.variables.start, usize::min);
            let mut cost = untouched + own.min(layer.neurons.len() * width);
            let (mut work, mut entries) = (0, 0);
            width += layer.neurons.len();
            for later in later {
                cost += later.neurons.len() * width;
                work += later.rows.matrix().cost() * width / LANES;
                entries += later.variables.len() * width;
                width += later.neurons.len();
            }
            cost += self.outputs().count() * width;
            // Where all is folded already, what turns stable next is folded too at a small price.
            let is_folded =
                layers[first..].iter().all(|layer| layer.neurons.len() == layer.variables.len());
            let continues = is_folded && from == usize::MAX && cost <= least + least / 8;
            let pays =
                cost < least && work <= REPAID_WITHIN * (least - cost) && entries <= MOST_ENTRIES;
            if continues || pays {
                (least, from) = (least.min(cost), layer.variables.start);
            }
            untouched += own;
        }
        from
    }
}
