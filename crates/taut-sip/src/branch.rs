//! Splitting neurons: bounding the two halves of several domains in the lanes of one ascent.

use taut_bounds::relaxation::Shape;
use taut_bounds::{Ascent, Multipliers, Rows, Split, System};
use taut_core::kernel::{LANES, Lanes, lanes};
use taut_core::{Deadline, Interval};

use crate::problem::pass_cost;
use crate::tune;

/// The domains whose halves fill the lanes.
pub(crate) const PARENTS: usize = LANES / 2;

/// A bounded part of the runs of a system.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub multipliers: Multipliers,
    /// A sound lower bound on the part's mix of rows.
    pub bound: f64,
    /// The neurons most worth splitting, best first. Empty if none is left.
    pub candidates: Vec<usize>,
    /// What the neurons' relaxations cost the bound at most, in all.
    pub blame: f64,
    /// What the relaxation of one of the worst neurons costs it.
    scale: f64,
}

/// How hard an ascent tries.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    pub steps: usize,
    pub rate: f64,
    /// The number of candidates that are tested before a split.
    pub tests: usize,
}

/// The lanes of one thread, on one system.
pub(crate) struct Brancher<'a> {
    pub ascent: &'a mut Ascent,
    pub system: &'a System,
    pub rows: &'a Rows,
    pub deadline: &'a Deadline,
    pub effort: Effort,
    /// The processor cycles spent, about.
    pub spent: u64,
}

/// The two domains into which splitting `neuron` cuts the domain of `splits`.
pub(crate) fn halves(system: &System, splits: &[Split], neuron: usize) -> [Vec<Split>; 2] {
    let whole = Split { neuron, range: system.neurons()[neuron].range, beta: 0.0 };
    let old = splits.iter().find(|split| split.neuron == neuron).unwrap_or(&whole);
    let cut = system.neurons()[neuron].kind.cut(old.range).expect("a candidate can be cut");
    [Interval::new(old.range.lower, cut), Interval::new(cut, old.range.upper)].map(|range| {
        let others = splits.iter().filter(|split| split.neuron != neuron);
        others.copied().chain([Split { range, ..*old }]).collect()
    })
}

impl Brancher<'_> {
    /// Bounds up to [`LANES`] problems afresh. `enough` is the bound at which a lane may stop.
    pub fn start(&mut self, problems: &[&Multipliers], enough: &Lanes) -> Lanes {
        for (lane, problem) in problems.iter().enumerate() {
            self.ascent.load(self.system, lane, problem);
        }
        self.climb(problems.len(), self.effort.steps, enough, &[0.0; LANES])
    }

    /// Splits up to [`PARENTS`] parts, and bounds the halves of part `i` in lanes `2 i`, `2 i + 1`.
    pub fn split(&mut self, parents: &[&Part], enough: &Lanes) -> Lanes {
        let parent = |lane: usize| parents[(lane / 2).min(parents.len() - 1)];
        let (used, scale) = (2 * parents.len(), lanes(|k| parent(k).scale * tune!("BETA", 10.0)));
        let load = |ascent: &mut Ascent, system, rank: &dyn Fn(usize) -> usize, knobs: bool| {
            for (at, part) in parents.iter().enumerate() {
                let neuron = part.candidates[rank(at).min(part.candidates.len() - 1)];
                for (lane, splits) in
                    (2 * at..).zip(halves(system, &part.multipliers.splits, neuron))
                {
                    if knobs {
                        ascent.load(system, lane, &part.multipliers);
                    }
                    ascent.narrow(system, lane, splits);
                }
            }
        };
        let tests = parents.iter().map(|part| part.candidates.len()).max().unwrap_or(0);
        let test_steps = tune!("TSTEPS", 0.0) as usize;
        let mut best = [(f64::NEG_INFINITY, 0); PARENTS];
        for rank in (0..tests).filter(|_| tests > 1) {
            load(self.ascent, self.system, &|_| rank, rank == 0 || test_steps > 0);
            let bounds = self.climb(used, test_steps, enough, &scale);
            for (at, part) in parents.iter().enumerate() {
                let gains =
                    [2 * at, 2 * at + 1].map(|lane| bounds[lane].min(enough[lane]) - part.bound);
                let w = tune!("MAXW", 0.5);
                let score = (1.0 - w) * gains[0].min(gains[1]) + w * gains[0].max(gains[1]);
                if score > best[at].0 {
                    best[at] = (score, rank);
                }
            }
        }
        load(self.ascent, self.system, &|at| best[at].1, tests == 1 || test_steps > 0);
        let bounds = self.climb(used, self.effort.steps, enough, &scale);
        lanes(|k| bounds[k].max(parent(k).bound))
    }

    /// The best bound of each of the first `used` lanes within `steps` steps.
    fn climb(&mut self, used: usize, steps: usize, enough: &Lanes, scale: &Lanes) -> Lanes {
        let mut best = self.ascent.bound(self.system, self.rows);
        self.spent += pass_cost(self.system);
        for step in 0..steps {
            if (0..used).all(|k| best[k] > enough[k]) || (step > 0 && self.deadline.expired()) {
                break;
            }
            let rate = self.effort.rate * (1.0 - tune!("FADE", 0.8) * step as f64 / steps as f64);
            self.ascent.improve(self.system, self.rows, &[rate; LANES], scale);
            let bounds = self.ascent.bound(self.system, self.rows);
            best = lanes(|k| best[k].max(bounds[k]));
            self.spent += 2 * pass_cost(self.system);
        }
        best
    }

    /// The part that `lane` has just bounded by `bound`.
    pub fn part(&self, lane: usize, bound: f64) -> Part {
        let mut scores: Vec<(f64, usize)> = Vec::new();
        let mut blame = 0.0;
        for (index, neuron) in self.system.neurons().iter().enumerate() {
            let Some(cut) = neuron.kind.cut(self.ascent.range(lane, index)) else { continue };
            let loss = |z| self.ascent.loss(self.system, lane, index, z);
            let (worst, likely) = (loss(cut), loss(self.ascent.argument(lane, index)));
            blame += worst.max(likely);
            let w = tune!("LIKELY", 0.5);
            let likely = if worst > 0.0 { likely } else { likely * tune!("CONVEX", 0.1) };
            scores.push((w * likely + (1.0 - w) * worst, index));
        }
        let best_first = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0);
        if scores.len() > self.effort.tests {
            scores.select_nth_unstable_by(self.effort.tests, best_first);
            scores.truncate(self.effort.tests);
        }
        scores.sort_unstable_by(best_first);
        Part {
            multipliers: self.ascent.store(lane),
            bound,
            candidates: scores.iter().map(|score| score.1).collect(),
            blame,
            scale: scores.first().map_or(0.0, |score| score.0),
        }
    }
}
