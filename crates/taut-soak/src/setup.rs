//! The ways in which a query is decided.

use std::fmt;
use std::time::Duration;

use rand::RngExt;
use rand::seq::IndexedRandom;
use taut::{Abstraction, Backend, BackendKind, Merging, Milp, Selection, Size};
use taut_testkit::TestRng;

/// Everything that a trial chooses beside its query. Attacks are always off.
#[derive(Clone, Debug)]
pub struct Setup {
    pub solver: Solver,
    pub abstraction: Abstraction,
    pub merging: Merging,
    /// Whether to go past the replays, which hide a false proof if they find a witness first.
    pub is_blind: bool,
    /// Whether a proof has to cover the runs in the models' floats.
    pub covers_floats: bool,
    /// Whether a proof is written down and checked, where the network is piecewise linear.
    pub certifies: bool,
    pub threads: usize,
    /// A deadline that is meant to expire midway. Only this depends on the machine's speed.
    pub hurry: Option<Duration>,
}

/// A backend, or a race of all that the build has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Solver {
    Sip,
    Auto,
    Milp { tighten: bool },
    Smt,
    Race,
}

impl Setup {
    /// Unless a query `suits_solvers`, it gets the native search.
    pub fn random(rng: &mut TestRng, suits_solvers: bool, needs_floats: bool) -> Self {
        let solver = match rng.random_range(0..100) {
            _ if !suits_solvers => Solver::Sip,
            0..10 => Solver::Milp { tighten: false },
            10..13 => Solver::Milp { tighten: true },
            13..18 if taut::backend(&[BackendKind::Smt]).is_ok() => Solver::Smt,
            18..22 => Solver::Auto,
            22..24 => Solver::Race,
            _ => Solver::Sip,
        };
        let abstractions =
            [Abstraction::Auto, Abstraction::Inn, Abstraction::Lossless, Abstraction::None];
        let merging = Merging {
            size: Size::Percent(pick(rng, &[10.0, 50.0, 75.0])),
            selection: pick(rng, &[Selection::Similar, Selection::Signs, Selection::Random]),
            seed: rng.random(),
        };
        let hurry = Duration::from_secs_f64(10f64.powf(rng.random_range(-5.0..-2.5)));
        let is_blind = rng.random_bool(0.5);
        Self {
            solver,
            abstraction: pick(rng, &abstractions),
            merging,
            is_blind,
            covers_floats: needs_floats || rng.random_bool(0.1),
            certifies: solver == Solver::Sip && !is_blind && rng.random_bool(0.7),
            threads: if rng.random_bool(0.05) { 2 } else { 1 },
            hurry: rng.random_bool(0.05).then_some(hurry),
        }
    }
}

impl Solver {
    pub fn backend(self) -> Box<dyn Backend> {
        use BackendKind::{Auto, Milp as Mixed, Sip, Smt};
        let backend = match self {
            Self::Milp { tighten } => return Box::new(Milp { tighten }),
            Self::Sip => taut::backend(&[Sip]),
            Self::Auto => taut::backend(&[Auto]),
            Self::Smt => taut::backend(&[Smt]),
            Self::Race => taut::backend(&[Sip, Mixed, Smt]).or(taut::backend(&[Sip, Mixed])),
        };
        backend.expect("a setup names only backends of this build")
    }
}

impl fmt::Display for Solver {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Sip => "sip",
            Self::Auto => "auto",
            Self::Milp { .. } => "milp",
            Self::Smt => "smt",
            Self::Race => "race",
        })
    }
}

/// One of `choices`.
pub fn pick<T: Copy>(rng: &mut TestRng, choices: &[T]) -> T {
    *choices.choose(rng).expect("there is a choice")
}
