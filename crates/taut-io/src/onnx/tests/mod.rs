//! Models built from the protobuf messages, encoded, read back and evaluated.

mod dense;
mod extrema;
mod files;
mod functions;
mod images;
mod interface;
mod limits;
mod refusals;
mod types;
mod views;

use std::path::Path;

use prost::Message;
use taut_core::Graph;

use super::proto::{self, Attribute};
use crate::ErrorKind;

const FLOAT32: i32 = 1;
const FLOAT64: i32 = 11;

/// A model under construction. The last node's first output is the model's, unless some are named.
#[derive(Clone)]
struct Model {
    graph: proto::Graph,
    opset: i64,
    float: i32,
}

impl Model {
    /// A `float32` model with the input `x`.
    fn new(shape: &[i64]) -> Self {
        Self::of_type(FLOAT32).input("x", shape)
    }

    fn of_type(float: i32) -> Self {
        Self { graph: proto::Graph::default(), opset: 18, float }
    }

    fn opset(self, opset: i64) -> Self {
        Self { opset, ..self }
    }

    fn input(mut self, name: &str, shape: &[i64]) -> Self {
        let dimensions = shape.iter().map(|&size| proto::Dimension { size }).collect();
        let shape = Some(proto::Shape { dimensions });
        let tensor = Some(proto::TensorType { element_type: self.float, shape });
        let kind = Some(proto::ValueType { tensor });
        self.graph.inputs.push(proto::ValueInfo { name: name.into(), kind });
        self
    }

    fn output(mut self, name: &str) -> Self {
        self.graph.outputs.push(proto::ValueInfo { name: name.into(), kind: None });
        self
    }

    fn stored(mut self, name: &str, shape: &[i64], tensor: proto::Tensor) -> Self {
        let tensor = proto::Tensor { name: name.into(), dimensions: shape.into(), ..tensor };
        self.graph.initializers.push(tensor);
        self
    }

    fn floats(self, name: &str, shape: &[i64], values: &[f64]) -> Self {
        let element_type = self.float;
        let raw_data = match element_type {
            FLOAT32 => values.iter().flat_map(|&value| (value as f32).to_le_bytes()).collect(),
            _ => values.iter().flat_map(|value| value.to_le_bytes()).collect(),
        };
        self.stored(name, shape, proto::Tensor { element_type, raw_data, ..Default::default() })
    }

    fn integers(self, name: &str, values: &[i64]) -> Self {
        let int64_data = values.into();
        let tensor = proto::Tensor { element_type: 7, int64_data, ..Default::default() };
        self.stored(name, &[values.len() as i64], tensor)
    }

    /// Appends a node written as `outputs = Operator inputs`, with `_` for an input left out.
    fn node(mut self, text: &str) -> Self {
        let (outputs, call) = text.split_once(" = ").unwrap();
        let names = |text: &str| text.split(' ').map(|name| name.replace('_', "")).collect();
        let mut inputs: Vec<String> = names(call);
        let operator = inputs.remove(0);
        let (name, outputs) = (outputs.into(), names(outputs));
        self.graph.nodes.push(proto::Node {
            name,
            operator,
            inputs,
            outputs,
            ..Default::default()
        });
        self
    }

    /// Gives the last node an attribute.
    fn with(mut self, name: &str, value: impl Into<Attribute>) -> Self {
        let attribute = Attribute { name: name.into(), ..value.into() };
        self.graph.nodes.last_mut().unwrap().attributes.push(attribute);
        self
    }

    fn encode(&self) -> Vec<u8> {
        let model = match self.graph.nodes.last().filter(|_| self.graph.outputs.is_empty()) {
            Some(last) => self.clone().output(&last.outputs[0]),
            None => self.clone(),
        };
        let operator_sets = vec![proto::OperatorSet { domain: String::new(), version: self.opset }];
        proto::Model { ir_version: 7, graph: Some(model.graph), operator_sets }.encode_to_vec()
    }

    fn graph(&self) -> Graph {
        parse(self.encode()).unwrap()
    }

    /// The output for the input 1, 2, 3 and so on.
    fn on_ramp(&self) -> Vec<f64> {
        let graph = self.graph();
        graph.evaluate(&ramp(graph.inputs()))
    }

    #[track_caller]
    fn gives<const N: usize>(&self, expected: [impl Into<f64>; N]) {
        assert_eq!(self.on_ramp(), expected.map(Into::into));
    }

    #[track_caller]
    fn is_refused(&self, words: &str) {
        let message = parse(self.encode()).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

fn parse(bytes: Vec<u8>) -> Result<Graph, ErrorKind> {
    crate::seeds::keep("onnx", &bytes);
    super::parse(bytes.into(), Path::new("model.onnx"))
}

fn ramp(length: usize) -> Vec<f64> {
    (1..=length).map(|value| value as f64).collect()
}

impl From<i64> for Attribute {
    fn from(integer: i64) -> Self {
        Self { kind: Self::INTEGER, integer, ..Self::default() }
    }
}

impl From<f32> for Attribute {
    fn from(float: f32) -> Self {
        Self { kind: Self::FLOAT, float, ..Self::default() }
    }
}

impl From<&'static str> for Attribute {
    fn from(text: &'static str) -> Self {
        Self { kind: Self::TEXT, text: text.into(), ..Self::default() }
    }
}

impl<const N: usize> From<[i64; N]> for Attribute {
    fn from(integers: [i64; N]) -> Self {
        Self { kind: Self::INTEGERS, integers: integers.into(), ..Self::default() }
    }
}

impl From<proto::Tensor> for Attribute {
    fn from(tensor: proto::Tensor) -> Self {
        Self { kind: Self::TENSOR, tensor: Some(Box::new(tensor)), ..Self::default() }
    }
}
