//! The files that make a query: a property, and a model for each of its networks.

use std::convert::Infallible;
use std::path::PathBuf;

use crate::io::{Network, Normalisation, read_model, read_network, read_specification};
use crate::{Graph, Problem, ProblemError, Property};
use clap::Args;
use rayon::prelude::*;

use crate::cli::failure::Failure;
use crate::cli::models::{self, Model, Models};
use crate::cli::output;

/// A property and the models that it speaks of.
#[derive(Args, Clone)]
pub struct Inputs {
    /// The property: a VNN-LIB 1.0 or 2.0 file, gzipped or not
    pub query: PathBuf,
    /// A model: an ONNX or NNet file, gzipped or not; one for each network that is not equal-to
    #[arg(long = "network", value_name = "[NAME=]MODEL")]
    networks: Vec<Models>,
    /// Apply an NNet file's input clamping and its input and output scaling
    #[arg(long, alias = "normalize")]
    pub normalise: bool,
}

impl Inputs {
    /// A query with one model.
    pub fn new(query: PathBuf, path: PathBuf, normalise: bool) -> Self {
        Self { query, networks: vec![Models::One(Model { name: None, path })], normalise }
    }

    /// Reads all files, side by side.
    pub fn read_problem(&self) -> Result<Problem, Failure> {
        let (specification, models) = read_specification(&self.query, |it| self.read_models(it))?;
        if let minor @ 1.. = specification.minor_version {
            output::note(format_args!(
                "warning: the query is VNN-LIB 2.{minor}; it is read as 2.0"
            ));
        }
        Problem::new(specification, models?).map_err(|error| self.blame(error))
    }

    /// Reads all files as one graph and one property.
    pub fn read(&self) -> Result<(Graph, Property), Failure> {
        self.read_problem()?.into_parts().map_err(|error| self.blame(error))
    }

    fn read_models(&self, networks: &[Network]) -> Result<Vec<Graph>, Failure> {
        let normalisation = if self.normalise { Normalisation::Apply } else { Normalisation::Skip };
        let paths = models::assign(&self.networks, networks).map_err(Failure::Usage)?;
        if networks.is_empty() {
            return Ok(vec![read_network(paths[0], normalisation)?]);
        }
        let read = |(network, path)| read_model(path, normalisation, network);
        let results: Vec<_> = networks.par_iter().zip(paths).map(read).collect();
        Ok(results.into_iter().collect::<Result<_, _>>()?)
    }

    /// Adds the paths to an error of the library, which knows no files.
    pub fn blame(&self, source: impl Into<ProblemError>) -> Failure {
        let paths = self.networks.iter().flat_map(Models::all);
        let models = Vec::from_iter(paths.map(|model| model.path.to_string_lossy())).join(" and ");
        Failure::Query { query: self.query.clone(), model: models.into(), source: source.into() }
    }
}

/// Drops the `NAME=` of `NAME=MODEL`, unless the whole is the name of a file.
pub fn model_path(text: &str) -> Result<PathBuf, Infallible> {
    Ok(Model::new(text).path)
}
