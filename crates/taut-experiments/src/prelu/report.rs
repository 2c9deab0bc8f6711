//! The tables and the plots.

use std::path::Path;

use super::{Row, Run};
use crate::error::Result;
use crate::plot::Chart;

/// The points of a line in a plot.
const POINTS: usize = 40;

/// A Markdown table of the mean and the standard deviation over the seeds.
///
/// As in the paper, speed compares the time of each network's N fastest queries, where N is the
/// most that any network of the table decides. A timeout costs the whole `limit`.
pub fn table(title: &str, rows: &[Row], limit: f64) -> String {
    let time = |row: &Row, seed: usize| -> f64 {
        let most = rows.iter().map(|row| decided_times(&row.runs[seed]).len()).max().unwrap_or(0);
        decided_times(&row.runs[seed]).into_iter().chain(std::iter::repeat(limit)).take(most).sum()
    };
    let mut text = format!(
        "### {title}\n\n\
         | Network | Accuracy, % | Robust | Not robust | Timeouts | Seconds | Speed-up |\n\
         |---|---|---|---|---|---|---|\n"
    );
    for row in rows {
        let cell = |places: usize, value: &dyn Fn(usize) -> f64| {
            let values = Vec::from_iter((0..row.runs.len()).map(value));
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
            match values.len() {
                1 => format!("{mean:.places$}"),
                count => {
                    format!("{mean:.places$} ± {:.places$}", (squares / (count - 1) as f64).sqrt())
                }
            }
        };
        let count = |answer| {
            cell(1, &|seed| {
                row.runs[seed].queries.iter().filter(|it| it.is_robust == answer).count() as f64
            })
        };
        let cells = [
            row.name.clone(),
            cell(2, &|seed| 100.0 * row.runs[seed].accuracy),
            count(Some(true)),
            count(Some(false)),
            count(None),
            cell(2, &|seed| time(row, seed)),
            cell(1, &|seed| time(&rows[0], seed) / time(row, seed)),
        ];
        text += &format!("| {} |\n", cells.join(" | "));
    }
    text + "\n"
}

/// The time of a query against the share of all seeds' queries that are decided within it.
pub fn plot(title: &str, rows: &[Row], path: &Path) -> Result<()> {
    let line = |row: &Row| {
        let mut times = Vec::from_iter(row.runs.iter().flat_map(decided_times));
        times.sort_by(f64::total_cmp);
        let all: usize = row.runs.iter().map(|run| run.queries.len()).sum();
        // Counted from the slowest, where the lines part.
        let slowest_first = times.iter().enumerate().rev();
        let shown = slowest_first.zip(0..).filter(|(_, rank)| rank < &POINTS || rank % POINTS == 0);
        let point =
            |((at, time), _): ((usize, &f64), usize)| (100.0 * (at + 1) as f64 / all as f64, *time);
        shown.map(point).filter(|point| point.0 >= 50.0).collect()
    };
    let lines = rows.iter().map(|row| (row.name.as_str(), line(row))).collect();
    Chart { title, axes: ["queries decided, %", "processor seconds a query"], lines }.save(path)
}

/// The times of the decided queries, from the fastest.
fn decided_times(run: &Run) -> Vec<f64> {
    let decided = run.queries.iter().filter(|query| query.is_robust.is_some());
    let mut times = Vec::from_iter(decided.map(|query| query.seconds));
    times.sort_by(f64::total_cmp);
    times
}
