//! Maxima, minima and clipping.

use taut_core::{Activation, Interval};

use super::arithmetic::negated;
use crate::onnx::builder::Builder;
use crate::onnx::call::Call;
use crate::onnx::fault::{Problem, Result, ensure, invalid, unsupported};
use crate::onnx::shape;
use crate::onnx::tensor::Tensor;
use crate::onnx::window::{self, Window};

#[rustfmt::skip]
pub const POOL_ATTRIBUTES: &[&str] = &[
    "auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "storage_order", "strides",
];

pub fn max_pool(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let indexes = call.node.outputs.iter().skip(1).any(|name| call.usage.reads(name) > 0);
    ensure!(!indexes, unsupported!("the output Indices"));
    let input = call.input(0)?;
    let (batch, channels, spatial) = window::split_image(input.shape())?;
    let window = Window::pooling(call, spatial)?;
    builder.spend(shape::product([batch, channels, window.most_taps()]))?;

    let taps = window.taps();
    ensure!(!taps.iter().any(Vec::is_empty), invalid!("a window covers nothing but padding"));
    let groups = (0..input.len()).step_by(shape::count(spatial)?).flat_map(|start| {
        taps.iter().map(move |taps| taps.iter().map(|tap| start + tap.input).collect())
    });
    let shape = [vec![batch, channels], window.output()].concat();
    shape::count(&shape)?;
    pool(builder, call, groups.collect(), shape)
}

pub fn global_max_pool(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    let (batch, channels, spatial) = window::split_image(input.shape())?;
    let plane = shape::count(spatial)?;
    let groups = (0..input.len()).step_by(plane).map(|start| (start..start + plane).collect());
    pool(builder, call, groups.collect(), [vec![batch, channels], vec![1; spatial.len()]].concat())
}

/// The greatest of each group of the input's elements.
///
/// A ReLU keeps order, so it may follow the pooling, where it has fewer elements.
fn pool(
    builder: &mut Builder,
    call: &Call,
    groups: Vec<Vec<usize>>,
    shape: Vec<usize>,
) -> Result<Tensor> {
    let input = call.input(0)?;
    let swaps = call.usage.reads(&call.node.inputs[0]) == 1 && groups.len() < input.len();
    match builder.before_relu(input)?.filter(|_| swaps) {
        Some(arguments) => {
            let greatest = builder.maximum(&arguments, groups, shape)?;
            builder.activate(&greatest, vec![Activation::RELU; greatest.len()])
        }
        None => builder.maximum(input, groups, shape),
    }
}

pub fn clip(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    let upper = limit(call, "max", 2)?.unwrap_or(f64::INFINITY);
    // Where the limits cross, the standard makes every element the upper one.
    let lower = limit(call, "min", 1)?.unwrap_or(f64::NEG_INFINITY).min(upper);
    builder.clip(input, vec![Interval::new(lower, upper); shape::count(input.shape())?])
}

/// A limit that is the attribute `name` in early operator sets and input `index` in later.
fn limit(call: &Call, name: &str, index: usize) -> Result<Option<f64>> {
    let limit = match (call.any_float(name)?, call.optional(index)) {
        (Some(_), Some(_)) => return Err(invalid!("{name} is both an attribute and an input")),
        (attribute, None) => attribute.map(f64::from),
        (None, Some(limit)) => {
            limit.common_type(call.input(0)?)?;
            Some(limit.reshaped(vec![])?.limits()?[0])
        }
    };
    ensure!(!limit.is_some_and(f64::is_nan), Problem::NotFinite);
    Ok(limit)
}

pub fn max(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    extremum(builder, &operands(call)?, true)
}

pub fn min(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    extremum(builder, &operands(call)?, false)
}

/// The inputs of `call`; at least one.
fn operands(call: &Call) -> Result<Vec<Tensor>> {
    (0..call.inputs.len().max(1)).map(|at| call.input(at).cloned()).collect()
}

/// The least element of `input` in each of `groups`.
pub fn minimum(
    builder: &mut Builder,
    input: &Tensor,
    groups: Vec<Vec<usize>>,
    shape: Vec<usize>,
) -> Result<Tensor> {
    let opposites = negated(builder, input)?;
    let greatest = builder.maximum(&opposites, groups, shape)?;
    negated(builder, &greatest)
}

/// The greatest or the least of the inputs, element by element. The constants among them make one
/// limit, to which the extremum of the others is clipped.
pub fn extremum(builder: &mut Builder, inputs: &[Tensor], greatest: bool) -> Result<Tensor> {
    let first = &inputs[0];
    let shape = inputs.iter().try_fold(Vec::new(), |shape, input| {
        input.common_type(first)?.precision()?;
        shape::broadcast(&shape, input.shape())
    })?;
    let size = shape::count(&shape)?;
    builder.spend(shape::product([size, inputs.len()]))?;

    let (mut ranges, mut cells) = (vec![Interval::ALL; size], Vec::new());
    let rival = inputs.iter().position(|input| !input.is_constant()).unwrap_or(0);
    for (at, input) in inputs.iter().enumerate() {
        let spread = input.broadcast(&shape)?;
        if at == rival || !input.is_constant() {
            shape::count(&[cells.len() + size])?;
            cells.extend_from_slice(&spread.cells()?);
            continue;
        }
        for (range, limit) in ranges.iter_mut().zip(spread.reals("operand")?) {
            match greatest {
                true => range.lower = range.lower.max(limit),
                false => range.upper = range.upper.min(limit),
            }
        }
    }
    let rivals = Tensor::new(first.kind, vec![cells.len()], cells)?;
    let groups = (0..size).map(|at| (at..rivals.len()).step_by(size).collect()).collect();
    let winners = if rivals.len() == size {
        rivals.reshaped(shape)?
    } else if greatest {
        builder.maximum(&rivals, groups, shape)?
    } else {
        minimum(builder, &rivals, groups, shape)?
    };
    builder.clip(&winners, ranges)
}
