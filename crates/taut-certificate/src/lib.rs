//! The file format of certificates: all that the prover and the checker have in common.
//!
//! A certificate is a tree of nodes, each a list of [`Step`]s. It claims no bound. It only gives
//! the splits, slopes and multipliers with which a checker arrives at the bounds by itself.
//! `docs/certificates.md` describes the bytes.

mod read;
mod step;
mod write;

pub use read::{Certificate, FormatError};
pub use step::{
    Argument, Bounding, Branch, Copying, Multipliers, Name, Narrowing, NodeId, Plane, Slopes, Step,
    Tightening,
};
pub use write::{Page, Record, Writer};

use serde::{Deserialize, Serialize};

/// The start of the first line. The version and a line feed follow.
const MAGIC: &str = "taut certificate ";

/// The version of the format that is written.
pub const VERSION: u32 = 1;

/// The node whose steps name the node of each case.
pub const ROOT: NodeId = 0;

/// What a certificate is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// The hash of the query.
    pub query: [u8; 32],
    /// The hash of the models.
    pub models: [u8; 32],
    /// The bits of the float type whose rounding is covered, or 0 for exact arithmetic alone.
    pub float_bits: u8,
}
