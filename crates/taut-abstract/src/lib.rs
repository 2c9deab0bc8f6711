//! Shrinking a network, and refining it when it has shrunk too far.
//!
//! An [`Abstractor`] works on one query, and gives every neuron a fate. Folding stable neurons and
//! sharing proportional ones loses nothing but rounding. Merging (INNAbstract) and linearising add
//! runs that the network does not have, and refinement takes them back. The last refinement is the
//! network as it was read.
//!
//! An [`IntervalNetwork`] is merged once, for all inputs.

mod abstractor;
mod cluster;
mod copies;
mod influence;
mod interval;
mod linearise;
mod merge;
mod part;
mod plan;
mod select;
mod share;
mod standalone;
mod strategy;
mod surroundings;

pub use abstractor::{Abstractor, Reduced};
pub use interval::{Group, IntervalError, IntervalLayer, IntervalNetwork, NodeFunction, Rule};
pub use select::{Merging, Selection, Size, SizeError};
pub use share::is_redundant;
pub use strategy::{Start, Strategy};
