//! The `sip` backend: complete branch and bound over symbolic interval propagation.
//!
//! Several searches take turns on one query. Each is complete by itself, so the first to finish
//! decides it, and the one that has got furthest gets most of the time. An attack runs between
//! them, on the whole region and inside their open domains.

mod attacker;
mod bisect;
mod branch;
mod frontier;
mod inputs;
mod leaf;
mod neurons;
mod problem;
mod simplex;
mod tighten;

use taut_attack::Target;
use taut_core::{Answer, Backend, Query, Rigor, Search};

use crate::attacker::Attacker;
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

/// The first turn of a search, in processor cycles. Turns then grow with the work done so far.
const FIRST_TURN: u64 = 400_000;

/// The shares of the work that go to a search that is behind and to the attack, the leader's being 1.
const TRAILING_SHARE: f64 = 0.08;
const ATTACK_SHARE: f64 = 0.12;

pub(crate) fn tune(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |v| v.parse().unwrap())
}
#[macro_export]
#[doc(hidden)]
macro_rules! tune {
    ($n:literal, $d:expr) => {{
        static V: std::sync::LazyLock<f64> = std::sync::LazyLock::new(|| $crate::tune($n, $d));
        *V
    }};
}
#[macro_export]
#[doc(hidden)]
macro_rules! trace { ($($t:tt)*) => { if $crate::tune!("TRACE", 0.0) > 0.0 { eprint!("[{:.4}] ", $crate::T0.elapsed().as_secs_f64()); eprintln!($($t)*) } } }
pub(crate) static T0: std::sync::LazyLock<std::time::Instant> =
    std::sync::LazyLock::new(std::time::Instant::now);

/// Branch and bound over inputs and over neurons, with every closing bound rounded soundly.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sip;

/// A search that can be paused.
trait Engine {
    /// Works for about `budget` processor cycles. Returns those spent, or the query's answer.
    fn advance(&mut self, budget: u64) -> Result<u64, Answer>;

    /// How far the search is from a proof: the mean over the region of what the bounds lack.
    fn gap(&self) -> f64;

    /// The open domain that is most likely to hold a counterexample.
    fn suspect(&self) -> Option<Target>;
}

impl Backend for Sip {
    fn name(&self) -> String {
        "sip".into()
    }

    fn solve(&self, query: &Query, search: &Search) -> Answer {
        trace!("start");
        let problem = Problem::new(query, search);
        trace!(
            "root: {} inputs, {} neurons, {} variables, cost {}, {} open",
            problem.system.sides().len(),
            problem.system.neurons().len(),
            problem.system.values().len(),
            problem.system.cost(),
            problem.open.len()
        );
        if problem.open.is_empty() {
            return Answer::Proved(Rigor::Exact);
        }
        let Err(answer) = take_turns(&problem);
        answer
    }
}

/// A search, with the work that it had done and the gap that it had left after each turn.
struct Runner<'a> {
    engine: Box<dyn Engine + 'a>,
    history: Vec<(u64, f64)>,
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
        let doublings = (work as f64 / then.max(1) as f64).log2() * gap / (old - gap).max(0.0);
        Some(work as f64 * (doublings.min(64.0).exp2() - 1.0))
    }
}

fn take_turns(problem: &Problem) -> Result<std::convert::Infallible, Answer> {
    let inputs = problem.system.sides().len();
    let mut engines: Vec<Box<dyn Engine>> = vec![Box::new(NeuronSearch::new(problem))];
    let only = tune!("ENGINE", 0.0);
    if inputs <= SOME_INPUTS && only != 2.0 {
        engines.insert(usize::from(inputs > FEW_INPUTS), Box::new(InputSearch::new(problem)));
    }
    if only == 1.0 {
        engines.truncate(1);
    }
    let mut runners: Vec<_> = engines
        .into_iter()
        .map(|engine| Runner { engine, history: Vec::new(), credit: 0.0 })
        .collect();
    let mut attacker = problem.search.attack.then(|| Attacker::new(problem));
    let (mut leader, mut due) = (0, 0);
    while !problem.search.deadline.expired() {
        let turn = FIRST_TURN.max(due / 4);
        due += turn;
        for (index, runner) in runners.iter_mut().enumerate() {
            runner.credit += turn as f64 * if index == leader { 1.0 } else { TRAILING_SHARE };
            if runner.credit >= FIRST_TURN as f64 {
                let spent = runner.engine.advance(runner.credit as u64)?;
                runner.credit -= spent as f64;
                runner.history.push((runner.spent() + spent, runner.engine.gap()));
                trace!(
                    "engine {index}: spent {:.1}M gap {:.5} domains {}",
                    runner.spent() as f64 / 1e6,
                    runner.engine.gap(),
                    problem.search.counts.domains()
                );
            }
        }
        if let Some(attacker) = &mut attacker {
            attacker
                .catch_up((due as f64 * ATTACK_SHARE) as u64, runners[leader].engine.suspect())?;
            trace!("attack");
        }
        if let Some(forecasts) = runners.iter().map(Runner::forecast).collect::<Option<Vec<f64>>>()
        {
            let left = |index: usize| forecasts[index] * if index == 0 { 1.0 } else { HANDICAP };
            leader = (0..runners.len()).min_by(|&a, &b| left(a).total_cmp(&left(b))).unwrap_or(0);
        }
    }
    Err(Answer::Stopped)
}
