//! Batch normalisation, as it runs in inference.

use taut_core::Matrix;

use super::arithmetic;
use crate::onnx::builder::Builder;
use crate::onnx::call::Call;
use crate::onnx::fault::{Result, ensure, invalid, unsupported};
use crate::onnx::tensor::Tensor;

pub const ATTRIBUTES: &[&str] = &["epsilon", "is_test", "momentum", "spatial", "training_mode"];

/// `(x - mean) / sqrt(variance + epsilon) * scale + shift`, in three nodes. The root is irrational
/// in general; it is the one constant that the reader computes, and is taken in `f64`.
pub fn batch_normalisation(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let has_statistics = call.node.outputs[1..].iter().any(|name| !name.is_empty());
    ensure!(!has_statistics && !call.flag("training_mode", false)?, unsupported!("training mode"));
    ensure!(call.flag("spatial", true)?, unsupported!("normalising each position apart"));
    let (input, epsilon) = (call.input(0)?, call.float("epsilon", 1e-5)?);
    let mut per_channel = vec![1; input.rank()];
    if let Some(channels) = input.shape().get(1) {
        per_channel[1] = *channels;
    }
    let parameter =
        |index| call.input(index)?.reshaped(per_channel.clone())?.broadcast(input.shape());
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
