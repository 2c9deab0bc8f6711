//! `taut verify`.

use std::process::Stdio;

use crate::support::{ABSOLUTE, Finished, Scratch, property};

#[test]
fn a_proof_is_one_word_and_a_summary() {
    let scratch = Scratch::new();
    let finished = scratch.taut("verify holds.vnnlib --network abs.nnet --result-file out.txt");
    let finished = finished.exits(0).says(&["exact", "backend", "of 2 neurons", "refinement"]);
    assert_eq!(finished.stdout, "unsat\n");
    assert_eq!(scratch.read("out.txt"), "unsat\n");
}

#[test]
fn a_counterexample_is_the_same_in_both_forms() {
    let scratch = Scratch::new();
    let finished =
        scratch.taut("verify fails.vnnlib --network N=abs.nnet --result-file out.txt").exits(0);
    let lines: Vec<_> = finished.stdout.lines().collect();
    let ["sat", x_header, x, y_header, y] = lines[..] else { panic!("{lines:?}") };
    assert!(x_header.starts_with("X ") && y_header.starts_with("Y "));
    assert_eq!(scratch.read("out.txt").trim_end(), format!("sat\n((X_0 {x})\n(Y_0 {y}))"));
    let [x, y] = [x, y].map(|text| text.parse::<f64>().unwrap());
    assert!(y == x.abs() && (0.5..=1.0).contains(&y));
}

#[test]
fn json_replaces_the_standard_form() {
    let scratch = Scratch::new();
    let proof = scratch.taut("verify holds.vnnlib --network abs.nnet --json").exits(0).json();
    assert_eq!(proof["verdict"], "unsat");
    assert_eq!(proof["proof"], "exact");
    assert_eq!(proof["neurons"]["original"], 2);
    assert!(proof["witness"].is_null() && proof["backend"].is_string());
    assert!(
        proof["seconds"].is_f64() && proof["refinements"].is_u64() && proof["domains"].is_u64()
    );

    let refutation = scratch.taut("verify fails.vnnlib --network abs.nnet --json").exits(0).json();
    assert_eq!(refutation["verdict"], "sat");
    assert!(refutation["witness"]["Y"][0].as_f64().unwrap() >= 0.5);
}

#[test]
fn an_unmet_expectation_is_status_one() {
    let scratch = Scratch::new();
    scratch.taut("verify holds.vnnlib --network abs.nnet --expect unsat").exits(0);
    let unmet = scratch.taut("verify holds.vnnlib --network abs.nnet --expect sat").exits(1);
    assert_eq!(unmet.stdout, "unsat\n");
}

#[test]
fn options_keep_the_verdict() {
    let scratch = Scratch::new();
    for options in ["--threads 1 --seed 7 --no-attack", "--backend SIP", "--backend sip,milp"] {
        scratch
            .taut(&format!("verify holds.vnnlib --network abs.nnet --expect unsat {options}"))
            .exits(0);
        scratch
            .taut(&format!("verify fails.vnnlib --network abs.nnet --expect sat {options}"))
            .exits(0);
    }
}

#[test]
fn normalisation_is_applied_on_request() {
    Scratch::new().taut("verify holds.vnnlib --network abs.nnet --normalise --expect sat").exits(0);
}

#[test]
fn a_file_name_may_hold_an_equals_sign() {
    let scratch = Scratch::new();
    scratch.write("width=2.nnet", ABSOLUTE);
    scratch.taut("verify holds.vnnlib --network width=2.nnet").exits(0);
    scratch.taut("verify holds.vnnlib --network N=width=2.nnet").exits(0);
}

#[test]
fn bad_input_is_status_two_and_names_the_file() {
    let scratch = Scratch::new();
    scratch.write("cut.nnet", &ABSOLUTE[..30]);
    scratch.write("cut.vnnlib", "(declare-const X_0 Real)\n(assert (<= X_0");
    scratch.write("wide.vnnlib", property(2, "(>= Y_0 0)"));
    for (files, phrases) in [
        ("holds.vnnlib --network absent.onnx", &["absent.onnx"][..]),
        ("holds.vnnlib --network cut.nnet", &["cut.nnet"]),
        ("cut.vnnlib --network abs.nnet", &["cut.vnnlib", "line 2"]),
        ("wide.vnnlib --network abs.nnet", &["wide.vnnlib", "abs.nnet"]),
    ] {
        scratch.write("out.txt", "unsat\n");
        let finished = scratch.taut(&format!("verify {files} --result-file out.txt"));
        assert_eq!(finished.exits(2).says(phrases).stdout, "");
        assert_eq!(scratch.read("out.txt"), "error\n");
    }
}

