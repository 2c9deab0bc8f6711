//! Reading a network in whichever format its name announces.

use std::path::Path;

use bytes::Bytes;
use taut_core::Graph;

use crate::{Error, ErrorKind, nnet, onnx, source};

/// What to do with the input limits, means and ranges in the header of an NNet file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Normalisation {
    /// Read the bare layers. The VNN-LIB properties of ACAS Xu are written for these.
    #[default]
    Skip,
    /// Clamp and scale the inputs and scale the outputs back, so that both are in physical units.
    Apply,
}

/// Reads an `.onnx` or `.nnet` file. The extension may be in any letter case and end in `.gz`.
///
/// Tensors of 4 MiB and more are converted on the current rayon pool.
pub fn read_network(path: &Path, normalisation: Normalisation) -> Result<Graph, Error> {
    read_by(path, normalisation, onnx::parse)
}

/// The same, with `parse_onnx` for an ONNX file.
pub(crate) fn read_by(
    path: &Path,
    normalisation: Normalisation,
    parse_onnx: impl FnOnce(Bytes, &Path) -> Result<Graph, ErrorKind>,
) -> Result<Graph, Error> {
    let bytes = source::read(path)?;
    let name = path.to_string_lossy().to_ascii_lowercase();
    let extension = name.trim_end_matches(".gz").rsplit_once('.').map(|parts| parts.1);
    let graph = match (extension, normalisation) {
        (Some("nnet"), _) => nnet::parse(&bytes, normalisation),
        (Some("onnx"), Normalisation::Skip) => parse_onnx(bytes, path),
        (Some("onnx"), Normalisation::Apply) => Err(ErrorKind::NoNormalisation),
        _ => Err(ErrorKind::UnknownFormat),
    };
    graph.map_err(|kind| Error::new(path, kind))
}
