//! The files that make a query: a property, and a model for each of its networks.

use std::convert::Infallible;
use std::path::PathBuf;

use clap::Args;

use crate::cli::failure::Failure;
use crate::cli::models::{Model, Models};
use crate::cli::output;
use crate::io::Normalisation;
use crate::{
    Graph, ModelSource, NamedModel, Problem, ProblemError, Property, QuerySource, Sources,
};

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

    /// The models as they were given.
    pub fn models(&self) -> impl Iterator<Item = &Model> {
        self.networks.iter().flat_map(Models::all)
    }

    /// Refuses `outputs` that would replace the query, a model or each other.
    pub fn spare<'a>(&self, outputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Failure> {
        Ok(self.sources().spare(outputs)?)
    }

    /// Reads all files, side by side.
    pub fn read_problem(&self) -> Result<Problem, Failure> {
        let problem = self.sources().read()?;
        if let Some(warning) = problem.warning() {
            output::note(format_args!("warning: {warning}"));
        }
        Ok(problem)
    }

    /// Reads all files as one graph and one property.
    pub fn read(&self) -> Result<(Graph, Property), Failure> {
        self.read_problem()?.into_parts().map_err(|error| self.blame(error))
    }

    /// Adds the paths to an error of the library, which knows no files.
    pub fn blame(&self, source: impl Into<ProblemError>) -> Failure {
        self.sources().labels().blame(source).into()
    }

    fn sources(&self) -> Sources {
        let normalisation = if self.normalise { Normalisation::Apply } else { Normalisation::Skip };
        let models = self.networks.iter().flat_map(|given| {
            given.all().iter().map(move |Model { name, path }| NamedModel {
                name: name.clone(),
                source: ModelSource::File(path.clone(), normalisation),
                may_repeat: matches!(given, Models::List(_)),
            })
        });
        Sources { query: QuerySource::File(self.query.clone()), models: models.collect() }
    }
}

/// Drops the `NAME=` of `NAME=MODEL`, unless the whole is the name of a file.
pub fn model_path(text: &str) -> Result<PathBuf, Infallible> {
    Ok(Model::new(text).path)
}
