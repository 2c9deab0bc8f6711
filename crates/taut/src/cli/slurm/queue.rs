//! A folder through which jobs share out numbered items.
//!
//! `items` lists the numbers. A job takes an item by creating `N.claim`, which only one can, and
//! writes its id there. It hands in `N.done`, which appears whole or not at all.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, vec};

use crate::cli::failure::Failure;
use crate::cli::output;

/// A job takes no further item after this long, so that its time limit can be short.
pub const SHIFT: Duration = Duration::from_secs(600);

const PREFIX: &str = "queue-";

/// The submitting side of a queue.
pub struct Queue(PathBuf);

impl Queue {
    /// A queue of `items` in `parent`, under a name that no earlier job knows.
    pub fn create(parent: &Path, items: &BTreeSet<usize>) -> Result<Self, Failure> {
        let made = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent);
        let queue = Self(made.map_err(Failure::at(parent))?.keep());
        output::save(&queue.0.join("items"), |out| {
            items.iter().try_for_each(|item| writeln!(out, "{item}"))
        })?;
        Ok(queue)
    }

    /// The queues that earlier runs left in `parent`.
    pub fn left_in(parent: &Path) -> Result<Vec<Self>, Failure> {
        let names = names(parent)?.into_iter().filter(|name| name.starts_with(PREFIX));
        Ok(names.map(|name| Self(parent.join(name))).collect())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The job that took each of `open`, where one has. It is empty while the job is writing it.
    pub fn claims(&self, open: &BTreeSet<usize>) -> Result<Vec<(usize, String)>, Failure> {
        let claimed = self.with("claim")?.into_iter().filter(|item| open.contains(item));
        claimed.map(|item| Ok((item, read(&file(&self.0, item, "claim"))?))).collect()
    }

    /// Lets another job take `item`.
    pub fn release(&self, item: usize) -> Result<(), Failure> {
        let path = file(&self.0, item, "claim");
        fs::remove_file(&path).map_err(Failure::at(&path))
    }

    /// Hands each result to `keep`, and only then removes it.
    pub fn drain(
        &self,
        mut keep: impl FnMut(usize, &str) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        self.with("done")?.into_iter().try_for_each(|item| {
            let path = file(&self.0, item, "done");
            keep(item, &read(&path)?)?;
            fs::remove_file(&path).map_err(Failure::at(&path))
        })
    }

    /// What a dying job keeps from being removed now, the next run removes.
    pub fn remove(self) {
        let _ = fs::remove_dir_all(self.0);
    }

    /// The items that have a file of `kind`.
    fn with(&self, kind: &str) -> Result<BTreeSet<usize>, Failure> {
        let item = |name: &String| name.strip_suffix(kind)?.strip_suffix('.')?.parse().ok();
        Ok(names(&self.0)?.iter().filter_map(item).collect())
    }
}

/// A job's side of a queue. Its threads may share it.
pub struct Taker {
    folder: PathBuf,
    job: String,
    start: Instant,
    untried: Mutex<vec::IntoIter<usize>>,
}

impl Taker {
    /// Opens the queue in `folder`, whose items must be below `count`.
    pub fn open(folder: &Path, count: usize) -> Result<Self, Failure> {
        let refuse = |cause: &str| Failure::Usage(format!("{}: {cause}", folder.display()));
        let job = env::var("SLURM_JOB_ID").map_err(|_| refuse("this is no Slurm job"))?;
        let list = read(&folder.join("items"))?;
        let items = list.lines().map(|line| line.parse().ok().filter(|&item| item < count));
        let items: Option<Vec<usize>> = items.collect();
        let items = items.ok_or_else(|| refuse("the input has changed since it was submitted"))?;
        let untried = Mutex::new(items.into_iter());
        Ok(Self { folder: folder.to_owned(), job, start: Instant::now(), untried })
    }

    /// Hands in the result of `work` on one item after another, until there is none to take, the
    /// shift is over or `work` has no result.
    pub fn serve(
        &self,
        mut work: impl FnMut(usize) -> Result<Option<String>, Failure>,
    ) -> Result<(), Failure> {
        while self.start.elapsed() < SHIFT
            && let Some(item) = self.take()?
            && let Some(result) = work(item)?
        {
            let path = file(&self.folder, item, "done");
            output::save(&path, |out| out.write_all(result.as_bytes()))?;
        }
        Ok(())
    }

    fn take(&self) -> Result<Option<usize>, Failure> {
        for item in self.untried.lock().expect("no holder panics").by_ref() {
            let path = file(&self.folder, item, "claim");
            match File::create_new(&path).and_then(|mut it| it.write_all(self.job.as_bytes())) {
                Ok(()) => return Ok(Some(item)),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(Failure::at(&path)(error)),
            }
        }
        Ok(None)
    }
}

fn file(folder: &Path, item: usize, kind: &str) -> PathBuf {
    folder.join(format!("{item}.{kind}"))
}

fn read(path: &Path) -> Result<String, Failure> {
    fs::read_to_string(path).map_err(Failure::at(path))
}

fn names(folder: &Path) -> Result<Vec<String>, Failure> {
    let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
    fs::read_dir(folder).and_then(|all| all.map(name).collect()).map_err(Failure::at(folder))
}
