//! Normalisation, as it runs in inference.

use taut_core::{Function, Matrix};

use super::activation::mapped;
use super::arithmetic;
use super::reduce::Reduction;
use crate::onnx::builder::Builder;
use crate::onnx::call::{Call, required};
use crate::onnx::fault::{Result, ensure, invalid, unsupported};
use crate::onnx::tensor::{Tensor, Type};

pub const LAYER_ATTRIBUTES: &[&str] = &["axis", "epsilon", "stash_type"];

pub const BATCH_ATTRIBUTES: &[&str] =
    &["epsilon", "is_test", "momentum", "spatial", "training_mode"];

/// `(x - mean) / sqrt(variance + epsilon) * scale + shift`, in three nodes. The root is irrational
/// in general; it is taken in `f64`.
pub fn batch(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let has_statistics = call.node.outputs[1..].iter().any(|name| !name.is_empty());
    ensure!(!has_statistics && !call.flag("training_mode", false)?, unsupported!("training mode"));
    ensure!(call.flag("spatial", true)?, unsupported!("normalising each position apart"));
    let (input, epsilon) = (call.input(0)?, call.float("epsilon", 1e-5)?);
    let parameter = |index| per_channel(call.input(index)?, input);
    let (scales, shifts) = (parameter(1)?.reals("scale")?, parameter(2)?.reals("shift")?);
    let variances = parameter(4)?.reals("variance")?;
    let deviations: Vec<f64> = variances.iter().map(|it| (it + epsilon).sqrt()).collect();
    let positive = deviations.iter().all(|deviation| *deviation > 0.0);
    ensure!(positive, invalid!("a variance plus epsilon is not positive"));

    let centred = arithmetic::signed_sum(builder, input, -1, &parameter(3)?)?;
    let standard = builder.divide(&centred, deviations)?;
    if scales.iter().zip(&shifts).all(|pair| pair == (&1.0, &0.0)) {
        return Ok(standard);
    }
    builder.affine(&standard, Matrix::diagonal(&scales), shifts, input.shape().to_vec())
}

/// A `parameter` with an entry for each channel, spread over `input`.
fn per_channel(parameter: &Tensor, input: &Tensor) -> Result<Tensor> {
    let size = |(axis, &size)| if axis == 1 { size } else { 1 };
    parameter
        .reshaped(input.shape().iter().enumerate().map(size).collect())?
        .broadcast(input.shape())
}

/// `LayerNormalization`: the result, the means, and the reciprocals of the deviations.
pub fn layer(builder: &mut Builder, call: &Call) -> Result<Vec<Tensor>> {
    let input = call.input(0)?;
    let axes = Reduction::from_axis(call.axis(-1, input.rank())?, input);
    let [standard, means, factors] = standardise(builder, call, &axes)?;
    Ok(vec![rescale(builder, &standard, call.input(1)?, call.optional(2))?, means, factors])
}

pub fn instance(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    let (scale, shift) = (per_channel(call.input(1)?, input)?, per_channel(call.input(2)?, input)?);
    let [standard, ..] = standardise(builder, call, &Reduction::from_axis(2, input))?;
    rescale(builder, &standard, &scale, Some(&shift))
}

pub fn root_mean_square(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    let axes = Reduction::from_axis(call.axis(-1, input.rank())?, input);
    let [standard, _] = shrink(builder, call, &axes, input)?;
    rescale(builder, &standard, call.input(1)?, None)
}

/// The input with mean 0 and variance 1 along `axes`, its means, and the factors that it took.
fn standardise(builder: &mut Builder, call: &Call, axes: &Reduction) -> Result<[Tensor; 3]> {
    let means = axes.mean(builder, call.input(0)?)?;
    let centred = arithmetic::signed_sum(builder, call.input(0)?, -1, &means)?;
    let [standard, factors] = shrink(builder, call, axes, &centred)?;
    Ok([standard, means, factors])
}

/// `input` times the factors `1 / sqrt(mean(input^2) + epsilon)`, and those factors.
fn shrink(
    builder: &mut Builder,
    call: &Call,
    axes: &Reduction,
    input: &Tensor,
) -> Result<[Tensor; 2]> {
    let squares = mapped(builder, input, Function::SQUARE)?;
    let variances = axes.mean(builder, &squares)?;
    let epsilon = Tensor::scalar(input.kind, call.float("epsilon", 1e-5)?)?;
    let padded = arithmetic::signed_sum(builder, &variances, 1, &epsilon)?;
    let factors = mapped(builder, &padded, Function::Power(-0.5))?;
    Ok([arithmetic::product(builder, input, &factors)?, factors])
}

/// `input * scale + shift`.
fn rescale(
    builder: &mut Builder,
    input: &Tensor,
    scale: &Tensor,
    shift: Option<&Tensor>,
) -> Result<Tensor> {
    let scaled = arithmetic::product(builder, input, &scale.broadcast(input.shape())?)?;
    match shift {
        Some(shift) => {
            arithmetic::signed_sum(builder, &scaled, 1, &shift.broadcast(input.shape())?)
        }
        None => Ok(scaled),
    }
}

/// `(x - offset) * scale` in `float32`, as scikit-learn's scalers are exported.
pub fn scaler(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let list = |name: &str| {
        let values = required(call.floats(name)?, name)?;
        let cells = values.iter().map(|&value| Type::Float32.real(value.into()));
        Tensor::new(Type::Float32, vec![values.len()], cells.collect::<Result<_>>()?)
    };
    let centred = arithmetic::signed_sum(builder, call.input(0)?, -1, &list("offset")?)?;
    rescale(builder, &centred, &list("scale")?, None)
}
