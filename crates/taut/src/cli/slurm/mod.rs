//! Work spread over a Slurm cluster, through a shared file system.
//!
//! The user's process lists the open items in a [queue](queue) and submits jobs. Each job runs the
//! user's own command line again and takes one item after another, so quick items share a job.

mod queue;
mod scheduler;
mod watch;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;

pub use self::queue::Taker;
pub use self::watch::{Batch, Work};

/// How many jobs may be queued or running, unless the user says.
const JOBS: u32 = 16;

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct Cluster {
    /// Do the work in Slurm jobs, and wait for them
    #[arg(long)]
    pub slurm: bool,
    /// The most jobs at a time [default: 16]
    #[arg(long, value_name = "N", requires = "slurm")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    jobs: Option<u32>,
    /// An option for sbatch, such as --sbatch=--partition=short; may be repeated
    #[arg(long, value_name = "OPTION", requires = "slurm", allow_hyphen_values = true)]
    #[arg(value_parser = sbatch_option)]
    sbatch: Vec<OsString>,
    /// Be a job, and take items from the queue in this folder
    #[arg(long, hide = true)]
    pub slurm_queue: Option<PathBuf>,
}

impl Cluster {
    fn jobs(&self) -> usize {
        self.jobs.unwrap_or(JOBS) as usize
    }
}

/// sbatch would take any other word for the script to run.
fn sbatch_option(text: &str) -> Result<OsString, &'static str> {
    match text.starts_with('-') && !text.trim_matches('-').is_empty() {
        true => Ok(text.into()),
        false => Err("expected one option with its value, such as --partition=short"),
    }
}
