//! The speed of the matrix kernels on one core, as a share of that core's measured peak.

use std::hint::black_box;
use std::time::{Duration, Instant};

use pulp::{Arch, Simd, WithSimd};
use taut_core::Matrix;
use taut_core::kernel::LANES;

/// The best rate of `work`, which does `products` multiply-adds, in billions a second.
fn rate(products: usize, mut work: impl FnMut()) -> f64 {
    let (start, repeats) = (Instant::now(), 1 + 20_000_000 / products);
    let mut best = Duration::MAX;
    while start.elapsed() < Duration::from_millis(300) {
        let begun = Instant::now();
        (0..repeats).for_each(|_| work());
        best = best.min(begun.elapsed());
    }
    (products * repeats) as f64 / best.as_secs_f64() / 1e9
}

/// Independent multiply-adds on registers alone; returns how many.
struct Peak;

impl WithSimd for Peak {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        const ROUNDS: usize = 10_000;
        let (factor, mut sums) =
            (simd.splat_f64s(black_box(0.5)), black_box([simd.splat_f64s(1.0); 12]));
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = simd.mul_add_e_f64s(*sum, factor, factor);
            }
        }
        black_box(sums).len() * ROUNDS * S::F64_LANES
    }
}

fn dense(rows: usize, columns: usize) -> Matrix {
    Matrix::dense(rows, columns, vec![0.5; rows * columns])
}

/// A 3 by 3 convolution that keeps `channels` channels on a square of `side` pixels.
fn convolution(channels: usize, side: usize) -> Matrix {
    let near = move |at: usize| at.saturating_sub(1)..side.min(at + 2);
    let row = |at: usize| {
        let pixels =
            near(at / side % side).flat_map(move |y| near(at % side).map(move |x| y * side + x));
        (0..channels).flat_map(move |channel| {
            pixels.clone().map(move |pixel| (channel * side * side + pixel, 0.5))
        })
    };
    Matrix::from_rows(channels * side * side, (0..channels * side * side).map(row))
}

fn main() {
    let peak = rate(Arch::new().dispatch(Peak), || _ = Arch::new().dispatch(Peak));
    println!(
        "peak: {peak:.1} billion f64 multiply-adds a second\n\n| Matrix | Forward | Backward |\n|---|---|---|"
    );
    for (name, matrix) in [
        ("dense, 50 by 50", dense(50, 50)),
        ("dense, 256 by 256", dense(256, 256)),
        ("dense, 256 by 784", dense(256, 784)),
        ("convolution, 8 channels of 16 by 16", convolution(8, 16)),
        ("convolution, 32 channels of 8 by 8", convolution(32, 8)),
    ] {
        let (mut x, mut y) = (Aligned::new(matrix.columns()), Aligned::new(matrix.rows()));
        let products = matrix.stored() * LANES;
        let forward = rate(products, || matrix.multiply_add(x.lanes(), y.lanes()));
        let mut y = Aligned::new(matrix.rows());
        let backward = rate(products, || matrix.transposed_multiply_add(0, y.lanes(), x.lanes()));
        println!("| {name} | {:.0}% | {:.0}% |", 100.0 * forward / peak, 100.0 * backward / peak);
    }
}

/// Lanes that start on a cache line, as they do under the allocator of the `taut` binary.
struct Aligned(Vec<f64>, usize);

impl Aligned {
    fn new(count: usize) -> Self {
        Self(vec![1.0; (count + 1) * LANES], count)
    }

    fn lanes(&mut self) -> &mut [[f64; LANES]] {
        let start = self.0.as_ptr().align_offset(64);
        &mut self.0[start..].as_chunks_mut().0[..self.1]
    }
}
