//! What `taut robust` prints.

use std::io::{self, Write};
use std::time::Duration;

use crate::robust::{Radius, Robustness};
use serde_json::json;

/// The results at one radius.
pub struct Totals {
    epsilon: f64,
    samples: usize,
    correct: usize,
    robust: usize,
    not_robust: usize,
    unknown: usize,
    seconds: f64,
}

impl Totals {
    pub fn new(epsilon: f64, correct: &[bool], results: &[Robustness], time: Duration) -> Self {
        let count = |kind| results.iter().filter(|&&result| result == kind).count();
        Self {
            epsilon,
            samples: results.len(),
            correct: correct.iter().filter(|&&is_correct| is_correct).count(),
            robust: count(Robustness::Robust),
            not_robust: count(Robustness::NotRobust),
            unknown: count(Robustness::Unknown),
            seconds: time.as_secs_f64(),
        }
    }

    /// The undecided queries, so that the three counts add up.
    fn timed_out(&self) -> usize {
        self.samples - self.robust - self.not_robust
    }

    /// The clean, the attacked and the certified accuracy.
    fn accuracies(&self) -> [f64; 3] {
        [self.correct, self.samples - self.not_robust, self.robust]
            .map(|count| count as f64 / self.samples as f64)
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let [clean, attacked, certified] = self.accuracies();
        let object = json!({
            "epsilon": self.epsilon, "samples": self.samples, "seconds": self.seconds,
            "accuracy": clean, "attacked_accuracy": attacked, "certified_accuracy": certified,
            "robust": self.robust, "not_robust": self.not_robust,
            "timed_out": self.timed_out(), "unknown": self.unknown,
        });
        writeln!(out, "{object}")
    }

    pub fn write_row(&self, is_first: bool, out: &mut dyn Write) -> io::Result<()> {
        if is_first {
            writeln!(
                out,
                " epsilon    clean  attacked  certified  robust  not robust  timed out  seconds"
            )?;
        }
        let Self { epsilon, robust, not_robust, seconds, .. } = self;
        let [clean, attacked, certified] = self.accuracies().map(|share| 100.0 * share);
        write!(out, "{epsilon:8.5} {clean:7.2}% {attacked:8.2}% {certified:9.2}% ")?;
        writeln!(out, "{robust:7} {not_robust:11} {:10} {seconds:8.2}", self.timed_out())
    }
}

/// A line for each sample, and for people the mean and the median.
pub fn write_radii(
    radii: &[Radius],
    labels: &[u32],
    json: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut rows = radii.iter().zip(labels).enumerate();
    if json {
        return rows.try_for_each(|(sample, (Radius { certified, broken }, label))| {
            let object =
                json!({"sample": sample, "label": label, "radius": certified, "broken": broken});
            writeln!(out, "{object}")
        });
    }
    writeln!(out, "sample  label  certified     broken")?;
    // Rounded down, as what is printed must hold too.
    let below = |radius: f64| (radius * 1e6).floor() / 1e6;
    for (sample, (Radius { certified, broken }, label)) in rows {
        let broken = broken.map_or("-".into(), |radius| format!("{:.6}", -below(-radius)));
        writeln!(out, "{sample:6} {label:6} {:10.6} {broken:>10}", below(*certified))?;
    }
    let mut sorted = Vec::from_iter(radii.iter().map(|radius| radius.certified));
    sorted.sort_by(f64::total_cmp);
    let median = sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2]);
    let mean = sorted.iter().sum::<f64>() / sorted.len() as f64;
    writeln!(out, "certified radius: mean {mean:.6}, median {median:.6}")
}
