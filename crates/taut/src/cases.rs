//! A whole property: its cases in parallel, and their reports as one.

use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;
use taut_abstract::Merging;
use taut_core::{Backend, Counts, Deadline, Graph, Property, Rigor, Verdict};

use crate::error::{Error, cases_of};
use crate::refine::verify_case;

/// While more cases are open than there are threads, each gets this long, then this many times
/// as long, and so on. A hard proof then cannot hide an easy counterexample in another case.
const FIRST_SLICE: Duration = Duration::from_secs(2);
const SLICE_GROWTH: u32 = 8;

/// How to shrink the network before a backend sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Abstraction {
    /// Fold stable neurons and share those that are proportional or nearly so. Where the backend
    /// gains from it, also linearise all but the most influential, and refine as needed.
    #[default]
    Auto,
    /// Start from merged groups of neurons, as [`Options::merging`] says, and refine as needed.
    Inn,
    /// Only fold stable neurons and share proportional ones.
    Lossless,
    /// Hand over the network as it was read.
    None,
}

/// How to verify. The threads are those of the current rayon pool.
#[derive(Clone, Debug)]
pub struct Options {
    /// How to shrink the network.
    pub abstraction: Abstraction,
    /// The first groups of [`Abstraction::Inn`].
    pub merging: Merging,
    /// The seed of all random choices.
    pub seed: u64,
    /// Whether to run attacks beside the complete search.
    pub attack: bool,
    /// When to give up.
    pub deadline: Deadline,
    /// Where the work is counted; another thread may read it meanwhile.
    pub counts: Arc<Counts>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            abstraction: Abstraction::Auto,
            merging: Merging::default(),
            seed: 0,
            attack: true,
            deadline: Deadline::default(),
            counts: Arc::default(),
        }
    }
}

/// A verdict and how it was reached.
#[derive(Clone, Debug)]
pub struct Report {
    /// The verdict.
    pub verdict: Verdict,
    /// The backend's name.
    pub backend: String,
    /// How often an abstraction was refined, over all cases.
    pub refinements: usize,
    /// The non-linear neurons of the network.
    pub original_neurons: usize,
    /// Those of the last abstraction; the most over all cases.
    pub abstract_neurons: usize,
}

impl Report {
    /// The report on a case that has not been looked at.
    pub(crate) fn new(graph: &Graph, backend: &dyn Backend) -> Self {
        let neurons = graph.neurons();
        let (verdict, backend) = (Verdict::TimedOut, backend.name());
        Self {
            verdict,
            backend,
            refinements: 0,
            original_neurons: neurons,
            abstract_neurons: neurons,
        }
    }

    /// Takes in the report on another case.
    fn absorb(&mut self, other: Self) {
        let rank = |verdict: &Verdict| match verdict {
            Verdict::Unsat(Rigor::Exact) => 0,
            Verdict::Unsat(Rigor::Tolerance) => 1,
            Verdict::Unknown(_) => 2,
            Verdict::TimedOut => 3,
            Verdict::Sat(_) => 4,
        };
        self.refinements += other.refinements;
        self.abstract_neurons = self.abstract_neurons.max(other.abstract_neurons);
        if rank(&other.verdict) > rank(&self.verdict) {
            self.verdict = other.verdict;
        }
    }
}

/// Decides whether `graph` violates `property`.
pub fn verify(
    graph: &Graph,
    property: &Property,
    backend: &dyn Backend,
    options: &Options,
) -> Result<Report, Error> {
    let (graph, cases) = cases_of(graph, property)?;
    let graph = &*graph;
    let until_violated = options.deadline.child(None);
    let blank = Report::new(graph, backend);
    let mut total =
        Report { verdict: Verdict::Unsat(Rigor::Exact), abstract_neurons: 0, ..blank.clone() };
    let (mut open, mut slice) = (Vec::from_iter(0..cases.count()), FIRST_SLICE);
    while !open.is_empty() {
        let limit = (open.len() > rayon::current_num_threads()).then_some(slice);
        let decide = |&index: &usize| -> Result<Option<Report>, Error> {
            if until_violated.expired() {
                return Ok(Some(Report { abstract_neurons: 0, ..blank.clone() }));
            }
            let Some(case) = cases.get(index)? else { return Ok(None) };
            let report = verify_case(graph, &case, backend, options, &until_violated.child(limit));
            if matches!(report.verdict, Verdict::Sat(_)) {
                until_violated.cancel();
            }
            Ok(Some(report))
        };
        let reports: Vec<_> = open.par_iter().map(decide).collect::<Result<_, _>>()?;
        for (index, report) in std::mem::take(&mut open).into_iter().zip(reports) {
            match report {
                Some(Report { verdict: Verdict::TimedOut, .. }) if !until_violated.expired() => {
                    open.push(index)
                }
                Some(report) => total.absorb(report),
                None => {}
            }
        }
        slice = slice.saturating_mul(SLICE_GROWTH);
    }
    Ok(total)
}
