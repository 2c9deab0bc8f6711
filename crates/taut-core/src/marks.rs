//! Sets of positions as bits, for passes that reach few of many.

use std::ops::Range;

/// A set of positions below some limit.
#[derive(Clone, Debug, Default)]
pub struct Marks(Vec<u64>);

impl Marks {
    /// Makes room for positions below `end`.
    pub fn grow(&mut self, end: usize) {
        self.0.resize(end.div_ceil(64).max(self.0.len()), 0);
    }

    /// Adds `position`.
    #[inline(always)]
    pub fn insert(&mut self, position: usize) {
        self.0[position / 64] |= 1 << (position % 64);
    }

    /// Adds all of `range`.
    #[inline(always)]
    pub fn insert_all(&mut self, range: Range<usize>) {
        for (word, mask) in words(range) {
            self.0[word] |= mask;
        }
    }

    /// Removes the positions in `range`, and lists them in `taken` as ascending offsets into it.
    #[inline(always)]
    pub fn take(&mut self, range: Range<usize>, taken: &mut Vec<u32>) {
        taken.clear();
        for (word, mask) in words(range.clone()) {
            let mut bits = self.0[word] & mask;
            self.0[word] ^= bits;
            while bits != 0 {
                taken.push((64 * word + bits.trailing_zeros() as usize - range.start) as u32);
                bits &= bits - 1;
            }
        }
    }
}

/// The words that `range` overlaps, each with the bits that it covers there.
#[inline(always)]
fn words(Range { start, end }: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    let below = |word: usize, position: usize| {
        1u64.unbounded_shl(position.saturating_sub(64 * word).min(64) as u32).wrapping_sub(1)
    };
    (start / 64..end.div_ceil(64)).map(move |word| (word, below(word, end) & !below(word, start)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn taking_a_range_leaves_the_rest() {
        let (mut marks, mut taken) = (Marks::default(), Vec::new());
        marks.grow(200);
        marks.insert_all(62..130);
        marks.insert(3);
        marks.take(64..128, &mut taken);
        assert_eq!(taken, Vec::from_iter(0..64));
        marks.take(1..200, &mut taken);
        assert_eq!(taken, [2, 61, 62, 127, 128]);
    }
}
