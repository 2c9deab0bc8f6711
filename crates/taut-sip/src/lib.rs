//! The `sip` backend: complete branch and bound over symbolic interval propagation.
//!
//! Several searches take turns on one query. Each is complete by itself, so the first to finish
//! decides it, and the one that has got furthest gets most of the time. An attack runs between
//! them, on the whole region and inside their open domains.

mod attacker;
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

/// The most inputs for which bisecting them is worth a try.
const FEW_INPUTS: usize = 48;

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

    /// How near the search is to a proof, from 0 to 1.
    fn progress(&self) -> f64;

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

fn take_turns(problem: &Problem) -> Result<std::convert::Infallible, Answer> {
    let mut engines: Vec<Box<dyn Engine>> = Vec::new();
    let only = tune!("ENGINE", 0.0);
    if problem.system.sides().len() <= FEW_INPUTS && (only == 0.0 || only == 1.0) {
        engines.push(Box::new(InputSearch::new(problem)));
    }
    if only == 0.0 || only == 2.0 {
        engines.push(Box::new(NeuronSearch::new(problem)));
    }
    let mut attacker = problem.search.attack.then(|| Attacker::new(problem));
    let mut spent = vec![0; engines.len()];
    let (mut leader, mut due) = (0, 0);
    loop {
        let turn = FIRST_TURN.max(due / 2);
        due += turn;
        if let Some(attacker) = &mut attacker {
            attacker.catch_up((due as f64 * ATTACK_SHARE) as u64, engines[leader].suspect())?;
            trace!("attack");
        }
        for (index, engine) in engines.iter_mut().enumerate() {
            let share = if index == leader { 1.0 } else { TRAILING_SHARE };
            let budget = ((due as f64 * share) as u64).saturating_sub(spent[index]).min(turn);
            if budget >= FIRST_TURN {
                spent[index] += engine.advance(budget)?;
                trace!(
                    "engine {index}: spent {:.1}M progress {:.5} domains {}",
                    spent[index] as f64 / 1e6,
                    engine.progress(),
                    problem.search.counts.domains()
                );
            }
        }
        if problem.search.deadline.expired() {
            return Err(Answer::Stopped);
        }
        let pace = |index: usize| engines[index].progress() / (spent[index].max(1) as f64).sqrt();
        leader = (0..engines.len()).rev().max_by(|&a, &b| pace(a).total_cmp(&pace(b))).unwrap_or(0);
    }
}
