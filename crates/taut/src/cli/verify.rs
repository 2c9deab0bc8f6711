//! `taut verify`: one property on its models.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::Args;

use crate::cli::arguments::{Backends, Strategy, seconds};
use crate::cli::failure::{Failure, Status};
use crate::cli::inputs::Inputs;
use crate::cli::memory::Budget;
use crate::cli::outcome::{Declared, Outcome, Reduction};
use crate::cli::proof::ProofFile;
use crate::cli::watchdog::{Interrupt, Stop, Watchdog};
use crate::cli::{output, report, watchdog};
use crate::{Abstraction, BackendKind, Deadline, Options, Report, Verdict};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// Give up after this long, reading the files included
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// auto, sip, milp or smt; a list such as sip,milp races them
    #[arg(long, value_name = "NAME", default_value_t)]
    backend: Backends,
    #[command(flatten)]
    strategy: Strategy,
    /// Exit with status 1 on any other verdict
    #[arg(long, value_name = "VERDICT", value_parser = ["sat", "unsat"], ignore_case = true)]
    expect: Option<String>,
    /// Also write the result to this file, in VNN-COMP's form
    #[arg(long, value_name = "FILE")]
    result_file: Option<PathBuf>,
    /// After unsat, leave a certificate for `taut check` in this file
    #[arg(long, value_name = "FILE")]
    proof: Option<PathBuf>,
    /// Write a counterexample as a file DIR/NAME.pb for each variable, in place of printing it
    #[arg(long, aliases = ["serialize-assignments", "assignments"], value_name = "DIR")]
    serialise_assignments: Option<PathBuf>,
    /// Print one JSON object in place of the standard's form
    #[arg(long)]
    json: bool,
    /// Also write a web page with the verdict, the counterexample and the output ranges
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

/// Decides the query and reports the verdict, once, in every form asked for.
pub fn main(arguments: &Arguments, start: Instant) -> Result<Status, Failure> {
    let written = [&arguments.proof, &arguments.result_file, &arguments.report];
    arguments.inputs.spare(written.into_iter().flatten())?;
    let interrupt = Interrupt::listen()?;
    let (proof, decided) = match arguments.proof.as_deref().map(ProofFile::create).transpose() {
        Ok(proof) => (proof.clone(), decide(arguments, proof, start, &interrupt)),
        Err(failure) => (None, Err(failure)),
    };
    let is_proved = matches!(decided, Ok(Outcome { verdict: Verdict::Unsat(_), .. }));
    let certified = proof.map_or(Ok(()), |file| file.close(is_proved));
    let saved = arguments.result_file.as_ref().map_or(Ok(()), |path| {
        output::save(path, |out| match &decided {
            Ok(outcome) => outcome.write_competition(out),
            Err(_) => writeln!(out, "error"),
        })
    });
    let outcome = decided?;
    let serialised = arguments.serialise_assignments.as_ref().map(|it| outcome.serialise(it));
    output::print(|out| match serialised {
        _ if arguments.json => outcome.write_json(out),
        Some(Ok(())) => writeln!(out, "{}", outcome.word()),
        _ => outcome.write_standard(out),
    })?;
    output::note(outcome.summary());
    // A result file that cannot be written must not cost the user the verdict above.
    saved?;
    certified?;
    serialised.transpose()?;
    if let Some(path) = &arguments.report {
        report::save(path, &arguments.inputs, &outcome, &interrupt)?;
    }
    Ok(match &arguments.expect {
        _ if interrupt.happened() => Status::Interrupted,
        Some(expected) if !expected.eq_ignore_ascii_case(outcome.word()) => {
            output::note(format_args!("expected {expected}, but got {}", outcome.word()));
            Status::Unexpected
        }
        _ => Status::Done,
    })
}

/// Reads and searches on the thread pool, while this thread keeps the time.
fn decide(
    arguments: &Arguments,
    proof: Option<ProofFile>,
    start: Instant,
    interrupt: &Interrupt,
) -> Result<Outcome, Failure> {
    let Arguments { strategy, timeout, .. } = arguments;
    let options = Options {
        abstraction: strategy.abstraction()?,
        merging: strategy.merging.with_seed(strategy.seed),
        arithmetic: strategy.arithmetic.map(Into::into),
        memory: strategy.memory,
        seed: strategy.seed,
        attack: !strategy.no_attack,
        deadline: timeout.map_or_else(Deadline::default, |limit| {
            Deadline::after(limit.saturating_sub(start.elapsed()))
        }),
        counts: Arc::default(),
    };
    if proof.is_some() {
        allow_proof(&arguments.backend, &options)?;
    }
    let (counts, memory) = (Arc::clone(&options.counts), Budget::new(strategy.memory));
    let (inputs, kinds) = (arguments.inputs.clone(), arguments.backend.clone());
    let results =
        watchdog::spawn(strategy.threads, move || search(&inputs, &kinds, &options, proof))?;

    let cut_off = |verdict| (verdict, arguments.backend.to_string(), None);
    let watchdog = Watchdog { start, limit: *timeout, memory, interrupt, counts: &counts };
    let mut declared = Declared::default();
    let (verdict, backend, reduction) = match watchdog.wait(&results) {
        Ok(result) => {
            let report;
            (report, declared) = result?;
            let Report {
                verdict,
                backend,
                refinements,
                original_neurons,
                abstract_neurons,
                rounds,
                ..
            } = report;
            (
                verdict,
                backend,
                Some(Reduction { original_neurons, abstract_neurons, refinements, rounds }),
            )
        }
        Err(Stop::TimedOut) => cut_off(Verdict::TimedOut),
        Err(Stop::Interrupted) => cut_off(Verdict::Unknown("interrupted".into())),
        Err(Stop::OutOfMemory(reason)) => cut_off(Verdict::Unknown(reason)),
        Err(Stop::Crashed) => cut_off(Verdict::Unknown("an internal error in taut".into())),
    };
    Ok(Outcome {
        verdict,
        declared,
        backend,
        reduction,
        domains: counts.domains(),
        candidates: counts.candidates(),
        seconds: start.elapsed().as_secs_f64(),
    })
}

/// Only the native search keeps evidence, and only of the abstractions that it gains from.
fn allow_proof(kinds: &Backends, options: &Options) -> Result<(), Failure> {
    if !matches!(kinds.0[..], [BackendKind::Auto | BackendKind::Sip]) {
        return Err(Failure::Usage(format!("--proof needs the sip backend, not {kinds}")));
    } else if options.abstraction == Abstraction::Inn {
        output::note("note: with --proof, neurons are folded and shared but not merged");
    }
    Ok(())
}

fn search(
    inputs: &Inputs,
    kinds: &Backends,
    options: &Options,
    proof: Option<ProofFile>,
) -> Result<(Report, Declared), Failure> {
    let backend = crate::backend(&kinds.0)?;
    let problem = inputs.read_problem()?;
    let report = match proof {
        // A write that has failed fails again when the file is closed.
        Some(file) => problem.prove(options, file).map(|proved| proved.report),
        None => problem.verify(backend.as_ref(), options),
    };
    let declared = Declared::of(&problem, options);
    // The process is about to end, and a large property is millions of allocations.
    std::mem::forget(problem);
    Ok((report.map_err(|error| inputs.blame(error))?, declared))
}
