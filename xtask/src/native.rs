//! The native packages behind the features `highs` and `z3`, and the programs that tests drive.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::process::{Error, probe, run};

const DEBIAN: &[&str] = &["cmake", "g++", "libclang-dev", "libz3-dev", "make", "pkg-config"];
/// The compilers and libclang come with Apple's command-line tools, which Homebrew requires.
const HOMEBREW: &[&str] = &["cmake", "pkgconf", "z3"];

/// Installs whichever packages are missing. It never asks for a password.
pub fn install() -> Result<(), Error> {
    if probe("apt-get", &["--version"]).is_some() {
        with_apt()
    } else if probe("brew", &["--version"]).is_some() {
        with_homebrew()
    } else {
        already_there()
    }
}

/// Installs Debian's package of each program that is missing.
pub fn install_programs(programs: &[(&str, &'static str)]) -> Result<(), Error> {
    let missing = Vec::from_iter(programs.iter().filter(|it| find(it.0).is_none()).map(|it| it.1));
    apt_install(&missing).map_err(|error| {
        Error::Usage(format!("{error}\nRun:\n    sudo apt-get install {}", missing.join(" ")))
    })
}

/// The path of `program`. A daemon's folder is not on every user's `PATH`.
pub fn find(program: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(["/usr/sbin".into()]);
    folders.map(|folder| folder.join(program)).find(|path| path.is_file())
}

fn with_apt() -> Result<(), Error> {
    let missing = lacking(DEBIAN, |package| {
        probe("dpkg-query", &["--show", "--showformat=${db:Status-Status}\n", package])
            .is_some_and(|states| states.lines().any(|state| state == "installed"))
    });
    apt_install(&missing).map_err(|_| advise("sudo apt-get install", &missing))
}

fn apt_install(missing: &[&str]) -> Result<(), Error> {
    if missing.is_empty() {
        return Ok(());
    }
    let is_root = probe("id", &["-u"]).is_some_and(|id| id == "0");
    let apt_get = || {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args((!is_root).then_some("--non-interactive"));
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet"]);
        command
    };
    // One unreachable source fails the update, though the others may well have the packages.
    if let Err(error) = run(apt_get().arg("update")) {
        eprintln!("warning: {error}");
    }
    run(apt_get().args(["install", "--yes", "--no-install-recommends"]).args(missing))
}

fn with_homebrew() -> Result<(), Error> {
    let missing = lacking(HOMEBREW, |package| probe("brew", &["list", package]).is_some());
    if missing.is_empty() {
        return Ok(());
    }
    run(Command::new("brew").arg("install").args(&missing))
        .map_err(|_| advise("brew install", &missing))
}

/// With no known package manager, looks for the tools themselves.
fn already_there() -> Result<(), Error> {
    let found = ["cmake", "c++", "clang"].iter().all(|tool| probe(tool, &["--version"]).is_some())
        && probe("pkg-config", &["--exists", "z3"]).is_some();
    found.then_some(()).ok_or_else(|| Error::Packages {
        advice: "Install CMake, a C++ compiler, Clang with libclang, pkg-config and Z3 with its \
                 headers."
            .into(),
    })
}

fn lacking(packages: &[&'static str], is_installed: impl Fn(&str) -> bool) -> Vec<&'static str> {
    packages.iter().copied().filter(|package| !is_installed(package)).collect()
}

fn advise(installer: &str, packages: &[&str]) -> Error {
    Error::Packages { advice: format!("Run:\n    {installer} {}", packages.join(" ")) }
}
