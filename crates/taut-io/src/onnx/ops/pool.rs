//! Average pooling. A mean is a sum and then a division, as `1 / n` is seldom a float.

use taut_core::Matrix;

use super::reduce::Reduction;
use crate::onnx::builder::Builder;
use crate::onnx::call::Call;
use crate::onnx::fault::{Result, ensure, invalid, unsupported};
use crate::onnx::shape;
use crate::onnx::tensor::Tensor;
use crate::onnx::window::{self, Window};

pub const AVERAGE_ATTRIBUTES: &[&str] =
    &["auto_pad", "ceil_mode", "count_include_pad", "dilations", "kernel_shape", "pads", "strides"];

pub fn average_pool(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    let (batch, channels, spatial) = window::split_image(input.shape())?;
    let window = Window::pooling(call, spatial)?;
    let shape = [vec![batch, channels], window.output()].concat();
    let bias = vec![0.0; shape::count(&shape)?];
    builder.spend(shape::product([batch, channels, window.most_taps()]))?;

    let taps = window.taps();
    let counts_padding = call.flag("count_include_pad", false)?;
    let dilates = call.integers("dilations")?.is_some_and(|all| all.iter().any(|&it| it > 1));
    // The standard's tests count the cells past the padding here, and runtimes do not.
    let disputed = counts_padding && dilates && call.flag("ceil_mode", false)?;
    ensure!(!disputed, unsupported!("count_include_pad with both ceil_mode and a dilation"));
    let counts = match counts_padding {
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
    Reduction::from_axis(2, input).mean(builder, input)
}
