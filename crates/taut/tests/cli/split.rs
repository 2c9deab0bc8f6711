//! `taut split`, and `taut run` on what it writes.

use std::fs;

use crate::run::answers;
use crate::support::{Finished, Scratch};

/// Splits in four a query of eight boxes on y = |x|, each of which is unsafe from `reach` above
/// its lower end.
pub fn split_boxes(scratch: &Scratch, reach: f64) {
    let option = |low: i32| {
        format!("(and (>= X_0 {low}) (<= X_0 {}) (>= Y_0 {}))", low + 1, f64::from(low) + reach)
    };
    let options = String::from_iter((0..8).map(option));
    let query =
        format!("(declare-const X_0 Real) (declare-const Y_0 Real) (assert (or {options}))");
    scratch.write("boxes.vnnlib", query);
    let finished = scratch.taut("split boxes.vnnlib --network abs.nnet --parts 4 -o cut").exits(0);
    assert_eq!(finished.stdout.lines().count(), 4, "{}", finished.stdout);
}

fn verdict(finished: &Finished) -> &str {
    finished.stdout.lines().next().unwrap()
}

#[test]
fn the_parts_of_the_examples_come_to_the_verdict_of_the_whole() {
    let scratch = Scratch::new();
    let specs = concat!(env!("CARGO_MANIFEST_DIR"), "/../../specs");
    let mut bisected = 0;
    for (query, models) in [
        ("brakes-within-20m", &["cruise.nnet"][..]),
        ("brakes-within-30m", &["cruise.nnet"]),
        ("within-tyre-grip", &["cruise.nnet"]),
        ("wider-gap-within-2", &["cruise.nnet"]),
        ("copy-within-1", &["cruise.nnet", "cruise-int8.nnet"]),
        ("digit-1-within-0.08", &["digits-relu.onnx"]),
    ] {
        let path = format!("{specs}/{query}.vnnlib");
        let declared = taut::io::read_specification(path.as_ref(), |_| ()).unwrap().0.networks;
        let on_query = |line: &str| {
            let mut command = scratch.command(line);
            for (at, model) in models.iter().enumerate() {
                let name = declared.get(at).map_or("N", |network| &network.name);
                command.arg(format!("--network={name}={specs}/{model}"));
            }
            Finished::from(command.arg(&path).output().unwrap()).exits(0)
        };
        on_query(&format!("split --parts 3 --probe 0.00001 --out {query}"));
        let whole = scratch.taut(&format!("run {query}")).exits(0);
        assert_eq!(verdict(&whole), verdict(&on_query("verify")), "{query}");
        let first = scratch.read(&format!("{query}/parts/part-1.vnnlib"));
        let asserts = |text: &str| text.matches("(assert").count();
        bisected += usize::from(asserts(&first) > asserts(&fs::read_to_string(&path).unwrap()));
    }
    assert!(bisected > 0);
}

#[test]
fn the_first_counterexample_ends_the_run_and_violates_the_whole_query() {
    let scratch = Scratch::new();
    split_boxes(&scratch, 0.5);
    let finished = scratch.taut("run cut").exits(0);
    assert_eq!(answers(&scratch, "results/results.csv"), ["sat"]);
    assert_eq!(scratch.read("results/result.txt"), finished.stdout);
    let values = finished.stdout.split([' ', ')']).filter_map(|word| word.parse().ok());
    let [x, y] = Vec::<f64>::from_iter(values)[..] else { panic!("{}", finished.stdout) };
    let property = taut::io::read_property(&scratch.path("boxes.vnnlib")).unwrap();
    assert!(y == x.abs() && property.formula.holds(&|atom| atom.holds(&[x], &[y])));
}

#[test]
fn only_a_proof_of_every_intact_part_is_unsat() {
    const PART: &str = "cut/parts/part-2.vnnlib";
    fn replace(scratch: &Scratch, name: &str, old: &str, new: &str) {
        assert!(scratch.read(name).contains(old), "{old}");
        scratch.write(name, scratch.read(name).replace(old, new));
    }
    type Spoiler = fn(&Scratch);
    let spoilers: [(Spoiler, &str); 7] = [
        (|it| fs::remove_file(it.path(PART)).unwrap(), "part-2"),
        (|it| it.write(PART, it.read("holds.vnnlib")), "has changed"),
        (|it| it.write(PART, it.read("fails.vnnlib")), "has changed"),
        (|it| replace(it, "cut/models/model-1.nnet", "1,1,\n", "0,0,\n"), "has changed"),
        (|it| replace(it, "cut/instances.csv", "part-2", "part-1"), "not listed"),
        (|it| replace(it, "cut/instances.csv", "models/model-1", "../abs"), "not listed"),
        (|it| replace(it, "cut/instances.csv", "2.vnnlib,3600", "2.vnnlib,1e-6"), "time ran out"),
    ];
    for (spoil, cause) in spoilers {
        let scratch = Scratch::new();
        split_boxes(&scratch, 2.0);
        assert_eq!(scratch.taut("run cut").exits(0).stdout, "unsat\n");
        spoil(&scratch);
        let finished = scratch.taut("run cut").says(&["not proved", cause]);
        assert!(["unknown", "timed-out"].contains(&verdict(&finished)));
        assert!(!scratch.read("results/result.txt").contains("sat"));
    }
}

#[test]
fn a_manifest_that_lacks_a_part_is_refused() {
    let scratch = Scratch::new();
    split_boxes(&scratch, 2.0);
    let mut manifest: serde_json::Value =
        serde_json::from_str(&scratch.read("cut/split.json")).unwrap();
    manifest["parts"].as_array_mut().unwrap().pop();
    scratch.write("cut/split.json", manifest.to_string());
    assert_eq!(scratch.taut("run cut").exits(2).says(&["split again"]).stdout, "");
}

#[test]
fn an_easy_query_stays_whole_and_keeps_its_normalisation() {
    let scratch = Scratch::new();
    let split = "split holds.vnnlib --network abs.nnet --out";
    scratch.taut(&format!("{split} plain")).exits(0).says(&["only 1 of 16"]);
    scratch.taut(&format!("{split} scaled --normalise")).exits(0);
    assert_eq!(verdict(&scratch.taut("run plain")), "unsat");
    assert_eq!(verdict(&scratch.taut("run scaled")), "sat");
    scratch.taut("run plain --normalise").exits(2).says(&["without --normalise"]);
    scratch.taut("run plain scaled").exits(2).says(&["runs alone"]);
    scratch.write("instances.csv", "mine");
    scratch.taut(&format!("{split} .")).exits(2).says(&["another benchmark"]);
}
