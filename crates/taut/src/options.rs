//! How to verify.

use std::fmt;
use std::sync::Arc;

use taut_abstract::Merging;
use taut_core::{Counts, Deadline, Precision};

/// The runs of a model that a proof covers. `docs/guarantees.md` has the details.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    /// Those in exact arithmetic on its weights.
    Real,
    /// Also those in `float32`, in any order of summation and with or without fused multiply-add.
    Float32,
    /// Also those in `float64`, likewise.
    Float64,
}

impl Arithmetic {
    /// The float type, if there is one.
    pub fn floats(self) -> Option<Precision> {
        match self {
            Self::Real => None,
            Self::Float32 => Some(Precision::Single),
            Self::Float64 => Some(Precision::Double),
        }
    }
}

impl From<Option<Precision>> for Arithmetic {
    fn from(floats: Option<Precision>) -> Self {
        match floats {
            None => Self::Real,
            Some(Precision::Single) => Self::Float32,
            Some(Precision::Double) => Self::Float64,
        }
    }
}

impl fmt::Display for Arithmetic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Real => "real",
            Self::Float32 => "float32",
            Self::Float64 => "float64",
        })
    }
}

/// How to shrink the network before a backend sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Abstraction {
    /// Fold stable neurons and share those that are proportional or nearly so. Where the backend
    /// gains from it, also linearise all but the most influential, and refine as needed.
    #[default]
    Auto,
    /// Start from merged groups of neurons, as [`Options::merging`] says, and refine as needed.
    Inn,
    /// Only fold stable neurons and share proportional ones.
    Lossless,
    /// Hand over the network as it was read.
    None,
}

/// How to verify. The threads are those of the current rayon pool.
#[derive(Clone, Debug)]
pub struct Options {
    /// How to shrink the network.
    pub abstraction: Abstraction,
    /// The first groups of [`Abstraction::Inn`].
    pub merging: Merging,
    /// What a proof covers. `None` follows the type that a query declares, and is otherwise real.
    pub arithmetic: Option<Arithmetic>,
    /// The bytes that the process should stay within. A search goes depth-first well before that.
    pub memory: Option<u64>,
    /// The seed of all random choices.
    pub seed: u64,
    /// Whether to run attacks beside the complete search.
    pub attack: bool,
    /// When to give up.
    pub deadline: Deadline,
    /// Where the work is counted; another thread may read it meanwhile.
    pub counts: Arc<Counts>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            abstraction: Abstraction::Auto,
            merging: Merging::default(),
            arithmetic: None,
            memory: None,
            seed: 0,
            attack: true,
            deadline: Deadline::default(),
            counts: Arc::default(),
        }
    }
}
