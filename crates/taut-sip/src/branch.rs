//! Splitting neurons: bounding the two halves of several domains in the lanes of one ascent.

use taut_bounds::relaxation::Shape;
use taut_bounds::{Ascent, Budget, Multipliers, Narrower, Rows, Split, System};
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
    /// About what the neurons' relaxations cost the bound, in all and the worst of them.
    pub blame: f64,
    worst: f64,
}

/// How hard an ascent tries.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    pub steps: usize,
    /// The length of the first step.
    pub rate: f64,
    /// The number of candidates that are tested before a split.
    pub tests: usize,
}

/// The working memory of one thread.
#[derive(Default)]
pub(crate) struct Workbench {
    pub ascent: Ascent,
    blame: Vec<Lanes>,
    budget: Budget,
    narrower: Narrower,
}

/// The lanes of one thread, on one system.
pub(crate) struct Brancher<'a> {
    pub bench: &'a mut Workbench,
    pub system: &'a System,
    pub rows: &'a Rows,
    pub deadline: &'a Deadline,
    pub effort: Effort,
    /// The processor cycles spent, about.
    pub spent: u64,
}

/// The two halves of the range of `split`, which can be cut.
pub(crate) fn halves(system: &System, split: Split) -> [Split; 2] {
    let Interval { lower, upper } = split.range;
    let cut = system.neurons()[split.neuron].kind.cut(split.range).expect("a candidate has a cut");
    [Interval::new(lower, cut), Interval::new(cut, upper)].map(|range| Split { range, ..split })
}

