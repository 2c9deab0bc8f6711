//! Why a file could not be read.

use std::path::PathBuf;

/// A file that could not be read, and why.
#[derive(Debug, thiserror::Error)]
#[error("{}: {kind}", path.display())]
pub struct Error {
    /// The file at fault.
    pub path: PathBuf,
    /// What is wrong with it.
    pub kind: ErrorKind,
}

impl Error {
    /// The error `kind` in the file at `path`.
    pub fn new(path: impl Into<PathBuf>, kind: impl Into<ErrorKind>) -> Self {
        Self { path: path.into(), kind: kind.into() }
    }
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system refused.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The compressed stream is broken.
    #[error("damaged or truncated gzip data: {0}")]
    Gzip(std::io::Error),
    /// The contents exceed the limit on what is held in memory.
    #[error("the contents exceed the limit of {gibibytes} GiB")]
    TooLarge {
        /// The limit.
        gibibytes: u64,
    },
    /// A line of a text file is wrong.
    #[error("line {line}: {message}")]
    Syntax {
        /// Counted from 1.
        line: usize,
        /// What is wrong there.
        message: String,
    },
}
