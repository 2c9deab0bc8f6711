//! Operators that pick, repeat and reorder elements, of constants and of views alike.

use ndarray::{Axis, Slice};

use crate::onnx::call::{Call, required};
use crate::onnx::fault::{Result, ensure, invalid};
use crate::onnx::shape;
use crate::onnx::tensor::{Cell, Tensor};

/// What [`take`] puts at one position along its axis.
#[derive(Clone, Copy)]
pub enum Pick {
    /// The input's slice at this position.
    At(usize),
    /// This cell all over.
    Fill(Cell),
}

/// The tensor that holds `picks` along `axis`, and is like `input` along the others.
pub fn take(call: &Call, input: &Tensor, axis: usize, picks: &[Pick]) -> Result<Tensor> {
    let mut shape = input.shape().to_vec();
    let size = std::mem::replace(&mut shape[axis], picks.len());
    let mut result = Vec::with_capacity(shape::count(&shape)?);
    // The next axis may shrink this again, so the operator's result does not tell its cost.
    call.store.budget.spend(shape::span(&shape))?;
    let inner: usize = shape[axis + 1..].iter().product();
    let cells = input.cells()?;
    for outer in 0..shape[..axis].iter().product() {
        for pick in picks {
            match *pick {
                Pick::At(at) => {
                    result.extend_from_slice(&cells[(outer * size + at) * inner..][..inner])
                }
                Pick::Fill(filler) => result.resize(result.len() + inner, filler),
            }
        }
    }
    Tensor::new(input.kind, shape, result)
}

pub fn gather(call: &Call) -> Result<Tensor> {
    let (input, indices) = (call.input(0)?, call.input(1)?);
    let axis = call.axis(0, input.rank())?;
    let pick = |index| shape::position(index, input.shape()[axis], "index").map(Pick::At);
    let picks = indices.integers()?.into_iter().map(pick).collect::<Result<Vec<_>>>()?;
    let shape = [&input.shape()[..axis], indices.shape(), &input.shape()[axis + 1..]].concat();
    take(call, input, axis, &picks)?.reshaped(shape)
}

pub fn slice(call: &Call) -> Result<Tensor> {
    let mut result = call.input(0)?.clone();
    shape::count(result.shape())?;
    let starts = required(call.list("starts", 1)?, "the list of starts")?;
    let ends = required(call.list("ends", 2)?, "the list of ends")?;
    let axes = call.list("axes", 3)?.unwrap_or_else(|| (0..starts.len() as i64).collect());
    let steps = call.list("steps", 4)?.unwrap_or_else(|| vec![1; starts.len()]);
    let agree = [ends.len(), axes.len(), steps.len()] == [starts.len(); 3];
    ensure!(agree, invalid!("the starts, ends, axes and steps differ in number"));
    for (at, axis) in shape::axes(&axes, result.rank())?.into_iter().enumerate() {
        let size = result.shape()[axis] as i64;
        let [start, end] = [starts[at], ends[at]].map(|it| if it < 0 { it + size } else { it });
        let stride = usize::try_from(steps[at].unsigned_abs()).unwrap_or(usize::MAX);
        let pick = |position: i64| Pick::At(position as usize);
        let picks: Vec<_> = match steps[at] {
            0 => return Err(invalid!("a step is zero")),
            1.. => (start.max(0)..end.min(size)).step_by(stride).map(pick).collect(),
            _ => {
                let positions = end.clamp(-1, size) + 1..=start.max(0).min(size - 1);
                positions.rev().step_by(stride).map(pick).collect()
            }
        };
        result = take(call, &result, axis, &picks)?;
    }
    Ok(result)
}

