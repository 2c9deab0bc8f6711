//! Operators whose results are known before the input is.

use super::arithmetic::Pairs;
use crate::onnx::call::{Call, required};
use crate::onnx::fault::{Result, ensure, invalid, unsupported};
use crate::onnx::shape;
use crate::onnx::tensor::Cell::{self, Integer, Real, Variable};
use crate::onnx::tensor::{Tensor, Type};
use crate::onnx::weights::Packed;

/// The attributes in which a `Constant` node may hold its value.
pub const FORMS: &[&str] = &["value", "value_float", "value_floats", "value_int", "value_ints"];

pub fn constant(call: &Call) -> Result<Tensor> {
    ensure!(call.node.attributes.len() == 1, invalid!("it must have exactly one value"));
    if let Some(value) = call.any_float("value_float")? {
        Tensor::from_packed(Type::Float32, vec![], Packed::from_singles(&[value]))
    } else if let Some(values) = call.floats("value_floats")? {
        Tensor::from_packed(Type::Float32, vec![values.len()], Packed::from_singles(values))
    } else if let Some(value) = call.integer("value_int")? {
        Tensor::new(Type::Int64, vec![], vec![Integer(value)])
    } else if let Some(values) = call.integers("value_ints")? {
        Tensor::from_integers(values)
    } else {
        required(call.tensor("value")?, "the value")
    }
}

pub fn of_shape(call: &Call) -> Result<Tensor> {
    let value = match call.tensor("value")? {
        Some(value) => value.reshaped(vec![])?,
        None => Tensor::new(Type::Float32, vec![], vec![Real(0.0)])?,
    };
    value.broadcast(&shape::sizes(&call.input(0)?.integers()?)?)
}

pub fn shape(call: &Call) -> Result<Tensor> {
    let shape = call.input(0)?.shape();
    let rank = shape.len() as i64;
    let clamp = |axis: i64| if axis < 0 { axis + rank } else { axis }.clamp(0, rank) as usize;
    let axes = call.integer("start")?.map_or(0, clamp)..clamp(call.integer("end")?.unwrap_or(rank));
    Tensor::from_integers(axes.map(|axis| shape[axis] as i64))
}

pub fn cast(call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    let kind = Type::from_code(required(call.integer("to")?, "the type")?)?;
    if kind == input.kind {
        return Ok(input.clone());
    }
    let convert = |cell: &Cell| match (*cell, kind) {
        (Variable(..), _) => {
            Err(unsupported!("a change of type in a value that depends on the input"))
        }
        (Integer(value), _) => kind.integer(value.into()),
        (Real(value), Type::Float32 | Type::Float64) => kind.real(value),
        (Real(value), Type::Bool) => Ok(Integer((value != 0.0).into())),
        (Real(value), Type::Int32 | Type::Int64) => kind.integer(value as i128),
    };
    let cells = input.cells()?.iter().map(convert).collect::<Result<_>>()?;
    Tensor::new(kind, input.shape().to_vec(), cells)
}

pub fn equal(call: &Call) -> Result<Tensor> {
    let (left, right) = (call.input(0)?, call.input(1)?);
    let known = left.is_constant() && right.is_constant();
    ensure!(known, unsupported!("a comparison of values that depend on the input"));
    let Pairs { shape, cells, .. } = Pairs::of(left, right)?;
    Tensor::new(Type::Bool, shape, cells.iter().map(|(a, b)| Integer((a == b).into())).collect())
}

pub fn range(call: &Call) -> Result<Tensor> {
    let first = call.input(0)?;
    let scalar = |index| -> Result<Cell> {
        first.common_type(call.input(index)?)?;
        Ok(call.input(index)?.reshaped(vec![])?.cells()?[0])
    };
    let kind = first.kind;
    let cells: Result<Vec<Cell>> = match (scalar(0)?, scalar(1)?, scalar(2)?) {
        (_, _, Integer(0) | Real(0.0)) => Err(invalid!("the step is zero")),
        (Integer(start), Integer(limit), Integer(step)) => {
            let (start, limit, step) = (i128::from(start), i128::from(limit), i128::from(step));
            let steps = ((limit - start + step - step.signum()) / step).max(0);
            let count = shape::count(&[steps.try_into().unwrap_or(usize::MAX)])?;
            (0..count).map(|at| kind.integer(start + at as i128 * step)).collect()
        }
        (Real(start), Real(limit), Real(step)) => {
            let count = shape::count(&[((limit - start) / step).ceil() as usize])?;
            let precision = kind.precision()?;
            // Runtimes add the step over and over, rounding each time.
            let values = std::iter::successors(Some(start), |it| Some(precision.round(it + step)));
            values.take(count).map(|value| kind.real(value)).collect()
        }
        _ => Err(unsupported!("a range that depends on the input")),
    };
    let cells = cells?;
    Tensor::new(kind, vec![cells.len()], cells)
}
