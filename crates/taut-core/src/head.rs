//! Softmax: as a head that follows a graph's output node, and spelt out in nodes.

use crate::extremum::Shortcut;
use crate::{Activation, Atom, Formula, Function, Graph, Interval, Matrix, NodeId, Variable};

/// A bound on the relative error of `exp`, and of `ln_1p(exp(-d))` where `d` was rounded once.
/// That rounding costs `d < 746` units in the last place, which leaves thousands for the library.
const ERROR: f64 = 1e-12;

/// What turns the logits, which the output node holds, into the model's outputs.
///
/// Either one keeps the order of the logits, and their ties. So a comparison of two outputs is
/// true just if it is true of their logits, and no proof needs to know of the head.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Head {
    /// `p_k = exp(z_k) / Σ exp(z_i)`.
    Softmax,
    /// `ln(p_k)`.
    LogSoftmax,
}

impl Head {
    /// The outputs for `logits`.
    pub(crate) fn apply(self, logits: &[f64]) -> Vec<f64> {
        let greatest = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let shifted = logits.iter().map(|logit| logit - greatest);
        let total: f64 = shifted.clone().map(f64::exp).sum();
        match self {
            Self::Softmax => shifted.map(|logit| logit.exp() / total).collect(),
            Self::LogSoftmax => shifted.map(|logit| logit - total.ln()).collect(),
        }
    }

    /// An output that `formula` uses other than in a comparison with another output. If there is
    /// none, the formula says the same of the logits as of the outputs.
    pub fn misused_output(formula: &Formula) -> Option<usize> {
        match formula {
            Formula::And(parts) | Formula::Or(parts) => parts.iter().find_map(Self::misused_output),
            Formula::Atom(Atom { terms, bound, .. }) => match &terms[..] {
                [(Variable::Output(_), a), (Variable::Output(_), b)]
                    if *a == -b && bound.is_zero() =>
                {
                    None
                }
                _ => terms.iter().find_map(|term| match term.0 {
                    Variable::Output(index) => Some(index),
                    Variable::Input(_) => None,
                }),
            },
        }
    }

    /// Sound ranges of the outputs, given ranges of the logits.
    ///
    /// `ln(p_k) = -ln(1 + exp(r_k - z_k))`, where `r_k = ln Σ exp(z_i)` over `i != k`. No logit
    /// occurs twice in this, so interval arithmetic loses nothing but rounding.
    pub fn ranges(self, logits: &[Interval]) -> Vec<Interval> {
        let nothing = Interval::point(f64::NEG_INFINITY);
        let mut after = vec![nothing; logits.len()];
        for at in (1..logits.len()).rev() {
            after[at - 1] = log_sum(after[at], logits[at]);
        }
        let mut before = nothing;
        let range = |(&own, after): (&Interval, Interval)| {
            let rest = log_sum(before, after);
            before = log_sum(before, own);
            let gap = Interval::new(rest.lower - own.upper, rest.upper - own.lower).widened();
            let loss = log_sum(Interval::point(0.0), gap);
            let log = Interval::new(-loss.upper, (-loss.lower).min(0.0));
            match self {
                Self::LogSoftmax => log,
                Self::Softmax => {
                    padded(log.lower.exp(), log.upper.exp()).intersect(Interval::new(0.0, 1.0))
                }
            }
        };
        logits.iter().zip(after).map(range).collect()
    }
}

/// `ln Σ exp(z)`, without overflow.
pub(crate) fn log_sum_exp(logits: &[f64]) -> f64 {
    let greatest = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    greatest + logits.iter().map(|logit| (logit - greatest).exp()).sum::<f64>().ln()
}

impl Graph {
    /// The same network with its head, if it has one, spelt out in nodes, so that the output node
    /// holds the outputs.
    pub fn with_head_spelt_out(&self) -> Self {
        let mut graph = Self::new(self.inputs(), self.precision());
        for (node, op) in self.nodes().skip(1) {
            graph.push(op.clone());
            if let Some((source, shortcut)) = self.shortcut(node) {
                graph.shorten(*source, shortcut.clone());
            }
        }
        graph.set_output(self.output());
        if let Some(head) = self.head() {
            graph.push_softmax(self.output(), self.outputs(), head);
        }
        graph
    }

    /// If `node` ends a softmax or a `ln Σ exp`: the node of the logits, and how many go together.
    pub fn softmax_at(&self, node: NodeId) -> Option<(NodeId, usize)> {
        match *self.shortcut(node)? {
            (source, Shortcut::Softmax(_, size) | Shortcut::LogSumExp(size)) => {
                Some((source, size))
            }
            _ => None,
        }
    }

    /// Appends nodes that apply `head` to each run of `size` elements of `source`, as
    /// `exp(z_i - ln Σ exp(z_j))`.
    ///
    /// # Panics
    /// If the runs do not fill `source`.
    pub fn push_softmax(&mut self, source: NodeId, size: usize, head: Head) -> NodeId {
        let totals = self.push_log_sum_exp(source, size);
        let logarithms = self.push_differences(source, totals, size);
        if head == Head::Softmax {
            self.push_activation(logarithms, Activation::Function(Function::Exp));
        }
        self.shorten(source, Shortcut::Softmax(head, size))
    }

