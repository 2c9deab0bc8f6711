//! Where a sequence of abstractions starts.

use taut_core::Precision;

use crate::Merging;

/// How far to shrink a network at first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// Not at all.
    Original,
    /// By folding and sharing.
    Lossless,
    /// Also by sharing neurons that are only nearly proportional, where a layer has many.
    Shared,
    /// Also by linearising all neurons but the most influential, anew for each disjunct.
    Linearised,
    /// As [`Start::Shared`], and by merging the neurons of each layer into groups.
    Merged,
}

/// A [`Start`] with its settings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Strategy {
    /// The first abstraction.
    pub start: Start,
    /// The neurons that [`Start::Linearised`] keeps.
    pub kept: usize,
    /// The groups of [`Start::Merged`].
    pub merging: Merging,
    /// The type, if any, whose runs the abstractions must have beside the exact ones.
    pub floats: Option<Precision>,
}

impl From<Start> for Strategy {
    fn from(start: Start) -> Self {
        Self { start, kept: 8, merging: Merging::default(), floats: None }
    }
}
