//! Maxima and clipping, written as affine maps and ReLUs.
//!
//! The identities used here hold in the reals, so proofs need nothing new. In floats their sums
//! round while the operations themselves do not, so a run takes a [`Shortcut`] past them.

use crate::head::log_sum_exp;
use crate::{Activation, Graph, Head, Interval, Matrix, NodeId};

/// A lower limit under this is too far off to be taken from a value and added back: the rounding
/// that a bound must allow for would swamp the value.
const FAR_BELOW: f64 = -1e3;

/// The operation that some nodes spell out, as a function of the node that they start from.
#[derive(Clone, Debug)]
pub(crate) enum Shortcut {
    /// The greatest element of each group.
    Maximum(Vec<Vec<usize>>),
    /// Each element moved into its range.
    Clip(Vec<Interval>),
    /// A softmax, or its logarithm, of each run of this many elements.
    Softmax(Head, usize),
    /// `ln Σ exp(z)` over each run of this many elements.
    LogSumExp(usize),
}

impl Shortcut {
    /// The result for `values`. A NaN, which only an overflow can make, is passed on.
    pub(crate) fn apply(&self, values: &[f64]) -> Vec<f64> {
        let greater = |a: f64, b: f64| if a > b || a.is_nan() { a } else { b };
        match self {
            Self::Maximum(groups) => (groups.iter())
                .map(|group| group.iter().map(|&at| values[at]).fold(f64::NEG_INFINITY, greater))
                .collect(),
            Self::Clip(ranges) => (values.iter().zip(ranges))
                .map(|(value, range)| value.clamp(range.lower, range.upper))
                .collect(),
            Self::Softmax(head, size) => {
                values.chunks(*size).flat_map(|run| head.apply(run)).collect()
            }
            Self::LogSumExp(size) => values.chunks(*size).map(log_sum_exp).collect(),
        }
    }
}

impl Graph {
    /// Appends nodes that take the greatest element of `source` in each of `groups`.
    ///
    /// Each group plays a knockout with `max(a, b) = a + relu(b - a)`, and one ReLU node holds a
    /// round of all groups.
    ///
    /// # Panics
    /// If a group is empty or leaves `source`.
    pub fn push_maximum(&mut self, source: NodeId, mut groups: Vec<Vec<usize>>) -> NodeId {
        let (mut sources, mut width) = (vec![source], self.size(source));
        for group in &mut groups {
            group.sort_unstable();
            group.dedup();
            assert!(group.last().is_some_and(|&last| last < width), "a group does not fit");
        }
        // A player is the sum of some columns of `sources`. No two in a group share a column.
        let players = |group: &Vec<usize>| group.iter().map(|&column| vec![column]).collect();
        let mut fields: Vec<Vec<Vec<usize>>> = groups.iter().map(players).collect();
        while fields.iter().any(|field| field.len() > 1) {
            let mut differences = Vec::new();
            for field in &mut fields {
                let mut players = std::mem::take(field).into_iter();
                while let Some(mut a) = players.next() {
                    if let Some(b) = players.next() {
                        let mut row: Vec<_> = terms(&b, 1.0).chain(terms(&a, -1.0)).collect();
                        row.sort_unstable_by_key(|entry| entry.0);
                        a.push(width + differences.len());
                        differences.push(row);
                    }
                    field.push(a);
                }
            }
            let count = differences.len();
            let matrix = Matrix::from_rows(width, differences);
            let differences = self.push_affine(&sources, matrix, vec![0.0; count]);
            sources.push(self.push_activation(differences, Activation::RELU));
            width += count;
        }
        let winners = Matrix::from_rows(width, fields.iter().map(|field| terms(&field[0], 1.0)));
        self.push_affine(&sources, winners, vec![0.0; groups.len()]);
        self.shorten(source, Shortcut::Maximum(groups))
    }

