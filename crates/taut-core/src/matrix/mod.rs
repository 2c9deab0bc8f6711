//! Dense and sparse matrices behind one type.

mod panels;
mod products;
mod sparse;

use std::sync::OnceLock;

use self::panels::Panels;
use self::sparse::Sparse;
pub use self::sparse::{Run, SparseRows};
use crate::kernel;

/// A matrix of `f64`, stored by rows.
#[derive(Clone, Debug)]
pub struct Matrix {
    rows: usize,
    columns: usize,
    /// The entries of a dense matrix.
    values: Vec<f64>,
    sparse: Option<Sparse>,
    /// A faster form of a sparse matrix, made for its first product.
    panels: OnceLock<Option<Panels>>,
}

/// A row of a [`Matrix`].
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    values: &'a [f64],
    columns: Option<&'a [u32]>,
}

impl Matrix {
    /// The dense matrix with `values` in row-major order.
    ///
    /// # Panics
    /// If there are not `rows * columns` values.
    pub fn dense(rows: usize, columns: usize, values: Vec<f64>) -> Self {
        assert_eq!(values.len(), rows * columns, "the number of entries");
        Self { rows, columns, values, sparse: None, panels: OnceLock::new() }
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
        self.stored() + if self.sparse.is_some() { self.stored() / 2 + 8 * self.rows } else { 0 }
    }

    /// The number of stored entries.
    pub fn stored(&self) -> usize {
        self.sparse.as_ref().map_or(self.values.len(), |sparse| sparse.stored)
    }

    /// All entries in row-major order, if the matrix is stored dense.
    pub fn as_dense(&self) -> Option<&[f64]> {
        self.sparse.is_none().then_some(&self.values)
    }

    /// Row `index`.
    #[inline(always)]
    pub fn row(&self, index: usize) -> Row<'_> {
        match &self.sparse {
            None => {
                Row { values: &self.values[index * self.columns..][..self.columns], columns: None }
            }
            Some(sparse) => sparse.row(index),
        }
    }

    /// The matrix with no entries in the rows that `is_empty` names.
    pub(crate) fn with_empty_rows(&self, is_empty: impl Fn(usize) -> bool) -> Self {
        self.pick((0..self.rows).map(|row| (!is_empty(row)).then_some(row)))
    }

    /// The matrix of the chosen rows, in the same storage.
    pub fn select_rows(&self, chosen: &[usize]) -> Self {
        self.pick(chosen.iter().copied().map(Some))
    }

    fn pick(&self, chosen: impl ExactSizeIterator<Item = Option<usize>>) -> Self {
        let rows = chosen.len();
        if let Some(sparse) = &self.sparse {
            return Self::sparse(rows, self.columns, sparse.select(chosen));
        }
        let mut values = Vec::with_capacity(rows * self.columns);
        for row in chosen {
            match row {
                Some(row) => values.extend_from_slice(self.row(row).values),
                None => values.resize(values.len() + self.columns, 0.0),
            }
        }
        Self::dense(rows, self.columns, values)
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
