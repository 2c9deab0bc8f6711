//! Running other programs, and the ways in which a task fails.

use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitCode, ExitStatus, Stdio};

/// Why a task failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot start `{command}`: {source}")]
    Start { command: String, source: io::Error },
    #[error("`{command}` ended with {status}")]
    Failed { command: String, status: ExitStatus },
    #[error("HiGHS and Z3 need native packages that could not be installed. {advice}")]
    Packages { advice: String },
    #[error("{0}")]
    Planted(String),
    #[error("{}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("{0}")]
    Usage(String),
}

impl Error {
    /// A failed program's own status, so that `vnncomp` ends as `taut run` does.
    pub fn exit_code(&self) -> ExitCode {
        match self {
            Self::Failed { status, .. } => status.code().and_then(|code| u8::try_from(code).ok()),
            _ => None,
        }
        .map_or(ExitCode::FAILURE, ExitCode::from)
    }
}

/// Runs `command` in full view.
pub fn run(command: &mut Command) -> Result<(), Error> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    eprintln!("$ {line}");
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Error::Failed { command: line, status }),
        Err(source) => Err(Error::Start { command: line, source }),
    }
}

/// What `program` prints, if it exists and succeeds.
pub fn probe(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
