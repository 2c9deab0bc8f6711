//! The experiments behind `cargo xtask reproduce` and `cargo xtask redundant`.

mod error;
mod innabstract;
mod plot;
mod prelu;
mod redundant;
mod region;

use std::process::ExitCode;

use clap::Parser;

/// The experiments behind taut's documentation.
#[derive(Parser)]
enum Experiment {
    /// Repeat the experiments of the INNAbstract paper
    Innabstract(innabstract::Arguments),
    /// Repeat the experiments of the PReLU paper
    Prelu(prelu::Arguments),
    /// Make benchmarks of redundant networks from a given one
    Redundant(redundant::Arguments),
}

fn main() -> ExitCode {
    let result = match Experiment::parse() {
        Experiment::Innabstract(arguments) => innabstract::main(&arguments),
        Experiment::Prelu(arguments) => prelu::main(&arguments),
        Experiment::Redundant(arguments) => redundant::main(&arguments),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
