//! A data set in memory, and how it is fitted to a network's input.

use super::Hints;
use super::array::{Array, count};
use super::error::DataProblem;

/// Samples of one shape, each with its class.
#[derive(Clone, Debug, PartialEq)]
pub struct DataSet {
    shape: Vec<usize>,
    channels_last: bool,
    values: Vec<f32>,
    labels: Vec<u32>,
    scale: f32,
}

/// A data set that does not suit a network.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says it")]
pub enum Mismatch {
    #[error("a sample has the shape {data:?}, but the network takes {network:?}")]
    Shape { data: Vec<usize>, network: Vec<usize> },
    #[error(
        "sample {sample} has the label {label}, but the network has {outputs} outputs, \
         for the labels 0 to {}", outputs - 1
    )]
    Label { sample: usize, label: usize, outputs: usize },
    #[error("{found} values are given for the {what}, but the data has {channels} channels")]
    Channels { what: &'static str, found: usize, channels: usize },
}

/// The network sees `(value - mean) / deviation`. Both have an entry per input.
#[derive(Clone, Debug, PartialEq)]
pub struct Normalise {
    /// What is subtracted.
    pub mean: Vec<f64>,
    /// What the difference is divided by; positive.
    pub deviation: Vec<f64>,
}

impl DataSet {
    /// Samples of `shape`, laid end to end in `values`. An image is `[channels, height, width]`.
    ///
    /// # Panics
    /// If there are no values, or not one sample for each label.
    pub fn new(shape: Vec<usize>, values: Vec<f32>, labels: Vec<u32>) -> Self {
        assert!(!values.is_empty(), "no values");
        assert_eq!(values.len(), labels.len() * shape.iter().product::<usize>());
        Self { shape, channels_last: false, values, labels, scale: 1.0 }
    }

    pub(super) fn from_stored(
        mut samples: Array,
        labels: Vec<u32>,
        hints: &Hints,
    ) -> Result<Self, DataProblem> {
        let found = samples.row_shape();
        let (size, shape) = (count(&found)?, hints.shape.clone().unwrap_or(found.clone()));
        if size == 0 {
            return Err(DataProblem::Empty);
        }
        if count(&shape)? != size {
            return Err(DataProblem::Shape { found, expected: shape });
        }
        let scale = hints.scale.unwrap_or(if samples.holds_pixels() { 255.0 } else { 1.0 });
        samples.values.iter_mut().for_each(|value| *value /= scale);
        if let Some(at) = samples.values.iter().position(|value| !value.is_finite()) {
            return Err(DataProblem::NotFinite(at / size));
        }
        let (shape, channels_last) = match shape[..] {
            [height, width] => (vec![1, height, width], false),
            [height, width, channels @ 1..=4] if height > 4 => {
                (vec![channels, height, width], true)
            }
            _ => (shape, false),
        };
        let mut set = Self { shape, channels_last, values: samples.values, labels, scale };
        set.set_channels_last(false);
        Ok(set)
    }

    /// The number of samples.
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// Whether there are no samples.
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    /// The shape of a sample. An image's is `[channels, height, width]`, however it is laid out.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The numbers in a sample.
    pub fn sample_size(&self) -> usize {
        self.shape.iter().product()
    }

    /// All samples, end to end.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The sample at `index`.
    pub fn sample(&self, index: usize) -> &[f32] {
        &self.values[index * self.sample_size()..][..self.sample_size()]
    }

    /// The class of each sample.
    pub fn labels(&self) -> &[u32] {
        &self.labels
    }

    /// One more than the largest label.
    pub fn classes(&self) -> usize {
        self.labels.iter().max().map_or(0, |&label| label as usize + 1)
    }

    /// What the stored values were divided by.
    pub fn scale(&self) -> f32 {
        self.scale
    }

    /// The samples at `indices`, in that order.
    pub fn select(&self, indices: &[usize]) -> Self {
        Self {
            shape: self.shape.clone(),
            values: indices.iter().flat_map(|&index| self.sample(index)).copied().collect(),
            labels: indices.iter().map(|&index| self.labels[index]).collect(),
            ..*self
        }
    }

    /// Where a sample holds `channel` of the pixel that is number `pixel`, row by row.
    pub fn place(&self, channel: usize, pixel: usize) -> usize {
        let (channels, pixels) = (self.shape[0], self.sample_size() / self.shape[0]);
        if self.channels_last { pixel * channels + channel } else { channel * pixels + pixel }
    }

    /// Lays images out pixel by pixel, or channel by channel as they are at first.
    pub fn set_channels_last(&mut self, last: bool) {
        if last == self.channels_last || self.shape.len() != 3 {
            return;
        }
        let old = self.places();
        self.channels_last = last;
        let (new, size) = (self.places(), self.sample_size());
        for sample in self.values.chunks_mut(size) {
            let before = sample.to_vec();
            old.iter().zip(&new).for_each(|(&old, &new)| sample[new] = before[old]);
        }
    }

    /// The place of each value, channel by channel.
    fn places(&self) -> Vec<usize> {
        let pixels = self.sample_size() / self.shape[0];
        (0..self.sample_size()).map(|at| self.place(at / pixels, at % pixels)).collect()
    }

    /// Checks the samples against a network's `input` shape and number of `outputs`, and moves the
    /// channels last if the network has them there.
    pub fn fit(&mut self, input: &[usize], outputs: usize) -> Result<(), Mismatch> {
        let long = |shape: &[usize]| Vec::from_iter(shape.iter().copied().filter(|&it| it != 1));
        let (ours, theirs) = (long(&self.shape), long(input));
        let is_flat = ours.len() <= 1 || theirs.len() <= 1;
        if ours.len() == 3 && ours != theirs && theirs == [ours[1], ours[2], ours[0]] {
            self.set_channels_last(true);
        } else if !(ours == theirs || is_flat && self.sample_size() == input.iter().product()) {
            return Err(Mismatch::Shape { data: self.shape.clone(), network: input.to_vec() });
        }
        match self.labels.iter().position(|&label| label as usize >= outputs) {
            None => Ok(()),
            Some(sample) => {
                Err(Mismatch::Label { sample, label: self.labels[sample] as usize, outputs })
            }
        }
    }

    /// The normalisation with one `mean` and one `deviation` for all channels, or one for each.
    /// Each value of a flat sample is a channel.
    pub fn normalise(&self, mean: &[f64], deviation: &[f64]) -> Result<Normalise, Mismatch> {
        let (channels, places) = (self.shape[0], self.places());
        let spread = |what, given: &[f64]| {
            if ![1, channels].contains(&given.len()) {
                return Err(Mismatch::Channels { what, found: given.len(), channels });
            }
            let mut all = vec![0.0; places.len()];
            for (places, &value) in places.chunks(places.len() / given.len()).zip(given) {
                places.iter().for_each(|&place| all[place] = value);
            }
            Ok(all)
        };
        Ok(Normalise { mean: spread("mean", mean)?, deviation: spread("deviation", deviation)? })
    }
}
