//! The coefficients of a matrix times an image.

use std::ops::Range;

use taut_core::kernel::{self, Strided, vectorized};
use taut_core::{Matrix, SparseRows};

use super::{Image, Term};
use crate::Rows;

/// What one value of an image adds to a row's coefficients.
#[derive(Clone, Copy)]
enum Use {
    Nothing,
    /// This factor at this column.
    Column(u32, f64),
    Terms,
}

impl Image {
    /// `weights * self[read]`, on the variables in `span`.
    pub(super) fn dense_product(
        &self,
        weights: &[f64],
        rows: usize,
        read: Range<usize>,
        span: &Range<usize>,
    ) -> Matrix {
        let (columns, width) = (read.len(), span.len());
        let mut result = vec![0.0; rows * width];
        if result.is_empty() {
            return Matrix::dense(rows, width, result);
        }
        let mut uses: Vec<(usize, Term)> = Vec::with_capacity(columns);
        for (column, value) in read.enumerate() {
            uses.extend(self.terms_of(value..value + 1).iter().map(|term| (column, *term)));
        }
        uses.sort_by_key(|(_, term)| term.pool);
        for uses in uses.chunk_by(|a, b| a.1.pool == b.1.pool) {
            // Adds each used column of `weights` to the column of its term's index.
            let gather = |target: &mut [f64], width: usize, first: usize| {
                for (target, weights) in target.chunks_mut(width).zip(weights.chunks(columns)) {
                    for (column, term) in uses {
                        target[term.index as usize - first] += weights[*column] * term.factor;
                    }
                }
            };
            let Some(pool) = self.pools.get(uses[0].1.pool as usize) else {
                gather(&mut result, width, span.start);
                continue;
            };
            if pool.columns().is_empty() {
                continue;
            }
            let mut left = vec![0.0; rows * pool.count()];
            gather(&mut left, pool.count(), 0);
            let result = &mut result[pool.columns().start - span.start..];
            if let Some(right) = pool.matrix().as_dense() {
                let left = Strided::by_rows(&left, rows, pool.count());
                kernel::multiply_add(left, right, pool.columns().len(), result, width);
                continue;
            }
            for (result, left) in result.chunks_mut(width).zip(left.chunks(pool.count())) {
                for (index, &factor) in left.iter().enumerate().filter(|entry| *entry.1 != 0.0) {
                    pool.row(index).add_to(factor, result);
                }
            }
        }
        Matrix::dense(rows, width, result)
    }

    /// The product if each row of `matrix` only scales a row of one pool, as a normalisation does.
    fn scaled_pool(&self, matrix: &Matrix, first: usize, span: &Range<usize>) -> Option<Matrix> {
        let [pool] = &self.pools[..] else { return None };
        (matrix.stored() == matrix.rows() && pool.columns() == *span).then_some(())?;
        let chosen = |row: usize| {
            let (column, weight) = matrix.row(row).entries().next()?;
            match self.terms_of(first + column..first + column + 1) {
                [Term { pool: 0, index, factor }] => Some((*index as usize, weight * factor)),
                _ => None,
            }
        };
        pool.matrix().with_rows_scaled(&(0..matrix.rows()).map(chosen).collect::<Option<Vec<_>>>()?)
    }

