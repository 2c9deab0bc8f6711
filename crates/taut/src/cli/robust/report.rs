//! What `taut robust` prints.

use std::io::{self, Write};

use crate::robust::{Radius, Totals};
use serde_json::json;

/// The results at one radius.
#[derive(Clone, Copy)]
pub struct Row {
    pub epsilon: f64,
    pub totals: Totals,
    pub seconds: f64,
}

impl Row {
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let [clean, attacked, certified] = self.totals.accuracies();
        let object = json!({
            "epsilon": self.epsilon, "samples": self.totals.samples, "seconds": self.seconds,
            "accuracy": clean, "attacked_accuracy": attacked, "certified_accuracy": certified,
            "robust": self.totals.robust, "not_robust": self.totals.not_robust,
            "timed_out": self.totals.undecided(), "unknown": self.totals.unknown,
        });
        writeln!(out, "{object}")
    }

    pub fn write_text(&self, is_first: bool, out: &mut dyn Write) -> io::Result<()> {
        if is_first {
            writeln!(
                out,
                " epsilon    clean  attacked  certified  robust  not robust  timed out  seconds"
            )?;
        }
        let Self { epsilon, totals: Totals { robust, not_robust, .. }, seconds } = self;
        let [clean, attacked, certified] = self.totals.accuracies().map(|share| 100.0 * share);
        write!(out, "{epsilon:8.5} {clean:7.2}% {attacked:8.2}% {certified:9.2}% ")?;
        writeln!(out, "{robust:7} {not_robust:11} {:10} {seconds:8.2}", self.totals.undecided())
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
