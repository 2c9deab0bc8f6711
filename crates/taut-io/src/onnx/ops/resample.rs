//! Padding and nearest-neighbour resizing. Both only pick elements, so both are views.

use super::select::{self, Pick};
use crate::onnx::call::{Call, required};
use crate::onnx::fault::{Result, ensure, invalid, unsupported};
use crate::onnx::shape;
use crate::onnx::tensor::Tensor;

/// The last four have no bearing on the modes that are supported.
#[rustfmt::skip]
pub const RESIZE_ATTRIBUTES: &[&str] = &[
    "axes", "coordinate_transformation_mode", "keep_aspect_ratio_policy", "mode", "nearest_mode",
    "antialias", "cubic_coeff_a", "exclude_outside", "extrapolation_value",
];

/// A coordinate this close to a half is a tie that the scale's rounding has moved.
const TIE: f32 = 1e-6;

/// The axes in `listed`, or else all.
fn axes_or_all(listed: Option<Vec<i64>>, rank: usize) -> Result<Vec<usize>> {
    listed.map_or(Ok((0..rank).collect()), |axes| shape::axes(&axes, rank))
}

pub fn pad(call: &Call) -> Result<Tensor> {
    let mut result = call.input(0)?.clone();
    let pads = required(call.list("pads", 1)?.or(call.integers("paddings")?), "the list of pads")?;
    let axes = axes_or_all(call.list("axes", 3)?, result.rank())?;
    ensure!(pads.len() == 2 * axes.len(), invalid!("{pads:?} are not two pads for each axis"));
    let filler = match call.optional(2) {
        Some(value) => {
            result.common_type(value)?;
            value.reshaped(vec![])?.cells()?[0]
        }
        None if result.kind.precision().is_ok() => result.kind.real(call.float("value", 0.0)?)?,
        None => result.kind.integer(0)?,
    };
    // The element that stands in at a position outside `0..size`.
    let outside: Option<fn(i64, i64) -> i64> = match &*call.text("mode", "constant")? {
        "constant" => None,
        "edge" => Some(|at, size| at.clamp(0, size - 1)),
        "wrap" => Some(|at, size| at.rem_euclid(size)),
        "reflect" => Some(|at, size| {
            let period = (2 * size - 2).max(1);
            at.rem_euclid(period).min((-at).rem_euclid(period))
        }),
        other => return Err(unsupported!("the mode {other:?}")),
    };
    for (index, &axis) in axes.iter().enumerate() {
        let [before, after] = [pads[index], pads[axes.len() + index]];
        if [before, after] == [0, 0] {
            continue;
        }
        shape::count(&[before.unsigned_abs().max(after.unsigned_abs()) as usize])?;
        // A negative pad crops, and does so first.
        let first = -before.min(0);
        let size = result.shape()[axis] as i64 - first + after.min(0);
        ensure!(size >= i64::from(outside.is_some()), invalid!("{pads:?} crop too much"));
        let pick = |at: i64| match outside {
            _ if (0..size).contains(&at) => Pick::At((first + at) as usize),
            Some(outside) => Pick::At((first + outside(at, size)) as usize),
            None => Pick::Fill(filler),
        };
        let picks: Vec<Pick> = (-before.max(0)..size + after.max(0)).map(pick).collect();
        result = select::take(&result, axis, &picks)?;
    }
    Ok(result)
}

/// `Resize`, and `Upsample` before it. Coordinates are worked out in `float32`, as runtimes do.
pub fn resize(call: &Call) -> Result<Tensor> {
    let mut result = call.input(0)?.clone();
    let mode = call.text("mode", "nearest")?;
    ensure!(mode == "nearest", unsupported!("the mode {mode:?}"));
    let policy = call.text("keep_aspect_ratio_policy", "stretch")?;
    ensure!(policy == "stretch", unsupported!("the policy {policy:?}"));
    let early = call.opset < 11 || call.node.operator == "Upsample";
    let default = if early { "asymmetric" } else { "half_pixel" };
    let mapping = call.text("coordinate_transformation_mode", default)?;
    let rounding = call.text("nearest_mode", "round_prefer_floor")?;

    let axes = axes_or_all(call.integers("axes")?, result.rank())?;
    let sizes: Vec<usize> = axes.iter().map(|&axis| result.shape()[axis]).collect();
    let targets = targets(call, &sizes, if early { 1 } else { 2 })?;
    for ((axis, size), (output, scale)) in axes.into_iter().zip(sizes).zip(targets) {
        ensure!(size > 0 && scale > 0.0, invalid!("a size or a scale is not positive"));
        if scale == 1.0 && output == size {
            continue;
        }
        let pick = |at: usize| {
            let at = at as f32;
            let source = match &*mapping {
                "asymmetric" => at / scale,
                "align_corners" | "pytorch_half_pixel" if output == 1 => 0.0,
                "align_corners" => at * (size - 1) as f32 / (output - 1) as f32,
                "half_pixel" | "pytorch_half_pixel" => (at + 0.5) / scale - 0.5,
                "tf_half_pixel_for_nn" => (at + 0.5) / scale,
                other => return Err(unsupported!("the coordinate transformation {other:?}")),
            };
            let nearest = match &*rounding {
                _ if early && scale < 1.0 => source.ceil(),
                _ if early => source.floor(),
                "floor" => source.floor(),
                "ceil" => source.ceil(),
                "round_prefer_floor" => (source - TIE - 0.5).ceil(),
                "round_prefer_ceil" => (source + TIE).round(),
                other => return Err(unsupported!("the rounding {other:?}")),
            };
            Ok(Pick::At((nearest as usize).min(size - 1)))
        };
        let picks = (0..shape::count(&[output])?).map(pick).collect::<Result<Vec<_>>>()?;
        result = select::take(&result, axis, &picks)?;
    }
    Ok(result)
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
