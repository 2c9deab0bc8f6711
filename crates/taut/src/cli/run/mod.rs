//! `taut run`: benchmarks in VNN-COMP's layout, an instance at a time.

mod attempt;
mod benchmark;
mod results;
mod score;
mod sheet;

use std::collections::HashSet;
use std::fs;
use std::iter::zip;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use self::attempt::{Answer, Attempt, Runner};
use self::benchmark::{Benchmark, Instance};
use self::results::Results;
use self::score::Scores;
use crate::cli::arguments::{Backends, Strategy, seconds};
use crate::cli::failure::{Failure, Status};
use crate::cli::watchdog::Interrupt;
use crate::cli::{Launcher, output};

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
    #[command(flatten)]
    strategy: Strategy,
    /// Apply the clamping and scaling in NNet files
    #[arg(long, alias = "normalize")]
    normalise: bool,
    /// Run every instance again, instead of resuming
    #[arg(long)]
    fresh: bool,
}

/// One side of a comparison, or the only one.
struct Contender {
    backend: Backends,
    /// Whether a row's own backend replaces `backend`.
    yields_to_rows: bool,
    results: Results,
}

impl Contender {
    fn backend_for<'a>(&'a self, instance: &'a Instance) -> &'a Backends {
        instance.backend.as_ref().filter(|_| self.yields_to_rows).unwrap_or(&self.backend)
    }
}

/// Runs every instance with every contender, then prints the scores.
pub fn main(arguments: &Arguments, launcher: &Launcher) -> Result<Status, Failure> {
    arguments.strategy.abstraction()?;
    let interrupt = Interrupt::listen()?;
    let benchmarks = read_benchmarks(arguments)?;
    let instances: Vec<(&str, &Instance)> = (benchmarks.iter())
        .flat_map(|benchmark| benchmark.instances.iter().map(|one| (&*benchmark.category, one)))
        .collect();
    let mut contenders = contenders(arguments, &instances)?;
    let runner = runner(arguments, launcher, &interrupt)?;

    let bar = progress_bar(instances.len());
    let (mut scores, mut reused, mut finished) = (Scores::default(), 0, 0);
    'instances: for &(category, instance) in &instances {
        bar.set_message(format!("{category} {}", instance.name));
        let mut attempts = Vec::new();
        for contender in &mut contenders {
            match runner.attempt(instance, contender.backend_for(instance))? {
                Some(attempt) if !interrupt.happened() => {
                    contender.results.record(category, instance, &attempt)?;
                    attempts.push(attempt);
                }
                _ => break 'instances,
            }
        }
        let mut remarks = Vec::new();
        let mut remarkable = score::disagree(&attempts);
        for (contender, attempt) in zip(&contenders, &attempts) {
            let wrong = score::is_wrong(attempt.answer, instance.expected, &attempts);
            scores.add(category, &contender.backend.to_string(), attempt, wrong);
            remarks.push(remark(contender.backend_for(instance), attempt, wrong));
            remarkable |= wrong || !matches!(attempt.answer, Answer::Sat | Answer::Unsat);
            reused += usize::from(attempt.reused);
        }
        if score::disagree(&attempts) {
            remarks.push("DISAGREEMENT".into());
        }
        // A log gets every instance; a terminal, which has the bar, only those to look into.
        if remarkable || bar.is_hidden() {
            let line = format!("{category} {}: {}", instance.name, remarks.join(" | "));
            bar.suspend(|| output::note(line));
        }
        bar.inc(1);
        finished += 1;
    }
    bar.finish_and_clear();

    output::print(|out| scores.write_table(out))?;
    if reused > 0 {
        output::note(format_args!("reused from earlier runs: {reused}; --fresh runs them again"));
    }
    for contender in &contenders {
        output::note(format_args!("wrote {}", contender.results.path().display()));
    }
    Ok(if finished < instances.len() {
        let all = instances.len();
        output::note(format_args!("interrupted after {finished} of {all}; run again to resume"));
        Status::Interrupted
    } else if scores.any_wrong() {
        Status::Unexpected
    } else if scores.any_error() {
        Status::BadInput
    } else {
        Status::Done
    })
}

fn read_benchmarks(arguments: &Arguments) -> Result<Vec<Benchmark>, Failure> {
    let named = Some(&arguments.benchmarks[..]).filter(|paths| !paths.is_empty());
    let paths = named.unwrap_or(arguments.default_benchmark.as_slice());
    let benchmarks = paths.iter().map(|path| Benchmark::read(path));
    let benchmarks = benchmarks.collect::<Result<Vec<_>, _>>()?;
    refuse_repeats("benchmark", benchmarks.iter().map(|benchmark| benchmark.category.clone()))?;
    Ok(benchmarks)
}

/// Checks that every backend in use is compiled in, and only then touches the results.
fn contenders(
    Arguments { backend: named, out, .. }: &Arguments,
    instances: &[(&str, &Instance)],
) -> Result<Vec<Contender>, Failure> {
    refuse_repeats("backend", named.iter().map(Backends::to_string))?;
    let alone = named.len() <= 1;
    let of_rows = instances.iter().filter(|_| alone).filter_map(|(_, one)| one.backend.as_ref());
    for backend in named.iter().chain(of_rows) {
        crate::backend(&backend.0)?;
    }
    let backends = if named.is_empty() { vec![Backends::default()] } else { named.clone() };
    let contenders = backends.into_iter().map(|backend| {
        let folder = if alone { out.clone() } else { out.join(backend.to_string()) };
        Ok(Contender { backend, yields_to_rows: alone, results: Results::create(&folder)? })
    });
    contenders.collect()
}

fn refuse_repeats(kind: &str, mut names: impl Iterator<Item = String>) -> Result<(), Failure> {
    let mut seen = HashSet::new();
    names.find(|name| !seen.insert(name.clone())).map_or(Ok(()), |name| {
        Err(Failure::Usage(format!("the {kind} `{name}` comes twice, and its results would clash")))
    })
}

fn runner<'a>(
    arguments: &Arguments,
    launcher: &'a Launcher,
    interrupt: &'a Interrupt,
) -> Result<Runner<'a>, Failure> {
    let memory = arguments.out.join(".attempts");
    fs::create_dir_all(&memory).map_err(Failure::at(&memory))?;
    let mut options = arguments.strategy.to_words();
    options.extend(arguments.normalise.then(|| "--normalise".to_owned()));
    Ok(Runner {
        launcher,
        memory,
        options,
        max_timeout: arguments.max_timeout,
        fresh: arguments.fresh,
        interrupt,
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

fn remark(backend: &Backends, attempt: &Attempt, wrong: bool) -> String {
    let addition = match attempt.answer {
        _ if wrong => " WRONG".to_owned(),
        Answer::Unknown | Answer::Error => format!(" ({})", attempt.detail),
        _ => String::new(),
    };
    format!("{backend} {} {:.3} s{addition}", attempt.answer.word(), attempt.seconds)
}
