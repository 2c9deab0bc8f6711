//! Stored floats, and their conversion to matrices in one pass.

use std::ops::Range;

use bytes::Bytes;
use rayon::prelude::*;
use taut_core::{Matrix, Precision, SparseRows};

use super::fault::{Problem, Result, ensure, invalid};

/// From this many bytes on, a conversion repays the start of the thread pool.
const PARALLEL_FROM: usize = 4 << 20;

/// A scan hands out work in pieces of this many elements.
const PIECE: usize = 1 << 19;

/// A scan tests this many elements at once for being zero.
const BLOCK: usize = 32;

/// A transposition fills this many rows at once, so that it uses all of each cache line it reads.
const STRIP: usize = 16;

/// Little-endian floats at any alignment, not yet checked for being finite.
#[derive(Clone, Debug)]
pub struct Packed {
    bytes: Bytes,
    precision: Precision,
}

/// How a matrix is stored.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub rows: usize,
    pub columns: usize,
    /// Whether the entries are stored column after column.
    pub by_columns: bool,
}

impl Packed {
    pub fn new(bytes: Bytes, precision: Precision) -> Result<Self> {
        let packed = Self { bytes, precision };
        let whole = packed.bytes.len().is_multiple_of(packed.width());
        ensure!(whole, invalid!("the data ends in the middle of a number"));
        Ok(packed)
    }

    pub fn from_singles(values: &[f32]) -> Self {
        let words: Vec<_> = values.iter().map(|value| value.to_le_bytes()).collect();
        Self { bytes: words.into_flattened().into(), precision: Precision::Single }
    }

    pub fn from_doubles(values: &[f64]) -> Self {
        let words: Vec<_> = values.iter().map(|value| value.to_le_bytes()).collect();
        Self { bytes: words.into_flattened().into(), precision: Precision::Double }
    }

    fn width(&self) -> usize {
        match self.precision {
            Precision::Single => 4,
            Precision::Double => 8,
        }
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.width()
    }

    /// The elements in `range`, without a copy.
    pub fn part(&self, range: Range<usize>) -> Self {
        let bytes = self.bytes.slice(range.start * self.width()..range.end * self.width());
        Self { bytes, precision: self.precision }
    }

    /// All elements, widened.
    pub fn values(&self) -> Result<Vec<f64>> {
        let layout = Layout { rows: self.len(), columns: 1, by_columns: false };
        match self.precision {
            Precision::Single => widen(self.bytes.as_chunks::<4>().0, layout),
            Precision::Double => widen(self.bytes.as_chunks::<8>().0, layout),
        }
    }

    /// All elements, finite or not.
    pub fn unchecked(&self) -> Vec<f64> {
        match self.precision {
            Precision::Single => {
                self.bytes.as_chunks::<4>().0.iter().map(|it| it.value()).collect()
            }
            Precision::Double => {
                self.bytes.as_chunks::<8>().0.iter().map(|it| it.value()).collect()
            }
        }
    }

    /// The matrix that the elements form in `layout`, which they must fill.
    pub fn matrix(&self, layout: Layout) -> Result<Matrix> {
        match self.precision {
            Precision::Single => matrix(self.bytes.as_chunks::<4>().0, layout),
            Precision::Double => matrix(self.bytes.as_chunks::<8>().0, layout),
        }
    }
}

/// The bytes of one float.
trait Word: Copy + Sync {
    fn value(self) -> f64;

    /// Whether all `words` are zeros of either sign, found without a branch.
    fn all_zero(words: &[Self; BLOCK]) -> bool;
}

impl Word for [u8; 4] {
    fn value(self) -> f64 {
        f32::from_le_bytes(self).into()
    }

    fn all_zero(words: &[Self; BLOCK]) -> bool {
        words.iter().fold(0, |bits, word| bits | u32::from_le_bytes(*word)) << 1 == 0
    }
}

impl Word for [u8; 8] {
    fn value(self) -> f64 {
        f64::from_le_bytes(self)
    }

