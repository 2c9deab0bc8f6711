//! Bad models get a message that names the place, and never a panic.

use super::{FLOAT64, Model, parse, proto, ramp};

#[test]
fn every_unsupported_node_is_named_at_once() {
    let model = Model::new(&[2]).node("a = Pow x x").node("b = Mystery a").node("c = Relu b");
    let mut model = model.node("d = Relu c").with("limit", 6.0).node("y = Relu d");
    model.graph.nodes[4].domain = "org.example".into();
    model.is_refused(
        "4 problems:
  node \"a\" (Pow): a power whose base and exponent both depend on the input is not supported
  node \"b\" (Mystery): this operator is not supported
  node \"d\" (Relu): the attribute \"limit\" is not supported
  node \"y\" (Relu): this operator of the domain \"org.example\" is not supported",
    );
}

#[test]
fn weights_must_be_finite() {
    for bad in [f64::NAN, f64::INFINITY] {
        for filler in [0.0, 1.0] {
            let mut values = [filler; 100];
            values[41] = bad;
            for call in ["y = MatMul x w", "y = Add x w", "y = PRelu x w", "y = Relu w"] {
                let model = Model::new(&[10, 10]).floats("w", &[10, 10], &values);
                model.node(call).is_refused("NaN or infinite");
            }
        }
    }
    let model = Model::new(&[1]).floats("w", &[], &[1e30]).node("v = Mul w w");
    model.node("y = Add x v").is_refused("node \"v\" (Mul): a weight is NaN or infinite");
    Model::new(&[1]).node("y = LeakyRelu x").with("alpha", f32::NAN).is_refused("alpha is NaN");
}

#[test]
fn mismatches_are_explained() {
    let model = |call| Model::new(&[1, 2]).floats("w", &[3, 1], &[1., 0., 2.]).node(call);
    model("y = MatMul x w").is_refused("[1, 2] and [3, 1] cannot be multiplied");
    model("y = Concat x w").with("axis", 0).is_refused("cannot be joined");
    model("y = Div x w").is_refused("a divisor is zero");
    model("y = Add x v").is_refused("the tensor \"v\" has no value");
    model("y = Add x y").is_refused("depends on itself");
    model("y = Add x").is_refused("input 1 is missing");
    model("w = Relu x").is_refused("tensor \"w\": defined twice");
    model("y = Cast x").with("to", 7).is_refused("a cast from Float32 to Int64");
    model("y = Flatten x").with("axis", 1.0).is_refused("axis has the wrong type");
    model("y = Add x v").floats("v", &[3], &[1.]).is_refused("initializer \"v\": 1 elements");
    Model::of_type(10).input("x", &[1]).is_refused("input \"x\": computing in Float16");
    let double =
        proto::Tensor { element_type: FLOAT64, double_data: vec![1.], ..Default::default() };
    model("y = Add x v").stored("v", &[], double).is_refused("Float32 and Float64 do not match");
}

#[test]
fn absurd_shapes_are_refused_before_anything_is_allocated() {
    let words = "exceeds the limit";
    Model::new(&[1 << 40, 1 << 40]).node("y = Relu x").is_refused(words);
    let huge = |call| Model::new(&[1]).integers("n", &[1 << 40, 1 << 40]).node(call);
    for call in ["y = Expand x n", "y = ConstantOfShape n", "y = Pad x n"] {
        huge(call).is_refused(words);
    }
    let pool = Model::new(&[1, 1, 1 << 16]).node("y = AveragePool x");
    pool.with("kernel_shape", [1 << 15]).is_refused(words);
}

#[test]
fn damaged_files_never_panic() {
    let model = Model::new(&[1, 2, 3, 3]).floats("w", &[2, 2, 2, 2], &ramp(16));
    let model = model.node("a = Conv x w").with("pads", [1, 0, 1, 0]).with("group", 1);
    let model = model.node("b = ConvTranspose a w").with("strides", [2, 1]);
    let model = model.node("c = AveragePool b").with("kernel_shape", [2, 2]);
    let model = model.integers("p", &[0, 0, 1, 0, 0, 0, -1, 0]).node("d = Pad c p");
    let model = model.node("e = Slice d").with("starts", [0, 1]).with("ends", [1, 2]);
    let model = model.node("f g = Split e").with("axis", 3).node("h = Concat g f").with("axis", 3);
    let bytes = model.node("i = MatMul h w").node("y = ReduceMean i").with("axes", [1]).encode();
    assert!(parse(bytes.clone()).is_ok());
    let parse = |bytes: Vec<u8>| crate::onnx::parse(bytes.into(), "model.onnx".as_ref());
    for at in 0..bytes.len() {
        assert!(parse(bytes[..at].to_vec()).is_err(), "cut at {at}");
        for byte in [0, 1, 3, 9, 0xff] {
            let mut damaged = bytes.clone();
            damaged[at] = byte;
            if let Ok(graph) = parse(damaged) {
                assert_eq!(graph.evaluate(&ramp(graph.inputs())).len(), graph.outputs());
            }
        }
    }
}
