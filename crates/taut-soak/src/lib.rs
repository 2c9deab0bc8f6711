//! Seeded differential tests of taut against exact arithmetic.
//!
//! A seed gives a query whose truth is known by other means, and a setup that decides it. Every
//! check then judges the outcome. Consecutive seeds ask different questions of one network, since
//! its exact maximum costs more than a query; a seed alone still gives the same trial.

mod checks;
mod families;
mod landscape;
mod query;
mod routes;
mod setup;
mod tally;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use taut_testkit::rng;

use crate::checks::{CHECKS, Trial};
use crate::families::Family;
use crate::routes::Runner;
use crate::setup::Setup;
pub use crate::tally::{Counts, Failure, Tally};

/// The consecutive seeds that share a network.
const GROUP: u64 = 8;

/// Runs the trial of each of `seeds` on `jobs` threads, and stops early after `most_failures`.
pub fn soak(seeds: Range<u64>, jobs: NonZeroUsize, most_failures: usize) -> Tally {
    let (next_group, failures) = (AtomicU64::new(seeds.start / GROUP), AtomicUsize::new(0));
    let work = || {
        let (runner, mut tally) = (Runner::new(), Tally::default());
        loop {
            let group = next_group.fetch_add(1, Relaxed);
            let first = group.saturating_mul(GROUP);
            if first >= seeds.end {
                return tally;
            }
            let family = Family::of(group);
            let source = (family.source)(group);
            for seed in first.max(seeds.start)..first.saturating_add(GROUP).min(seeds.end) {
                if failures.load(Relaxed) >= most_failures {
                    return tally;
                }
                let rng = &mut rng(seed);
                let query = &source(rng);
                let setup = &Setup::random(rng, family.suits_solvers, query.needs_floats);
                let outcome = &runner.decide(query, setup);
                let trial = Trial { query, setup, outcome };
                let fault = CHECKS.iter().find_map(|check| check(&trial).err());
                failures.fetch_add(fault.iter().count(), Relaxed);
                tally.record(seed, family.name, &trial, fault);
            }
        }
    };
    std::thread::scope(|scope| {
        let workers = Vec::from_iter((0..jobs.get()).map(|_| scope.spawn(work)));
        workers.into_iter().map(|worker| worker.join().expect("no generator panics")).sum()
    })
}
