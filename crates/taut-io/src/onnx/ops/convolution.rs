//! Convolutions, unrolled into sparse matrices.

use std::collections::HashMap;

use taut_core::{Matrix, SparseRows};

use crate::onnx::builder::Builder;
use crate::onnx::call::Call;
use crate::onnx::fault::{Result, ensure, invalid};
use crate::onnx::shape;
use crate::onnx::tensor::Tensor;
use crate::onnx::window::{self, Tap, Window};

/// A kernel counts as pruned if fewer than one weight in this many differs from zero.
const PRUNED_BELOW: usize = 4;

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
    let matrix =
        unroll(input.len(), &Vec::from_iter((0..batch * filters).map(filter)), breadth, &taps);
    let bias = offsets.repeat(batch).into_iter().flat_map(|it| std::iter::repeat_n(it, taps.len()));
    builder.affine(input, matrix, bias.collect(), shape)
}

/// For each channel that a filter reads, its first column and the kernel for it.
struct Filter<'a>(Vec<(usize, &'a [f64])>);

/// The matrix with a row for each of `filters` at each of the `positions`. Each run of `breadth`
/// filters reads the same channels.
///
/// Those share their columns at a position, and a filter shares its values among the positions whose
/// taps meet the same weights. Only a kernel that is mostly zeros gets columns of its own.
fn unroll(width: usize, filters: &[Filter], breadth: usize, positions: &[Vec<Tap>]) -> Matrix {
    let weights = || filters.iter().flat_map(|filter| &filter.0).flat_map(|layer| layer.1);
    let is_pruned = PRUNED_BELOW * weights().filter(|it| **it != 0.0).count() < weights().count();
    let (mut kinds, mut examples) = (HashMap::new(), Vec::new());
    let kind_of = Vec::from_iter(positions.iter().map(|taps| {
        *kinds.entry(Vec::from_iter(taps.iter().map(|tap| tap.kernel))).or_insert_with(|| {
            examples.push(taps);
            examples.len() - 1
        })
    }));
    let mut matrix = SparseRows::new(width);
    for alike in filters.chunks(if is_pruned { 1 } else { breadth }) {
        // For each kind of position, the channels and taps that one of the filters has a weight for.
        let entries = Vec::from_iter(examples.iter().map(|taps| {
            let all =
                (0..alike[0].0.len()).flat_map(|layer| (0..taps.len()).map(move |at| (layer, at)));
            Vec::from_iter(all.filter(|&(layer, at)| {
                alike.iter().any(|it| it.0[layer].1[taps[at].kernel] != 0.0)
            }))
        }));
        let columns = Vec::from_iter(positions.iter().zip(&kind_of).map(|(taps, &kind)| {
            matrix.add_columns(
                entries[kind].iter().map(|&(layer, at)| alike[0].0[layer].0 + taps[at].input),
            )
        }));
        for filter in alike {
            let values = Vec::from_iter(examples.iter().zip(&entries).map(|(taps, entries)| {
                matrix.add_values(
                    entries.iter().map(|&(layer, at)| filter.0[layer].1[taps[at].kernel]),
                )
            }));
            columns
                .iter()
                .zip(&kind_of)
                .for_each(|(&columns, &kind)| matrix.push_runs(columns, values[kind]));
        }
    }
    matrix.finish()
}
