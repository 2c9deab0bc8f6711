//! `taut run`.

use std::fs;
use std::io::Write;

use flate2::write::GzEncoder;

use crate::support::{ABSOLUTE, Finished, Scratch, property};

const LIST: &str = "abs.nnet,holds.vnnlib,60\nabs.nnet,fails.vnnlib,60.0\n";

pub fn listed(list: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("instances.csv", list);
    scratch
}

/// The result column of a results.csv.
pub fn answers(scratch: &Scratch, path: &str) -> Vec<String> {
    scratch.read(path).lines().map(|row| row.split(',').nth(4).unwrap().into()).collect()
}

/// A column of the table.
pub fn column<'a>(finished: &'a Finished, name: &str) -> Vec<&'a str> {
    let mut rows = finished.stdout.lines().map(str::split_whitespace);
    let place = rows.next().unwrap().position(|header| header == name).unwrap();
    rows.map(|mut row| row.nth(place).unwrap()).collect()
}

#[test]
fn the_bundled_suite_is_all_right() {
    let scratch = Scratch::new();
    let suite = concat!(env!("CARGO_MANIFEST_DIR"), "/../../benchmarks/suite");
    let finished = Finished::from(scratch.command("run").arg(suite).output().unwrap()).exits(0);
    assert_eq!(column(&finished, "score"), ["150"], "{}", finished.stderr);
}

#[test]
fn results_come_in_the_competitions_form() {
    let scratch = Scratch::new();
    scratch.write("=toy/1.0/instances.csv", "a/abs.nnet,fails.vnnlib,60\n");
    scratch.write("=toy/1.0/fails.vnnlib", scratch.read("fails.vnnlib"));
    let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(ABSOLUTE.as_bytes()).unwrap();
    scratch.write("=toy/1.0/a/abs.nnet.gz", packer.finish().unwrap());

    scratch.taut("run =toy --out out").exits(0);
    let results = scratch.read("out/results.csv").replace('\\', "/");
    let (row, seconds) = results.trim_end().rsplit_once(',').unwrap();
    assert_eq!(row, "./=toy,./=toy/1.0/a/abs.nnet,./=toy/1.0/fails.vnnlib,0.0,sat");
    assert!(seconds.parse::<f64>().is_ok());
    assert!(scratch.read("out/=toy/abs_fails.counterexample").starts_with("((X_0 "));
}

#[test]
fn a_wrong_answer_costs_150_and_status_one() {
    let scratch = listed(LIST);
    scratch.write("expected.csv", "vnnlib,onnx,verdict\nholds.vnnlib.gz,./abs.nnet.gz,SAT\n");
    let finished = scratch.taut("run .").exits(1).says(&["abs_holds", "WRONG"]);
    assert_eq!(column(&finished, "score"), ["-140"]);
}

#[test]
fn errors_and_timeouts_do_not_stop_the_run() {
    let scratch =
        listed("absent.onnx,holds.vnnlib,60\nhard.nnet,hard.vnnlib,600\n").with_hard_query();
    scratch.taut("run . --max-timeout 1").exits(2).says(&["absent.onnx"]);
    assert_eq!(answers(&scratch, "results/results.csv"), ["error", "timeout"]);
}

#[test]
fn only_the_very_same_run_is_reused() {
    let scratch = listed(LIST);
    let reused = |options: &str| {
        let stderr = scratch.taut(&format!("run . {options}")).exits(0).stderr;
        stderr.split_once("earlier runs: ").map_or(0, |(_, rest)| rest[..1].parse().unwrap())
    };
    assert_eq!(reused(""), 0);
    let first = scratch.read("results/results.csv");
    assert_eq!(reused(""), 2);
    assert_eq!(scratch.read("results/results.csv"), first);
    for options in ["--fresh", "--no-attack", "--backend sip", "--max-timeout 50", "--seed 1"] {
        assert_eq!(reused(options), 0, "{options}");
    }
    scratch.write("fails.vnnlib", property(1, "(>= Y_0 1000)"));
    assert_eq!(reused(""), 1);
    assert_eq!(answers(&scratch, "results/results.csv"), ["unsat", "unsat"]);
}

#[cfg(unix)]
#[test]
fn an_interrupted_run_resumes() {
    let scratch = listed("abs.nnet,holds.vnnlib,60\nstuck.nnet,fails.vnnlib,60\n");
    scratch.interrupt_while_loading("run .").exits(130).says(&["after 1 of 2"]);
    assert_eq!(answers(&scratch, "results/results.csv.partial"), ["unsat"]);
    assert!(!scratch.path("results/results.csv").exists());

    fs::rename(scratch.path("stuck.nnet"), scratch.path("pipe")).unwrap();
    scratch.write("stuck.nnet", ABSOLUTE);
    scratch.taut("run .").exits(0).says(&["earlier runs: 1"]);
    assert_eq!(answers(&scratch, "results/results.csv"), ["unsat", "sat"]);
}

