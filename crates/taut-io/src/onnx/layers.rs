//! An ONNX model as layers that can be trained.
//!
//! The verifier's reader runs alongside. It checks each node, folds constants, and knows every
//! shape and where a rearrangement puts each element.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use taut_core::Head;

use super::call::{Call, required};
use super::fault::{Faults, Result, ensure, unsupported};
use super::ops::{self, Operator};
use super::stored::Store;
use super::tensor::{Cell, Tensor};
use super::usage::Usage;
use super::{Scope, decode, order, proto, signature};
use crate::layers::{LayerOp, Linear, Model, Slopes, Window};
use crate::{Error, ErrorKind, source};

/// The shape of the input of the ONNX model at `path`, if it is one and has just one input.
pub fn read_input_shape(path: &Path) -> Option<Vec<usize>> {
    let graph = decode::model(source::read(path).ok()?).ok()?.graph?;
    Some(signature(only_input(&graph)?).ok()?.1)
}

/// Reads an ONNX model of dense, convolutional, pooling and residual layers with rectifiers.
/// Batch normalisation is folded into the layer before it.
pub fn read_layers(path: &Path) -> std::result::Result<Model, Error> {
    let bytes = source::read(path)?;
    let read = || -> std::result::Result<Model, ErrorKind> {
        // This reports every fault of the model at once, in the verifier's words.
        super::parse(bytes.clone(), path)?;
        let file = decode::model(bytes).expect("it has been parsed");
        let standard = file.operator_sets.iter().filter(|set| proto::is_standard(&set.domain));
        let opset = standard.map(|set| set.version).max().unwrap_or_default();
        Ok(translate(&file.graph.unwrap_or_default(), opset, Store::new(path))?)
    };
    read().map_err(|kind| Error::new(path, kind))
}

fn only_input(graph: &proto::Graph) -> Option<&proto::ValueInfo> {
    let given: HashSet<&String> = graph.initializers.iter().map(|stored| &stored.name).collect();
    let mut inputs = graph.inputs.iter().filter(|input| !given.contains(&input.name));
    inputs.next().filter(|_| inputs.next().is_none())
}

fn translate(graph: &proto::Graph, opset: i64, store: Store) -> std::result::Result<Model, Faults> {
    let whole = |problem| Faults::one("the graph", problem);
    let (Some(input), [output]) = (only_input(graph), &graph.outputs[..]) else {
        return Err(whole(unsupported!("training with several inputs or outputs")));
    };
    let order = order::needed_nodes(graph)?;
    let mut scope =
        Scope { tensors: HashMap::new(), opset, store, usage: Usage::of(graph, &order) };
    let mut builder = scope.declare_inputs(graph)?;
    scope.declare_initializers(graph);

    let mut model = Model::new(sample_shape(&signature(input).map_err(whole)?.1));
    model.names = [input.name.clone(), output.name.clone()];
    let mut values = HashMap::from([(input.name.as_str(), 0)]);
    for index in order {
        let node = &graph.nodes[index];
        let mut step = || -> Result<Vec<Tensor>> {
            let results = required(scope.run(&mut builder, node)?, "an input")?;
            if !results.iter().all(Tensor::is_constant) {
                let inputs = node.inputs.iter().map(|name| scope.get(name).ok().flatten());
                let call = Call {
                    node,
                    inputs: inputs.collect(),
                    opset,
                    store: &scope.store,
                    usage: &scope.usage,
                };
                // A layer has a dense copy of its constants.
                builder.spend(call.inputs.iter().flatten().map(|input| input.len()).sum())?;
                let read = node.inputs.iter().enumerate();
                let read = read.filter_map(|(at, name)| Some((at, *values.get(name.as_str())?)));
                let read: Vec<(usize, usize)> = read.collect();
                let value = append(&mut model, &call, &read, &results[0])?;
                values.insert(&node.outputs[0], value);
            }
            Ok(results)
        };
        let results = step().map_err(|it| Faults::one(order::describe(graph, index), it))?;
        let names = node.outputs.iter().map(String::as_str);
        scope.tensors.extend(names.zip(results.into_iter().map(Some)));
    }
    Ok(model)
}

