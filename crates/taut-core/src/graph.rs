//! Networks as directed acyclic graphs over flat vectors.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::extremum::Shortcut;
use crate::{Activation, Head, Interval, Matrix};

/// The float type in which a model runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// `float32`.
    Single,
    /// `float64`.
    Double,
}

impl Precision {
    /// The number of this type nearest to `value`.
    pub fn round(self, value: f64) -> f64 {
        match self {
            Self::Single => f64::from(value as f32),
            Self::Double => value,
        }
    }

    /// The numbers of this type just below and above `value`, which is one itself.
    pub fn neighbours(self, value: f64) -> Interval {
        match self {
            Self::Single => {
                let value = value as f32;
                Interval::new(value.next_down().into(), value.next_up().into())
            }
            Self::Double => Interval::point(value).widened(),
        }
    }
}

/// A node of a [`Graph`]. Nodes are numbered in an order in which they can be computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(crate) usize);

impl NodeId {
    /// The node's position, for tables with an entry per node.
    pub fn index(self) -> usize {
        self.0
    }
}

/// `matrix * v + bias`, where `v` is the values of `sources` laid end to end.
///
/// Additions, scalings and every rearrangement of a tensor are sparse cases of this. In a float
/// run each element is one rounded sum, so a reader keeps a model's operators as separate nodes.
#[derive(Clone, Debug)]
pub struct Affine {
    /// The nodes read. With none, the node is the constant `bias`.
    pub sources: Vec<NodeId>,
    /// A row per element, and a column per element of the sources.
    pub matrix: Arc<Matrix>,
    /// An entry per element.
    pub bias: Vec<f64>,
    /// An interval bias: each element may freely differ by up to this much. Zero in a model.
    pub radius: Vec<f64>,
}

/// How a node computes its values. All constants are finite.
#[derive(Clone, Debug)]
pub enum Op {
    /// The network's flattened input.
    Input,
    /// An affine map.
    Affine(Affine),
    /// Division of each element by a constant, which no float factor can replace exactly.
    Divide {
        /// The dividends.
        source: NodeId,
        /// An entry per element, none of them zero.
        divisors: Vec<f64>,
    },
    /// Products of an element of one node and an element of another, or of the same.
    Product {
        /// The nodes of the left and of the right factors.
        sources: [NodeId; 2],
        /// For each element, its factors' positions in those nodes.
        pairs: Arc<[[u32; 2]]>,
    },
    /// A non-linear function of each element.
    Activation {
        /// The arguments.
        source: NodeId,
        /// An entry per element.
        kinds: Vec<Activation>,
    },
}

impl Op {
    /// The nodes that this one reads.
    pub fn sources(&self) -> &[NodeId] {
        match self {
            Self::Input => &[],
            Self::Affine(affine) => &affine.sources,
            Self::Product { sources, .. } => sources,
            Self::Divide { source, .. } | Self::Activation { source, .. } => {
                std::slice::from_ref(source)
            }
        }
    }

    /// The same, to rename them.
    pub fn sources_mut(&mut self) -> &mut [NodeId] {
        match self {
            Self::Input => &mut [],
            Self::Affine(affine) => &mut affine.sources,
            Self::Product { sources, .. } => sources,
            Self::Divide { source, .. } | Self::Activation { source, .. } => {
                std::slice::from_mut(source)
            }
        }
    }
}

/// A network with one flat input and one flat output.
#[derive(Clone, Debug)]
pub struct Graph {
    ops: Vec<Op>,
    inputs: usize,
    output: NodeId,
    precision: Precision,
    /// Nodes that a run computes straight from an earlier node. Exact arithmetic gives the same.
    shortcuts: BTreeMap<NodeId, (NodeId, Shortcut)>,
    head: Option<Head>,
}

impl Graph {
    /// The node that holds the input.
    pub const INPUT: NodeId = NodeId(0);

    /// The identity on `inputs` numbers.
    pub fn new(inputs: usize, precision: Precision) -> Self {
        let (ops, shortcuts) = (vec![Op::Input], BTreeMap::new());
        Self { ops, inputs, output: Self::INPUT, precision, shortcuts, head: None }
    }

