//! The ONNX reader against the standard's test data and fresh exports, which takes Python.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;

use crate::process::{Error, run};
use crate::python::Environment;
use crate::{available_features, cargo, root};

const SCRIPTS: &str = "xtask/conformance";
const FOLDER: &str = "target/conformance";

/// Runs the suites named in `arguments`, or all.
pub fn check(arguments: &[OsString]) -> Result<(), Error> {
    // It sees the packages of its interpreter, which can save a large download.
    let environment =
        Environment::new(root().join(FOLDER).join("venv"), &["--system-site-packages"])?;
    run(environment.pip_install().args(["pytest", "-r", &format!("{SCRIPTS}/requirements.txt")]))?;
    run(cargo("build").args(["-p", "xtask", "--example", "evaluate", "--target-dir", "target"]))?;
    run(environment
        .python()
        .arg(format!("{SCRIPTS}/main.py"))
        .arg(format!("target/debug/examples/evaluate{EXE_SUFFIX}"))
        .args([&format!("{FOLDER}/files"), "docs/models.md"])
        .args(arguments))?;
    if arguments.is_empty() || arguments.iter().any(|suite| suite == "torch") {
        // Only here are the Python package's tests of torch modules not skipped.
        environment.test(&Environment::tools()?.quick_wheel(available_features())?, &[])?;
    }
    Ok(())
}
