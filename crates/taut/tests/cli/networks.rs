//! VNN-LIB 2.0 on the command line.

use crate::support::{ABSOLUTE, Scratch};

/// Adds `pair.vnnlib`, whose only counterexample has every variable at 1, and `twice.nnet`.
fn with_pair(relation: &str, kind: &str, condition: &str) -> Scratch {
    let scratch = Scratch::new();
    let query = format!(
        "(vnnlib-version <2.0>)
         (declare-network f (declare-input A {kind} [1,1]) (declare-output P {kind} []))
         (declare-network g ({relation} f) (declare-input B {kind} [1,1]) (declare-output Q {kind} []))
         (assert (and (>= A[0,0] 0.0) (<= A[0,0] 1.0) (== A[0,0] B[0,0]) {condition}))"
    );
    scratch.write("pair.vnnlib", query);
    scratch.write("twice.nnet", ABSOLUTE.replace("\n1,1,\n", "\n2,2,\n"));
    scratch
}

const ALL_ONES: &str = "A real [1,1]\n1.0\nP real []\n1.0\nB real [1,1]\n1.0\nQ real []\n1.0\n";

#[test]
fn a_witness_has_every_declared_variable_in_every_form() {
    let scratch = with_pair("equal-to", "real", "(>= Q 1.0)");
    let line = "verify pair.vnnlib --network f=abs.nnet";
    let finished = scratch.taut(&format!("{line} --result-file result")).exits(0);
    assert_eq!(finished.stdout, format!("sat\n{ALL_ONES}"));
    assert_eq!(scratch.read("result"), finished.stdout);
    assert_eq!(scratch.taut(&format!("{line} --json")).json()["witness"]["Q"][0], 1.0);

    assert_eq!(
        scratch.taut(&format!("{line} --serialise-assignments out")).exits(0).stdout,
        "sat\n"
    );
    let tensor = std::fs::read(scratch.path("out/Q.pb")).unwrap();
    // The type float64, the name, and the bytes of 1.0.
    assert_eq!(tensor, [0x10, 11, 0x42, 1, b'Q', 0x4a, 8, 0, 0, 0, 0, 0, 0, 0xf0, 0x3f]);
    assert_eq!(std::fs::read_dir(scratch.path("out")).unwrap().count(), 4);
}

#[test]
fn missing_and_surplus_models_are_errors() {
    for (relation, networks, cause) in [
        ("isomorphic-to", "--network f=abs.nnet", "`g` has no model"),
        ("isomorphic-to", "--network abs.nnet --network twice.nnet", "no network's name"),
        ("equal-to", "", "takes --network f=MODEL"),
        ("equal-to", "--network f=abs.nnet --network g=abs.nnet", "`g` is equal-to"),
        ("equal-to", "--network f=abs.nnet --network h=abs.nnet", "no network is called `h`"),
        ("equal-to", "--network f=abs.nnet --network f=abs.nnet", "two models"),
        ("equal-to", "--network [('f','abs.nnet'),('g','twice.nnet')]", "is not twice.nnet"),
    ] {
        let scratch = with_pair(relation, "real", "");
        scratch.taut(&format!("verify pair.vnnlib {networks}")).exits(2).says(&[cause]);
    }
    let line = "verify holds.vnnlib --network abs.nnet --network abs.nnet";
    Scratch::new().taut(line).exits(2).says(&["takes one --network"]);
}

#[test]
fn a_proof_of_a_float_query_covers_its_type_or_says_that_it_does_not() {
    let scratch = with_pair("isomorphic-to", "float64", "(> (- Q P) 1.5)");
    let files = "pair.vnnlib --network g=twice.nnet --network f=abs.nnet";
    let line = format!("verify {files} --json --expect unsat");
    let json = scratch.taut(&line).exits(0).says(&["every float64 run"]).json();
    assert!(json["arithmetic"] == "float64" && json["caveat"].is_null());
    let finished = scratch.taut(&format!("{line} --arithmetic real")).exits(0);
    let json = finished.says(&["the proof is in the reals"]).json();
    assert!(json["declared_type"] == "float64" && json["caveat"].is_string());
    assert!(scratch.taut(&format!("bounds {files}")).exits(0).stdout.contains("\nQ ["));
    assert!(
        scratch.taut(&format!("export {files} --format smtlib")).exits(0).stdout.contains("X_1")
    );
}

#[test]
fn a_benchmark_may_list_several_networks() {
    let scratch = with_pair("equal-to", "real", "(>= Q 1.0)");
    let row = "\"[('f', '../../abs.nnet'), ('g', '../../abs.nnet')]\",../../pair.vnnlib";
    scratch.write("twins/2.0/instances.csv", format!("{row},30\n"));
    scratch.taut("run twins").exits(0);
    assert_eq!(scratch.read("results/twins/abs_pair.counterexample"), ALL_ONES);
    assert!(scratch.read("results/results.csv").starts_with("twins,\"[('f', 'twins/2.0/"));
    scratch.write("twins/2.0/expected.csv", format!("{row},unsat\n"));
    scratch.taut("run twins").exits(1).says(&["WRONG"]);
}

#[test]
fn supports_answers_each_of_the_standards_questions() {
    let scratch = Scratch::new();
    for (flag, item) in [
        ("onnx-opset-versions", "7"),
        ("onnx-element-types", "float32"),
        ("onnx-operators", "Gemm"),
        ("vnnlib-versions", "2.0"),
        ("hidden-node-theories", "H"),
        ("multiple-input-output-theories", "MIO"),
        ("multiple-network-theories", "MNET"),
        ("multiple-node-comparison-theories", "MNC"),
        ("arithmetic-complexity-theories", "POLY"),
        ("optimised-disjunctive-reasoning", "true"),
        ("serialise-assignments", "true"),
    ] {
        let answer = scratch.taut(&format!("supports --{flag}")).exits(0).stdout;
        assert!(answer.lines().any(|line| line == item), "{flag}: {answer}");
    }
    scratch.taut("supports").exits(2);
}
