//! Grading answers by VNN-COMP's rules, and the table of totals.

use std::io::{self, Write};
use std::iter::zip;

use super::attempt::{Answer, Attempt};
use crate::cli::failure::Status;

const REWARD: i64 = 10;
const PENALTY: i64 = -150;

/// Whether `answer` contradicts the known verdict or, failing one, another's counterexample.
pub fn is_wrong(answer: Answer, expected: Option<Answer>, all: &[Attempt]) -> bool {
    let found = all.iter().any(|attempt| attempt.answer == Answer::Sat).then_some(Answer::Sat);
    is_verdict(answer) && expected.or(found).is_some_and(|truth| truth != answer)
}

/// Whether some attempts proved what others refuted.
pub fn disagree(all: &[Attempt]) -> bool {
    [Answer::Sat, Answer::Unsat].iter().all(|&answer| all.iter().any(|one| one.answer == answer))
}

fn is_verdict(answer: Answer) -> bool {
    matches!(answer, Answer::Sat | Answer::Unsat)
}

/// The totals of each backend on each benchmark.
#[derive(Default)]
pub struct Scores {
    categories: Vec<String>,
    backends: Vec<String>,
    graded: Vec<Graded>,
}

struct Graded {
    category: usize,
    backend: usize,
    answer: Answer,
    wrong: bool,
    seconds: f64,
}

impl Scores {
    /// Counts one attempt.
    pub fn add(&mut self, category: &str, backend: &str, attempt: &Attempt, wrong: bool) {
        self.graded.push(Graded {
            category: place(&mut self.categories, category),
            backend: place(&mut self.backends, backend),
            answer: attempt.answer,
            wrong,
            seconds: attempt.seconds,
        });
    }

    /// Whether any answer was wrong.
    pub fn any_wrong(&self) -> bool {
        self.graded.iter().any(|graded| graded.wrong)
    }

    /// The exit status of a whole run.
    pub fn status(&self) -> Status {
        match self.graded.iter().any(|graded| graded.answer == Answer::Error) {
            _ if self.any_wrong() => Status::Unexpected,
            true => Status::BadInput,
            false => Status::Done,
        }
    }

    /// A header, a row for each benchmark and backend, and totals if there are several benchmarks.
    pub fn table(&self) -> Vec<Vec<String>> {
        let answers = Answer::ALL.map(Answer::word);
        let header =
            [&["benchmark", "verifier", "instances"][..], &answers, &["wrong", "score", "seconds"]];
        let mut rows = vec![header.concat().into_iter().map(String::from).collect::<Vec<_>>()];
        let total = (self.categories.len() > 1).then_some(None);
        for category in (0..self.categories.len()).map(Some).chain(total) {
            rows.extend((0..self.backends.len()).map(|backend| self.row(category, backend)));
        }
        rows
    }

    /// The table, aligned.
    pub fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let rows = self.table();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let widths: Vec<_> = (0..rows[0].len()).filter_map(width).collect();
        rows.iter().try_for_each(|row| {
            let cells = zip(row, &widths).enumerate().map(|(column, (cell, &width))| {
                if column < 2 { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
            });
            writeln!(out, "{}", cells.collect::<Vec<_>>().join("  "))
        })
    }

    /// The cells of `backend` on one category, or on all.
    fn row(&self, category: Option<usize>, backend: usize) -> Vec<String> {
        let graded: Vec<_> = (self.graded.iter())
            .filter(|one| one.backend == backend && category.is_none_or(|c| c == one.category))
            .collect();
        let points = |one: &&Graded| match one.answer {
            _ if one.wrong => PENALTY,
            answer if is_verdict(answer) => REWARD,
            _ => 0,
        };
        let name = category.map_or("total", |category| &self.categories[category]);
        let mut cells = vec![name.into(), self.backends[backend].clone(), graded.len().to_string()];
        cells
            .extend(Answer::ALL.map(|answer| {
                graded.iter().filter(|one| one.answer == answer).count().to_string()
            }));
        cells.extend([
            graded.iter().filter(|one| one.wrong).count().to_string(),
            graded.iter().map(points).sum::<i64>().to_string(),
            format!("{:.2}", graded.iter().map(|one| one.seconds).sum::<f64>()),
        ]);
        cells
    }
}

/// The index of `name`, which is added if it is new.
fn place(names: &mut Vec<String>, name: &str) -> usize {
    names.iter().position(|known| known == name).unwrap_or_else(|| {
        names.push(name.to_owned());
        names.len() - 1
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn attempts<const N: usize>(answers: [Answer; N]) -> [Attempt; N] {
        answers.map(|answer| Attempt { answer, seconds: 1.0, detail: String::new(), reused: false })
    }

    #[test]
    fn a_counterexample_refutes_another_backends_proof() {
        let split = attempts([Answer::Unsat, Answer::Sat, Answer::Timeout]);
        assert!(disagree(&split));
        let wrong = split.each_ref().map(|attempt| is_wrong(attempt.answer, None, &split));
        assert_eq!(wrong, [true, false, false]);

        let partial = attempts([Answer::Unsat, Answer::Unknown]);
        assert!(!disagree(&partial));
        assert!(!is_wrong(Answer::Unsat, None, &partial));
        assert!(is_wrong(Answer::Unsat, Some(Answer::Sat), &partial));
    }
}
