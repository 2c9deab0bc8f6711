//! Arithmetic on each element, with broadcasting.
//!
//! Two constants are folded in their own type, as a runtime would. For `float32` the result is
//! computed in `f64` and rounded again, which for one such operation equals rounding once.

use taut_core::{Activation, Function};

use super::activation;
use crate::onnx::builder::Builder;
use crate::onnx::call::Call;
use crate::onnx::fault::{Result, ensure, invalid, unsupported};
use crate::onnx::shape;
use crate::onnx::tensor::Cell::{self, Integer, Real, Variable};
use crate::onnx::tensor::{Tensor, Type};

/// The elements of two tensors of one type, paired up by broadcasting.
pub struct Pairs {
    pub kind: Type,
    pub shape: Vec<usize>,
    pub cells: Vec<(Cell, Cell)>,
}

impl Pairs {
    pub fn of(left: &Tensor, right: &Tensor) -> Result<Self> {
        let kind = left.common_type(right)?;
        let shape = shape::broadcast(left.shape(), right.shape())?;
        let (left, right) = (left.broadcast(&shape)?, right.broadcast(&shape)?);
        let cells = left.cells()?.iter().copied().zip(right.cells()?.iter().copied()).collect();
        Ok(Self { kind, shape, cells })
    }

    /// The tensor with the sum of `terms(left, right)` for each pair.
    fn sums<const N: usize>(
        self,
        builder: &mut Builder,
        terms: impl Fn(Cell, Cell) -> Result<[(f64, Cell); N]>,
    ) -> Result<Tensor> {
        let rows = self.cells.into_iter().map(|(left, right)| terms(left, right));
        builder.sums(self.kind, self.shape, &rows.collect::<Result<Vec<_>>>()?)
    }
}

/// `left + sign * right`.
pub fn signed_sum(
    builder: &mut Builder,
    left: &Tensor,
    sign: i8,
    right: &Tensor,
) -> Result<Tensor> {
    let pairs = Pairs::of(left, right)?;
    let kind = pairs.kind;
    pairs.sums(builder, |left, right| {
        let folded = match (left, right) {
            (Real(a), Real(b)) => kind.real(a + f64::from(sign) * b)?,
            (Integer(a), Integer(b)) => {
                kind.integer(i128::from(a) + i128::from(sign) * i128::from(b))?
            }
            _ => return Ok([(1.0, left), (sign.into(), right)]),
        };
        Ok([(1.0, folded), (0.0, Real(0.0))])
    })
}

/// `left * right`.
pub fn product(builder: &mut Builder, left: &Tensor, right: &Tensor) -> Result<Tensor> {
    let mut pairs = Pairs::of(left, right)?;
    let kind = pairs.kind;
    let variables = |pair: &(Cell, Cell)| match *pair {
        (Variable(a, i), Variable(b, j)) => Some([(a, i), (b, j)]),
        _ => None,
    };
    let factors: Vec<_> = pairs.cells.iter().filter_map(variables).collect();
    if !factors.is_empty() {
        let open = pairs.cells.iter_mut().filter(|pair| variables(pair).is_some());
        open.zip(builder.products(&factors)?).for_each(|(pair, cell)| *pair = (Real(1.0), cell));
    }
    pairs.sums(builder, |left, right| match (left, right) {
        (Real(a), Real(b)) => Ok([(1.0, kind.real(a * b)?)]),
        (Integer(a), Integer(b)) => Ok([(1.0, kind.integer(i128::from(a) * i128::from(b))?)]),
        (Real(factor), cell) | (cell, Real(factor)) => Ok([(factor, cell)]),
        _ => unreachable!("the types match, and no pair of variables is left"),
    })
}

pub fn add(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    signed_sum(builder, call.input(0)?, 1, call.input(1)?)
}

pub fn sub(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    signed_sum(builder, call.input(0)?, -1, call.input(1)?)
}

pub fn mul(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    product(builder, call.input(0)?, call.input(1)?)
}

/// `factor * input`, for floats.
pub fn scaled(builder: &mut Builder, input: &Tensor, factor: f64) -> Result<Tensor> {
    product(builder, input, &Tensor::scalar(input.kind, factor)?)
}

pub fn sum(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let add = |total: Tensor, at| signed_sum(builder, &total, 1, call.input(at)?);
    (1..call.inputs.len()).try_fold(call.input(0)?.clone(), add)
}

pub fn mean(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let sums = sum(builder, call)?;
    builder.divide(&sums, vec![call.inputs.len() as f64; shape::count(sums.shape())?])
}

pub fn neg(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    negated(builder, call.input(0)?)
}

/// `-input`.
pub fn negated(builder: &mut Builder, input: &Tensor) -> Result<Tensor> {
    product(builder, input, &Tensor::new(input.kind, vec![], vec![input.kind.integer(-1)?])?)
}

pub fn div(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    quotient(builder, call.input(0)?, call.input(1)?)
}

/// `left / right`.
pub fn quotient(builder: &mut Builder, left: &Tensor, right: &Tensor) -> Result<Tensor> {
    let kind = left.common_type(right)?;
    if !right.is_constant() {
        let reciprocals = activation::mapped(builder, right, Function::Power(-1.0))?;
        return product(builder, left, &reciprocals);
    }
    let shape = shape::broadcast(left.shape(), right.shape())?;
    let (left, right) = (left.broadcast(&shape)?, right.broadcast(&shape)?);
    if kind.precision().is_ok() {
        return builder.divide(&left, right.reals("divisor")?);
    }
    let quotients = left.integers()?.into_iter().zip(right.integers()?).map(|(a, b)| {
        ensure!(b != 0, invalid!("a divisor is zero"));
        kind.integer(i128::from(a) / i128::from(b))
    });
    Tensor::new(kind, shape, quotients.collect::<Result<_>>()?)
}

pub fn pow(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let (bases, exponents) = (call.input(0)?, call.input(1)?);
    if bases.is_constant() && !exponents.is_constant() {
        return exponential(builder, bases, exponents);
    }
    let shape = shape::broadcast(bases.shape(), exponents.shape())?;
    let power = |cell: &Cell| match *cell {
        Real(1.0) | Integer(1) => Ok(Activation::IDENTITY),
        Real(exponent) => Ok(Activation::Function(Function::Power(exponent))),
        Integer(exponent) => Ok(Activation::Function(Function::Power(exponent as f64))),
        Variable(..) => {
            Err(unsupported!("a power whose base and exponent both depend on the input"))
        }
    };
    let kinds = exponents.broadcast(&shape)?.cells()?.iter().map(power).collect::<Result<_>>()?;
    builder.activate(&bases.broadcast(&shape)?, kinds)
}

/// `exp(exponents * ln(bases))`. The logarithm is irrational, so it is a node and not a weight.
fn exponential(builder: &mut Builder, bases: &Tensor, exponents: &Tensor) -> Result<Tensor> {
    let positive = bases.reals("base")?.iter().all(|base| *base > 0.0);
    ensure!(positive, unsupported!("a variable power of a base that is not positive"));
    let bases = builder.pinned(bases)?;
    let logarithms = activation::mapped(builder, &bases, Function::Log)?;
    let arguments = product(builder, exponents, &logarithms)?;
    activation::mapped(builder, &arguments, Function::Exp)
}
