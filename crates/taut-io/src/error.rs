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
    /// There is more of something than is held in memory.
    #[error("the contents exceed the limit of {limit} {what}")]
    TooMany {
        /// The limit.
        limit: usize,
        /// What it counts.
        what: &'static str,
    },
    /// The name of a network's file does not say what is in it.
    #[error("the name of a network must end in .onnx or .nnet, with or without .gz")]
    UnknownFormat,
    /// Normalisation was asked of a format that has none.
    #[error("only NNet files have a normalisation to apply")]
    NoNormalisation,
    /// The bytes are no ONNX model.
    #[error("truncated, or not an ONNX model: {0}")]
    NotOnnx(String),
    /// Parts of an ONNX model are wrong or not supported.
    #[error(transparent)]
    Model(#[from] crate::Faults),
    /// A model is not what a query declares.
    #[error("the model does not fit the network `{network}`: {cause}")]
    Misfit {
        /// The network's name in the query.
        network: String,
        /// What differs.
        cause: String,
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

impl ErrorKind {
    /// Refuses a `count` of `what` that is past `limit`.
    pub(crate) fn at_most(count: usize, limit: usize, what: &'static str) -> Result<(), Self> {
        if count <= limit { Ok(()) } else { Err(Self::TooMany { limit, what }) }
    }
}
