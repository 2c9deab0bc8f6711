//! `taut check`: a stored certificate or witness, against its query and models.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::{ArgGroup, Args};

use crate::cli::arguments::{Arithmetic, MOST_THREADS};
use crate::cli::failure::{Failure, Status};
use crate::cli::inputs::Inputs;
use crate::cli::memory::Budget;
use crate::cli::outcome::guarantee;
use crate::cli::output;
use crate::cli::watchdog::{self, Interrupt, Stop, Watchdog};
use crate::io::{Tensor, read_certificate, read_witness};
use crate::{Checked, Counts, Deadline, Problem, Rejection};

#[derive(Args, Clone)]
#[command(group(ArgGroup::new("evidence").required(true)))]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// A certificate from `taut verify --proof`
    #[arg(long, value_name = "FILE", group = "evidence")]
    proof: Option<PathBuf>,
    /// A counterexample: what `taut verify` has printed, its JSON or its result file
    #[arg(long, alias = "result-file", value_name = "FILE", group = "evidence")]
    witness: Option<PathBuf>,
    /// What the certificate must cover [default: the type that the query declares, or real]
    #[arg(long, value_enum, ignore_case = true, conflicts_with = "witness")]
    arithmetic: Option<Arithmetic>,
    /// How many threads to use [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MOST_THREADS))]
    threads: Option<u16>,
}

/// Prints `valid` or `invalid`, and for people what that means.
pub fn main(arguments: &Arguments, start: Instant) -> Result<Status, Failure> {
    let (interrupt, own) = (Interrupt::listen()?, arguments.clone());
    let results = watchdog::spawn(arguments.threads, move || judge(&own))?;
    let (memory, counts) = (Budget::new(None), &Counts::default());
    let watchdog = Watchdog { start, limit: None, memory, interrupt: &interrupt, counts };
    let judged = match watchdog.wait(&results) {
        Ok(judged) => judged?,
        Err(Stop::Interrupted) => return Ok(Status::Interrupted),
        Err(Stop::OutOfMemory(reason)) => return Err(Failure::Unfinished(reason)),
        Err(Stop::TimedOut | Stop::Crashed) => {
            return Err(Failure::Unfinished("an internal error in taut".into()));
        }
    };
    output::print(|out| writeln!(out, "{}", if judged.is_ok() { "valid" } else { "invalid" }))?;
    let status = if judged.is_ok() { Status::Done } else { Status::Unexpected };
    match judged {
        Ok(meaning) => {
            output::note(format_args!("{meaning}, {:.3} s", start.elapsed().as_secs_f64()))
        }
        Err(rejection) => output::note(rejection),
    }
    Ok(status)
}

type Judged = Result<Result<String, Rejection>, Failure>;

fn judge(arguments: &Arguments) -> Judged {
    // The process is about to end, and a large property is millions of allocations.
    let problem = Box::leak(Box::new(arguments.inputs.read_problem()?));
    match (&arguments.proof, &arguments.witness) {
        (Some(path), _) => check(arguments, problem, path),
        (_, Some(path)) => replay(arguments, problem, path),
        _ => unreachable!("the group asks for one"),
    }
}

fn check(arguments: &Arguments, problem: &Problem, path: &Path) -> Judged {
    let contents = read_certificate(path)?;
    let bytes = contents.as_ref();
    if bytes.starts_with(b"sat") {
        let message = format!("{} holds a counterexample; give it as --witness", path.display());
        return Err(Failure::Usage(message));
    }
    let checked = problem.check(bytes, arguments.arithmetic.map(Into::into), &Deadline::default());
    let meaning =
        |Checked { arithmetic, nodes }| format!("unsat: {}\n{nodes} nodes", guarantee(arithmetic));
    Ok(checked.map_err(|error| arguments.inputs.blame(error))?.map(meaning))
}

fn replay(arguments: &Arguments, problem: &Problem, path: &Path) -> Judged {
    let specification = problem.specification();
    let (inputs, outputs) = (specification.property.inputs, specification.property.outputs);
    let stored = read_witness(path, &Tensor::all(&specification.networks, inputs, outputs))?;
    let replayed = problem.replay(&stored).map_err(|error| arguments.inputs.blame(error))?;
    Ok(replayed.map(|_| "sat: the model violates the property on this input".into()))
}
