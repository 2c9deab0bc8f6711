//! Branch and bound over the neurons, with a tree for each disjunct.
//!
//! On a deep network the search alternates with tightening the neurons' ranges, and starts again
//! on the tighter system for as long as that pays.

use std::sync::Arc;

use taut_attack::Target;
use taut_bounds::{Goal, Multipliers, System};
use taut_core::kernel::{LANES, Lanes, lanes};
use taut_core::{Answer, Rigor};

use crate::branch::{Brancher, Effort, PARENTS, Part, Workbench};
use crate::frontier::{Domain, Frontier, Yield};
use crate::leaf::{self, Leaf};
use crate::problem::{Problem, pass_cost};
use crate::tighten::tighten;
use crate::{Engine, trace, tune};

/// The memory of the domains that wait in order of their bound.
const CAPACITY: usize = 16 << 20;

/// The largest tableau of a linear program on a domain that could still be split.
const SMALL_PROGRAM: usize = 200_000;

struct Branch {
    goal: usize,
    part: Part,
    depth: u32,
}

impl Domain for Branch {
    fn bound(&self) -> f64 {
        self.part.bound
    }

    fn depth(&self) -> u32 {
        self.depth
    }

    fn bytes(&self) -> usize {
        200 + self.part.multipliers.knobs.len() + size_of_val(&self.part.multipliers.splits[..])
    }
}

pub(crate) struct NeuronSearch<'a> {
    problem: &'a Problem<'a>,
    system: Arc<System>,
    /// The goals that are not refuted yet.
    open: Vec<usize>,
    frontier: Option<Frontier<Branch, Option<Workbench>>>,
    /// What the open goals' bounds lack at the root, in all.
    root_gap: f64,
    /// How often the system has been tightened, and the work until the next time.
    level: u32,
    patience: Option<u64>,
    /// The input that the worst bound at the root points to.
    suspect: Option<Vec<f64>>,
}

impl<'a> NeuronSearch<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let (system, open) = (Arc::clone(&problem.system), (0..problem.open.len()).collect());
        Self {
            problem,
            system,
            open,
            frontier: None,
            root_gap: 0.0,
            level: 0,
            patience: None,
            suspect: None,
        }
    }

    /// Bounds each open goal with care, and starts its tree.
    fn plant(&mut self) -> Result<u64, Answer> {
        let (problem, mut bench, mut result) = (self.problem, None, Yield::default());
        let effort = Effort {
            steps: tune!("RSTEPS", 30.0) as usize,
            rate: tune!("RRATE", 0.4),
            tests: tune!("TESTS", 6.0) as usize,
        };
        let mut brancher = brancher(problem, &self.system, &mut bench, effort);
        for goals in self.open.chunks(LANES) {
            let start = |&goal: &usize| Multipliers {
                mix: problem.open[goal].first_mix(),
                ..Multipliers::default()
            };
            brancher.effort = effort;
            let mut bounds =
                brancher.start(&Vec::from_iter(goals.iter().map(start)), &[0.0; LANES]);
            brancher.effort = Effort { steps: 8, rate: 0.15, ..effort };
            for _ in 0..tune!("RKNAP", 2.0) as usize {
                narrow(&mut brancher, goals.len(), &mut bounds, tune!("RK", 256.0) as usize);
            }
            harvest(
                problem,
                &mut brancher,
                goals.iter().map(|&goal| (goal, 0)),
                &bounds,
                &mut result,
            )?;
            let worst =
                (0..goals.len()).min_by(|&a, &b| bounds[a].total_cmp(&bounds[b])).unwrap_or(0);
            self.suspect = Some(brancher.bench.ascent.probed(&self.system, worst));
        }
        if result.open.is_empty() {
            return Err(result
                .undecided
                .map_or(Answer::Proved(Rigor::Exact), |reason| Answer::Unknown(reason.into())));
        }
        self.root_gap = -result.open.iter().map(|root| root.part.bound).sum::<f64>();
        trace!(
            "plant: neurons {} cost {} bounds {:.4?}",
            self.system.neurons().len(),
            self.system.cost(),
            result.open.iter().map(|root| (root.part.bound, root.part.blame)).collect::<Vec<_>>()
        );
        let spent = brancher.spent + result.spent;
        self.frontier = Some(Frontier::new(result, CAPACITY));
        Ok(spent)
    }

    /// Tightens the system's ranges harder than last time, and starts again on the result.
    fn restart(&mut self) -> Result<u64, Answer> {
        let (old_gap, mut spent) = (self.root_gap, 0);
        if let Some(goals) =
            self.frontier.take().and_then(|frontier| frontier.survivors(|branch| branch.goal))
        {
            self.open = goals;
        }
        let tighter = tighten(&self.system, self.level, self.problem.search, &mut spent);
        self.system = Arc::new(tighter.ok_or(Answer::Proved(Rigor::Exact))?);
        self.level += 1;
        spent += self.plant()?;
        self.patience = (self.root_gap < tune!("GAIN", 0.8) * old_gap
            && (self.level as f64) < tune!("LEVELS", 9.0))
        .then_some((spent as f64 * tune!("PATIENCE", 2.0)) as u64);
        Ok(spent)
    }
}

