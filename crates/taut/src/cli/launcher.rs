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

/// This process's command line, and the way to start others.
pub(super) struct Invocation {
    pub launcher: Launcher,
    /// The subcommand and its arguments.
    words: Vec<OsString>,
}

impl Invocation {
    /// `words` start with the program's name. Without a `launcher` the running executable is it.
    pub fn new(words: &[OsString], launcher: Option<Launcher>) -> Result<Self, Failure> {
        let executable = || {
            let program = env::current_exe().map_err(Failure::at(Path::new("taut")))?;
            Ok::<_, Failure>(Launcher { code: program.clone(), program, words: Vec::new() })
        };
        let launcher = launcher.map_or_else(executable, Ok)?;
        Ok(Self { launcher, words: words.iter().skip(1).cloned().collect() })
    }

    /// A command that lacks only the subcommand and its arguments.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.launcher.program);
        command.args(&self.launcher.words);
        command
    }

    /// This very command, with one more `option`.
    pub fn again_with(&self, option: OsString) -> Command {
        let mut command = self.command();
        command.args(self.words.first()).arg(option).args(self.words.iter().skip(1));
        command
    }
}
