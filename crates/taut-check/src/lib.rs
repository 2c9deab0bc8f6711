//! The checker of certificates.
//!
//! It takes no number on trust. Whatever slopes, multipliers and cuts a certificate gives, each
//! bound that is computed here holds in exact arithmetic; bad ones only leave a goal open. Nothing
//! is shared with the prover but the file format and the types that hold a network and a property.
//!
//! Read `network.rs`, `state.rs`, `sweep.rs`, `bounds.rs`, `rules.rs` and `tree.rs`, in that order,
//! and `floats.rs` for a certificate that covers the model's own rounding.

mod bounds;
mod floats;
mod network;
mod rules;
mod state;
mod sweep;
mod tree;

use taut_certificate::{FormatError, NodeId};

pub use network::{Unsupported, supports};
pub use tree::check;

/// Why a certificate does not prove a property.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Invalid {
    /// It cannot be read.
    #[error(transparent)]
    Format(#[from] FormatError),
    /// No certificate can speak of the network.
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    /// The property cannot be taken apart.
    #[error(transparent)]
    Case(#[from] taut_core::CaseError),
    /// A step breaks a rule.
    #[error("the certificate {0}")]
    Rule(&'static str),
    /// It says nothing of a case.
    #[error("the certificate leaves out case {0} of the property")]
    MissingCase(usize),
    /// Its steps do not close a goal.
    #[error("node {node} of the certificate does not refute disjunct {goal}")]
    Open {
        /// The node.
        node: NodeId,
        /// The first goal that it leaves open.
        goal: u32,
    },
    /// The check did not finish.
    #[error("the check was stopped before its end")]
    Stopped,
}
