//! The options that say where a data set is and how a network sees it.

use std::path::PathBuf;

use crate::Interval;
use crate::io::data::{DataFiles, DataSet, Hints, Mismatch, Normalise, Split};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use crate::cli::failure::Failure;

#[derive(Args)]
#[command(next_help_heading = "Data")]
pub struct Data {
    /// A folder or file: IDX, CIFAR binary, .npy, .npz, CSV, or a folder of images per class
    #[arg(long = "data", value_name = "DIR")]
    pub path: PathBuf,
    /// Divide the stored values by this [default: 255 for pixels, else 1]
    #[arg(long, value_name = "S", value_parser = positive)]
    scale: Option<f64>,
    /// The shape of a sample as it is stored, such as 1,28,28 for the rows of a CSV file
    #[arg(long, value_name = "C,H,W", value_delimiter = ',')]
    shape: Option<Vec<usize>>,
    /// The label's column in a CSV file: its name, or its position from 1
    #[arg(long, value_name = "COLUMN")]
    label_column: Option<String>,
    /// A network with a flat input takes colour images pixel by pixel
    #[arg(long)]
    channels_last: bool,
    /// The network sees (value - mean) / std; one number, or one per channel
    #[arg(long, value_name = "M,…", value_delimiter = ',', value_parser = finite, allow_hyphen_values = true)]
    mean: Option<Vec<f64>>,
    /// See --mean
    #[arg(long, value_name = "S,…", value_delimiter = ',', value_parser = positive)]
    std: Option<Vec<f64>>,
    /// The values that a perturbed sample may take [default: 0,1 if all samples lie there, else none]
    #[arg(long, value_name = "LOW,HIGH|none", value_parser = range, allow_hyphen_values = true)]
    clip: Option<Interval>,
}

impl Data {
    /// Reads `split` of `files`.
    pub fn read(&self, files: &DataFiles, split: Split) -> Result<DataSet, Failure> {
        let hints = Hints {
            scale: self.scale.map(|scale| scale as f32),
            shape: self.shape.clone(),
            label_column: self.label_column.clone(),
        };
        let mut set = files.read(split, &hints)?;
        set.set_channels_last(self.channels_last);
        Ok(set)
    }

    /// Adds the path to a mismatch.
    pub fn blame(&self, mismatch: Mismatch) -> Failure {
        Failure::Usage(format!("{}: {mismatch}", self.path.display()))
    }

    /// The normalisation for `set`, once that is laid out as the network takes it.
    pub fn normalise(&self, set: &DataSet) -> Result<Option<Normalise>, Failure> {
        let (mean, deviation) = (self.mean.as_deref(), self.std.as_deref());
        let normalise = || set.normalise(mean.unwrap_or(&[0.0]), deviation.unwrap_or(&[1.0]));
        mean.or(deviation).map(|_| normalise()).transpose().map_err(|it| self.blame(it))
    }

    /// The range to which perturbed samples of `set` are clipped.
    pub fn range(&self, set: &DataSet) -> Result<Interval, Failure> {
        crate::robust::clipping_range(set, self.clip)
            .map_err(|outside| Failure::Usage(format!("{outside} --clip")))
    }
}

/// How `set` has been understood.
pub fn describe(set: &DataSet, range: Interval) -> String {
    let shape = Vec::from_iter(set.shape().iter().map(usize::to_string)).join("x");
    let mut text = format!("{} samples of {shape} in {} classes", set.len(), set.classes());
    if set.scale() != 1.0 {
        text += &format!(", divided by {}", set.scale());
    }
    match range.is_finite() {
        true => text + &format!(", clipped to [{}, {}]", range.lower as f32, range.upper as f32),
        false => text + ", not clipped",
    }
}

/// A bar on standard error, if that is a terminal.
pub fn progress_bar(length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left");
    ProgressBar::new(length as u64).with_style(style.expect("the template is valid"))
}

/// Parses a decimal or a fraction such as `2/255`.
pub fn finite(text: &str) -> Result<f64, &'static str> {
    let (above, below) = text.split_once('/').unwrap_or((text, "1"));
    let quotient = above.trim().parse::<f64>().and_then(|a| Ok(a / below.trim().parse::<f64>()?));
    quotient.ok().filter(|it| it.is_finite()).ok_or("expected a number, such as 0.01 or 2/255")
}

/// Parses a number that is zero or more.
pub fn not_negative(text: &str) -> Result<f64, &'static str> {
    Some(finite(text)?).filter(|value| *value >= 0.0).ok_or("expected zero or more")
}

/// Parses a number above zero.
pub fn positive(text: &str) -> Result<f64, &'static str> {
    Some(finite(text)?).filter(|value| *value > 0.0).ok_or("expected more than zero")
}

fn range(text: &str) -> Result<Interval, &'static str> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(Interval::ALL);
    }
    let (low, high) = text.split_once(',').ok_or("expected LOW,HIGH or none")?;
    Some(Interval::new(finite(low)?, finite(high)?))
        .filter(|range| !range.is_empty())
        .ok_or("LOW is above HIGH")
}
