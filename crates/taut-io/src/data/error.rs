//! Why a data set could not be read.

use std::path::{Path, PathBuf};

use crate::limits::{MAX_RANK, MOST_PIXELS};

pub(super) type Result<T> = std::result::Result<T, DataProblem>;

/// A data set that could not be read, and why.
#[derive(Debug, thiserror::Error)]
pub enum DataError {
    /// A file could not be opened or decompressed.
    #[error(transparent)]
    File(Box<crate::Error>),
    /// Its contents make no data set.
    #[error("{}: {problem}", path.display())]
    Contents {
        /// The file or folder at fault.
        path: PathBuf,
        /// What is wrong with it.
        problem: DataProblem,
    },
}

impl DataError {
    pub(super) fn at(path: &Path) -> impl FnOnce(DataProblem) -> Self {
        move |problem| match problem {
            DataProblem::File(error) => Self::File(error),
            problem => Self::Contents { path: path.to_owned(), problem },
        }
    }
}

/// What is wrong with a data set's file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum DataProblem {
    #[error(transparent)]
    File(#[from] Box<crate::Error>),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(
        "no IDX, CIFAR (.bin), .npy, .npz or .csv file is here, nor a folder of images per class"
    )]
    NotFound,
    #[error("{0} has no partner: name samples and labels alike, as x_train and y_train")]
    Unpaired(String),
    #[error("{0} and {1} are different data sets, or two copies of one; name the one to read")]
    Several(String, String),
    #[error("not valid as {format}: {reason}")]
    Damaged { format: &'static str, reason: String },
    #[error("line {line}: {message}")]
    Line { line: u64, message: String },
    #[error("{0}; name the label's column with --label-column")]
    LabelColumn(String),
    #[error("there are no samples")]
    Empty,
    #[error("there are {samples} samples, but the labels have the shape {labels:?}")]
    LabelShape { samples: usize, labels: Vec<usize> },
    #[error("sample {sample} has the label {label}, but labels are whole numbers from 0 to 65535")]
    LabelRange { sample: usize, label: f32 },
    #[error("the labels have several columns, but the row of sample {0} is not one-hot")]
    NotOneHot(usize),
    #[error("sample {0} holds NaN or an infinity")]
    NotFinite(usize),
    #[error("a sample has the shape {found:?}, but {expected:?} is expected")]
    Shape { found: Vec<usize>, expected: Vec<usize> },
    #[error("{name}: {problem}")]
    Image { name: String, problem: Box<DataProblem> },
    #[error("the data exceeds the limit of {} numbers", super::MOST_VALUES)]
    TooLarge,
    #[error("an array exceeds the limit of {MAX_RANK} axes")]
    TooManyAxes,
    #[error("{0} by {1} pixels exceed the limit of {MOST_PIXELS}")]
    TooManyPixels(usize, usize),
}

/// Makes a [`DataProblem::Damaged`] of a library's error or a text.
pub(super) fn damaged<E: ToString>(format: &'static str) -> impl Fn(E) -> DataProblem {
    move |reason| DataProblem::Damaged { format, reason: reason.to_string() }
}