    /// Appends nodes that move each element of `source` into its range, with a ReLU for each
    /// finite limit.
    ///
    /// The result is `max(x, lower) - relu(x - upper)`, where the maximum is
    /// `lower + relu(x - lower)` or, for a limit far below, `x + relu(lower - x)`.
    ///
    /// # Panics
    /// If there is not one range for each element, or a range holds no real number.
    pub fn push_clip(&mut self, source: NodeId, ranges: Vec<Interval>) -> NodeId {
        let size = self.size(source);
        let holds_a_number = |it: &Interval| it.lower <= it.upper && it.clamp(0.0).is_finite();
        assert!(ranges.len() == size && ranges.iter().all(holds_a_number), "a range does not fit");
        let (mut hinges, mut offsets) = (Vec::new(), Vec::new());
        let (mut rows, mut bias) = (Vec::new(), Vec::new());
        for (at, &Interval { lower, upper }) in ranges.iter().enumerate() {
            // The term `factor * relu(sign * (x - limit))`, if there is such a limit.
            let mut hinge = |factor: f64, sign: f64, limit: f64| {
                (limit.is_finite() && lower < upper).then(|| {
                    hinges.push([(at, sign)]);
                    offsets.push(-sign * limit);
                    (size + hinges.len() - 1, factor)
                })
            };
            let (own, sign, constant) = match lower < FAR_BELOW && lower < upper {
                true => (Some((at, 1.0)), -1.0, 0.0),
                false => (None, 1.0, lower),
            };
            rows.push([own, hinge(1.0, sign, lower), hinge(-1.0, 1.0, upper)]);
            bias.push(constant);
        }
        let (mut sources, width) = (vec![source], size + hinges.len());
        if !hinges.is_empty() {
            let excesses = self.push_affine(&[source], Matrix::from_rows(size, hinges), offsets);
            sources.push(self.push_activation(excesses, Activation::RELU));
        }
        let rows = rows.into_iter().map(|row| row.into_iter().flatten());
        self.push_affine(&sources, Matrix::from_rows(width, rows), bias);
        self.shorten(source, Shortcut::Clip(ranges))
    }
}

fn terms(columns: &[usize], factor: f64) -> impl Iterator<Item = (usize, f64)> {
    columns.iter().map(move |&column| (column, factor))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Precision;

    const INFINITY: f64 = f64::INFINITY;

    /// The output that the nodes alone give, which is what a proof is about.
    fn spelt_out(graph: &Graph, input: &[f64]) -> Vec<f64> {
        let mut bare = Graph::new(graph.inputs(), graph.precision());
        for (_, op) in graph.nodes().skip(1) {
            bare.push(op.clone());
        }
        bare.evaluate(input)
    }

    #[test]
    fn the_nodes_of_a_maximum_compute_it() {
        let mut groups: Vec<Vec<usize>> = (1..=7).map(|size| (0..size).collect()).collect();
        groups.push(vec![5, 2, 5]);
        let mut graph = Graph::new(7, Precision::Double);
        graph.push_maximum(Graph::INPUT, groups.clone());
        assert_eq!((graph.neurons(), graph.nodes().len()), (22, 8));
        for code in 0..3usize.pow(7) {
            let input: Vec<f64> =
                (0..7).map(|at| (code / 3usize.pow(at) % 3) as f64 - 1.5).collect();
            let greatest =
                |group: &Vec<usize>| group.iter().fold(-9.0, |most, &at| input[at].max(most));
            let expected: Vec<f64> = groups.iter().map(greatest).collect();
            assert_eq!(spelt_out(&graph, &input), expected);
            assert_eq!(graph.evaluate(&input), expected);
        }
    }

    #[test]
    fn the_nodes_of_a_clip_compute_it() {
        for (lower, upper, neurons) in [
            (-1.0, 6.0, 2),
            (-5e3, -2e3, 2),
            (-1e38, 1e38, 2),
            (2.0, INFINITY, 1),
            (-INFINITY, 2.0, 1),
            (-INFINITY, INFINITY, 0),
            (3.0, 3.0, 0),
            (-3e3, -3e3, 0),
        ] {
            let input = [-9e3, -3e3, -1.0, 0.5, 2.0, 4.0, 9e3];
            let mut graph = Graph::new(7, Precision::Double);
            graph.push_clip(Graph::INPUT, vec![Interval::new(lower, upper); 7]);
            assert_eq!(graph.neurons(), 7 * neurons);
            assert_eq!(spelt_out(&graph, &input), input.map(|x| x.clamp(lower, upper)));
            assert_eq!(graph.evaluate(&input), input.map(|x| x.clamp(lower, upper)));
        }
    }

    #[test]
    fn a_run_does_not_round_even_after_pruning() {
        let mut graph = Graph::new(2, Precision::Double);
        graph.push_activation(Graph::INPUT, Activation::Tanh);
        let greatest = graph.push_maximum(Graph::INPUT, vec![vec![0, 1]]);
        graph.push_clip(greatest, vec![Interval::new(0.0, 6.0)]);
        let graph = graph.pruned();
        assert_eq!(graph.neurons(), 3);
        for (input, expected) in [([-1e30, 0.1], 0.1), ([1e30, 0.0], 6.0)] {
            assert_eq!(graph.evaluate(&input), [expected]);
            assert_ne!(spelt_out(&graph, &input), [expected]);
        }
    }
}
