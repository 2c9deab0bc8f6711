//! Layers as an ONNX model of `Gemm`, `Conv`, `PRelu` and the like.

use std::io::{self, Write};

use taut_core::Head;

use super::file::{FLOAT, OnnxFile, declaration, integer, sizes};
use crate::layers::{Layer, LayerOp, Linear, Model, Slopes, Window};
use crate::onnx::proto::Attribute;

/// Writes `model` in `float32`, for batches of any size.
pub fn write_layers(model: &Model, out: impl Write) -> io::Result<()> {
    let mut file = OnnxFile::default();
    let mut names = vec![model.names[0].clone()];
    for layer in &model.layers {
        names.push(file.layer(layer, model.shape(layer.source), &names));
    }
    let mut result = names.pop().expect("there is an input");
    match model.head {
        Some(Head::Softmax) => result = file.node("Softmax", &[&result], &[]),
        Some(Head::LogSoftmax) => result = file.node("LogSoftmax", &[&result], &[]),
        None => {}
    }
    let batched = |name, value| declaration(name, FLOAT, &[&[0], model.shape(value)].concat());
    let [input, output] = &model.names;
    file.finish(batched(input, 0), batched(output, model.layers.len()), &result, out)
}

impl OnnxFile {
    /// `read` is the shape of the layer's source, and `names` those of the values so far.
    fn layer(&mut self, layer: &Layer, read: &[usize], names: &[String]) -> String {
        let (source, shape) = (names[layer.source].as_str(), &layer.shape[..]);
        let size: usize = read.iter().product();
        match &layer.op {
            LayerOp::Linear(Linear { weights, bias, window: None, .. }) => {
                let flat = self.reshape(source, read, &[size]);
                let weights = self.singles(&[bias.len(), size], weights);
                let inputs = [&*flat, &weights, &self.singles(&[bias.len()], bias)];
                let product = self.node("Gemm", &inputs, &[integer("transB", 1)]);
                self.reshape(&product, &[bias.len()], shape)
            }
            LayerOp::Linear(Linear { weights, bias, window: Some(window), groups }) => {
                let [rows, columns] = window.kernel;
                let kernels = self.singles(&[bias.len(), read[0] / groups, rows, columns], weights);
                let inputs = [source, &kernels, &self.singles(&[bias.len()], bias)];
                self.node("Conv", &inputs, &attributes(window, [integer("group", *groups as i64)]))
            }
            LayerOp::Rectify(Slopes::Fixed(0.0)) => self.node("Relu", &[source], &[]),
            &LayerOp::Rectify(Slopes::Fixed(float)) => {
                let alpha = Attribute { float, kind: Attribute::FLOAT, ..integer("alpha", 0) };
                self.node("LeakyRelu", &[source], &[alpha])
            }
            LayerOp::Rectify(Slopes::Learned(slopes)) => self.with("PRelu", source, shape, slopes),
            LayerOp::Add(other) => self.node("Add", &[source, &names[*other]], &[]),
            LayerOp::Scale(factors, shifts) => {
                let mut result = source.to_owned();
                for (operator, values, neutral) in [("Mul", factors, 1.0), ("Add", shifts, 0.0)] {
                    if values.iter().any(|&value| value != neutral) {
                        result = self.with(operator, &result, shape, values);
                    }
                }
                result
            }
            LayerOp::MaxPool(window) => self.node("MaxPool", &[source], &attributes(window, [])),
            LayerOp::AveragePool(window, counts_padding) => {
                let counted = integer("count_include_pad", (*counts_padding).into());
                self.node("AveragePool", &[source], &attributes(window, [counted]))
            }
            LayerOp::Reshape => self.reshape(source, read, shape),
            LayerOp::Select(places) => {
                let mut flat = self.reshape(source, read, &[size]);
                if places.contains(&None) {
                    let one_zero = self.integers(&[4], [0, 0, 0, 1]);
                    flat = self.node("Pad", &[&flat, &one_zero], &[]);
                }
                let places = places.iter().map(|place| place.unwrap_or(size) as i64);
                let places = self.integers(shape, places);
                self.node("Gather", &[&flat, &places], &[integer("axis", 1)])
            }
        }
    }

    fn reshape(&mut self, source: &str, from: &[usize], to: &[usize]) -> String {
        match to {
            _ if from == to => source.to_owned(),
            [_] => self.node("Flatten", &[source], &[]),
            _ => {
                let shape = [-1].into_iter().chain(to.iter().map(|&size| size as i64));
                let shape = self.integers(&[to.len() + 1], shape);
                self.node("Reshape", &[source, &shape], &[])
            }
        }
    }

    fn with(&mut self, operator: &str, source: &str, shape: &[usize], values: &[f32]) -> String {
        let values = self.singles(shape, values);
        self.node(operator, &[source, &values], &[])
    }

    fn singles(&mut self, shape: &[usize], values: &[f32]) -> String {
        self.constant(shape, FLOAT, values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }
}

fn attributes<const N: usize>(window: &Window, others: [Attribute; N]) -> Vec<Attribute> {
    let own = [
        sizes("kernel_shape", &window.kernel),
        sizes("strides", &window.strides),
        sizes("pads", window.pads.as_flattened()),
    ];
    let dilations = (window.dilations != [1, 1]).then(|| sizes("dilations", &window.dilations));
    own.into_iter().chain(dilations).chain(others).collect()
}
