//! `--slurm`. `cargo xtask slurm` starts a private cluster and runs the ignored tests on it.
#![cfg(unix)]

use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::robust;
use crate::run::{answers, listed};
use crate::split::split_boxes;
use crate::support::{Finished, Scratch};

const ONE: &str = "abs.nnet,holds.vnnlib,600\n";
const WITH_TOOL: &str = "run . --slurm --jobs 1 --tool other=./tool";

/// The tests cancel and kill jobs, which is not for a cluster that others use.
fn on_private_cluster(scratch: Scratch) -> Scratch {
    assert!(std::env::var_os("TAUT_SLURM").is_some(), "run this through `cargo xtask slurm`");
    scratch
}

/// One instance, and a tool that runs `first` on its first call and then proves everything.
fn with_tool(first: &str) -> Scratch {
    let scratch = on_private_cluster(listed(ONE));
    let script = format!("#!/bin/sh\nif mkdir called; then {first}; fi\necho unsat\n");
    scratch.write("tool", script);
    assert!(Command::new("chmod").arg("+x").arg(scratch.path("tool")).status().unwrap().success());
    scratch
}

/// Starts a run whose job hangs in the tool. Returns the run and the job's id.
fn hanging() -> (Scratch, Child, String) {
    let scratch = with_tool("echo $SLURM_JOB_ID >started; sleep 600");
    scratch.make_pipe("started");
    let mut command = scratch.command(WITH_TOOL);
    let run = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let job = scratch.read("started").trim().to_owned();
    (scratch, run, job)
}

