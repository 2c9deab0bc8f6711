//! Fuzzing the readers with cargo-fuzz. fuzz/README.md says what makes a target.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::{Error, probe, run};
use crate::{cargo, root};

const MANIFEST: &str = "fuzz/Cargo.toml";
const FOLDER: &str = "target/fuzz";

/// Files under these seed the target that is called as their extension.
const EXAMPLES: [&str; 2] = ["specs", "crates/taut/tests/cases"];

/// Past these, an input is a finding.
const LIMITS: [&str; 3] = ["-timeout=10", "-malloc_limit_mb=128", "-rss_limit_mb=1024"];

/// Runs the targets named in `arguments`, or all, one after the other.
pub fn fuzz(arguments: &[OsString]) -> Result<(), Error> {
    let (targets, seconds) = choose(arguments)?;
    if probe("cargo", &["fuzz", "--version"]).is_none() {
        run(cargo("install").args(["cargo-fuzz", "--locked"]))?;
    }
    let seeds = root().join(FOLDER).join("seeds");
    let mut tests = cargo("test");
    tests.args(["--quiet", "-p", "taut-io", "--features", "data", "--lib"]);
    run(tests.env("TAUT_FUZZ_SEEDS", &seeds))?;
    targets.iter().try_for_each(|target| run(&mut fuzzer(target, &seeds.join(target), seconds)?))
}

/// Runs rustfmt and clippy on the targets, which are outside the workspace.
pub fn lint() -> Result<(), Error> {
    run(cargo("fmt").args(["--manifest-path", MANIFEST, "--check"]))?;
    let place = ["--manifest-path", MANIFEST, "--target-dir", "target"];
    run(cargo("clippy").args(place).args(["--all-targets", "--", "-Dwarnings"]))
}

/// The targets, and the seconds for each.
fn choose(arguments: &[OsString]) -> Result<(Vec<String>, u32), Error> {
    let stem = |path: &PathBuf| Some(path.file_stem()?.to_str()?.to_owned());
    let all = Vec::from_iter(files(&root().join("fuzz/fuzz_targets"))?.iter().filter_map(stem));
    let usage = || Error::Usage(format!("expected `--seconds N` or any of {}", all.join(", ")));
    let (mut targets, mut seconds) = (Vec::new(), 60);
    let mut words = arguments.iter().map(|word| word.to_string_lossy().into_owned());
    while let Some(word) = words.next() {
        if word == "--seconds" {
            let number = words.next().and_then(|number| number.parse().ok());
            seconds = number.filter(|&number| number > 0).ok_or_else(usage)?;
        } else if all.contains(&word) {
            targets.push(word);
        } else {
            return Err(usage());
        }
    }
    Ok((if targets.is_empty() { all } else { targets }, seconds))
}

/// The run of `target`, once its folders are made and the examples are among its `seeds`.
fn fuzzer(target: &str, seeds: &Path, seconds: u32) -> Result<Command, Error> {
    let own = root().join(FOLDER).join(target);
    let [corpus, findings] = ["corpus", "findings"].map(|name| own.join(name));
    for folder in [seeds, &corpus, &findings] {
        fs::create_dir_all(folder).map_err(failed(folder))?;
    }
    for (folder, examples) in EXAMPLES.iter().enumerate() {
        let mut examples = files(&root().join(examples))?;
        examples.retain(|path| path.extension().is_some_and(|end| end == target));
        for (at, example) in examples.iter().enumerate() {
            let copy = seeds.join(format!("example-{folder}-{at}"));
            fs::read(example).and_then(|bytes| fs::write(&copy, bytes)).map_err(failed(&copy))?;
        }
    }
    let mut command = cargo("fuzz");
    // Sanitizers need a nightly compiler, and the readers have next to no unsafe code.
    command.args(["run", "--sanitizer", "none", "--codegen-units", "16", "--target-dir", "target"]);
    command.arg(target).arg(corpus).arg(seeds).env("TAUT_FUZZ_SCRATCH", own.join("scratch"));
    let present = |path: &String| root().join(path).exists();
    command.args(Some(format!("fuzz/seeds/{target}")).filter(present));
    let dictionary = Some(format!("fuzz/dictionaries/{target}.dict")).filter(present);
    command.arg("--").args(dictionary.map(|path| format!("-dict={path}"))).args(LIMITS);
    command.args(["-max_len=8192", &format!("-max_total_time={seconds}")]);
    command.arg(format!("-artifact_prefix={FOLDER}/{target}/findings/"));
    Ok(command)
}

/// The files under `folder`, at any depth and in order.
fn files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut all = Vec::new();
    for entry in fs::read_dir(folder).map_err(failed(folder))? {
        let path = entry.map_err(failed(folder))?.path();
        all.extend(if path.is_dir() { files(&path)? } else { vec![path] });
    }
    all.sort();
    Ok(all)
}

fn failed(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |source| Error::Write { path: path.to_owned(), source }
}
