//! NNet models, with and without their normalisation.
#![no_main]

use libfuzzer_sys::fuzz_target;
use taut_fuzz::{accepted, evaluate, file};
use taut_io::{Normalisation, read_network};

fuzz_target!(|bytes: &[u8]| {
    let path = file("model.nnet", bytes);
    for normalisation in [Normalisation::Skip, Normalisation::Apply] {
        let Some(graph) = accepted(read_network(&path, normalisation)) else { return };
        evaluate(&graph);
    }
});