#[cfg(unix)]
#[test]
fn a_full_disk_costs_no_finished_result_and_leaves_no_whole_list() {
    // The list outgrows the limit on the size of a file, and no single record does.
    let rows = (1..=60).map(|row| format!("abs.nnet,holds.vnnlib,{}\n", 60 + row));
    let scratch = listed(&String::from_iter(rows));
    let mut limited = std::process::Command::new("sh");
    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 2; exec \"$0\" run .",
        env!("CARGO_BIN_EXE_taut"),
    ]);
    let failed = Finished::from(limited.current_dir(scratch.path("")).output().unwrap());
    let finished = failed.exits(2).says(&["results.csv.partial"]).stderr.matches(" unsat ").count();
    assert!(finished > 0 && !scratch.path("results/results.csv").exists());
    scratch.taut("run .").exits(0).says(&[&format!("earlier runs: {};", finished + 1)]);
    assert_eq!(answers(&scratch, "results/results.csv"), ["unsat"; 60]);
}

#[test]
fn backends_come_from_the_row_or_side_by_side() {
    let scratch = listed("abs.nnet,holds.vnnlib,60,sip,milp\nabs.nnet,fails.vnnlib,60\n");
    scratch.taut("run . --backend sip").exits(0).says(&["holds: sip,milp unsat", "fails: sip sat"]);

    let compared = scratch.taut("run . --backend sip --backend milp").exits(0);
    assert_eq!(column(&compared, "verifier"), ["sip", "milp"]);
    for backend in ["sip", "milp"] {
        assert_eq!(answers(&scratch, &format!("results/{backend}/results.csv")), ["unsat", "sat"]);
    }
}

#[test]
fn a_list_is_read_as_users_save_it() {
    for list in [
        "\u{feff}abs.nnet,holds.vnnlib,60\r\n\r\n,,\r\n\"abs.nnet\", \"fails.vnnlib\" ,60,",
        "My runs, second try\nONNX;VNNLIB;Timeout\nabs.nnet;holds.vnnlib;60,5\n.\\abs.nnet;fails.vnnlib;60",
        "timeout\tproperty\tmodel\n60\tholds.vnnlib\tabs.nnet\n# later\n60\tfails.vnnlib\tabs.nnet\n",
    ] {
        let scratch = listed(list);
        scratch.taut("run instances.csv").exits(0);
        assert_eq!(answers(&scratch, "results/results.csv"), ["unsat", "sat"], "{list}");
    }
}

#[test]
fn a_bad_list_is_refused_before_anything_runs() {
    for (row, cause) in [
        ("abs.nnet,holds.vnnlib", "a timeout"),
        ("abs.nnet,holds.vnnlib,soon", "`soon`"),
        ("abs.nnet,holds.vnnlib,\"1,000\"", "thousands"),
        ("abs.nnet,holds.vnnlib,60,magic", "magic"),
    ] {
        for newline in ["\n", "\r\n"] {
            let scratch = listed(&format!("{LIST}\n{row}\n").replace('\n', newline));
            scratch.taut("run .").exits(2).says(&["instances.csv: line 4", cause]);
            assert!(!fs::exists(scratch.path("results")).unwrap());
        }
    }
    listed("").taut("run .").exits(2).says(&["no row"]);
    Scratch::new().taut("run .").exits(2).says(&["instances.csv"]);
}

#[test]
fn a_result_is_not_reused_once_external_weights_have_changed() {
    let (scratch, case) = (Scratch::new(), std::path::Path::new("tests/cases/external-data"));
    for name in ["external-data.onnx", "external-data-sat.vnnlib", "weights.bin"] {
        scratch.write(&format!("set/{name}"), std::fs::read(case.join(name)).unwrap());
    }
    scratch.write("set/instances.csv", "external-data.onnx,external-data-sat.vnnlib,10\n");
    let query = "set/external-data-sat.vnnlib --network set/external-data.onnx";
    scratch.taut(&format!("split {query} --out parts")).exits(0);
    scratch.taut("run set").exits(0).says(&[" sat "]);
    scratch.write("set/weights.bin", [0; 200]);
    scratch.taut("run set").exits(0).says(&[" unsat "]);
    scratch.taut("run parts").exits(2).says(&["weights.bin has changed"]);
}
