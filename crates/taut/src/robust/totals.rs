//! Accuracies over the samples of a data set.

use super::Robustness;

/// The results of all samples at one radius.
///
/// ```
/// use taut::robust::{Robustness::*, Totals};
///
/// let totals = Totals::new(&[true, true, true, false], &[Robust, TimedOut, NotRobust, NotRobust]);
/// assert_eq!(totals.accuracies(), [0.75, 0.5, 0.25]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Totals {
    /// How many samples there are.
    pub samples: usize,
    /// How many are classified correctly as they stand.
    pub correct: usize,
    /// How many are [`Robustness::Robust`].
    pub robust: usize,
    /// How many are [`Robustness::NotRobust`].
    pub not_robust: usize,
    /// How many are [`Robustness::Unknown`].
    pub unknown: usize,
}

impl Totals {
    /// Counts the samples, given whether each is `correct` and its result.
    pub fn new(correct: &[bool], results: &[Robustness]) -> Self {
        let count = |kind| results.iter().filter(|&&result| result == kind).count();
        Self {
            samples: results.len(),
            correct: correct.iter().filter(|&&is_correct| is_correct).count(),
            robust: count(Robustness::Robust),
            not_robust: count(Robustness::NotRobust),
            unknown: count(Robustness::Unknown),
        }
    }

    /// How many are neither certified nor broken.
    pub fn undecided(&self) -> usize {
        self.samples - self.robust - self.not_robust
    }

    /// The clean, the attacked and the certified accuracy.
    pub fn accuracies(&self) -> [f64; 3] {
        [self.correct, self.samples - self.not_robust, self.robust]
            .map(|count| count as f64 / self.samples as f64)
    }
}
