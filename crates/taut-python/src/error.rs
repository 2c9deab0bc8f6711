//! The exceptions.

use std::fmt::Display;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::{PyErr, create_exception};

create_exception!(taut, InputError, PyValueError, "A model, a query or an option is at fault.");
create_exception!(taut, InternalError, PyRuntimeError, "taut itself has failed.");

/// Why a call has no result. It is made on threads that never touch Python.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Input(String),
    #[error(transparent)]
    Load(#[from] taut::LoadError),
    #[error(transparent)]
    Read(#[from] taut::io::Error),
    #[error("cannot start the threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("an internal error in taut: {0}")]
    Panic(String),
}

impl Failure {
    /// Bad input, in the words of `cause`.
    pub fn input(cause: impl Display) -> Self {
        Self::Input(cause.to_string())
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Threads(_) | Failure::Panic(_) => InternalError::new_err(failure.to_string()),
            _ => InputError::new_err(failure.to_string()),
        }
    }
}
