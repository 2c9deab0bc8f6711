//! Dense and sparse matrices behind one type.

use std::sync::OnceLock;

use crate::Marks;
use crate::kernel::{self, Strided};
use crate::panels::Panels;

/// A matrix is stored dense unless fewer than one entry in this many differs from zero.
const SPARSE_BELOW: usize = 6;

/// A matrix with more entries than this is also stored sparse if half are zero and the rest form
/// dense panels.
const SMALL: usize = 10_000;

/// A matrix of `f64`, stored by rows.
#[derive(Clone, Debug)]
pub struct Matrix {
    rows: usize,
    columns: usize,
    values: Vec<f64>,
    /// Where each row starts in `values`, and the column of each value; `None` if dense.
    pattern: Option<(Vec<usize>, Vec<u32>)>,
    /// A faster form of a sparse matrix, made for its first product.
    panels: OnceLock<Option<Panels>>,
}

/// A row of a [`Matrix`].
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    values: &'a [f64],
    columns: Option<&'a [u32]>,
}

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

impl Matrix {
    /// The dense matrix with `values` in row-major order.
    ///
    /// # Panics
    /// If there are not `rows * columns` values.
    pub fn dense(rows: usize, columns: usize, values: Vec<f64>) -> Self {
        assert_eq!(values.len(), rows * columns, "the number of entries");
        Self { rows, columns, values, pattern: None, panels: OnceLock::new() }
    }

    /// The matrix with these rows of entries, as [`SparseRows::push`] takes them.
    pub fn from_rows<R>(columns: usize, rows: impl IntoIterator<Item = R>) -> Self
    where
        R: IntoIterator<Item = (usize, f64)>,
    {
        let mut builder = SparseRows::new(columns);
        rows.into_iter().for_each(|row| builder.push(row));
        builder.finish()
    }

    /// The square matrix with `factors` on its diagonal.
    pub fn diagonal(factors: &[f64]) -> Self {
        Self::from_rows(factors.len(), factors.iter().copied().enumerate().map(|entry| [entry]))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// About the processor cycles of a product with [`kernel::LANES`] vectors.
    pub fn cost(&self) -> usize {
        self.values.len()
            + if self.pattern.is_some() { self.values.len() / 2 + 8 * self.rows } else { 0 }
    }

    /// The number of stored entries.
    pub fn stored(&self) -> usize {
        self.values.len()
    }

    /// All entries in row-major order, if the matrix is stored dense.
    pub fn as_dense(&self) -> Option<&[f64]> {
        self.pattern.is_none().then_some(&self.values)
    }

    /// Row `index`.
    #[inline(always)]
    pub fn row(&self, index: usize) -> Row<'_> {
        match &self.pattern {
            None => {
                Row { values: &self.values[index * self.columns..][..self.columns], columns: None }
            }
            Some((starts, indices)) => Row {
                values: &self.values[starts[index]..starts[index + 1]],
                columns: Some(&indices[starts[index]..starts[index + 1]]),
            },
        }
    }

    /// The matrix of the chosen rows, in the same storage.
    pub fn select_rows(&self, chosen: &[usize]) -> Self {
        let rows = || chosen.iter().map(|&index| self.row(index));
        let mut values = Vec::with_capacity(rows().map(|row| row.values.len()).sum());
        let mut pattern = self.pattern.as_ref().map(|_| (vec![0], Vec::new()));
        for row in rows() {
            values.extend_from_slice(row.values);
            if let (Some((starts, indices)), Some(columns)) = (&mut pattern, row.columns) {
                indices.extend_from_slice(columns);
                starts.push(indices.len());
            }
        }
        Self { rows: chosen.len(), columns: self.columns, values, pattern, panels: OnceLock::new() }
    }

    fn panels(&self) -> Option<&Panels> {
        let row = |index| Some((self.row(index).columns?, self.row(index).values));
        let build = || Panels::new(&(0..self.rows).map(row).collect::<Option<Vec<_>>>()?);
        // Short rows make no panel worth the search.
        (self.values.len() >= 4 * self.rows).then(|| self.panels.get_or_init(build).as_ref())?
    }

