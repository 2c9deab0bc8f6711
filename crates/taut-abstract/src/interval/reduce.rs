//! Merging every hidden layer of an interval network (INNAbstract's Algorithms 1 and 4).

use std::ops::Range;

use taut_core::Interval;
use taut_core::kernel::{max, vectorized};

use super::arithmetic::{dot, nearest_product};
use super::rule::{Node, replace};
use super::{IntervalError, IntervalLayer, IntervalNetwork, NodeFunction, Rule};
use crate::cluster::Profiles;
use crate::select::{Merging, Pool, Selection, Selector};

impl IntervalNetwork {
    /// The network with every hidden layer merged. Without a `rule`, each group takes the one that
    /// leaves it narrower.
    ///
    /// The result holds for all inputs. `guide` is a box of typical ones, on which that choice and
    /// [`Selection::Similar`] compare widths.
    ///
    /// # Panics
    /// If `guide` has not one side for each input.
    pub fn reduced(
        &self,
        merging: Merging,
        rule: Option<Rule>,
        guide: &[Interval],
    ) -> Result<Self, IntervalError> {
        assert_eq!(guide.len(), self.inputs, "the number of inputs");
        let Some((first, later)) = self.layers.split_first() else { return Ok(self.clone()) };
        let compares = merging.selection == Selection::Similar;
        let influences = if compares { self.influences() } else { vec![Vec::new(); later.len()] };
        let rules = rule.as_ref().map_or(&[Rule::Hull, Rule::Signs][..], std::slice::from_ref);
        let (mut selector, mut values) = (Selector::new(merging), guide.to_vec());
        let (mut layers, mut layer) = (Vec::with_capacity(self.layers.len()), first.clone());
        for (next, influences) in later.iter().zip(&influences) {
            let read = if compares || rule.is_none() { layer.read(&values) } else { Vec::new() };
            let function = layer.functions.first().copied().unwrap_or(NodeFunction::Identity);
            let groups =
                selector.groups(&Nodes { layer: &layer, next, function, read: &read, influences });
            let narrowest = |members: &[usize]| {
                let nodes = rules.iter().filter_map(|&rule| Node::new(&layer, next, members, rule));
                let width = |node: &Node| node.width(dot(&node.row, &read));
                nodes.min_by(|a, b| width(a).total_cmp(&width(b))).ok_or(IntervalError::WrongRule)
            };
            let nodes = groups.iter().map(|members| Ok((&members[..], narrowest(members)?)));
            let [merged, reader] = replace(&layer, next, &nodes.collect::<Result<Vec<_>, _>>()?);
            if !read.is_empty() {
                values = merged.propagate(&values);
            }
            layers.push(merged);
            layer = reader;
        }
        layers.push(layer);
        Ok(Self { inputs: self.inputs, layers })
    }

    /// For each hidden layer, how much a unit of width in each node can widen the outputs.
    fn influences(&self) -> Vec<Vec<f64>> {
        let mut all = vec![vec![1.0; self.layers[self.layers.len() - 1].size()]];
        for (layer, next) in self.layers.iter().zip(&self.layers[1..]).rev() {
            let mut columns = vec![0.0; next.sources.len()];
            for (row, influence) in next.rows().zip(&all[all.len() - 1]) {
                let sums = columns.iter_mut().zip(row);
                sums.for_each(|(sum, weight)| *sum += influence * max(-weight.lower, weight.upper));
            }
            let mut own = vec![0.0; layer.size()];
            next.sources.iter().zip(columns).for_each(|(&node, sum)| own[node] += sum);
            all.push(own);
        }
        all.into_iter().skip(1).rev().collect()
    }
}

/// A hidden layer, to choose from.
struct Nodes<'a> {
    layer: &'a IntervalLayer,
    next: &'a IntervalLayer,
    function: NodeFunction,
    read: &'a [Interval],
    influences: &'a [f64],
}

impl Pool for Nodes<'_> {
    const GROUP_COST: usize = 1;

    fn count(&self) -> usize {
        self.layer.size()
    }

    fn signs(&self) -> Vec<i64> {
        let mut signs = vec![0; self.count()];
        for row in self.next.rows() {
            for (&node, weight) in self.next.sources.iter().zip(row) {
                signs[node] += if weight.lower + weight.upper >= 0.0 { 1 } else { -1 };
            }
        }
        signs
    }

    fn profiles(&self, block: Range<usize>) -> Profiles {
        let unit = self.read.iter().map(|value| value.magnitude()).fold(0.0, f64::max);
        let influences = self.influences[block.clone()].to_vec();
        let mut profiles = Profiles::new(influences, self.read.len(), unit);
        vectorized(
            #[inline(always)]
            || {
                for (at, node) in block.enumerate() {
                    let pairs = self.layer.row(node).iter().zip(self.read);
                    profiles.set(at, pairs.map(|(&a, &b)| nearest_product(a, b)).enumerate());
                }
            },
        );
        profiles
    }

    #[inline(always)]
    fn width(&self, lower: f64, upper: f64) -> f64 {
        self.function.sketch(upper) - self.function.sketch(lower)
    }
}
