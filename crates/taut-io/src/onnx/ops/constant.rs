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

pub fn size(call: &Call) -> Result<Tensor> {
    Tensor::from_integers([call.input(0)?.len() as i64])?.reshaped(vec![])
}

pub fn cast(call: &Call) -> Result<Tensor> {
    converted(call.input(0)?, Type::from_code(required(call.integer("to")?, "the type")?)?)
}

pub fn cast_like(call: &Call) -> Result<Tensor> {
    converted(call.input(0)?, call.input(1)?.kind)
}

/// `input` in the type `kind`. A float that depends on the input only changes its label; the
/// builder refuses it if a run would have to round it.
pub fn converted(input: &Tensor, kind: Type) -> Result<Tensor> {
    let widens = matches!(
        (input.kind, kind),
        (Type::Float16 | Type::BFloat16, Type::Float32 | Type::Float64)
            | (Type::Float32, Type::Float64)
    );
    if widens || kind == input.kind {
        let mut same = input.clone();
        same.kind = kind;
        return Ok(same);
    }
    let between_floats = input.kind.precision().and(kind.precision()).is_ok();
    let convert = |cell: &Cell| match (*cell, kind) {
        (Variable(..), _) if between_floats => Ok(*cell),
        (Variable(..), _) => {
            Err(unsupported!("a cast from {:?} to {kind:?} that depends on the input", input.kind))
        }
        (Integer(value), _) => kind.integer(value.into()),
        (Real(value), Type::Bool) => Ok(Integer((value != 0.0).into())),
        (Real(value), Type::Int32 | Type::Int64) => kind.integer(value as i128),
        (Real(value), _) => kind.real(value),
    };
    let cells = input.cells()?.iter().map(convert).collect::<Result<_>>()?;
    Tensor::new(kind, input.shape().to_vec(), cells)
}

/// `Mod`. The result has the sign of the divisor, or with `fmod` that of the dividend.
pub fn remainder(call: &Call) -> Result<Tensor> {
    let Pairs { kind, shape, cells } = Pairs::of(call.input(0)?, call.input(1)?)?;
    let floors = !call.flag("fmod", false)?;
    let remainder = |pair| match pair {
        (_, Integer(0) | Real(0.0)) => Err(invalid!("a divisor is zero")),
        (Integer(a), Integer(b)) => {
            let (rest, b) = (i128::from(a) % i128::from(b), i128::from(b));
            kind.integer(if floors && rest * b < 0 { rest + b } else { rest })
        }
        (Real(a), Real(b)) => {
            kind.real(if floors && a % b * b.signum() < 0.0 { a % b + b } else { a % b })
        }
        _ => Err(unsupported!("a remainder that depends on the input")),
    };
    Tensor::new(kind, shape, cells.into_iter().map(remainder).collect::<Result<_>>()?)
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
