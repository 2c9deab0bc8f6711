//! The user's side: keeping jobs in Slurm's queue until every item has a result or is given up.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use super::Cluster;
use super::queue::Queue;
use super::scheduler::{Job, Scheduler};
use crate::cli::failure::Failure;
use crate::cli::launcher::Invocation;
use crate::cli::watchdog::{Interrupt, TICK};
use crate::cli::{data, output};

/// How many jobs may die on one item, and how many submissions in a row may come to nothing.
const TRIES: usize = 3;
/// How many times in a row Slurm may fail to list the jobs.
const SILENCES: usize = 10;
/// The pause between two looks is a tenth of the time so far, within these limits.
const PAUSE: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(30)];

/// What the results of the jobs are for.
pub trait Work {
    /// Takes in the result of `item`. One that a killed run left behind comes without its number.
    fn keep(&mut self, item: Option<usize>, result: &str) -> Result<(), Failure>;

    /// The items that need a job. It is asked once, after the results left behind.
    fn open(&self) -> BTreeSet<usize>;

    /// Whether the items that are still open have ceased to matter.
    fn is_decided(&self) -> bool {
        false
    }
}

/// The terms on which some [`Work`] is done.
pub struct Batch<'a> {
    pub cluster: &'a Cluster,
    pub invocation: &'a Invocation,
    pub interrupt: &'a Interrupt,
    /// Where the queue and the logs go, on a file system that the nodes share.
    pub folder: PathBuf,
    /// The most time that one item may take.
    pub longest: Duration,
    pub threads: Option<u16>,
}

impl Batch<'_> {
    /// Has jobs do `work`, until it is done or decided or the user interrupts, and then cancels
    /// those that remain. Returns why each item that was given up has no result.
    pub fn run(&self, work: &mut impl Work) -> Result<Vec<(usize, String)>, Failure> {
        let folder = fs::create_dir_all(&self.folder).and_then(|()| self.folder.canonicalize());
        let folder = folder.map_err(Failure::at(&self.folder))?;
        let _lock = lock(&folder)?;
        let scheduler = Scheduler::new(self, &folder)?;
        scheduler.cancel()?;
        for queue in Queue::left_in(&folder)? {
            queue.drain(|_, result| work.keep(None, result))?;
            queue.remove();
        }
        let open = work.open();
        if open.is_empty() || work.is_decided() {
            return Ok(Vec::new());
        }
        let mut watch = Watch {
            largest_array: scheduler.largest_array()?,
            queue: Queue::create(&folder, &open)?,
            scheduler,
            open,
            deaths: HashMap::new(),
            lost: Vec::new(),
            barren: 0,
        };
        let watched = watch.until_done(self, work);
        if let Err(failure) = watch.scheduler.cancel() {
            output::note(format_args!("warning: jobs may be left running: {failure}"));
        }
        watch.collect(work)?;
        watch.queue.remove();
        remove_empty_files(&watch.scheduler.logs);
        watched.map(|()| watch.lost)
    }
}

struct Watch<'a> {
    scheduler: Scheduler<'a>,
    largest_array: usize,
    queue: Queue,
    /// The items that have no result and are not given up.
    open: BTreeSet<usize>,
    deaths: HashMap<usize, usize>,
    lost: Vec<(usize, String)>,
    /// The submissions since a job last handed in a result or died on an item.
    barren: usize,
}

impl Watch<'_> {
    fn until_done(&mut self, batch: &Batch, work: &mut impl Work) -> Result<(), Failure> {
        let (start, all, mut silences) = (Instant::now(), self.open.len(), 0);
        let bar = data::progress_bar(all).with_finish(indicatif::ProgressFinish::AndClear);
        loop {
            // In this order, a claim with neither a job nor a result is one whose job has died.
            let claims = self.queue.claims(&self.open)?;
            let jobs = self.scheduler.jobs();
            self.collect(work)?;
            if self.open.is_empty() || work.is_decided() || batch.interrupt.happened() {
                return Ok(());
            }
            silences = if jobs.is_ok() { 0 } else { silences + 1 };
            bar.set_position((all - self.open.len()) as u64);
            bar.suspend(|| match jobs {
                Ok(jobs) => {
                    let held = self.release_the_dead(claims, &jobs)?;
                    self.top_up(self.open.len() - held, &jobs, batch.cluster.jobs())
                }
                Err(failure) if silences >= SILENCES => Err(failure),
                Err(_) => Ok(()),
            })?;
            let wake = Instant::now() + (start.elapsed() / 10).clamp(PAUSE[0], PAUSE[1]);
            while Instant::now() < wake && !batch.interrupt.happened() {
                thread::sleep(TICK);
            }
        }
    }

    fn collect(&mut self, work: &mut impl Work) -> Result<(), Failure> {
        self.queue.drain(|item, result| {
            self.barren = 0;
            if self.open.remove(&item) { work.keep(Some(item), result) } else { Ok(()) }
        })
    }

    /// Frees or gives up the items of jobs that have died. Returns how many are in living hands.
    fn release_the_dead(
        &mut self,
        claims: Vec<(usize, String)>,
        jobs: &[Job],
    ) -> Result<usize, Failure> {
        let mut held = 0;
        for (item, id) in claims {
            if !self.open.contains(&item) {
                continue;
            } else if jobs.iter().any(|job| job.id == id || (id.is_empty() && !job.is_waiting)) {
                held += 1;
                continue;
            }
            self.barren = 0;
            let deaths = self.deaths.entry(item).or_default();
            *deaths += 1;
            if *deaths < TRIES {
                output::note(format_args!("job {id} ended without a result; trying again"));
                self.queue.release(item)?;
            } else {
                self.open.remove(&item);
                let logs = self.scheduler.logs.display();
                let cause = format!("{TRIES} jobs died on it, last job {id}; see sacct and {logs}");
                self.lost.push((item, cause));
            }
        }
        Ok(held)
    }

    /// Submits a job for each of the `free` items that has none waiting, up to `most` in all.
    fn top_up(&mut self, free: usize, jobs: &[Job], most: usize) -> Result<(), Failure> {
        let waiting = jobs.iter().filter(|job| job.is_waiting).count();
        let count = free.saturating_sub(waiting).min(most.saturating_sub(jobs.len()));
        if count == 0 || (self.barren >= TRIES && !jobs.is_empty()) {
            return Ok(());
        } else if self.barren >= TRIES {
            return Err(Failure::Usage(format!(
                "the jobs end without doing any work; the nodes must see taut, its input and its \
                 output under the same paths as here. Their logs are in {}",
                self.scheduler.logs.display()
            )));
        }
        self.barren += 1;
        match self.scheduler.submit(count, self.largest_array, self.queue.path()) {
            // A limit on the user's jobs may leave room for fewer, and those can do it all.
            Err(failure) if self.scheduler.jobs().is_ok_and(|jobs| !jobs.is_empty()) => {
                output::note(format_args!("warning: {failure}"));
                Ok(())
            }
            result => result,
        }
    }
}

/// Keeps a second run from cancelling this one's jobs, on file systems that have locks.
fn lock(folder: &Path) -> Result<File, Failure> {
    let path = folder.join("lock");
    let file = File::create(&path).map_err(Failure::at(&path))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            Err(Failure::Usage(format!("another run of taut is using {}", folder.display())))
        }
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

/// Tidying, which is not worth a failure.
fn remove_empty_files(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.metadata().is_ok_and(|facts| facts.len() == 0) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
