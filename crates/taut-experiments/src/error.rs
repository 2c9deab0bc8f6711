//! Why an experiment stopped.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use taut_io::AtomicFile;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Read(#[from] taut_io::Error),
    #[error(transparent)]
    Data(#[from] taut_io::data::DataError),
    #[error(transparent)]
    Train(#[from] taut_train::TrainError),
    #[error(transparent)]
    Interval(#[from] taut_abstract::IntervalError),
    #[error("{}: {problem}", path.display())]
    File { path: PathBuf, problem: String },
    #[error("{method} lost a run of {subject}")]
    Unsound { method: &'static str, subject: String },
}

impl Error {
    /// Blames a problem on the file at `path`.
    pub fn at<P: Display>(path: &Path) -> impl FnOnce(P) -> Self {
        move |problem| Self::File { path: path.to_owned(), problem: problem.to_string() }
    }
}

/// Writes a file whole or not at all, and makes its folder first.
pub fn save(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    let write = |()| AtomicFile::save(path, |out| out.write_all(content.as_ref()));
    folder.and_then(write).map_err(Error::at(path))
}
