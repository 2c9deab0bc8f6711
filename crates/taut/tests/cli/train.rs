//! `taut train`, from the data to a certificate.

use std::fs;

use crate::support::Scratch;

const QUICK: &str = "--data rings.csv --batch-size 16 --learning-rate 0.02 --json";

/// A disc of one class inside a ring of another.
fn scratch() -> Scratch {
    let row = |index: usize| {
        let (label, angle) = (index % 2, index as f64);
        let [x, y] = [angle.cos(), angle.sin()].map(|it| 0.5 + it * [0.1, 0.45][label]);
        format!("{x},{y},{label}\n")
    };
    let scratch = Scratch::new();
    scratch.write("rings.csv", String::from_iter((0..200).map(row)));
    scratch
}

#[test]
fn a_trained_network_is_certified() {
    let scratch = scratch();
    let train = |name: &str| {
        let options = "--arch 16,8 --epochs 40 --beta 0.02 --adversarial fgsm --epsilon 0.02";
        let result = scratch.taut(&format!("train {QUICK} {options} --output {name}")).exits(0);
        assert_eq!(result.json()["accuracy"], 1.0);
        fs::read(scratch.path(name)).unwrap()
    };
    assert_eq!(train("net.onnx"), train("twin.onnx"));
    assert!(!scratch.path("net.onnx.checkpoint").exists());
    let robust = |epsilon: f64| {
        let command = "robust --network net.onnx --data rings.csv --samples 20 --json";
        scratch.taut(&format!("{command} --epsilon {epsilon}")).exits(0).json()
    };
    assert_eq!((&robust(0.01)["robust"], &robust(0.6)["not_robust"]), (&20.into(), &20.into()));
}

#[test]
fn a_relu_network_is_softened() {
    let scratch = scratch();
    scratch
        .taut(&format!("train {QUICK} --arch 16 --activation relu --epochs 30 -o relu.onnx"))
        .exits(0);
    let result = scratch
        .taut(&format!("train {QUICK} --from relu.onnx --accuracy-budget 10 -o soft.onnx"))
        .exits(0)
        .json();
    let [before, after] = ["accuracy_before", "accuracy"].map(|it| result[it].as_f64().unwrap());
    assert!(before > 0.85 && before - after < 0.1001, "{result}");
    assert!(result["mean_slope"].as_f64() > Some(0.3), "{result}");
    assert!(scratch.taut("inspect soft.onnx").exits(0).stdout.contains("prelu"));
}

#[test]
fn a_convolution_needs_an_image() {
    let finished = scratch().taut(&format!("train {QUICK} --arch conv8 -o net.onnx"));
    finished.exits(2).says(&["conv8", "shape [2]"]);
}
