//! `taut bounds`.

use crate::support::{Scratch, property};

#[test]
fn symbolic_ranges_are_tighter_than_interval_ones() {
    let scratch = Scratch::new();
    for (method, upper) in [("interval", 2.0), ("symbolic", 1.0)] {
        let line = format!("bounds holds.vnnlib --network abs.nnet --method {method}");
        let json = scratch.taut(&format!("{line} --json")).exits(0).json();
        let [low, high] = ["lower", "upper"].map(|end| json["outputs"][0][end].as_f64().unwrap());
        assert!(low <= 0.0 && (upper..upper + 1e-3).contains(&high), "{json}");
        assert!(scratch.taut(&line).exits(0).stdout.starts_with("Y_0 ["));
    }
}

#[test]
fn an_empty_region_has_no_ranges() {
    let scratch = Scratch::new();
    scratch.write("empty.vnnlib", property(1, "(>= X_0 2)"));
    let finished = scratch.taut("bounds empty.vnnlib --network abs.nnet");
    assert_eq!(finished.exits(0).says(&["no input"]).stdout, "");
}
