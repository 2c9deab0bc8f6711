//! Random graphs with the features that trip verifiers up.

use std::ops::RangeInclusive;

use rand::RngExt;
use rand::seq::IndexedRandom;
use taut_core::{Activation, Graph, Matrix, NodeId, Op, Precision};

use crate::{TestRng, stream};

/// The sizes from which [`random_graph`] draws. All start at 1 or more, except that `layers` may
/// be 0.
#[derive(Clone, Debug)]
pub struct Shape {
    /// The number of inputs.
    pub inputs: RangeInclusive<usize>,
    /// The number of outputs.
    pub outputs: RangeInclusive<usize>,
    /// The number of hidden layers.
    pub layers: RangeInclusive<usize>,
    /// The number of neurons in a layer.
    pub width: RangeInclusive<usize>,
    /// The most neurons in all; the last layers give way.
    pub neurons: usize,
}

impl Shape {
    /// Small enough for [`crate::is_violated`].
    pub const SMALL: Self =
        Self { inputs: 1..=4, outputs: 1..=3, layers: 1..=3, width: 2..=5, neurons: 10 };

    /// Wide enough to fill vector kernels, and far beyond the oracle.
    pub const LARGE: Self =
        Self { inputs: 30..=30, outputs: 2..=10, layers: 4..=4, width: 24..=24, neurons: 96 };
}

/// A graph whose values are of the order of 1 on a [`crate::random_region`].
///
/// It may have leaky and per-neuron slopes (negative, 1 and above 1 included), skip connections,
/// residual sums, divisions, sparse layers, and neurons that are dead, always active, constant, or
/// copies, multiples or opposites of others. All constants are numbers of its float type.
pub fn random_graph(seed: u64, shape: &Shape) -> Graph {
    let mut rng = stream(seed, b"graph   ");
    let precision = if rng.random_bool(0.75) { Precision::Single } else { Precision::Double };
    let graph = Graph::new(rng.random_range(shape.inputs.clone()), precision);
    let coarse = rng.random_bool(0.25);
    let mut builder = Builder { graph, layers: vec![Graph::INPUT], coarse, rng };
    for _ in 0..builder.rng.random_range(shape.layers.clone()) {
        let room = shape.neurons - builder.graph.neurons();
        let width = builder.rng.random_range(shape.width.clone()).min(room);
        if width > 0 {
            builder.hidden_layer(width);
        }
    }
    let outputs = builder.rng.random_range(shape.outputs.clone());
    let last = builder.affine(outputs);
    if builder.graph.neurons() + outputs <= shape.neurons && builder.rng.random_bool(0.1) {
        builder.activate(last);
    }
    builder.graph
}

struct Builder {
    graph: Graph,
    /// The input and each hidden layer's result.
    layers: Vec<NodeId>,
    /// Whether constants are multiples of 1/8, which makes exact ties common.
    coarse: bool,
    rng: TestRng,
}

impl Builder {
    fn hidden_layer(&mut self, width: usize) {
        let arguments = self.affine(width);
        let mut result = self.activate(arguments);
        let earlier = self.layers.iter().rfind(|&&layer| self.graph.size(layer) == width);
        if let Some(&earlier) = earlier.filter(|_| self.rng.random_bool(0.3)) {
            let sum = (0..width).map(|index| [(index, 1.0), (width + index, 1.0)]);
            let sum = Matrix::from_rows(2 * width, sum);
            result = self.graph.push_affine(&[earlier, result], sum, vec![0.0; width]);
        }
        self.layers.push(result);
    }

    /// An affine map of the last layer, and at times of any one again, with a division at times.
    fn affine(&mut self, width: usize) -> NodeId {
        let mut sources = Vec::from_iter(self.layers.last().copied());
        if self.rng.random_bool(0.25) {
            sources.extend(self.layers.choose(&mut self.rng));
        }
        let columns = sources.iter().map(|&source| self.graph.size(source)).sum();
        let sparse = self.rng.random_bool(0.25);
        let mut rows: Vec<Vec<f64>> = Vec::new();
        for _ in 0..width {
            let row = self.row(columns, sparse, &rows);
            rows.push(row);
        }
        let bias = rows.iter().map(|row| row[columns]).collect();
        let entries = rows.iter().map(|row| row[..columns].iter().copied().enumerate());
        let source = self.graph.push_affine(&sources, Matrix::from_rows(columns, entries), bias);
        if !self.rng.random_bool(0.15) {
            return source;
        }
        let divisors = (0..width).map(|_| self.pick(&[3.0, -1.5, 0.7, 2.0, -0.9])).collect();
        self.graph.push(Op::Divide { source, divisors })
    }

    /// The weights of one neuron, and then its bias.
    fn row(&mut self, columns: usize, sparse: bool, earlier: &[Vec<f64>]) -> Vec<f64> {
        if let Some(other) = earlier.choose(&mut self.rng).filter(|_| self.rng.random_bool(0.15)) {
            // The last two factors round, which leaves the rows almost proportional.
            let factor = self.pick(&[1.0, -1.0, 2.0, -0.5, 1.5, -0.3]);
            return other
                .iter()
                .map(|weight| self.graph.precision().round(factor * weight))
                .collect();
        }
        let mut row = vec![0.0; columns + 1];
        if sparse {
            for _ in 0..=columns.min(4) / 2 {
                let column = self.rng.random_range(0..columns);
                row[column] = self.constant(1.5);
            }
        } else {
            row.fill_with(|| self.constant(2.5 / (columns as f64).sqrt()));
        }
        row[columns] = self.constant(0.5);
        match self.rng.random_range(0..40) {
            0 => row[..columns].fill(0.0),
            1 | 2 => row[columns] = -8.0,
            3 => row[columns] = 4.0,
            4..8 => row[columns] = 0.0,
            _ => {}
        }
        row
    }

    fn activate(&mut self, source: NodeId) -> NodeId {
        let slopes: &[f64] = match self.rng.random_range(0..5) {
            0 => &[-1.0, -0.3, 0.0, 0.1, 0.5, 1.0, 1.7, 3.0],
            1 => &[self.pick(&[0.01, 0.2, -0.5, 2.0])],
            _ => &[0.0],
        };
        let size = self.graph.size(source);
        let kinds = (0..size).map(|_| Activation::Relu { slope: self.pick(slopes) }).collect();
        self.graph.push(Op::Activation { source, kinds })
    }

    fn constant(&mut self, most: f64) -> f64 {
        let value = self.rng.random_range(-most..most);
        if self.coarse { (8.0 * value).round() / 8.0 } else { self.graph.precision().round(value) }
    }

    fn pick(&mut self, values: &[f64]) -> f64 {
        self.graph.precision().round(values[self.rng.random_range(0..values.len())])
    }
}
