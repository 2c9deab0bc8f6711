//! `taut run --tool`.
#![cfg(unix)]

use std::fs::File;
use std::io::{Read, Write};

use flate2::write::GzEncoder;

use crate::run::{answers, column, listed};
use crate::support::{ABSOLUTE, Finished, Scratch};

const LIST: &str = "abs.nnet,holds.vnnlib,60\nabs.nnet,fails.vnnlib,59.5\n";

/// Runs the benchmark beside a tool called `other`, which is this shell script.
fn beside(scratch: &Scratch, script: &str) -> Finished {
    scratch.write("my tool.sh", script);
    scratch.command("run . --tool").arg("other=sh 'my tool.sh'").output().unwrap().into()
}

#[test]
fn a_tool_gets_the_standards_command_line_and_its_own_results() {
    let scratch = listed(LIST);
    let script = format!("echo \"$@\" >>calls; exec '{}' \"$@\"", env!("CARGO_BIN_EXE_taut"));
    let finished = beside(&scratch, &script).exits(0);
    assert_eq!(column(&finished, "verifier"), ["taut", "other"]);
    assert_eq!(answers(&scratch, "results/other/results.csv"), ["unsat", "sat"]);
    let here = scratch.path("").canonicalize().unwrap();
    assert_eq!(
        scratch.read("calls").replace(here.to_str().unwrap(), "").lines().last().unwrap(),
        "verify /fails.vnnlib --network N=/abs.nnet --timeout 60"
    );
}

#[test]
fn gzipped_files_are_unpacked_and_networks_named() {
    let scratch = listed("\"[('f', 'a.nnet.gz'), ('g', 'a.nnet.gz')]\",two.vnnlib,60\n");
    let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(ABSOLUTE.as_bytes()).unwrap();
    scratch.write("a.nnet.gz", packer.finish().unwrap());
    scratch.write(
        "two.vnnlib",
        "(vnnlib-version <2.0>)
         (declare-network f (declare-input A real [1]) (declare-output B real [1]))
         (declare-network g (equal-to f) (declare-input C real [1]) (declare-output D real [1]))
         (assert (and (>= A[0] 0.0) (<= A[0] 1.0) (>= C[0] 3.0) (<= C[0] 4.0) (>= B[0] D[0])))",
    );
    beside(&scratch, "cp \"${4#f=}\" seen.nnet && test $# = 6 && echo unsat").exits(0);
    assert_eq!(scratch.read("seen.nnet"), ABSOLUTE);
}

#[test]
fn a_disagreement_and_a_crash_are_reported() {
    let scratch = listed(LIST);
    beside(&scratch, "echo unsat").exits(1).says(&["other unsat", "WRONG | DISAGREEMENT"]);
    beside(&scratch, "echo no licence >&2; exit 3").exits(2).says(&["status: 3", "no licence"]);
    scratch.taut("run . --tool no-such-verifier").exits(2).says(&["no program"]);
    scratch.taut("run . --tool sh --tool sh").exits(2).says(&["NAME=COMMAND"]);
}

#[test]
fn the_time_limit_ends_all_that_the_tool_started() {
    let scratch = listed("abs.nnet,holds.vnnlib,2\n");
    scratch.make_pipe("held");
    let held = scratch.path("held");
    // Reading ends only when the tool's child has gone.
    let reader = std::thread::spawn(|| File::open(held)?.read_to_end(&mut Vec::new()));
    beside(&scratch, "trap '' TERM; sleep 100000 >held & wait").exits(0);
    assert_eq!(answers(&scratch, "results/other/results.csv"), ["timeout"]);
    assert_eq!(reader.join().unwrap().unwrap(), 0);
}
