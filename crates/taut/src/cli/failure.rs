//! Why a command could not do its job, and how the process ends.

use std::io;
use std::path::{Path, PathBuf};

use crate::{AssignError, LoadError};

/// The exit statuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The command gave its answer, whichever that was.
    Done = 0,
    /// The answer was not the expected one.
    Unexpected = 1,
    /// A [`Failure`], or a command line that does not parse.
    BadInput = 2,
    /// Ctrl-C or a request to terminate.
    Interrupted = 130,
}

/// What ends a command with [`Status::BadInput`].
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Read(#[from] crate::io::Error),
    #[error(transparent)]
    Load(LoadError),
    #[error("{} on {}: {source}", query.display(), model.display())]
    Query { query: PathBuf, model: PathBuf, source: crate::ProblemError },
    #[error(transparent)]
    Backend(#[from] crate::MissingBackend),
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("{}: line {line}: {problem}", path.display())]
    Line { path: PathBuf, line: usize, problem: String },
    #[error(transparent)]
    Data(#[from] crate::io::data::DataError),
    #[cfg(feature = "train")]
    #[error(transparent)]
    Train(#[from] crate::train::TrainError),
    #[error("{0}")]
    Usage(String),
    #[error("the check did not finish: {0}")]
    Unfinished(String),
    #[error("cannot write to standard output: {0}")]
    Stdout(io::Error),
    #[error("cannot listen for Ctrl-C: {0}")]
    Signals(io::Error),
    #[error("cannot start the threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

impl Failure {
    /// Blames an error of the operating system on `path`.
    pub fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { path: path.to_owned(), source }
    }
}

/// Advice on models is given in the command line's own words.
impl From<LoadError> for Failure {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::Assign(AssignError::Count(given)) => {
                Self::Usage(format!("a VNN-LIB 1.0 query takes one --network, not {given}"))
            }
            LoadError::Assign(AssignError::Names { cause, wanted }) => {
                let options = wanted.iter().map(|name| format!(" --network {name}=MODEL"));
                Self::Usage(format!("{cause}; the query takes{}", String::from_iter(options)))
            }
            other => Self::Load(other),
        }
    }
}
