//! `taut abstract`, and the options that `verify` shares with it.

use crate::support::{Scratch, property};

/// Adds `fan.nnet`: the sum of six ReLUs with kinks from -0.5 to 0.5, which reaches 6 at `x = 1`.
fn with_fan() -> Scratch {
    let scratch = Scratch::new();
    let header = "2,1,1,6,\n1,6,1,\n0,\n-9,\n9,\n0,0,\n1,1,\n";
    let biases = "-0.5,\n-0.25,\n-0.125,\n0.125,\n0.25,\n0.5,\n";
    scratch.write("fan.nnet", [header, &"1,\n".repeat(6), biases, "1,1,1,1,1,1,\n0,\n"].concat());
    scratch.write("far.vnnlib", property(1, "(>= Y_0 20)"));
    scratch.write("reached.vnnlib", property(1, "(>= Y_0 5.99)"));
    scratch
}

#[test]
fn the_reduced_query_keeps_violations_and_a_wide_margin() {
    let scratch = with_fan();
    for (query, verdict) in [("far", "unsat"), ("reached", "sat")] {
        let files = "--output small.onnx --output-query small.vnnlib";
        let line = format!("abstract {query}.vnnlib --network fan.nnet --size 2 {files} --json");
        let report = scratch.taut(&line).exits(0).json();
        assert_eq!(
            (&report["before"]["neurons"], &report["after"]["neurons"]),
            (&6.into(), &2.into())
        );
        assert!(report["after"]["outputs"][0]["upper"].as_f64().unwrap() >= 6.0);
        scratch
            .taut(&format!("verify small.vnnlib --network small.onnx --expect {verdict}"))
            .exits(0);
    }
}

#[test]
fn without_a_property_the_result_is_an_interval_network() {
    let scratch = with_fan();
    let printed = scratch.taut("abstract --network fan.nnet --size 1 --output fan.json").exits(0);
    assert!(printed.stdout.starts_with("neurons 6 -> 1\n"), "{}", printed.stdout);
    let network: serde_json::Value = serde_json::from_str(&scratch.read("fan.json")).unwrap();
    assert_eq!(network["layers"][0]["rows"], serde_json::json!([[[1.0, 1.0], [-0.5, 0.5]]]));
    scratch.taut("abstract --network fan.nnet --output fan.onnx").exits(2).says(&["a property"]);
}

#[test]
fn verify_takes_size_and_selection() {
    let scratch = with_fan();
    let line = "verify reached.vnnlib --network fan.nnet";
    for options in ["--size 2", "--size 50% --selection signs", "--selection random --seed 3"] {
        scratch.taut(&format!("{line} {options} --expect sat")).exits(0);
    }
    scratch.taut(&format!("{line} --size 0")).exits(2).says(&["25%"]);
    scratch.taut(&format!("{line} --size 2 --abstraction none")).exits(2).says(&["inn"]);
}