    /// Appends a node and makes it the output.
    ///
    /// # Panics
    /// If `op` is [`Op::Input`] or its sizes do not fit its sources.
    pub fn push(&mut self, op: Op) -> NodeId {
        let read: usize = op.sources().iter().map(|&node| self.size(node)).sum();
        let fits = match &op {
            Op::Input => false,
            Op::Affine(Affine { matrix, bias, radius, .. }) => {
                matrix.columns() == read && [bias.len(), radius.len()] == [matrix.rows(); 2]
            }
            Op::Divide { divisors, .. } => divisors.len() == read,
            Op::Product { sources, pairs } => pairs
                .iter()
                .all(|pair| (0..2).all(|side| (pair[side] as usize) < self.size(sources[side]))),
            Op::Activation { kinds, .. } => kinds.len() == read,
        };
        assert!(fits, "node {} does not fit its sources", self.ops.len());
        self.output = NodeId(self.ops.len());
        self.ops.push(op);
        self.output
    }

    /// Appends an [`Affine`] node without an interval bias.
    pub fn push_affine(&mut self, sources: &[NodeId], matrix: Matrix, bias: Vec<f64>) -> NodeId {
        self.push(Op::Affine(Affine {
            sources: sources.to_vec(),
            matrix: Arc::new(matrix),
            radius: vec![0.0; bias.len()],
            bias,
        }))
    }

    /// Appends the same activation for every element of `source`.
    pub fn push_activation(&mut self, source: NodeId, kind: Activation) -> NodeId {
        let kinds = vec![kind; self.size(source)];
        self.push(Op::Activation { source, kinds })
    }

    /// Records that the node just appended, which reads `source`, is `shortcut` of `source`.
    pub(crate) fn shorten(&mut self, source: NodeId, shortcut: Shortcut) -> NodeId {
        self.shortcuts.insert(self.output, (source, shortcut));
        self.output
    }

    /// What [`Graph::shorten`] recorded for `node`.
    pub(crate) fn shortcut(&self, node: NodeId) -> Option<&(NodeId, Shortcut)> {
        self.shortcuts.get(&node)
    }

    /// The graph without the nodes that its output does not need.
    pub fn pruned(mut self) -> Self {
        let mut needed = vec![false; self.ops.len()];
        needed[self.output.0] = true;
        for (node, op) in self.nodes().rev() {
            if needed[node.0] {
                op.sources().iter().for_each(|source| needed[source.0] = true);
            }
        }
        let mut pruned = Self { head: self.head, ..Self::new(self.inputs, self.precision) };
        let mut renamed = vec![Self::INPUT; needed.len()];
        for (index, mut op) in self.ops.into_iter().enumerate().filter(|it| needed[it.0]) {
            if index == Self::INPUT.0 {
                continue;
            }
            op.sources_mut().iter_mut().for_each(|source| *source = renamed[source.0]);
            renamed[index] = pruned.push(op);
            if let Some((source, shortcut)) = self.shortcuts.remove(&NodeId(index)) {
                pruned.shorten(renamed[source.0], shortcut);
            }
        }
        pruned
    }

    /// The graph with each node replaced by one of the same sources and size.
    pub(crate) fn with_ops(&self, replace: impl Fn(NodeId, &Op) -> Op) -> Self {
        let ops = self.nodes().map(|(node, op)| replace(node, op)).collect();
        Self { ops, shortcuts: self.shortcuts.clone(), ..*self }
    }

    /// Makes runs apply `head` to the output node.
    pub fn set_head(&mut self, head: Head) {
        self.head = Some(head);
    }

    /// What runs apply to the output node. If there is a head, that node holds the logits.
    pub fn head(&self) -> Option<Head> {
        self.head
    }

    /// Makes `node` the output.
    pub fn set_output(&mut self, node: NodeId) {
        self.output = node;
    }

    /// The node that holds the output.
    pub fn output(&self) -> NodeId {
        self.output
    }

    /// The number of inputs.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The number of outputs.
    pub fn outputs(&self) -> usize {
        self.size(self.output)
    }

