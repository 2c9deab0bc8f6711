//! The soak, and its run on a copy of the sources with bugs planted in it.

mod bugs;

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use self::bugs::BUGS;
use crate::process::{Error, run};
use crate::{available_features, cargo, root};

/// The copy's folder, and its profile, which keeps its build apart from the real one.
const COPY: &str = "target/planted-sources";
const PROFILE: &str = "planted";

/// The queries within which a planted bug has to show.
const PATIENCE: &str = "20000";

/// What the copy of `taut-core` gains, so that one build serves all bugs.
const SWITCH: &str = r#"
extern crate self as taut_core;

/// Whether the bug of this number is switched on.
pub fn planted(bug: usize) -> bool {
    static CHOSEN: std::sync::LazyLock<Option<usize>> =
        std::sync::LazyLock::new(|| std::env::var("TAUT_PLANTED").ok()?.parse().ok());
    *CHOSEN == Some(bug)
}
"#;

/// Runs the soak with `arguments`, or after `--planted` on the bugs that they name, or on all.
pub fn soak(arguments: &[OsString]) -> Result<(), Error> {
    match arguments {
        [flag, names @ ..] if flag == "--planted" => plant(names),
        _ => run(cargo("run")
            .args(["--release", "--package", "taut-soak"])
            .args(available_features())
            .arg("--")
            .args(arguments)),
    }
}

fn plant(names: &[OsString]) -> Result<(), Error> {
    if let Some(name) = names.iter().find(|name| BUGS.iter().all(|bug| *name != bug.name)) {
        let known = Vec::from_iter(BUGS.iter().map(|bug| bug.name)).join(", ");
        return Err(Error::Usage(format!("no bug is called {name:?}; there are {known}")));
    }
    for part in ["Cargo.toml", "Cargo.lock", "crates", "xtask"] {
        copy(Path::new(part))?;
    }
    let settings = ["inherits='dev'", "debug=false", "debug-assertions=false"];
    run(cargo("build")
        .current_dir(root().join(COPY))
        .args(["--package", "taut-soak", "--profile", PROFILE, "--target-dir", ".."])
        .args(settings.map(|setting| format!("--config=profile.{PROFILE}.{setting}"))))?;

    let mut missed = Vec::new();
    println!("{:<14}{:>8}  what is wrong", "bug", "queries");
    for (number, bug) in BUGS.iter().enumerate() {
        if names.is_empty() || names.iter().any(|name| name == bug.name) {
            let queries = queries_to_catch(number)?;
            let count = queries.map_or("missed".into(), |queries| queries.to_string());
            println!("{:<14}{count:>8}  {}", bug.name, bug.fault);
            missed.extend(queries.is_none().then_some(bug.name));
        }
    }
    match missed.is_empty() {
        true => Ok(()),
        false => Err(Error::Planted(format!("{PATIENCE} queries missed {}", missed.join(", ")))),
    }
}

/// How many queries the soak runs until it reports a false or uncertified proof, with the bug `number` on.
fn queries_to_catch(number: usize) -> Result<Option<u64>, Error> {
    let binary = root().join(format!("target/{PROFILE}/taut-soak{EXE_SUFFIX}"));
    let output = Command::new(&binary)
        .env("TAUT_PLANTED", number.to_string())
        .args(["--queries", PATIENCE, "--jobs", "1", "--failures", "1"])
        .output()
        .map_err(|source| Error::Start { command: binary.display().to_string(), source })?;
    let report = String::from_utf8_lossy(&output.stdout);
    let seed = |line: &str| {
        let (seed, fault) = line.strip_prefix("seed ")?.split_once(':')?;
        seed.parse::<u64>()
            .ok()
            .filter(|_| ["was proved", "a proof, but"].iter().any(|it| fault.contains(it)))
    };
    match report.lines().find_map(seed) {
        None if !output.status.success() => {
            let errors = String::from_utf8_lossy(&output.stderr);
            Err(Error::Planted(format!("the soak failed without a false proof\n{report}{errors}")))
        }
        seed => Ok(seed.map(|seed| seed + 1)),
    }
}

/// Copies the file or folder at `path` in the workspace, with the bugs planted. A file that has not
/// changed is left alone, so that it is not compiled again.
fn copy(path: &Path) -> Result<(), Error> {
    let (from, to) = (root().join(path), root().join(COPY).join(path));
    let failed = |source| Error::Write { path: to.clone(), source };
    if from.is_dir() {
        for entry in fs::read_dir(&from).map_err(failed)? {
            let name = entry.map_err(failed)?.file_name();
            if name != "target" && !name.to_string_lossy().starts_with('.') {
                copy(&path.join(name))?;
            }
        }
        // A file that has moved must not stay behind.
        for old in fs::read_dir(&to).into_iter().flatten().flatten() {
            if old.path().is_file() && !from.join(old.file_name()).exists() {
                fs::remove_file(old.path()).map_err(failed)?;
            }
        }
        return Ok(());
    }
    let bytes = with_bugs(path, fs::read(&from).map_err(failed)?)?;
    if fs::read(&to).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    let folder = to.parent().expect("a file of the copy lies in it");
    fs::create_dir_all(folder).and_then(|()| fs::write(&to, bytes)).map_err(failed)
}

/// The contents of the file at `path`, with each of its bugs behind a switch.
fn with_bugs(path: &Path, mut bytes: Vec<u8>) -> Result<Vec<u8>, Error> {
    for (number, bug) in BUGS.iter().enumerate().filter(|(_, bug)| path == Path::new(bug.file)) {
        let (text, right, wrong) = (String::from_utf8_lossy(&bytes), bug.right, bug.wrong);
        if text.matches(right).count() != 1 {
            let file = bug.file;
            return Err(Error::Planted(format!("{file} does not hold `{right}` exactly once")));
        }
        let either = format!("if taut_core::planted({number}) {{ {wrong} }} else {{ {right} }}");
        // Plain parentheses would be needed in some places, and draw a warning in the others.
        bytes = text.replace(right, &format!("std::convert::identity({either})")).into();
    }
    if path == Path::new("crates/taut-core/src/lib.rs") {
        bytes.extend(SWITCH.bytes());
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bug_can_still_be_planted() {
        for (number, bug) in BUGS.iter().enumerate() {
            let bytes = fs::read(root().join(bug.file)).unwrap();
            let text = String::from_utf8(with_bugs(Path::new(bug.file), bytes).unwrap()).unwrap();
            assert!(text.contains(&format!("planted({number}) {{ {} }}", bug.wrong)));
        }
    }
}