#[test]
fn bad_options_are_status_two() {
    let scratch = Scratch::new();
    for option in ["--timeout=-1", "--timeout=NaN", "--threads=0", "--backend=sip,", "--expect=no"]
    {
        let name = option.split_once('=').unwrap().0;
        scratch
            .taut(&format!("verify holds.vnnlib --network abs.nnet {option}"))
            .exits(2)
            .says(&[name]);
    }
}

#[test]
fn an_unwritable_result_file_keeps_the_verdict() {
    let finished =
        Scratch::new().taut("verify holds.vnnlib --network abs.nnet --result-file no/out");
    assert_eq!(finished.exits(2).says(&["no/out"]).stdout, "unsat\n");
}

#[cfg(not(feature = "z3"))]
#[test]
fn a_missing_backend_gives_the_command_that_installs_it() {
    Scratch::new()
        .taut("verify holds.vnnlib --network abs.nnet --backend smt")
        .exits(2)
        .says(&["cargo"]);
}

#[test]
fn a_search_stops_at_the_timeout() {
    let scratch = Scratch::new().with_hard_query();
    let finished =
        scratch.taut("verify hard.vnnlib --network hard.nnet --timeout 0.2 --result-file out.txt");
    assert_eq!(finished.exits(0).stdout, "timed-out\n");
    assert_eq!(scratch.read("out.txt"), "timeout\n");
}

#[cfg(unix)]
#[test]
fn loading_stops_at_the_timeout() {
    let scratch = Scratch::new();
    scratch.make_pipe("stuck.nnet");
    let finished = scratch.taut("verify holds.vnnlib --network stuck.nnet --timeout 0.05 --json");
    assert_eq!(finished.exits(0).json()["verdict"], "timed-out");
}

#[cfg(unix)]
#[test]
fn ctrl_c_gives_unknown() {
    let scratch = Scratch::new();
    let finished = scratch
        .interrupt_while_loading("verify holds.vnnlib --network stuck.nnet --result-file out.txt");
    assert_eq!(finished.exits(130).says(&["interrupted"]).stdout, "unknown\n");
    assert_eq!(scratch.read("out.txt"), "unknown\n");
}

#[cfg(unix)]
#[test]
fn a_linked_result_file_stays_a_link() {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink("real.txt", scratch.path("link.txt")).unwrap();
    scratch.taut("verify holds.vnnlib --network abs.nnet --result-file link.txt").exits(0);
    assert_eq!(scratch.read("real.txt"), "unsat\n");
}

#[test]
fn closed_pipes_are_no_failure() {
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    let scratch = Scratch::new();
    let mut command = scratch.command("verify fails.vnnlib --network abs.nnet");
    Finished::from(command.stdout(closed()).stderr(closed()).output().unwrap()).exits(0);
}

#[test]
fn name_and_version_are_one_string_each() {
    let scratch = Scratch::new();
    assert_eq!(scratch.taut("--name").exits(0).stdout, "taut\n");
    assert_eq!(scratch.taut("--version").exits(0).stdout.trim_end(), env!("CARGO_PKG_VERSION"));
}

#[cfg(feature = "z3")]
#[test]
fn a_proof_that_took_the_exact_solver_names_it() {
    let scratch = Scratch::new();
    scratch.write("tie.vnnlib", crate::support::property(1, "(> Y_0 1)"));
    let backend = |query| {
        let line = format!("verify {query} --network abs.nnet --json --expect unsat");
        scratch.taut(&line).exits(0).json()["backend"].take()
    };
    assert_eq!([backend("holds.vnnlib"), backend("tie.vnnlib")], ["sip", "smt (Z3)"]);
}
