//! `taut run --report`.

use taut_report::{Comparison, Instance, Outcome, Verdict};

use super::attempt::{Answer, Attempt};
use super::parts::Combined;
use super::score;
use super::tally::Tally;

/// The page on the finished ones of `all` instances. A split query's come to `combined`.
pub fn page(tally: &Tally, all: usize, options: &[String], combined: Option<&Combined>) -> String {
    let instances = Vec::from_iter(tally.rows.iter().map(|(instance, attempts)| {
        let outcome = |attempt: &Attempt| Outcome {
            word: attempt.answer.word(),
            seconds: attempt.seconds,
            is_wrong: score::is_wrong(attempt.answer, instance.expected, attempts),
            cause: matches!(attempt.answer, Answer::Unknown | Answer::Error)
                .then(|| attempt.detail.clone()),
        };
        Instance {
            benchmark: instance.category.clone(),
            name: instance.name.clone(),
            outcomes: attempts.iter().map(outcome).collect(),
            is_disputed: score::disagree(attempts),
        }
    }));
    let mut benchmarks = Vec::from_iter(instances.iter().map(|it| it.benchmark.as_str()));
    benchmarks.dedup();
    let known = tally.rows.iter().filter(|row| row.0.expected.is_some()).count();
    let banner = |word: &str, meaning: &str| Verdict { word: word.into(), meaning: meaning.into() };
    let verdict = combined.map(|combined| banner(combined.word(), &combined.meaning));
    let verdict = verdict.or_else(|| match tally.scores.any_wrong() {
        true => Some(banner("wrong", "an answer contradicts a known verdict or a counterexample")),
        false if instances.len() < all => {
            Some(banner("interrupted", "some instances have not run"))
        }
        false => None,
    });
    let page = Comparison {
        title: benchmarks.join(", "),
        verdict,
        facts: vec![
            ("Instances", format!("{} of {all}", instances.len())),
            ("With a known verdict", known.to_string()),
            ("Options of taut", options.join(" ")),
        ],
        verifiers: tally.contenders.iter().map(|contender| contender.name.clone()).collect(),
        totals: tally.scores.table(),
        instances,
    };
    page.page()
}
