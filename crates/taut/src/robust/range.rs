//! The values that a perturbed sample may take.

use taut_core::Interval;
use taut_io::data::DataSet;

/// A sample that lies outside the range to which it is to be clipped.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("sample {sample} holds the value {value}, which is outside")]
pub struct Outside {
    sample: usize,
    value: f32,
}

/// The [`Classifier::range`](super::Classifier::range) for `set`: `clip`, or without one `[0, 1]`
/// if all samples lie there and otherwise everything.
pub fn clipping_range(set: &DataSet, clip: Option<Interval>) -> Result<Interval, Outside> {
    let range = clip.unwrap_or(Interval::new(0.0, 1.0));
    // Samples are float32, so one that was written as an end may have been rounded past it.
    let hull = |end: f64| Interval::point(end).hull(Interval::point((end as f32).into()));
    let range = range.hull(hull(range.lower)).hull(hull(range.upper));
    match (set.values().iter().position(|&value| !range.contains(value.into())), clip) {
        (None, _) => Ok(range),
        (Some(_), None) => Ok(Interval::ALL),
        (Some(at), Some(_)) => {
            Err(Outside { sample: at / set.sample_size(), value: set.values()[at] })
        }
    }
}