    /// `y += self * x`, for `N` vectors at once: entry `i` of vector `k` is `x[i][k]`.
    pub fn multiply_add<const N: usize>(&self, x: &[[f64; N]], y: &mut [[f64; N]]) {
        assert_eq!((y.len(), x.len()), (self.rows, self.columns));
        if self.pattern.is_none() {
            let left = Strided::by_rows(&self.values, self.rows, self.columns);
            return kernel::multiply_add(left, x.as_flattened(), N, y.as_flattened_mut(), N);
        }
        if let Some(panels) = self.panels() {
            return panels.multiply_add(x, y);
        }
        kernel::vectorized(
            #[inline(always)]
            || {
                for (index, y) in y.iter_mut().enumerate() {
                    let mut sum = *y;
                    for (column, weight) in self.row(index).entries() {
                        kernel::add_scaled(&mut sum, weight, &x[column]);
                    }
                    *y = sum;
                }
            },
        );
    }

    /// `y += transpose(self) * x`, laid out as in [`Matrix::multiply_add`]. `x` holds the entries
    /// from row `first` on; all others are zero.
    pub fn transposed_multiply_add<const N: usize>(
        &self,
        first: usize,
        x: &[[f64; N]],
        y: &mut [[f64; N]],
    ) {
        assert!(first + x.len() <= self.rows && y.len() == self.columns);
        if self.pattern.is_none() {
            let values = &self.values[first * self.columns..][..x.len() * self.columns];
            let left = Strided::by_rows(values, x.len(), self.columns).transposed();
            return kernel::multiply_add(left, x.as_flattened(), N, y.as_flattened_mut(), N);
        }
        if let Some(panels) = (x.len() == self.rows).then(|| self.panels()).flatten() {
            return panels.transposed_multiply_add(x, y);
        }
        kernel::vectorized(
            #[inline(always)]
            || {
                for (index, &factors) in x.iter().enumerate() {
                    if !kernel::is_zero(&factors) {
                        for (column, weight) in self.row(first + index).entries() {
                            kernel::add_scaled(&mut y[column], weight, &factors);
                            kernel::keep_lanes_together();
                        }
                    }
                }
            },
        );
    }
}

impl Matrix {
    /// [`Matrix::transposed_multiply_add`] for an `x` that is zero outside the listed `rows`, which
    /// count from `first`. Each column that may change is added to `marks`, moved by `offset`.
    #[inline(always)]
    pub fn transposed_multiply_some<const N: usize>(
        &self,
        (first, rows): (usize, &[u32]),
        x: &[[f64; N]],
        y: &mut [[f64; N]],
        (marks, offset): (&mut Marks, usize),
    ) {
        let (Some(&from), Some(&to)) = (rows.first(), rows.last()) else { return };
        if self.pattern.is_none() {
            marks.insert_all(offset..offset + self.columns);
            return self.transposed_multiply_add(
                first + from as usize,
                &x[from as usize..=to as usize],
                y,
            );
        }
        if let Some(panels) = (x.len() == self.rows).then(|| self.panels()).flatten() {
            let is_many = 4 * rows.len() > self.rows;
            if is_many {
                marks.insert_all(offset..offset + self.columns);
                return panels.transposed_multiply_add(x, y);
            }
            return panels
                .transposed_multiply_some(rows, x, y, |column| marks.insert(offset + column));
        }
        for &row in rows {
            let factors = x[row as usize];
            for (column, weight) in self.row(first + row as usize).entries() {
                kernel::add_scaled(&mut y[column], weight, &factors);
                marks.insert(offset + column);
            }
        }
    }
}

