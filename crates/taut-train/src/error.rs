//! Why a network could not be trained.

use std::io;
use std::path::{Path, PathBuf};

pub(crate) type Result<T> = std::result::Result<T, TrainError>;

/// Why a network could not be trained.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum TrainError {
    #[error(
        "{0:?} is no layer; layers look like 256, conv32k4s2, res64, maxpool2, avgpool or 128x3"
    )]
    UnknownLayer(String),
    #[error("the layer {layer} cannot follow a value of the shape {shape:?}")]
    Misfit { layer: String, shape: Vec<usize> },
    #[error("the network exceeds the limit of {limit} {what}")]
    TooLarge { what: &'static str, limit: usize },
    #[error("the network has no ReLU or leaky ReLU to turn into a PReLU")]
    NoRectifier,
    #[error("no layer can be pruned: each is the last, or is read by more than one other")]
    NothingToPrune,
    #[error("the loss overflowed in epoch {0}; scale the data or lower the learning rate")]
    Diverged(usize),
    #[error("{}: {source}", path.display())]
    Checkpoint { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Tensor(#[from] candle_core::Error),
}

impl TrainError {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Checkpoint { path: path.to_owned(), source }
    }
}
