//! Splitting neurons: bounding the two halves of several domains in the lanes of one ascent.

use taut_bounds::relaxation::Shape;
use taut_bounds::{Ascent, Budget, Multipliers, Narrower, Rows, Split, System};
use taut_certificate::Plane;
use taut_core::kernel::{LANES, Lanes, lanes};
use taut_core::{Deadline, Interval};

use crate::evidence;
use crate::problem::pass_cost;

/// The domains whose halves fill the lanes.
pub(crate) const PARENTS: usize = LANES / 2;

/// The weight of the better half when strong branching scores a split.
const BETTER_HALF: f64 = 0.7;

/// The weight in a neuron's blame of the line that the bound does not use.
const OTHER_SIDE: f64 = 0.1;

/// A step of a split's multiplier is worth up to this many times the worst neuron's blame, which
/// counts as no less than this share of the gap.
const BETA_STEP: f64 = 30.0;
const LEAST_BLAME: f64 = 0.02;

/// The share of their length that the steps lose from the first to the last.
const FADE: f64 = 0.7;

/// A climb that ends this far below its best has overshot. The steps of its descendants change by
/// the first factor if it has, and by the second if not.
const OVERSHOOT: f64 = 0.05;
const SLOWER: f64 = 0.6;
const FASTER: f64 = 1.2;

/// Narrowing that gains less than this share of the gap rests until the gap has shrunk by a factor.
const USEFUL_NARROWING: f64 = 0.01;
const NARROW_AGAIN_AT: f64 = 0.7;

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
    pub habits: Habits,
}

/// What has worked on the way to a part.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Habits {
    /// The share of the usual length of a step.
    pace: f64,
    /// The gap above which narrowing has shown to be of no use.
    narrows_below: f64,
    /// The splits in a row that have not raised the bound.
    pub stalls: u32,
}

impl Default for Habits {
    fn default() -> Self {
        Self { pace: 1.0, narrows_below: f64::INFINITY, stalls: 0 }
    }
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
    habits: [Habits; LANES],
    budget: Budget,
    narrower: Narrower,
    /// For a certificate: the planes of each lane's last narrowing and of its best bound. Their
    /// mixes name rows.
    pub planes: [[Option<Plane>; 2]; LANES],
}