    /// `matrix * self[first..]` for a sparse matrix, on the variables in `span`.
    pub(super) fn sparse_product(
        &self,
        matrix: &Matrix,
        first: usize,
        span: &Range<usize>,
    ) -> Matrix {
        let terms = |column: usize| self.terms_of(first + column..first + column + 1);
        let pool = |term: &Term| self.pools.get(term.pool as usize).map(|pool| &**pool);
        if let Some(scaled) = self.scaled_pool(matrix, first, span) {
            return scaled;
        }
        let usage = |column: usize| match terms(column) {
            [term] if pool(term).is_none() => {
                Use::Column(term.index - span.start as u32, term.factor)
            }
            [term]
                if let Some((variable, entry)) = pool(term)
                    .and_then(|pool| only_term(pool, term))
                    .filter(|_| term.factor == 1.0) =>
            {
                Use::Column((variable - span.start) as u32, entry)
            }
            terms
                if terms.iter().all(|term| {
                    pool(term).is_some_and(|pool| pool.terms(term.index as usize).next().is_none())
                }) =>
            {
                Use::Nothing
            }
            _ => Use::Terms,
        };
        let (uses, width): (Vec<Use>, _) = ((0..matrix.columns()).map(usage).collect(), span.len());
        let only_moves = |usage: &Use| match *usage {
            Use::Nothing => Some(None),
            Use::Column(at, factor) => Some(Some((at, factor))),
            Use::Terms => None,
        };
        if let Some(moves) = uses.iter().map(only_moves).collect::<Option<Vec<_>>>()
            && let Some(moved) = matrix.with_columns_moved(width, &moves)
        {
            return moved;
        }

        let length = |term: &Term| {
            pool(term)
                .filter(|pool| pool.matrix().as_dense().is_some())
                .map_or(1, |pool| pool.columns().len())
        };
        let reach = |row| {
            matrix
                .row(row)
                .entries()
                .flat_map(|entry| terms(entry.0))
                .map(length)
                .max()
                .unwrap_or(0)
        };
        let sample = (0..matrix.rows()).step_by(1 + matrix.rows() / 31);
        if width > 0 && 2 * sample.clone().map(reach).sum::<usize>() > sample.len() * width {
            // The rows read dense ones that cover most of the result.
            let mut result = vec![0.0; matrix.rows() * width];
            vectorized(
                #[inline(always)]
                || {
                    for (index, sums) in result.chunks_mut(width).enumerate() {
                        for (column, weight) in matrix.row(index).entries() {
                            match uses[column] {
                                Use::Nothing => {}
                                Use::Column(at, factor) => sums[at as usize] += weight * factor,
                                Use::Terms => {
                                    for term in terms(column) {
                                        let (at, factor) =
                                            (term.index as usize, weight * term.factor);
                                        match pool(term) {
                                            None => sums[at - span.start] += factor,
                                            Some(pool) if pool.columns().is_empty() => {}
                                            Some(pool) => pool.row(at).add_to(
                                                factor,
                                                &mut sums[pool.columns().start - span.start..],
                                            ),
                                        }
                                    }
                                }
                            }
                        }
                    }
                },
            );
            return Matrix::dense(matrix.rows(), width, result);
        }
        let mut result = SparseRows::new(width);
        let (mut sums, mut touched) = (vec![0.0; width], Vec::new());
        for index in 0..matrix.rows() {
            let mut add = |column: usize, amount: f64| {
                if sums[column] == 0.0 {
                    touched.push(column);
                }
                sums[column] += amount;
            };
            for (column, weight) in matrix.row(index).entries() {
                match uses[column] {
                    Use::Nothing => {}
                    Use::Column(at, factor) => add(at as usize, weight * factor),
                    Use::Terms => {
                        for term in terms(column) {
                            let (at, factor) = (term.index as usize, weight * term.factor);
                            match pool(term) {
                                None => add(at - span.start, factor),
                                Some(pool) => pool.terms(at).for_each(|(variable, entry)| {
                                    add(variable - span.start, factor * entry)
                                }),
                            }
                        }
                    }
                }
            }
            // A column that is listed twice yields a zero the second time, which is dropped.
            touched.sort_unstable();
            result
                .push(touched.drain(..).map(|column| (column, std::mem::take(&mut sums[column]))));
        }
        result.finish()
    }
}

/// The one entry of the row of `term`, if it has just one.
fn only_term(pool: &Rows, term: &Term) -> Option<(usize, f64)> {
    let mut entries = pool.terms(term.index as usize);
    entries.next().filter(|_| entries.next().is_none())
}
