//! A graph as an ONNX model, in the operators that most verifiers read.

use std::io::{self, ErrorKind, Write};

use taut_core::{Activation, Affine, Graph, Head, Matrix, NodeId, Op, Precision};

use super::file::{DOUBLE, FLOAT, OnnxFile, declaration, integer, sizes};

/// A sparse matrix is written out in full up to this many entries.
const MOST_PADDED: usize = 1 << 22;

/// Writes `graph` as a model from `X` of shape `[1, inputs]` to `Y` of shape `[1, outputs]`.
///
/// Constants are rounded to the graph's precision. An affine node becomes a `Gemm` for each source;
/// a large sparse one, such as a convolution, becomes `Gather`, `Mul` and `ReduceSum`.
///
/// Fails with [`ErrorKind::InvalidInput`] on an abstraction, which has several runs for an input,
/// and on a graph that the format cannot hold.
pub fn write_onnx(graph: &Graph, out: impl Write) -> io::Result<()> {
    let refuse = |reason: &str| Err(io::Error::new(ErrorKind::InvalidInput, reason));
    if !graph.is_exact() {
        return refuse("ONNX cannot hold the free choices of an abstraction");
    }
    if graph.inputs() == 0 || graph.outputs() == 0 {
        return refuse("an ONNX model needs an input and an output");
    }
    let is_general = |op: &Op| match op {
        Op::Activation { kinds, .. } => {
            kinds.iter().any(|kind| matches!(kind, Activation::Function(_)))
        }
        op => matches!(op, Op::Product { .. }),
    };
    if graph.nodes().any(|(_, op)| is_general(op)) {
        return refuse("only networks of ReLUs, sigmoids and tanh can be written");
    }
    let mut writer = Writer { graph, file: OnnxFile::default(), overflows: false };
    let result = writer.write();
    if writer.overflows {
        return refuse("a weight is too large for the model's float type");
    }
    let declare = |name, size| declaration(name, writer.element_type(), &[1, size]);
    let (input, output) = (declare("X", graph.inputs()), declare("Y", graph.outputs()));
    writer.file.finish(input, output, &result, out)
}

/// Its methods append to the file, and return the name of the tensor that they made.
struct Writer<'a> {
    graph: &'a Graph,
    file: OnnxFile,
    overflows: bool,
}

