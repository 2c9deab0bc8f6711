//! Finding and lowering operators.

mod activation;
mod arithmetic;
mod compare;
mod constant;
mod convolution;
mod extremum;
mod normalise;
mod pad;
mod pool;
mod product;
mod reduce;
mod reshape;
mod resize;
mod select;
mod softmax;
pub(super) mod table;

use taut_core::Function;

use super::builder::{self, Builder};
use super::call::Call;
use super::fault::{Result, ensure, invalid, unsupported};
use super::proto;
use super::tensor::{Tensor, Type};

/// How an operator is lowered.
#[derive(Clone, Copy)]
pub enum Operator {
    /// It yields a tensor and never needs a node.
    Free(fn(&Call) -> Result<Tensor>),
    /// It yields several tensors and never needs a node.
    Parts(fn(&Call) -> Result<Vec<Tensor>>),
    /// It yields a tensor by arithmetic.
    Nodes(fn(&mut Builder, &Call) -> Result<Tensor>),
    /// Likewise, and it also folds integer constants.
    Whole(fn(&mut Builder, &Call) -> Result<Tensor>),
    /// It yields several tensors by arithmetic.
    Several(fn(&mut Builder, &Call) -> Result<Vec<Tensor>>),
    /// It applies a function to each element.
    Map(Function),
}

/// The operator of `node`, if all that the node says is understood.
pub fn find(node: &proto::Node) -> Result<Operator> {
    let is_standard = proto::is_standard(&node.domain);
    let is_named = |name: &str| match name.rsplit_once('.') {
        Some(parts) => parts == (&node.domain, &node.operator),
        None => is_standard && name == node.operator,
    };
    let mut entries = table::TABLE.iter().flat_map(|group| group.1);
    let &(name, operator, inputs, attributes) =
        entries.find(|entry| is_named(entry.0)).ok_or_else(|| match is_standard {
            true => unsupported!("this operator"),
            false => unsupported!("this operator of the domain {:?}", node.domain),
        })?;
    ensure!(node.inputs.len() <= inputs, invalid!("it has more than {inputs} inputs"));
    for (at, proto::Attribute { name, .. }) in node.attributes.iter().enumerate() {
        // The earliest operator sets allow this hint about memory on any node.
        let known = attributes.contains(&name.as_str()) || name == "consumed_inputs";
        ensure!(known, unsupported!("the attribute {name:?}"));
        let repeated = node.attributes[..at].iter().any(|earlier| earlier.name == *name);
        ensure!(!repeated, invalid!("the attribute {name} is given twice"));
    }
    // Resizing does no arithmetic unless a mode asks for it.
    let picks = |it: &proto::Attribute| it.name != "mode" || it.text == "nearest";
    if matches!(name, "Resize" | "Upsample") && node.attributes.iter().all(picks) {
        return Ok(Operator::Free(resize::nearest));
    }
    Ok(operator)
}

impl Operator {
    /// The results of `call`, in the order of the node's outputs.
    pub fn lower(self, builder: &mut Builder, call: &Call) -> Result<Vec<Tensor>> {
        let computes = !matches!(self, Self::Free(_) | Self::Parts(_));
        for (at, input) in call.inputs.iter().enumerate() {
            let is_condition = at == 0 && call.node.operator == "Where";
            if let Some(input) = input.filter(|_| computes && !is_condition) {
                ensure!(input.kind.half().is_none(), builder::foreign(input.kind));
                builder.check_operand(input)?;
            }
        }
        match self {
            Self::Free(lower) => Ok(vec![lower(call)?]),
            Self::Parts(lower) => lower(call),
            Self::Whole(lower) if call.input(0)?.kind.is_integer() => {
                Ok(vec![through_floats(lower, builder, call)?])
            }
            Self::Nodes(lower) | Self::Whole(lower) => Ok(vec![lower(builder, call)?]),
            Self::Several(lower) => lower(builder, call),
            Self::Map(function) => Ok(vec![activation::mapped(builder, call.input(0)?, function)?]),
        }
    }
}

/// Folds integer constants as `float64`, in the range where that is exact.
fn through_floats(
    lower: fn(&mut Builder, &Call) -> Result<Tensor>,
    builder: &mut Builder,
    call: &Call,
) -> Result<Tensor> {
    let exact = |floats: Tensor| {
        let fit = floats.reals("operand")?.iter().all(|value| value.abs() < 2f64.powi(53));
        ensure!(fit, unsupported!("this operator on integers of more than 53 bits"));
        Ok(floats)
    };
    // The second input of a reduction lists axes.
    let operands = if call.node.operator.starts_with("Reduce") { 1 } else { call.inputs.len() };
    let widen = |input: &Tensor| exact(constant::converted(input, Type::Float64)?);
    let floats = call.inputs[..operands].iter().map(|input| input.map(widen).transpose());
    let floats = floats.collect::<Result<Vec<_>>>()?;
    let inputs = floats.iter().map(Option::as_ref).chain(call.inputs[operands..].iter().copied());
    let result = lower(builder, &Call { inputs: inputs.collect(), ..*call })?;
    constant::converted(&exact(result)?, call.input(0)?.kind)
}
