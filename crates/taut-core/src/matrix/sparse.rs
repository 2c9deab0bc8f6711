//! Building a matrix from its entries, and choosing its storage.

use std::sync::OnceLock;

use super::Matrix;

/// A matrix is stored dense unless fewer than one entry in this many differs from zero.
const SPARSE_BELOW: usize = 6;

/// A matrix with more entries than this is also stored sparse if half are zero and the rest form
/// dense panels.
const SMALL: usize = 10_000;

/// Builds a [`Matrix`] from its entries, row after row.
#[derive(Clone, Debug)]
pub struct SparseRows {
    columns: usize,
    starts: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl SparseRows {
    /// No rows yet, of `columns` columns.
    ///
    /// # Panics
    /// If `columns` does not fit 32 bits.
    pub fn new(columns: usize) -> Self {
        assert!(u32::try_from(columns).is_ok(), "too many columns");
        Self { columns, starts: vec![0], indices: Vec::new(), values: Vec::new() }
    }

    /// Rows that are already laid out: row `i` has the entries from `starts[i]` to `starts[i + 1]`
    /// of `indices` and `values`. Zeros are kept.
    ///
    /// # Panics
    /// If the lists do not fit each other, or as [`SparseRows::new`] and [`SparseRows::push`] do.
    pub fn from_parts(
        columns: usize,
        starts: Vec<usize>,
        indices: Vec<u32>,
        values: Vec<f64>,
    ) -> Self {
        let ends = [starts[0], starts[starts.len() - 1], indices.len()];
        assert_eq!(ends, [0, values.len(), values.len()], "the number of entries");
        for ends in starts.windows(2) {
            let row = &indices[ends[0]..ends[1]];
            let Some((&last, earlier)) = row.split_last() else { continue };
            let ascends = earlier.iter().zip(&row[1..]).fold(true, |all, (a, b)| all & (a < b));
            assert!(ascends && (last as usize) < columns, "misplaced column");
        }
        Self { starts, indices, values, ..Self::new(columns) }
    }

    /// Appends a row of `(column, value)` entries. Zeros are dropped.
    ///
    /// # Panics
    /// If the columns do not ascend strictly or leave the matrix.
    pub fn push(&mut self, entries: impl IntoIterator<Item = (usize, f64)>) {
        let mut free = 0;
        for (column, value) in entries.into_iter().filter(|entry| entry.1 != 0.0) {
            assert!((free..self.columns).contains(&column), "misplaced column");
            free = column + 1;
            self.indices.push(column as u32);
            self.values.push(value);
        }
        self.starts.push(self.values.len());
    }

    /// The matrix, in whichever storage suits its share of zeros.
    pub fn finish(self) -> Matrix {
        let sparse = Matrix {
            rows: self.starts.len() - 1,
            columns: self.columns,
            values: self.values,
            pattern: Some((self.starts, self.indices)),
            panels: OnceLock::new(),
        };
        let (rows, columns) = (sparse.rows, sparse.columns);
        let has_panels = || {
            rows * columns > SMALL
                && 2 * sparse.values.len() <= rows * columns
                && sparse.panels().is_some()
        };
        if sparse.values.len() * SPARSE_BELOW < rows * columns || has_panels() {
            return sparse;
        }
        let mut values = vec![0.0; rows * columns];
        for row in 0..rows {
            sparse.row(row).add_to(1.0, &mut values[row * columns..][..columns]);
        }
        Matrix::dense(rows, columns, values)
    }
}
