//! `taut inspect`: a network's layers, and what makes a property hard in each.

use std::io::{self, Write};
use std::path::PathBuf;

use crate::LayerReport;
use crate::io::{Normalisation, read_network};
use clap::Args;
use serde_json::{Value, json};

use crate::cli::failure::{Failure, Status};
use crate::cli::inputs::Inputs;
use crate::cli::output;

#[derive(Args)]
pub struct Arguments {
    /// A VNN-LIB property, for which the neurons are bounded; without --network, the model
    #[arg(value_name = "QUERY", required_unless_present = "network")]
    file: Option<PathBuf>,
    /// The model: an ONNX or NNet file, gzipped or not
    #[arg(long, value_name = "MODEL")]
    network: Option<PathBuf>,
    /// Apply an NNet file's input clamping and its input and output scaling
    #[arg(long, alias = "normalize")]
    normalise: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// Prints a row for each layer.
pub fn main(arguments: &Arguments) -> Result<Status, Failure> {
    let Arguments { file, network, normalise, json } = arguments;
    let layers = if let (Some(query), Some(network)) = (file.clone(), network.clone()) {
        let inputs = Inputs::new(query, network, *normalise);
        let (graph, property) = inputs.read()?;
        crate::inspect(&graph, Some(&property)).map_err(|error| inputs.blame(error))?
    } else {
        let model = network.as_ref().or(file.as_ref()).expect("one of the two is required");
        let normalisation = if *normalise { Normalisation::Apply } else { Normalisation::Skip };
        crate::inspect(&read_network(model, normalisation)?, None)
            .expect("only a property can fail")
    };
    output::print(|out| match json {
        true => writeln!(out, "{}", json!({ "layers": Vec::from_iter(layers.iter().map(object)) })),
        false => table(&layers, out),
    })?;
    Ok(Status::Done)
}

fn object(layer: &LayerReport) -> Value {
    json!({
        "kind": layer.kind,
        "sources": layer.sources,
        "size": layer.size,
        "weights": layer.weights,
        "slopes": layer.slopes.map(|[min, mean, max]| json!({"min": min, "mean": mean, "max": max})),
        "unstable": layer.looseness.map(|it| it.unstable),
        "area": layer.looseness.map(|it| it.area),
    })
}

fn table(layers: &[LayerReport], out: &mut dyn Write) -> io::Result<()> {
    let bounded = Vec::from_iter(layers.iter().filter_map(|it| Some((it.size, it.looseness?))));
    let mut row = |[at, kind, reads, size, weights, slopes, unstable, area]: [&str; 8]| {
        let mut line = format!("{at:>5}  {kind:10} {reads:7} {size:>7} {weights:>9}  {slopes:19}");
        if !bounded.is_empty() {
            line += &format!(" {unstable:>8} {area:>12}");
        }
        writeln!(out, "{}", line.trim_end())
    };
    row(["layer", "kind", "reads", "size", "weights", "slopes min/mean/max", "unstable", "area"])?;
    for (at, layer) in layers.iter().enumerate() {
        let sources = Vec::from_iter(layer.sources.iter().map(usize::to_string));
        let slopes = layer.slopes.map(|all| all.map(|slope| format!("{slope:.2}")).join(" / "));
        row([
            &at.to_string(),
            layer.kind,
            &sources.join(","),
            &layer.size.to_string(),
            &if layer.weights > 0 { layer.weights.to_string() } else { String::new() },
            &slopes.unwrap_or_default(),
            &layer.looseness.map(|it| it.unstable.to_string()).unwrap_or_default(),
            &layer.looseness.map(|it| format!("{:.4}", it.area)).unwrap_or_default(),
        ])?;
    }
    if bounded.is_empty() {
        return Ok(());
    }
    let neurons: usize = bounded.iter().map(|it| it.0).sum();
    let unstable: usize = bounded.iter().map(|it| it.1.unstable).sum();
    let area: f64 = bounded.iter().map(|it| it.1.area).sum();
    writeln!(
        out,
        "{unstable} of {neurons} neurons are unstable, with a relaxation area of {area:.4}"
    )
}