impl Engine for NeuronSearch<'_> {
    fn advance(&mut self, budget: u64) -> Result<u64, Answer> {
        let (problem, system) = (self.problem, &*self.system);
        let Some(frontier) = &mut self.frontier else {
            let is_deep =
                system.layers().iter().filter(|layer| !layer.neurons.is_empty()).count() > 1;
            self.patience = (is_deep && tune!("LEVELS", 9.0) > 0.0).then(|| {
                (pass_cost(system) as f64 * system.neurons().len() as f64 * tune!("PAT0", 0.5))
                    as u64
            });
            return self.plant();
        };
        if self.patience == Some(0) {
            return self.restart();
        }
        let budget = self.patience.map_or(budget, |patience| patience.min(budget));
        let spent =
            frontier.explore(problem.search, budget, PARENTS, |bench, parents, result| {
                let effort = Effort {
                    steps: tune!("STEPS", 8.0) as usize,
                    rate: tune!("RATE", 0.3),
                    tests: tune!("TESTS", 6.0) as usize,
                };
                let mut brancher = brancher(problem, system, bench, effort);
                let mut bounds = brancher.split(
                    &Vec::from_iter(parents.iter().map(|branch| &branch.part)),
                    &[0.0; LANES],
                );
                brancher.effort.steps = tune!("KSTEPS", 0.0) as usize;
                brancher.effort.rate = tune!("KRATE", 0.1);
                for _ in 0..tune!("KNAP", 1.0) as usize {
                    narrow(
                        &mut brancher,
                        2 * parents.len(),
                        &mut bounds,
                        tune!("K", 48.0) as usize,
                    );
                }
                let children =
                    parents.iter().flat_map(|parent| [(parent.goal, parent.depth + 1); 2]);
                harvest(problem, &mut brancher, children, &bounds, result)?;
                result.spent += brancher.spent;
                Ok(())
            })?;
        self.patience = self.patience.map(|patience| patience.saturating_sub(spent));
        Ok(spent)
    }

    fn gap(&self) -> f64 {
        self.frontier
            .as_ref()
            .map_or(f64::INFINITY, |frontier| frontier.mean(|branch| -branch.part.bound))
    }

    fn suspect(&self) -> Option<Target> {
        let goals = self.frontier.as_ref()?.survivors(|branch| branch.goal)?;
        Some(Target {
            sides: self.system.region(),
            disjuncts: goals.iter().map(|&goal| self.problem.open[goal].disjunct).collect(),
            start: self.suspect.clone(),
        })
    }
}

fn brancher<'a>(
    problem: &'a Problem,
    system: &'a System,
    bench: &'a mut Option<Workbench>,
    effort: Effort,
) -> Brancher<'a> {
    let bench = bench.get_or_insert_with(|| {
        let mut bench = Workbench::default();
        bench.ascent.reset(system);
        bench
    });
    Brancher {
        bench,
        system,
        rows: system.outputs(),
        deadline: problem.search.deadline,
        effort,
        spent: 0,
    }
}

/// Narrows `count` neurons in each open lane to the unsafe runs, and bounds the lanes again.
fn narrow(brancher: &mut Brancher, used: usize, bounds: &mut Lanes, count: usize) {
    if brancher.narrow(used, bounds, count) {
        let enough = lanes(|k| if bounds[k] > 0.0 { f64::NEG_INFINITY } else { 0.0 });
        let better = brancher.climb(used, &enough, &brancher.scale());
        *bounds = lanes(|k| bounds[k].max(better[k]));
    }
}

/// Looks for a counterexample in the lanes that `bounds` leave open, and keeps them as domains.
/// `lanes` has the goal and the depth of each lane in use.
fn harvest(
    problem: &Problem,
    brancher: &mut Brancher,
    lanes: impl Iterator<Item = (usize, u32)>,
    bounds: &Lanes,
    result: &mut Yield<Branch>,
) -> Result<(), Answer> {
    let system = brancher.system;
    let mut open: Vec<_> = lanes.enumerate().collect();
    problem.search.counts.add_domains(open.len() as u64);
    open.retain(|(lane, _)| bounds[*lane] <= 0.0);
    let mut goals: [Option<&Goal>; LANES] = [None; LANES];
    open.iter().for_each(|&(lane, (goal, _))| goals[lane] = Some(&problem.open[goal]));
    if !open.is_empty() {
        problem.probe(&mut brancher.bench.ascent, system, &goals, true)?;
        result.spent += pass_cost(system);
    }
    for (lane, (goal, depth)) in open {
        let mut part = brancher.part(lane, bounds[lane]);
        // If the relaxations cannot explain the gap, the steps have fallen short or the domain is
        // violated. Splitting on would show neither soon.
        let tableau = system.values().len() * (system.neurons().len() + 1);
        if part.candidates.is_empty()
            || (part.blame < -part.bound * tune!("LPAT", 1.0) && tableau <= SMALL_PROGRAM)
        {
            match leaf::decide(
                problem,
                system,
                &problem.open[goal],
                &part.multipliers.splits,
                &mut result.spent,
            )? {
                Leaf::Refuted => continue,
                Leaf::Open(neuron) => part.candidates = vec![neuron],
                Leaf::Undecided(reason) => {
                    result.undecided = Some(reason);
                    continue;
                }
            }
        }
        result.open.push(Branch { goal, part, depth });
    }
    Ok(())
}
