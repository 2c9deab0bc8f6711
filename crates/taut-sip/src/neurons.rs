//! Branch and bound over the neurons, with a tree for each disjunct.
//!
//! On a deep network the search alternates with tightening the neurons' ranges, and starts again
//! on the tighter system for as long as that pays.

use std::sync::Arc;

use taut_attack::Target;
use taut_bounds::{Goal, Multipliers, System};
use taut_certificate::Page;
use taut_core::kernel::{LANES, Lanes};
use taut_core::{Activation, Answer, Rigor};

use crate::branch::{Brancher, Effort, PARENTS, Part, Workbench};
use crate::frontier::{Domain, Frontier, Yield};
use crate::leaf::{self, Leaf};
use crate::problem::{Problem, pass_cost};
use crate::schedule::Engine;
use crate::tighten;

/// The memory of the domains that wait in order of their bound.
const CAPACITY: usize = 16 << 20;

/// The largest tableau of a linear program on a domain that could still be split.
const SMALL_PROGRAM: usize = 200_000;

/// A split that gains nothing pays for a linear program with this many more entries.
const TABLEAU_PER_STALL: usize = 10_000;

/// The splits per end in the first tightening. Smooth neurons gain most from tuned lines alone, so
/// a network of them starts with none.
const FIRST_SPLITS: usize = 4;

/// The first share of a tightening's cost that the trees get, and the least later one.
const FIRST_SHARE: f64 = 0.3;
const LATER_SHARE: f64 = 0.15;

const AT_THE_ROOT: Effort = Effort { steps: 20, rate: 0.4, tests: 6 };
const IN_THE_TREE: Effort = Effort { steps: 6, rate: 0.3, tests: 6 };

/// The neurons that are narrowed in each domain.
const NARROWED: usize = 64;

/// Where a domain is in the trees.
#[derive(Clone, Copy)]
struct Place<'a> {
    goal: usize,
    depth: u32,
    page: Page<'a>,
}

struct Branch<'a> {
    place: Place<'a>,
    part: Part,
}

impl Domain for Branch<'_> {
    fn bound(&self) -> f64 {
        self.part.bound
    }

    fn depth(&self) -> u32 {
        self.place.depth
    }

    fn bytes(&self) -> usize {
        200 + self.part.multipliers.knobs.len() + size_of_val(&self.part.multipliers.splits[..])
    }
}

pub(crate) struct NeuronSearch<'a> {
    problem: &'a Problem<'a>,
    system: Arc<System>,
    /// The steps that lead to `system`.
    page: Page<'a>,
    /// The roots of the goals that are not refuted yet.
    open: Vec<Place<'a>>,
    frontier: Option<Frontier<Branch<'a>, Option<Workbench>>>,
    /// What the open goals' bounds lack at the root, in all.
    root_gap: f64,
    /// The splits per end of the next tightening.
    splits: usize,
    /// The share of that tightening's cost that the trees get before it; `None` on a shallow
    /// network, whose ranges are exact.
    share: Option<f64>,
    /// The work on the current trees.
    spent: u64,
    /// The input that the worst bound at the root points to.
    suspect: Option<Vec<f64>>,
}

