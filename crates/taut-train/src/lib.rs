//! Training of networks that are quick to verify.
//!
//! A PReLU with slope α has a triangle relaxation of `1 - α` times a ReLU's area. So the loss
//! rewards large slopes, and the network stays non-linear only where accuracy needs it (Leofante,
//! Henriksen and Lomuscio, "Verification-friendly Networks: the Case for Parametric ReLUs").
//!
//! An [`Architecture`] or `taut_io::layers::read_layers` gives a model, and a [`Trainer`] improves
//! it by a [`Recipe`]. Gradients come from candle.

mod architecture;
mod checkpoint;
mod error;
mod kernels;
mod loss;
mod network;
mod optimiser;
mod patches;
mod prune;
mod recipe;
mod soften;
#[cfg(test)]
mod tests;
mod trainer;

pub use architecture::{Architecture, Rectifier};
pub use checkpoint::Checkpoints;
pub use error::TrainError;
pub use recipe::{Adversary, Recipe, Stability};
pub use soften::Softened;
pub use trainer::{Event, Trainer};
