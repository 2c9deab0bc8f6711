//! Convolutions, unrolled into sparse matrices.

use taut_core::SparseRows;

use crate::onnx::builder::Builder;
use crate::onnx::call::Call;
use crate::onnx::fault::{Result, ensure, invalid};
use crate::onnx::shape;
use crate::onnx::tensor::Tensor;
use crate::onnx::window::{self, Window};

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
    let mut bias = Vec::with_capacity(shape::count(&shape)?);
    let (depth, breadth) = (channels / groups, filters / groups);
    builder.spend(shape::product([batch, filters, depth, window.most_taps()]))?;

    let offsets = match call.optional(2) {
        Some(offsets) => offsets.reshaped(vec![filters])?.reals("bias")?,
        None => vec![0.0; filters],
    };
    let (weights, taps) = (weights.reals("kernel")?, window.taps());
    let (area, plane) = (shape::count(kernel)?, shape::count(spatial)?);
    let mut rows = SparseRows::new(input.len());
    let mut entries = Vec::new();
    for image in 0..batch {
        for (filter, &offset) in offsets.iter().enumerate() {
            let first_channel = filter / breadth * depth;
            // For each channel of the group, its first column and the filter's kernel for it.
            let layer = |channel: usize| {
                let kernel = match transposed {
                    true => channel * breadth + filter % breadth,
                    false => filter * depth + channel - first_channel,
                };
                ((image * channels + channel) * plane, &weights[kernel * area..][..area])
            };
            let layers: Vec<_> = (first_channel..first_channel + depth).map(layer).collect();
            for taps in &taps {
                for (start, kernel) in &layers {
                    entries.extend(taps.iter().map(|tap| (start + tap.input, kernel[tap.kernel])));
                }
                rows.push(entries.drain(..));
                bias.push(offset);
            }
        }
    }
    builder.affine(input, rows.finish(), bias, shape)
}
