//! Sharing the time among the searches and the attack.
//!
//! Work is counted in estimated processor cycles and never by the clock, so one thread repeats its
//! run exactly.

use std::convert::Infallible;

use taut_attack::{Campaign, Target, step_cost};
use taut_core::Answer;

use crate::clauses::ClauseSearch;
use crate::inputs::InputSearch;
use crate::neurons::NeuronSearch;
use crate::problem::Problem;

/// The most inputs for which bisecting them leads at first, and for which it is tried at all.
const FEW_INPUTS: usize = 16;
const SOME_INPUTS: usize = 64;

/// The work from which a search's forecast counts, and by what factor it must beat that of the
/// search that led at first.
const TRIAL: u64 = 10_000_000;
const HANDICAP: f64 = 8.0;

/// The first and the longest turn of a search, in processor cycles. Turns grow with the work done so far.
const FIRST_TURN: u64 = 400_000;
const LONGEST_TURN: u64 = 2_000_000_000;

/// The shares of the work that go to a search that is behind and to the attack, the leader's being 1.
const TRAILING_SHARE: f64 = 0.08;
const ATTACK_SHARE: f64 = 0.12;
const ATTACK_SHARE_ON_STEPS: f64 = 8.0;

/// A search that can be paused.
pub(crate) trait Engine {
    /// Works for about `budget` processor cycles. Returns those spent, or the query's answer.
    fn advance(&mut self, budget: u64) -> Result<u64, Answer>;

    /// How far the search is from a proof: the mean over the region of what the bounds lack.
    /// `None` if it cannot tell.
    fn gap(&self) -> Option<f64>;

    /// The open domain that is most likely to hold a counterexample.
    fn suspect(&self) -> Option<Target>;
}

/// A search, with the work that it had done and the gap that it had left after each turn.
struct Runner<'a> {
    engine: Box<dyn Engine + 'a>,
    history: Vec<(u64, Option<f64>)>,
    /// The work that it may still do; negative after a step that could not be paused.
    credit: f64,
}

impl Runner<'_> {
    fn spent(&self) -> u64 {
        self.history.last().map_or(0, |entry| entry.0)
    }

    /// A guess at the work that is left: the gap tends to fall by the same amount each time the
    /// work doubles. `None` until it has doubled once.
    fn forecast(&self) -> Option<f64> {
        let &(work, gap) = self.history.last().filter(|entry| entry.0 >= TRIAL)?;
        let &(then, old) = self.history.iter().rev().find(|entry| entry.0 <= work / 2)?;
        let (gap, old) = (gap?, old?);
        let doublings = (work as f64 / then.max(1) as f64).log2() * gap / (old - gap).max(0.0);
        Some(work as f64 * (doublings.min(64.0).exp2() - 1.0))
    }
}

/// The searches that suit `problem`, the one that leads at first in front.
fn engines<'a>(problem: &'a Problem) -> Vec<Box<dyn Engine + 'a>> {
    let by_inputs = || Box::new(InputSearch::new(problem));
    let by_neurons = Box::new(NeuronSearch::new(problem));
    let inputs = problem.system.sides().len();
    if inputs <= FEW_INPUTS {
        vec![by_inputs(), by_neurons]
    } else if let Some(by_clauses) = ClauseSearch::new(problem) {
        vec![Box::new(by_clauses), by_neurons]
    } else if inputs <= SOME_INPUTS {
        vec![by_neurons, by_inputs()]
    } else {
        vec![by_neurons]
    }
}

/// Runs the searches and the attack until one of them has the answer.
pub(crate) fn take_turns(problem: &Problem) -> Result<Infallible, Answer> {
    let mut runners: Vec<_> = engines(problem)
        .into_iter()
        .map(|engine| Runner { engine, history: Vec::new(), credit: 0.0 })
        .collect();
    let Problem { query, search, .. } = problem;
    let whole = Target {
        sides: query.region.hull().to_vec(),
        disjuncts: problem.open.iter().map(|goal| goal.disjunct).collect(),
        start: None,
    };
    let mut campaign = Campaign::new(query.graph, query.disjuncts, whole);
    let attack_share = if query.graph.has_steps() { ATTACK_SHARE_ON_STEPS } else { ATTACK_SHARE };
    let (mut leader, mut due) = (0, 0);
    while !search.deadline.expired() {
        let turn = (due / 4).clamp(FIRST_TURN, LONGEST_TURN);
        due += turn;
        for (index, runner) in runners.iter_mut().enumerate() {
            runner.credit += turn as f64 * if index == leader { 1.0 } else { TRAILING_SHARE };
            if runner.credit >= FIRST_TURN as f64 {
                let spent = runner.engine.advance(runner.credit as u64)?;
                runner.credit -= spent as f64;
                runner.history.push((runner.spent() + spent, runner.engine.gap()));
            }
        }
        if search.attack {
            let steps = (due as f64 * attack_share / step_cost(query.graph) as f64).ceil() as usize;
            if let Some(input) =
                campaign.catch_up(steps, runners[leader].engine.suspect().as_ref(), search)
            {
                return Err(Answer::Candidate(input));
            }
        }
        search.deadline.spend(turn);
        if let Some(forecasts) = runners.iter().map(Runner::forecast).collect::<Option<Vec<f64>>>()
        {
            let left = |index: usize| forecasts[index] * if index == 0 { 1.0 } else { HANDICAP };
            leader = (0..runners.len()).min_by(|&a, &b| left(a).total_cmp(&left(b))).unwrap_or(0);
        }
    }
    Err(Answer::Stopped)
}