pub fn split(call: &Call) -> Result<Vec<Tensor>> {
    let input = call.input(0)?;
    let axis = call.axis(0, input.rank())?;
    let (size, parts) = (input.shape()[axis], call.node.outputs.len());
    let counted = call.integer("num_outputs")?;
    ensure!(counted.is_none_or(|count| count == parts as i64), invalid!("num_outputs is wrong"));
    let sizes = match call.list("split", 1)? {
        Some(sizes) => shape::sizes(&sizes)?,
        // Only a split by `num_outputs` may leave the last part short.
        None if counted.is_some() => {
            let each = size.div_ceil(parts);
            (0..parts).map(|part| size.saturating_sub(part * each).min(each)).collect()
        }
        None => vec![size / parts; parts],
    };
    let total = sizes.iter().copied().fold(0, usize::saturating_add);
    let fits = sizes.len() == parts && total == size;
    ensure!(fits, invalid!("{size} elements cannot be split into {parts} parts of {sizes:?}"));
    let array = input.array()?;
    let mut end = 0;
    let part = |size| {
        end += size;
        Tensor::from_array(input.kind, array.slice_axis(Axis(axis), Slice::from(end - size..end)))
    };
    sizes.into_iter().map(part).collect()
}

pub fn concat(call: &Call) -> Result<Tensor> {
    let first = call.input(0)?;
    let axis = required(call.integer("axis")?, "the axis")?;
    let axis = shape::position(axis, first.rank(), "axis")?;
    let mut shape = first.shape().to_vec();
    shape[axis] = 0;
    let mut arrays = Vec::new();
    for index in 0..call.inputs.len() {
        let part = call.input(index)?;
        first.common_type(part)?;
        let (a, b) = (first.shape(), part.shape());
        let fits = a.len() == b.len() && (0..a.len()).all(|at| at == axis || a[at] == b[at]);
        ensure!(fits, invalid!("the shapes {a:?} and {b:?} cannot be joined along axis {axis}"));
        shape[axis] += b[axis];
        shape::count(&shape)?;
        arrays.push(part.array()?);
    }
    let views: Vec<_> = arrays.iter().map(|array| array.view()).collect();
    let joined = ndarray::concatenate(Axis(axis), &views).map_err(|error| invalid!("{error}"))?;
    Tensor::from_array(first.kind, joined.view())
}

pub fn transpose(call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    let order = match call.integers("perm")? {
        Some(order) => shape::axes(&order, input.rank())?,
        None => (0..input.rank()).rev().collect(),
    };
    let shape = input.shape();
    ensure!(order.len() == input.rank(), invalid!("{order:?} does not reorder {shape:?}"));
    Tensor::from_array(input.kind, input.array()?.view().permuted_axes(order))
}

pub fn expand(call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    let asked = shape::sizes(&call.input(1)?.integers()?)?;
    input.broadcast(&shape::broadcast(input.shape(), &asked)?)
}

pub fn tile(call: &Call) -> Result<Tensor> {
    let mut result = call.input(0)?.clone();
    let repeats = shape::sizes(&call.input(1)?.integers()?)?;
    ensure!(repeats.len() == result.rank(), invalid!("{repeats:?} is not a count for each axis"));
    for (axis, count) in repeats.into_iter().enumerate() {
        if count == 1 {
            continue;
        }
        let size = result.shape()[axis];
        let picks = (0..size).map(Pick::At).cycle().take(shape::count(&[size, count])?);
        result = take(call, &result, axis, &picks.collect::<Vec<_>>())?;
    }
    Ok(result)
}

/// `Trilu`.
pub fn triangle(call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    let &[.., rows, columns] = input.shape() else { return Err(invalid!("it takes matrices")) };
    let diagonal = match call.optional(1) {
        Some(diagonal) => diagonal.reshaped(vec![])?.integers()?[0],
        None => 0,
    };
    let (upper, zero) = (call.flag("upper", true)?, input.kind.integer(0)?);
    let keep = |(at, &cell): (usize, &Cell)| {
        let own = (at % columns) as i64 - (at / columns % rows) as i64;
        if own == diagonal || (own > diagonal) == upper { cell } else { zero }
    };
    let cells = input.cells()?.iter().enumerate().map(keep).collect();
    Tensor::new(input.kind, input.shape().to_vec(), cells)
}
