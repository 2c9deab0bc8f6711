//! The `sip` backend: complete branch and bound over symbolic interval propagation.
//!
//! Several searches take turns on one query. Each is complete by itself, so the first to finish
//! decides it, and the one that has got furthest gets most of the time. An attack runs between
//! them, on the whole region and inside their open domains.

mod bisect;
mod branch;
mod clauses;
mod clip;
mod evidence;
mod frontier;
mod inputs;
mod leaf;
mod neurons;
mod problem;
mod program;
mod schedule;
mod simplex;
mod tighten;

use taut_core::{Answer, Backend, Query, Rigor, Search};

pub use crate::evidence::Trail;
use crate::problem::Problem;
use crate::schedule::take_turns;

/// Branch and bound over inputs and over neurons, with every closing bound rounded soundly.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sip;

impl Backend for Sip {
    fn name(&self) -> String {
        "sip".into()
    }

    fn solve(&self, query: &Query, search: &Search) -> Answer {
        Self::prove(query, search, &Trail::default())
    }
}

impl Sip {
    /// Decides `query`, and leaves the steps of a proof on `trail`.
    pub fn prove(query: &Query, search: &Search, trail: &Trail) -> Answer {
        let problem = Problem::new(query, search, trail);
        if problem.open.is_empty() {
            return Answer::Proved(Rigor::Exact);
        }
        let Err(answer) = take_turns(&problem);
        answer
    }
}
