//! `taut export`: a query as a problem for another solver.

use std::io::Write;
use std::path::PathBuf;

use crate::ExportFormat;
use clap::{Args, ValueEnum};

use crate::cli::failure::{Failure, Status};
use crate::cli::inputs::Inputs;
use crate::cli::output;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// The language to write
    #[arg(long, value_enum, ignore_case = true)]
    format: Format,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// An LP file, for a MILP solver
    Lp,
    /// SMT-LIB 2, in exact rationals
    #[value(alias = "smt2")]
    Smtlib,
}

/// Writes the problem, whole or not at all.
pub fn main(arguments: &Arguments) -> Result<Status, Failure> {
    let inputs = &arguments.inputs;
    inputs.spare(&arguments.output)?;
    let (graph, property) = inputs.read()?;
    let format = match arguments.format {
        Format::Lp => ExportFormat::Lp,
        Format::Smtlib => ExportFormat::SmtLib,
    };
    let mut text = Vec::new();
    crate::export(&graph, &property, format, &mut text).map_err(|error| inputs.blame(error))?;
    let write = |out: &mut dyn Write| out.write_all(&text);
    match &arguments.output {
        Some(path) => output::save(path, write)?,
        None => output::print(write)?,
    }
    Ok(Status::Done)
}
