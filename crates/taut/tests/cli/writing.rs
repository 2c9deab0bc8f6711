//! What a full disk leaves of the files that the commands write.

use std::fs;
use std::process::Command;

use crate::support::{Finished, Scratch};

#[test]
fn the_verdict_is_printed_although_its_file_cannot_be_written() {
    let line = "verify holds.vnnlib --network abs.nnet --result-file /dev/full";
    let finished = Scratch::new().taut(line).exits(2).says(&["/dev/full", "No space left"]);
    assert_eq!(finished.stdout, "unsat\n");
}

#[test]
fn a_write_that_fails_leaves_the_old_file_and_nothing_else() {
    let scratch = Scratch::new();
    scratch.write("old.onnx", "old");
    for line in [
        "verify fails.vnnlib --network abs.nnet --result-file old.onnx",
        "export fails.vnnlib --network abs.nnet --format lp --output old.onnx",
        "abstract fails.vnnlib --network abs.nnet --size 1 --output old.onnx --output-query new",
    ] {
        let mut limited = Command::new("sh");
        let script = format!("trap '' XFSZ; ulimit -f 0; exec \"$0\" {line}");
        limited.args(["-c", &script, env!("CARGO_BIN_EXE_taut")]).current_dir(scratch.path(""));
        Finished::from(limited.output().unwrap()).exits(2).says(&["old.onnx", "File too large"]);
        assert_eq!(scratch.read("old.onnx"), "old");
        assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 4);
    }
}

#[test]
fn an_abstraction_is_not_saved_without_its_query() {
    let scratch = Scratch::new();
    let files = "--output small.onnx --output-query /dev/full";
    let line = format!("abstract holds.vnnlib --network abs.nnet --size 1 {files}");
    scratch.taut(&line).exits(2).says(&["/dev/full"]);
    assert!(!scratch.path("small.onnx").exists());
}