    /// Appends nodes that take `ln Σ exp(z)` over each run of `size` elements of `source`.
    ///
    /// It is `m + ln Σ exp(z - m)` for any `m`, so it does no harm that the weights of the mean,
    /// which keeps the powers small, are rounded.
    ///
    /// # Panics
    /// If the runs do not fill `source`.
    pub fn push_log_sum_exp(&mut self, source: NodeId, size: usize) -> NodeId {
        let width = self.size(source);
        assert!(size > 0 && width.is_multiple_of(size), "the runs do not fit");
        let runs = width / size;
        let sums = |weight: f64| {
            let row = |run: usize| (run * size..(run + 1) * size).map(move |at| (at, weight));
            Matrix::from_rows(width, (0..runs).map(row))
        };
        let means = self.push_affine(&[source], sums(1.0 / size as f64), vec![0.0; runs]);
        let centred = self.push_differences(source, means, size);
        let powers = self.push_activation(centred, Activation::Function(Function::Exp));
        let totals = self.push_affine(&[powers], sums(1.0), vec![0.0; runs]);
        let logarithms = self.push_activation(totals, Activation::Function(Function::Log));
        let rows = (0..runs).map(|run| [(run, 1.0), (runs + run, 1.0)]);
        self.push_affine(&[means, logarithms], Matrix::from_rows(2 * runs, rows), vec![0.0; runs]);
        self.shorten(source, Shortcut::LogSumExp(size))
    }

    /// Appends each element of `source` less the element of `shifts` for its run of `size`.
    fn push_differences(&mut self, source: NodeId, shifts: NodeId, size: usize) -> NodeId {
        let width = self.size(source);
        let rows = (0..width).map(|at| [(at, 1.0), (width + at / size, -1.0)]);
        let matrix = Matrix::from_rows(width + self.size(shifts), rows);
        self.push_affine(&[source, shifts], matrix, vec![0.0; width])
    }
}

/// The range of `ln(exp(a) + exp(b))`, which rises with both.
fn log_sum(a: Interval, b: Interval) -> Interval {
    let excess = |a: f64, b: f64| if a == b { 1.0 } else { (-(a - b).abs()).exp() }.ln_1p();
    let excess = padded(excess(a.lower, b.lower), excess(a.upper, b.upper));
    Interval::new(a.lower.max(b.lower) + excess.lower, a.upper.max(b.upper) + excess.upper)
        .widened()
}

/// Two computed values, neither negative, moved apart by [`ERROR`] and by what may have underflowed.
fn padded(lower: f64, upper: f64) -> Interval {
    let tiny = f64::MIN_POSITIVE;
    Interval::new(lower * (1.0 - ERROR) - tiny, upper * (1.0 + ERROR) + tiny)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_reached_at_the_corners() {
        let logits = [(-1.0, 2.0), (0.5, 0.5), (-900.0, 3.0), (-4.0, 800.0)];
        let logits = logits.map(|(lower, upper)| Interval::new(lower, upper));
        for head in [Head::Softmax, Head::LogSoftmax] {
            for (own, range) in head.ranges(&logits).into_iter().enumerate() {
                let corner = |raised: bool| {
                    let end = |at: usize| match (at == own) == raised {
                        true => logits[at].upper,
                        false => logits[at].lower,
                    };
                    head.apply(&[0, 1, 2, 3].map(end))[own]
                };
                assert!((0.0..1e-9).contains(&(corner(false) - range.lower)), "{range:?}");
                assert!((0.0..1e-9).contains(&(range.upper - corner(true))), "{range:?}");
            }
        }
    }

    #[test]
    fn a_spelt_out_head_runs_as_before() {
        for head in [Head::Softmax, Head::LogSoftmax] {
            let mut graph = Graph::new(3, crate::Precision::Double);
            graph.push_maximum(Graph::INPUT, vec![vec![0, 1], vec![2]]);
            graph.set_head(head);
            let spelt_out = graph.with_head_spelt_out();
            assert_eq!(spelt_out.head(), None);
            for input in [[-1e30, 0.1, 2.0], [0.0, 4e3, -4e3]] {
                assert_eq!(spelt_out.evaluate(&input), graph.evaluate(&input));
            }
        }
    }

    #[test]
    fn unbounded_and_lone_logits_have_ranges() {
        assert_eq!(Head::Softmax.ranges(&[Interval::ALL; 3]), [Interval::new(0.0, 1.0); 3]);
        let lone = Head::Softmax.ranges(&[Interval::new(-5.0, 5.0)])[0];
        assert!(lone.contains(1.0) && lone.width() < 1e-9);
    }

    #[test]
    fn only_comparisons_of_two_outputs_pass() {
        use Variable::{Input, Output};
        let misused = |terms: &[(Variable, f64)], bound: f64| {
            let terms = terms.iter().map(|&(variable, it)| (variable, it.into())).collect();
            let atom = Formula::Atom(Atom { terms, bound: bound.into(), strict: false });
            Head::misused_output(&Formula::And(vec![Formula::Or(vec![atom])]))
        };
        assert_eq!(misused(&[(Output(1), 2.0), (Output(0), -2.0)], 0.0), None);
        assert_eq!(misused(&[(Input(1), 2.0), (Input(0), 1.0)], 3.0), None);
        assert_eq!(misused(&[(Output(1), 2.0), (Output(0), -2.0)], 0.1), Some(1));
        assert_eq!(misused(&[(Output(1), 2.0), (Output(0), -1.0)], 0.0), Some(1));
        assert_eq!(misused(&[(Output(1), 1.0), (Output(0), 1.0)], 0.0), Some(1));
        assert_eq!(misused(&[(Input(0), 1.0), (Output(2), -1.0)], 0.0), Some(2));
        assert_eq!(misused(&[(Output(3), 1.0)], 0.0), Some(3));
    }
}
