//! What becomes of each finished instance: rows of results, a score, and a line in the log.

use std::iter::zip;

use super::attempt::{Answer, Attempt};
use super::benchmark::Instance;
use super::contender::Contender;
use super::results::Results;
use super::score::{self, Scores};
use crate::cli::failure::Failure;
use crate::cli::output;

/// The finished instances of a run.
pub struct Tally<'a> {
    pub contenders: &'a [Contender],
    results: Vec<Results>,
    pub scores: Scores,
    /// Each instance with the attempt of each contender.
    pub rows: Vec<(&'a Instance, Vec<Attempt>)>,
}

impl<'a> Tally<'a> {
    /// Starts each contender's list of results anew.
    pub fn new(contenders: &'a [Contender]) -> Result<Self, Failure> {
        let results = contenders.iter().map(|contender| Results::create(&contender.folder));
        let results = results.collect::<Result<_, _>>()?;
        Ok(Self { contenders, results, scores: Scores::default(), rows: Vec::new() })
    }

    /// Counts one instance. Returns a line about it, and whether that is worth a look.
    pub fn add(
        &mut self,
        instance: &'a Instance,
        attempts: Vec<Attempt>,
    ) -> Result<(String, bool), Failure> {
        let mut remarks = Vec::new();
        let mut is_remarkable = score::disagree(&attempts);
        for (contender, (results, attempt)) in
            zip(self.contenders, zip(&mut self.results, &attempts))
        {
            results.record(instance, attempt)?;
            let wrong = score::is_wrong(attempt.answer, instance.expected, &attempts);
            self.scores.add(&instance.category, &contender.name, attempt, wrong);
            remarks.push(remark(&contender.name_on(instance), attempt, wrong));
            is_remarkable |= wrong || !matches!(attempt.answer, Answer::Sat | Answer::Unsat);
        }
        if score::disagree(&attempts) {
            remarks.push("DISAGREEMENT".into());
        }
        self.rows.push((instance, attempts));
        let line = format!("{} {}: {}", instance.category, instance.name, remarks.join(" | "));
        Ok((line, is_remarkable))
    }

    /// Says where the results are, under their final name if the run `is_whole`.
    pub fn close(&mut self, is_whole: bool) -> Result<(), Failure> {
        let reused = self.rows.iter().flat_map(|row| &row.1).filter(|it| it.reused).count();
        if reused > 0 {
            output::note(format_args!(
                "reused from earlier runs: {reused}; --fresh runs them again"
            ));
        }
        self.results.drain(..).try_for_each(|results| {
            output::note(format_args!("wrote {}", results.close(is_whole)?.display()));
            Ok(())
        })
    }
}

fn remark(name: &str, attempt: &Attempt, wrong: bool) -> String {
    let addition = match attempt.answer {
        _ if wrong => " WRONG".to_owned(),
        Answer::Unknown | Answer::Error => format!(" ({})", attempt.detail),
        _ => String::new(),
    };
    format!("{name} {} {:.3} s{addition}", attempt.answer.word(), attempt.seconds)
}
