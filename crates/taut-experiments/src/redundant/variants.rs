//! Networks that compute what a given one does, with more neurons.

use rand::{Rng, RngExt};
use taut_abstract::{IntervalLayer, IntervalNetwork, NodeFunction};
use taut_core::{Activation, Graph, Interval, Matrix, Precision};

/// How many neurons a widened layer has for each of the given ones.
pub const WIDENING: usize = 4;

/// A dense ReLU network. Each layer is a list of rows, each row its weights and then its bias.
pub struct Perceptron(Vec<Vec<Vec<f64>>>);

impl Perceptron {
    /// `network`, if all its hidden nodes are plain ReLUs.
    pub fn new(network: &IntervalNetwork) -> Option<Self> {
        let mut hidden = network.layers().iter().rev().skip(1).flat_map(|layer| &layer.functions);
        let row = |row: &[Interval]| row.iter().map(|weight| weight.centre()).collect();
        let rows = |layer: &IntervalLayer| layer.rows().map(row).collect();
        (hidden.all(|function| *function == NodeFunction::RELU)
            && network.layers().iter().all(|it| it.size() > 0))
        .then(|| Self(network.layers().iter().map(rows).collect()))
    }

    /// The neurons of each layer, the outputs last.
    pub fn widths(&self) -> Vec<usize> {
        self.0.iter().map(Vec::len).collect()
    }

    /// Each argument `z` becomes `relu(z - c) - relu(c - z) + c`, as in VNN-COMP's relusplitter.
    /// `c` is its value at `input`, so that both new neurons are unstable around there.
    pub fn split(&self, input: &[f64]) -> Self {
        let (mut layers, mut values) = (Vec::new(), input.to_vec());
        for layer in &self.0[..self.0.len() - 1] {
            values.push(1.0);
            let at_input = |row: &Vec<f64>| row.iter().zip(&values).map(|(a, b)| a * b).sum();
            let (mut pairs, mut sums) = (Vec::new(), Vec::new());
            let arguments: Vec<f64> = layer.iter().map(at_input).collect();
            for (index, (row, argument)) in layer.iter().zip(&arguments).enumerate() {
                let (mut shifted, mut sum) = (row.clone(), vec![0.0; 2 * layer.len() + 1]);
                shifted[row.len() - 1] = Precision::Single.round(row[row.len() - 1] - argument);
                sum[2 * layer.len()] = row[row.len() - 1] - shifted[row.len() - 1];
                (sum[2 * index], sum[2 * index + 1]) = (1.0, -1.0);
                pairs.extend([1.0, -1.0].map(|sign| shifted.iter().map(|it| sign * it).collect()));
                sums.push(sum);
            }
            layers.extend([pairs, sums]);
            values = arguments.iter().map(|argument| argument.max(0.0)).collect();
        }
        layers.extend(self.0.last().cloned());
        Self(layers)
    }

    /// Each neuron gets copies with factors from 0.5 to 2, and they share its outgoing weights. Each
    /// incoming weight of a copy is off by a share of up to `noise`.
    pub fn widened(&self, noise: f64, random: &mut impl Rng) -> Self {
        let (mut layers, mut factors) = (Vec::new(), Vec::<f64>::new());
        for (index, layer) in self.0.iter().enumerate() {
            let spread = |row: &Vec<f64>| {
                let share =
                    |(at, factor): (usize, &f64)| row[at / WIDENING] / (factor * WIDENING as f64);
                let weights = factors.iter().enumerate().map(share).chain(row.last().copied());
                if index == 0 { row.clone() } else { weights.collect() }
            };
            let rows: Vec<Vec<f64>> = layer.iter().map(spread).collect();
            if index + 1 == self.0.len() {
                layers.push(rows);
                break;
            }
            let factor = |at| if at % WIDENING == 0 { 1.0 } else { random.random_range(0.5..2.0) };
            factors = (0..WIDENING * rows.len()).map(factor).collect();
            let copy = |(at, factor): (usize, &f64)| {
                let noise = if at % WIDENING == 0 { 0.0 } else { noise };
                let weights = rows[at / WIDENING].iter();
                weights
                    .map(|it| factor * it * (1.0 + noise * random.random_range(-1.0..1.0)))
                    .collect()
            };
            layers.push(factors.iter().enumerate().map(copy).collect());
        }
        Self(layers)
    }

    /// The network as a `float32` graph, still with its weights unrounded.
    pub fn graph(&self) -> Graph {
        let mut graph = Graph::new(self.0[0][0].len() - 1, Precision::Single);
        for (index, rows) in self.0.iter().enumerate() {
            if index > 0 {
                graph.push_activation(graph.output(), Activation::RELU);
            }
            let columns = graph.outputs();
            let weights = rows.iter().flat_map(|row| &row[..columns]).copied().collect();
            let bias = rows.iter().map(|row| row[columns]).collect();
            graph.push_affine(&[graph.output()], Matrix::dense(rows.len(), columns, weights), bias);
        }
        graph
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn variants_compute_the_same_function_with_more_neurons() {
        let random = &mut Xoshiro256PlusPlus::seed_from_u64(0);
        let mut rows = |rows, columns| {
            (0..rows)
                .map(|_| (0..=columns).map(|_| random.random_range(-1.0..1.0)).collect())
                .collect()
        };
        let given = Perceptron(vec![rows(5, 2), rows(4, 5), rows(2, 4)]);
        let variants = [
            (given.split(&[0.3, -0.2]), 3, 1e-12),
            (given.widened(0.0, random), 4, 1e-12),
            (given.widened(1e-4, random), 4, 1e-3),
        ];
        for (variant, times, tolerance) in variants {
            assert_eq!(variant.graph().neurons(), times * 9);
            for input in [[1.0, -1.0], [0.0, 0.5], [-2.0, 3.0]] {
                let [old, new] = [&given, &variant].map(|network| network.graph().evaluate(&input));
                assert!(old.iter().zip(new).all(|(old, new)| (old - new).abs() < tolerance));
            }
        }
    }
}
