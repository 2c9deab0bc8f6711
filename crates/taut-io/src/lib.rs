//! Readers and writers for ONNX, NNet and VNN-LIB.

mod atomic;
#[cfg(feature = "data")]
pub mod data;
mod error;
#[cfg(feature = "data")]
pub mod layers;
mod limits;
mod model;
mod network;
mod nnet;
mod onnx;
#[cfg(test)]
mod seeds;
mod source;
mod stored_witness;
mod vnnlib;
mod witness;
mod write;

pub use atomic::AtomicFile;
pub use error::{Error, ErrorKind};
pub use model::read_model;
pub use network::{Normalisation, read_network};
pub use onnx::interface::{ONNX_OPSETS, onnx_operators};
pub use onnx::{Fault, Faults, Problem, external_files};
pub use source::read_certificate;
pub use stored_witness::read_witness;
pub use vnnlib::{
    Network, PropertyError, Role, Specification, Tensor, parse_property, parse_specification,
    read_property, read_specification,
};
pub use witness::{write_assignment, write_counterexample, write_tensor};
pub use write::{write_onnx, write_property};
