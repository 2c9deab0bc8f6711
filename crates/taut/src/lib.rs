//! A fast, sound verifier for neural networks.
//!
//! [`verify`] decides whether any input in a region drives a network into an unsafe set.
//!
//! ```
//! use taut::{Activation, Auto, Graph, Options, Precision, Rigor, Verdict};
//!
//! let mut network = Graph::new(1, Precision::Single);
//! network.push_activation(Graph::INPUT, Activation::RELU);
//! let property = taut::io::parse_property(
//!     "(declare-const X_0 Real) (declare-const Y_0 Real)
//!      (assert (<= -1 X_0 1)) (assert (>= Y_0 2))",
//! )?;
//! let report = taut::verify(&network, &property, &Auto::default(), &Options::default())?;
//! assert_eq!(report.verdict, Verdict::Unsat(Rigor::Exact));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | read a query with its models | [`Sources`], then [`Problem::verify`] |
//! | keep a model for many queries | [`LoadedModel`] |
//! | write or check a certificate | [`Problem::prove`], [`Problem::check`] |
//! | bound the outputs | [`Problem::output_ranges`] |
//! | make a smaller network | [`reduce()`], [`IntervalReduction`] |
//! | cut a query into parts | [`split()`] |
//! | certify a classifier | [`robust::Classifier`] |

mod backends;
mod cases;
#[cfg(feature = "cli")]
pub mod cli;
mod error;
mod export;
mod inspect;
mod load;
mod options;
mod problem;
mod ranges;
mod reduce;
mod referee;
mod refine;
mod report;
pub mod robust;
mod split;

pub use backends::{Auto, BackendKind, MissingBackend, Race, backend};
pub use cases::verify;
pub use error::Error;
pub use export::{ExportFormat, export};
pub use inspect::{LayerReport, Looseness, inspect};
pub use load::{
    AssignError, Labels, LoadError, LoadedModel, ModelSource, NamedModel, QuerySource, Sources,
};
pub use options::{Abstraction, Arithmetic, Options};
pub use problem::{Checked, Problem, ProblemError, Proved, Rejection};
pub use ranges::output_ranges;
pub use reduce::{IntervalReduction, Outline, reduce};
pub use report::{Report, Round};
pub use split::{Part, SplitError, split};
pub use taut_abstract::{
    Group, IntervalError, IntervalLayer, IntervalNetwork, Merging, NodeFunction, Rule, Selection,
    Size, SizeError,
};
pub use taut_bounds::Propagation;
pub use taut_core::*;
pub use taut_io as io;
pub use taut_milp::Milp;
pub use taut_sip::Sip;
#[cfg(feature = "z3")]
pub use taut_smt::Smt;
#[cfg(feature = "train")]
pub use taut_train as train;
