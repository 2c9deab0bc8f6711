//! The project's chores, run as `cargo xtask TASK`.

mod conformance;
mod dist;
mod fuzz;
mod native;
mod process;
mod python;
mod slurm;
mod soak;
mod specs;

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, ExitCode};

use crate::process::{Error, run};
use crate::python::Environment;

const USAGE: &str = "\
Usage: cargo xtask TASK

  build            Build target/release/taut with HiGHS and Z3, installing what they need
  test [ARGS]      Run all tests; with ARGS for `cargo test`, only those in Rust
  test-python [ARGS]
                   Build the Python package and test it; ARGS go to pytest
  lint             Run rustfmt and clippy, with and without HiGHS and Z3
  lint-python      Run ruff and mypy
  dist [--debug]   Make the release archive and the wheel in target/dist
  check-install [--debug] [cargo] [archive] [wheel]
                   Install taut in those ways, outside the checkout, and verify an example
  conformance [SUITE..]
                   Compare the ONNX reader with the standard's tests and with fresh exports
  fuzz [TARGET..] [--seconds N]
                   Fuzz the readers, each for N seconds (60); see fuzz/README.md
  soak [--queries N] [--seed S]
                   Run seeded differential tests against exact arithmetic; see docs/testing.md
  soak --planted [BUG..]
                   Check that those tests catch bugs planted in a copy of the sources
  slurm [ARGS]     Run the cluster tests against a private Slurm on loopback
  browser [ARGS]   Run the tests that open reports in headless Chromium
  vnncomp [ARGS]   Build, then `taut run ARGS`; with no folder named, on benchmarks/suite
  reproduce PAPER  Repeat a paper's experiments; `reproduce --help` lists them
  redundant DIR    Make benchmarks of redundant networks from the benchmark in DIR
  specs            Train the example network and write it to specs/";

/// The features that need native packages.
const FULL: &[&str] = &["--features", "taut/highs,taut/z3"];

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let task = arguments.first().and_then(|task| task.to_str());
    let result = match (task, arguments.get(1..).unwrap_or_default()) {
        (Some("build"), []) => build(),
        (Some("test"), rest) => test(rest),
        (Some("lint"), []) => lint(),
        (Some("lint-python"), []) => python::lint(),
        (Some("test-python"), rest) => test_python(available_features(), rest),
        (Some("dist"), rest) => dist::all(rest),
        (Some("check-install"), rest) => dist::install::check(rest),
        (Some("conformance"), rest) => conformance::check(rest),
        (Some("fuzz"), rest) => fuzz::fuzz(rest),
        (Some("soak"), rest) => soak::soak(rest),
        (Some("slurm"), rest) => slurm::test(rest),
        (Some("browser"), rest) => browser(rest),
        (Some("vnncomp"), rest) => vnncomp(rest),
        (Some("reproduce"), rest) => experiment(rest),
        (Some("redundant"), _) => experiment(&arguments),
        (Some("specs"), []) => specs::write(&root().join("specs")),
        (Some("help" | "--help" | "-h"), _) => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    result.map_or_else(
        |error| {
            eprintln!("error: {error}");
            error.exit_code()
        },
        |()| ExitCode::SUCCESS,
    )
}

fn build() -> Result<(), Error> {
    native::install()?;
    // The path is a promise, whatever CARGO_TARGET_DIR says.
    run(cargo("build").args(["--release", "--target-dir", "target"]).args(FULL))
}

fn test(arguments: &[OsString]) -> Result<(), Error> {
    let features = available_features();
    run(cargo("test").arg("--workspace").args(features).args(arguments))?;
    if arguments.is_empty() {
        test_python(features, &[])?;
    }
    if features.is_empty() {
        eprintln!("The tests passed on the cargo-only build; those of HiGHS and Z3 did not run.");
    }
    Ok(())
}

fn browser(arguments: &[OsString]) -> Result<(), Error> {
    native::install_programs(&[("chromium", "chromium")])?;
    run(cli_tests("report::")?.args(arguments))
}

/// Builds the tests of the command line. Returns the command for the ignored ones in `module`.
fn cli_tests(module: &str) -> Result<Command, Error> {
    let features = available_features();
    let tests = || {
        let mut command = cargo("test");
        command.args(["--package", "taut", "--test", "cli"]).args(features);
        command
    };
    run(tests().arg("--no-run"))?;
    let mut command = tests();
    command.args(["--", "--ignored", module]);
    Ok(command)
}

fn test_python(features: &[&str], arguments: &[OsString]) -> Result<(), Error> {
    let tools = Environment::tools()?;
    tools.test(&tools.quick_wheel(features)?, arguments)
}

fn lint() -> Result<(), Error> {
    let clippy = |features: &[&str]| {
        let mut command = cargo("clippy");
        run(command
            .args(["--workspace", "--all-targets"])
            .args(features)
            .args(["--", "-Dwarnings"]))
    };
    run(cargo("fmt").args(["--all", "--check"]))?;
    clippy(&[])?;
    fuzz::lint()?;
    native::install()?;
    clippy(FULL)
}

fn vnncomp(arguments: &[OsString]) -> Result<(), Error> {
    // Not from the root: the user's paths are relative to where they stand.
    run(cargo("run")
        .current_dir(".")
        .args(["--release", "--manifest-path"])
        .arg(root().join("Cargo.toml"))
        .args(available_features())
        .args(["--", "run", "--default-benchmark"])
        .arg(root().join("benchmarks/suite"))
        .args(arguments))
}

/// The experiments live in a crate of their own, so that xtask stays quick to compile.
fn experiment(arguments: &[OsString]) -> Result<(), Error> {
    run(cargo("run")
        .current_dir(".")
        .args(["--release", "--package", "taut-experiments", "--manifest-path"])
        .arg(root().join("Cargo.toml"))
        .arg("--")
        .args(arguments))
}

/// All features where their packages can be had, and otherwise none.
fn available_features() -> &'static [&'static str] {
    match native::install() {
        Ok(()) => FULL,
        Err(error) => {
            eprintln!("{error}\nGoing on with the cargo-only build.");
            &[]
        }
    }
}

fn cargo(subcommand: &str) -> Command {
    let mut command = without_xtask(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.arg(subcommand);
    command
}

/// A run of `program` in the root, as if cargo had not started xtask.
fn without_xtask(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root());
    // `cargo run` describes xtask in these. Build scripts that watch them would otherwise run
    // again whenever the user switches between `cargo` and `cargo xtask`.
    let describes_xtask =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(describes_xtask)) {
        command.env_remove(name);
    }
    command
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}