impl<'a> Row<'a> {
    /// The stored `(column, value)` entries by ascending column. A dense row includes its zeros.
    #[inline(always)]
    pub fn entries(self) -> impl DoubleEndedIterator<Item = (usize, f64)> + Clone + 'a {
        (self.values.iter().enumerate())
            .map(move |(at, &value)| (self.columns.map_or(at, |all| all[at] as usize), value))
    }

    /// The number of stored entries.
    pub fn stored(self) -> usize {
        self.values.len()
    }

    /// The dot product with `x`.
    pub fn dot(self, x: &[f64]) -> f64 {
        kernel::vectorized(
            #[inline(always)]
            || self.dot_by(x, |weight| weight),
        )
    }

    /// `Σ map(entry) * x[column]` over the stored entries. Call it inside [`kernel::vectorized`].
    #[inline(always)]
    pub fn dot_by(self, x: &[f64], map: impl Fn(f64) -> f64) -> f64 {
        match self.columns {
            None => kernel::sum_pairs(self.values, x, |weight, x| map(weight) * x),
            Some(columns) => {
                let term = |(&at, &weight): (&u32, &f64)| map(weight) * x[at as usize];
                let ((columns, rest), (values, last)) =
                    (columns.as_chunks::<4>(), self.values.as_chunks::<4>());
                let mut sums = [rest.iter().zip(last).map(term).sum(), 0.0, 0.0, 0.0];
                for (columns, values) in columns.iter().zip(values) {
                    for k in 0..4 {
                        sums[k] += term((&columns[k], &values[k]));
                    }
                }
                (sums[0] + sums[1]) + (sums[2] + sums[3])
            }
        }
    }

    /// `y += factor * self`.
    #[inline(always)]
    pub fn add_to(self, factor: f64, y: &mut [f64]) {
        match self.columns {
            None => kernel::add_scaled(&mut y[..self.values.len()], factor, self.values),
            Some(_) => self.entries().for_each(|(at, weight)| y[at] += factor * weight),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Small whole numbers, so that every order of summation is exact.
    fn entry(i: usize, j: usize, every: usize) -> f64 {
        if (i * 7 + j * 3).is_multiple_of(every) { ((i * 5 + j) % 9) as f64 - 4.0 } else { 0.0 }
    }

    fn check_products<const N: usize>(rows: usize, columns: usize, every: usize) {
        let weight = |i, j| entry(i, j, every);
        let matrix = Matrix::from_rows(
            columns,
            (0..rows).map(|i| (0..columns).map(move |j| (j, weight(i, j)))),
        );
        let vectors = |length| -> Vec<[f64; N]> {
            (0..length).map(|i| std::array::from_fn(|k| entry(i, k, 1))).collect()
        };
        let (mut forward, mut backward) = (vectors(rows), vectors(columns));
        matrix.multiply_add(&vectors(columns), &mut forward);
        matrix.transposed_multiply_add(0, &vectors(rows), &mut backward);
        for k in 0..N {
            for (i, found) in forward.iter().enumerate() {
                let sum: f64 = (0..columns).map(|j| weight(i, j) * entry(j, k, 1)).sum();
                assert_eq!(found[k], entry(i, k, 1) + sum);
            }
            for (j, found) in backward.iter().enumerate() {
                let sum: f64 = (0..rows).map(|i| weight(i, j) * entry(i, k, 1)).sum();
                assert_eq!(found[k], entry(j, k, 1) + sum);
            }
        }
    }

    #[test]
    fn products_match_their_definition_in_every_shape_and_storage() {
        for (rows, columns) in [(0, 3), (3, 0), (1, 1), (7, 5), (13, 41), (150, 139)] {
            for every in [1, 7, 11] {
                check_products::<1>(rows, columns, every);
                check_products::<3>(rows, columns, every);
                check_products::<16>(rows, columns, every);
            }
        }
    }

    #[test]
    fn storage_follows_the_share_of_zeros() {
        assert!(Matrix::diagonal(&[1.0; 2]).as_dense().is_some());
        let sparse = Matrix::diagonal(&[2.0; 100]).select_rows(&[7, 3]);
        assert_eq!(sparse.stored(), 2);
        assert_eq!(sparse.row(1).entries().collect::<Vec<_>>(), [(3, 2.0)]);
    }
}
