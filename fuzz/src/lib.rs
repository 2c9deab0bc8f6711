//! What the fuzz targets share.

pub mod protobuf;

use std::fmt::Display;
use std::hint::black_box;
use std::path::PathBuf;
use std::{env, fs};

use taut_core::Graph;

/// Writes `bytes` to the file `name` in the scratch folder, as the readers take paths.
pub fn file(name: &str, bytes: &[u8]) -> PathBuf {
    let path = scratch().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    // Overwriting would make some file systems wait for the disk.
    let _ = fs::remove_file(&path);
    fs::write(&path, bytes).unwrap();
    path
}

/// The folder for the files of this process.
pub fn scratch() -> PathBuf {
    let own = || env::temp_dir().join(format!("taut-fuzz-{}", std::process::id()));
    env::var_os("TAUT_FUZZ_SCRATCH").map_or_else(own, PathBuf::from)
}

/// What was read. A refusal is no finding, but it must have a message.
pub fn accepted<T>(result: Result<T, impl Display>) -> Option<T> {
    result.map_err(|error| assert!(!error.to_string().is_empty())).ok()
}

/// Runs `graph` once.
pub fn evaluate(graph: &Graph) {
    let input = Vec::from_iter((0..graph.inputs()).map(|at| (at % 5) as f64 - 1.5));
    assert_eq!(black_box(graph.evaluate(&input)).len(), graph.outputs());
}
