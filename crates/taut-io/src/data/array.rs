//! What every format is read into: numbers and their shape, with a row per sample.

use super::MOST_VALUES;
use super::error::{DataProblem, Result};
use crate::limits::MAX_RANK;

/// Whole numbers in `0..=255` are pixels if a sample has this many, and one is above half.
const FEWEST_PIXELS: usize = 64;

pub(super) struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
    /// Whether the file stores unsigned bytes.
    pub is_bytes: bool,
}

/// The number of elements of `shape`, if that is within the limit.
pub(super) fn count(shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_RANK {
        return Err(DataProblem::TooManyAxes);
    }
    let product = shape.iter().try_fold(1usize, |product, &size| product.checked_mul(size));
    product.filter(|&product| product <= MOST_VALUES).ok_or(DataProblem::TooLarge)
}

impl Array {
    pub fn new(shape: Vec<usize>, values: Vec<f32>) -> Self {
        Self { shape, values, is_bytes: false }
    }

    pub fn of_bytes(shape: Vec<usize>, bytes: impl IntoIterator<Item = u8>) -> Self {
        Self { shape, values: bytes.into_iter().map(f32::from).collect(), is_bytes: true }
    }

    pub fn rows(&self) -> usize {
        self.shape.first().copied().unwrap_or(0)
    }

    /// The shape of one row.
    pub fn row_shape(&self) -> Vec<usize> {
        self.shape.get(1..).filter(|rest| !rest.is_empty()).unwrap_or(&[1]).to_vec()
    }

    /// The rows of `self`, then those of `other`.
    pub fn append(mut self, other: Self) -> Result<Self> {
        let (found, expected) = (other.row_shape(), self.row_shape());
        if found != expected {
            return Err(DataProblem::Shape { found, expected });
        }
        self.shape[0] += other.rows();
        count(&self.shape)?;
        self.values.extend(other.values);
        self.is_bytes &= other.is_bytes;
        Ok(self)
    }

    /// Whether the values are brightnesses from 0 to 255.
    pub fn holds_pixels(&self) -> bool {
        let is_byte = |&value: &f32| f32::from(value as u8) == value;
        let is_image = self.is_bytes && self.shape.len() > 2;
        is_image
            || (self.values.len() >= FEWEST_PIXELS * self.rows()
                && self.values.iter().all(is_byte)
                && self.values.iter().any(|&value| value > 127.0))
    }

    /// The classes of `samples` samples, from one number or one one-hot row each.
    pub fn into_labels(self, samples: usize) -> Result<Vec<u32>> {
        if samples == 0 {
            return Err(DataProblem::Empty);
        }
        if self.rows() != samples || self.shape.len() > 2 || self.values.is_empty() {
            return Err(DataProblem::LabelShape { samples, labels: self.shape });
        }
        let label = |(sample, row): (usize, &[f32])| match *row {
            [label] if f32::from(label as u16) == label => Ok(label as u32),
            [label] => Err(DataProblem::LabelRange { sample, label }),
            _ => (row.iter().position(|&value| value == 1.0))
                .filter(|_| row.iter().filter(|&&value| value != 0.0).count() == 1)
                .map(|class| class as u32)
                .ok_or(DataProblem::NotOneHot(sample)),
        };
        self.values.chunks(self.values.len() / samples).enumerate().map(label).collect()
    }
}