/// Adds the node of `call` to `model`, and returns its value. `read` pairs each input that is no
/// constant with its value.
fn append(
    model: &mut Model,
    call: &Call,
    read: &[(usize, usize)],
    result: &Tensor,
) -> Result<usize> {
    let refusal = || unsupported!("training through this use of the operator");
    let &(at, source) = read.first().filter(|_| model.head.is_none()).ok_or_else(refusal)?;
    let (input, shape) = (call.input(at)?, sample_shape(result.shape()));
    ensure!(input.len() > 0 && result.len() > 0, unsupported!("training with an empty tensor"));
    let constant = |index| singles(&call.input(index)?.broadcast(result.shape())?);
    let same = |value: f32| vec![value; result.len()];
    let is_elementwise = model.shape(source) == shape;
    let op = match (call.node.operator.as_str(), at, read.len()) {
        ("Relu", ..) => LayerOp::Rectify(Slopes::Fixed(0.0)),
        ("LeakyRelu", ..) => LayerOp::Rectify(Slopes::Fixed(call.float("alpha", 0.01)? as f32)),
        ("PRelu", 0, 1) => LayerOp::Rectify(Slopes::Learned(constant(1)?)),
        ("Add", _, 2) if model.shape(read[1].1) == shape && is_elementwise => {
            LayerOp::Add(read[1].1)
        }
        ("Add", _, 1) if is_elementwise => LayerOp::Scale(same(1.0), constant(1 - at)?),
        ("Mul", _, 1) if is_elementwise => LayerOp::Scale(constant(1 - at)?, same(0.0)),
        ("Sub", 1, 1) if is_elementwise => LayerOp::Scale(same(-1.0), constant(0)?),
        ("Sub", 0, 1) if is_elementwise => LayerOp::Scale(same(1.0), map(constant(1)?, |it| -it)),
        ("Div", 0, 1) if is_elementwise => LayerOp::Scale(map(constant(1)?, f32::recip), same(0.0)),
        ("BatchNormalization", 0, 1) if input.shape()[0] == 1 => batch_normalisation(call, result)?,
        ("Gemm" | "MatMul", 0 | 1, 1) => LayerOp::Linear(dense(call, at, result)?),
        ("Conv", 0, 1) => {
            let kernels = call.input(1)?;
            let bias = call.optional(2).map_or(Ok(vec![0.0; shape[0]]), singles)?;
            let window = Some(window(call, &kernels.shape()[2..], result)?);
            let groups = call.integer("group")?.unwrap_or(1) as usize;
            LayerOp::Linear(Linear { weights: singles(kernels)?, bias, window, groups })
        }
        ("MaxPool", ..) => LayerOp::MaxPool(window(call, &sizes(call, "kernel_shape")?, result)?),
        ("AveragePool", ..) => {
            let counts_padding = call.flag("count_include_pad", false)?;
            ensure!(!(counts_padding && call.flag("ceil_mode", false)?), refusal());
            let window = window(call, &sizes(call, "kernel_shape")?, result)?;
            LayerOp::AveragePool(window, counts_padding)
        }
        ("GlobalAveragePool" | "ReduceMean", 0, 1) => {
            let &[1, channels, height, width] = input.shape() else { return Err(refusal()) };
            let mut axes = map(call.list("axes", 1)?.unwrap_or(vec![2, 3]), |it| it.rem_euclid(4));
            axes.sort_unstable();
            ensure!(axes == [2, 3] && result.len() == channels, refusal());
            let window = Window { kernel: [height, width], ..Window::square(1, 1, 0) };
            let mean = model.push(LayerOp::AveragePool(window, true), source, vec![channels, 1, 1]);
            return Ok(model.push(LayerOp::Reshape, mean, shape));
        }
        (name @ ("Softmax" | "LogSoftmax"), ..) if shape.len() == 1 => {
            model.head = Some(if name == "Softmax" { Head::Softmax } else { Head::LogSoftmax });
            return Ok(source);
        }
        (.., 1) if matches!(ops::find(call.node)?, Operator::Free(_)) => {
            rearrangement(input, result)?.ok_or_else(refusal)?
        }
        _ => return Err(refusal()),
    };
    if let (LayerOp::Scale(factors, shifts), Some(layer)) = (&op, source.checked_sub(1))
        && let LayerOp::Linear(linear) = &mut model.layers[layer].op
        && call.usage.reads(&call.node.inputs[at]) == 1
        && fold(linear, factors, shifts)
    {
        return Ok(source);
    }
    Ok(model.push(op, source, shape))
}

/// A product of the one vector at input `at` with a constant matrix.
fn dense(call: &Call, at: usize, result: &Tensor) -> Result<Linear> {
    let (matrix, inputs, outputs) = (call.input(1 - at)?, call.input(at)?.len(), result.len());
    let is_one_vector = matrix.rank() == 2 && matrix.len() == inputs * outputs;
    ensure!(is_one_vector, unsupported!("training a product with several vectors"));
    let by_rows =
        if at == 0 { call.flag("transB", false)? } else { !call.flag("transA", false)? };
    let (stored, alpha) = (singles(matrix)?, call.float("alpha", 1.0)? as f32);
    let place = |at: usize| if by_rows { at } else { at % inputs * outputs + at / inputs };
    let weights = (0..stored.len()).map(|at| alpha * stored[place(at)]).collect();
    let beta = call.float("beta", 1.0)? as f32;
    let bias = match call.optional(2) {
        Some(bias) => map(singles(&bias.broadcast(result.shape())?)?, |it| beta * it),
        None => vec![0.0; outputs],
    };
    Ok(Linear { weights, bias, window: None, groups: 1 })
}

