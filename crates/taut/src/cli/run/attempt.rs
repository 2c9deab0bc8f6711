//! One instance, in a process of its own, remembered so that a later run can resume.

use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::benchmark::{Instance, on_disk};
use crate::cli::arguments::Backends;
use crate::cli::failure::{Failure, Status};
use crate::cli::models::Models;
use crate::cli::watchdog::{Interrupt, TICK};
use crate::cli::{Launcher, output};

/// How long past its timeout a process may live. It stops itself well before.
const OVERRUN: Duration = Duration::from_secs(5);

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
pub struct Attempt {
    pub answer: Answer,
    /// From the start of the process to its end.
    pub seconds: f64,
    /// The counterexample after `sat`; the cause after `unknown` or `error`.
    pub detail: String,
    /// Whether an earlier run made the attempt.
    pub reused: bool,
}

/// Starts the processes and keeps their results.
pub struct Runner<'a> {
    pub launcher: &'a Launcher,
    /// The folder of remembered attempts.
    pub memory: PathBuf,
    /// Options for every process.
    pub options: Vec<String>,
    pub max_timeout: Option<Duration>,
    /// Whether to ignore what is remembered.
    pub fresh: bool,
    pub interrupt: &'a Interrupt,
}

impl Runner<'_> {
    /// Runs `instance`, or recalls the very same run. `None` after Ctrl-C.
    pub fn attempt(
        &self,
        instance: &Instance,
        backend: &Backends,
    ) -> Result<Option<Attempt>, Failure> {
        let timeout = instance.timeout.min(self.max_timeout.unwrap_or(Duration::MAX));
        let mut options = self.options.clone();
        options.push(format!("--backend={backend}"));
        options.push(format!("--timeout={}", timeout.as_secs_f64()));
        let (models, query) = (instance.models.map(on_disk), on_disk(&instance.query));

        // All that a result depends on: a change to any of it makes another attempt.
        let files = [&self.launcher.code, &query].map(|path| stamp(path));
        let networks = Vec::from_iter(models.all().iter().map(|it| (&it.name, stamp(&it.path))));
        let key = format!("{options:?} {files:?} {networks:?}");
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let record = self.memory.join(format!("{:016x}.json", hasher.finish()));
        if let Some(attempt) = recall(&record, &key).filter(|_| !self.fresh) {
            return Ok(Some(attempt));
        }

        let result_file = record.with_extension(format!("{}.txt", std::process::id()));
        let mut command = self.launcher.command();
        command.arg("verify").args(options).arg(match &models {
            // The dot keeps a relative path such as `a=b.onnx` from being read as a name.
            Models::One(model) if model.path.to_string_lossy().contains('=') => {
                prefixed("--network=", &Path::new(".").join(&model.path))
            }
            Models::One(model) => prefixed("--network=", &model.path),
            Models::List(_) => format!("--network={models}").into(),
        });
        command.arg(prefixed("--result-file=", &result_file)).arg("--").arg(query);
        let attempt = self.launch(command, timeout, &result_file);
        let _ = fs::remove_file(result_file);
        let attempt = attempt.map_err(Failure::at(&self.launcher.program))?;

        // An error may have its cause outside the key, so it is always tried again.
        if let Some(Attempt { answer, seconds, detail, .. }) = &attempt
            && *answer != Answer::Error
        {
            let fields =
                json!({"key": key, "answer": answer.word(), "seconds": seconds, "detail": detail});
            output::save(&record, |out| writeln!(out, "{fields}"))?;
        }
        Ok(attempt)
    }

    fn launch(
        &self,
        mut command: Command,
        timeout: Duration,
        result_file: &Path,
    ) -> io::Result<Option<Attempt>> {
        let (mut pipe, stderr) = io::pipe()?;
        let start = Instant::now();
        let mut child =
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(stderr).spawn()?;
        // The pipe then closes when the process ends, which times it without polling.
        drop(command);
        let (sender, ended) = mpsc::channel();
        thread::spawn(move || {
            let mut bytes = Vec::new();
            sender.send(pipe.read_to_end(&mut bytes).map(|_| bytes))
        });
        let messages = loop {
            match ended.recv_timeout(TICK) {
                Ok(bytes) => break String::from_utf8_lossy(&bytes?).into_owned(),
                Err(RecvTimeoutError::Disconnected) => break String::new(),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if self.interrupt.happened() || start.elapsed().saturating_sub(OVERRUN) > timeout {
                child.kill()?;
            }
        };
        let status = child.wait()?;
        let elapsed = start.elapsed();
        if self.interrupt.happened() || status.code() == Some(Status::Interrupted as i32) {
            return Ok(None);
        }

        let result = fs::read_to_string(result_file).unwrap_or_default();
        let (word, counterexample) = result.split_once('\n').unwrap_or_default();
        let cause = messages.lines().find_map(|line| line.strip_prefix(word)?.strip_prefix(": "));
        let (answer, detail) = match Answer::from_word(word) {
            // The competition counts no answer that comes late.
            answer if elapsed > timeout && answer != Some(Answer::Error) => {
                (Answer::Timeout, String::new())
            }
            Some(Answer::Sat) => (Answer::Sat, counterexample.to_owned()),
            Some(answer) => (answer, cause.unwrap_or_default().to_owned()),
            None => {
                (Answer::Error, format!("the process ended with {status}. {}", messages.trim()))
            }
        };
        Ok(Some(Attempt { answer, seconds: elapsed.as_secs_f64(), detail, reused: false }))
    }
}

/// The attempt stored at `record`, if it is whole and was made under `key`.
fn recall(record: &Path, key: &str) -> Option<Attempt> {
    let fields: Value = serde_json::from_slice(&fs::read(record).ok()?).ok()?;
    (fields["key"] == key).then_some(Attempt {
        answer: Answer::from_word(fields["answer"].as_str()?)?,
        seconds: fields["seconds"].as_f64()?,
        detail: fields["detail"].as_str()?.to_owned(),
        reused: true,
    })
}

/// Tells one version of a file from another without reading it.
fn stamp(path: &Path) -> Option<String> {
    let facts = path.metadata().ok()?;
    Some(format!("{:?} {} {:?}", path.canonicalize().ok()?, facts.len(), facts.modified().ok()?))
}

fn prefixed(prefix: &str, path: &Path) -> OsString {
    let mut word = OsString::from(prefix);
    word.push(path);
    word
}
