//! The two ways to replace a group of nodes by one. docs/innabstract.md proves them.

use taut_core::Interval;
use taut_core::kernel::{max, min};

use super::arithmetic::{ZERO, negated, plus, positive_sum};
use super::{IntervalError, IntervalLayer, IntervalNetwork, NodeFunction};

/// How a group gets its weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// The hull of the incoming weights, so the node's range holds every member's value. The
    /// positive and the negative outgoing weights are summed apart. It holds for any activation.
    Hull,
    /// INNAbstract's equations 8 and 9: each outgoing weight hands its sign to the incoming ones,
    /// since `c f(z) = |c| f(sign(c) z)` for an odd `f`. A ReLU with a slope from 0 to 1 is not odd
    /// but lies in `[0, 1] z`, so its node is linear and its outgoing weights start at zero.
    Signs,
}

/// Nodes of one layer that become one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    /// The nodes.
    pub members: Vec<usize>,
    /// How they are merged.
    pub rule: Rule,
}

/// A merged node, without its outgoing weights.
pub(super) struct Node {
    pub row: Vec<Interval>,
    pub function: NodeFunction,
    outlet: Outlet,
}

/// How a merged node is read.
#[derive(Clone, Copy, PartialEq)]
enum Outlet {
    BySign,
    Magnitudes,
    UpToMagnitudes,
}

impl Node {
    /// The node for `members` of `layer`, which `next` reads; `None` if `rule` does not hold.
    pub fn new(
        layer: &IntervalLayer,
        next: &IntervalLayer,
        members: &[usize],
        rule: Rule,
    ) -> Option<Self> {
        let mut functions = members.iter().map(|&member| layer.functions[member]);
        let first = functions.next()?;
        let (function, outlet) = match (rule, functions.try_fold(first, NodeFunction::join)?) {
            (Rule::Hull, function) => (function, Outlet::BySign),
            (Rule::Signs, function) if function.is_odd() => (function, Outlet::Magnitudes),
            (Rule::Signs, NodeFunction::Relu(slopes))
                if slopes.lower >= 0.0 && slopes.upper <= 1.0 =>
            {
                (NodeFunction::Identity, Outlet::UpToMagnitudes)
            }
            (Rule::Signs, _) => return None,
        };
        let mut row =
            vec![Interval::new(f64::INFINITY, f64::NEG_INFINITY); layer.sources.len() + 1];
        for &member in members {
            let mut take = |sign: fn(Interval) -> Interval| {
                for (hull, &weight) in row.iter_mut().zip(layer.row(member)) {
                    let weight = sign(weight);
                    *hull =
                        Interval::new(min(hull.lower, weight.lower), max(hull.upper, weight.upper));
                }
            };
            let has = |is: fn(&Interval) -> bool| {
                columns(next, &[member]).any(|column| next.rows().any(|row| is(&row[column])))
            };
            let flips = rule == Rule::Signs && has(|weight| weight.lower < 0.0);
            if flips {
                take(negated);
            }
            if !flips || has(|weight| weight.upper >= 0.0) {
                take(|weight| weight);
            }
        }
        Some(Self { row, function, outlet })
    }

    /// The width of what a reader gets for each unit of its weights' magnitudes.
    pub fn width(&self, argument: Interval) -> f64 {
        let value = self.function.image(argument);
        if self.outlet == Outlet::UpToMagnitudes { value.hull(ZERO) } else { value }.width()
    }
}

/// The columns of `next` that read one of `members`.
fn columns(next: &IntervalLayer, members: &[usize]) -> impl Iterator<Item = usize> {
    (0..next.sources.len()).filter(|&column| members.contains(&next.sources[column]))
}

/// `layer` and its reader `next`, with the nodes in place of their members and after all others.
pub(super) fn replace(
    layer: &IntervalLayer,
    next: &IntervalLayer,
    groups: &[(&[usize], Node)],
) -> [IntervalLayer; 2] {
    let mut group_of = vec![None; layer.size()];
    for (group, (members, _)) in groups.iter().enumerate() {
        members.iter().for_each(|&member| group_of[member] = Some(group));
    }
    let kept = Vec::from_iter((0..layer.size()).filter(|&node| group_of[node].is_none()));
    let rows =
        kept.iter().map(|&node| layer.row(node)).chain(groups.iter().map(|it| &it.1.row[..]));
    let functions = kept.iter().map(|&node| layer.functions[node]);
    let merged = IntervalLayer {
        sources: layer.sources.clone(),
        weights: Vec::from_iter(rows).concat(),
        functions: functions.chain(groups.iter().map(|group| group.1.function)).collect(),
    };

    let (mut copied, mut summed) = (Vec::new(), vec![Vec::new(); groups.len()]);
    for (column, &source) in next.sources.iter().enumerate() {
        group_of[source].map_or(&mut copied, |group| &mut summed[group]).push(column);
    }
    let renamed = |&column: &usize| kept.partition_point(|&node| node < next.sources[column]);
    let mut sources = Vec::from_iter(copied.iter().map(renamed));
    for (group, (_, node)) in groups.iter().enumerate() {
        let edges = if node.outlet == Outlet::BySign { 2 } else { 1 };
        sources.extend(std::iter::repeat_n(kept.len() + group, edges));
    }
    let mut weights = Vec::with_capacity(next.size() * (sources.len() + 1));
    for row in next.rows() {
        weights.extend(copied.iter().map(|&column| row[column]));
        for (columns, (_, node)) in summed.iter().zip(groups) {
            let positive = positive_sum(columns.iter().map(|&column| row[column]));
            let negative = positive_sum(columns.iter().map(|&column| negated(row[column])));
            match node.outlet {
                Outlet::BySign => weights.extend([positive, negated(negative)]),
                Outlet::Magnitudes => weights.push(plus(positive, negative)),
                Outlet::UpToMagnitudes => weights.push(plus(positive, negative).hull(ZERO)),
            }
        }
        weights.push(row[next.sources.len()]);
    }
    [merged, IntervalLayer { sources, weights, functions: next.functions.clone() }]
}

impl IntervalNetwork {
    /// Replaces each of `groups` in the hidden layer `index` by one node. The other nodes stay in
    /// their order, and the new ones follow. The result has every run of the network before.
    pub fn merge(&mut self, index: usize, groups: &[Group]) -> Result<(), IntervalError> {
        let Some([layer, next, ..]) = self.layers.get_mut(index..) else {
            return Err(IntervalError::NotAPartition);
        };
        let mut free = vec![true; layer.size()];
        let mut claim = |&member: &usize| free.get_mut(member).is_some_and(std::mem::take);
        if !groups.iter().all(|it| !it.members.is_empty() && it.members.iter().all(&mut claim)) {
            return Err(IntervalError::NotAPartition);
        }
        let nodes = groups.iter().map(|Group { members, rule }| {
            Some((&members[..], Node::new(layer, next, members, *rule)?))
        });
        let nodes: Vec<_> = nodes.collect::<Option<_>>().ok_or(IntervalError::WrongRule)?;
        [*layer, *next] = replace(layer, next, &nodes);
        Ok(())
    }
}
