//! What can be wrong with a part of an ONNX model.

use std::fmt;

use super::shape::{MAX_ELEMENTS, MAX_ENTRIES};

pub(super) type Result<T> = std::result::Result<T, Problem>;

/// A part of an ONNX model that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct Fault {
    /// The node or tensor, in words.
    pub place: String,
    /// What is wrong there.
    pub problem: Problem,
}

/// What is wrong with a part of an ONNX model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// Legal ONNX that taut has no meaning for.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// A breach of the ONNX standard.
    #[error("{0}")]
    Invalid(String),
    /// A constant that is no real number.
    #[error("a weight is NaN or infinite")]
    NotFinite,
    /// A tensor past the size limit.
    #[error("the shape {0:?} exceeds the limit of {MAX_ELEMENTS} elements")]
    TensorTooLarge(Vec<usize>),
    /// A network past the size limit.
    #[error("the network exceeds the limit of {MAX_ENTRIES} weights and elements")]
    NetworkTooLarge,
    /// A file of weights that cannot be read.
    #[error("external data {0}")]
    External(Box<crate::Error>),
}

/// A [`Problem::Invalid`] with a formatted message.
macro_rules! invalid {
    ($($message:tt)+) => { $crate::Problem::Invalid(format!($($message)+)) };
}

/// A [`Problem::Unsupported`] with a formatted subject.
macro_rules! unsupported {
    ($($subject:tt)+) => { $crate::Problem::Unsupported(format!($($subject)+)) };
}

/// Returns `problem` unless `condition` holds.
macro_rules! ensure {
    ($condition:expr, $problem:expr) => {
        if !$condition {
            return Err($problem);
        }
    };
}

pub(super) use {ensure, invalid, unsupported};

/// Every fault found in a model; at least one.
#[derive(Debug, thiserror::Error)]
pub struct Faults(pub Vec<Fault>);

impl Faults {
    pub(super) fn one(place: impl Into<String>, problem: Problem) -> Self {
        Self(vec![Fault { place: place.into(), problem }])
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let [fault] = &self.0[..] {
            return fault.fmt(out);
        }
        write!(out, "{} problems:", self.0.len())?;
        self.0.iter().try_for_each(|fault| write!(out, "\n  {fault}"))
    }
}
