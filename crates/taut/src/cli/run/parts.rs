//! The parts of a split query, and the one verdict that they come to.

use std::path::{Path, PathBuf};

use super::attempt::{Answer, Attempt};
use super::benchmark::{Instance, parse_models};
use super::{Arguments, results};
use crate::cli::failure::{Failure, Status};
use crate::cli::output;
use crate::cli::split::manifest::Manifest;

/// The verdict of the whole query, in VNN-COMP's form.
const RESULT: &str = "result.txt";

/// A folder that `taut split` wrote.
pub struct Parts {
    folder: PathBuf,
    pub manifest: Manifest,
    /// What was wrong with the files of each part when the run began.
    faults: Vec<Option<String>>,
}

/// What the parts say of the whole query.
pub struct Combined {
    pub answer: Answer,
    /// What the answer rests on.
    pub meaning: String,
    witness: String,
}

impl Parts {
    /// The split that `arguments` name, if they do.
    pub fn find(arguments: &Arguments) -> Result<Option<Self>, Failure> {
        let Arguments { benchmarks, backend, tool, normalise, .. } = arguments;
        for folder in benchmarks {
            let Some(manifest) = Manifest::read(folder)? else { continue };
            let refuse = |cause| Err(Failure::Usage(format!("{} {cause}", folder.display())));
            if benchmarks.len() > 1 || backend.len() > 1 || !tool.is_empty() {
                return refuse(
                    "is a split query, which runs alone and with one backend; name its \
                     instances.csv to treat the parts as an ordinary benchmark",
                );
            } else if *normalise && !manifest.normalise {
                return refuse("was split without --normalise");
            }
            let faults = faults(&manifest, folder);
            return Ok(Some(Self { folder: folder.clone(), manifest, faults }));
        }
        Ok(None)
    }

    /// Removes the verdict of an earlier run.
    pub fn forget(out: &Path) -> Result<(), Failure> {
        results::remove(&out.join(RESULT))
    }

    /// Whether `attempt` is a counterexample to the whole query. A part has all of the query's
    /// assertions or stronger ones, so any counterexample to it is.
    pub fn is_violated_by(&self, instance: &Instance, attempt: &Attempt) -> bool {
        attempt.answer == Answer::Sat
            && (0..self.faults.len())
                .any(|at| self.faults[at].is_none() && self.is_part(at, instance))
    }

    /// `sat` if an intact part is, and `unsat` only if every part of the manifest is intact and is.
    pub fn combine(&self, rows: &[(&Instance, Vec<Attempt>)]) -> Combined {
        let faults = faults(&self.manifest, &self.folder);
        let of_part = |at: usize| {
            let row = rows.iter().find(|row| self.is_part(at, row.0));
            match (self.faults[at].as_ref().or(faults[at].as_ref()), row) {
                (Some(fault), _) => Attempt::failed(fault),
                (None, None) => Attempt::failed("it has not run, or is not listed with its model"),
                (None, Some((_, attempts))) => attempts[0].clone(),
            }
        };
        let attempts = Vec::from_iter((0..faults.len()).map(of_part));
        let first = |answer| attempts.iter().position(|attempt| attempt.answer == answer);
        let (all, name) = (attempts.len(), |at: usize| &self.manifest.parts[at].path);
        if let Some(at) = first(Answer::Sat) {
            let meaning = format!("the property is violated, by an input found in {}", name(at));
            return Combined { answer: Answer::Sat, meaning, witness: attempts[at].detail.clone() };
        }
        let worst = [Answer::Error, Answer::Unknown, Answer::Timeout].into_iter().find_map(first);
        let (answer, meaning) = match worst.map(|at| (name(at), &attempts[at])) {
            Some((name, Attempt { answer, detail, .. })) => {
                let open = attempts.iter().filter(|it| it.answer != Answer::Unsat).count();
                let cause = if detail.is_empty() { "the time ran out" } else { detail };
                (*answer, format!("{open} of {all} parts are not proved; {name}: {cause}"))
            }
            None => {
                let mut proofs = Vec::from_iter(attempts.iter().map(|it| it.detail.as_str()));
                proofs.sort_unstable();
                proofs.dedup();
                (
                    Answer::Unsat,
                    format!(
                        "in each of {all} parts of {} {}",
                        self.manifest.query,
                        proofs.join(", or ")
                    ),
                )
            }
        };
        Combined { answer, meaning, witness: String::new() }
    }

    /// Whether `instance` puts part `at` to the models of the split.
    fn is_part(&self, at: usize, instance: &Instance) -> bool {
        instance.query == self.folder.join(&self.manifest.parts[at].path)
            && parse_models(&self.manifest.networks)
                .is_ok_and(|models| models.map(|path| self.folder.join(path)) == instance.models)
    }
}

impl Combined {
    /// The verdict as the VNN-LIB standard spells it.
    pub fn word(&self) -> &'static str {
        match self.answer {
            Answer::Timeout => "timed-out",
            Answer::Error => "unknown",
            answer => answer.word(),
        }
    }

    /// Prints the verdict and saves it in `out`.
    pub fn announce(&self, out: &Path) -> Result<Status, Failure> {
        let Self { answer, meaning, witness } = self;
        output::print(|out| write!(out, "{}\n{witness}", self.word()))?;
        output::note(format_args!("{}: {meaning}", self.word()));
        output::save(&out.join(RESULT), |out| write!(out, "{}\n{witness}", answer.word()))?;
        Ok(if *answer == Answer::Error { Status::BadInput } else { Status::Done })
    }
}

fn faults(manifest: &Manifest, folder: &Path) -> Vec<Option<String>> {
    let of_models = manifest.models.iter().find_map(|model| model.fault(folder));
    manifest.parts.iter().map(|part| of_models.clone().or_else(|| part.fault(folder))).collect()
}
