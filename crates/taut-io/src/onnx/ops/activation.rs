//! Non-linear functions of each element.

use taut_core::{Activation, Function};

use crate::onnx::builder::Builder;
use crate::onnx::call::Call;
use crate::onnx::fault::Result;
use crate::onnx::shape;
use crate::onnx::tensor::Tensor;

fn uniform(builder: &mut Builder, call: &Call, kind: Activation) -> Result<Tensor> {
    let input = call.input(0)?;
    builder.activate(input, vec![kind; shape::count(input.shape())?])
}

/// `function` of each element of `input`.
pub fn mapped(builder: &mut Builder, input: &Tensor, function: Function) -> Result<Tensor> {
    builder.activate(input, vec![Activation::Function(function); shape::count(input.shape())?])
}

pub fn relu(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    uniform(builder, call, Activation::RELU)
}

pub fn abs(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    uniform(builder, call, Activation::Relu { slope: -1.0 })
}

pub fn sigmoid(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    uniform(builder, call, Activation::Sigmoid)
}

pub fn tanh(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    uniform(builder, call, Activation::Tanh)
}

pub fn leaky_relu(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    uniform(builder, call, Activation::Relu { slope: call.float("alpha", 0.01)? })
}

pub fn prelu(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let (input, mut slopes) = (call.input(0)?, call.input(1)?.clone());
    input.common_type(&slopes)?;
    // Before broadcasting came to this operator, a list of slopes ran along the channels.
    if call.opset < 7 && slopes.rank() == 1 && input.rank() > 2 {
        slopes = slopes.reshaped([vec![slopes.len()], vec![1; input.rank() - 2]].concat())?;
    }
    let slopes = slopes.broadcast(input.shape())?.reals("slope")?;
    builder.activate(input, slopes.into_iter().map(|slope| Activation::Relu { slope }).collect())
}
