//! Which neurons of a layer to merge. Interval networks and the refinement loop both choose here.

use std::fmt;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::str::FromStr;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use crate::cluster::{Profiles, cluster};

/// Clustering takes quadratic time, so a wider layer is cut into blocks of at most this many.
const BLOCK: usize = 128;

/// How many neurons merging leaves in each layer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    /// At most this many.
    Neurons(NonZeroUsize),
    /// This percentage of them, rounded up.
    Percent(f64),
}

impl Size {
    /// What is left of `count` neurons.
    pub fn of(self, count: usize) -> usize {
        count.min(match self {
            Self::Neurons(most) => most.get(),
            Self::Percent(percent) => ((count as f64 * percent / 100.0).ceil() as usize).max(1),
        })
    }
}

/// A text that is no [`Size`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected the neurons to leave in each layer, such as 20, or a share, such as 25%")]
pub struct SizeError;

impl FromStr for Size {
    type Err = SizeError;

    fn from_str(text: &str) -> Result<Self, SizeError> {
        let size = match text.trim().strip_suffix('%') {
            Some(percent) => (percent.trim().parse().ok())
                .filter(|percent| *percent > 0.0 && *percent <= 100.0)
                .map(Self::Percent),
            None => text.trim().parse().ok().map(Self::Neurons),
        };
        size.ok_or(SizeError)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Neurons(count) => write!(formatter, "{count}"),
            Self::Percent(percent) => write!(formatter, "{percent}%"),
        }
    }
}

/// How the neurons to merge are chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Selection {
    /// One group of random neurons.
    Random,
    /// One group of those with the most positive outgoing weights (INNAbstract's Algorithm 5).
    Signs,
    /// Any number of groups, each of neurons that are alike or have little influence.
    #[default]
    Similar,
}

/// How far to merge, and what.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Merging {
    /// What is left of each layer.
    pub size: Size,
    /// Which neurons go.
    pub selection: Selection,
    /// The seed of [`Selection::Random`].
    pub seed: u64,
}

impl Default for Merging {
    fn default() -> Self {
        Self { size: Size::Percent(50.0), selection: Selection::default(), seed: 0 }
    }
}

/// Neurons of one layer that can be merged with each other, neighbours next to each other.
pub(crate) trait Pool {
    /// The neurons that a group becomes.
    const GROUP_COST: usize;

    fn count(&self) -> usize;

    /// For each neuron, its outgoing weights that are positive less those that are negative.
    fn signs(&self) -> Vec<i64>;

    fn profiles(&self, block: Range<usize>) -> Profiles;

    /// About the width of a neuron's value, if its argument goes from `lower` to `upper`.
    fn width(&self, lower: f64, upper: f64) -> f64;
}

/// Carries out a [`Merging`] layer after layer.
pub(crate) struct Selector {
    merging: Merging,
    random: Xoshiro256PlusPlus,
}

impl Selector {
    pub fn new(merging: Merging) -> Self {
        Self { merging, random: Xoshiro256PlusPlus::seed_from_u64(merging.seed) }
    }

    /// Disjoint groups, each of which saves a neuron.
    pub fn groups<P: Pool>(&mut self, pool: &P) -> Vec<Vec<usize>> {
        let count = pool.count();
        let size = self.merging.size.of(count).max(P::GROUP_COST);
        if count <= size {
            return Vec::new();
        }
        let mut order = Vec::from_iter(0..count);
        match self.merging.selection {
            Selection::Random => order.shuffle(&mut self.random),
            Selection::Signs => {
                let signs = pool.signs();
                order.sort_by_key(|&neuron| -signs[neuron]);
            }
            Selection::Similar => return similar(pool, size),
        }
        order.truncate(count - size + P::GROUP_COST);
        vec![order]
    }
}

fn similar<P: Pool>(pool: &P, size: usize) -> Vec<Vec<usize>> {
    let blocks = pool.count().div_ceil(BLOCK).min(size / P::GROUP_COST);
    let part = |whole: usize, block: usize| whole * block / blocks..whole * (block + 1) / blocks;
    let mut groups = Vec::new();
    for (block, size) in (0..blocks).map(|at| (part(pool.count(), at), part(size, at).len())) {
        if size == P::GROUP_COST || block.len() > BLOCK {
            groups.push(block.collect());
            continue;
        }
        let width = |lower, upper| pool.width(lower, upper);
        let found = cluster(pool.profiles(block.clone()), size, P::GROUP_COST, width);
        let shifted = |group: Vec<usize>| group.into_iter().map(|at| block.start + at).collect();
        groups.extend(found.into_iter().map(shifted));
    }
    groups.retain(|group: &Vec<usize>| group.len() > P::GROUP_COST);
    groups
}
