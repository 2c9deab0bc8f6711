//! Narrower ranges for the runs that can still be unsafe.
//!
//! A sweep writes its form as `bound + Σ loss`, with a loss for each input and each neuron that is
//! never negative. An unsafe run makes the form at most zero, so its losses add up to at most
//! `gap = -bound`. That is a tight budget: near a proof it confines the run to a small corner.
//!
//! To bound a neuron's argument on those runs, sweep it as usual, `z >= bound' + Σ loss'`, and add
//! `γ (Σ loss - gap) <= 0`. Each `loss' + γ loss` is linear between at most three points, so
//!
//! ```text
//! z >= bound' + Σ least(loss' + γ loss) - γ gap      for every γ >= 0.
//! ```
//!
//! The losses are computed from the same products as the sweeps' constants and err no more than
//! those, so each sweep's error is taken off a second time.

use taut_core::Interval;
use taut_core::kernel::{LANES, Lanes, is_zero, lanes, max, min, vectorized};

use crate::policy::LeastArea;
use crate::propagate::{BATCH, BOTH_SIDES};
use crate::relaxation::Shape;
use crate::rounding::{gamma, lower_bound};
use crate::{Choice, Policy, Sweep, System};

/// The factors by which the search for `γ` moves, up or down, from its first guess.
const SEARCH: [f64; 5] = [4.0, 2.5, 1.7, 1.3, 1.0];

/// What one lane's bound says about its unsafe runs.
#[derive(Clone, Debug, Default)]
pub struct Budget {
    /// The most that the losses add up to, rounded up.
    pub(crate) gap: f64,
    /// For each input, the plane's rise from the lower end of its side to the upper.
    pub(crate) rises: Vec<f64>,
    /// For each neuron, `λ`, `μ` and the least that the sweep took.
    pub(crate) neurons: Vec<[f64; 3]>,
    /// The range of each neuron.
    pub ranges: Vec<Interval>,
    /// For each neuron that was narrowed, the `γ` of its lower and of its upper end.
    pub(crate) weights: Vec<(usize, [f64; 2])>,
}

impl Budget {
    /// The part of `piece`, on which neuron `index` is linear, where its loss alone stays within the
    /// budget. It is empty if there is no such part.
    pub fn affordable(&self, system: &System, index: usize, piece: Interval) -> Interval {
        let ([lambda, mu, least], kind) = (self.neurons[index], system.neurons()[index].kind);
        let over = |z: f64| lambda * kind.value(true, z) - mu * z - least - self.gap;
        let (low, high) = (over(piece.lower), over(piece.upper));
        // The budget's allowance for rounding covers `over`; this covers the interpolation.
        let margin = gamma(0) * piece.magnitude() + f64::MIN_POSITIVE;
        let crossing = piece.lower + piece.width() * (low / (low - high));
        match (low > 0.0, high > 0.0) {
            _ if piece.is_empty() || !(low - high).is_finite() => piece,
            (true, true) => Interval::new(piece.upper + piece.width() + 1.0, piece.upper),
            (true, false) => Interval::new(piece.lower.max(crossing - margin), piece.upper),
            (false, true) => Interval::new(piece.lower, piece.upper.min(crossing + margin)),
            (false, false) => piece,
        }
    }
}

/// The working memory of [`Narrower::narrow`].
#[derive(Clone, Debug, Default)]
pub struct Narrower {
    sweep: Sweep,
    /// `loss'` at the corner where `loss` is zero, and `loss` at the other.
    inputs: Vec<(Lanes, f64)>,
    /// `loss'` and `loss` at three points.
    neurons: Vec<([Lanes; 3], [f64; 3])>,
}

/// The lines of least area on a budget's ranges, noting each neuron's losses.
struct Noting<'a> {
    budget: &'a Budget,
    losses: &'a mut Vec<([Lanes; 3], [f64; 3])>,
}

impl Policy for Noting<'_> {
    #[inline(always)]
    fn choose(&mut self, shape: impl Shape, index: usize, _: Interval, lambda: &Lanes) -> Choice {
        let range = self.budget.ranges[index];
        let choice = LeastArea.choose(shape, index, range, lambda);
        if let Some(points) = shape.corners(range) {
            let [budget_lambda, budget_mu, budget_least] = self.budget.neurons[index];
            let (mu, least) = choice.apply(shape, lambda);
            let mut losses = ([[0.0; LANES]; 3], [0.0; 3]);
            for (at, z) in points.into_iter().enumerate() {
                let h = shape.value(true, z);
                losses.0[at] = lanes(|k| lambda[k] * h - mu[k] * z - least[k]);
                losses.1[at] = budget_lambda * h - budget_mu * z - budget_least;
            }
            self.losses.push(losses);
        }
        choice
    }
}

