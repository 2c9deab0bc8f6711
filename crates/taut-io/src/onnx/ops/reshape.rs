//! Operators that keep the elements in their order.

use crate::onnx::call::{Call, required};
use crate::onnx::fault::{Result, ensure, invalid, unsupported};
use crate::onnx::shape;
use crate::onnx::tensor::Tensor;

pub fn identity(call: &Call) -> Result<Tensor> {
    call.input(0).cloned()
}

pub fn dropout(call: &Call) -> Result<Tensor> {
    let training = call.optional(2).map(Tensor::integers).transpose()?;
    ensure!(!training.is_some_and(|mode| mode.contains(&1)), unsupported!("training mode"));
    identity(call)
}

pub fn flatten(call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    let axis = match call.integer("axis")?.unwrap_or(1) {
        axis if axis == input.rank() as i64 => input.rank(),
        axis => shape::position(axis, input.rank(), "axis")?,
    };
    let (outer, inner) = input.shape().split_at(axis);
    input.reshaped(vec![outer.iter().product(), inner.iter().product()])
}

pub fn reshape(call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    let asked = required(call.list("shape", 1)?, "the shape")?;
    let zero_copies = !call.flag("allowzero", false)?;
    let mismatch = || invalid!("the shape {:?} cannot become {asked:?}", input.shape());
    let open = asked.iter().position(|&size| size == -1);
    let size = |(axis, &size): (usize, &i64)| match size {
        0 if zero_copies => input.shape().get(axis).copied(),
        _ if Some(axis) == open => Some(1),
        _ => usize::try_from(size).ok(),
    };
    let shape: Option<Vec<usize>> = asked.iter().enumerate().map(size).collect();
    let mut shape = shape.ok_or_else(mismatch)?;
    if let Some(open) = open {
        shape[open] = input.len().checked_div(shape::count(&shape)?).ok_or_else(mismatch)?;
    }
    ensure!(shape::count(&shape)? == input.len(), mismatch());
    input.reshaped(shape)
}

pub fn squeeze(call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    let axes = shape::axes(&call.list("axes", 1)?.unwrap_or_default(), input.rank())?;
    let mut shape = Vec::new();
    for (axis, &size) in input.shape().iter().enumerate() {
        if axes.contains(&axis) {
            ensure!(size == 1, invalid!("axis {axis} has size {size}, not 1"));
        } else if size != 1 || !axes.is_empty() {
            shape.push(size);
        }
    }
    input.reshaped(shape)
}

pub fn unsqueeze(call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    let axes = required(call.list("axes", 1)?, "the list of axes")?;
    let rank = input.rank() + axes.len();
    shape::count(&vec![1; rank])?;
    let mut axes = shape::axes(&axes, rank)?;
    axes.sort_unstable();
    let mut shape = input.shape().to_vec();
    axes.into_iter().for_each(|axis| shape.insert(axis, 1));
    input.reshaped(shape)
}
