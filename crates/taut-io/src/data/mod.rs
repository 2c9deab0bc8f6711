//! Labelled data sets: IDX, CIFAR binary, NumPy, CSV, and a folder of images per class.

mod array;
mod binary;
mod error;
mod find;
mod images;
mod numpy;
mod set;
mod table;
#[cfg(test)]
mod tests;

use std::path::Path;

use self::array::Array;
pub use self::error::{DataError, DataProblem};
use self::find::{Format, Source};
pub use self::images::write_png;
pub use self::set::{DataSet, Mismatch, Normalise};
use crate::limits::{DATA_BYTES, MOST_VALUES};

/// A part of a data set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    /// The samples to learn from.
    Train,
    /// The samples to measure on.
    Test,
}

/// What a data set's files do not say themselves.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// What to divide the values by. Without it, pixels are divided by 255 and all else by 1.
    pub scale: Option<f32>,
    /// The shape of one sample, as it is stored.
    pub shape: Option<Vec<usize>>,
    /// The name of the label's column in a CSV file, or its position counted from 1.
    pub label_column: Option<String>,
}

/// The files of a data set, found but not yet read.
pub struct DataFiles {
    sources: Vec<Source>,
}

impl DataFiles {
    /// Looks at a file or a folder.
    pub fn find(path: &Path) -> Result<Self, DataError> {
        find::sources(path).map(|sources| Self { sources })
    }

    /// Whether there is a training split and a test split.
    pub fn has_both_splits(&self) -> bool {
        let tests = self.sources.iter().filter(|it| it.split == Some(Split::Test)).count();
        0 < tests && tests < self.sources.len()
    }

    /// Reads `split` if there are both, and otherwise all there is.
    pub fn read(&self, split: Split, hints: &Hints) -> Result<DataSet, DataError> {
        let has_both = self.has_both_splits();
        let wanted = |source: &&Source| !has_both || source.split.unwrap_or(Split::Train) == split;
        let mut whole: Option<(Array, Vec<u32>)> = None;
        for source in self.sources.iter().filter(wanted) {
            let append = || {
                let (samples, labels) = self.read_source(source, hints)?;
                let labels = labels.into_labels(samples.rows())?;
                Ok(match whole {
                    None => (samples, labels),
                    Some((all, mut earlier)) => {
                        earlier.extend(labels);
                        (all.append(samples)?, earlier)
                    }
                })
            };
            whole = Some(append().map_err(DataError::at(&source.path))?);
        }
        let (samples, labels) = whole.expect("there is a source for either split");
        let first = self.sources.iter().find(wanted).expect("it has just been read");
        DataSet::from_stored(samples, labels, hints).map_err(DataError::at(&first.path))
    }

    fn read_source(&self, source: &Source, hints: &Hints) -> error::Result<(Array, Array)> {
        let path = &source.path;
        let bytes = |path| crate::source::read_up_to(path, DATA_BYTES).map_err(Box::new);
        match &source.format {
            Format::Idx { labels } => {
                Ok((binary::idx(&bytes(path)?)?, binary::idx(&bytes(labels)?)?))
            }
            Format::Cifar => binary::cifar(&bytes(path)?),
            Format::Npy { labels } => {
                Ok((numpy::array(&bytes(path)?)?, numpy::array(&bytes(labels)?)?))
            }
            Format::Npz { samples, labels } => {
                Ok((numpy::member(path, samples)?, numpy::member(path, labels)?))
            }
            Format::Table => table::read(&bytes(path)?, hints.label_column.as_deref()),
            Format::Images { classes } => images::read(path, classes),
        }
    }
}
