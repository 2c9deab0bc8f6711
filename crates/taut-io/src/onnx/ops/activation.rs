//! Non-linear functions of each element.

use taut_core::{Activation, Function, Interval, Matrix};

use super::arithmetic::{self, negated};
use crate::onnx::builder::Builder;
use crate::onnx::call::Call;
use crate::onnx::fault::{Result, unsupported};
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

pub fn sign(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    mapped(builder, call.input(0)?, Function::Sign)
}

pub fn ceil(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let opposites = negated(builder, call.input(0)?)?;
    let floors = mapped(builder, &opposites, Function::Floor)?;
    negated(builder, &floors)
}

pub fn gelu(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let function = match &*call.text("approximate", "none")? {
        "none" => Function::Gelu,
        "tanh" => Function::GeluTanh,
        other => return Err(unsupported!("the approximation {other:?}")),
    };
    mapped(builder, call.input(0)?, function)
}

pub fn elu(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    mapped(builder, call.input(0)?, Function::Elu(call.float("alpha", 1.0)?))
}

pub fn selu(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let elu = mapped(builder, call.input(0)?, Function::Elu(call.float("alpha", 1.673_263_2)?))?;
    arithmetic::scaled(builder, &elu, call.float("gamma", 1.050_701)?)
}

/// `x * sigmoid(alpha * x)`, which is `silu(alpha * x) / alpha`.
pub fn swish(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let (input, alpha) = (call.input(0)?, call.float("alpha", 1.0)?);
    if alpha == 0.0 {
        return arithmetic::scaled(builder, input, 0.5);
    }
    let arguments = arithmetic::scaled(builder, input, alpha)?;
    let results = mapped(builder, &arguments, Function::Silu)?;
    builder.divide(&results, vec![alpha; results.len()])
}

pub fn hard_sigmoid(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    let size = shape::count(input.shape())?;
    let slopes = Matrix::diagonal(&vec![call.float("alpha", 0.2)?; size]);
    let offsets = vec![call.float("beta", 0.5)?; size];
    let lines = builder.affine(input, slopes, offsets, input.shape().to_vec())?;
    builder.clip(&lines, vec![Interval::new(0.0, 1.0); size])
}
