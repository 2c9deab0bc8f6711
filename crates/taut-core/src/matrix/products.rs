//! Products of a matrix with several vectors at once.

use super::Matrix;
use super::panels::Panels;
use crate::Marks;
use crate::kernel::{self, Strided};

impl Matrix {
    pub(super) fn panels(&self) -> Option<&Panels> {
        let row = |index| Some((self.row(index).columns?, self.row(index).values));
        let build = || Panels::new(&(0..self.rows).map(row).collect::<Option<Vec<_>>>()?);
        // Short rows make no panel worth the search.
        (self.stored() >= 4 * self.rows).then(|| self.panels.get_or_init(build).as_ref())?
    }

    /// `y += self * x`, for `N` vectors at once: entry `i` of vector `k` is `x[i][k]`.
    pub fn multiply_add<const N: usize>(&self, x: &[[f64; N]], y: &mut [[f64; N]]) {
        assert_eq!((y.len(), x.len()), (self.rows, self.columns));
        if self.sparse.is_none() {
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
        if self.sparse.is_none() {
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
        if self.sparse.is_none() {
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
