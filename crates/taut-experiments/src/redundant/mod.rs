//! Benchmarks of redundant networks, made from any benchmark of dense ReLU networks.

mod variants;

use std::collections::HashMap;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use taut_abstract::IntervalNetwork;
use taut_io::data::{DataFiles, DataSet, Hints, Split};
use taut_io::layers::write_layers;
use taut_io::{Normalisation, read_network, write_onnx};
use taut_train::{Architecture, Recipe, Rectifier, Trainer};

use self::variants::{Perceptron, WIDENING};
use crate::error::{Error, Result, save};
use crate::region::first_box;

const NOISE: f64 = 1e-4;

#[derive(Args)]
pub struct Arguments {
    /// A folder with an instances.csv, whose rows are a network, a property and a timeout
    benchmark: PathBuf,
    /// Where the benchmarks go, each in a folder: original, split, widened, noisy and trained
    #[arg(long, value_name = "FOLDER", default_value = "results/redundant")]
    output: PathBuf,
    /// Take every Nth instance
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
    /// A data set on which to train networks four times as wide as the given ones
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    /// The passes over that data set
    #[arg(long, value_name = "N", default_value = "1", requires = "data")]
    epochs: NonZeroUsize,
}

/// Writes the benchmarks.
pub fn main(arguments: &Arguments) -> Result<()> {
    let read = |path: &PathBuf| DataFiles::find(path)?.read(Split::Train, &Hints::default());
    let data = arguments.data.as_ref().map(read).transpose()?;
    let kinds = ["original", "split", "widened", "noisy", "trained"];
    let kinds = &kinds[..kinds.len() - usize::from(data.is_none())];
    let (mut list, mut numbers) = (String::new(), HashMap::new());
    for (row, (model, property, timeout)) in
        instances(&arguments.benchmark)?.iter().enumerate().step_by(arguments.every.get())
    {
        let first = *numbers.entry(model).or_insert(row);
        let extension = if property.extension().is_some_and(|it| it == "gz") { ".gz" } else { "" };
        let names = [format!("onnx/{first}.onnx"), format!("vnnlib/{row}.vnnlib{extension}")];
        if first == row {
            let training = data.as_ref().map(|data| (data, arguments.epochs.get()));
            for (kind, file) in kinds.iter().zip(networks(model, property, training)?) {
                save(&arguments.output.join(kind).join(&names[0]), file)?;
            }
        }
        let text = fs::read(property).map_err(Error::at(property))?;
        kinds
            .iter()
            .try_for_each(|kind| save(&arguments.output.join(kind).join(&names[1]), &text))?;
        list += &format!("{},{timeout}\n", names.join(","));
    }
    kinds
        .iter()
        .try_for_each(|kind| save(&arguments.output.join(kind).join("instances.csv"), &list))?;
    println!(
        "{}: {} instances each of {}",
        arguments.output.display(),
        list.lines().count(),
        kinds.join(", ")
    );
    Ok(())
}

/// The network, the property and the timeout of each instance.
fn instances(folder: &Path) -> Result<Vec<(PathBuf, PathBuf, f64)>> {
    let path = folder.join("instances.csv");
    let mut format = csv::ReaderBuilder::new();
    let reader = format.has_headers(false).flexible(true).trim(csv::Trim::All).from_path(&path);
    // VNN-COMP lists a file under one name, whether or not it has been unpacked.
    let locate = |name: &str| {
        let names =
            [name.to_owned(), name.trim_end_matches(".gz").to_owned(), format!("{name}.gz")];
        names
            .iter()
            .map(|name| folder.join(name))
            .find(|it| it.exists())
            .unwrap_or(folder.join(name))
    };
    let mut instances = Vec::new();
    for (index, record) in reader.map_err(Error::at(&path))?.into_records().enumerate() {
        let record = record.map_err(Error::at(&path))?;
        match record.get(2).and_then(|timeout| timeout.parse().ok()) {
            Some(timeout) => instances.push((locate(&record[0]), locate(&record[1]), timeout)),
            None if record.iter().all(str::is_empty) => {}
            None => {
                let problem = format!("row {} is not NETWORK,PROPERTY,TIMEOUT", index + 1);
                return Err(Error::at(&path)(problem));
            }
        }
    }
    Ok(instances)
}

/// The ONNX files of all kinds for the network at `path`. Its first property places the splits.
fn networks(
    path: &Path,
    property: &Path,
    training: Option<(&DataSet, usize)>,
) -> Result<Vec<Vec<u8>>> {
    let graph = read_network(path, Normalisation::Skip)?;
    let given = Perceptron::new(&IntervalNetwork::from_graph(&graph).map_err(Error::at(path))?);
    let given = given.filter(|_| graph.head().is_none());
    let given = given.ok_or_else(|| Error::at(path)("it has other activations than ReLU"))?;
    let centre = Vec::from_iter(first_box(property)?.iter().map(|side| side.centre()));
    if centre.len() != graph.inputs() {
        return Err(Error::at(property)("its inputs are not those of its network"));
    }
    // The noisy copies get the same factors as the exact ones.
    let widened = |noise| given.widened(noise, &mut Xoshiro256PlusPlus::seed_from_u64(0));
    let mut files = Vec::new();
    for network in [&given, &given.split(&centre), &widened(0.0), &widened(NOISE)] {
        write_onnx(&network.graph(), files.push_mut(Vec::new())).map_err(Error::at(path))?;
    }
    if let Some((data, epochs)) = training {
        let mut data = data.clone();
        data.fit(&[graph.inputs()], graph.outputs()).map_err(Error::at(path))?;
        let widths = given.widths();
        let hidden =
            widths[..widths.len() - 1].iter().map(|width| format!("{} ", WIDENING * width));
        let architecture: Architecture = String::from_iter(hidden).parse()?;
        let model = architecture.build(&[graph.inputs()], graph.outputs(), Rectifier::Relu, 0)?;
        let model = Trainer::new(&data).train(&model, &Recipe { epochs, ..Recipe::default() })?;
        write_layers(&model, files.push_mut(Vec::new())).map_err(Error::at(path))?;
    }
    Ok(files)
}