impl<'a> NeuronSearch<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let (system, page) = (Arc::clone(&problem.system), problem.trail.page.fresh());
        let open = (0..problem.open.len()).map(|goal| Place { goal, depth: 0, page }).collect();
        let is_smooth = system
            .neurons()
            .iter()
            .any(|neuron| !matches!(neuron.kind, Activation::Relu { .. } | Activation::Spread));
        let is_deep = system.layers().iter().filter(|layer| !layer.neurons.is_empty()).count() > 1;
        Self {
            problem,
            system,
            page,
            open,
            frontier: None,
            root_gap: 0.0,
            splits: if is_smooth { 0 } else { FIRST_SPLITS },
            share: is_deep.then_some(FIRST_SHARE),
            spent: 0,
            suspect: None,
        }
    }

    /// Bounds each open goal with care, and starts its tree.
    fn plant(&mut self) -> Result<u64, Answer> {
        let (problem, mut bench, mut result) = (self.problem, None, Yield::default());
        let mut brancher = brancher(problem, &self.system, &mut bench, AT_THE_ROOT);
        self.open.iter_mut().for_each(|root| root.page = self.page.fresh());
        for goals in self.open.chunks(LANES) {
            let start = |root: &Place| Multipliers {
                mix: problem.open[root.goal].first_mix(),
                ..Multipliers::default()
            };
            let mut bounds =
                brancher.start(&Vec::from_iter(goals.iter().map(start)), &[0.0; LANES]);
            brancher.narrow(goals.len(), &mut bounds, NARROWED);
            harvest(problem, &mut brancher, goals.iter().copied(), &bounds, &mut result)?;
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
        let spent = brancher.spent + result.spent;
        self.frontier = Some(Frontier::new(result, problem.search.memory.min(CAPACITY)));
        Ok(spent)
    }

    /// Tightens the system's ranges harder than last time, and starts again on the result.
    fn restart(&mut self) -> Result<u64, Answer> {
        let (old_gap, mut spent) = (self.root_gap, 0);
        if let Some(goals) =
            self.frontier.take().and_then(|frontier| frontier.survivors(|branch| branch.place.goal))
        {
            self.close(|goal| goals.binary_search(&goal).is_err());
        }
        let tighter =
            tighten::tighten(&self.system, self.splits, self.problem.search, self.page, &mut spent);
        self.system = Arc::new(tighter.ok_or(Answer::Proved(Rigor::Exact))?);
        spent += self.plant()?;
        // The less a tightening gained, the longer the trees get before the next.
        self.share = Some(LATER_SHARE * (old_gap / (old_gap - self.root_gap).max(0.0)).powi(2));
        self.splits = FIRST_SPLITS.max(4 * self.splits);
        self.spent = 0;
        Ok(spent)
    }

    /// Takes the goals whose trees are done as refuted.
    fn close(&mut self, is_done: impl Fn(usize) -> bool) {
        for root in self.open.extract_if(.., |root| is_done(root.goal)) {
            self.page.delegate(self.problem.goals([root.goal]), root.page);
        }
    }

    /// The work left before the next tightening.
    fn patience(&self) -> Option<u64> {
        let due = tighten::cost(&self.system, self.splits) as f64 * self.share?;
        Some((due as u64).saturating_sub(self.spent))
    }

    fn work(&mut self, budget: u64) -> Result<u64, Answer> {
        let patience = self.patience();
        if patience == Some(0) && self.frontier.is_some() {
            return self.restart();
        }
        let (problem, system) = (self.problem, &*self.system);
        let Some(frontier) = &mut self.frontier else { return self.plant() };
        let budget = patience.map_or(budget, |patience| patience.min(budget));
        let spent =
            frontier.explore(problem.search, budget, PARENTS, |bench, parents, result| {
                let mut brancher = brancher(problem, system, bench, IN_THE_TREE);
                let (mut bounds, neurons) = brancher.split(
                    &Vec::from_iter(parents.iter().map(|branch| &branch.part)),
                    &[0.0; LANES],
                );
                brancher.narrow(2 * parents.len(), &mut bounds, NARROWED);
                let children =
                    parents.iter().zip(neurons).flat_map(|(Branch { place, .. }, neuron)| {
                        let pages = place.page.split(system.neurons()[neuron].name, 0.0);
                        pages.map(|page| Place { page, depth: place.depth + 1, ..*place })
                    });
                harvest(problem, &mut brancher, children, &bounds, result)?;
                result.spent += brancher.spent;
                Ok(())
            })?;
        self.spent += spent;
        Ok(spent)
    }
}

impl Engine for NeuronSearch<'_> {
    fn advance(&mut self, budget: u64) -> Result<u64, Answer> {
        let result = self.work(budget);
        if let Err(Answer::Proved(_)) = result {
            self.close(|_| true);
            self.problem.conclude(self.page);
        }
        result
    }

    fn gap(&self) -> Option<f64> {
        Some(self.frontier.as_ref()?.mean(|branch| -branch.part.bound))
    }

    fn suspect(&self) -> Option<Target> {
        let goals = self.frontier.as_ref()?.survivors(|branch| branch.place.goal)?;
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
        keeps_planes: problem.trail.page.is_kept(),
        spent: 0,
    }
}

/// Looks for a counterexample in the lanes that `bounds` leave open, and keeps them as domains.
/// `lanes` has the place of each lane in use.
fn harvest<'a>(
    problem: &Problem,
    brancher: &mut Brancher,
    lanes: impl Iterator<Item = Place<'a>>,
    bounds: &Lanes,
    result: &mut Yield<Branch<'a>>,
) -> Result<(), Answer> {
    let system = brancher.system;
    let mut open: Vec<_> = lanes.enumerate().collect();
    problem.search.counts.add_domains(open.len() as u64);
    for (lane, place) in &open {
        let (goal, planes) = (&problem.open[place.goal], &mut brancher.bench.planes[*lane]);
        if planes.iter().any(Option::is_some) {
            let planes = planes.iter_mut().filter_map(Option::take).collect();
            place.page.write(|| problem.trail.step(goal, planes));
        }
    }
    open.retain(|(lane, _)| bounds[*lane] <= 0.0);
    let mut goals: [Option<&Goal>; LANES] = [None; LANES];
    open.iter().for_each(|(lane, place)| goals[*lane] = Some(&problem.open[place.goal]));
    if !open.is_empty() {
        problem.probe(&mut brancher.bench.ascent, system, &goals, true)?;
        result.spent += pass_cost(system);
    }
    for (lane, place) in open {
        let mut part = brancher.part(lane, bounds[lane]);
        // If the relaxations cannot explain the gap, the steps have fallen short or the domain is
        // violated. Splitting on would show neither soon.
        let tableau = system.values().len() * (system.neurons().len() + 1);
        if part.candidates.is_empty()
            || (part.blame < -part.bound && tableau <= SMALL_PROGRAM)
            || part.habits.stalls as usize > 2 + tableau / TABLEAU_PER_STALL
        {
            part.habits = Default::default();
            match leaf::decide(
                problem,
                system,
                &problem.open[place.goal],
                (place.page, &part.multipliers.splits),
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
        result.open.push(Branch { place, part });
    }
    Ok(())
}
