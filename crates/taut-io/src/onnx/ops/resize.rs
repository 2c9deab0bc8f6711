//! `Resize`, and `Upsample` before it. Coordinates are worked out in `float32`, as runtimes do.

use taut_core::Matrix;

use super::pad::axes_or_all;
use super::select::{self, Pick};
use crate::onnx::builder::Builder;
use crate::onnx::call::Call;
use crate::onnx::fault::{Result, ensure, invalid, unsupported};
use crate::onnx::shape;
use crate::onnx::tensor::Tensor;

/// The last three have no bearing on the modes that are supported.
#[rustfmt::skip]
pub const ATTRIBUTES: &[&str] = &[
    "antialias", "axes", "coordinate_transformation_mode", "keep_aspect_ratio_policy", "mode",
    "nearest_mode", "cubic_coeff_a", "exclude_outside", "extrapolation_value",
];

/// A coordinate this close to a half is a tie that the scale's rounding has moved.
const TIE: f32 = 1e-6;

/// An axis that is resized.
struct Stretch {
    axis: usize,
    scale: f32,
    /// The coordinate in the input of each position in the output.
    sources: Vec<f32>,
}

pub fn nearest(call: &Call) -> Result<Tensor> {
    let mut result = call.input(0)?.clone();
    let (early, rounding) = (is_early(call), call.text("nearest_mode", "round_prefer_floor")?);
    for Stretch { axis, scale, sources } in stretches(call)? {
        let last = result.shape()[axis] - 1;
        let pick = |source: f32| {
            let nearest = match &*rounding {
                _ if early && scale < 1.0 => source.ceil(),
                _ if early => source.floor(),
                "floor" => source.floor(),
                "ceil" => source.ceil(),
                "round_prefer_floor" => (source - TIE - 0.5).ceil(),
                "round_prefer_ceil" => (source + TIE).round(),
                other => return Err(unsupported!("the rounding {other:?}")),
            };
            Ok(Pick::At((nearest as usize).min(last)))
        };
        let picks = sources.into_iter().map(pick).collect::<Result<Vec<_>>>()?;
        result = select::take(call, &result, axis, &picks)?;
    }
    Ok(result)
}

/// A node for each axis, so that no two weights are multiplied.
pub fn linear(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let mode = call.text("mode", "nearest")?;
    ensure!(mode == "linear", unsupported!("the mode {mode:?}"));
    let mut result = call.input(0)?.clone();
    for Stretch { axis, scale, sources } in stretches(call)? {
        ensure!(scale >= 1.0 || !call.flag("antialias", false)?, unsupported!("antialiasing"));
        let mut shape = result.shape().to_vec();
        let size = std::mem::replace(&mut shape[axis], sources.len());
        let (count, inner) = (shape::count(&shape)?, shape[axis + 1..].iter().product::<usize>());
        builder.spend(2 * count)?;
        let row = |at: usize| {
            let (outer, position) = (at / inner / sources.len(), at / inner % sources.len());
            let source = f64::from(sources[position]).clamp(0.0, (size - 1) as f64);
            let first = (outer * size + source as usize) * inner + at % inner;
            let taps = [(first, 1.0 - source.fract()), (first + inner, source.fract())];
            taps.into_iter().filter(|tap| tap.1 != 0.0)
        };
        let matrix = Matrix::from_rows(result.len(), (0..count).map(row));
        result = builder.affine(&result, matrix, vec![0.0; count], shape)?;
    }
    Ok(result)
}

fn is_early(call: &Call) -> bool {
    call.opset < 11 || call.node.operator == "Upsample"
}

fn stretches(call: &Call) -> Result<Vec<Stretch>> {
    let input = call.input(0)?;
    shape::count(input.shape())?;
    let policy = call.text("keep_aspect_ratio_policy", "stretch")?;
    ensure!(policy == "stretch", unsupported!("the policy {policy:?}"));
    let (default, scales_input) =
        if is_early(call) { ("asymmetric", 1) } else { ("half_pixel", 2) };
    let mapping = call.text("coordinate_transformation_mode", default)?;

    let axes = axes_or_all(call.integers("axes")?, input.rank())?;
    let sizes: Vec<usize> = axes.iter().map(|&axis| input.shape()[axis]).collect();
    let targets = targets(call, &sizes, scales_input)?;
    let mut stretches = Vec::new();
    for ((axis, size), (output, scale)) in axes.into_iter().zip(sizes).zip(targets) {
        ensure!(size > 0 && scale > 0.0, invalid!("a size or a scale is not positive"));
        if scale == 1.0 && output == size {
            continue;
        }
        let source = |at: usize| {
            let at = at as f32;
            Ok(match &*mapping {
                "asymmetric" => at / scale,
                "align_corners" | "pytorch_half_pixel" if output == 1 => 0.0,
                "align_corners" => at * (size - 1) as f32 / (output - 1) as f32,
                "half_pixel" | "pytorch_half_pixel" => (at + 0.5) / scale - 0.5,
                "tf_half_pixel_for_nn" => (at + 0.5) / scale,
                other => return Err(unsupported!("the coordinate transformation {other:?}")),
            })
        };
        call.store.budget.spend(shape::count(&[output])?)?;
        let sources = (0..output).map(source).collect::<Result<_>>()?;
        stretches.push(Stretch { axis, scale, sources });
    }
    Ok(stretches)
}

/// The new size and the scale of each axis of these `sizes`; the call states one or the other.
fn targets(call: &Call, sizes: &[usize], scales_input: usize) -> Result<Vec<(usize, f32)>> {
    let scales: Vec<f32> = match (call.floats("scales")?, call.optional(scales_input)) {
        (Some(scales), _) => scales.to_vec(),
        (None, Some(scales)) => scales.reals("scale")?.iter().map(|&it| it as f32).collect(),
        (None, None) => Vec::new(),
    };
    let outputs = shape::sizes(&call.list("sizes", 3)?.unwrap_or_default())?;
    let sizes = sizes.iter().map(|&size| size as f32);
    if (scales.len(), outputs.len()) == (sizes.len(), 0) {
        Ok(sizes.zip(scales).map(|(size, scale)| ((size * scale) as usize, scale)).collect())
    } else if (scales.len(), outputs.len()) == (0, sizes.len()) {
        Ok(sizes.zip(outputs).map(|(size, output)| (output, output as f32 / size)).collect())
    } else {
        Err(invalid!("it needs either a scale or a size for each axis"))
    }
}
