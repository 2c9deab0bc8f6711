//! The walk from a query to piecewise-linear constraints, and what else external solvers share.
//!
//! One walk over the graph feeds two encodings. The exact one is SMT-LIB text. The other is a
//! [`System`] in floats, folded, scaled and rounded outward, from which a mixed-integer [`Program`]
//! follows. This crate knows no solver.

mod error;
mod fold;
mod form;
mod lp;
#[cfg(unix)]
mod process;
mod program;
mod smtlib;
mod supervise;
mod system;
mod union;
mod walk;

pub use error::EncodeError;
pub use lp::write_lp;
pub use program::{Column, Constraint, Program, Relation};
pub use smtlib::{write_assertions, write_smtlib};
pub use supervise::{Accepts, any_of, supervise};
pub use system::{Row, Switch, System};