impl Brancher<'_> {
    /// Bounds up to [`LANES`] problems afresh. `enough` is the bound at which a lane may stop.
    pub fn start(&mut self, problems: &[Multipliers], enough: &Lanes) -> Lanes {
        for (lane, problem) in problems.iter().enumerate() {
            self.bench.ascent.load(self.system, lane, problem);
        }
        self.climb(problems.len(), enough, &[0.0; LANES])
    }

    /// Splits up to [`PARENTS`] parts, and bounds the halves of part `i` in lanes `2 i`, `2 i + 1`.
    pub fn split(&mut self, parents: &[&Part], enough: &Lanes) -> Lanes {
        let (system, ascent) = (self.system, &mut self.bench.ascent);
        let parent = |lane: usize| parents[(lane / 2).min(parents.len() - 1)];
        (0..2 * parents.len())
            .for_each(|lane| ascent.load(system, lane, &parent(lane).multipliers));
        let wholes = |ascent: &Ascent, rank: usize| -> Vec<Split> {
            let candidate = |part: &Part| part.candidates[rank.min(part.candidates.len() - 1)];
            parents
                .iter()
                .enumerate()
                .map(|(at, part)| ascent.split(2 * at, candidate(part)))
                .collect()
        };
        let set = |ascent: &mut Ascent, splits: &mut dyn Iterator<Item = [Split; 2]>| {
            splits
                .flatten()
                .enumerate()
                .for_each(|(lane, split)| ascent.narrow(system, lane, split));
        };
        // Strong branching: each candidate's halves are bounded once, with the parent's multipliers.
        let tests = parents.iter().map(|part| part.candidates.len()).max().unwrap_or(0);
        let (mut chosen, mut scores) = (wholes(ascent, 0), [f64::NEG_INFINITY; PARENTS]);
        for rank in (0..tests).filter(|_| tests > 1) {
            let wholes = wholes(ascent, rank);
            set(ascent, &mut wholes.iter().map(|whole| halves(system, *whole)));
            let bounds = ascent.bound(system, self.rows);
            set(ascent, &mut wholes.iter().map(|whole| [*whole; 2]));
            for (at, whole) in wholes.into_iter().enumerate() {
                let gains = [2 * at, 2 * at + 1].map(|lane| bounds[lane].min(enough[lane]));
                let w = tune!("MAXW", 0.5);
                let score = (1.0 - w) * gains[0].min(gains[1]) + w * gains[0].max(gains[1]);
                if score > scores[at] {
                    (scores[at], chosen[at]) = (score, whole);
                }
            }
            self.spent += pass_cost(system);
        }
        set(ascent, &mut chosen.iter().map(|whole| halves(system, *whole)));
        self.spent += 300 * system.neurons().len() as u64;
        let scale = lanes(|k| parent(k).worst * tune!("BETA", 30.0));
        let bounds = self.climb(2 * parents.len(), enough, &scale);
        lanes(|k| bounds[k].max(parent(k).bound))
    }

    /// The best bound that the steps find in each of the first `used` lanes.
    pub fn climb(&mut self, used: usize, enough: &Lanes, scale: &Lanes) -> Lanes {
        let (ascent, Effort { steps, rate, .. }) = (&mut self.bench.ascent, self.effort);
        let mut best = ascent.bound(self.system, self.rows);
        self.spent += pass_cost(self.system);
        for step in 0..steps {
            if (0..used).all(|k| best[k] > enough[k]) || (step > 0 && self.deadline.expired()) {
                break;
            }
            let rate = rate * (1.0 - tune!("FADE", 0.8) * step as f64 / steps as f64);
            ascent.improve(self.system, self.rows, &[rate; LANES], scale);
            let bounds = ascent.bound(self.system, self.rows);
            best = lanes(|k| best[k].max(bounds[k]));
            self.spent += 2 * pass_cost(self.system);
        }
        ascent.blame(self.system, tune!("CONVEX", 0.1), &mut self.bench.blame);
        best
    }

    /// The `count` neurons with the most blame in `lane`, worst first, and the blame of all.
    fn worst(&self, lane: usize, count: usize) -> (Vec<(f64, usize)>, f64) {
        let blamed = self.bench.blame.iter().map(|blame| blame[lane]).zip(0..);
        let mut scores: Vec<(f64, usize)> = blamed.filter(|entry| entry.0 != -1.0).collect();
        let total = scores.iter().map(|entry| entry.0).sum();
        let worst_first = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0);
        if scores.len() > count {
            scores.select_nth_unstable_by(count, worst_first);
            scores.truncate(count);
        }
        scores.sort_unstable_by(worst_first);
        (scores, total)
    }

    /// Narrows the `count` worst neurons of each of the first `used` lanes to the runs that make the
    /// lane's mix at most zero, and returns whether any lane was worth it. A lane without such a run
    /// gets an infinite bound; the others' bounds are stale until the next climb.
    pub fn narrow(&mut self, used: usize, bounds: &mut Lanes, count: usize) -> bool {
        let mut tried = false;
        for (lane, bound) in
            bounds.iter_mut().enumerate().take(used).filter(|(_, bound)| **bound <= 0.0)
        {
            let (worst, blame) = self.worst(lane, count);
            // Far from a proof, the budget excludes next to nothing.
            if -*bound > tune!("KRHO", 0.3) * blame || self.deadline.expired() {
                continue;
            }
            let Workbench { ascent, budget, narrower, .. } = &mut *self.bench;
            let mut chosen: Vec<usize> = worst.iter().map(|entry| entry.1).collect();
            chosen.sort_unstable();
            ascent.budget(self.system, lane, budget);
            let Some(spent) = narrower.narrow(self.system, budget, &chosen) else {
                *bound = f64::INFINITY;
                continue;
            };
            for neuron in chosen {
                let split = Split { range: budget.ranges[neuron], ..ascent.split(lane, neuron) };
                ascent.narrow(self.system, lane, split);
            }
            (self.spent, tried) = (self.spent + spent, true);
        }
        tried
    }

    /// The size of a step of the split multipliers in each lane.
    pub fn scale(&self) -> Lanes {
        self.bench.blame.iter().fold([0.0; LANES], |most, blame| {
            lanes(|k| most[k].max(blame[k] * tune!("BETA2", 3.0)))
        })
    }

    /// The part that `lane` has just bounded by `bound`.
    pub fn part(&self, lane: usize, bound: f64) -> Part {
        let (worst, blame) = self.worst(lane, self.effort.tests);
        Part {
            multipliers: self.bench.ascent.store(lane),
            bound,
            candidates: worst.iter().map(|entry| entry.1).collect(),
            blame,
            worst: worst.first().map_or(0.0, |entry| entry.0),
        }
    }
}
