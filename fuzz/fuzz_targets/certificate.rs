//! Certificates, offered for a property that is violated. None may pass.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use taut_certificate::Certificate;
use taut_core::{Cases, Deadline, Graph, Precision, Property};
use taut_io::{Normalisation, read_network, read_property};

/// The seeds prove properties of this network that are close to this one.
static QUERY: LazyLock<(Graph, Property)> = LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("queries");
    let graph = read_network(&folder.join("small.nnet"), Normalisation::Skip).unwrap();
    (graph, read_property(&folder.join("violated.vnnlib")).unwrap())
});

fuzz_target!(|bytes: &[u8]| {
    let (graph, property) = &*QUERY;
    let Ok(certificate) = Certificate::parse(bytes) else { return };
    let floats = (certificate.header.float_bits != 0).then_some(Precision::Single);
    let cases = Cases::new(property).unwrap();
    assert!(taut_check::check(graph, &cases, &certificate, floats, &Deadline::default()).is_err());
});
