//! The command behind `cargo xtask soak`.

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;

/// Seeded differential tests of taut against exact arithmetic.
#[derive(Parser)]
struct Arguments {
    /// How many queries to run.
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    queries: u64,
    /// The seed of the first query; the others follow it.
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// How many queries to run at once [default: one for each core].
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Stop after this many failures.
    #[arg(long, value_name = "N", default_value = "10")]
    failures: NonZeroUsize,
}

fn main() -> ExitCode {
    let Arguments { queries, seed, jobs, failures } = Arguments::parse();
    let jobs = jobs.or(std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
    let start = Instant::now();
    let tally = taut_soak::soak(seed..seed.saturating_add(queries), jobs, failures.get());
    print!("{tally}");
    eprintln!("{:.1} s", start.elapsed().as_secs_f64());
    if tally.failures().is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
