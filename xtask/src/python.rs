//! Virtual environments, and building, testing and linting the Python package.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::{Error, probe, run};
use crate::{native, root, without_xtask};

const FOLDER: &str = "target/python";
const TOOLS: &[&str] =
    &["maturin>=1.9.4,<2", "mypy", "numpy", "patchelf; sys_platform == 'linux'", "pytest", "ruff"];

/// A virtual environment.
pub struct Environment(PathBuf);

impl Environment {
    /// The one in `folder`, which is made from the interpreter in `PYTHON` if it is missing.
    pub fn new(folder: PathBuf, options: &[&str]) -> Result<Self, Error> {
        let environment = Self(folder);
        if !environment.program("pip").exists() {
            let base = std::env::var("PYTHON").unwrap_or_else(|_| "python3".into());
            if probe(&base, &["-c", "import ensurepip"]).is_none() {
                // Debian leaves this module out of its Python.
                native::install_programs(&[("ensurepip", "python3-venv")])?;
            }
            run(Command::new(base).args(["-m", "venv"]).args(options).arg(&environment.0))?;
        }
        Ok(environment)
    }

    /// The one that has the tools for building and checking the package.
    pub fn tools() -> Result<Self, Error> {
        let environment = Self::new(root().join(FOLDER).join("tools"), &[])?;
        run(environment.pip_install().args(TOOLS))?;
        Ok(environment)
    }

    /// The path of one of its programs.
    pub fn program(&self, name: &str) -> PathBuf {
        let name = format!("{name}{}", std::env::consts::EXE_SUFFIX);
        self.0.join(if cfg!(windows) { "Scripts" } else { "bin" }).join(name)
    }

    /// A run of its interpreter in the root, which leaves no caches beside the sources.
    pub fn python(&self) -> Command {
        let (mut command, cache) = (Command::new(self.program("python")), self.0.join("cache"));
        command.current_dir(root());
        for name in ["PYTHONPYCACHEPREFIX", "RUFF_CACHE_DIR", "MYPY_CACHE_DIR", "KERAS_HOME"] {
            command.env(name, cache.join(name.to_lowercase()));
        }
        command
    }

    /// A command that lacks only what to install.
    pub fn pip_install(&self) -> Command {
        let mut command = self.python();
        command.args(["-m", "pip", "install", "--quiet", "--no-compile"]);
        command
    }

    /// Builds the wheel with its maturin, and returns the file.
    pub fn wheel(&self, options: &[&str]) -> Result<PathBuf, Error> {
        let folder = emptied(root().join(FOLDER).join("wheel"))?;
        // maturin looks for patchelf, and for an interpreter, on the path.
        let path = std::env::var_os("PATH").unwrap_or_default();
        let own = self.program("maturin").with_file_name("");
        let path = std::env::join_paths([own].into_iter().chain(std::env::split_paths(&path)));
        run(without_xtask(self.program("maturin"))
            .env("PATH", path.map_err(|error| Error::Usage(error.to_string()))?)
            .args(["build", "--target-dir", "target", "--out"])
            .arg(&folder)
            .args(options))?;
        let file = fs::read_dir(&folder).ok().and_then(|mut files| files.next()?.ok());
        file.map(|it| it.path()).ok_or_else(|| Error::Usage("maturin made no wheel".into()))
    }

    /// A development build with `features`, for this machine only.
    pub fn quick_wheel(&self, features: &[&str]) -> Result<PathBuf, Error> {
        self.wheel(
            &[features, &["--auditwheel", "skip", "--compression-method", "stored"]].concat(),
        )
    }

    /// Installs `wheel`, and runs pytest.
    pub fn test(&self, wheel: &Path, arguments: &[OsString]) -> Result<(), Error> {
        run(self.pip_install().args(["--force-reinstall", "--no-deps"]).arg(wheel))?;
        run(self.python().args(["-m", "pytest", "--quiet"]).args(arguments))
    }
}

/// Runs ruff on all Python, and mypy on all but the tests.
pub fn lint() -> Result<(), Error> {
    let tools = Environment::tools()?;
    let checks: [&[&str]; 4] = [
        &["ruff", "format", "--check"],
        &["ruff", "check"],
        &["mypy"],
        &["mypy", "--config-file", "xtask/conformance/pyproject.toml", "xtask/conformance"],
    ];
    checks.iter().try_for_each(|check| run(tools.python().arg("-m").args(*check)))
}

/// Makes `folder` anew.
pub fn emptied(folder: PathBuf) -> Result<PathBuf, Error> {
    let removed = if folder.exists() { fs::remove_dir_all(&folder) } else { Ok(()) };
    match removed.and_then(|()| fs::create_dir_all(&folder)) {
        Ok(()) => Ok(folder),
        Err(source) => Err(Error::Write { path: folder, source }),
    }
}
