//! Sound bounds on a network over a box of inputs.
//!
//! A graph is compiled into a [`System`]: layers of neurons whose arguments are affine in the
//! inputs and in earlier neurons. A [`Sweep`] bounds affine forms over a system by
//! back-substitution, and [`Ascent`] tunes the multipliers that it uses. Every bound accounts for
//! its own rounding; see [`rounding`].

mod ascent;
mod budget;
mod compile;
pub mod evidence;
mod floats;
mod fold;
mod goal;
mod image;
mod origin;
mod pending;
mod policy;
mod product;
mod propagate;
pub mod relaxation;
pub mod rounding;
mod rows;
mod sweep;
mod system;

pub use ascent::{Ascent, Multipliers, Split};
pub use budget::{Budget, Narrower};
pub use floats::with_rounding;
pub use goal::Goal;
pub use image::Image;
pub use pending::Pending;
pub use policy::{Choice, Policy};
pub use propagate::{Propagation, Propagator};
pub use rows::Rows;
pub use sweep::Sweep;
pub use system::{Layer, Neuron, System};
