//! The part of a network on which some of its outputs depend.
//!
//! A property of a detector or a segmenter speaks of a few places in the picture, and most neurons
//! cannot reach those.

use std::sync::Arc;

use crate::{Activation, Affine, Graph, Matrix, Op};

/// A copy of the weights pays if it is without at least one neuron in this many.
const WORTHWHILE: usize = 8;

impl Graph {
    /// A graph with the same nodes and the same values at `outputs`, in which the elements that
    /// those do not depend on are zero. `None` if there are few of them.
    pub fn cone_of(&self, outputs: impl IntoIterator<Item = usize>) -> Option<Self> {
        let needed = self.head().is_none().then(|| self.needed_for(outputs))?;
        let activations = self.nodes().filter(|(_, op)| matches!(op, Op::Activation { .. }));
        let neurons = Vec::from_iter(activations.flat_map(|(node, _)| &needed[node.index()]));
        let idle = neurons.iter().filter(|is_needed| !***is_needed).count();
        (idle > 0 && WORTHWHILE * idle >= neurons.len()).then_some(())?;

        Some(self.with_ops(|node, op| match (op, &needed[node.index()]) {
            (_, needed) if needed.iter().all(|is_needed| *is_needed) => op.clone(),
            (Op::Affine(Affine { sources, matrix, bias, radius }), needed) => {
                let kept = |values: &[f64]| {
                    values.iter().zip(needed).map(|(it, &is)| if is { *it } else { 0.0 }).collect()
                };
                let matrix = Arc::new(matrix.with_empty_rows(|row| !needed[row]));
                let (sources, bias, radius) = (sources.clone(), kept(bias), kept(radius));
                Op::Affine(Affine { sources, matrix, bias, radius })
            }
            // Another function may have no value at zero.
            (Op::Activation { source, kinds }, needed) => {
                let kind =
                    |(kind, &is): (&Activation, _)| if is { *kind } else { Activation::RELU };
                Op::Activation {
                    source: *source,
                    kinds: kinds.iter().zip(needed).map(kind).collect(),
                }
            }
            _ => op.clone(),
        }))
    }

    /// For each element of each node, whether one of `outputs` may depend on it.
    fn needed_for(&self, outputs: impl IntoIterator<Item = usize>) -> Vec<Vec<bool>> {
        let mut needed = Vec::from_iter(self.nodes().map(|(node, _)| vec![false; self.size(node)]));
        outputs.into_iter().for_each(|output| needed[self.output().index()][output] = true);
        for (node, op) in self.nodes().rev() {
            let (earlier, own) = needed.split_at_mut(node.index());
            let mut elements = (0..own[0].len()).filter(|&at| own[0][at]);
            let mut read = vec![false; op.sources().iter().map(|it| self.size(*it)).sum()];
            match op {
                _ if own[0].iter().all(|is_needed| *is_needed) => read.fill(true),
                Op::Input => {}
                Op::Affine(Affine { matrix, .. }) => mark_columns(matrix, &mut elements, &mut read),
                Op::Divide { .. } | Op::Activation { .. } => read.copy_from_slice(&own[0]),
                Op::Product { sources, pairs } => {
                    elements.map(|at| pairs[at]).for_each(|[x, y]| {
                        (read[x as usize], read[self.size(sources[0]) + y as usize]) = (true, true);
                    })
                }
            }
            let mut read = read.into_iter();
            for source in op.sources() {
                earlier[source.index()].iter_mut().zip(&mut read).for_each(|(all, it)| *all |= it);
            }
        }
        needed
    }
}

fn mark_columns(matrix: &Matrix, rows: &mut impl Iterator<Item = usize>, read: &mut [bool]) {
    match matrix.as_dense() {
        Some(_) => read.fill(rows.next().is_some()),
        None => rows.flat_map(|row| matrix.row(row).entries()).for_each(|it| read[it.0] = true),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Function, Precision};

    #[test]
    fn a_cone_keeps_its_outputs_and_drops_the_rest() {
        let mut graph = Graph::new(42, Precision::Double);
        let window = |size: usize| {
            Matrix::from_rows(size + 1, (0..size).map(|at| [(at, 1.0 + at as f64), (at + 1, 0.5)]))
        };
        let sums = graph.push_affine(&[Graph::INPUT], window(41), vec![1.0; 41]);
        let logarithms = graph.push_activation(sums, Activation::Function(Function::Log));
        let pairs = (0..41).map(|at| [at, at + 1]).collect();
        let products = graph.push(Op::Product { sources: [logarithms, Graph::INPUT], pairs });
        graph.push_affine(&[products], window(40), vec![2.0; 40]);

        let input = Vec::from_iter((1..=42).map(f64::from));
        let (whole, cone) = (graph.evaluate(&input), graph.cone_of([2, 7]).unwrap());
        let kept = |at: usize| if [2, 7].contains(&at) { whole[at] } else { 0.0 };
        assert_eq!(cone.evaluate(&input), Vec::from_iter((0..40).map(kept)));
        assert!(graph.cone_of(0..40).is_none());
    }
}