    fn all_zero(words: &[Self; BLOCK]) -> bool {
        words.iter().fold(0, |bits, word| bits | u64::from_le_bytes(*word)) << 1 == 0
    }
}

fn matrix<W: Word>(words: &[W], layout: Layout) -> Result<Matrix> {
    if looks_dense(words) {
        return Ok(Matrix::dense(layout.rows, layout.columns, widen(words, layout)?));
    }
    let scan = |(piece, words)| nonzeros(words, piece * PIECE, layout);
    let mut entries: Vec<Entry> = if size_of_val(words) >= PARALLEL_FROM {
        words.par_chunks(PIECE).enumerate().map(scan).collect::<Vec<_>>().concat()
    } else {
        nonzeros(words, 0, layout)
    };
    ensure!(entries.iter().all(|entry| entry.value.is_finite()), Problem::NotFinite);
    // The sort is stable, so columns still ascend within a row.
    entries.sort_by_key(|entry| entry.row);
    let mut matrix = SparseRows::new(layout.columns);
    let mut rest = &entries[..];
    for row in 0..layout.rows {
        let own;
        (own, rest) = rest.split_at(rest.iter().take_while(|it| it.row as usize == row).count());
        matrix.push(own.iter().map(|entry| (entry.column as usize, entry.value)));
    }
    Ok(matrix.finish())
}

/// Guesses from a scattered sample whether a third of the `words` differ from zero. Either answer
/// leads to the same entries; the right one gets there faster.
fn looks_dense<W: Word>(words: &[W]) -> bool {
    const SAMPLES: u64 = 64;
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let scattered = |step: u64| u128::from(step.wrapping_mul(GOLDEN_RATIO)) * words.len() as u128;
    let sample = (0..SAMPLES).filter_map(|step| words.get((scattered(step) >> 64) as usize));
    sample.filter(|word| word.value() != 0.0).count() as u64 * 3 >= SAMPLES
}

#[derive(Clone, Copy)]
struct Entry {
    row: u32,
    column: u32,
    value: f64,
}

/// The entries that are not zero among `words`, which start at element `first` of the matrix.
fn nonzeros<W: Word>(words: &[W], first: usize, layout: Layout) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut collect = |words: &[W], first: usize| {
        let values = (first..).zip(words.iter().map(|word| word.value()));
        for (at, value) in values.filter(|entry| entry.1 != 0.0) {
            let (row, column) = match layout.by_columns {
                true => (at % layout.rows, at / layout.rows),
                false => (at / layout.columns, at % layout.columns),
            };
            entries.push(Entry { row: row as u32, column: column as u32, value });
        }
    };
    let (blocks, tail) = words.as_chunks::<BLOCK>();
    for (index, block) in blocks.iter().enumerate() {
        if !W::all_zero(block) {
            collect(block, first + index * BLOCK);
        }
    }
    collect(tail, first + blocks.len() * BLOCK);
    entries
}

/// All entries in row-major order.
fn widen<W: Word>(words: &[W], layout: Layout) -> Result<Vec<f64>> {
    let Layout { rows, columns, by_columns } = layout;
    let mut values = vec![0.0; words.len()];
    let transposing = by_columns && rows > 1 && columns > 1;
    let length = STRIP * if transposing { columns } else { 256 };
    let fill = |(index, strip): (usize, &mut [f64])| {
        if transposing {
            for (column, stored) in words.chunks_exact(rows).enumerate() {
                for (row, word) in stored[index * STRIP..].iter().take(STRIP).enumerate() {
                    strip[row * columns + column] = word.value();
                }
            }
        } else {
            let stored = &words[index * length..];
            strip.iter_mut().zip(stored).for_each(|(value, word)| *value = word.value());
        }
        strip.iter().fold(true, |finite, value| finite & value.is_finite())
    };
    let finite = if size_of_val(words) >= PARALLEL_FROM {
        values.par_chunks_mut(length).enumerate().all(fill)
    } else {
        values.chunks_mut(length).enumerate().all(fill)
    };
    ensure!(finite, Problem::NotFinite);
    Ok(values)
}
