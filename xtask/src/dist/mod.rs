//! The release archive and the wheel for Linux, each with HiGHS and Z3 inside.

pub mod install;
mod licences;

use std::env::consts::{ARCH, OS};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::{Error, run};
use crate::python::{Environment, emptied};
use crate::{FULL, cargo, native, root};

/// Both packages at once get one set of features, so the binary and the wheel share a build.
const PACKAGES: &[&str] = &["--package", "taut", "--package", "taut-python"];

/// Makes both in `target/dist`.
pub fn all(arguments: &[OsString]) -> Result<(), Error> {
    let (profile, []) = Profile::take(arguments) else {
        return Err(Error::Usage("dist takes only --debug".into()));
    };
    let packer = Packer::new(profile)?;
    let files = [packer.archive()?, packer.wheel()?];
    let folder = emptied(root().join("target/dist"))?;
    for file in files {
        println!("{}", copy_into(&folder, &file)?.display());
    }
    Ok(())
}

/// How the code is compiled.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Profile {
    Release,
    /// As for the tests, whose build it shares.
    Debug,
}

impl Profile {
    /// Reads a leading `--debug`.
    fn take(arguments: &[OsString]) -> (Self, &[OsString]) {
        match arguments {
            [first, rest @ ..] if first == "--debug" => (Self::Debug, rest),
            _ => (Self::Release, arguments),
        }
    }

    /// The options of cargo and maturin for a full build.
    fn options(self) -> Vec<&'static str> {
        let release = (self == Self::Release).then_some("--release");
        FULL.iter().copied().chain(["--locked"]).chain(release).collect()
    }
}

struct Packer {
    profile: Profile,
    tools: Environment,
    /// The text of `LICENSE-THIRD-PARTY`.
    notices: String,
}

impl Packer {
    fn new(profile: Profile) -> Result<Self, Error> {
        if OS != "linux" {
            return Err(Error::Usage("packages are made on Linux only".into()));
        }
        native::install()?;
        Ok(Self { profile, tools: Environment::tools()?, notices: licences::third_party()? })
    }

    fn archive(&self) -> Result<PathBuf, Error> {
        let build = ["--bin", "taut", "--target-dir", "target"];
        run(cargo("build").args(PACKAGES).args(build).args(self.profile.options()))?;
        let built = if self.profile == Profile::Release { "release" } else { "debug" };
        let built = root().join("target").join(built).join("taut");

        let name = format!("taut-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
        let stage = emptied(root().join("target/archive"))?;
        let top = stage.join(&name);
        let binary = copy_into(&top.join("bin"), &built)?;
        copy_into(&top.join("lib"), &z3_of(&built)?)?;
        // Unlike a RUNPATH, an RPATH comes before the libz3 of somebody's LD_LIBRARY_PATH.
        let rpath = ["--force-rpath", "--set-rpath", "$ORIGIN/../lib"];
        run(Command::new(self.tools.program("patchelf")).args(rpath).arg(&binary))?;

        run(Command::new(&binary).arg("manpages").arg(top.join("share/man/man1")))?;
        for (shell, file) in [
            ("bash", "bash-completion/completions/taut"),
            ("zsh", "zsh/site-functions/_taut"),
            ("fish", "fish/vendor_completions.d/taut.fish"),
            ("powershell", "powershell/taut.ps1"),
        ] {
            let script = capture(Command::new(&binary).args(["completions", shell]))?;
            write(&top.join("share").join(file), &script)?;
        }
        write(&top.join(licences::FILE), &self.notices)?;
        let texts = ["README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT", "docs", "specs"];
        run(Command::new("cp").current_dir(root()).arg("-R").args(texts).arg(&top))?;
        copy_into(&top.join("benchmarks"), &root().join("benchmarks/README.md"))?;

        let file = stage.join(format!("{name}.tar.gz"));
        let options = ["--owner=0", "--group=0", "--sort=name", "-czf"];
        run(Command::new("tar").current_dir(&stage).args(options).arg(&file).arg(name))?;
        Ok(file)
    }

    /// maturin copies libz3 into the wheel, and takes licences from the root only.
    fn wheel(&self) -> Result<PathBuf, Error> {
        let notices = root().join(licences::FILE);
        write(&notices, &self.notices)?;
        let mut options = self.profile.options();
        options.extend(["--auditwheel", "repair"]);
        if self.profile == Profile::Debug {
            options.extend(["--compression-method", "stored"]);
        }
        let wheel = self.tools.wheel(&options);
        fs::remove_file(&notices).map_err(|source| Error::Write { path: notices, source })?;
        wheel
    }
}

/// The Z3 library that the loader picks for `binary`.
fn z3_of(binary: &Path) -> Result<PathBuf, Error> {
    let listing = capture(Command::new("ldd").arg(binary))?;
    let line = listing.lines().find(|line| line.trim_start().starts_with("libz3"));
    let path = line.and_then(|line| Some(line.split_once(" => ")?.1.rsplit_once(" (")?.0.into()));
    path.ok_or_else(|| Error::Usage(format!("{} finds no libz3:\n{listing}", binary.display())))
}

/// The standard output of `command`, which has to succeed.
fn capture(command: &mut Command) -> Result<String, Error> {
    let line = format!("{command:?}");
    match command.stderr(std::process::Stdio::inherit()).output() {
        Ok(it) if it.status.success() => Ok(String::from_utf8_lossy(&it.stdout).into_owned()),
        Ok(it) => Err(Error::Failed { command: line, status: it.status }),
        Err(source) => Err(Error::Start { command: line, source }),
    }
}

/// Copies `file`, or what it links to, under its own name.
fn copy_into(folder: &Path, file: &Path) -> Result<PathBuf, Error> {
    let path = folder.join(file.file_name().expect("a file has a name"));
    match fs::create_dir_all(folder).and_then(|()| fs::copy(file, &path)) {
        Ok(_) => Ok(path),
        Err(source) => Err(Error::Write { path, source }),
    }
}

fn write(path: &Path, text: &str) -> Result<(), Error> {
    fs::create_dir_all(path.with_file_name(""))
        .and_then(|()| fs::write(path, text))
        .map_err(|source| Error::Write { path: path.into(), source })
}
