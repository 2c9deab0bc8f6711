//! A network on one box of inputs, as a triangular system.
//!
//! The variables are the inputs that vary, then the values of each layer's neurons. A layer's
//! arguments are [`Rows`] over earlier variables. The invariant that every transformation keeps:
//! each run of the original network that matters is a run of the system, with all arguments in
//! their ranges, all variables in theirs, and all rows within their radii.

use std::ops::Range;
use std::sync::Arc;

use taut_certificate::Name;
use taut_core::kernel::{Lanes, vectorized};
use taut_core::{Activation, Interval, Matrix};

use crate::pending::UNNAMED;
use crate::relaxation::Shape;
use crate::rounding::UNDERFLOW;
use crate::{Image, Pending, Rows};

/// A variable that is a non-linear function of its argument.
#[derive(Clone, Copy, Debug)]
pub struct Neuron {
    /// The variable that holds its value.
    pub variable: usize,
    /// Its activation.
    pub kind: Activation,
    /// The range of its argument.
    pub range: Interval,
    /// What a certificate calls it.
    pub name: Name,
}

/// Variables that read only earlier ones. Those that are no [`Neuron`] equal their row.
#[derive(Clone, Debug)]
pub struct Layer {
    /// The layer's variables, one for each row.
    pub variables: Range<usize>,
    /// The positions of its non-linear variables in [`System::neurons`].
    pub neurons: Range<usize>,
    /// The arguments.
    pub rows: Rows,
}

/// A network on one box of inputs; see the module's description.
#[derive(Clone, Debug)]
pub struct System {
    /// For each input variable, its position in the graph's input; and a point of the whole box.
    pub(crate) origin: Arc<(Vec<usize>, Vec<f64>)>,
    values: Vec<Interval>,
    magnitudes: Vec<f64>,
    largest: f64,
    layers: Vec<Layer>,
    neurons: Vec<Neuron>,
    /// For each variable, how many neurons come before it.
    ranks: Vec<u32>,
    outputs: Rows,
}

impl System {
    /// A system of input variables alone.
    pub(crate) fn new(origin: Arc<(Vec<usize>, Vec<f64>)>, sides: &[Interval]) -> Self {
        let magnitudes: Vec<f64> = sides.iter().map(|side| side.magnitude()).collect();
        let nothing = Arc::new(Matrix::dense(0, 0, Vec::new()));
        Self {
            origin,
            values: sides.to_vec(),
            largest: magnitudes.iter().copied().fold(1.0, f64::max),
            magnitudes,
            layers: Vec::new(),
            neurons: Vec::new(),
            ranks: vec![0; sides.len()],
            outputs: Rows::new(0, nothing, Vec::new(), Vec::new(), &[]),
        }
    }

    /// The range of each input variable.
    pub fn sides(&self) -> &[Interval] {
        &self.values[..self.origin.0.len()]
    }

    /// The range of each variable.
    pub fn values(&self) -> &[Interval] {
        &self.values
    }

    /// An upper bound on the absolute value of each variable.
    pub fn magnitudes(&self) -> &[f64] {
        &self.magnitudes
    }

    /// The layers, each after all that it reads.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The non-linear variables, in order.
    pub fn neurons(&self) -> &[Neuron] {
        &self.neurons
    }

    /// The position among the neurons of `variable`, if it is one.
    #[inline(always)]
    pub fn neuron_at(&self, variable: usize) -> Option<usize> {
        let index = self.ranks[variable] as usize;
        self.neurons.get(index).is_some_and(|neuron| neuron.variable == variable).then_some(index)
    }

    /// Whether the rows are so short that a bound on one neuron reaches few of the others.
    pub fn is_thin(&self) -> bool {
        let entries: usize = self.layers.iter().map(|layer| layer.rows.matrix().stored()).sum();
        self.values.len() > 200 && entries < 16 * (self.values.len() - self.sides().len())
    }

    /// What the system computes.
    pub fn outputs(&self) -> &Rows {
        &self.outputs
    }

    /// Replaces what the system computes.
    pub fn set_outputs(&mut self, outputs: Rows) {
        self.outputs = outputs;
    }

    /// The layer of neuron `index` and its row there.
    pub fn row_of(&self, index: usize) -> (&Layer, usize) {
        let layer = &self.layers[self.layers.partition_point(|layer| layer.neurons.end <= index)];
        (layer, self.neurons[index].variable - layer.variables.start)
    }

    /// About the processor cycles of the matrix products of one pass through the system.
    pub fn cost(&self) -> usize {
        let rows = self.layers.iter().map(|layer| &layer.rows).chain([&self.outputs]);
        rows.map(|rows| rows.matrix().cost()).sum()
    }

    /// The graph's input for these values of the input variables.
    pub fn input(&self, variables: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let (positions, mut point) = (&self.origin.0, self.origin.1.clone());
        positions.iter().zip(variables).for_each(|(&at, value)| point[at] = value);
        point
    }

    /// The graph's box of inputs.
    pub fn region(&self) -> Vec<Interval> {
        let ends = |end: fn(&Interval) -> f64| self.input(self.sides().iter().map(end));
        let (lower, upper) = (ends(|side| side.lower), ends(|side| side.upper));
        lower.into_iter().zip(upper).map(|(lower, upper)| Interval::new(lower, upper)).collect()
    }

