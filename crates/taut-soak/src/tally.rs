//! Counting outcomes, and the report.

use std::collections::BTreeMap;
use std::fmt;
use std::iter::Sum;

use taut::Verdict;

use crate::checks::Trial;
use crate::query::{Subject, Truth};
use crate::routes::Outcome;

/// The outcomes of some trials.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    /// All trials.
    pub queries: u64,
    /// Those whose property is known to be violated, so that a false proof would show.
    pub violated: u64,
    /// Proofs.
    pub unsat: u64,
    /// Witnesses.
    pub sat: u64,
    /// Blind searches that ended at a candidate.
    pub candidate: u64,
    /// Searches that gave up, mostly because the margin is within rounding.
    pub unknown: u64,
    /// Searches that were stopped.
    pub stopped: u64,
    /// Proofs of a violated property that hold within a solver's tolerances.
    pub tolerated: u64,
    /// Trials that failed a check.
    pub failed: u64,
}

impl Counts {
    const HEADINGS: [&str; 9] = [
        "queries",
        "violated",
        "unsat",
        "sat",
        "candidate",
        "unknown",
        "stopped",
        "tolerated",
        "failed",
    ];

    fn columns(&mut self) -> [&mut u64; 9] {
        let Self { queries, violated, unsat, sat, candidate, unknown, stopped, tolerated, failed } =
            self;
        [queries, violated, unsat, sat, candidate, unknown, stopped, tolerated, failed]
    }

    fn add(&mut self, mut other: Self) {
        self.columns().into_iter().zip(other.columns()).for_each(|(sum, part)| *sum += *part);
    }
}

/// A trial that failed a check.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The seed that repeats it.
    pub seed: u64,
    /// What was wrong, with the query and the setup.
    pub report: String,
}

/// The outcomes of a soak, which print as tables.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// By table and row.
    rows: BTreeMap<(&'static str, String), Counts>,
    failures: Vec<Failure>,
}

impl Tally {
    pub(crate) fn record(&mut self, seed: u64, family: &str, trial: &Trial, fault: Option<String>) {
        let Trial { query, setup, outcome } = trial;
        let is_violated = matches!(query.truth, Truth::Violated | Truth::ClearlyViolated);
        let mut counts = Counts { queries: 1, violated: is_violated.into(), ..Counts::default() };
        *match outcome {
            _ if fault.is_some() => &mut counts.failed,
            Outcome::Verdict(Verdict::Unsat(_)) if is_violated => &mut counts.tolerated,
            Outcome::Verdict(Verdict::Unsat(_)) | Outcome::Certified | Outcome::Uncertified(_) => {
                &mut counts.unsat
            }
            Outcome::Verdict(Verdict::Sat(_)) => &mut counts.sat,
            Outcome::Verdict(Verdict::Unknown(_)) | Outcome::Error(_) => &mut counts.unknown,
            Outcome::Verdict(Verdict::TimedOut) => &mut counts.stopped,
            Outcome::Candidate => &mut counts.candidate,
        } = 1;
        let is_blind = setup.is_blind && matches!(query.subject, Subject::Single(..));
        let route = match outcome {
            Outcome::Certified | Outcome::Uncertified(_) => "certified",
            _ if is_blind => "blind",
            _ => "whole",
        };
        for row in [
            ("abstraction", format!("{:?}", setup.abstraction).to_lowercase()),
            ("arithmetic", if setup.covers_floats { "floats" } else { "real" }.into()),
            ("backend", setup.solver.to_string()),
            ("family", family.into()),
            ("route", route.into()),
            ("total", "all".into()),
        ] {
            self.rows.entry(row).or_default().add(counts);
        }
        self.failures.extend(fault.map(|fault| {
            let (question, truth) = (&query.question, query.truth);
            Failure {
                seed,
                report: format!("{fault}\n  {family}: {question}, {truth:?}\n  {setup:?}"),
            }
        }));
    }

    /// The name and the outcomes of each family of queries.
    pub fn families(&self) -> impl Iterator<Item = (&str, Counts)> {
        let rows = self.rows.iter().filter(|((table, _), _)| *table == "family");
        rows.map(|((_, name), counts)| (name.as_str(), *counts))
    }

    /// The trials that failed a check, by ascending seed.
    pub fn failures(&self) -> &[Failure] {
        &self.failures
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut all = Self::default();
        for Self { rows, failures } in parts {
            rows.into_iter().for_each(|(row, counts)| all.rows.entry(row).or_default().add(counts));
            all.failures.extend(failures);
        }
        all.failures.sort_by_key(|failure| failure.seed);
        all
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut current = "";
        for (&(table, ref name), &(mut counts)) in &self.rows {
            if std::mem::replace(&mut current, table) != table {
                write!(out, "\n{table:<12}")?;
                Counts::HEADINGS.iter().try_for_each(|heading| write!(out, "{heading:>10}"))?;
                writeln!(out)?;
            }
            write!(out, "{name:<12}")?;
            counts.columns().iter().try_for_each(|count| write!(out, "{count:>10}"))?;
            writeln!(out)?;
        }
        for Failure { seed, report } in &self.failures {
            writeln!(out, "\nseed {seed}: {report}")?;
            writeln!(out, "  repeat with: cargo xtask soak --seed {seed} --queries 1")?;
        }
        Ok(())
    }
}
