//! Studies as Markdown tables and as charts.

use std::path::Path;

use taut_abstract::Size;

use super::measure::{BEST, HULL_RANDOM, Method, PAPER_RANDOM, PAPER_SIGNS, Run, Study};
use crate::error::Result;
use crate::plot::Chart;

/// Widths that differ by less than this share count as equal.
const ROUNDING: f64 = 1e-9;

fn mean(runs: &[Run], pick: fn(&Run) -> f64) -> f64 {
    runs.iter().map(pick).sum::<f64>() / runs.len() as f64
}

fn median(runs: &[Run], pick: fn(&Run) -> f64) -> f64 {
    let mut values = Vec::from_iter(runs.iter().map(pick));
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn number(value: f64) -> String {
    if value.abs() < 1000.0 { format!("{value:.2}") } else { format!("{value:.1e}") }
}

impl Study {
    /// Ranges, times, and the gains of each choice.
    pub fn tables(&self) -> String {
        let table = |title: &str, rows: Vec<(&str, Vec<String>)>| {
            let line = |(name, cells): &(&str, Vec<String>)| {
                format!("| {name} | {} |\n", cells.join(" | "))
            };
            let header = line(&(title, self.sizes.iter().map(Size::to_string).collect()));
            let rule = "|---".repeat(self.sizes.len() + 1);
            format!("{header}{rule}|\n{}\n", String::from_iter(rows.iter().map(line)))
        };
        let by_method = |title, cell: &dyn Fn(&[Run]) -> String| {
            let cells = |sizes: &[Vec<Run>]| sizes.iter().map(|runs| cell(runs)).collect();
            table(
                title,
                self.results.iter().map(|(_, name, sizes)| (*name, cells(sizes))).collect(),
            )
        };
        let versus = |own, other, cell: fn(&[Run], &[Run]) -> String| {
            let pairs = self.runs(own)?.iter().zip(self.runs(other)?);
            Some(Vec::from_iter(pairs.map(|(own, other)| cell(own, other))))
        };
        let gain = |own: &[Run], other: &[Run]| {
            let [own, other] = [own, other].map(|runs| mean(runs, |run| run.upper));
            format!("{:.1}%", 100.0 * (other - own) / other)
        };
        let wins = |own: &[Run], other: &[Run]| {
            let wins = own
                .iter()
                .zip(other)
                .filter(|(own, other)| own.width <= other.width * (1.0 + ROUNDING));
            format!("{} of {}", wins.count(), own.len())
        };
        let comparisons = [
            ("gain of signs over random, sign rule", versus(PAPER_SIGNS, PAPER_RANDOM, gain)),
            ("gain of taut over random, hull rule", versus(BEST, HULL_RANDOM, gain)),
            ("taut no wider than the sign rule with signs", versus(BEST, PAPER_SIGNS, wins)),
            ("taut no wider than Prabhakar and Afzal", versus(BEST, Method::IntervalHull, wins)),
            ("taut no wider than Elboher et al.", versus(BEST, Method::FourClasses, wins)),
        ];
        let comparisons = comparisons.into_iter().filter_map(|(name, cells)| Some((name, cells?)));
        [
            format!("## {}\n\n", self.name),
            by_method("Mean upper bound", &|runs| number(mean(runs, |run| run.upper))),
            by_method("Mean width", &|runs| number(mean(runs, |run| run.width))),
            by_method("Median abstraction, ms", &|runs| {
                format!("{:.3}", median(runs, |it| it.abstraction))
            }),
            by_method("Median propagation, ms", &|runs| {
                format!("{:.3}", median(runs, |it| it.propagation))
            }),
            table("Comparison", comparisons.collect()),
        ]
        .concat()
    }

    /// Writes `STEM-range.svg` and `STEM-time.svg` into `folder`.
    pub fn save_charts(&self, folder: &Path, stem: &str) -> Result<()> {
        let chart = |suffix: &str, axis: &str, value: &dyn Fn(&[Run]) -> f64| {
            let position = |size: &Size| match *size {
                Size::Neurons(count) => count.get() as f64,
                Size::Percent(percent) => percent,
            };
            let points = |sizes: &[Vec<Run>]| {
                self.sizes
                    .iter()
                    .zip(sizes)
                    .map(|(size, runs)| (position(size), value(runs)))
                    .collect()
            };
            let lines =
                self.results.iter().map(|(_, name, sizes)| (*name, points(sizes))).collect();
            let is_share = matches!(self.sizes[0], Size::Percent(_));
            let size =
                if is_share { "percent of each layer left" } else { "nodes left in each layer" };
            let path = folder.join(format!("{stem}-{suffix}.svg"));
            Chart { title: &self.name, axes: [size, axis], lines }.save(&path)
        };
        chart("range", "log10 of the output's width", &|runs| mean(runs, |run| run.width).log10())?;
        chart("time", "ms to abstract and propagate", &|runs| {
            median(runs, |it| it.abstraction + it.propagation)
        })
    }
}
