//! Sparse storage, building a matrix from its entries, and choosing its storage.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::{Matrix, Row};

/// A matrix is stored dense unless fewer than one entry in this many differs from zero.
const SPARSE_BELOW: usize = 6;

/// A matrix with more entries than this is also stored sparse if half are zero and the rest form
/// dense panels.
const SMALL: usize = 10_000;

/// Rows this long are worth sharing their columns.
const LONG_ROW: usize = 8;

/// A run of columns or of values in a [`SparseRows`], which any number of rows may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Run {
    start: u32,
    length: u32,
}

impl Run {
    /// Appends `items` to `list`.
    fn of<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = list.len();
        list.extend(items);
        let end = u32::try_from(list.len()).expect("fewer than 2^32 entries");
        Self { start: start as u32, length: end - start as u32 }
    }

    #[inline(always)]
    fn within<T>(self, list: &[T]) -> &[T] {
        &list[self.start as usize..][..self.length as usize]
    }
}

/// Rows as runs of two lists. All channels of a convolution have the same columns at one position,
/// and one channel has the same values at most positions, so those lists stay short.
#[derive(Clone, Debug)]
pub(super) struct Sparse {
    /// For each row, its columns and where its values start.
    rows: Vec<(Run, u32)>,
    lists: Arc<(Vec<u32>, Vec<f64>)>,
    /// The entries of all rows.
    pub stored: usize,
}

impl Sparse {
    fn new(rows: Vec<(Run, u32)>, lists: Arc<(Vec<u32>, Vec<f64>)>) -> Self {
        Self { stored: rows.iter().map(|row| row.0.length as usize).sum(), rows, lists }
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> Row<'_> {
        let (columns, start) = self.rows[index];
        let values = Run { start, ..columns }.within(&self.lists.1);
        Row { values, columns: Some(columns.within(&self.lists.0)) }
    }

    /// The chosen rows, over the same lists. `None` stands for an empty row.
    pub fn select(&self, chosen: impl Iterator<Item = Option<usize>>) -> Self {
        let rows = chosen.map(|index| index.map(|index| self.rows[index]).unwrap_or_default());
        Self::new(rows.collect(), Arc::clone(&self.lists))
    }
}

/// Builds a [`Matrix`] from its entries, row after row.
#[derive(Clone, Debug)]
pub struct SparseRows {
    columns: usize,
    rows: Vec<(Run, u32)>,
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
        Self { columns, rows: Vec::new(), indices: Vec::new(), values: Vec::new() }
    }

    /// Appends a row of `(column, value)` entries. Zeros are dropped.
    ///
    /// # Panics
    /// If the columns do not ascend strictly or leave the matrix.
    pub fn push(&mut self, entries: impl IntoIterator<Item = (usize, f64)>) {
        let mut values = std::mem::take(&mut self.values);
        let start = values.len() as u32;
        let entries = entries.into_iter().filter(|entry| entry.1 != 0.0);
        let columns = self.add_columns(entries.inspect(|it| values.push(it.1)).map(|it| it.0));
        self.values = values;
        self.rows.push((columns, start));
    }

    /// Stores columns for rows to come.
    ///
    /// # Panics
    /// As [`SparseRows::push`] does.
    pub fn add_columns(&mut self, columns: impl IntoIterator<Item = usize>) -> Run {
        let mut free = 0;
        let checked = columns.into_iter().map(|column| {
            assert!((free..self.columns).contains(&column), "misplaced column");
            free = column + 1;
            column as u32
        });
        Run::of(&mut self.indices, checked)
    }

    /// Stores values for rows to come. Zeros are kept.
    pub fn add_values(&mut self, values: impl IntoIterator<Item = f64>) -> Run {
        Run::of(&mut self.values, values)
    }

    /// Appends a row of what has been stored.
    ///
    /// # Panics
    /// If the two differ in length.
    pub fn push_runs(&mut self, columns: Run, values: Run) {
        assert_eq!(columns.length, values.length, "the number of entries");
        self.rows.push((columns, values.start));
    }

    /// The matrix, in whichever storage suits its share of zeros.
    pub fn finish(self) -> Matrix {
        let (rows, columns) = (self.rows.len(), self.columns);
        let sparse = Sparse::new(self.rows, Arc::new((self.indices, self.values)));
        let sparse = Matrix::sparse(rows, columns, sparse);
        let has_panels = || {
            rows * columns > SMALL
                && 2 * sparse.stored() <= rows * columns
                && sparse.panels().is_some()
        };
        if sparse.stored() * SPARSE_BELOW < rows * columns || has_panels() {
            return sparse;
        }
        let mut values = vec![0.0; rows * columns];
        for row in 0..rows {
            sparse.row(row).add_to(1.0, &mut values[row * columns..][..columns]);
        }
        Matrix::dense(rows, columns, values)
    }
}

impl Matrix {
    pub(super) fn sparse(rows: usize, columns: usize, sparse: Sparse) -> Self {
        Self { rows, columns, values: Vec::new(), sparse: Some(sparse), panels: OnceLock::new() }
    }

    /// The matrix whose rows are the chosen ones of this, each times its factor. Rows that share
    /// their columns still do. `None` unless the matrix is sparse with long rows.
    pub fn with_rows_scaled(&self, chosen: &[(usize, f64)]) -> Option<Self> {
        let sparse = self.sparse.as_ref().filter(|it| it.stored >= LONG_ROW * self.rows)?;
        let (mut values, mut scaled) = (Vec::new(), HashMap::new());
        let rows = Vec::from_iter(chosen.iter().map(|&(index, factor)| {
            let (columns, start) = sparse.rows[index];
            let own =
                || Run::of(&mut values, sparse.row(index).values.iter().map(|it| it * factor));
            (
                columns,
                scaled.entry((start, columns.length, factor.to_bits())).or_insert_with(own).start,
            )
        }));
        let lists = Arc::new((sparse.lists.0.clone(), values));
        Some(Self::sparse(chosen.len(), self.columns, Sparse::new(rows, lists)))
    }

    /// The matrix of `width` columns in which column `c` has gone to `moves[c].0` and been multiplied
    /// by `moves[c].1`, or been dropped. Rows that share their columns still do. `None` unless the
    /// matrix is sparse with long rows, and the columns keep their order.
    pub fn with_columns_moved(&self, width: usize, moves: &[Option<(u32, f64)>]) -> Option<Self> {
        let sparse = self.sparse.as_ref().filter(|it| it.stored >= LONG_ROW * self.rows)?;
        moves.iter().flatten().is_sorted_by(|a, b| a.0 < b.0).then_some(())?;
        let mut result = SparseRows::new(width);
        // For each run of columns: the new run, and where its entries were and their factors.
        let (mut runs, mut picks) = (HashMap::new(), Vec::new());
        for (index, &(columns, _)) in sparse.rows.iter().enumerate() {
            let &mut (new, own) = runs.entry(columns).or_insert_with(|| {
                let old = (0u32..).zip(columns.within(&sparse.lists.0));
                let kept = old.filter_map(|(at, &column)| Some((at, moves[column as usize]?)));
                let new = result.add_columns(kept.clone().map(|(_, moved)| moved.0 as usize));
                (new, Run::of(&mut picks, kept.map(|(at, moved)| (at, moved.1))))
            });
            let old = sparse.row(index).values;
            let picked = own.within(&picks).iter().map(|&(at, factor)| old[at as usize] * factor);
            let values = result.add_values(picked);
            result.push_runs(new, values);
        }
        Some(result.finish())
    }
}
