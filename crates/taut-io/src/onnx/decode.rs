//! Decoding a model, unless its messages would take far more memory than a real model's.

use bytes::Bytes;
use prost::Message;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

use super::proto;
use crate::ErrorKind;
use crate::limits::{MAX_ENTRIES, ONNX_PARTS};

/// The model in `bytes`.
pub fn model(bytes: Bytes) -> Result<proto::Model, ErrorKind> {
    // A part takes two bytes or more, so a shorter file is within the limits.
    if bytes.len() > 2 * ONNX_PARTS {
        let mut census = Census::default();
        if census.count(&bytes, Kind::Model).is_none() {
            census.check()?;
            return Err(ErrorKind::NotOnnx("a field is malformed or cut off".into()));
        }
    }
    proto::Model::decode(bytes).map_err(|error| ErrorKind::NotOnnx(error.to_string()))
}

/// What a field with a length holds. This follows the messages in [`proto`].
#[derive(Clone, Copy)]
enum Kind {
    Model,
    Graph,
    Node,
    Attribute,
    Tensor,
    /// A value's description, with this many levels of messages around its dimensions.
    Info(u8),
    Integers,
    /// Takes no more memory than it has bytes.
    Flat,
}

impl Kind {
    fn of_field(self, tag: u32) -> Self {
        match (self, tag) {
            (Self::Model, 7) => Self::Graph,
            (Self::Graph, 1) => Self::Node,
            (Self::Node, 5) => Self::Attribute,
            (Self::Graph | Self::Attribute, 5) => Self::Tensor,
            (Self::Graph, 11 | 12) => Self::Info(3),
            (Self::Info(levels @ (3 | 1)), 2) | (Self::Info(levels @ 2), 1) => {
                Self::Info(levels - 1)
            }
            (Self::Attribute, 8) | (Self::Tensor, 1 | 5 | 7) => Self::Integers,
            _ => Self::Flat,
        }
    }
}

#[derive(Default)]
struct Census {
    parts: usize,
    integers: usize,
}

impl Census {
    /// Counts what is in `bytes`. Stops with `None` at a limit or at a malformed field.
    fn count(&mut self, mut bytes: &[u8], kind: Kind) -> Option<()> {
        while !bytes.is_empty() {
            let (tag, wire) = decode_key(&mut bytes).ok()?;
            if wire == WireType::LengthDelimited {
                let length = decode_varint(&mut bytes).ok()?.try_into().ok()?;
                let contents = bytes.split_off(..length)?;
                self.parts += 1;
                match kind.of_field(tag) {
                    Kind::Flat => {}
                    Kind::Integers => {
                        self.integers += contents.iter().filter(|byte| **byte < 0x80).count();
                    }
                    inner => self.count(contents, inner)?,
                }
            } else {
                self.integers += usize::from(wire == WireType::Varint);
                skip_field(wire, tag, &mut bytes, DecodeContext::default()).ok()?;
            }
            self.check().ok()?;
        }
        Some(())
    }

    fn check(&self) -> Result<(), ErrorKind> {
        ErrorKind::at_most(self.parts, ONNX_PARTS, "nodes, attributes, names and other parts")?;
        ErrorKind::at_most(self.integers, MAX_ENTRIES, "listed integers")
    }
}
