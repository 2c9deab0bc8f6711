//! Interval networks: abstractions that hold for all inputs, after INNAbstract.
//!
//! Their meaning is that of interval propagation: a node has a range, and every edge chooses its
//! weight and its source's value for itself.

mod arithmetic;
mod convert;
mod function;
mod reduce;
mod rule;

use taut_core::Interval;

pub use function::NodeFunction;
pub use rule::{Group, Rule};

/// Why there is no interval network, or why nodes cannot be merged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum IntervalError {
    /// The graph has residual connections, pooling or the like.
    #[error("the network is not a plain chain of layers")]
    NotAChain,
    /// A layer is too large to hold every weight.
    #[error("a layer has more than {} weights, zeros included", convert::MOST_WEIGHTS)]
    TooLarge,
    /// A layer's lists do not fit each other or the layer before, or a weight is empty.
    #[error("layer {0} is malformed")]
    Malformed(usize),
    /// There is no such hidden layer, or the groups are not disjoint sets of its nodes.
    #[error("the groups are not disjoint sets of nodes of a hidden layer")]
    NotAPartition,
    /// The members' activations differ, or the rule is not sound for them.
    #[error("the rule does not hold for the activations of the group")]
    WrongRule,
}

/// The nodes of one layer, with their incoming edges.
#[derive(Clone, Debug, PartialEq)]
pub struct IntervalLayer {
    /// For each column of `weights`, the node of the layer before that it reads. A merged node can
    /// have two columns, for its members' positive and negative weights.
    pub sources: Vec<usize>,
    /// A row for each node: a weight for each of `sources`, and then the bias.
    pub weights: Vec<Interval>,
    /// The activation of each node.
    pub functions: Vec<NodeFunction>,
}

impl IntervalLayer {
    /// The layer that reads each node of the one before once. `weights` holds whole rows.
    pub fn dense(sources: usize, weights: Vec<Interval>, function: NodeFunction) -> Self {
        let functions = vec![function; weights.len() / (sources + 1)];
        Self { sources: (0..sources).collect(), weights, functions }
    }

    /// The number of nodes.
    pub fn size(&self) -> usize {
        self.functions.len()
    }

    /// The weights and then the bias of `node`.
    #[inline]
    pub fn row(&self, node: usize) -> &[Interval] {
        &self.weights[node * (self.sources.len() + 1)..][..self.sources.len() + 1]
    }

    /// All rows.
    pub fn rows(&self) -> impl Iterator<Item = &[Interval]> {
        self.weights.chunks_exact(self.sources.len() + 1)
    }

    /// What each entry of a row multiplies, given the `values` of the layer before.
    fn read(&self, values: &[Interval]) -> Vec<Interval> {
        self.sources.iter().map(|&node| values[node]).chain([arithmetic::ONE]).collect()
    }

    fn propagate(&self, values: &[Interval]) -> Vec<Interval> {
        let read = self.read(values);
        let value =
            |(row, function): (_, &NodeFunction)| function.image(arithmetic::dot(row, &read));
        self.rows().zip(&self.functions).map(value).collect()
    }
}

/// A chain of layers whose weights are ranges. All but the last are hidden.
#[derive(Clone, Debug, PartialEq)]
pub struct IntervalNetwork {
    inputs: usize,
    layers: Vec<IntervalLayer>,
}

impl IntervalNetwork {
    /// The network of these `layers`.
    pub fn new(inputs: usize, layers: Vec<IntervalLayer>) -> Result<Self, IntervalError> {
        let mut before = inputs;
        for (index, layer) in layers.iter().enumerate() {
            let fits = layer.weights.len() == layer.size() * (layer.sources.len() + 1)
                && layer.sources.iter().all(|&node| node < before)
                && layer.weights.iter().all(|weight| weight.lower <= weight.upper);
            if !fits {
                return Err(IntervalError::Malformed(index));
            }
            before = layer.size();
        }
        Ok(Self { inputs, layers })
    }

    /// The number of inputs.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The layers, from the inputs on.
    pub fn layers(&self) -> &[IntervalLayer] {
        &self.layers
    }

    /// The number of hidden nodes.
    pub fn neurons(&self) -> usize {
        self.layers.iter().rev().skip(1).map(IntervalLayer::size).sum()
    }

    /// Ranges that hold the outputs for all inputs in `sides`, by interval propagation.
    ///
    /// # Panics
    /// If there is not one side for each input.
    pub fn propagate(&self, sides: &[Interval]) -> Vec<Interval> {
        assert_eq!(sides.len(), self.inputs, "the number of inputs");
        self.layers.iter().fold(sides.to_vec(), |values, layer| layer.propagate(&values))
    }
}