    /// The float type in which the model runs.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// All nodes, each after its sources.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Op)> + ExactSizeIterator {
        (self.ops.iter().enumerate()).map(|(index, op)| (NodeId(index), op))
    }

    /// How `node` computes its values.
    pub fn op(&self, node: NodeId) -> &Op {
        &self.ops[node.0]
    }

    /// The number of elements of `node`.
    pub fn size(&self, node: NodeId) -> usize {
        match &self.ops[node.0] {
            Op::Input => self.inputs,
            Op::Affine(affine) => affine.bias.len(),
            Op::Divide { divisors, .. } => divisors.len(),
            Op::Product { pairs, .. } => pairs.len(),
            Op::Activation { kinds, .. } => kinds.len(),
        }
    }

    /// The number of non-linear neurons, products included.
    pub fn neurons(&self) -> usize {
        let kinds = self.ops.iter().flat_map(|op| match op {
            Op::Activation { kinds, .. } => &kinds[..],
            _ => &[],
        });
        let products = |op: &Op| if let Op::Product { pairs, .. } = op { pairs.len() } else { 0 };
        kinds.filter(|kind| ![Activation::Spread, Activation::IDENTITY].contains(kind)).count()
            + self.ops.iter().map(products).sum::<usize>()
    }

    /// Whether an activation jumps, so that no relaxation comes close to it.
    pub fn has_steps(&self) -> bool {
        let is_step = |kind: &Activation| matches!(kind, Activation::Function(it) if it.is_step());
        self.ops
            .iter()
            .any(|op| matches!(op, Op::Activation { kinds, .. } if kinds.iter().any(is_step)))
    }

    /// Whether each input has just one run, as in a model and unlike in an abstraction.
    pub fn is_exact(&self) -> bool {
        self.ops.iter().all(|op| match op {
            Op::Affine(affine) => affine.radius.iter().all(|radius| *radius == 0.0),
            Op::Activation { kinds, .. } => !kinds.contains(&Activation::Spread),
            Op::Input | Op::Divide { .. } | Op::Product { .. } => true,
        })
    }

    /// The output for `input`, computed in `f64` whatever the model's type.
    pub fn evaluate(&self, input: &[f64]) -> Vec<f64> {
        self.evaluate_with(input, Precision::Double, |row, values| row.dot(values))
    }

    /// The output for `input`, with sums taken by `dot` and every node rounded to `precision`.
    pub(crate) fn evaluate_with(
        &self,
        input: &[f64],
        precision: Precision,
        dot: impl Fn(crate::Row, &[f64]) -> f64,
    ) -> Vec<f64> {
        assert_eq!(input.len(), self.inputs, "the number of inputs");
        let mut values: Vec<Vec<f64>> = Vec::with_capacity(self.ops.len());
        let rounded = |all: Vec<f64>| all.into_iter().map(|it| precision.round(it)).collect();
        for (node, op) in self.nodes() {
            if let Some((source, shortcut)) = self.shortcuts.get(&node) {
                values.push(rounded(shortcut.apply(&values[source.0])));
                continue;
            }
            let read: Cow<[f64]> = match op.sources() {
                [only] => values[only.0].as_slice().into(),
                several => several.iter().flat_map(|source| &values[source.0]).copied().collect(),
            };
            let result = match op {
                Op::Input => input.to_vec(),
                Op::Affine(Affine { matrix, bias, .. }) => (bias.iter().enumerate())
                    .map(|(row, bias)| dot(matrix.row(row), &read) + bias)
                    .collect(),
                Op::Product { sources, pairs } => {
                    let (left, right) = read.split_at(self.size(sources[0]));
                    pairs.iter().map(|&[i, j]| left[i as usize] * right[j as usize]).collect()
                }
                Op::Divide { divisors, .. } => {
                    read.iter().zip(divisors).map(|(z, d)| z / d).collect()
                }
                Op::Activation { kinds, .. } => {
                    (read.iter().zip(kinds)).map(|(z, kind)| kind.apply_precisely(*z)).collect()
                }
            };
            values.push(rounded(result));
        }
        let output = values.swap_remove(self.output.0);
        match self.head {
            Some(head) => rounded(head.apply(&output)),
            None => output,
        }
    }
}
