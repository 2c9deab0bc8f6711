//! A dense ReLU network with one output, fitted by least squares.
//!
//! It uses only operations that IEEE 754 fixes to the bit, so a seed gives the same file anywhere.

use std::iter::zip;

use rand::{Rng, RngExt};

/// Layers of neurons; a neuron is its incoming weights, then its bias.
#[derive(Clone)]
pub struct Network {
    layers: Vec<Vec<Vec<Parameter>>>,
}

/// A weight or bias, with the state of the Adam optimiser for it.
#[derive(Clone, Default)]
struct Parameter {
    value: f64,
    gradient: f64,
    mean: f64,
    mean_square: f64,
}

impl Network {
    /// Random parameters for layers of these widths, the input's first.
    pub fn random(widths: &[usize], random: &mut impl Rng) -> Self {
        let mut neuron = |inputs: usize| {
            let scale = (3.0 / inputs as f64).sqrt();
            let values = (0..=inputs).map(|_| random.random_range(-scale..scale));
            values.map(|value| Parameter { value, ..Parameter::default() }).collect()
        };
        let layers = widths.windows(2).map(|pair| (0..pair[1]).map(|_| neuron(pair[0])).collect());
        Self { layers: layers.collect() }
    }

    /// The network's value at `input`.
    pub fn output(&self, input: &[f64]) -> f64 {
        self.activations(input)[self.layers.len()][0]
    }

    /// Adds the gradient of the squared error on one sample.
    pub fn accumulate_gradient(&mut self, input: &[f64], target: f64) {
        let activations = self.activations(input);
        let mut errors = vec![activations[self.layers.len()][0] - target];
        for (layer, inputs) in zip(&mut self.layers, &activations).rev() {
            let mut earlier = vec![0.0; inputs.len()];
            for (neuron, error) in zip(layer, errors) {
                for ((parameter, input), earlier) in zip(neuron, inputs).zip(&mut earlier) {
                    parameter.gradient += error * input;
                    *earlier += if *input > 0.0 { error * parameter.value } else { 0.0 };
                }
            }
            errors = earlier;
        }
    }

    /// Takes one step against the accumulated gradient, and clears it.
    pub fn descend(&mut self, rate: f64) {
        for parameter in self.layers.iter_mut().flatten().flatten() {
            let gradient = std::mem::take(&mut parameter.gradient);
            parameter.mean += 0.1 * (gradient - parameter.mean);
            parameter.mean_square += 0.01 * (gradient * gradient - parameter.mean_square);
            parameter.value -= rate * parameter.mean / (parameter.mean_square.sqrt() + 1e-8);
        }
    }

    /// The network with this share of each layer's weights, the smallest, set to zero.
    pub fn pruned(mut self, share: f64) -> Self {
        for layer in &mut self.layers {
            let mut weights = Vec::from_iter(layer.iter_mut().flat_map(|neuron| weights(neuron)));
            weights.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
            let count = (share * weights.len() as f64) as usize;
            weights.into_iter().take(count).for_each(|weight| *weight = 0.0);
        }
        self
    }

    /// The network with each neuron's weights rounded to signed 8-bit multiples of one step.
    pub fn quantised(mut self) -> Self {
        for neuron in self.layers.iter_mut().flatten() {
            let step = weights(neuron).fold(0.0, |most, weight| weight.abs().max(most)) / 127.0;
            weights(neuron).for_each(|weight| *weight = (*weight / step).round() * step);
        }
        self
    }

    /// The NNet text of a network trained on [-1, 1], for inputs from 0 to `limits`.
    ///
    /// The scaling goes into the first layer, so the file needs no normalisation.
    pub fn into_nnet(mut self, limits: &[f64]) -> String {
        let inputs = limits.len();
        for neuron in &mut self.layers[0] {
            for (index, limit) in limits.iter().enumerate() {
                neuron[inputs].value -= neuron[index].value;
                neuron[index].value *= 2.0 / limit;
            }
        }
        let mut widths = vec![inputs as f64];
        widths.extend(self.layers.iter().map(|layer| layer.len() as f64));
        let widest = widths.iter().copied().fold(0.0, f64::max);
        let mut lines = vec![
            vec![self.layers.len() as f64, inputs as f64, 1.0, widest],
            widths,
            vec![0.0],
            vec![0.0; inputs],
            limits.to_vec(),
            vec![0.0; inputs + 1],
            vec![1.0; inputs + 1],
        ];
        for layer in &self.layers {
            let mut weights: Vec<Vec<f64>> =
                layer.iter().map(|neuron| neuron.iter().map(|p| p.value).collect()).collect();
            let biases: Vec<_> =
                weights.iter_mut().map(|row| row.split_off(row.len() - 1)).collect();
            lines.extend(weights.into_iter().chain(biases));
        }
        let cell = |value: &f64| format!("{},", *value as f32);
        lines.iter().map(|line| line.iter().map(cell).collect::<String>() + "\n").collect()
    }

    /// The input and each layer's values, each followed by the 1 that a bias multiplies.
    fn activations(&self, input: &[f64]) -> Vec<Vec<f64>> {
        let mut activations = vec![[input, &[1.0]].concat()];
        for (index, layer) in self.layers.iter().enumerate() {
            let floor = if index + 1 < self.layers.len() { 0.0 } else { f64::NEG_INFINITY };
            let values = layer.iter().map(|neuron| {
                zip(neuron, &activations[index]).map(|(p, x)| p.value * x).sum::<f64>().max(floor)
            });
            activations.push(values.chain([1.0]).collect());
        }
        activations
    }
}

/// The weights of `neuron`, without its bias.
fn weights(neuron: &mut [Parameter]) -> impl Iterator<Item = &mut f64> {
    neuron.iter_mut().rev().skip(1).map(|parameter| &mut parameter.value)
}
