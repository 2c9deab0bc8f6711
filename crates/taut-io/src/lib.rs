//! Readers and writers for ONNX, NNet and VNN-LIB.

#[cfg(feature = "data")]
pub mod data;
mod error;
#[cfg(feature = "data")]
pub mod layers;
mod network;
mod nnet;
mod onnx;
mod source;
mod vnnlib;
mod witness;
mod write;

pub use error::{Error, ErrorKind};
pub use network::{Normalisation, read_network};
pub use onnx::{Fault, Faults, Problem};
pub use vnnlib::{PropertyError, parse_property, read_property};
pub use witness::{write_assignment, write_counterexample};
pub use write::{write_onnx, write_property};
