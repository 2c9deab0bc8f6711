//! Comparisons, logic and `Where`.
//!
//! A choice that depends on the input is read only in a few known forms. In general the branch not
//! taken may have no value, which would rule out an input on which the model runs.

use taut_core::{Activation, Function};

use super::activation::mapped;
use super::arithmetic::{Pairs, product, signed_sum};
use super::extremum::extremum;
use crate::onnx::builder::{Builder, Comparison};
use crate::onnx::call::Call;
use crate::onnx::fault::{Result, ensure, invalid, unsupported};
use crate::onnx::shape;
use crate::onnx::tensor::Cell::{self, Integer, Real};
use crate::onnx::tensor::{Tensor, Type};

const ZERO: Cell = Real(0.0);

/// Whether each pair of elements of two constants passes `test`.
fn fold(left: &Tensor, right: &Tensor, test: impl Fn(Cell, Cell) -> bool) -> Result<Tensor> {
    let known = left.is_constant() && right.is_constant();
    ensure!(known, unsupported!("this operator on values that depend on the input"));
    let Pairs { shape, cells, .. } = Pairs::of(left, right)?;
    let cells = cells.into_iter().map(|(a, b)| Integer(test(a, b).into()));
    Tensor::new(Type::Bool, shape, cells.collect())
}

pub fn equal(call: &Call) -> Result<Tensor> {
    fold(call.input(0)?, call.input(1)?, |a, b| a == b)
}

pub fn not(call: &Call) -> Result<Tensor> {
    fold(call.input(0)?, call.input(0)?, |a, _| a == Integer(0))
}

pub fn and(call: &Call) -> Result<Tensor> {
    fold(call.input(0)?, call.input(1)?, |a, b| a != Integer(0) && b != Integer(0))
}

pub fn or(call: &Call) -> Result<Tensor> {
    fold(call.input(0)?, call.input(1)?, |a, b| a != Integer(0) || b != Integer(0))
}

pub fn greater(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    exceeds(builder, call.input(0)?, call.input(1)?, false)
}

pub fn greater_or_equal(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    exceeds(builder, call.input(0)?, call.input(1)?, true)
}

pub fn less(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    exceeds(builder, call.input(1)?, call.input(0)?, false)
}

pub fn less_or_equal(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    exceeds(builder, call.input(1)?, call.input(0)?, true)
}

fn exceeds(builder: &mut Builder, left: &Tensor, right: &Tensor, at_ties: bool) -> Result<Tensor> {
    if left.is_constant() && right.is_constant() {
        return fold(left, right, |a, b| match (a, b) {
            (Real(a), Real(b)) if a > b => true,
            (Integer(a), Integer(b)) if a > b => true,
            _ => at_ties && a == b,
        });
    }
    let Pairs { shape, cells, .. } = Pairs::of(left, right)?;
    let comparison = |sides| Comparison { sides, holds_at_ties: at_ties };
    builder.compare(cells.into_iter().map(comparison).collect(), shape)
}

/// `Where`.
pub fn choose(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let (condition, yes, no) = (call.input(0)?, call.input(1)?, call.input(2)?);
    ensure!(condition.kind == Type::Bool, invalid!("the condition is no boolean"));
    let shape = shape::broadcast(condition.shape(), yes.shape())?;
    let Pairs { kind, shape, cells: branches } = Pairs::of(&yes.broadcast(&shape)?, no)?;
    let condition = condition.broadcast(&shape)?;
    if condition.is_constant() {
        let choices = condition.integers()?.into_iter().zip(branches);
        let cells = choices.map(|(holds, (yes, no))| if holds != 0 { yes } else { no }).collect();
        return Tensor::new(kind, shape, cells);
    }
    let refusal = || {
        unsupported!("a choice that depends on the input and is no maximum, minimum or leaky ReLU")
    };
    let compared: Option<Vec<_>> =
        condition.cells()?.iter().map(|&it| builder.compared(it)).collect();
    let comparisons = compared.ok_or_else(refusal)?;
    let is_softplus = |(comparison, &(yes, no)): (&Comparison, &(Cell, Cell))| {
        let argument = builder.argument(no, Activation::Function(Function::Softplus));
        let is_of_yes = argument.and_then(|it| builder.ratio(it, yes)) == Some(1.0);
        is_of_yes && comparison.sides.0 == yes && !comparison.holds_at_ties
    };
    if comparisons.iter().zip(&branches).all(is_softplus) {
        let thresholds = comparisons.iter().map(|it| it.sides.1).collect();
        return switch(builder, &Tensor::new(kind, shape, thresholds)?, yes, no);
    }
    // In the other forms the branches agree at a tie, so it does not matter which is taken.
    let compared: Vec<_> = comparisons.iter().map(|it| it.sides).collect();
    let choices = || compared.iter().zip(&branches);
    let takes_greater = compared == branches;
    if takes_greater || choices().all(|(&(a, b), &branches)| branches == (b, a)) {
        return extremum(builder, &[yes.broadcast(&shape)?, no.broadcast(&shape)?], takes_greater);
    }
    let leaky = |(&compared, &(yes, no))| {
        let (argument, above, below) = match compared {
            (argument, ZERO) => (argument, yes, no),
            (ZERO, argument) => (argument, no, yes),
            _ => return None,
        };
        let slope = builder.ratio(below, argument).filter(|_| above == argument)?;
        Some((argument, Activation::Relu { slope }))
    };
    let (arguments, kinds) = choices().map(leaky).collect::<Option<_>>().ok_or_else(refusal)?;
    builder.activate(&Tensor::new(kind, shape, arguments)?, kinds)
}

/// `values` where they exceed `thresholds`, and elsewhere `others`. Both have a value everywhere.
fn switch(
    builder: &mut Builder,
    thresholds: &Tensor,
    values: &Tensor,
    others: &Tensor,
) -> Result<Tensor> {
    let excesses = signed_sum(builder, values, -1, thresholds)?;
    let signs = mapped(builder, &excesses, Function::Sign)?;
    let above = builder.activate(&signs, vec![Activation::RELU; signs.len()])?;
    let jumps = signed_sum(builder, values, -1, others)?;
    let taken = product(builder, &above, &jumps)?;
    signed_sum(builder, others, 1, &taken)
}
