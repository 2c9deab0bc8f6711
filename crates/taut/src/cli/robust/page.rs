//! `taut robust --report`.

use std::time::Duration;

use taut_report::{Certification, Layout, Level, Perturbation, Sample, SampleResult, Verdict};

use super::Job;
use super::report::Row;
use crate::cli::data;
use crate::cli::report::name_of;
use crate::robust::{Radius, Robustness};
use crate::{Deadline, Options};

/// How many counterexamples are shown, and how long it may take to find each again.
const PICTURES: usize = 4;
const SEARCH: Duration = Duration::from_secs(1);

const GUARANTEE: &str = "A certified sample keeps its label when each of its values moves by up \
    to ε, by a proof in exact arithmetic. A broken one is misclassified as it stands, or at an \
    input that was replayed on the model";

impl Job<'_> {
    /// The page on the totals and the results at each radius.
    pub(super) fn page_of_levels(&self, levels: &[(Row, Vec<Robustness>)]) -> String {
        let level = |Row { epsilon, totals, seconds }: &Row| Level {
            epsilon: *epsilon,
            accuracies: totals.accuracies(),
            undecided: totals.undecided(),
            seconds: *seconds,
        };
        let word = |result| match result {
            Robustness::Robust => "robust",
            Robustness::NotRobust => "broken",
            Robustness::TimedOut => "timed out",
            Robustness::Unknown => "unknown",
        };
        let words = |sample: usize| levels.iter().map(|level| word(level.1[sample])).collect();
        let widest =
            levels.iter().map(|level| level.0).max_by(|a, b| a.epsilon.total_cmp(&b.epsilon));
        let headline = widest.map(|Row { epsilon, totals, .. }| {
            format!("{} of {} certified at ε = {}", totals.robust, totals.samples, epsilon as f32)
        });
        let levels = levels.iter().map(|(row, _)| level(row)).collect();
        self.page(headline.unwrap_or_default(), levels, |sample| SampleResult::Words(words(sample)))
    }

    /// The page on each sample's radius.
    pub(super) fn page_of_radii(&self, radii: &[Radius]) -> String {
        let mean = radii.iter().map(|radius| radius.certified).sum::<f64>() / radii.len() as f64;
        self.page(format!("mean certified radius {mean:.6}"), Vec::new(), |sample| {
            SampleResult::Radii(radii[sample].certified, radii[sample].broken)
        })
    }

    fn page(
        &self,
        word: String,
        levels: Vec<Level>,
        result: impl Fn(usize) -> SampleResult,
    ) -> String {
        let (arguments, set) = (self.arguments, self.classifier.data);
        let sample = |sample: usize| Sample { label: set.labels()[sample], result: result(sample) };
        let broken = (0..self.count).filter_map(|sample| {
            Some((sample, self.journal.find(sample, |record| record.taken_for.is_some())?.epsilon))
        });
        let page = Certification {
            title: name_of(&arguments.network),
            verdict: Verdict { word, meaning: GUARANTEE.into() },
            facts: vec![
                ("Data", name_of(&arguments.data.path)),
                (
                    "Samples",
                    format!("{} of {}", self.count, data::describe(set, self.classifier.range)),
                ),
                ("Time limit", format!("{} s a query", arguments.timeout.as_secs_f64())),
            ],
            levels,
            samples: (0..self.count).map(sample).collect(),
            pictures: broken.take(PICTURES).filter_map(|it| self.picture(it.0, it.1)).collect(),
        };
        page.page()
    }

    /// The journal keeps no counterexamples, so this one is found again.
    fn picture(&self, sample: usize, epsilon: f64) -> Option<Perturbation> {
        let set = self.classifier.data;
        let &[channels @ (1 | 3), height, width] = set.shape() else { return None };
        let layout = Layout::of(set.shape())?;
        let options = Options {
            seed: self.arguments.seed,
            deadline: Deadline::after(SEARCH),
            ..Options::default()
        };
        let found = self.classifier.decide(sample, epsilon, &options).ok()?.1?;
        let area = height * width;
        let places = (0..channels * area).map(|at| set.place(at / area, at % area));
        Some(Perturbation {
            layout,
            original: (
                format!("Sample {sample}, label {}", set.labels()[sample]),
                places.clone().map(|at| set.sample(sample)[at].into()).collect(),
            ),
            moved: (
                format!("Taken for {}", found.class),
                places.map(|at| found.values[at]).collect(),
            ),
        })
    }
}
