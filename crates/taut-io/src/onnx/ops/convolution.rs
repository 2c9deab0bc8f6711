//! Convolutions, unrolled into sparse matrices.

use rayon::prelude::*;
use taut_core::{Matrix, SparseRows};

use crate::onnx::builder::Builder;
use crate::onnx::call::Call;
use crate::onnx::fault::{Result, ensure, invalid};
use crate::onnx::shape;
use crate::onnx::tensor::Tensor;
use crate::onnx::window::{self, Tap, Window};

/// From this many entries on, unrolling repays waking the thread pool.
const PARALLEL_FROM: usize = 1 << 16;

pub const ATTRIBUTES: &[&str] =
    &["auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"];

#[rustfmt::skip]
pub const TRANSPOSED_ATTRIBUTES: &[&str] = &[
    "auto_pad", "dilations", "group", "kernel_shape", "output_padding", "output_shape", "pads",
    "strides",
];

pub fn conv(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    convolve(builder, call, false)
}

pub fn transposed(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    convolve(builder, call, true)
}

/// The weights have the shape `[filters, channels of a group, kernel..]`, or if `transposed`,
/// `[channels, filters of a group, kernel..]`.
fn convolve(builder: &mut Builder, call: &Call, transposed: bool) -> Result<Tensor> {
    let (input, weights) = (call.input(0)?, call.input(1)?);
    input.common_type(weights)?;
    let (batch, channels, spatial) = window::split_image(input.shape())?;
    let (first, second, kernel) = window::split_image(weights.shape())?;
    let groups = shape::count(&shape::sizes(&[call.integer("group")?.unwrap_or(1)])?)?;
    let (read, filters) =
        if transposed { (first, second * groups) } else { (second * groups, first) };
    let (a, b) = (input.shape(), weights.shape());
    let fit = read == channels && first.is_multiple_of(groups);
    ensure!(fit, invalid!("the weights {b:?} in {groups} groups do not fit the input {a:?}"));
    let window = match transposed {
        true => Window::transposed(call, spatial, kernel)?,
        false => Window::sliding(call, spatial, kernel)?,
    };
    let shape = [vec![batch, filters], window.output()].concat();
    shape::count(&shape)?;
    let (depth, breadth) = (channels / groups, filters / groups);
    builder.spend(shape::product([batch, filters, depth, window.most_taps()]))?;

    let offsets = match call.optional(2) {
        Some(offsets) => offsets.reshaped(vec![filters])?.reals("bias")?,
        None => vec![0.0; filters],
    };
    let (weights, taps) = (weights.reals("kernel")?, window.taps());
    let (area, plane) = (shape::count(kernel)?, shape::count(spatial)?);
    let filter = |at: usize| {
        let (image, filter) = (at / filters, at % filters);
        let first_channel = filter / breadth * depth;
        let layer = |channel: usize| {
            let kernel = match transposed {
                true => channel * breadth + filter % breadth,
                false => filter * depth + channel - first_channel,
            };
            ((image * channels + channel) * plane, &weights[kernel * area..][..area])
        };
        Filter((first_channel..first_channel + depth).map(layer).collect())
    };
    let matrix = unroll(input.len(), batch * filters, filter, &taps);
    let bias = offsets.repeat(batch).into_iter().flat_map(|it| std::iter::repeat_n(it, taps.len()));
    builder.affine(input, matrix, bias.collect(), shape)
}

/// For each channel that a filter reads, its first column and the kernel for it.
struct Filter<'a>(Vec<(usize, &'a [f64])>);

impl Filter<'_> {
    /// For each position, the number of weights other than zero that its taps meet.
    fn lengths(&self, positions: &[Vec<Tap>]) -> impl Iterator<Item = usize> {
        let count = |at: usize| self.0.iter().filter(|layer| layer.1[at] != 0.0).count();
        let counts: Vec<usize> = (0..self.0[0].1.len()).map(count).collect();
        positions.iter().map(move |taps| taps.iter().map(|tap| counts[tap.kernel]).sum())
    }

    /// Writes those weights and their columns, position after position.
    fn fill(&self, positions: &[Vec<Tap>], columns: &mut [u32], values: &mut [f64]) {
        let mut next = 0;
        for taps in positions {
            for &(start, kernel) in &self.0 {
                for tap in taps.iter().filter(|tap| kernel[tap.kernel] != 0.0) {
                    (columns[next], values[next]) =
                        ((start + tap.input) as u32, kernel[tap.kernel]);
                    next += 1;
                }
            }
        }
    }
}

/// The matrix with a row for each of `count` filters at each of the `positions`.
///
/// The entries are counted first, so that each is written once, by any thread, in its final place.
fn unroll<'a>(
    width: usize,
    count: usize,
    filter: impl Fn(usize) -> Filter<'a> + Sync,
    positions: &[Vec<Tap>],
) -> Matrix {
    let (mut starts, mut total) = (vec![0], 0);
    for at in 0..count {
        starts.extend(filter(at).lengths(positions).map(|length| {
            total += length;
            total
        }));
    }
    let (mut columns, mut values) = (vec![0; total], vec![0.0; total]);
    let mut rest = (&mut columns[..], &mut values[..]);
    let shares = (0..count).map(|at| {
        let share = ..starts[(at + 1) * positions.len()] - starts[at * positions.len()];
        let share = rest.0.split_off_mut(share).zip(rest.1.split_off_mut(share));
        (at, share.expect("the shares add up to the total"))
    });
    let fill = |(at, (columns, values))| filter(at).fill(positions, columns, values);
    if total >= PARALLEL_FROM {
        shares.collect::<Vec<_>>().into_par_iter().for_each(fill);
    } else {
        shares.for_each(fill);
    }
    SparseRows::from_parts(width, starts, columns, values).finish()
}
