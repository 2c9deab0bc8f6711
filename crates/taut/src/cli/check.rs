//! `taut check`: a stored certificate or witness, against its query and models.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::{ArgGroup, Args};

use crate::cli::arguments::{Arithmetic, MOST_THREADS};
use crate::cli::failure::{Failure, Status};
use crate::cli::inputs::Inputs;
use crate::cli::outcome::guarantee;
use crate::cli::output;
use crate::io::{Tensor, read_certificate, read_witness};
use crate::{Checked, Deadline, Problem, Rejection};

#[derive(Args)]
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
    let threads = arguments.threads.map_or(0, usize::from);
    rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?;
    let problem = arguments.inputs.read_problem()?;
    let judged = match (&arguments.proof, &arguments.witness) {
        (Some(path), _) => check(arguments, &problem, path)?,
        (_, Some(path)) => replay(arguments, &problem, path)?,
        _ => unreachable!("the group asks for one"),
    };
    output::print(|out| writeln!(out, "{}", if judged.is_ok() { "valid" } else { "invalid" }))?;
    let status = if judged.is_ok() { Status::Done } else { Status::Unexpected };
    match judged {
        Ok(meaning) => {
            output::note(format_args!("{meaning}, {:.3} s", start.elapsed().as_secs_f64()))
        }
        Err(rejection) => output::note(rejection),
    }
    std::mem::forget(problem);
    Ok(status)
}

type Judged = Result<Result<String, Rejection>, Failure>;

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
