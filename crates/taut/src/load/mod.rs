//! From files, bytes and text to a [`Problem`], with errors that name what is at fault.

mod assign;
mod model;

use std::cell::LazyCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use taut_core::{Graph, Property};
use taut_io::{ErrorKind, Network, Specification, parse_specification, read_specification};

pub use self::assign::{AssignError, NamedModel};
pub use self::model::{LoadedModel, ModelSource};
use crate::{Problem, ProblemError};

/// What messages call a query that has no file.
const UNNAMED: &str = "<query>";

/// Why there is no answer to a query, with the files at fault.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// A model or the query cannot be read.
    #[error(transparent)]
    Read(#[from] taut_io::Error),
    /// The models do not pair up with the query's networks.
    #[error(transparent)]
    Assign(#[from] AssignError),
    /// An output would replace an input, or another output.
    #[error("{} is also an input or another output, which would be lost", .0.display())]
    Clash(PathBuf),
    /// The query and its models do not go together.
    #[error("{} on {}: {source}", labels.query.display(), labels.models)]
    Problem {
        /// Their names.
        labels: Labels,
        /// What is wrong.
        source: ProblemError,
    },
}

/// What messages call a query and its models.
#[derive(Clone, Debug)]
pub struct Labels {
    query: PathBuf,
    models: String,
}

impl Labels {
    /// Adds the names to an error of the verifier, which knows no files.
    pub fn blame(&self, source: impl Into<ProblemError>) -> LoadError {
        LoadError::Problem { labels: self.clone(), source: source.into() }
    }
}

/// Where a query comes from.
#[derive(Clone, Debug)]
pub enum QuerySource {
    /// A VNN-LIB file, gzipped or not.
    File(PathBuf),
    /// VNN-LIB text.
    Text(String),
    /// A property of one model.
    Property(Property),
}

/// A query and its models, not yet read.
///
/// ```
/// use taut::io::Normalisation;
/// use taut::{Auto, ModelSource, Options, QuerySource, Sources, Verdict};
/// # std::env::set_current_dir("../..")?;
///
/// let sources = Sources::new(
///     QuerySource::File("specs/brakes-within-30m.vnnlib".into()),
///     ModelSource::File("specs/cruise.nnet".into(), Normalisation::Skip),
/// );
/// let report = sources.read()?.verify(&Auto::default(), &Options::default())?;
/// let Verdict::Sat(witness) = report.verdict else { panic!("the controller always brakes") };
/// assert!(witness.inputs[0] <= 30.0 && witness.outputs[0] >= 0.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sources {
    /// The query.
    pub query: QuerySource,
    /// A model for each of its networks that is not `equal-to` another.
    pub models: Vec<NamedModel>,
}

impl Sources {
    /// A query with one model.
    pub fn new(query: QuerySource, source: ModelSource) -> Self {
        Self { query, models: vec![NamedModel { name: None, source, may_repeat: false }] }
    }

    /// The names by which later errors can be blamed on these sources.
    pub fn labels(&self) -> Labels {
        let query = match &self.query {
            QuerySource::File(path) => path.clone(),
            QuerySource::Text(_) | QuerySource::Property(_) => UNNAMED.into(),
        };
        let models = self.models.iter().map(|model| model.source.label().to_string_lossy());
        Labels { query, models: Vec::from_iter(models).join(" and ") }
    }

    /// Refuses `outputs` that would replace the query, a model or each other.
    pub fn spare<'a>(
        &self,
        outputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<(), LoadError> {
        // Devices and pipes lose nothing.
        let place = |path: &Path| match path.canonicalize() {
            Ok(real) => real.is_file().then_some(real),
            Err(_) => std::path::absolute(path).ok().filter(|_| !path.exists()),
        };
        let query = self.labels().query;
        let inputs = self.models.iter().map(|model| model.source.label()).chain([&*query]);
        let mut taken = LazyCell::new(|| Vec::from_iter(inputs.filter_map(place)));
        for (output, own) in outputs.into_iter().filter_map(|it| Some((it, place(it)?))) {
            if taken.contains(&own) {
                return Err(LoadError::Clash(output.clone()));
            }
            taken.push(own);
        }
        Ok(())
    }

    /// Reads everything, side by side on the current rayon pool.
    pub fn read(self) -> Result<Problem, LoadError> {
        let (labels, Self { query, models }) = (self.labels(), self);
        let with_models = |specification: Specification| {
            let graphs = read_models(&models, &specification.networks);
            (specification, graphs)
        };
        let (specification, graphs) = match query {
            QuerySource::File(path) => read_specification(&path, |it| read_models(&models, it))?,
            QuerySource::Text(text) => with_models(parse(&text)?),
            QuerySource::Property(property) => with_models(property.into()),
        };
        Problem::sharing(specification, graphs?).map_err(|error| labels.blame(error))
    }
}

impl Problem {
    /// What a user should be told of how the query was read.
    pub fn warning(&self) -> Option<String> {
        let minor = self.specification().minor_version;
        (minor > 0).then(|| format!("the query is VNN-LIB 2.{minor}; it is read as 2.0"))
    }
}

fn parse(text: &str) -> Result<Specification, taut_io::Error> {
    parse_specification(text).map_err(|error| {
        let kind = ErrorKind::Syntax { line: error.line, message: error.message };
        taut_io::Error::new(UNNAMED, kind)
    })
}

/// The graph of each of `networks`. A single loaded one is shared, not copied.
fn read_models(given: &[NamedModel], networks: &[Network]) -> Result<Arc<Vec<Graph>>, LoadError> {
    let sources = assign::assign(given, networks)?;
    if let [source] = sources[..] {
        return Ok(source.read(networks.first())?);
    }
    let read = |(network, source): (_, &ModelSource)| source.read(Some(network));
    let results: Vec<_> = networks.par_iter().zip(sources).map(read).collect();
    let graphs = results.into_iter().collect::<Result<Vec<_>, _>>()?;
    Ok(Arc::new(graphs.into_iter().flat_map(Arc::unwrap_or_clone).collect()))
}
