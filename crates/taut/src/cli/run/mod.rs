//! `taut run`: benchmarks in VNN-COMP's layout, an instance at a time.

mod attempt;
mod benchmark;
mod cluster;
mod contender;
mod page;
mod parts;
mod process;
mod results;
mod score;
mod sheet;
mod tally;
mod tool;

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use self::attempt::{Attempt, Runner, Task};
use self::benchmark::{Benchmark, Instance};
use self::contender::Contender;
use self::parts::Parts;
use self::tally::Tally;
use self::tool::Tool;
use crate::cli::arguments::{Backends, Strategy, seconds};
use crate::cli::failure::{Failure, Status};
use crate::cli::launcher::Invocation;
use crate::cli::slurm::Cluster;
use crate::cli::watchdog::Interrupt;
use crate::cli::{output, report};

#[derive(Args)]
pub struct Arguments {
    /// Folders that hold an instances.csv, or such files themselves
    #[arg(value_name = "DIR", required_unless_present = "default_benchmark")]
    benchmarks: Vec<PathBuf>,
    /// The folder to run when none is named; for `cargo xtask vnncomp`
    #[arg(long, hide = true)]
    default_benchmark: Option<PathBuf>,
    /// Where results.csv and the counterexamples go
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// Give no instance longer than this
    #[arg(long, alias = "timeout", value_name = "SECONDS", value_parser = seconds)]
    max_timeout: Option<Duration>,
    /// The backend of rows that name none; repeat the option to compare backends on every row
    #[arg(long, value_name = "NAME")]
    backend: Vec<Backends>,
    /// Also run another verifier that has the VNN-LIB standard's command line; may be repeated
    #[arg(long, value_name = "[NAME=]COMMAND")]
    tool: Vec<Tool>,
    #[command(flatten)]
    strategy: Strategy,
    /// Apply the clamping and scaling in NNet files
    #[arg(long, alias = "normalize")]
    normalise: bool,
    /// Run every instance again, instead of resuming
    #[arg(long)]
    fresh: bool,
    /// Also write a web page with the totals, a cactus plot and a table of all instances
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    cluster: Cluster,
}

/// Runs every instance with every contender. Prints the scores, or the verdict of a split query.
pub fn main(arguments: &Arguments, invocation: &Invocation) -> Result<Status, Failure> {
    arguments.strategy.abstraction()?;
    let interrupt = Interrupt::listen()?;
    let instances = read_instances(arguments)?;
    let parts = Parts::find(arguments)?;
    let contenders = Contender::all(arguments, &instances)?;
    let normalises = arguments.normalise || parts.as_ref().is_some_and(|it| it.manifest.normalise);
    let runner = runner(arguments, normalises, invocation, &interrupt)?;
    let tasks = Vec::from_iter(instances.iter().flat_map(|instance| {
        contenders.iter().map(|contender| runner.task(instance, contender.verifier_for(instance)))
    }));
    if let Some(queue) = &arguments.cluster.slurm_queue {
        return cluster::serve(queue, &runner, &tasks);
    }

    // A split query has one contender, so its tasks are its instances.
    let decides = |row: usize, attempt: &Attempt| {
        parts.as_ref().is_some_and(|parts| parts.is_violated_by(&instances[row], attempt))
    };
    parts.iter().try_for_each(|_| Parts::forget(&arguments.out))?;
    let gather = || cluster::gather(arguments, &runner, &tasks, &decides);
    let gathered = arguments.cluster.slurm.then(gather).transpose()?;
    let mut tally = Tally::new(&contenders)?;
    let (bar, mut is_decided) = (progress_bar(instances.len()), false);
    for (row, instance) in instances.iter().enumerate() {
        bar.set_message(format!("{} {}", instance.category, instance.name));
        let own = row * contenders.len()..(row + 1) * contenders.len();
        let attempts = match &gathered {
            Some(gathered) => gathered[own].iter().cloned().collect(),
            None if is_decided || interrupt.happened() => None,
            None => attempt_here(&runner, &tasks[own])?,
        };
        let Some(attempts) = attempts else { continue };
        is_decided |= decides(row, &attempts[0]);
        let (line, is_remarkable) = tally.add(instance, attempts)?;
        // A log gets every instance; a terminal, which has the bar, only those to look into.
        if is_remarkable || bar.is_hidden() {
            bar.suspend(|| output::note(line));
        }
        bar.inc(1);
    }
    bar.finish_and_clear();

    let (finished, all) = (tally.rows.len(), instances.len());
    let is_whole = is_decided || finished == all;
    let combined = parts.filter(|_| is_whole).map(|parts| parts.combine(&tally.rows));
    let status = match &combined {
        Some(combined) => combined.announce(&arguments.out)?,
        None => {
            output::print(|out| tally.scores.write_table(out)).map(|()| tally.scores.status())?
        }
    };
    tally.close(is_whole)?;
    if let Some(path) = &arguments.report {
        report::write(path, &page::page(&tally, all, &runner.options, combined.as_ref()))?;
    }
    if !is_whole {
        output::note(format_args!("interrupted after {finished} of {all}; run again to resume"));
    }
    Ok(if is_whole { status } else { Status::Interrupted })
}

/// The attempt at each of `tasks`, recalled or made on this machine. `None` after Ctrl-C.
fn attempt_here(runner: &Runner, tasks: &[Task]) -> Result<Option<Vec<Attempt>>, Failure> {
    let attempt =
        |task| runner.recall(task).map_or_else(|| runner.attempt(task), |it| Ok(Some(it)));
    tasks.iter().map(attempt).collect()
}

fn read_instances(arguments: &Arguments) -> Result<Vec<Instance>, Failure> {
    let named = Some(&arguments.benchmarks[..]).filter(|paths| !paths.is_empty());
    let paths = named.unwrap_or(arguments.default_benchmark.as_slice());
    let benchmarks = paths.iter().map(|path| Benchmark::read(path));
    let benchmarks = benchmarks.collect::<Result<Vec<_>, _>>()?;
    refuse_repeats("benchmark", benchmarks.iter().map(|benchmark| &benchmark.category), "")?;
    Ok(benchmarks.into_iter().flat_map(|benchmark| benchmark.instances).collect())
}

fn refuse_repeats<'a>(
    kind: &str,
    mut names: impl Iterator<Item = &'a String>,
    advice: &str,
) -> Result<(), Failure> {
    let mut seen = HashSet::new();
    names.find(|&name| !seen.insert(name)).map_or(Ok(()), |name| {
        Err(Failure::Usage(format!(
            "the {kind} `{name}` comes twice, and its results would clash{advice}"
        )))
    })
}

fn runner<'a>(
    arguments: &Arguments,
    normalises: bool,
    invocation: &'a Invocation,
    interrupt: &'a Interrupt,
) -> Result<Runner<'a>, Failure> {
    let memory = arguments.out.join(".attempts");
    fs::create_dir_all(&memory).map_err(Failure::at(&memory))?;
    let mut options = arguments.strategy.to_words();
    options.extend(normalises.then(|| "--normalise".to_owned()));
    Ok(Runner {
        invocation,
        memory,
        options,
        max_timeout: arguments.max_timeout,
        fresh: arguments.fresh,
        interrupt,
        weights: Default::default(),
    })
}

fn progress_bar(length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed_precise} {wide_msg}")
        .expect("the template is valid");
    let bar = ProgressBar::new(length as u64).with_style(style);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(500));
    }
    bar
}