impl Narrower {
    /// Narrows the ranges of the `chosen` neurons, which ascend, to the runs within `budget`.
    /// Returns the processor cycles spent, about, or `None` if no such run is left.
    pub fn narrow(
        &mut self,
        system: &System,
        budget: &mut Budget,
        chosen: &[usize],
    ) -> Option<u64> {
        let (mut rest, mut spent, mut below) = (chosen, 0, 0);
        for layer in system.layers() {
            let own;
            (own, rest) = rest.split_at(rest.partition_point(|&index| index < layer.neurons.end));
            for batch in own.chunks(BATCH) {
                let row = |&index: &usize| system.neurons()[index].variable - layer.variables.start;
                let rows = layer.rows.select(&Vec::from_iter(batch.iter().map(row)));
                self.neurons.clear();
                let mut policy = Noting { budget, losses: &mut self.neurons };
                self.inputs.clear();
                let bounds = self.sweep.run_local(
                    system,
                    (&rows, 0),
                    &BOTH_SIDES[..batch.len()],
                    &mut policy,
                    #[inline(always)]
                    |input, plane| {
                        let (rise, plane) = (budget.rises[input], *plane);
                        let against = -system.sides()[input].width().copysign(rise);
                        if !is_zero(&plane) {
                            self.inputs.push((lanes(|k| max(plane[k] * against, 0.0)), rise.abs()));
                        }
                    },
                );
                let (gains, weights) = self.gains(budget);
                for (at, &index) in batch.iter().enumerate() {
                    let end = |k: usize| {
                        lower_bound(bounds[k] + gains[k], self.sweep.error()[k])
                            .next_down()
                            .max(bounds[k])
                    };
                    let old = budget.ranges[index];
                    let range = old.intersect(Interval::new(end(2 * at), -end(2 * at + 1)));
                    if range != old {
                        budget.ranges[index] = range;
                        budget.weights.push((index, [weights[2 * at], weights[2 * at + 1]]));
                    }
                    if range.is_empty() {
                        return None;
                    }
                }
                spent += (600
                    + below
                    + rows.matrix().cost()
                    + 30 * self.inputs.len()
                    + 80 * self.neurons.len()) as u64;
            }
            below +=
                layer.rows.matrix().cost() + 8 * layer.variables.len() + 20 * layer.neurons.len();
        }
        Some(spent)
    }

    /// The most that the budget adds to each bound of the last sweep, over a few values of `γ`,
    /// and that `γ`.
    fn gains(&self, budget: &Budget) -> (Lanes, Lanes) {
        let Self { inputs, neurons, .. } = self;
        vectorized(
            #[inline(always)]
            || {
                let (mut far, mut price) = ([0.0; LANES], [0.0; LANES]);
                for &(own, loss) in inputs {
                    far = lanes(|k| far[k] + own[k]);
                    price = lanes(|k| price[k] + if own[k] > 0.0 { loss } else { 0.0 });
                }
                for (own, losses) in neurons {
                    far = lanes(|k| far[k] + 0.5 * max(max(own[0][k], own[1][k]), own[2][k]));
                    price = lanes(|k| price[k] + 0.5 * max(max(losses[0], losses[1]), losses[2]));
                }
                // If the losses are unrelated, this γ spends about the whole budget.
                let mut multiplier = lanes(|k| far[k] / (price[k] * budget.gap).sqrt());
                let (mut best, rounding) = ([0.0; LANES], gamma(inputs.len() + neurons.len()));
                let mut weights = [0.0; LANES];
                for factor in SEARCH {
                    let (mut sum, mut used) = ([0.0; LANES], [0.0; LANES]);
                    for &(own, loss) in inputs {
                        let priced = lanes(|k| multiplier[k] * loss);
                        sum = lanes(|k| sum[k] + min(own[k], priced[k]));
                        used = lanes(|k| used[k] + if priced[k] < own[k] { loss } else { 0.0 });
                    }
                    for &(own, losses) in neurons {
                        let (mut least, mut loss) =
                            (lanes(|k| own[0][k] + multiplier[k] * losses[0]), [losses[0]; LANES]);
                        for at in 1..3 {
                            let (value, other) =
                                (lanes(|k| own[at][k] + multiplier[k] * losses[at]), losses[at]);
                            loss = lanes(|k| if value[k] < least[k] { other } else { loss[k] });
                            least = lanes(|k| min(value[k], least[k]));
                        }
                        sum = lanes(|k| sum[k] + least[k]);
                        used = lanes(|k| used[k] + loss[k]);
                    }
                    let spend = lanes(|k| multiplier[k] * budget.gap);
                    let gain = lanes(|k| {
                        lower_bound(sum[k] - spend[k], rounding * (sum[k].abs() + spend[k]))
                    });
                    weights = lanes(|k| if gain[k] > best[k] { multiplier[k] } else { weights[k] });
                    best = lanes(|k| max(gain[k], best[k]));
                    multiplier = lanes(|k| {
                        multiplier[k] * if used[k] > budget.gap { factor } else { 1.0 / factor }
                    });
                }
                (best, weights)
            },
        )
    }
}
