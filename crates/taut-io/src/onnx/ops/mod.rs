//! The table of operators.

mod activation;
mod arithmetic;
mod constant;
mod convolution;
mod extremum;
mod normalise;
mod pool;
mod product;
mod resample;
mod reshape;
mod select;
mod softmax;

use taut_core::Function;

use super::builder::Builder;
use super::call::Call;
use super::fault::{Result, ensure, invalid, unsupported};
use super::proto;
use super::tensor::Tensor;

/// How an operator is lowered.
#[derive(Clone, Copy)]
pub enum Operator {
    /// It yields a tensor and never needs a node.
    Free(fn(&Call) -> Result<Tensor>),
    /// It yields several tensors and never needs a node.
    Parts(fn(&Call) -> Result<Vec<Tensor>>),
    /// It yields a tensor by arithmetic.
    Nodes(fn(&mut Builder, &Call) -> Result<Tensor>),
    /// It applies a function to each element.
    Map(Function),
}

/// The operator called `name`, the most inputs it takes, and the attributes that it understands
/// or that cannot change its result.
#[rustfmt::skip]
fn entry(name: &str) -> Option<(Operator, usize, &'static [&'static str])> {
    use Operator::{Free, Map, Nodes, Parts};
    Some(match name {
        "Abs" => (Nodes(activation::abs), 1, &[]),
        "Add" => (Nodes(arithmetic::add), 2, &["broadcast"]),
        "AveragePool" => (Nodes(pool::average_pool), 1, pool::AVERAGE_ATTRIBUTES),
        "BatchNormalization" => (Nodes(normalise::batch_normalisation), 5, normalise::ATTRIBUTES),
        "Cast" => (Free(constant::cast), 1, &["to", "saturate"]),
        "Clip" => (Nodes(extremum::clip), 3, &["min", "max"]),
        "Concat" => (Free(select::concat), usize::MAX, &["axis"]),
        "Constant" => (Free(constant::constant), 0, constant::FORMS),
        "ConstantOfShape" => (Free(constant::of_shape), 1, &["value"]),
        "Conv" => (Nodes(convolution::conv), 3, convolution::ATTRIBUTES),
        "ConvTranspose" => (Nodes(convolution::transposed), 3, convolution::TRANSPOSED_ATTRIBUTES),
        "Div" => (Nodes(arithmetic::div), 2, &["broadcast"]),
        "Dropout" => (Free(reshape::dropout), 3, &["ratio", "seed", "is_test"]),
        "Equal" => (Free(constant::equal), 2, &["broadcast"]),
        "Expand" => (Free(select::expand), 2, &[]),
        "Flatten" => (Free(reshape::flatten), 1, &["axis"]),
        "Gather" => (Free(select::gather), 2, &["axis"]),
        "Gemm" => (Nodes(product::gemm), 3, &["alpha", "beta", "transA", "transB", "broadcast"]),
        "GlobalAveragePool" => (Nodes(pool::global_average_pool), 1, &[]),
        "GlobalMaxPool" => (Nodes(extremum::global_max_pool), 1, &[]),
        "Identity" => (Free(reshape::identity), 1, &[]),
        "LeakyRelu" => (Nodes(activation::leaky_relu), 1, &["alpha"]),
        "LogSoftmax" => (Nodes(softmax::log_softmax), 1, &["axis"]),
        "MatMul" => (Nodes(product::matmul), 2, &[]),
        "Max" => (Nodes(extremum::max), usize::MAX, &[]),
        "MaxPool" => (Nodes(extremum::max_pool), 1, extremum::POOL_ATTRIBUTES),
        "Min" => (Nodes(extremum::min), usize::MAX, &[]),
        "Mul" => (Nodes(arithmetic::mul), 2, &["broadcast"]),
        "Neg" => (Nodes(arithmetic::neg), 1, &[]),
        "PRelu" => (Nodes(activation::prelu), 2, &[]),
        "Pad" => (Free(resample::pad), 4, &["mode", "pads", "paddings", "value"]),
        "Range" => (Free(constant::range), 3, &[]),
        "ReduceMean" => (Nodes(pool::reduce_mean), 2, pool::REDUCE_ATTRIBUTES),
        "ReduceSum" => (Nodes(pool::reduce_sum), 2, pool::REDUCE_ATTRIBUTES),
        "Relu" => (Nodes(activation::relu), 1, &[]),
        "Reshape" => (Free(reshape::reshape), 2, &["shape", "allowzero"]),
        "Resize" => (Free(resample::resize), 4, resample::RESIZE_ATTRIBUTES),
        "Shape" => (Free(constant::shape), 1, &["start", "end"]),
        "Sigmoid" => (Nodes(activation::sigmoid), 1, &[]),
        "Slice" => (Free(select::slice), 5, &["starts", "ends", "axes"]),
        "Softmax" => (Nodes(softmax::softmax), 1, &["axis"]),
        "Split" => (Parts(select::split), 2, &["axis", "split", "num_outputs"]),
        "Squeeze" => (Free(reshape::squeeze), 2, &["axes"]),
        "Sub" => (Nodes(arithmetic::sub), 2, &["broadcast"]),
        "Tanh" => (Nodes(activation::tanh), 1, &[]),
        "Transpose" => (Free(select::transpose), 1, &["perm"]),
        "Unsqueeze" => (Free(reshape::unsqueeze), 2, &["axes"]),
        "Upsample" => (Free(resample::resize), 2, &["mode", "scales"]),
        "Where" => (Free(select::choose), 3, &[]),
        "Cos" => (Map(Function::Cos), 1, &[]),
        "Sin" => (Map(Function::Sin), 1, &[]),
        "Exp" => (Map(Function::Exp), 1, &[]),
        "Log" => (Map(Function::Log), 1, &[]),
        "Erf" => (Map(Function::Erf), 1, &[]),
        "Sign" => (Map(Function::Sign), 1, &[]),
        "Floor" => (Map(Function::Floor), 1, &[]),
        "Softplus" => (Map(Function::Softplus), 1, &[]),
        "HardSwish" => (Map(Function::HardSwish), 1, &[]),
        "Pow" => (Nodes(arithmetic::pow), 2, &[]),
        "Reciprocal" => (Map(Function::Power(-1.0)), 1, &[]),
        "Sqrt" => (Map(Function::Power(0.5)), 1, &[]),
        _ => return None,
    })
}

