//! `taut abstract`: a smaller network that has every run of the model.

use std::path::{Path, PathBuf};

use crate::io::{Normalisation, read_network, write_onnx, write_property};
use crate::{Interval, IntervalReduction, Outline};
use clap::Args;
use serde_json::{Value, json};

use crate::cli::arguments::Merging;
use crate::cli::failure::{Failure, Status};
use crate::cli::inputs::{Inputs, model_path};
use crate::cli::output;

#[derive(Args)]
pub struct Arguments {
    /// A VNN-LIB property to reduce the model for; without one, the result holds for all inputs
    #[arg(requires = "output_query")]
    query: Option<PathBuf>,
    /// The model: an ONNX or NNet file, gzipped or not
    #[arg(long, value_name = "[NAME=]MODEL", value_parser = model_path)]
    network: PathBuf,
    /// Apply an NNet file's input clamping and its input and output scaling
    #[arg(long, alias = "normalize")]
    normalise: bool,
    #[command(flatten)]
    merging: Merging,
    /// The seed of a random selection
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Where to write the reduced network: ONNX with a property, and JSON without
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// Where to write the property for the reduced network
    #[arg(long, value_name = "FILE", requires = "query")]
    output_query: Option<PathBuf>,
    /// Report in one JSON object
    #[arg(long)]
    json: bool,
}

/// Writes the files, and reports sizes and output ranges before and after.
pub fn main(arguments: &Arguments) -> Result<Status, Failure> {
    let Arguments { query, network, output, output_query, .. } = arguments;
    let inputs = Inputs::new(query.as_ref().unwrap_or(network).clone(), network.clone(), false);
    inputs.spare([output].into_iter().chain(output_query))?;
    let [before, after] = match (&arguments.query, &arguments.output_query) {
        (Some(query), Some(path)) => for_property(arguments, query, path)?,
        _ => for_all_inputs(arguments)?,
    };
    output::print(|out| {
        if arguments.json {
            return writeln!(
                out,
                "{}",
                json!({"before": to_json(&before), "after": to_json(&after)})
            );
        }
        writeln!(out, "neurons {} -> {}", before.neurons, after.neurons)?;
        writeln!(out, "inputs {} -> {}", before.inputs, after.inputs)?;
        let text = |range: &Interval| format!("[{:?}, {:?}]", range.lower, range.upper);
        let mut ranges = before.ranges.iter().zip(&after.ranges).enumerate();
        ranges
            .try_for_each(|(at, (old, new))| writeln!(out, "Y_{at} {} -> {}", text(old), text(new)))
    })?;
    Ok(Status::Done)
}

fn to_json(outline: &Outline) -> Value {
    let range = |range: &Interval| json!({"lower": range.lower, "upper": range.upper});
    let outputs = Vec::from_iter(outline.ranges.iter().map(range));
    json!({"neurons": outline.neurons, "inputs": outline.inputs, "outputs": outputs})
}

fn for_property(arguments: &Arguments, query: &Path, path: &Path) -> Result<[Outline; 2], Failure> {
    let (query, network) = (query.to_owned(), arguments.network.clone());
    let inputs = Inputs::new(query, network, arguments.normalise);
    let before = inputs.read()?;
    let merging = arguments.merging.with_seed(arguments.seed);
    let after =
        crate::reduce(&before.0, &before.1, merging).map_err(|error| inputs.blame(error))?;
    output::save_all([
        (&arguments.output, &|out| write_onnx(&after.0, out)),
        (path, &|out| write_property(&after.1, out)),
    ])?;
    let [before, after] = [before, after].map(|(graph, property)| {
        Outline::new(&graph, &property).map_err(|error| inputs.blame(error))
    });
    Ok([before?, after?])
}

fn for_all_inputs(arguments: &Arguments) -> Result<[Outline; 2], Failure> {
    let refuse = |problem: &dyn std::fmt::Display| {
        let model = arguments.network.display();
        Failure::Usage(format!("{model}: {problem}; give a property to reduce it for"))
    };
    if arguments.output.extension().is_some_and(|it| it.eq_ignore_ascii_case("onnx")) {
        return Err(refuse(&"ONNX cannot hold the interval weights that serve all inputs"));
    }
    let normalisation =
        if arguments.normalise { Normalisation::Apply } else { Normalisation::Skip };
    let graph = read_network(&arguments.network, normalisation)?;
    let reduction = IntervalReduction::new(&graph, arguments.merging.with_seed(arguments.seed));
    let reduction = reduction.map_err(|error| refuse(&error))?;
    output::save(&arguments.output, |out| writeln!(out, "{}", reduction.to_json()))?;
    output::note("the ranges are for inputs from -1 to 1");
    if graph.head().is_some() {
        output::note("the outputs are those before the model's final softmax");
    }
    Ok([reduction.before, reduction.after])
}
