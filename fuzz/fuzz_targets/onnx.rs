//! ONNX models, as the verifier and as the trainer read them.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use taut_fuzz::{accepted, evaluate, file, protobuf};
use taut_io::layers::{read_input_shape, read_layers};
use taut_io::{Normalisation, onnx_operators, read_network};

fuzz_target!(
    init: drop(file("onnx/weights.bin", &[0x3f; 256])),
    |bytes: &[u8]| {
        let path = file("onnx/model.onnx", bytes);
        read_input_shape(&path);
        if let Some(graph) = accepted(read_network(&path, Normalisation::Skip)) {
            evaluate(&graph);
            accepted(read_layers(&path));
        }
    }
);

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let changed = protobuf::mutate(&data[..size], &onnx_operators(), seed);
    if seed.is_multiple_of(4) || changed.len() > most {
        return fuzzer_mutate(data, size, most);
    }
    data[..changed.len()].copy_from_slice(&changed);
    changed.len()
});
