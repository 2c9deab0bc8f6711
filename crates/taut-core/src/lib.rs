//! The vocabulary that every part of taut shares: graphs, properties, queries and verdicts.
//!
//! This crate knows no file format and no solver.

mod activation;
mod backend;
mod case;
mod cone;
mod deadline;
mod extremum;
mod form;
mod function;
mod graph;
mod head;
mod interval;
mod join;
pub mod kernel;
mod marks;
mod matrix;
mod number;
mod property;
mod region;
mod replay;
pub mod smooth;

pub use activation::Activation;
pub use backend::{Answer, Backend, Counts, KnownBounds, Query, Rigor, Search, Verdict};
pub use case::{Case, CaseError, Cases, Conjunction};
pub use deadline::Deadline;
pub use form::{Element, Form};
pub use function::Function;
pub use graph::{Affine, Graph, NodeId, Op, Precision};
pub use head::Head;
pub use interval::Interval;
pub use marks::Marks;
pub use matrix::{Matrix, Row, Run, SparseRows};
pub use number::{Number, NumberError};
pub use property::{Atom, Formula, Property, Variable};
pub use region::{Limit, Region};
pub use replay::{Replay, Witness, replay, runs};
