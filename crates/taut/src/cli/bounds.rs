//! `taut bounds`: the range of each output over a property's inputs.

use crate::Propagation;
use clap::{Args, ValueEnum};
use serde_json::json;

use crate::cli::failure::{Failure, Status};
use crate::cli::inputs::Inputs;
use crate::cli::output;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// How the ranges are propagated
    #[arg(long, value_enum, default_value = "symbolic", ignore_case = true)]
    method: Method,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    /// Interval arithmetic, layer by layer
    Interval,
    /// Linear bounds in terms of the inputs: slower and tighter
    Symbolic,
}

/// Prints the ranges.
pub fn main(Arguments { inputs, method, json }: &Arguments) -> Result<Status, Failure> {
    let problem = inputs.read_problem()?;
    let propagation = match method {
        Method::Interval => Propagation::Interval,
        Method::Symbolic => Propagation::Symbolic,
    };
    let ranges = problem.output_ranges(propagation).map_err(|error| inputs.blame(error))?;
    if ranges.is_empty() {
        output::note("no input meets the property's bounds, so the outputs have no range");
    }
    output::print(|out| {
        if *json {
            let ends = ranges.iter().map(
                |(name, range)| json!({"name": name, "lower": range.lower, "upper": range.upper}),
            );
            return writeln!(out, "{}", json!({ "outputs": ends.collect::<Vec<_>>() }));
        }
        ranges.iter().try_for_each(|(name, range)| {
            writeln!(out, "{name} [{:?}, {:?}]", range.lower, range.upper)
        })
    })?;
    Ok(Status::Done)
}
