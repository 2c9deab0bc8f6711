//! Writing a counterexample in the forms that other tools read.

use std::fmt;
use std::io::{self, BufWriter, Write};

use prost::Message;
use taut_core::{Precision, Witness};

use crate::onnx::proto;
use crate::{Network, Tensor};

/// Writes `witness` as the VNN-LIB standard's assignment: for each tensor of `networks` a header
/// such as `X real [1,2]`, and then a value a line. With no networks the tensors are `X` and `Y`.
pub fn write_assignment(
    out: impl Write,
    networks: &[Network],
    witness: &Witness,
) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    for tensor in Tensor::all(networks, witness.inputs.len(), witness.outputs.len()) {
        let shape = Vec::from_iter(tensor.shape.iter().map(usize::to_string)).join(",");
        writeln!(out, "{} {} [{shape}]", tensor.name, tensor.type_name())?;
        tensor.values(witness).iter().try_for_each(|&value| writeln!(out, "{}", Decimal(value)))?;
    }
    out.flush()
}

/// Writes the values of `tensor` in `witness` as an ONNX `TensorProto` of the type `precision`.
pub fn write_tensor(
    mut out: impl Write,
    tensor: &Tensor,
    precision: Precision,
    witness: &Witness,
) -> io::Result<()> {
    let values = tensor.values(witness).iter();
    let (element_type, bytes): (_, Vec<u8>) = match precision {
        Precision::Single => (1, values.flat_map(|&value| (value as f32).to_le_bytes()).collect()),
        Precision::Double => (11, values.flat_map(|value| value.to_le_bytes()).collect()),
    };
    let message = proto::Tensor {
        name: tensor.name.clone(),
        dimensions: tensor.shape.iter().map(|&size| size as i64).collect(),
        element_type,
        raw_data: bytes.into(),
        ..Default::default()
    };
    out.write_all(&message.encode_to_vec())
}

/// Writes `witness` as VNN-COMP's list of pairs such as `(X_0 0.5)`, one a line.
pub fn write_counterexample(out: impl Write, witness: &Witness) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    let mut separator = "";
    write!(out, "(")?;
    for (name, values) in tensors(witness) {
        for (index, &value) in values.iter().enumerate() {
            write!(out, "{separator}({name}_{index} {})", Decimal(value))?;
            separator = "\n";
        }
    }
    writeln!(out, ")")?;
    out.flush()
}

fn tensors(witness: &Witness) -> [(&str, &[f64]); 2] {
    [("X", &witness.inputs), ("Y", &witness.outputs)]
}

/// The shortest decimal that reads back as the same `f64`. As the standard's numerals do, it has a
/// point and no exponent.
pub(crate) struct Decimal(pub f64);

impl fmt::Display for Decimal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let point = if self.0.fract() == 0.0 { ".0" } else { "" };
        write!(formatter, "{}{point}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_list_inputs_and_then_outputs() {
        let witness = Witness { inputs: vec![0.5, -1.0], outputs: vec![1e-7] };
        let (mut assignment, mut pairs) = (Vec::new(), Vec::new());
        write_assignment(&mut assignment, &[], &witness).unwrap();
        write_counterexample(&mut pairs, &witness).unwrap();
        assert_eq!(assignment, b"X real [2]\n0.5\n-1.0\nY real [1]\n0.0000001\n");
        assert_eq!(pairs, b"((X_0 0.5)\n(X_1 -1.0)\n(Y_0 0.0000001))\n");
    }

    #[test]
    fn decimals_are_plain_and_read_back_exactly() {
        for value in [-0.0, 0.1, f64::from(0.1f32), 1e22, f64::MIN, 5e-324] {
            let text = Decimal(value).to_string();
            assert!(text.contains('.') && !text.contains('e'), "{text}");
            assert_eq!(text.parse::<f64>().unwrap().to_bits(), value.to_bits());
        }
    }

    #[test]
    fn a_failed_write_is_reported() {
        let witness = Witness { inputs: vec![0.5], outputs: vec![0.5] };
        assert!(write_assignment(&mut [0u8; 4][..], &[], &witness).is_err());
        assert!(write_counterexample(&mut [0u8; 4][..], &witness).is_err());
    }
}
