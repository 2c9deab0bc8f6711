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
    keep_lanes_together();
    result
}

/// Keeps the compiler from vectorising the surrounding loop across its iterations, which would take
/// slow gathers where the lanes already lie side by side.
#[inline(always)]
#[allow(unsafe_code, reason = "safe Rust has no barrier that leaves memory alone")]
pub fn keep_lanes_together() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: no instruction is emitted.
    unsafe {
        std::arch::asm!("", options(nomem, nostack, preserves_flags));
    }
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

/// Whether all of a few `values` are zero.
#[inline(always)]
pub fn is_zero<const N: usize>(values: &[f64; N]) -> bool {
    values.iter().fold(0, |bits, value| bits | value.to_bits()) << 1 == 0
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

/// Where the rows of an operand start in its slice.
pub trait Placement: Copy {
    /// The position of the first value of `row`.
    fn start(self, row: usize) -> usize;
}

/// Rows this many values apart.
impl Placement for usize {
    #[inline(always)]
    fn start(self, row: usize) -> usize {
        row * self
    }
}

/// Rows at the listed multiples of a step.
impl Placement for (&[u32], usize) {
    #[inline(always)]
    fn start(self, row: usize) -> usize {
        self.0[row] as usize * self.1
    }
}

/// `result += left * right`. `right` has rows of `width` values; the rows of `result` are `step`
/// values apart, of which the first `width` change.
///
/// # Panics
/// If `right` or `result` is too short.
pub fn multiply_add(left: Strided, right: &[f64], width: usize, result: &mut [f64], step: usize) {
    multiply_add_parts(1, right, width, result, |_| Some((left, width, step)));
}

/// `result += left * right` for up to `count` matrices `left`. `part` gives each with the rows of
/// `right` that it reads and those of `result` that it changes. All rows are `width` values long.
///
/// # Panics
/// If a row lies outside its slice.
#[inline]
pub fn multiply_add_parts<'a, P: Placement>(
    count: usize,
    right: &[f64],
    width: usize,
    result: &mut [f64],
    part: impl Fn(usize) -> Option<(Strided<'a>, P, P)>,
) {
    Arch::new().dispatch(Products { count, part, right, width, result });
}

struct Products<'a, I> {
    count: usize,
    part: I,
    right: &'a [f64],
    width: usize,
    result: &'a mut [f64],
}

impl<'a, P: Placement, I: Fn(usize) -> Option<(Strided<'a>, P, P)>> WithSimd for Products<'_, I> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self { count, part, right, width, result }, lanes) = (self, S::F64_LANES);
        for index in 0..count {
            let Some((left, read, written)) = part(index) else { continue };
            let mut product = Product { left, right, read, width, result, written };
            for start in (0..left.shape[1]).step_by(DEPTH) {
                let depths = start..left.shape[1].min(start + DEPTH);
                let mut column = 0;
                while column + 2 * lanes <= width {
                    product.strip::<S, 2, false>(simd, column, depths.clone());
                    column += 2 * lanes;
                }
                if column + lanes <= width {
                    product.strip::<S, 1, false>(simd, column, depths.clone());
                    column += lanes;
                }
                if column < width {
                    product.strip::<S, 1, true>(simd, column, depths.clone());
                }
            }
        }
    }
}

struct Product<'a, P> {
    left: Strided<'a>,
    right: &'a [f64],
    read: P,
    width: usize,
    result: &'a mut [f64],
    written: P,
}

impl<P: Placement> Product<'_, P> {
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
                while rows - row >= $height {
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
        debug_assert!(row + R <= self.left.shape[0] && depths.end <= self.left.shape[1]);
        let mut sums = [[simd.splat_f64s(0.0); V]; R];
        for depth in depths {
            let values = &self.right[self.read.start(depth) + column..][..V * count];
            let mut right = [simd.splat_f64s(0.0); V];
            for (v, right) in right.iter_mut().enumerate() {
                *right = load::<S, PARTIAL>(simd, &values[v * count..]);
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
            let targets = &mut self.result[self.written.start(row + r) + column..][..V * count];
            for (v, sum) in sums.iter().enumerate() {
                let target = &mut targets[v * count..];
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