/// The window of `call`, with all its padding made explicit.
fn window(call: &Call, kernel: &[usize], result: &Tensor) -> Result<Window> {
    let (&[1, _, height, width], &[rows, columns]) = (call.input(0)?.shape(), kernel) else {
        return Err(unsupported!("training a window on anything but one two-dimensional image"));
    };
    let pair = |name, first: usize, default| {
        let given = sizes(call, name)?;
        Ok([first, first + 1].map(|at| given.get(at).copied().unwrap_or(default)))
    };
    let mut window = Window {
        kernel: [rows, columns],
        strides: pair("strides", 0, 1)?,
        dilations: pair("dilations", 0, 1)?,
        pads: [pair("pads", 0, 0)?, pair("pads", 2, 0)?],
    };
    for (axis, size) in [height, width].into_iter().enumerate() {
        let covered = (result.shape()[2 + axis] - 1) * window.strides[axis] + window.reach(axis);
        let needed = covered.saturating_sub(size);
        let before = match &*call.text("auto_pad", "NOTSET")? {
            "SAME_UPPER" => needed / 2,
            "SAME_LOWER" => needed.div_ceil(2),
            _ => window.pads[0][axis],
        };
        window.pads[0][axis] = before;
        window.pads[1][axis] = window.pads[1][axis].max(needed.saturating_sub(before));
    }
    Ok(window)
}

fn batch_normalisation(call: &Call, result: &Tensor) -> Result<LayerOp> {
    let [scales, shifts, means, variances] = [1, 2, 3, 4].map(|at| singles(call.input(at)?));
    let (scales, shifts, means, variances) = (scales?, shifts?, means?, variances?);
    let epsilon = call.float("epsilon", 1e-5)? as f32;
    let element = |at: usize| {
        let channel = at / (result.len() / scales.len());
        let factor = scales[channel] / (variances[channel] + epsilon).sqrt();
        (factor, shifts[channel] - factor * means[channel])
    };
    let (factors, shifts) = (0..result.len()).map(element).unzip();
    Ok(LayerOp::Scale(factors, shifts))
}

/// Applies `factors` and `shifts` to `linear`, if they are the same all over each channel.
fn fold(linear: &mut Linear, factors: &[f32], shifts: &[f32]) -> bool {
    let (channels, places) = (linear.bias.len(), factors.len() / linear.bias.len());
    let mut planes = factors.chunks(places).chain(shifts.chunks(places));
    if !planes.all(|plane| plane.iter().all(|value| *value == plane[0])) {
        return false;
    }
    let width = linear.weights.len() / channels;
    for (channel, row) in linear.weights.chunks_mut(width).enumerate() {
        let factor = factors[channel * places];
        row.iter_mut().for_each(|weight| *weight *= factor);
        linear.bias[channel] = factor * linear.bias[channel] + shifts[channel * places];
    }
    true
}

/// How `result` takes its elements from `input`, unless it holds constants other than zero.
fn rearrangement(input: &Tensor, result: &Tensor) -> Result<Option<LayerOp>> {
    let (before, after) = (input.cells()?, result.cells()?);
    if before == after {
        return Ok(Some(LayerOp::Reshape));
    }
    let key = |cell: &Cell| match *cell {
        Cell::Variable(node, index) => Some((node, index)),
        _ => None,
    };
    let places: HashMap<_, usize> = before.iter().map(key).zip(0..).collect();
    let place = |cell: &Cell| match key(cell) {
        None => (*cell == Cell::Real(0.0)).then_some(None),
        variable => places.get(&variable).copied().map(Some),
    };
    Ok(after.iter().map(place).collect::<Option<_>>().map(LayerOp::Select))
}

fn sample_shape(shape: &[usize]) -> Vec<usize> {
    match shape {
        [] => vec![1],
        [1, rest @ ..] if !rest.is_empty() => rest.to_vec(),
        _ => shape.to_vec(),
    }
}

fn sizes(call: &Call, name: &str) -> Result<Vec<usize>> {
    Ok(map(call.integers(name)?.unwrap_or_default(), |size| size as usize))
}

fn singles(tensor: &Tensor) -> Result<Vec<f32>> {
    Ok(map(tensor.reals("weight")?, |value| value as f32))
}

fn map<A, B>(values: Vec<A>, change: impl Fn(A) -> B) -> Vec<B> {
    values.into_iter().map(change).collect()
}
