//! Readers and writers for ONNX, NNet and VNN-LIB.

mod error;
mod source;

pub use error::{Error, ErrorKind};