    /// The most that underflow in a coefficient can change a row.
    pub(crate) fn underflow(&self) -> f64 {
        UNDERFLOW * self.largest
    }

    /// Records that the argument of neuron `index` lies in `range`.
    pub fn tighten(&mut self, index: usize, range: Interval) {
        let neuron = &mut self.neurons[index];
        neuron.range = neuron.range.intersect(range);
        let value = &mut self.values[neuron.variable];
        *value = value.intersect(neuron.kind.image(neuron.range));
    }

    /// Adds a layer and appends its values to `image`. Neurons that are constant on their
    /// range vanish, and the other stable ones are folded into their readers where `folds` agrees.
    pub fn add_layer(&mut self, layer: &Pending, folds: impl Fn(usize) -> bool, image: &mut Image) {
        let (mut kept, mut folded) = (Vec::with_capacity(layer.kinds.len()), Vec::new());
        for index in 0..layer.kinds.len() {
            match layer.stable(index) {
                Some(0.0) => {}
                _ if layer.constant(index).is_some() => {}
                Some(_) if folds(index) && layer.is_foldable(index) => folded.push(index),
                _ => kept.push(index),
            }
        }
        if !folded.is_empty() {
            image.add_pool(layer.rows.select(&folded));
        }
        let (first, first_neuron) = (self.values.len(), self.neurons.len());
        let mut pooled = 0;
        for index in 0..layer.kinds.len() {
            let (kind, range, stable) =
                (layer.kinds[index], layer.ranges[index], layer.stable(index));
            let variable = self.values.len();
            match stable {
                Some(0.0) => image.push_zero(),
                _ if let Some(value) = layer.constant(index) => image.push_constant(value),
                Some(slope) if folded.get(pooled) == Some(&index) => {
                    image.push_row(pooled, slope);
                    pooled += 1;
                }
                Some(slope) => {
                    image.push_variable(variable, slope);
                    self.push_variable(range);
                }
                None => {
                    image.push_variable(variable, 1.0);
                    self.push_variable(kind.image(range));
                    self.neurons.push(Neuron { variable, kind, range, name: layer.name(index) });
                    // A multiplier that underflows is multiplied by the argument, which may be far
                    // larger than any value. An infinite one voids every sweep through its mass.
                    if range.is_finite() {
                        self.largest = self.largest.max(range.magnitude());
                    }
                }
            }
        }
        if !kept.is_empty() {
            let mut rows = layer.rows.select(&kept);
            for (row, &index) in kept.iter().enumerate() {
                rows.cover(row, layer.ranges[index].magnitude());
            }
            let (variables, neurons) = (first..self.values.len(), first_neuron..self.neurons.len());
            self.layers.push(Layer { variables, neurons, rows });
        }
    }

    fn push_variable(&mut self, range: Interval) {
        self.ranks.push(self.neurons.len() as u32);
        self.values.push(range);
        self.magnitudes.push(range.magnitude());
        self.largest = self.largest.max(range.magnitude());
    }

    /// `layer` as it would be added again.
    pub fn pending(&self, layer: &Layer) -> Pending {
        let mut kinds = vec![Activation::IDENTITY; layer.variables.len()];
        let mut ranges = self.values[layer.variables.clone()].to_vec();
        let mut names = vec![UNNAMED; kinds.len()];
        for neuron in &self.neurons[layer.neurons.clone()] {
            let row = neuron.variable - layer.variables.start;
            (kinds[row], ranges[row], names[row]) = (neuron.kind, neuron.range, neuron.name);
        }
        Pending { rows: layer.rows.clone(), kinds, ranges, names }
    }

    /// The variables of the run on the graph's `input`, the same in every lane.
    pub fn run(&self, input: &[f64]) -> Vec<Lanes> {
        let mut variables = vec![Lanes::default(); self.values.len()];
        variables
            .iter_mut()
            .zip(&self.origin.0)
            .for_each(|(variable, &at)| variable.fill(input[at]));
        self.forward(&mut variables, usize::MAX, |layer, values| {
            for neuron in &self.neurons[layer.neurons.clone()] {
                let z = &mut values[neuron.variable - layer.variables.start];
                *z = neuron.kind.apply_lanes(z);
            }
        });
        variables
    }

    /// Computes the variables below `end` from the inputs at the front of `variables`.
    /// `activate` is given each layer with its arguments, and turns those of neurons into values.
    #[inline(always)]
    pub fn forward(
        &self,
        variables: &mut [Lanes],
        end: usize,
        mut activate: impl FnMut(&Layer, &mut [Lanes]),
    ) {
        vectorized(
            #[inline(always)]
            || {
                for layer in self.layers.iter().take_while(|layer| layer.variables.start < end) {
                    let (earlier, own) = variables.split_at_mut(layer.variables.start);
                    let own = &mut own[..layer.variables.len()];
                    layer.rows.evaluate(earlier, own);
                    activate(layer, own);
                }
            },
        );
    }
}
