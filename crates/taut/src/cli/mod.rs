//! The `taut` command. docs/command-line.md is its manual.

mod allocator;
mod arguments;
mod bounds;
mod check;
mod data;
mod export;
mod failure;
mod inputs;
mod inspect;
mod launcher;
mod manual;
mod memory;
mod models;
mod outcome;
mod output;
mod proof;
mod reduce;
mod report;
mod robust;
mod run;
mod slurm;
mod split;
mod supports;
#[cfg(feature = "train")]
mod train;
mod verify;
mod watchdog;

use std::ffi::OsString;
use std::time::Instant;

use clap::{CommandFactory, Parser, Subcommand};

pub use self::allocator::Budgeted;
use self::launcher::Invocation;
pub use self::launcher::Launcher;
use crate::cli::failure::{Failure, Status};

/// Proves that no input in a region drives a neural network into an unsafe set, or finds one.
#[derive(Parser)]
#[command(name = "taut", arg_required_else_help = true, args_conflicts_with_subcommands = true)]
struct Cli {
    /// Print the verifier's name
    #[arg(long, exclusive = true)]
    name: bool,
    /// Print the version
    #[arg(long, short = 'V', exclusive = true)]
    version: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Decide a VNN-LIB property: sat (violated), unsat (holds), unknown or timed-out
    Verify(verify::Arguments),
    /// Check a certificate or replay a counterexample: valid or invalid
    Check(check::Arguments),
    /// Say what taut supports, as the VNN-LIB standard asks
    Supports(supports::Arguments),
    /// Print a range for each output, over the inputs that a property allows
    Bounds(bounds::Arguments),
    /// Write a smaller network that has every run of the model
    Abstract(reduce::Arguments),
    /// Write a query as an LP file or in SMT-LIB 2, for another solver
    Export(export::Arguments),
    /// Run benchmarks in VNN-COMP's layout and score them
    Run(run::Arguments),
    /// Cut one query into parts of about equal work, for `taut run`
    Split(split::Arguments),
    /// Certify a classifier on a data set: clean, attacked and certified accuracy
    Robust(robust::Arguments),
    /// Show a network's layers and, for a property, what makes it hard
    Inspect(inspect::Arguments),
    /// Train a network that is quick to verify, or make an existing one so
    #[cfg(feature = "train")]
    Train(train::Arguments),
    /// Print a script that completes taut's commands and options in a shell
    Completions(manual::Completions),
    /// Write a man page for each command
    Manpages(manual::Manpages),
}

/// Runs the command line `words`, the program's name first, and ends the process.
///
/// Some commands start more `taut` processes. A host that is not the `taut` binary says how in
/// `launcher`.
pub fn main(words: impl IntoIterator<Item = OsString>, launcher: Option<Launcher>) -> ! {
    let start = Instant::now();
    let words = Vec::from_iter(words);
    let status = dispatch(&words, start, launcher).unwrap_or_else(|failure| {
        output::note(format_args!("error: {failure}"));
        Status::BadInput
    });
    // Search threads may still be running, so neither destructors nor a solver's exit handlers
    // may. Every writer has been flushed by now.
    signal_hook::low_level::exit(status as i32)
}

fn dispatch(
    words: &[OsString],
    start: Instant,
    launcher: Option<Launcher>,
) -> Result<Status, Failure> {
    let cli = Cli::parse_from(words);
    let invocation = || Invocation::new(words, launcher);
    match cli.command {
        Some(Command::Verify(arguments)) => verify::main(&arguments, start),
        Some(Command::Check(arguments)) => check::main(&arguments, start),
        Some(Command::Supports(arguments)) => supports::main(&arguments),
        Some(Command::Bounds(arguments)) => bounds::main(&arguments),
        Some(Command::Abstract(arguments)) => reduce::main(&arguments),
        Some(Command::Export(arguments)) => export::main(&arguments),
        Some(Command::Run(arguments)) => run::main(&arguments, &invocation()?),
        Some(Command::Split(arguments)) => split::main(&arguments),
        Some(Command::Robust(arguments)) => robust::main(&arguments, &invocation()?),
        Some(Command::Inspect(arguments)) => inspect::main(&arguments),
        #[cfg(feature = "train")]
        Some(Command::Train(arguments)) => train::main(&arguments),
        Some(Command::Completions(arguments)) => arguments.print(Cli::command()),
        Some(Command::Manpages(arguments)) => arguments.write(Cli::command()),
        None => {
            let text = match (cli.name, cli.version) {
                (true, _) => env!("CARGO_PKG_NAME").to_owned(),
                (_, true) => env!("CARGO_PKG_VERSION").to_owned(),
                _ => Cli::command().render_help().to_string(),
            };
            output::print(|out| writeln!(out, "{text}"))?;
            Ok(Status::Done)
        }
    }
}
