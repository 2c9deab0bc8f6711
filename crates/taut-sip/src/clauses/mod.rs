//! Conflict-driven search over the phases of ReLUs, for queries that are puzzles.
//!
//! If an unsafe run must make relaxations exact, it must drive their neurons to the very ends of
//! their ranges. Bounds then say little, and what counts is propagating and learning from conflicts.

mod encode;
mod learn;
mod trail;

use taut_attack::Target;
use taut_bounds::{Goal, Split};
use taut_certificate::Page;
use taut_core::{Answer, Interval, Rigor};

use self::encode::Encoding;
use self::learn::Solver;
use self::trail::Literal;
use crate::leaf::{self, Leaf};
use crate::problem::Problem;
use crate::schedule::Engine;

/// The conflicts before the first restart. Each later stretch is a quarter longer.
const FIRST_STRETCH: u64 = 100;

/// A neuron needs no decision if the lesser side of its range is below this share of the whole.
const NEGLIGIBLE: f64 = 1e-9;

pub(crate) struct ClauseSearch<'a> {
    problem: &'a Problem<'a>,
    /// The goals that are still open, taken in turn from the back.
    open: Vec<(&'a Goal, Solver)>,
    conflicts: u64,
    stretch: u64,
    undecided: Option<&'static str>,
}

impl<'a> ClauseSearch<'a> {
    /// `None` unless every open goal is a puzzle. A certificate has no step for a learned clause.
    pub fn new(problem: &'a Problem) -> Option<Self> {
        (!problem.trail.page.is_kept()).then_some(())?;
        let solver = |goal| Some((goal, Solver::new(Encoding::new(&problem.system, goal)?)));
        let open = problem.open.iter().map(solver).collect::<Option<_>>()?;
        Some(Self { problem, open, conflicts: 0, stretch: FIRST_STRETCH, undecided: None })
    }

    /// One round of propagation, followed by a decision or by learning. Returns whether the current
    /// goal is still open.
    fn step(&mut self, goal: &Goal, solver: &mut Solver) -> Result<bool, Answer> {
        let system = &*self.problem.system;
        let argument =
            |solver: &Solver, neuron: usize| solver.trail.range(system.values().len() + neuron);
        if let Some(conflict) = solver.propagate() {
            self.problem.search.counts.add_domains(1);
            self.conflicts += 1;
            return Ok(solver.learn(conflict));
        }
        if self.conflicts >= self.stretch {
            (self.conflicts, self.stretch) = (0, self.stretch + self.stretch / 4);
            solver.restart();
            return Ok(true);
        }
        let matters = |solver: &Solver, neuron: usize| {
            let range = argument(solver, neuron);
            range.upper.min(-range.lower) > NEGLIGIBLE * system.neurons()[neuron].range.width()
        };
        if solver.decide(matters) {
            return Ok(true);
        }
        let inputs = (0..system.sides().len()).map(|input| roundest(solver.trail.range(input)));
        self.problem.offer(system.input(inputs))?;
        let split = |neuron: usize| Split { neuron, range: argument(solver, neuron), beta: 0.0 };
        let splits: Vec<Split> = (0..system.neurons().len()).map(split).collect();
        if let Leaf::Undecided(reason) = leaf::exhaust(
            self.problem,
            system,
            goal,
            (Page::default(), &splits),
            &mut solver.trail.work,
        )? {
            self.undecided = Some(reason);
        }
        let decisions: Vec<Literal> = solver.trail.decisions().collect();
        Ok(solver.learn(decisions))
    }
}

impl Engine for ClauseSearch<'_> {
    fn advance(&mut self, budget: u64) -> Result<u64, Answer> {
        let Some((goal, mut solver)) = self.open.pop() else {
            return Err(self
                .undecided
                .map_or(Answer::Proved(Rigor::Exact), |reason| Answer::Unknown(reason.into())));
        };
        while solver.trail.work < budget && !self.problem.search.deadline.expired() {
            if !self.step(goal, &mut solver)? {
                return self.advance(budget);
            }
        }
        let spent = std::mem::take(&mut solver.trail.work);
        self.open.insert(0, (goal, solver));
        Ok(spent)
    }

    fn gap(&self) -> Option<f64> {
        None
    }

    fn suspect(&self) -> Option<Target> {
        None
    }
}

/// The member of `range` with the fewest binary digits: a puzzle's solution has no margin.
fn roundest(range: Interval) -> f64 {
    let top = range.magnitude().log2().ceil().clamp(-1000.0, 1000.0) as i32;
    let rounded = |exponent| (range.lower / 2f64.powi(exponent)).ceil() * 2f64.powi(exponent);
    (top - 52..=top + 1)
        .rev()
        .map(rounded)
        .find(|value| range.contains(*value))
        .unwrap_or(range.lower)
}
