//! Padding, which only picks elements and so is a view.

use super::select::{self, Pick};
use crate::onnx::call::{Call, required};
use crate::onnx::fault::{Result, ensure, invalid, unsupported};
use crate::onnx::shape;
use crate::onnx::tensor::Tensor;

/// The axes in `listed`, or else all.
pub fn axes_or_all(listed: Option<Vec<i64>>, rank: usize) -> Result<Vec<usize>> {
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
        result = select::take(call, &result, axis, &picks)?;
    }
    Ok(result)
}
