//! A small file cannot ask for work or memory that the limits do not see.

use std::path::Path;

use prost::encoding::bytes::encode;

use super::{Model, parse, proto};
use crate::limits::{MAX_ENTRIES, ONNX_PARTS};
use crate::onnx::lower;
use crate::onnx::stored::Store;

/// Whether `model` is read when only `left` entries of the budget remain.
fn fits(model: &Model, left: usize) -> bool {
    let store = Store::new(Path::new("model.onnx"));
    store.budget.spend(MAX_ENTRIES - left).unwrap();
    let result = lower(&model.clone().output("y").graph, model.opset, store);
    result.map_err(|faults| assert!(faults.to_string().contains("exceeds the limit"))).is_ok()
}

#[test]
fn work_that_leaves_a_small_result_is_counted() {
    let one = || Model::new(&[1, 1]);
    let joined = |model: Model| model.node("s = Size a").node("c = Cast s").with("to", 1);
    let used = |model| joined(model).node("y = Add x c");
    let raw_data = vec![0; 20_000].into();
    let flags = proto::Tensor { element_type: 9, raw_data, ..Default::default() };
    let empty = one().floats("w", &[1000, 1, 0], &[]);
    for model in [
        Model::new(&[100]).node(&format!("y = Sum{}", " x".repeat(100))),
        used(one().integers("n", &[20_000, 0]).node("a = Tile x n")),
        used(one().integers("n", &[20_000, 0]).node("a = Expand x n")),
        used(one().stored("a", &[20_000], flags)),
        used(one().floats("a", &[200_000], &[0.0; 200_000])),
        used(empty.node("a = MatMul x w")),
    ] {
        assert!(!fits(&model, 10_000) && fits(&model, 100_000));
    }
}

#[test]
fn after_many_faults_only_operators_are_looked_up() {
    let fail = |model: Model, at| model.node(&format!("a{at} = Pow x x")).output(&format!("a{at}"));
    let model = (0..30).fold(Model::new(&[1]), fail).node("y = Mystery x").output("y");
    model.is_refused("21 problems");
    model.is_refused("Mystery");
}

#[test]
fn countless_empty_messages_are_refused_undecoded() {
    let inside = |bytes: Vec<u8>, &tag: &u32| {
        let mut message = Vec::new();
        encode(tag, &bytes, &mut message);
        message
    };
    // Nodes, and the dimensions of an input.
    for path in [&[7][..], &[2, 1, 2, 11, 7]] {
        let bytes = path.iter().fold([0x0a, 0].repeat(ONNX_PARTS + 1), inside);
        assert!(parse(bytes).unwrap_err().to_string().contains("limit of 8388608 nodes"));
    }
    let long = vec![0.0; ONNX_PARTS];
    Model::new(&[1]).floats("w", &[ONNX_PARTS as i64], &long).node("y = Neg x").gives([-1]);
}
