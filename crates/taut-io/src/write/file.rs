//! An ONNX file under construction.

use std::io::{self, ErrorKind, Write};

use prost::Message;

use crate::onnx::proto;

const IR_VERSION: i64 = 7;
const OPERATOR_SET: i64 = 12;

/// ONNX's codes for element types.
pub const FLOAT: i32 = 1;
pub const DOUBLE: i32 = 11;
const INT64: i32 = 7;

/// Its methods append to the file, and return the name of the tensor that they made.
#[derive(Default)]
pub struct OnnxFile(proto::Graph);

impl OnnxFile {
    pub fn node(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: &[proto::Attribute],
    ) -> String {
        let name = format!("{operator}_{}", self.0.nodes.len());
        self.0.nodes.push(proto::Node {
            inputs: inputs.iter().map(|&input| input.into()).collect(),
            outputs: vec![name.clone()],
            name: name.clone(),
            operator: operator.into(),
            attributes: attributes.to_vec(),
            ..proto::Node::default()
        });
        name
    }

    pub fn constant(&mut self, shape: &[usize], element_type: i32, bytes: Vec<u8>) -> String {
        let name = format!("constant_{}", self.0.initializers.len());
        self.0.initializers.push(proto::Tensor {
            dimensions: shape.iter().map(|&size| size as i64).collect(),
            element_type,
            name: name.clone(),
            raw_data: bytes.into(),
            ..proto::Tensor::default()
        });
        name
    }

    pub fn integers(&mut self, shape: &[usize], values: impl IntoIterator<Item = i64>) -> String {
        self.constant(shape, INT64, values.into_iter().flat_map(i64::to_le_bytes).collect())
    }

    /// Writes the model from `input` to `output`, which is the tensor called `result` so far.
    pub fn finish(
        mut self,
        input: proto::ValueInfo,
        output: proto::ValueInfo,
        result: &str,
        mut out: impl Write,
    ) -> io::Result<()> {
        if self.0.nodes.last().is_none_or(|last| last.outputs[0] != result) {
            self.node("Identity", &[result], &[]);
        }
        self.0.nodes.last_mut().expect("there is a node").outputs = vec![output.name.clone()];
        let (name, inputs, outputs) = ("taut".into(), vec![input], vec![output]);
        let model = proto::Model {
            ir_version: IR_VERSION,
            operator_sets: vec![proto::OperatorSet {
                domain: String::new(),
                version: OPERATOR_SET,
            }],
            graph: Some(proto::Graph { name, inputs, outputs, ..self.0 }),
        };
        if i32::try_from(model.encoded_len()).is_err() {
            let reason = "the model exceeds the 2 GiB of an ONNX file";
            return Err(io::Error::new(ErrorKind::InvalidInput, reason));
        }
        out.write_all(&model.encode_to_vec())?;
        out.flush()
    }
}

/// An input or an output. A size of zero leaves that dimension open.
pub fn declaration(name: &str, element_type: i32, shape: &[usize]) -> proto::ValueInfo {
    let dimensions = shape.iter().map(|&size| proto::Dimension { size: size as i64 }).collect();
    let tensor = Some(proto::TensorType { element_type, shape: Some(proto::Shape { dimensions }) });
    proto::ValueInfo { name: name.into(), kind: Some(proto::ValueType { tensor }) }
}

pub fn integer(name: &str, integer: i64) -> proto::Attribute {
    let kind = proto::Attribute::INTEGER;
    proto::Attribute { name: name.into(), integer, kind, ..proto::Attribute::default() }
}

pub fn sizes(name: &str, sizes: &[usize]) -> proto::Attribute {
    let integers = sizes.iter().map(|&size| size as i64).collect();
    proto::Attribute { integers, kind: proto::Attribute::INTEGERS, ..integer(name, 0) }
}
