//! The ONNX reader against the standard's test data and fresh exports, which takes Python.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::{Error, run};
use crate::{cargo, root};

const SCRIPTS: &str = "xtask/conformance";
const FOLDER: &str = "target/conformance";

/// Runs the suites named in `arguments`, or all.
pub fn check(arguments: &[OsString]) -> Result<(), Error> {
    let python = environment("venv", &["-r", &format!("{SCRIPTS}/requirements.txt")])?;
    run(cargo("build").args(["-p", "xtask", "--example", "evaluate", "--target-dir", "target"]))?;
    run(command(&python)
        .arg(format!("{SCRIPTS}/main.py"))
        .arg(format!("target/debug/examples/evaluate{EXE_SUFFIX}"))
        .args([&format!("{FOLDER}/files"), "docs/models.md"])
        .args(arguments))
}

/// Runs ruff and mypy on the scripts.
pub fn lint() -> Result<(), Error> {
    let python = environment("lint", &["mypy", "numpy", "ruff"])?;
    let settings = format!("{SCRIPTS}/pyproject.toml");
    let tools: [&[&str]; 3] =
        [&["ruff", "format", "--check"], &["ruff", "check"], &["mypy", "--config-file", &settings]];
    tools.iter().try_for_each(|tool| run(command(&python).arg("-m").args(*tool).arg(SCRIPTS)))
}

/// The interpreter of the virtual environment `name`, with `packages` installed. It is made from
/// the interpreter in `PYTHON` and sees its packages, which can save a large download.
fn environment(name: &str, packages: &[&str]) -> Result<PathBuf, Error> {
    let folder = root().join(FOLDER).join(name);
    let python = folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    if !python.exists() {
        let base = std::env::var_os("PYTHON").unwrap_or_else(|| "python3".into());
        run(Command::new(base).args(["-m", "venv", "--system-site-packages"]).arg(&folder))?;
    }
    run(command(&python).args(["-m", "pip", "install", "--quiet", "--no-compile"]).args(packages))?;
    Ok(python)
}

/// A run of `python` that leaves no caches beside the sources.
fn command(python: &Path) -> Command {
    let (mut command, cache) = (Command::new(python), root().join(FOLDER).join("cache"));
    command.current_dir(root());
    for name in ["PYTHONPYCACHEPREFIX", "RUFF_CACHE_DIR", "MYPY_CACHE_DIR", "KERAS_HOME"] {
        command.env(name, cache.join(name.to_lowercase()));
    }
    command
}
