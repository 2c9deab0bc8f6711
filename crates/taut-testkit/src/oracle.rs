//! Deciding a query by listing the pieces on which its graph is affine.

use std::ops::Range;
use std::rc::Rc;

use num_rational::BigRational;
use taut_core::{Activation, Atom, Formula, Graph, Op, Property, Variable};

use crate::form::{Form, exact};
use crate::polyhedron::Polyhedron;

/// Whether any real input, with its exact output, lies in the unsafe set of `property`.
///
/// The time is exponential in the number of neurons; a dozen is comfortable. Inputs need no
/// bounds. An interval bias or an [`Activation::Spread`] may take any of its values.
pub fn is_violated(graph: &Graph, property: &Property) -> bool {
    assert_eq!((property.inputs, property.outputs), (graph.inputs(), graph.outputs()));
    pieces(graph, &property.formula).iter().any(|piece| piece.meets(&property.formula))
}

/// The greatest value of the first output of `graph` on the closed box that `inputs` describes.
///
/// # Panics
/// If the box is empty or unbounded.
pub fn maximum(graph: &Graph, inputs: &Formula) -> BigRational {
    let highest = |piece: Piece| piece.domain.supremum(&piece.nodes[piece.output][0]);
    pieces(graph, inputs).into_iter().map(highest).max().expect("the box is not empty")
}

/// The points that share one activation pattern.
#[derive(Clone)]
pub struct Piece {
    domain: Polyhedron,
    /// Each node's values, as functions of the inputs and the graph's free choices.
    nodes: Vec<Rc<Vec<Form>>>,
    output: usize,
    /// The unknowns that stand for nothing yet.
    unused: Range<usize>,
}

/// The pieces of `graph` that are not empty, within the input constraints that `formula` states
/// outside any disjunction.
pub fn pieces(graph: &Graph, formula: &Formula) -> Vec<Piece> {
    let unknowns = graph.inputs() + graph.nodes().map(|(_, op)| free_choices(op)).sum::<usize>();
    let inputs: Vec<_> = (0..graph.inputs()).map(|index| Form::unknown(unknowns, index)).collect();
    let domain =
        input_atoms(formula).into_iter().try_fold(Polyhedron::new(unknowns), |domain, atom| {
            domain.cut(&Form::slack(unknowns, atom, &inputs, &[]), atom.strict)
        });
    let mut pieces = Vec::from_iter(domain.map(|domain| Piece {
        domain,
        nodes: vec![Rc::new(inputs)],
        output: graph.output().index(),
        unused: graph.inputs()..unknowns,
    }));
    for (node, op) in graph.nodes().skip(1) {
        pieces.iter_mut().for_each(|piece| piece.nodes.push(Rc::default()));
        for index in 0..graph.size(node) {
            pieces =
                pieces.into_iter().flat_map(|piece| piece.extend(op, index)).flatten().collect();
        }
    }
    pieces
}

impl Piece {
    /// Whether `formula` holds at some point of the piece.
    pub fn meets(&self, formula: &Formula) -> bool {
        self.meets_all(self.domain.clone(), vec![formula])
    }

    fn meets_all(&self, mut domain: Polyhedron, mut pending: Vec<&Formula>) -> bool {
        let (inputs, outputs) = (&self.nodes[Graph::INPUT.index()], &self.nodes[self.output]);
        while let Some(formula) = pending.pop() {
            match formula {
                Formula::Atom(atom) => {
                    let slack = Form::slack(domain.unknowns(), atom, inputs, outputs);
                    let Some(rest) = domain.cut(&slack, atom.strict) else { return false };
                    domain = rest;
                }
                Formula::And(parts) => pending.extend(parts),
                Formula::Or(parts) => {
                    let with = |part| [&pending[..], &[part]].concat();
                    return parts.iter().any(|part| self.meets_all(domain.clone(), with(part)));
                }
            }
        }
        true
    }

    /// Computes element `index` of the latest node, which may cut the piece in two.
    fn extend(self, op: &Op, index: usize) -> [Option<Self>; 2] {
        let unknowns = self.domain.unknowns();
        let read: Vec<_> =
            op.sources().iter().flat_map(|source| &*self.nodes[source.index()]).collect();
        match op {
            Op::Input => unreachable!("only the first node is the input"),
            Op::Affine(affine) => {
                let value = Form::element(unknowns, affine, index, &read);
                match affine.radius[index] {
                    0.0 => [Some(self.with(value)), None],
                    radius => [self.choose(&value, &Form::constant(unknowns, exact(radius))), None],
                }
            }
            Op::Product { .. } => panic!("a product is not piecewise linear"),
            Op::Divide { divisors, .. } => {
                let value = read[index].times(&exact(divisors[index]).recip());
                [Some(self.with(value)), None]
            }
            Op::Activation { kinds, .. } => {
                let z = read[index].clone();
                match kinds[index] {
                    Activation::Relu { slope } => {
                        let below = self.clone().cut(&z.negated(), true);
                        let below = below.map(|piece| piece.with(z.times(&exact(slope))));
                        [below, self.cut(&z, false).map(|piece| piece.with(z))]
                    }
                    Activation::Sigmoid | Activation::Tanh | Activation::Function(_) => {
                        panic!("a smooth activation has no rational value")
                    }
                    Activation::Spread => {
                        [self.choose(&Form::constant(unknowns, exact(0.0)), &z), None]
                    }
                }
            }
        }
    }

    /// Gives the latest node one more element, which lies anywhere within `radius` of `centre`.
    fn choose(mut self, centre: &Form, radius: &Form) -> Option<Self> {
        let index = self.unused.next().expect("the free choices were counted");
        let offset = Form::unknown(self.domain.unknowns(), index);
        let piece = self.cut(&radius.plus(&offset), false)?;
        Some(piece.cut(&radius.plus(&offset.negated()), false)?.with(centre.plus(&offset)))
    }

    fn cut(self, form: &Form, strict: bool) -> Option<Self> {
        Some(Self { domain: self.domain.cut(form, strict)?, ..self })
    }

    /// Gives the latest node one more element.
    fn with(mut self, value: Form) -> Self {
        Rc::make_mut(self.nodes.last_mut().expect("there is an input node")).push(value);
        self
    }
}

fn free_choices(op: &Op) -> usize {
    match op {
        Op::Affine(affine) => affine.radius.iter().filter(|radius| **radius != 0.0).count(),
        Op::Activation { kinds, .. } => kinds.iter().filter(|k| **k == Activation::Spread).count(),
        Op::Input | Op::Divide { .. } | Op::Product { .. } => 0,
    }
}

/// The inequalities on inputs alone that `formula` states outside any disjunction.
fn input_atoms(formula: &Formula) -> Vec<&Atom> {
    match formula {
        Formula::Atom(atom) if !reads_an_output(atom) => vec![atom],
        Formula::And(parts) => parts.iter().flat_map(input_atoms).collect(),
        _ => Vec::new(),
    }
}

pub fn reads_an_output(atom: &Atom) -> bool {
    atom.terms.iter().any(|term| matches!(term.0, Variable::Output(_)))
}