/// Waits for `job` to end, and returns how it did.
fn end_of(job: &str) -> String {
    for _ in 0..600 {
        let words = ["--noheader", "--states=all", "--format=%T", "--jobs", job];
        let state = Finished::from(Command::new("squeue").args(words).output().unwrap()).exits(0);
        if !["RUNNING", "COMPLETING"].iter().any(|word| state.stdout.contains(word)) {
            return state.stdout.trim().into();
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    panic!("job {job} is still running")
}

#[test]
fn without_slurm_the_cause_is_named() {
    let scratch = listed(ONE);
    let finished = scratch.command("run . --slurm").env("PATH", scratch.path("")).output();
    Finished::from(finished.unwrap()).exits(2).says(&["needs Slurm's commands"]);
    scratch.taut("run . --slurm --sbatch short").exits(2).says(&["--partition=short"]);
    scratch.taut("run . --jobs 2").exits(2).says(&["--slurm"]);
    robust::scratch()
        .taut("robust --network larger.nnet --data points.csv --epsilon 0.1 --slurm")
        .exits(2)
        .says(&["--results"]);
}

#[test]
#[ignore = "needs Slurm: cargo xtask slurm"]
fn quick_instances_share_jobs_in_arrays_of_the_allowed_size_and_names_stay_text() {
    let scratch = on_private_cluster(Scratch::new());
    let odd = "a b'\"$(touch owned)`touch owned`;%j\n#SBATCH --hold";
    let row =
        |row| format!("../abs.nnet,../holds.vnnlib,6{row}\n../abs.nnet,../fails.vnnlib,6{row}\n");
    scratch.write(&format!("{odd}/instances.csv"), String::from_iter((0..20).map(row)));
    let run = || {
        let mut command = scratch.command("run --slurm --jobs 3 --sbatch=--partition=all --out");
        Finished::from(command.arg(format!("{odd}/out")).arg(odd).output().unwrap()).exits(0)
    };
    let first = run().says(&["of size 2", "of size 1"]);
    assert!(first.stderr.matches("submitted").count() <= 4, "{}", first.stderr);
    let results = scratch.read(&format!("{odd}/out/results.csv"));
    assert_eq!([",unsat,", ",sat,"].map(|word| results.matches(word).count()), [20, 20]);
    assert!(!scratch.path("owned").exists());
    assert!(!run().says(&["earlier runs: 40"]).stderr.contains("submitted"));
}

#[test]
#[ignore = "needs Slurm: cargo xtask slurm"]
fn the_item_of_a_cancelled_or_killed_job_is_submitted_again() {
    for death in ["scancel $SLURM_JOB_ID; sleep 600", "kill -KILL $PPID"] {
        let scratch = with_tool(death);
        scratch.taut(WITH_TOOL).exits(0).says(&["ended without a result"]);
        assert_eq!(answers(&scratch, "results/other/results.csv"), ["unsat"]);
    }
}

#[test]
#[ignore = "needs Slurm: cargo xtask slurm"]
fn an_item_that_kills_every_job_is_given_up() {
    let scratch = with_tool("rmdir called; kill -KILL $PPID");
    scratch.taut(WITH_TOOL).exits(2).says(&["3 jobs died"]);
    assert_eq!(answers(&scratch, "results/other/results.csv"), ["error"]);
    assert_eq!(answers(&scratch, "results/taut/results.csv"), ["unsat"]);
}

#[test]
#[ignore = "needs Slurm: cargo xtask slurm"]
fn jobs_that_cannot_work_end_the_run() {
    let scratch = on_private_cluster(listed(ONE));
    scratch.taut("run . --slurm --sbatch=--partition=none").exits(2).says(&["invalid partition"]);
    fs::create_dir(scratch.path("empty")).unwrap();
    scratch.taut("run . --slurm --sbatch=--chdir=empty").exits(2).says(&["without doing any work"]);
}

#[test]
#[ignore = "needs Slurm: cargo xtask slurm"]
fn ctrl_c_cancels_the_jobs_and_a_second_run_resumes() {
    let (scratch, run, job) = hanging();
    scratch.taut(WITH_TOOL).exits(2).says(&["another run"]);
    let signal = format!("kill -INT {}", run.id());
    assert!(Command::new("sh").args(["-c", &signal]).status().unwrap().success());
    Finished::from(run.wait_with_output().unwrap()).exits(130);
    assert_eq!(end_of(&job), "CANCELLED");
    scratch.taut(WITH_TOOL).exits(0).says(&["earlier runs: 1"]);
}

#[test]
#[ignore = "needs Slurm: cargo xtask slurm"]
fn a_run_takes_over_from_one_that_was_killed() {
    let (scratch, mut run, job) = hanging();
    run.kill().unwrap();
    run.wait().unwrap();
    scratch.taut(WITH_TOOL).exits(0).says(&["earlier runs: 1"]);
    assert_eq!(end_of(&job), "CANCELLED");
}

#[test]
#[ignore = "needs Slurm: cargo xtask slurm"]
fn certifying_gives_the_results_of_one_machine() {
    for (index, question) in ["--epsilon 0.31 0.04 0.1", "--radius"].into_iter().enumerate() {
        let scratch = on_private_cluster(robust::scratch());
        let untimed = |options: &str| {
            let mut objects = robust::objects(&scratch, &format!("{question} {options}"));
            objects.iter_mut().for_each(|object| object["seconds"] = 0.into());
            objects
        };
        let options = format!("--slurm --results r.jsonl --threads {}", index + 1);
        assert_eq!(untimed(&options), untimed(""));
        let journal = scratch.read("r.jsonl");
        assert_eq!(untimed(&format!("{options} --sbatch=--partition=none")), untimed(""));
        assert_eq!(scratch.read("r.jsonl"), journal);
    }
}

#[test]
#[ignore = "needs Slurm: cargo xtask slurm"]
fn a_split_is_proved_by_all_parts_and_refuted_by_the_first() {
    let scratch = on_private_cluster(Scratch::new());
    split_boxes(&scratch, 2.0);
    assert_eq!(scratch.taut("run cut --slurm").exits(0).stdout, "unsat\n");

    // The job that takes this row hangs, so the run ends only if it does not wait for it.
    split_boxes(&scratch, 0.5);
    scratch.make_pipe("cut/stuck.nnet");
    let rows = scratch.read("cut/instances.csv");
    scratch.write("cut/instances.csv", format!("stuck.nnet,../holds.vnnlib,100000\n{rows}"));
    let finished = scratch.taut("run cut --slurm --jobs 2").exits(0);
    assert!(finished.stdout.starts_with("sat\n((X_0 "));
    let job = finished.stderr.split_once("submitted job ").unwrap().1.split_once(',').unwrap().0;
    assert!(end_of(job).contains("CANCELLED"));
}
