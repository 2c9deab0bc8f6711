//! An abstraction as an ordinary network, whose free choices are further inputs.
//!
//! Each run of the system is matched by a run of the network. The `drift` of a variable bounds how
//! far the two lie apart, through radii and rounded weights. A further input with that weight can
//! undo the drift of a row exactly; outputs always get one, and other rows once their drift matters.

use taut_bounds::rounding::{gamma, round_up};
use taut_bounds::{Rows, System};
use taut_core::{Activation, Graph, Matrix, Op, Precision};

/// The share of a row's mass from which its drift gets an input.
const LARGEST_DRIFT: f64 = 1e-5;

/// Where the network has a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Input(usize),
    Hidden(usize),
}

/// A variable of the system, as `factor` times a value of the network.
#[derive(Clone, Copy)]
struct Value {
    place: Place,
    factor: f64,
    drift: f64,
}

/// The sorted terms and the bias of a row.
type Form = (Vec<(Place, f64)>, f64);

struct Lowering<'a> {
    system: &'a System,
    precision: Precision,
    inputs: usize,
    values: Vec<Value>,
}

/// A network with constants in `precision`. For each run of `system` it gives the same outputs on
/// the same input, followed by some further inputs in `[-1, 1]`. `None` if a constant overflows.
pub(crate) fn standalone(system: &System, precision: Precision) -> Option<Graph> {
    let exact = |place, factor| Value { place, factor, drift: 0.0 };
    let values = system.varying().iter().map(|&at| exact(Place::Input(at), 1.0)).collect();
    let mut lowering = Lowering { system, precision, inputs: system.region().len(), values };
    let (mut blocks, mut hidden) = (Vec::new(), 0);
    for layer in system.layers() {
        let kinds = system.pending(layer).kinds;
        // Linear rows get a node of their own, since few readers know a mixed activation.
        let is_linear = |row: &usize| kinds[*row] == Activation::IDENTITY;
        let computed = (0..kinds.len()).filter(|&row| kinds[row] != Activation::Spread);
        let (linear, curved): (Vec<usize>, Vec<usize>) = computed.partition(is_linear);
        let mut values = vec![None; kinds.len()];
        for rows in [linear, curved].into_iter().filter(|rows| !rows.is_empty()) {
            let mut forms = Vec::new();
            for &row in &rows {
                // Where the slope has no known limit, the argument must not drift at all.
                let (share, steepest) = match kinds[row] {
                    Activation::Relu { slope } => (LARGEST_DRIFT, slope.abs().max(1.0)),
                    Activation::Sigmoid | Activation::Tanh => (LARGEST_DRIFT, 1.0),
                    _ => (0.0, 0.0),
                };
                let (form, drift) = lowering.row(&layer.rows, row, share);
                let drift = round_up(drift * steepest, 1);
                values[row] = Some(Value { place: Place::Hidden(hidden), factor: 1.0, drift });
                hidden += 1;
                forms.push(form);
            }
            blocks.push((forms, Vec::from_iter(rows.iter().map(|&row| kinds[row]))));
        }
        for (variable, value) in layer.variables.clone().zip(values) {
            let value =
                value.unwrap_or_else(|| exact(lowering.input(), system.magnitudes()[variable]));
            lowering.values.push(value);
        }
    }
    let outputs =
        (0..system.outputs().count()).map(|row| lowering.row(system.outputs(), row, 0.0).0);
    blocks.push((outputs.collect(), Vec::new()));
    assemble(lowering.inputs, precision, blocks)
}

impl Lowering<'_> {
    fn input(&mut self) -> Place {
        self.inputs += 1;
        Place::Input(self.inputs - 1)
    }

    /// Row `index` with rounded constants, and its drift, which is at most `share` of its mass.
    fn row(&mut self, rows: &Rows, index: usize, share: f64) -> (Form, f64) {
        let bias = self.precision.round(rows.bias()[index]);
        let (mut terms, mass) = (Vec::new(), rows.mass()[index]);
        let mut drift = rows.radius()[index] + (bias - rows.bias()[index]).abs() + gamma(0) * mass;
        for (variable, weight) in rows.terms(index) {
            let value = self.values[variable];
            let rounded = self.precision.round(weight * value.factor);
            let magnitude = self.system.magnitudes()[variable] / value.factor;
            drift +=
                (rounded - weight * value.factor).abs() * magnitude + rounded.abs() * value.drift;
            terms.push((value.place, rounded));
        }
        drift = round_up(drift, 2 * terms.len());
        if drift > share * mass {
            let weight = self.precision.neighbours(self.precision.round(drift)).upper;
            terms.push((self.input(), weight));
            drift = 0.0;
        }
        terms.sort_by_key(|term| term.0);
        ((terms, bias), drift)
    }
}

/// The graph of `blocks` of rows and their activations. Each may read all before it.
fn assemble(
    inputs: usize,
    precision: Precision,
    blocks: Vec<(Vec<Form>, Vec<Activation>)>,
) -> Option<Graph> {
    let mut graph = Graph::new(inputs, precision);
    // The nodes that can be read, each with its first column.
    let (mut nodes, mut width) = (vec![(0, Graph::INPUT)], inputs);
    let column = |place: Place| match place {
        Place::Input(at) => at,
        Place::Hidden(at) => inputs + at,
    };
    for (forms, kinds) in blocks {
        let terms = || forms.iter().flat_map(|form| &form.0);
        let bias = Vec::from_iter(forms.iter().map(|form| form.1));
        if !terms().map(|term| &term.1).chain(&bias).all(|constant| constant.is_finite()) {
            return None;
        }
        let first = terms().map(|term| column(term.0)).min().unwrap_or(0);
        let read = &nodes[nodes.partition_point(|node| node.0 <= first) - 1..];
        let rows = (forms.iter())
            .map(|form| form.0.iter().map(|&(place, weight)| (column(place) - read[0].0, weight)));
        let sources = Vec::from_iter(read.iter().map(|node| node.1));
        let source = graph.push_affine(&sources, Matrix::from_rows(width - read[0].0, rows), bias);
        if kinds.iter().any(|kind| *kind != Activation::IDENTITY) {
            graph.push(Op::Activation { source, kinds });
        }
        nodes.push((width, graph.output()));
        width += forms.len();
    }
    Some(graph)
}
