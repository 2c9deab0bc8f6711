//! Another verifier, driven through the command line of the VNN-LIB standard.

use std::env;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;
use std::time::Duration;

use flate2::read::MultiGzDecoder;

use super::attempt::{Answer, Task, prefixed};
use super::process::Ended;
use crate::cli::failure::Failure;
use crate::io::read_specification;

/// The standard wants a name for the network, and a VNN-LIB 1.0 query has none.
const UNNAMED: &str = "N";

/// A value of `--tool`.
#[derive(Clone)]
pub struct Tool {
    /// Its label in tables, and the name of its folder.
    pub name: String,
    pub program: PathBuf,
    /// What comes before `verify`.
    pub words: Vec<String>,
}

impl FromStr for Tool {
    type Err = String;

    /// Reads `[NAME=]COMMAND`, with the quotes of a shell and none of its expansions.
    fn from_str(text: &str) -> Result<Self, String> {
        let is_name = |name: &str| {
            name.starts_with(char::is_alphanumeric)
                && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
        };
        let named = text.split_once('=').filter(|it| is_name(it.0) && !Path::new(text).is_file());
        let command = named.map_or(text, |named| named.1);
        let words = match Path::new(command).is_file() {
            true => vec![command.to_owned()],
            false => shlex::split(command).ok_or("a quotation mark is not closed")?,
        };
        let (first, words) = words.split_first().ok_or("expected a command")?;
        let program = find(first).ok_or_else(|| format!("there is no program `{first}`"))?;
        let own = program.file_name().unwrap_or_default().to_string_lossy();
        let name = named.map_or(&*own, |named| named.0).to_owned();
        Ok(Self { name, program, words: words.to_vec() })
    }
}

impl Tool {
    /// The command for `task`, with its gzipped files unpacked into `scratch`.
    pub fn command(&self, task: &Task, scratch: &Path) -> Result<Command, Failure> {
        // A query that taut cannot read may still suit the tool.
        let declared = read_specification(&task.query, |_| ()).map(|read| read.0.networks);
        let declared = declared.unwrap_or_default();
        let mut command = Command::new(&self.program);
        command.args(&self.words).arg("verify");
        command.arg(unpacked(&task.query, &scratch.join("query"))?);
        for (index, model) in task.models.all().iter().enumerate() {
            let first = declared.first().map_or(UNNAMED, |network| &network.name);
            let name = model.name.as_deref().unwrap_or(first);
            if !declared.iter().any(|network| network.name == name && network.equal_to.is_some()) {
                let path = unpacked(&model.path, &scratch.join(index.to_string()))?;
                command.arg("--network").arg(prefixed(&format!("{name}="), &path));
            }
        }
        command.arg("--timeout").arg(whole_seconds(task.timeout).to_string());
        Ok(command)
    }
}

/// The answer on the first line of standard output, if there is one, and what follows it.
pub fn answer(ended: &Ended) -> Option<(Answer, String)> {
    let text = ended.stdout.trim_start();
    let (word, rest) = text.split_once('\n').unwrap_or((text, ""));
    match word.trim() {
        "sat" => Some((Answer::Sat, rest.to_owned())),
        "unsat" => Some((Answer::Unsat, String::new())),
        "unknown" => Some((Answer::Unknown, "the tool gave up".into())),
        "timed-out" | "timeout" => Some((Answer::Timeout, String::new())),
        _ => None,
    }
}

fn whole_seconds(limit: Duration) -> u64 {
    limit.as_secs().saturating_add(u64::from(limit.subsec_nanos() > 0))
}

/// The absolute path of `program`, as a shell would find it.
fn find(program: &str) -> Option<PathBuf> {
    let folders = match Path::new(program).components().count() {
        1 => env::split_paths(&env::var_os("PATH")?).collect(),
        _ => vec![PathBuf::new()],
    };
    let found = folders.iter().map(|folder| folder.join(program)).find(|path| path.is_file())?;
    std::path::absolute(found).ok()
}

/// An absolute path, so that it is never taken for an option: that of `path`, or of its unpacked
/// copy in `folder`.
fn unpacked(path: &Path, folder: &Path) -> Result<PathBuf, Failure> {
    let copy = || {
        let file = File::open(path)?;
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            return std::path::absolute(path);
        }
        fs::create_dir(folder)?;
        let copy = folder.join(path.file_stem().unwrap_or_default());
        io::copy(&mut MultiGzDecoder::new(file), &mut File::create(&copy)?)?;
        std::path::absolute(copy)
    };
    copy().map_err(Failure::at(path))
}
