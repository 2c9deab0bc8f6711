//! `taut run --slurm`: each item is one instance for one contender.

use std::collections::BTreeSet;
use std::path::Path;
use std::thread;
use std::time::Duration;

use super::Arguments;
use super::attempt::{Answer, Attempt, Runner, Task};
use crate::cli::failure::{Failure, Status};
use crate::cli::slurm::{Batch, Taker, Work};

/// Slurm ends a job by signalling its processes in turn, so the child may die this much sooner.
const SIGNAL_SPREAD: Duration = Duration::from_millis(500);

/// The attempt at each of `tasks`, unless the user interrupted or `decides` held for another.
pub fn gather(
    arguments: &Arguments,
    runner: &Runner,
    tasks: &[Task],
    decides: &dyn Fn(usize, &Attempt) -> bool,
) -> Result<Vec<Option<Attempt>>, Failure> {
    let batch = Batch {
        cluster: &arguments.cluster,
        invocation: runner.invocation,
        interrupt: runner.interrupt,
        folder: arguments.out.join(".slurm"),
        longest: tasks.iter().map(|task| task.timeout).max().unwrap_or_default(),
        threads: arguments.strategy.threads,
    };
    let attempts = Vec::from_iter(tasks.iter().map(|task| runner.recall(task)));
    let is_decided = (attempts.iter().enumerate())
        .any(|(item, attempt)| attempt.as_ref().is_some_and(|attempt| decides(item, attempt)));
    let mut gathered = Gathered { tasks, decides, attempts, is_decided };
    for (item, cause) in batch.run(&mut gathered)? {
        gathered.attempts[item] = Some(Attempt::failed(cause));
    }
    Ok(gathered.attempts)
}

/// The part of a job.
pub fn serve(queue: &Path, runner: &Runner, tasks: &[Task]) -> Result<Status, Failure> {
    Taker::open(queue, tasks.len())?.serve(|item| {
        let attempt = runner.attempt(&tasks[item])?;
        if attempt.as_ref().is_some_and(|attempt| attempt.answer == Answer::Error) {
            thread::sleep(SIGNAL_SPREAD);
        }
        Ok(attempt.filter(|_| !runner.interrupt.happened()).map(|it| it.record(&tasks[item])))
    })?;
    Ok(if runner.interrupt.happened() { Status::Interrupted } else { Status::Done })
}

struct Gathered<'a> {
    tasks: &'a [Task<'a>],
    decides: &'a dyn Fn(usize, &Attempt) -> bool,
    attempts: Vec<Option<Attempt>>,
    is_decided: bool,
}

impl Work for Gathered<'_> {
    fn keep(&mut self, item: Option<usize>, result: &str) -> Result<(), Failure> {
        // Jobs remember their attempts themselves, so what a killed run left has been recalled.
        let Some(item) = item else { return Ok(()) };
        let attempt = self.tasks[item].parse(result).unwrap_or_else(|| {
            Attempt::failed("the job saw other files than this process; were they changed?")
        });
        self.is_decided |= (self.decides)(item, &attempt);
        self.attempts[item] = Some(attempt);
        Ok(())
    }

    fn open(&self) -> BTreeSet<usize> {
        (0..self.tasks.len()).filter(|&item| self.attempts[item].is_none()).collect()
    }

    fn is_decided(&self) -> bool {
        self.is_decided
    }
}
