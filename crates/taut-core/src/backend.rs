//! What a backend is asked, and what it may answer.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::{Conjunction, Deadline, Graph, Interval, NodeId, Region, Witness};

/// Can a run of `graph` on an input in `region` satisfy one of `disjuncts`?
///
/// The graph is read in exact arithmetic. It may be an abstraction, with several runs per input.
#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    /// The network.
    pub graph: &'a Graph,
    /// The box of inputs.
    pub region: &'a Region,
    /// The unsafe set.
    pub disjuncts: &'a [Conjunction],
    /// Ranges for the argument of every activation. A backend may ignore all runs that leave them.
    pub bounds: &'a KnownBounds,
}

/// Ranges for the arguments of a graph's activations.
#[derive(Clone, Debug, Default)]
pub struct KnownBounds(Vec<Vec<Interval>>);

impl KnownBounds {
    /// The range of each argument of the activation `node`, if known.
    pub fn of(&self, node: NodeId) -> Option<&[Interval]> {
        (self.0.get(node.index()).map(Vec::as_slice)).filter(|ranges| !ranges.is_empty())
    }

    /// Records the range of each argument of the activation `node`.
    pub fn set(&mut self, node: NodeId, ranges: Vec<Interval>) {
        if self.0.len() <= node.index() {
            self.0.resize(node.index() + 1, Vec::new());
        }
        self.0[node.index()] = ranges;
    }
}

/// The terms on which a backend works.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// When to give up with [`Answer::Stopped`].
    pub deadline: &'a Deadline,
    /// How many threads the backend may keep busy.
    pub threads: usize,
    /// About the bytes that its open domains may take.
    pub memory: usize,
    /// The seed of all random choices.
    pub seed: u64,
    /// Whether to run attacks beside the complete search.
    pub attack: bool,
    /// Whether the caller takes this input as an [`Answer::Candidate`]. A refusal means that the
    /// input does not violate the property in floats: look for one with more margin.
    pub accepts: &'a (dyn Fn(&[f64]) -> bool + Sync),
    /// Where to count the work done.
    pub counts: &'a Counts,
}

/// Running totals of a search.
#[derive(Debug, Default)]
pub struct Counts {
    domains: AtomicU64,
    candidates: AtomicU64,
    frontier: Mutex<Option<(usize, f64)>>,
    stand_in: OnceLock<String>,
}

impl Counts {
    /// Counts parts of the search space that were bounded.
    pub fn add_domains(&self, count: u64) {
        self.domains.fetch_add(count, Ordering::Relaxed);
    }

    /// Counts an input that was replayed on the original network.
    pub fn add_candidate(&self) {
        self.candidates.fetch_add(1, Ordering::Relaxed);
    }

    /// Records that a backend has handed a query on to the one of this `name`.
    pub fn set_stand_in(&self, name: String) {
        self.stand_in.get_or_init(|| name);
    }

    /// The first backend that was recorded so.
    pub fn stand_in(&self) -> Option<&str> {
        self.stand_in.get().map(String::as_str)
    }

    /// Records how many domains are open, and the lowest bound among them.
    pub fn set_frontier(&self, open: usize, bound: f64) {
        *self.frontier.lock().unwrap_or_else(PoisonError::into_inner) = Some((open, bound));
    }

    /// What [`Counts::set_frontier`] last recorded. A proof needs every bound above zero.
    pub fn frontier(&self) -> Option<(usize, f64)> {
        *self.frontier.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The parts of the search space that were bounded.
    pub fn domains(&self) -> u64 {
        self.domains.load(Ordering::Relaxed)
    }

    /// The inputs that were replayed on the original network.
    pub fn candidates(&self) -> u64 {
        self.candidates.load(Ordering::Relaxed)
    }
}

/// How far a proof can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rigor {
    /// It holds up to the tolerances of a floating-point solver.
    Tolerance,
    /// It holds in exact arithmetic on the model's weights.
    Exact,
}

/// A backend's answer to a [`Query`].
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// No run reaches the unsafe set.
    Proved(Rigor),
    /// An input that [`Search::accepts`] took.
    Candidate(Vec<f64>),
    /// The backend cannot decide, for this reason.
    Unknown(String),
    /// The deadline expired.
    Stopped,
}

/// A decision procedure for queries.
pub trait Backend: Sync {
    /// The name that a report shows.
    fn name(&self) -> String;

    /// Decides `query`.
    fn solve(&self, query: &Query, search: &Search) -> Answer;

    /// How many unstable neurons a first abstraction should keep, if the backend gains from having
    /// the others linearised. One that already branches only where it must gains nothing.
    fn first_neurons(&self) -> Option<usize> {
        None
    }
}

/// The result of verifying a property.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// The property is violated, by this replayed input.
    Sat(Witness),
    /// The property holds.
    Unsat(Rigor),
    /// Neither could be shown, for this reason.
    Unknown(String),
    /// The deadline expired.
    TimedOut,
}
