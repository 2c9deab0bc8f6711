//! The report on a classifier and a data set.

use maud::{Markup, html};

use crate::axis::{duration, short};
use crate::page::{Fact, Verdict, badge, banner, count, facts, frame, number, section, table};
use crate::picture::Perturbation;
use crate::plot::{Line, Scale, plot};

/// The most samples that are listed.
const MOST_ROWS: usize = 10_000;

/// How robust a classifier is on the samples of a data set.
#[derive(Clone, Debug, Default)]
pub struct Certification {
    /// The network's name.
    pub title: String,
    /// The headline, and what a certificate guarantees.
    pub verdict: Verdict,
    /// The data, the time limit and so on.
    pub facts: Vec<Fact>,
    /// The totals at each radius that was asked for; none if each sample's radius was sought.
    pub levels: Vec<Level>,
    /// The samples, in order.
    pub samples: Vec<Sample>,
    /// A few counterexamples.
    pub pictures: Vec<Perturbation>,
}

/// The totals at one radius.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    /// The radius.
    pub epsilon: f64,
    /// The clean, the attacked and the certified accuracy, from 0 to 1.
    pub accuracies: [f64; 3],
    /// How many samples are neither certified nor broken.
    pub undecided: usize,
    /// The time that it took.
    pub seconds: f64,
}

/// One sample.
#[derive(Clone, Debug)]
pub struct Sample {
    /// Its class.
    pub label: u32,
    /// What is known of it.
    pub result: SampleResult,
}

/// What is known of a sample.
#[derive(Clone, Debug)]
pub enum SampleResult {
    /// For each level, such as `robust` or `broken`.
    Words(Vec<&'static str>),
    /// The largest radius that was proved, and the least with a counterexample.
    Radii(f64, Option<f64>),
}

impl Certification {
    /// The whole page.
    pub fn page(&self) -> String {
        let body = html! {
            (banner(&self.verdict))
            (facts(&self.facts))
            (section(
                "Accuracy under attack",
                "At each radius tried, the true accuracy lies between the two lines. They part \
                 where queries are undecided.",
                html! { div { (self.curves()) @if !self.levels.is_empty() { (self.totals()) } } },
            ))
            @if !self.pictures.is_empty() {
                (section("Counterexamples", "", html! {
                    div.columns { @for picture in &self.pictures { (picture.draw()) } }
                }))
            }
            @let note = match self.samples.len() {
                ..=MOST_ROWS => "Click a header to sort.".into(),
                all => format!("The first {MOST_ROWS} of {all}. Click a header to sort."),
            };
            (section("Samples", &note, self.samples()))
        };
        frame("robust", &self.title, body)
    }

    fn curves(&self) -> Markup {
        let [certified, attacked] = if self.levels.is_empty() {
            let radii = self.samples.iter().filter_map(|sample| match sample.result {
                SampleResult::Radii(certified, broken) => Some((certified, broken)),
                SampleResult::Words(_) => None,
            });
            [self.steps(radii.clone().map(|it| it.0)), self.steps(radii.filter_map(|it| it.1))]
        } else {
            [2, 1].map(|kind| {
                let at = |level: &Level| [level.epsilon, 100.0 * level.accuracies[kind]];
                let mut points = vec![[0.0, 100.0 * self.levels[0].accuracies[0]]];
                points.extend(self.levels.iter().map(at));
                points.sort_by(|a, b| a[0].total_cmp(&b[0]));
                points
            })
        };
        let lines = [("certified", certified), ("not broken", attacked)];
        let lines = lines.map(|(name, points)| Line { name, points });
        plot(Scale::Amount("radius ε"), Scale::Percent("% of samples"), &lines)
    }

    /// A line that falls by one sample at each of `radii`.
    fn steps(&self, radii: impl Iterator<Item = f64>) -> Vec<[f64; 2]> {
        let mut radii = Vec::from_iter(radii);
        radii.sort_by(f64::total_cmp);
        let left = |gone: usize| 100.0 - 100.0 * gone as f64 / self.samples.len() as f64;
        let lost = radii.partition_point(|&radius| radius <= 0.0);
        let falls = (lost..radii.len()).flat_map(|at| [at, at + 1].map(|it| [radii[at], left(it)]));
        [[0.0, left(lost)]].into_iter().chain(falls).collect()
    }

    fn totals(&self) -> Markup {
        let rows = html! { @for level in &self.levels { tr {
            (number(level.epsilon, short(level.epsilon)))
            @for share in level.accuracies { (number(share, format!("{:.2}%", 100.0 * share))) }
            (count(level.undecided))
            (number(level.seconds, duration(level.seconds)))
        } } };
        table(&["ε", "Clean", "Not broken", "Certified", "Undecided", "Time"], 0, rows)
    }

    fn samples(&self) -> Markup {
        let levels =
            Vec::from_iter(self.levels.iter().map(|it| format!("ε = {}", short(it.epsilon))));
        let mut headers = vec!["Sample", "Label"];
        headers.extend(levels.iter().map(String::as_str));
        if levels.is_empty() {
            headers.extend(["Certified up to about", "Broken from about"]);
        }
        let rows = html! { @for (index, sample) in self.samples.iter().enumerate().take(MOST_ROWS) { tr {
            (count(index))
            (count(sample.label as usize))
            @match &sample.result {
                SampleResult::Words(words) => { @for word in words { td.number { (badge(word)) } } }
                SampleResult::Radii(certified, broken) => {
                    (number(*certified, short(*certified)))
                    (number(broken.unwrap_or(f64::MAX), broken.map_or("–".into(), short)))
                }
            }
        } } };
        table(&headers, 0, rows)
    }
}
