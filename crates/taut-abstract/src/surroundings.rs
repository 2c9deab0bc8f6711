//! What the graph itself says of an activation node: what it reads, and how it is read.

use std::collections::BTreeMap;

use taut_bounds::System;
use taut_bounds::relaxation::Shape;
use taut_bounds::rounding::{gamma, round_up};
use taut_core::{Affine, Graph, Interval, KnownBounds, Matrix, NodeId, Op};

use crate::copies::Copycat;

/// A system without neurons, whose outputs are the arguments of the activation `node`. Its inputs
/// are the values of the nearest activations, or of the graph's input, that lead there.
/// `None` if a product does.
pub(crate) fn local_rows(
    graph: &Graph,
    node: NodeId,
    sides: &[Interval],
    bounds: &KnownBounds,
) -> Option<System> {
    // For each node on the way, where its values start among the inputs, if they are some.
    let (mut found, mut values) = (BTreeMap::new(), Vec::new());
    let mut stack = graph.op(node).sources().to_vec();
    while let Some(node) = stack.pop() {
        found.entry(node).or_insert_with(|| {
            let first = values.len();
            match graph.op(node) {
                Op::Input => values.extend(sides),
                Op::Activation { kinds, .. } => {
                    let ranges = bounds.of(node).unwrap_or_default();
                    values.extend(kinds.iter().zip(ranges).map(|(kind, range)| kind.image(*range)));
                }
                op => {
                    stack.extend(op.sources());
                    return None;
                }
            }
            Some(first)
        });
    }
    let (mut local, mut renamed) = (Graph::new(values.len(), graph.precision()), BTreeMap::new());
    for (node, first) in found {
        let size = graph.size(node);
        let new = match (first, graph.op(node)) {
            (Some(_), _) if size == values.len() => Graph::INPUT,
            (Some(first), _) => {
                let choice =
                    Matrix::from_rows(values.len(), (0..size).map(|at| [(first + at, 1.0)]));
                local.push_affine(&[Graph::INPUT], choice, vec![0.0; size])
            }
            (None, Op::Affine(affine)) => {
                let sources = affine.sources.iter().map(|source| renamed[source]).collect();
                local.push(Op::Affine(Affine { sources, ..affine.clone() }))
            }
            (None, Op::Divide { source, divisors }) => {
                local.push(Op::Divide { source: renamed[source], divisors: divisors.clone() })
            }
            (None, _) => return None,
        };
        renamed.insert(node, new);
    }
    local.set_output(renamed[&graph.op(node).sources()[0]]);
    Some(System::compile(&local, &values, |_, _, _| unreachable!("there is no activation")))
}

/// For each leader of `node` whose only copy is a mirror image: the most that any reader takes of
/// the leader's value through both together, as a share of its weight for the leader.
pub(crate) fn leftovers(
    graph: &Graph,
    node: NodeId,
    copies: &[Option<Copycat>],
) -> Vec<Option<f64>> {
    let mut followers = vec![0; copies.len()];
    copies.iter().flatten().for_each(|copy| followers[copy.leader] += 1);
    let (mut pairs, mut shares) = (vec![None; copies.len()], vec![None::<f64>; copies.len()]);
    for (index, copy) in copies.iter().enumerate() {
        if let Some(copy) = copy.filter(|copy| copy.factor < 0.0 && followers[copy.leader] == 1) {
            let pair = Some((copy.leader, index, -copy.factor));
            (pairs[copy.leader], pairs[index], shares[copy.leader]) = (pair, pair, Some(0.0));
        }
    }
    let readers = || graph.nodes().map(|it| it.1).filter(|op| op.sources().contains(&node));
    let all_affine = node != graph.output() && readers().all(|op| matches!(op, Op::Affine(_)));
    if !all_affine || shares.iter().all(Option::is_none) {
        return vec![None; copies.len()];
    }
    let mut weights = vec![0.0; copies.len()];
    for op in readers() {
        let (Op::Affine(Affine { sources, matrix, .. }), mut end) = (op, 0) else { continue };
        for &source in sources {
            let columns = end..end + graph.size(source);
            end = columns.end;
            for row in (0..matrix.rows()).filter(|_| source == node) {
                let own = (matrix.row(row).entries())
                    .filter(|(column, weight)| *weight != 0.0 && columns.contains(column))
                    .map(|(column, weight)| (column - columns.start, weight));
                own.clone().for_each(|(at, weight)| weights[at] = weight);
                for (leader, copy, size) in own.clone().filter_map(|(at, _)| pairs[at]) {
                    let share = (1.0 + size * (weights[copy] / weights[leader])).abs();
                    let share = round_up(share + gamma(0), 0);
                    shares[leader] = shares[leader].map(|most| most.max(share));
                }
                own.for_each(|(at, _)| weights[at] = 0.0);
            }
        }
    }
    shares
}