/// The operator of `node`, if all that the node says is understood.
pub fn find(node: &proto::Node) -> Result<Operator> {
    ensure!(proto::is_standard(&node.domain), unsupported!("the domain {:?}", node.domain));
    let (operator, inputs, attributes) =
        entry(&node.operator).ok_or_else(|| unsupported!("this operator"))?;
    ensure!(node.inputs.len() <= inputs, invalid!("it has more than {inputs} inputs"));
    for (at, proto::Attribute { name, .. }) in node.attributes.iter().enumerate() {
        // The earliest operator sets allow this hint about memory on any node.
        let known = attributes.contains(&name.as_str()) || name == "consumed_inputs";
        ensure!(known, unsupported!("the attribute {name:?}"));
        let repeated = node.attributes[..at].iter().any(|earlier| earlier.name == *name);
        ensure!(!repeated, invalid!("the attribute {name} is given twice"));
    }
    Ok(operator)
}

impl Operator {
    /// The results of `call`, in the order of the node's outputs.
    pub fn lower(self, builder: &mut Builder, call: &Call) -> Result<Vec<Tensor>> {
        match self {
            Self::Free(lower) => Ok(vec![lower(call)?]),
            Self::Parts(lower) => lower(call),
            Self::Nodes(lower) => Ok(vec![lower(builder, call)?]),
            Self::Map(function) => Ok(vec![activation::mapped(builder, call.input(0)?, function)?]),
        }
    }
}
