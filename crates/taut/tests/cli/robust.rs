//! `taut robust` and `taut inspect`.

use std::fs;

use serde_json::Value;

use crate::support::Scratch;

/// Two outputs, `relu(x0)` and `relu(x1)`. So a positive sample's radius is half its difference.
const LARGER: &str = "2,2,2,2,\n2,2,2,\n0,\n-9,-9,\n9,9,\n0,0,0,\n1,1,1,\n\
                      1,0,\n0,1,\n0,\n0,\n1,0,\n0,1,\n0,\n0,\n";
const ROBUST: &str = "robust --network larger.nnet --data points.csv --json";

/// Samples with the radii 0.3 and 0.05, and a misclassified one.
pub fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("larger.nnet", LARGER);
    scratch.write("points.csv", "label,a,b\n0,0.8,0.2\n1,0.4,0.5\n1,0.9,0.1\n");
    scratch
}

pub fn objects(scratch: &Scratch, options: &str) -> Vec<Value> {
    let stdout = scratch.taut(&format!("{ROBUST} {options}")).exits(0).stdout;
    stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn robust_counts(scratch: &Scratch, options: &str) -> Vec<u64> {
    objects(scratch, options).iter().map(|it| it["robust"].as_u64().unwrap()).collect()
}

#[test]
fn each_radius_gets_its_counts() {
    let scratch = scratch();
    assert_eq!(robust_counts(&scratch, "--epsilon 0.31 0.29 0.051,49/1000 0"), [0, 1, 1, 2, 2]);
    let totals = &objects(&scratch, "--epsilon 0.1 --samples 2")[0];
    for (field, value) in
        [("accuracy", 1.0), ("certified_accuracy", 0.5), ("not_robust", 1.0), ("timed_out", 0.0)]
    {
        assert_eq!(totals[field].as_f64(), Some(value), "{field}");
    }
}

#[test]
fn normalisation_and_clipping_shape_the_box() {
    let scratch = scratch();
    assert_eq!(robust_counts(&scratch, "--epsilon 0.34 0.36 --mean -0.1,0 --std 2"), [1, 0]);
    scratch.write("points.csv", "label,a,b\n0,1,1\n");
    assert_eq!(robust_counts(&scratch, "--epsilon 0.4 --mean 0,0.5"), [1]);
    assert_eq!(robust_counts(&scratch, "--epsilon 0.4 --mean 0,0.5 --clip none"), [0]);
    scratch
        .taut(&format!("{ROBUST} --epsilon 0.1 --clip 0,0.5"))
        .exits(2)
        .says(&["outside --clip"]);
}

#[test]
fn radii_are_bracketed() {
    for (object, truth) in objects(&scratch(), "--radius").iter().zip([0.3, 0.05, 0.0]) {
        let [radius, broken] = ["radius", "broken"].map(|field| object[field].as_f64().unwrap());
        assert!(0.97 * truth <= radius && radius <= truth && truth <= broken, "{object}");
    }
}

#[test]
fn results_resume_only_for_the_same_query() {
    let scratch = scratch();
    let run = |options: &str| {
        let counts = robust_counts(&scratch, &format!("--epsilon 0.1 --results log {options}"));
        (counts[0], fs::read_to_string(scratch.path("log")).unwrap())
    };
    let (_, log) = run("--samples 2");
    scratch.write("log", log + "{\"epsilon\":0.1,\"ke");
    let (robust, log) = run("");
    assert_eq!((robust, log.matches("result").count()), (1, 3));
    let (robust, log) = run("--mean 0.25,0");
    assert_eq!((robust, log.matches("result").count()), (2, 6));
    let misuse = format!("{ROBUST} --epsilon 0.1 --results points.csv");
    scratch.taut(&misuse).exits(2).says(&["line 1", "no result of taut robust"]);
}

#[test]
fn counterexamples_and_queries_are_saved() {
    let scratch = scratch();
    objects(&scratch, "--epsilon 0.1 --shape 1,2 --counterexamples found --write-specs suite");
    let picture = fs::read(scratch.path("found/sample-1-epsilon-0.1.png")).unwrap();
    assert!(picture.starts_with(b"\x89PNG"));
    let list = fs::read_to_string(scratch.path("suite/instances.csv")).unwrap();
    assert_eq!(list.lines().count(), 3);
    for (row, verdict) in list.lines().zip(["unsat", "sat", "sat"]) {
        let cells = Vec::from_iter(row.split(','));
        let (model, query) = (cells[0], cells[1]);
        scratch
            .taut(&format!("verify suite/{query} --network suite/{model} --expect {verdict}"))
            .exits(0);
    }
}

#[test]
fn data_that_does_not_fit_is_named() {
    let scratch = scratch();
    for (table, phrase) in [
        ("label,a,b,c\n0,1,2,3\n", "the shape [3], but the network takes [2]"),
        ("label,a,b\n2,1,2\n", "sample 0 has the label 2"),
    ] {
        scratch.write("points.csv", table);
        scratch.taut(&format!("{ROBUST} --epsilon 0.1")).exits(2).says(&["points.csv", phrase]);
    }
}

#[test]
fn inspect_counts_unstable_neurons() {
    let scratch = scratch();
    assert!(scratch.taut("inspect abs.nnet").exits(0).stdout.contains("relu"));
    let stdout = scratch.taut("inspect holds.vnnlib --network abs.nnet").exits(0).stdout;
    assert!(
        stdout.contains("2 of 2 neurons are unstable, with a relaxation area of 1.0000"),
        "{stdout}"
    );
}
