//! The report on a run of benchmarks.

use maud::{Markup, html};

use crate::axis::duration;
use crate::page::{Fact, Verdict, badge, banner, facts, frame, number, section, table};
use crate::plot::{Line, Scale, plot};

/// Instances, each put to the same verifiers.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// The benchmarks' names.
    pub title: String,
    /// What the run as a whole comes to, if that needs saying.
    pub verdict: Option<Verdict>,
    /// The options and so on.
    pub facts: Vec<Fact>,
    /// The backends and tools.
    pub verifiers: Vec<String>,
    /// The table of totals: a header, then rows of two names and any numbers.
    pub totals: Vec<Vec<String>>,
    /// The instances that were finished.
    pub instances: Vec<Instance>,
}

/// One query on its models.
#[derive(Clone, Debug)]
pub struct Instance {
    /// The benchmark that it belongs to.
    pub benchmark: String,
    /// Its name there.
    pub name: String,
    /// The outcome of each verifier.
    pub outcomes: Vec<Outcome>,
    /// Whether one verifier proved what another refuted.
    pub is_disputed: bool,
}

/// What one verifier made of one instance.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// Such as `sat` or `timeout`.
    pub word: &'static str,
    /// The time that it took.
    pub seconds: f64,
    /// Whether the answer is known to be false.
    pub is_wrong: bool,
    /// Why there is no verdict.
    pub cause: Option<String>,
}

impl Outcome {
    fn is_solved(&self) -> bool {
        matches!(self.word, "sat" | "unsat") && !self.is_wrong
    }
}

impl Comparison {
    /// The whole page.
    pub fn page(&self) -> String {
        let body = html! {
            @if let Some(verdict) = &self.verdict { (banner(verdict)) }
            (facts(&self.facts))
            (section(
                "Totals",
                "A verdict scores 10 and a wrong one −150. The seconds are those of whole processes.",
                self.totals(),
            ))
            (section(
                "Instances solved in a given time",
                "Each verifier's instances, quickest first. Lower and further right is better.",
                self.cactus(),
            ))
            (section(
                "Instances",
                "unsat: the property holds. sat: an input violates it. Click a header to sort.",
                self.instances(),
            ))
        };
        frame("run", &self.title, body)
    }

    fn totals(&self) -> Markup {
        let headers = Vec::from_iter(self.totals.iter().take(1).flatten().map(String::as_str));
        let rows = html! { @for row in self.totals.iter().skip(1) { tr {
            @for (column, cell) in row.iter().enumerate() {
                @match cell.parse() {
                    Ok(key) if column >= 2 => (number(key, cell)),
                    _ => td { (cell) },
                }
            }
        } } };
        table(&headers, 2, rows)
    }

    fn cactus(&self) -> Markup {
        let lines = self.verifiers.iter().enumerate().map(|(column, name)| {
            let own = self.instances.iter().filter_map(|instance| instance.outcomes.get(column));
            let mut times = Vec::from_iter(own.filter(|it| it.is_solved()).map(|it| it.seconds));
            times.sort_by(f64::total_cmp);
            Line {
                name,
                points: (1..).zip(times).map(|(at, time)| [f64::from(at), time]).collect(),
            }
        });
        plot(
            Scale::Count("instances solved"),
            Scale::Logarithmic("seconds each"),
            &Vec::from_iter(lines),
        )
    }

    fn instances(&self) -> Markup {
        let has_several = self.instances.windows(2).any(|it| it[0].benchmark != it[1].benchmark);
        let mut headers =
            if has_several { vec!["Benchmark", "Instance"] } else { vec!["Instance"] };
        let first_number = headers.len();
        headers.extend(self.verifiers.iter().map(String::as_str));
        let rows = html! { @for Instance { benchmark, name, outcomes, is_disputed } in &self.instances {
            tr.flagged[*is_disputed || outcomes.iter().any(|it| it.is_wrong)] {
                @if has_several { td { (benchmark) } }
                td.name { (name) @if *is_disputed { " " strong { "disagreement" } } }
                @for outcome in outcomes { (cell(outcome)) }
            }
        } };
        table(&headers, first_number, rows)
    }
}

/// What is not solved sorts after all that is.
fn cell(outcome: &Outcome) -> Markup {
    let key = outcome.seconds + if outcome.is_solved() { 0.0 } else { 1e9 };
    html! { td.number data-key=(key) title=[&outcome.cause] {
        @if outcome.is_wrong { strong { "wrong" } " " }
        (badge(outcome.word))
        span.time { (duration(outcome.seconds)) }
    } }
}
