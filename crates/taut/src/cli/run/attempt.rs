//! One instance, in a process of its own, remembered so that a later run can resume.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{env, fs};

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::benchmark::{Instance, on_disk};
use super::contender::Verifier;
use super::process::{Ended, supervise};
use super::tool;
use crate::cli::arguments::Backends;
use crate::cli::failure::Failure;
use crate::cli::launcher::Invocation;
use crate::cli::models::Models;
use crate::cli::output;
use crate::cli::watchdog::Interrupt;

/// How long past its timeout a process of taut may live. It stops itself well before.
const OVERRUN: Duration = Duration::from_secs(5);
/// How much of a failed process's last words is kept.
const LAST_LINES: usize = 3;

/// A result, as VNN-COMP counts them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Sat,
    Unsat,
    Timeout,
    Unknown,
    Error,
}

impl Answer {
    /// Every answer, in the order of the table's columns.
    pub const ALL: [Self; 5] = [Self::Sat, Self::Unsat, Self::Timeout, Self::Unknown, Self::Error];

    /// The competition's spelling.
    pub fn word(self) -> &'static str {
        match self {
            Self::Sat => "sat",
            Self::Unsat => "unsat",
            Self::Timeout => "timeout",
            Self::Unknown => "unknown",
            Self::Error => "error",
        }
    }

    fn from_word(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|answer| answer.word() == word)
    }
}

/// What one process made of one instance.
#[derive(Clone)]
pub struct Attempt {
    pub answer: Answer,
    /// From the start of the process to its end.
    pub seconds: f64,
    /// The counterexample after `sat`; otherwise the cause or the meaning of the answer.
    pub detail: String,
    /// Whether an earlier run made the attempt.
    pub reused: bool,
}

impl Attempt {
    /// An attempt that could not be made.
    pub fn failed(cause: impl ToString) -> Self {
        Self { answer: Answer::Error, seconds: 0.0, detail: cause.to_string(), reused: false }
    }

    /// One line of JSON, which [`Task::parse`] reads.
    pub fn record(&self, task: &Task) -> String {
        let Self { answer, seconds, detail, .. } = self;
        json!({"key": task.key, "answer": answer.word(), "seconds": seconds, "detail": detail})
            .to_string()
    }
}

/// One instance for one verifier.
pub struct Task<'a> {
    verifier: Verifier<'a>,
    /// The files as they are on disk.
    pub models: Models,
    pub query: PathBuf,
    pub timeout: Duration,
    /// All that a result depends on: a change to any of it makes another attempt.
    key: String,
}

impl Task<'_> {
    /// The attempt in `record`, if that is whole and was made for this very task.
    pub fn parse(&self, record: &str) -> Option<Attempt> {
        let fields: Value = serde_json::from_str(record).ok()?;
        (fields["key"] == self.key).then_some(Attempt {
            answer: Answer::from_word(fields["answer"].as_str()?)?,
            seconds: fields["seconds"].as_f64()?,
            detail: fields["detail"].as_str()?.to_owned(),
            reused: false,
        })
    }
}

/// Starts the processes and keeps their results.
pub struct Runner<'a> {
    pub invocation: &'a Invocation,
    /// The folder of remembered attempts.
    pub memory: PathBuf,
    /// Options for every process of taut.
    pub options: Vec<String>,
    pub max_timeout: Option<Duration>,
    /// Whether to ignore what is remembered.
    pub fresh: bool,
    pub interrupt: &'a Interrupt,
    /// The external weights of each model so far.
    pub weights: Mutex<HashMap<PathBuf, Vec<PathBuf>>>,
}

