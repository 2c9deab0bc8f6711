//! What can keep a query from being encoded.

use taut_core::Answer;

/// Why a query has no encoding.
#[derive(Debug, thiserror::Error)]
pub enum EncodeError {
    /// The network has an operator of this name.
    #[error("{0} is not piecewise linear, so MILP and SMT solvers cannot take it")]
    NotPiecewiseLinear(&'static str),
    /// The argument of an activation has no finite range.
    #[error("the activations of node {node} have no finite bounds")]
    Unbounded {
        /// The position of the node in the graph.
        node: usize,
    },
    /// A coefficient or a range is too large for a float.
    #[error("the network's values leave the range of 64-bit floats")]
    Overflow,
    /// The text could not be written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl From<EncodeError> for Answer {
    fn from(error: EncodeError) -> Self {
        Self::Unknown(error.to_string())
    }
}
