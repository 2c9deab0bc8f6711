//! `taut robust --slurm`: each item is one sample, at all radii.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::path::Path;

use super::Job;
use crate::cli::failure::{Failure, Status};
use crate::cli::launcher::Invocation;
use crate::cli::output;
use crate::cli::slurm::{Batch, Taker, Work};
use crate::cli::watchdog::Interrupt;
use crate::robust::{Robustness, largest_radius, map_in_parallel};

impl Job<'_> {
    /// Has jobs fill the journal.
    pub(super) fn gather(&self, invocation: &Invocation) -> Result<Status, Failure> {
        let arguments = self.arguments;
        let results = arguments.results.as_ref().ok_or_else(|| {
            Failure::Usage("--slurm needs --results FILE, in a folder that the nodes share".into())
        })?;
        // A sample takes longest if every query runs out of time.
        let mut queries = 0;
        let Ok(()) = self.ask(|_| {
            queries += 1;
            Ok::<_, Infallible>(Robustness::TimedOut)
        });
        let batch = Batch {
            cluster: &arguments.cluster,
            invocation,
            interrupt: &Interrupt::listen()?,
            folder: results.with_added_extension("slurm"),
            longest: arguments.timeout.saturating_mul(queries),
            threads: arguments.threads,
        };
        let lost = batch.run(&mut &*self)?;
        for (sample, cause) in &lost {
            output::note(format_args!("error: sample {sample} counts as undecided: {cause}"));
        }
        if batch.interrupt.happened() {
            output::note("interrupted; run again to resume");
            return Ok(Status::Interrupted);
        }
        Ok(if lost.is_empty() { Status::Done } else { Status::BadInput })
    }

    /// The part of a job. It only reads the journal's file: lines that several machines append to
    /// one file may overwrite each other.
    pub(super) fn serve(&self, queue: &Path) -> Result<Status, Failure> {
        let taker = Taker::open(queue, self.count)?;
        let lines_of = |sample: usize| {
            let known = self.journal.count(sample);
            self.ask(|epsilon| self.decide(sample, epsilon))?;
            Ok(Some(self.journal.lines_after(sample, known)))
        };
        map_in_parallel(self.threads(), self.threads(), |_| taker.serve(lines_of))?;
        Ok(Status::Done)
    }

    /// Puts the questions that the command has for a sample to `decide`.
    fn ask<E>(&self, mut decide: impl FnMut(f64) -> Result<Robustness, E>) -> Result<(), E> {
        match self.limit {
            Some(limit) => largest_radius(limit, decide).map(drop),
            None => self.arguments.epsilon.iter().try_for_each(|&it| decide(it).map(drop)),
        }
    }
}

impl Work for &Job<'_> {
    fn keep(&mut self, _: Option<usize>, lines: &str) -> Result<(), Failure> {
        self.journal.merge(lines)
    }

    fn open(&self) -> BTreeSet<usize> {
        let is_open = |&sample: &usize| {
            self.ask(|epsilon| self.recall(sample, epsilon).ok_or(())).is_err()
                && self.classifier.is_correct(sample)
        };
        (0..self.count).filter(is_open).collect()
    }
}