impl Runner<'_> {
    pub fn task<'a>(&self, instance: &Instance, verifier: Verifier<'a>) -> Task<'a> {
        let timeout = instance.timeout.min(self.max_timeout.unwrap_or(Duration::MAX));
        let (models, query) = (instance.models.map(on_disk), on_disk(&instance.query));
        let program = match verifier {
            Verifier::Taut(backend) => {
                format!("{:?} {backend} {:?}", stamp(&self.invocation.launcher.code), self.options)
            }
            Verifier::Other(tool) => {
                // A word may name the tool's script or its settings.
                let words = Vec::from_iter(tool.words.iter().map(|it| (it, stamp(it.as_ref()))));
                format!("{:?} {words:?}", stamp(&tool.program))
            }
        };
        let mut weights = self.weights.lock().unwrap_or_else(PoisonError::into_inner);
        let networks = Vec::from_iter(models.all().iter().map(|model| {
            let files =
                weights.entry(model.path.clone()).or_insert_with(|| weight_files(&model.path));
            (&model.name, stamp(&model.path), Vec::from_iter(files.iter().map(|it| stamp(it))))
        }));
        let key = format!("{program} {timeout:?} {:?} {networks:?}", stamp(&query));
        Task { verifier, models, query, timeout, key }
    }

    /// What an earlier run made of `task`.
    pub fn recall(&self, task: &Task) -> Option<Attempt> {
        let record = fs::read_to_string(self.place(task)).ok().filter(|_| !self.fresh)?;
        Some(Attempt { reused: true, ..task.parse(&record)? })
    }

    /// Runs `task` and remembers the result. `None` after Ctrl-C.
    pub fn attempt(&self, task: &Task) -> Result<Option<Attempt>, Failure> {
        let scratch = tempfile::tempdir().map_err(Failure::at(&env::temp_dir()))?;
        let result_file = scratch.path().join("result.txt");
        let (command, overrun) = match task.verifier {
            Verifier::Taut(backend) => (self.command(task, backend, &result_file), OVERRUN),
            Verifier::Other(tool) => match tool.command(task, scratch.path()) {
                Ok(command) => (command, Duration::ZERO),
                Err(failure) => return Ok(Some(Attempt::failed(failure))),
            },
        };
        let program = PathBuf::from(command.get_program());
        let ended = supervise(command, task.timeout.saturating_add(overrun), self.interrupt);
        let ended = ended.map_err(Failure::at(&program))?;
        if self.interrupt.happened() {
            return Ok(None);
        }
        let found = match task.verifier {
            Verifier::Taut(_) => own_answer(&ended, &result_file),
            Verifier::Other(_) => tool::answer(&ended),
        };
        let (answer, detail) = match found {
            Some(error @ (Answer::Error, _)) => error,
            // The competition counts no answer that comes late.
            _ if ended.elapsed > task.timeout => (Answer::Timeout, String::new()),
            Some(found) => found,
            None => (Answer::Error, last_words(&ended)),
        };
        let attempt =
            Attempt { answer, seconds: ended.elapsed.as_secs_f64(), detail, reused: false };
        // An error may have its cause outside the key, so it is always tried again.
        if answer != Answer::Error {
            output::save(&self.place(task), |out| writeln!(out, "{}", attempt.record(task)))?;
        }
        Ok(Some(attempt))
    }

    fn place(&self, task: &Task) -> PathBuf {
        self.memory.join(format!("{:016x}.json", xxh3_64(task.key.as_bytes())))
    }

    fn command(&self, task: &Task, backend: &Backends, result_file: &Path) -> Command {
        let mut command = self.invocation.command();
        command.arg("verify").args(&self.options).arg(format!("--backend={backend}"));
        command.arg(format!("--timeout={}", task.timeout.as_secs_f64()));
        command.arg(match &task.models {
            // The dot keeps a relative path such as `a=b.onnx` from being read as a name.
            Models::One(model) if model.path.to_string_lossy().contains('=') => {
                prefixed("--network=", &Path::new(".").join(&model.path))
            }
            Models::One(model) => prefixed("--network=", &model.path),
            Models::List(_) => format!("--network={}", task.models).into(),
        });
        command.arg(prefixed("--result-file=", result_file)).arg("--").arg(&task.query);
        command
    }
}

/// The answer of `taut verify`, unless the process was stopped from outside.
fn own_answer(ended: &Ended, result_file: &Path) -> Option<(Answer, String)> {
    let result = fs::read_to_string(result_file).ok()?;
    let (word, counterexample) = result.split_once('\n')?;
    let cause = ended.stderr.lines().find_map(|line| line.strip_prefix(word)?.strip_prefix(": "));
    match Answer::from_word(word)? {
        Answer::Sat => Some((Answer::Sat, counterexample.to_owned())),
        Answer::Unknown if !ended.status.success() => None,
        answer => Some((answer, cause.unwrap_or_default().to_owned())),
    }
}

fn last_words(Ended { status, stdout, stderr, .. }: &Ended) -> String {
    let text = if stderr.trim().is_empty() { stdout } else { stderr };
    let mut lines = Vec::from_iter(text.trim().lines().rev().take(LAST_LINES).map(str::trim));
    lines.reverse();
    format!("the process ended with {status} and no verdict. {:.500}", lines.join(" "))
}

/// Reading a pipe would leave nothing for the verifier.
fn weight_files(model: &Path) -> Vec<PathBuf> {
    if model.is_file() { crate::io::external_files(model) } else { Vec::new() }
}

/// Tells one version of a file from another without reading it.
fn stamp(path: &Path) -> Option<String> {
    let facts = path.metadata().ok().filter(|facts| !facts.is_dir())?;
    Some(format!("{:?} {} {:?}", path.canonicalize().ok()?, facts.len(), facts.modified().ok()?))
}

pub fn prefixed(prefix: &str, path: &Path) -> OsString {
    let mut word = OsString::from(prefix);
    word.push(path);
    word
}
