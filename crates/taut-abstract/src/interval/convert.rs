//! From a graph to an interval network.

use taut_core::{Activation, Affine, Graph, Interval, Op};

use super::arithmetic::{ONE, ZERO, plus, times};
use super::{IntervalError, IntervalLayer, IntervalNetwork, NodeFunction};

pub(super) const MOST_WEIGHTS: usize = 1 << 26;

/// The `(column, weight)` entries of an affine form. The bias has the last column.
type Form = Vec<(usize, Interval)>;

impl IntervalNetwork {
    /// The network that has every run of `graph`, up to its head. Successive affine nodes are
    /// multiplied out, and their rounding widens the weights.
    pub fn from_graph(graph: &Graph) -> Result<Self, IntervalError> {
        let (mut chain, mut node) = (Vec::new(), graph.output());
        while node != Graph::INPUT {
            let [source] = *graph.op(node).sources() else { return Err(IntervalError::NotAChain) };
            chain.push(graph.op(node));
            node = source;
        }
        let identity = |size: usize| Vec::from_iter((0..size).map(|at| vec![(at, ONE)]));
        let (mut layers, mut width) = (Vec::new(), graph.inputs());
        let mut forms: Vec<Form> = identity(width);
        for op in chain.into_iter().rev() {
            match op {
                Op::Input => {}
                Op::Product { .. } => return Err(IntervalError::NotAChain),
                Op::Affine(affine) => forms = compose(affine, &forms, width)?,
                Op::Divide { divisors, .. } => {
                    for (form, divisor) in forms.iter_mut().zip(divisors) {
                        let factor = Interval::point(divisor.recip()).widened();
                        form.iter_mut().for_each(|entry| entry.1 = times(factor, entry.1));
                    }
                }
                Op::Activation { kinds, .. } => {
                    let functions = kinds.iter().map(function).collect::<Result<_, _>>()?;
                    layers.push(IntervalLayer { functions, ..layer(&forms, width)? });
                    (forms, width) = (identity(kinds.len()), kinds.len());
                }
            }
        }
        layers.push(layer(&forms, width)?);
        Self::new(graph.inputs(), layers)
    }
}

fn function(kind: &Activation) -> Result<NodeFunction, IntervalError> {
    match *kind {
        Activation::Relu { slope } => Ok(NodeFunction::Relu(Interval::point(slope))),
        Activation::Sigmoid => Ok(NodeFunction::Sigmoid),
        Activation::Tanh => Ok(NodeFunction::Tanh),
        Activation::Spread | Activation::Function(_) => Err(IntervalError::NotAChain),
    }
}

fn check_size(rows: usize, width: usize) -> Result<(), IntervalError> {
    if rows.saturating_mul(width) > MOST_WEIGHTS { Err(IntervalError::TooLarge) } else { Ok(()) }
}

fn compose(affine: &Affine, forms: &[Form], width: usize) -> Result<Vec<Form>, IntervalError> {
    check_size(affine.bias.len(), width)?;
    let row = |row: usize| {
        let mut sums = vec![ZERO; width + 1];
        let radius = Interval::new(-affine.radius[row], affine.radius[row]);
        sums[width] = plus(Interval::point(affine.bias[row]), radius);
        for (source, factor) in affine.matrix.row(row).entries() {
            for &(column, weight) in &forms[source] {
                sums[column] = plus(sums[column], times(Interval::point(factor), weight));
            }
        }
        sums.into_iter().enumerate().filter(|entry| entry.1 != ZERO).collect()
    };
    Ok((0..affine.bias.len()).map(row).collect())
}

fn layer(forms: &[Form], width: usize) -> Result<IntervalLayer, IntervalError> {
    check_size(forms.len(), width)?;
    let mut weights = vec![ZERO; forms.len() * (width + 1)];
    for (row, form) in weights.chunks_mut(width + 1).zip(forms) {
        form.iter().for_each(|&(column, weight)| row[column] = weight);
    }
    Ok(IntervalLayer::dense(width, weights, NodeFunction::Identity))
}
