//! What came of verifying.

use taut_core::{Backend, Graph, Rigor, Verdict};

use crate::{Arithmetic, Options};

/// One abstraction that a backend was given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Round {
    /// Its non-linear neurons.
    pub neurons: usize,
    /// The least lower bound of its open disjuncts before the search. A proof needs it above zero.
    pub bound: f64,
    /// The time that the backend took on it.
    pub seconds: f64,
}

/// A verdict and how it was reached.
#[derive(Clone, Debug)]
pub struct Report {
    /// The verdict.
    pub verdict: Verdict,
    /// The runs that a proof covers.
    pub arithmetic: Arithmetic,
    /// The backend's name.
    pub backend: String,
    /// How often an abstraction was refined, over all cases.
    pub refinements: usize,
    /// The non-linear neurons of the network.
    pub original_neurons: usize,
    /// Those of the last abstraction; the most over all cases.
    pub abstract_neurons: usize,
    /// The abstractions of the case that took longest. None if bounds or an attack settled all.
    pub rounds: Vec<Round>,
}

impl Report {
    /// The report on a case that has not been looked at.
    pub(crate) fn new(graph: &Graph, backend: &dyn Backend, options: &Options) -> Self {
        let neurons = graph.neurons();
        let (verdict, backend) = (Verdict::TimedOut, backend.name());
        Self {
            verdict,
            arithmetic: options.arithmetic.unwrap_or(Arithmetic::Real),
            backend,
            rounds: Vec::new(),
            refinements: 0,
            original_neurons: neurons,
            abstract_neurons: neurons,
        }
    }

    /// Takes in the report on another case.
    pub(crate) fn absorb(&mut self, other: Self) {
        let rank = |verdict: &Verdict| match verdict {
            Verdict::Unsat(Rigor::Exact) => 0,
            Verdict::Unsat(Rigor::Tolerance) => 1,
            Verdict::Unknown(_) => 2,
            Verdict::TimedOut => 3,
            Verdict::Sat(_) => 4,
        };
        self.refinements += other.refinements;
        self.abstract_neurons = self.abstract_neurons.max(other.abstract_neurons);
        let seconds = |rounds: &[Round]| rounds.iter().map(|round| round.seconds).sum::<f64>();
        if seconds(&other.rounds) > seconds(&self.rounds) {
            self.rounds = other.rounds;
        }
        if rank(&other.verdict) > rank(&self.verdict) {
            self.verdict = other.verdict;
        }
    }
}
