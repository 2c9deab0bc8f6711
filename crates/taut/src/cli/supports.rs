//! `taut supports`: the VNN-LIB standard's questions about what a verifier can do.

use crate::io::{ONNX_OPSETS, onnx_operators};
use clap::Args;

use crate::cli::failure::{Failure, Status};
use crate::cli::output;

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Arguments {
    /// The oldest and the newest ONNX operator set
    #[arg(long)]
    onnx_opset_versions: bool,
    /// The element types for which every verdict is sound
    #[arg(long)]
    onnx_element_types: bool,
    /// The ONNX operators
    #[arg(long)]
    onnx_operators: bool,
    /// The oldest and the newest version of VNN-LIB
    #[arg(long)]
    vnnlib_versions: bool,
    /// Whether a query may declare hidden tensors
    #[arg(long)]
    hidden_node_theories: bool,
    /// Whether a network may have several inputs and outputs
    #[arg(long)]
    multiple_input_output_theories: bool,
    /// Whether a query may declare several networks
    #[arg(long)]
    multiple_network_theories: bool,
    /// Whether a comparison may join several tensors of one network
    #[arg(long)]
    multiple_node_comparison_theories: bool,
    /// The arithmetic that assertions may use
    #[arg(long)]
    arithmetic_complexity_theories: bool,
    /// Whether disjunctions get better treatment than being multiplied out
    #[arg(long, alias = "optimized-disjunctive-reasoning")]
    optimised_disjunctive_reasoning: bool,
    /// Whether verify can write a witness as ONNX tensors
    #[arg(long, alias = "serialize-assignments")]
    serialise_assignments: bool,
}

/// Prints the answer, an item a line.
pub fn main(asked: &Arguments) -> Result<Status, Failure> {
    let opsets = [ONNX_OPSETS.start(), ONNX_OPSETS.end()].map(ToString::to_string);
    let answers: [(bool, &[&str]); 11] = [
        (asked.onnx_opset_versions, &opsets.each_ref().map(String::as_str)),
        (asked.onnx_element_types, &["real", "float32", "float64"]),
        (asked.onnx_operators, &onnx_operators()),
        (asked.vnnlib_versions, &["1.0", "2.0"]),
        (asked.hidden_node_theories, &["NH", "H"]),
        (asked.multiple_input_output_theories, &["SIO", "MIO"]),
        (asked.multiple_network_theories, &["SNET", "MENET", "MINET", "MNET"]),
        (asked.multiple_node_comparison_theories, &["SNC", "MNC"]),
        (asked.arithmetic_complexity_theories, &["BND", "OUTC", "LIN", "POLY"]),
        (asked.optimised_disjunctive_reasoning, &["true"]),
        (asked.serialise_assignments, &["true"]),
    ];
    let mut items = answers.iter().filter(|answer| answer.0).flat_map(|answer| answer.1);
    output::print(|out| items.try_for_each(|item| writeln!(out, "{item}")))?;
    Ok(Status::Done)
}
