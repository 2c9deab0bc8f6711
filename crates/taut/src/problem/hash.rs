//! The hashes that bind a certificate to a query and its models.
//!
//! They are taken of what was read, so they ignore compression, comments, names and line ends, and
//! include external weights. Stored certificates depend on every word that is hashed here.

use taut_core::{Activation, Formula, Graph, Number, Op, Variable};
use taut_io::Specification;

/// BLAKE3 is fastest on long inputs.
const BUFFER_BYTES: usize = 1 << 16;

#[derive(Default)]
struct Hasher {
    state: blake3::Hasher,
    buffer: Vec<u8>,
}

impl Hasher {
    #[inline]
    fn word(&mut self, word: u64) {
        self.buffer.extend_from_slice(&word.to_le_bytes());
        if self.buffer.len() >= BUFFER_BYTES {
            self.state.update(&self.buffer);
            self.buffer.clear();
        }
    }

    fn count(&mut self, count: usize) {
        self.word(count as u64);
    }

    /// Both zeros count as one.
    #[inline]
    fn float(&mut self, float: f64) {
        self.word((float + 0.0).to_bits());
    }

    fn linear(&mut self, terms: &[(Variable, Number)], constant: &Number) {
        self.count(terms.len());
        for (variable, coefficient) in terms {
            self.count(match variable {
                Variable::Input(index) => 2 * index,
                Variable::Output(index) => 2 * index + 1,
            });
            self.float(coefficient.nearest());
        }
        self.float(constant.nearest());
    }

    fn formula(&mut self, formula: &Formula) {
        let (tag, parts) = match formula {
            Formula::Atom(atom) => {
                self.word(atom.strict.into());
                return self.linear(&atom.terms, &atom.bound);
            }
            Formula::And(parts) => (2, parts),
            Formula::Or(parts) => (3, parts),
        };
        self.word(tag);
        self.count(parts.len());
        parts.iter().for_each(|part| self.formula(part));
    }

    fn op(&mut self, op: &Op) {
        self.count(op.sources().len());
        op.sources().iter().for_each(|source| self.count(source.index()));
        match op {
            Op::Input | Op::Product { .. } => self.word(0),
            Op::Affine(affine) => {
                self.word(1);
                for (row, bias) in affine.bias.iter().enumerate() {
                    // One word an entry: the bits of its weight, with its column mixed in.
                    for (column, weight) in
                        affine.matrix.row(row).entries().filter(|it| it.1 != 0.0)
                    {
                        self.word(weight.to_bits() ^ column as u64);
                    }
                    self.word(u64::MAX);
                    self.float(*bias);
                }
            }
            Op::Divide { divisors, .. } => {
                self.word(2);
                divisors.iter().for_each(|divisor| self.float(*divisor));
            }
            Op::Activation { kinds, .. } => {
                self.word(3);
                for kind in kinds {
                    self.float(if let Activation::Relu { slope } = kind {
                        *slope
                    } else {
                        f64::MAX
                    });
                }
            }
        }
    }

    fn finish(mut self) -> [u8; 32] {
        self.state.update(&self.buffer).finalize().into()
    }
}

pub fn of_query(Specification { property, products, .. }: &Specification) -> [u8; 32] {
    let mut hasher = Hasher::default();
    hasher.count(property.inputs);
    hasher.count(property.outputs);
    hasher.formula(&property.formula);
    products
        .as_flattened()
        .iter()
        .for_each(|factor| hasher.linear(&factor.terms, &factor.constant));
    hasher.finish()
}

pub fn of_models(models: &[Graph]) -> [u8; 32] {
    let mut hasher = Hasher::default();
    for model in models {
        for count in [model.inputs(), model.nodes().len(), model.output().index()] {
            hasher.count(count);
        }
        model.nodes().for_each(|(_, op)| hasher.op(op));
    }
    hasher.finish()
}
