//! The pair of files that makes a query.

use std::convert::Infallible;
use std::path::{Path, PathBuf};

use clap::Args;
use taut::io::{Normalisation, read_network, read_property};
use taut::{Graph, Property};

use crate::failure::Failure;

/// A property and the model that it speaks of.
#[derive(Args, Clone)]
pub struct Inputs {
    /// The property: a VNN-LIB file, gzipped or not
    pub query: PathBuf,
    /// The model: an ONNX or NNet file, gzipped or not
    #[arg(long, value_name = "[NAME=]MODEL", value_parser = model_path)]
    pub network: PathBuf,
    /// Apply an NNet file's input clamping and its input and output scaling
    #[arg(long, alias = "normalize")]
    pub normalise: bool,
}

impl Inputs {
    /// Reads both files, side by side.
    pub fn read(&self) -> Result<(Graph, Property), Failure> {
        let normalisation = if self.normalise { Normalisation::Apply } else { Normalisation::Skip };
        let (graph, property) = rayon::join(
            || read_network(&self.network, normalisation),
            || read_property(&self.query),
        );
        Ok((graph?, property?))
    }

    /// Adds both paths to an error of the library, which knows no files.
    pub fn blame(&self, source: taut::Error) -> Failure {
        Failure::Query { query: self.query.clone(), model: self.network.clone(), source }
    }
}

/// Drops the `NAME=` of `NAME=MODEL`, unless the whole is the name of a file.
pub fn model_path(text: &str) -> Result<PathBuf, Infallible> {
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
    Ok(match text.split_once('=') {
        Some((name, path)) if is_name(name) && !Path::new(text).exists() => path.into(),
        _ => text.into(),
    })
}
