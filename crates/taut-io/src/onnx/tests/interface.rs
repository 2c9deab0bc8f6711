//! Models against the networks that a query declares.

use super::Model;
use crate::{Normalisation, parse_specification, read_model};

/// The output on 1, -2, 3, … of `y = -relu(x)`, with `x` of the shape `[N, 2, 3]`.
fn read(input: &str, others: &str) -> Result<Vec<f64>, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("f.onnx");
    std::fs::write(&path, Model::new(&[0, 2, 3]).node("h = Relu x").node("y = Neg h").encode())
        .unwrap();
    let query = format!("(declare-network f (declare-input X {input}) {others})");
    let network = &parse_specification(&query).unwrap().networks[0];
    let graph = read_model(&path, Normalisation::Skip, network).map_err(|it| it.to_string())?;
    let input = (1..=graph.inputs()).map(|at| at as f64 * if at % 2 == 0 { -1.0 } else { 1.0 });
    Ok(graph.evaluate(&Vec::from_iter(input)))
}

#[test]
fn hidden_tensors_come_before_the_outputs() {
    let found = read("real [6]", "(declare-hidden H real [2,3] \"h\") (declare-output Y real [6])");
    assert_eq!(found.unwrap(), [1, 0, 3, 0, 5, 0, -1, 0, -3, 0, -5, 0].map(f64::from));
}

#[test]
fn a_dynamic_dimension_takes_its_declared_size() {
    assert_eq!(read("float32 [4,2,3]", "(declare-output Y float32 [24])").unwrap().len(), 24);
}

#[test]
fn a_misfit_is_named() {
    let output = "(declare-output Y real [6])";
    for (input, others, cause) in [
        ("real [7]", output, "`X` has the shape [1, 2, 3], but is declared as [7]"),
        ("real [3,2]", output, "declared as [3, 2]"),
        ("float64 [6]", "(declare-output Y float64 [6])", "has the type float32"),
        ("real [6]", &format!("{output} (declare-output Z real [])"), "number of outputs is 1"),
        ("real [6]", &format!("(declare-hidden H real [6] \"z\") {output}"), "called \"z\""),
        ("real [6]", &format!("(declare-hidden H real [5] \"h\") {output}"), "`H` has the shape"),
    ] {
        let message = read(input, others).unwrap_err();
        assert!(message.contains(cause) && message.contains("f.onnx"), "{message}");
    }
}
