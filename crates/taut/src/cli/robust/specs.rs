//! The queries of `taut robust` as a benchmark in VNN-COMP's layout.

use std::fs;
use std::path::Path;

use crate::io::{Normalisation, read_network, write_onnx, write_property};
use crate::robust::Classifier;

use super::Arguments;
use crate::cli::failure::Failure;
use crate::cli::output;

const MODEL: &str = "onnx/network.onnx";

/// Writes the network, a property for each radius and each of `count` samples, and `instances.csv`.
pub fn write(
    folder: &Path,
    classifier: &Classifier,
    count: usize,
    Arguments { network, epsilon, timeout, .. }: &Arguments,
) -> Result<(), Failure> {
    for part in ["onnx", "vnnlib"].map(|name| folder.join(name)) {
        fs::create_dir_all(&part).map_err(Failure::at(&part))?;
    }
    let (copy, bytes) = (folder.join(MODEL), fs::read(network).map_err(Failure::at(network))?);
    output::save(&copy, |out| out.write_all(&bytes))?;
    // The file alone will not do if it is NNet, is compressed, or keeps its weights in another.
    let is_plain = network.extension().is_some_and(|end| end.eq_ignore_ascii_case("onnx"));
    if !is_plain || read_network(&copy, Normalisation::Skip).is_err() {
        output::save(&copy, |out| write_onnx(classifier.network, out))?;
    }
    let mut list = String::new();
    for &epsilon in epsilon {
        for sample in 0..count {
            let name = format!("vnnlib/sample-{sample}-epsilon-{epsilon:?}.vnnlib");
            let property = classifier.property(sample, epsilon);
            output::save(&folder.join(&name), |out| write_property(&property, out))?;
            list += &format!("{MODEL},{name},{}\n", timeout.as_secs_f64());
        }
    }
    output::save(&folder.join("instances.csv"), |out| out.write_all(list.as_bytes()))
}
