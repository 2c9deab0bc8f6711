//! Writing networks as ONNX and properties as VNN-LIB.

mod file;
#[cfg(feature = "data")]
pub(crate) mod layers;
mod onnx;
#[cfg(test)]
mod tests;
mod vnnlib;

pub use onnx::write_onnx;
pub use vnnlib::write_property;
