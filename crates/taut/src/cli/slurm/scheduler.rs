//! Slurm's own commands.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use xxhash_rust::xxh3::xxh3_64;

use super::Batch;
use super::queue::SHIFT;
use crate::cli::failure::Failure;
use crate::cli::output;

/// Every job runs this. Paths and names reach it as arguments, so none is ever read as code.
const SCRIPT: &str = r#"#!/bin/sh
exec >>"$1/$SLURM_JOB_ID.log" 2>&1
shift
export RAYON_NUM_THREADS="${SLURM_CPUS_PER_TASK:-1}"
exec "$@"
"#;

/// The minutes that a job gets for starting and for reading its files.
const SPARE_MINUTES: u64 = 5;
/// A year. Slurm refuses limits that are far longer.
const MOST_MINUTES: u64 = 365 * 24 * 60;

/// A job that has not ended.
pub struct Job {
    /// Its `SLURM_JOB_ID`. The waiting jobs of an array share one.
    pub id: String,
    /// Its array and its place there, by which alone scancel knows it.
    place: String,
    pub is_waiting: bool,
}

/// The jobs of one folder.
pub struct Scheduler<'a> {
    batch: &'a Batch<'a>,
    /// It follows from the folder, so a later run finds the jobs of one that was killed.
    name: String,
    script: PathBuf,
    pub logs: PathBuf,
}

impl<'a> Scheduler<'a> {
    /// `folder` is the canonical path of the batch's.
    pub fn new(batch: &'a Batch, folder: &Path) -> Result<Self, Failure> {
        let (script, logs) = (folder.join("job.sh"), folder.join("logs"));
        fs::create_dir_all(&logs).map_err(Failure::at(&logs))?;
        output::save(&script, |out| out.write_all(SCRIPT.as_bytes()))?;
        let name = format!("taut-{:016x}", xxh3_64(folder.as_os_str().as_encoded_bytes()));
        Ok(Self { batch, name, script, logs })
    }

    /// The most jobs that one array may have; 0 if the cluster has no arrays.
    pub fn largest_array(&self) -> Result<usize, Failure> {
        Ok(largest_array(&call(Command::new("scontrol").args(["show", "config"]))?))
    }

    /// Submits `count` jobs that serve `queue`, in arrays of at most `largest`.
    pub fn submit(&self, count: usize, largest: usize, queue: &Path) -> Result<(), Failure> {
        let Batch { cluster, invocation, longest, threads, .. } = self.batch;
        let minutes = SHIFT.saturating_add(*longest).as_secs().div_ceil(60) + SPARE_MINUTES;
        let mut queue_option = OsString::from("--slurm-queue=");
        queue_option.push(queue);
        let again = invocation.again_with(queue_option);
        for first in (0..count).step_by(largest.max(1)) {
            let size = (count - first).min(largest);
            let mut sbatch = Command::new("sbatch");
            // Of two settings the later holds. The user may change these,
            sbatch.args(["--nodes=1", "--ntasks=1", "--output=/dev/null"]);
            sbatch.arg(format!("--time={}", minutes.min(MOST_MINUTES)));
            sbatch.args(threads.map(|threads| format!("--cpus-per-task={threads}")));
            sbatch.args(&cluster.sbatch);
            // but not these. A requeued job would hold on to its item while it waits.
            sbatch.args(["--parsable", "--no-requeue"]).arg(format!("--job-name={}", self.name));
            sbatch.args(size.checked_sub(1).map(|last| format!("--array=0-{last}")));
            sbatch.args([&self.script, &self.logs]).arg(again.get_program()).args(again.get_args());
            let id = call(&mut sbatch)?;
            output::note(format_args!("submitted job {}, of size {}", id.trim(), size.max(1)));
        }
        Ok(())
    }

    /// The user's own jobs for this folder.
    pub fn jobs(&self) -> Result<Vec<Job>, Failure> {
        let mut squeue = Command::new("squeue");
        squeue.args(["--me", "--all", "--array", "--noheader", "--format=%A %i %T", "--name"]);
        let job = |line: &str| {
            let [id, place, state] = Vec::from_iter(line.split_whitespace())[..] else {
                return None;
            };
            Some(Job { id: id.into(), place: place.into(), is_waiting: state == "PENDING" })
        };
        Ok(call(squeue.arg(&self.name))?.lines().filter_map(job).collect())
    }

    /// Cancels them.
    pub fn cancel(&self) -> Result<(), Failure> {
        let places = Vec::from_iter(self.jobs()?.into_iter().map(|job| job.place));
        if !places.is_empty() {
            call(Command::new("scancel").arg("--quiet").args(places))?;
        }
        Ok(())
    }
}

/// What `command` prints.
fn call(command: &mut Command) -> Result<String, Failure> {
    let program = command.get_program().to_string_lossy().into_owned();
    // A user's standing filter would hide jobs that are alive.
    let filters = std::env::vars_os().map(|variable| variable.0).filter(|name| {
        name.to_str().is_some_and(|it| it.starts_with("SQUEUE_") || it.starts_with("SCANCEL_"))
    });
    filters.for_each(|name| _ = command.env_remove(name));
    let ended = command.stdin(Stdio::null()).output().map_err(|error| {
        Failure::Usage(format!("--slurm needs Slurm's commands; cannot start {program}: {error}"))
    })?;
    if !ended.status.success() {
        let cause = String::from_utf8_lossy(&ended.stderr);
        return Err(Failure::Usage(format!("{program} failed: {}", cause.trim())));
    }
    Ok(String::from_utf8_lossy(&ended.stdout).into_owned())
}

/// The limit on arrays in the text of `scontrol show config`.
fn largest_array(configuration: &str) -> usize {
    let limit = |setting: &str| {
        let (name, value) = setting.rsplit_once('=')?;
        let is_limit =
            ["MaxArraySize", "max_array_tasks"].iter().any(|it| name.trim().ends_with(it));
        value.trim().parse().ok().filter(|_| is_limit)
    };
    configuration.split(['\n', ',']).filter_map(limit).min().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lower_of_the_two_limits_on_arrays_holds() {
        let plain = "MaxArraySize            = 1001\nMaxJobCount             = 10\n";
        assert_eq!(largest_array(plain), 1001);
        for parameters in ["max_array_tasks=50,bf_window=9", "bf_window=9,max_array_tasks=50"] {
            assert_eq!(largest_array(&format!("{plain}SchedulerParameters = {parameters}\n")), 50);
        }
    }
}
