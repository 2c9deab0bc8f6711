//! Sums and means. A mean is a sum and then a division, as `1 / n` is seldom a float.

use taut_core::Matrix;

use crate::onnx::builder::Builder;
use crate::onnx::call::Call;
use crate::onnx::fault::{Result, ensure, invalid, unsupported};
use crate::onnx::shape;
use crate::onnx::tensor::{self, Tensor};
use crate::onnx::window::{self, Window};

pub const AVERAGE_ATTRIBUTES: &[&str] =
    &["auto_pad", "ceil_mode", "count_include_pad", "dilations", "kernel_shape", "pads", "strides"];

pub const REDUCE_ATTRIBUTES: &[&str] = &["axes", "keepdims", "noop_with_empty_axes"];

pub fn average_pool(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    let (batch, channels, spatial) = window::split_image(input.shape())?;
    let window = Window::pooling(call, spatial)?;
    let shape = [vec![batch, channels], window.output()].concat();
    let bias = vec![0.0; shape::count(&shape)?];
    builder.spend(shape::product([batch, channels, window.most_taps()]))?;

    let taps = window.taps();
    let counts = match call.flag("count_include_pad", false)? {
        true => window.padded_counts(),
        false => taps.iter().map(Vec::len).collect(),
    };
    ensure!(!counts.contains(&0), invalid!("a window covers nothing but padding"));
    let rows = (0..input.len()).step_by(shape::count(spatial)?).flat_map(|start| {
        taps.iter().map(move |taps| taps.iter().map(move |tap| (start + tap.input, 1.0)))
    });
    let sums = builder.affine(input, Matrix::from_rows(input.len(), rows), bias, shape)?;
    let divisors = counts.iter().map(|&count| count as f64).cycle().take(sums.len());
    builder.divide(&sums, divisors.collect())
}

pub fn global_average_pool(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    window::split_image(input.shape())?;
    Reduction { input, axes: (2..input.rank()).collect(), keeps_axes: true }.mean(builder)
}

pub fn reduce_sum(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    Reduction::of(call)?.sum(builder)
}

pub fn reduce_mean(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    Reduction::of(call)?.mean(builder)
}

struct Reduction<'a> {
    input: &'a Tensor,
    /// Ascending.
    axes: Vec<usize>,
    keeps_axes: bool,
}

impl<'a> Reduction<'a> {
    fn of(call: &'a Call) -> Result<Self> {
        let input = call.input(0)?;
        let mut axes = shape::axes(&call.list("axes", 1)?.unwrap_or_default(), input.rank())?;
        if axes.is_empty() && !call.flag("noop_with_empty_axes", false)? {
            axes.extend(0..input.rank());
        }
        axes.sort_unstable();
        Ok(Self { input, axes, keeps_axes: call.flag("keepdims", true)? })
    }

    /// The number of terms in each sum.
    fn terms(&self) -> usize {
        self.axes.iter().map(|&axis| self.input.shape()[axis]).product()
    }

    fn sum(&self, builder: &mut Builder) -> Result<Tensor> {
        let Self { input, axes, keeps_axes } = self;
        let length = shape::count(input.shape())?;
        ensure!(length > 0, unsupported!("a reduction of an empty tensor"));
        let size =
            |(axis, &size)| if axes.contains(&axis) { keeps_axes.then_some(1) } else { Some(size) };
        let shape = input.shape().iter().enumerate().filter_map(size).collect();
        if self.terms() == 1 {
            return input.reshaped(shape);
        }
        builder.spend(length)?;
        // With the reduced axes last, the terms of each sum are neighbours and still ascend.
        let kept = (0..input.rank()).filter(|axis| !axes.contains(axis));
        let order: Vec<usize> = kept.chain(axes.iter().copied()).collect();
        let positions =
            tensor::flatten(tensor::positions(input.shape()).permuted_axes(order).view());
        let rows = positions.chunks(self.terms()).map(|terms| terms.iter().map(|&at| (at, 1.0)));
        let bias = vec![0.0; rows.len()];
        builder.affine(input, Matrix::from_rows(length, rows), bias, shape)
    }

    fn mean(&self, builder: &mut Builder) -> Result<Tensor> {
        let sums = self.sum(builder)?;
        builder.divide(&sums, vec![self.terms() as f64; sums.len()])
    }
}