/// The lanes of one thread, on one system.
pub(crate) struct Brancher<'a> {
    pub bench: &'a mut Workbench,
    pub system: &'a System,
    pub rows: &'a Rows,
    pub deadline: &'a Deadline,
    pub effort: Effort,
    /// Whether to keep [`Workbench::planes`].
    pub keeps_planes: bool,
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
        self.bench.habits = Default::default();
        self.climb(problems.len(), enough, &[0.0; LANES])
    }

    /// Splits up to [`PARENTS`] parts, and bounds the halves of part `i` in lanes `2 i`, `2 i + 1`.
    /// Also returns the neuron at which each was split.
    pub fn split(&mut self, parents: &[&Part], enough: &Lanes) -> (Lanes, Vec<usize>) {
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
                let (worse, better) = (gains[0].min(gains[1]), gains[0].max(gains[1]));
                let score = (1.0 - BETTER_HALF) * worse + BETTER_HALF * better;
                if score > scores[at] {
                    (scores[at], chosen[at]) = (score, whole);
                }
            }
            self.spent += pass_cost(system);
        }
        set(ascent, &mut chosen.iter().map(|whole| halves(system, *whole)));
        self.spent += 300 * system.neurons().len() as u64;
        self.bench.habits = std::array::from_fn(|lane| parent(lane).habits);
        let scale = lanes(|k| parent(k).worst.max(-parent(k).bound * LEAST_BLAME) * BETA_STEP);
        let bounds = self.climb(2 * parents.len(), enough, &scale);
        for (lane, habits) in self.bench.habits.iter_mut().enumerate() {
            habits.stalls = if bounds[lane] > parent(lane).bound { 0 } else { habits.stalls + 1 };
        }
        (lanes(|k| bounds[k].max(parent(k).bound)), chosen.iter().map(|it| it.neuron).collect())
    }

    /// The best bound that the steps find in each of the first `used` lanes.
    fn climb(&mut self, used: usize, enough: &Lanes, scale: &Lanes) -> Lanes {
        let Effort { steps, rate, .. } = self.effort;
        if self.keeps_planes {
            self.bench.planes = Default::default();
        }
        let mut best = [f64::NEG_INFINITY; LANES];
        let mut last = self.bound(used, &mut best, enough);
        self.spent += pass_cost(self.system);
        for step in 0..steps {
            if (0..used).all(|k| best[k] > enough[k]) || (step > 0 && self.deadline.expired()) {
                break;
            }
            let rate = rate * (1.0 - FADE * step as f64 / steps as f64);
            let rates = lanes(|k| rate * self.bench.habits[k].pace);
            self.bench.ascent.improve(self.system, self.rows, &rates, scale);
            last = self.bound(used, &mut best, enough);
            self.spent += 2 * pass_cost(self.system);
        }
        for (lane, habits) in self.bench.habits.iter_mut().enumerate().filter(|_| steps > 0) {
            let overshot = last[lane] < best[lane] - OVERSHOOT * best[lane].abs();
            habits.pace = (habits.pace * if overshot { SLOWER } else { FASTER }).min(1.0);
        }
        self.bench.ascent.blame(self.system, OTHER_SIDE, &mut self.bench.blame);
        best
    }

    /// Bounds the lanes and raises `best`. Where only a bound above `enough` counts, only that one's
    /// plane is kept.
    fn bound(&mut self, used: usize, best: &mut Lanes, enough: &Lanes) -> Lanes {
        let Workbench { ascent, planes, .. } = &mut *self.bench;
        let last = ascent.bound(self.system, self.rows);
        for k in (0..used).filter(|&k| self.keeps_planes && last[k] > best[k]) {
            if enough[k] == f64::INFINITY || (best[k] <= enough[k] && enough[k] < last[k]) {
                planes[k][1] = Some(evidence::plane(ascent, self.system, k));
            }
        }
        *best = lanes(|k| best[k].max(last[k]));
        last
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
    /// lane's mix at most zero, and raises `bounds` by what that gains.
    pub fn narrow(&mut self, used: usize, bounds: &mut Lanes, count: usize) {
        let mut tried = false;
        for (lane, bound) in
            bounds.iter_mut().enumerate().take(used).filter(|(_, bound)| **bound <= 0.0)
        {
            if -*bound > self.bench.habits[lane].narrows_below || self.deadline.expired() {
                continue;
            }
            let (worst, _) = self.worst(lane, count);
            let Workbench { ascent, budget, narrower, habits, planes, .. } = &mut *self.bench;
            let mut chosen: Vec<usize> = worst.iter().map(|entry| entry.1).collect();
            chosen.sort_unstable();
            ascent.budget(self.system, lane, budget);
            let spent = narrower.narrow(self.system, budget, &chosen);
            if self.keeps_planes {
                planes[lane][0] = evidence::narrowing_plane(ascent, self.system, lane, budget);
            }
            let Some(spent) = spent else {
                *bound = f64::INFINITY;
                continue;
            };
            let mut gain = 0.0;
            for (blame, neuron) in worst {
                let (old, range) = (ascent.split(lane, neuron), budget.ranges[neuron]);
                gain += blame * (1.0 - range.width() / old.range.width());
                ascent.narrow(self.system, lane, Split { range, ..old });
            }
            // Far from a proof, the budget excludes next to nothing.
            habits[lane].narrows_below = if gain < USEFUL_NARROWING * -*bound {
                NARROW_AGAIN_AT * -*bound
            } else {
                f64::INFINITY
            };
            (self.spent, tried) = (self.spent + spent, true);
        }
        if tried {
            self.bound(used, bounds, &[0.0; LANES]);
            self.bench.ascent.blame(self.system, OTHER_SIDE, &mut self.bench.blame);
            self.spent += pass_cost(self.system);
        }
    }

    /// The part that `lane` has just bounded by `bound`.
    pub fn part(&self, lane: usize, bound: f64) -> Part {
        let (worst, blame) = self.worst(lane, self.effort.tests);
        Part {
            multipliers: self.bench.ascent.store(lane),
            bound,
            candidates: worst.iter().map(|entry| entry.1).collect(),
            blame,
            habits: self.bench.habits[lane],
            worst: worst.first().map_or(0.0, |entry| entry.0),
        }
    }
}
