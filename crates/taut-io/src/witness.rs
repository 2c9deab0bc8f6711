//! Writing a counterexample in the two forms that other tools read.

use std::fmt;
use std::io::{self, BufWriter, Write};

use taut_core::Witness;

/// Writes `witness` as the VNN-LIB standard's assignment for a 1.0 query: the header `X real [n]`
/// and a value a line, then the same for `Y`.
pub fn write_assignment(out: impl Write, witness: &Witness) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    for (name, values) in tensors(witness) {
        writeln!(out, "{name} real [{}]", values.len())?;
        values.iter().try_for_each(|&value| writeln!(out, "{}", Decimal(value)))?;
    }
    out.flush()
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
        write_assignment(&mut assignment, &witness).unwrap();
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
        assert!(write_assignment(&mut [0u8; 4][..], &witness).is_err());
        assert!(write_counterexample(&mut [0u8; 4][..], &witness).is_err());
    }
}