impl Writer<'_> {
    fn write(&mut self) -> String {
        let graph = self.graph;
        let mut names: Vec<String> = Vec::new();
        for (node, op) in graph.nodes() {
            names.push(match op {
                _ if graph.size(node) == 0 => String::new(),
                Op::Input => "X".into(),
                Op::Product { .. } => unreachable!("products are refused"),
                Op::Affine(affine) => self.affine(affine, &names),
                Op::Divide { source, divisors } => {
                    self.with_vector("Div", &names[source.index()], divisors)
                }
                Op::Activation { source, kinds } => self.activation(&names[source.index()], kinds),
            });
        }
        let output = names.swap_remove(graph.output().index());
        match graph.head() {
            Some(Head::Softmax) => self.file.node("Softmax", &[&output], &[]),
            Some(Head::LogSoftmax) => self.file.node("LogSoftmax", &[&output], &[]),
            None => output,
        }
    }

    /// A sum with a term for each source, which more readers follow than a concatenation.
    fn affine(
        &mut self,
        Affine { sources, matrix, bias, .. }: &Affine,
        names: &[String],
    ) -> String {
        let (mut blocks, mut first): (Vec<(NodeId, Matrix)>, _) = (Vec::new(), 0);
        for &source in sources {
            let columns = first..first + self.graph.size(source);
            let row = |row| {
                let own = matrix.row(row).entries().filter(|entry| columns.contains(&entry.0));
                own.map(|(column, weight)| (column - columns.start, weight))
            };
            blocks.push((source, Matrix::from_rows(columns.len(), (0..bias.len()).map(row))));
            first = columns.end;
        }
        blocks.retain(|(_, block)| block.stored() > 0);
        if blocks.is_empty() {
            let zeros = Matrix::from_rows(self.graph.inputs(), bias.iter().map(|_| []));
            blocks.push((Graph::INPUT, zeros));
        }
        let zeros = vec![0.0; bias.len()];
        let terms = blocks.iter().enumerate().map(|(at, (source, block))| {
            self.product(&names[source.index()], block, if at == 0 { bias } else { &zeros })
        });
        let terms = terms.collect();
        self.sum(terms)
    }

    fn product(&mut self, source: &str, matrix: &Matrix, bias: &[f64]) -> String {
        let (rows, columns) = (matrix.rows(), matrix.columns());
        let entries = |row| matrix.row(row).entries().filter(|entry| entry.1 != 0.0);
        let product = if rows == columns && (0..rows).all(|row| entries(row).eq([(row, 1.0)])) {
            source.to_owned()
        } else if matrix.as_dense().is_some() || rows * columns <= MOST_PADDED {
            let mut weights = vec![0.0; rows * columns];
            for (row, weights) in weights.chunks_mut(columns).enumerate() {
                matrix.row(row).add_to(1.0, weights);
            }
            let (weights, bias) =
                (self.reals(&[rows, columns], &weights), self.reals(&[rows], bias));
            return self.file.node("Gemm", &[source, &weights, &bias], &[integer("transB", 1)]);
        } else {
            let longest = (0..rows).map(|row| entries(row).count()).fold(1, usize::max);
            let padded = |row| entries(row).chain(std::iter::repeat((0, 0.0))).take(longest);
            let (positions, weights): (Vec<_>, Vec<_>) = (0..rows).flat_map(padded).unzip();
            let positions = positions.into_iter().map(|at| at as i64);
            let positions = self.file.integers(&[rows, longest], positions);
            let read = self.file.node("Gather", &[source, &positions], &[integer("axis", 1)]);
            let weights = self.reals(&[rows, longest], &weights);
            let terms = self.file.node("Mul", &[&read, &weights], &[]);
            self.file.node("ReduceSum", &[&terms], &[sizes("axes", &[2]), integer("keepdims", 0)])
        };
        match bias.iter().all(|bias| *bias == 0.0) {
            true => product,
            false => self.with_vector("Add", &product, bias),
        }
    }

    /// Where a node mixes operators, each is applied to all elements and then masked.
    fn activation(&mut self, source: &str, kinds: &[Activation]) -> String {
        let operator = |kind: &Activation| match kind {
            Activation::Sigmoid => "Sigmoid",
            Activation::Tanh => "Tanh",
            _ => "Relu",
        };
        let mut parts = Vec::new();
        for name in ["Relu", "Sigmoid", "Tanh"] {
            let mask = Vec::from_iter(kinds.iter().map(|kind| f64::from(operator(kind) == name)));
            if !mask.contains(&1.0) {
                continue;
            }
            let slope = |kind: &Activation| match kind {
                Activation::Relu { slope } if name == "Relu" => *slope,
                _ => 0.0,
            };
            let slopes = Vec::from_iter(kinds.iter().map(slope));
            let values = if slopes.iter().all(|slope| *slope == 0.0) {
                self.file.node(name, &[source], &[])
            } else if slopes.iter().all(|slope| *slope == 1.0) {
                source.to_owned()
            } else {
                self.with_vector("PRelu", source, &slopes)
            };
            let is_mixed = mask.contains(&0.0);
            parts.push(if is_mixed { self.with_vector("Mul", &values, &mask) } else { values });
        }
        self.sum(parts)
    }

    fn sum(&mut self, terms: Vec<String>) -> String {
        let sum = terms.into_iter().reduce(|sum, term| self.file.node("Add", &[&sum, &term], &[]));
        sum.expect("there is a term")
    }

    fn with_vector(&mut self, operator: &str, source: &str, vector: &[f64]) -> String {
        let vector = self.reals(&[vector.len()], vector);
        self.file.node(operator, &[source, &vector], &[])
    }

    fn reals(&mut self, shape: &[usize], values: &[f64]) -> String {
        let precision = self.graph.precision();
        self.overflows |= !values.iter().all(|&value| precision.round(value).is_finite());
        let bytes = match precision {
            Precision::Single => values.iter().flat_map(|&it| (it as f32).to_le_bytes()).collect(),
            Precision::Double => values.iter().flat_map(|it| it.to_le_bytes()).collect(),
        };
        self.file.constant(shape, self.element_type(), bytes)
    }

    fn element_type(&self) -> i32 {
        match self.graph.precision() {
            Precision::Single => FLOAT,
            Precision::Double => DOUBLE,
        }
    }
}
