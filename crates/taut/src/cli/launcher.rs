//! How `taut` starts another process of itself.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::cli::failure::Failure;

/// The way to start the `taut` command.
#[derive(Clone, Debug)]
pub struct Launcher {
    /// The program, as an absolute path.
    pub program: PathBuf,
    /// What comes before the subcommand, such as `-m taut` after a Python interpreter.
    pub words: Vec<OsString>,
    /// The file that holds taut's code. Results are not reused once it has changed.
    pub code: PathBuf,
}

impl Launcher {
    /// `named`, or else the running executable.
    pub(super) fn or_executable(named: Option<Self>) -> Result<Self, Failure> {
        if let Some(launcher) = named {
            return Ok(launcher);
        }
        let program = env::current_exe().map_err(Failure::at(Path::new("taut")))?;
        Ok(Self { code: program.clone(), program, words: Vec::new() })
    }

    /// A command that lacks only the subcommand and its arguments.
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.words);
        command
    }
}
