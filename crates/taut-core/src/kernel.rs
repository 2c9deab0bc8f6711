//! The numeric kernels, compiled for several instruction sets and picked at run time.
//!
//! Each kernel adds its products in some order, with or without fused multiply-add. The error
//! bounds that callers use hold for all of them.

use pulp::{Arch, Simd, WithSimd};

/// The depth of one pass of [`multiply_add`], chosen so that its operands stay in cache.
const DEPTH: usize = 128;

/// How many vectors go through a network together, side by side in the SIMD registers.
pub const LANES: usize = 16;

/// One number for each of the vectors that go through a network together.
pub type Lanes = [f64; LANES];

/// The [`Lanes`] whose entry `k` is `entry(k)`.
#[inline(always)]
pub fn lanes(mut entry: impl FnMut(usize) -> f64) -> Lanes {
    let mut result = [0.0; LANES];
    for (k, slot) in result.iter_mut().enumerate() {
        *slot = entry(k);
    }
    result
}

/// The smaller number in one instruction; `b` if either is NaN.
#[inline(always)]
pub fn min(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// The larger number in one instruction; `b` if either is NaN.
#[inline(always)]
pub fn max(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// Runs `work` compiled for the best instruction set of this machine.
///
/// Only code that is inlined into `work` gains, so mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    Arch::new().dispatch(work)
}

/// `y += factor * x`.
#[inline(always)]
pub fn add_scaled(y: &mut [f64], factor: f64, x: &[f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y += factor * x;
    }
}

/// `Σ term(a[i], b[i])` over the length of `a`, in an order that vectorises.
#[inline(always)]
pub fn sum_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b[..a.len()].as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        for k in 0..8 {
            sums[k] += term(a[k], b[k]);
        }
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| term(*a, *b)).sum();
    let half: [f64; 4] = std::array::from_fn(|k| sums[k] + sums[k + 4]);
    (half[0] + half[2]) + (half[1] + half[3]) + rest
}

/// A borrowed dense matrix with any distance between its rows and between its columns.
#[derive(Clone, Copy, Debug)]
pub struct Strided<'a> {
    values: &'a [f64],
    shape: [usize; 2],
    steps: [usize; 2],
}

impl<'a> Strided<'a> {
    /// Views `values` as a row-major matrix.
    ///
    /// # Panics
    /// If there are not `rows * columns` values.
    pub fn by_rows(values: &'a [f64], rows: usize, columns: usize) -> Self {
        assert_eq!(Some(values.len()), rows.checked_mul(columns));
        Self { values, shape: [rows, columns], steps: [columns, 1] }
    }

    /// The same values with rows and columns exchanged.
    pub fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.steps.reverse();
        self
    }
}

/// `result += left * right`. `right` has rows of `width` values; the rows of `result` are `step`
/// values apart, of which the first `width` change.
///
/// # Panics
/// If `right` or `result` is too short.
pub fn multiply_add(left: Strided, right: &[f64], width: usize, result: &mut [f64], step: usize) {
    let [rows, depth] = left.shape;
    if rows == 0 || depth == 0 || width == 0 {
        return;
    }
    assert!(right.len() / depth >= width && step >= width);
    assert!(result.len() >= width && (result.len() - width) / step + 1 >= rows);
    Arch::new().dispatch(Product { left, right, width, result, step });
}

/// The operands of [`multiply_add`], checked to fit each other.
struct Product<'a> {
    left: Strided<'a>,
    right: &'a [f64],
    width: usize,
    result: &'a mut [f64],
    step: usize,
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (depth, lanes) = (self.left.shape[1], S::F64_LANES);
        for start in (0..depth).step_by(DEPTH) {
            let depths = start..depth.min(start + DEPTH);
            let mut column = 0;
            while column + 2 * lanes <= self.width {
                self.strip::<S, 2, false>(simd, column, depths.clone());
                column += 2 * lanes;
            }
            if column + lanes <= self.width {
                self.strip::<S, 1, false>(simd, column, depths.clone());
                column += lanes;
            }
            if column < self.width {
                self.strip::<S, 1, true>(simd, column, depths.clone());
            }
        }
    }
}

impl Product<'_> {
    /// Updates `V` vectors of columns in every row, as many rows at once as registers allow.
    #[inline(always)]
    fn strip<S: Simd, const V: usize, const PARTIAL: bool>(
        &mut self,
        simd: S,
        column: usize,
        depths: std::ops::Range<usize>,
    ) {
        let (rows, mut row) = (self.left.shape[0], 0);
        macro_rules! tiles_of {
            ($height:literal) => {
                while row + $height <= rows {
                    self.tile::<S, $height, V, PARTIAL>(simd, row, column, depths.clone());
                    row += $height;
                }
            };
        }
        if S::REGISTER_COUNT >= 32 {
            tiles_of!(8);
        } else {
            tiles_of!(6);
        }
        tiles_of!(4);
        tiles_of!(2);
        tiles_of!(1);
    }

    /// Updates `R` rows by `V` vectors of the result, held in registers. With `PARTIAL` the one
    /// vector ends at the last column.
    #[inline(always)]
    #[allow(unsafe_code, reason = "bounds checks would halve the speed of the hottest loop")]
    fn tile<S: Simd, const R: usize, const V: usize, const PARTIAL: bool>(
        &mut self,
        simd: S,
        row: usize,
        column: usize,
        depths: std::ops::Range<usize>,
    ) {
        let lanes = S::F64_LANES;
        let count = if PARTIAL { self.width - column } else { lanes };
        let [row_step, depth_step] = self.left.steps;
        let mut sums = [[simd.splat_f64s(0.0); V]; R];
        for depth in depths {
            let mut right = [simd.splat_f64s(0.0); V];
            for (v, right) in right.iter_mut().enumerate() {
                let at = depth * self.width + column + v * lanes;
                // SAFETY: callers keep the tile's columns below `width` and its depths below the
                // depth of `left`, and `multiply_add` checked that `right` holds that many rows.
                *right =
                    load::<S, PARTIAL>(simd, unsafe { self.right.get_unchecked(at..at + count) });
            }
            for (r, sums) in sums.iter_mut().enumerate() {
                let at = (row + r) * row_step + depth * depth_step;
                // SAFETY: the row and the depth lie within the shape of `left`, whose constructor
                // checked that `values` covers it.
                let left = simd.splat_f64s(unsafe { *self.left.values.get_unchecked(at) });
                for v in 0..V {
                    sums[v] = simd.mul_add_e_f64s(left, right[v], sums[v]);
                }
            }
        }
        for (r, sums) in sums.iter().enumerate() {
            for (v, sum) in sums.iter().enumerate() {
                let target =
                    &mut self.result[(row + r) * self.step + column + v * lanes..][..count];
                let total = simd.add_f64s(load::<S, PARTIAL>(simd, target), *sum);
                if PARTIAL {
                    simd.partial_store_f64s(target, total);
                } else {
                    S::as_mut_simd_f64s(target).0[0] = total;
                }
            }
        }
    }
}

#[inline(always)]
fn load<S: Simd, const PARTIAL: bool>(simd: S, values: &[f64]) -> S::f64s {
    if PARTIAL { simd.partial_load_f64s(values) } else { S::as_simd_f64s(values).0[0] }
}
