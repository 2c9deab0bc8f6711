//! A network as a list of variables, each defined by earlier ones.

use std::sync::Arc;

use taut_certificate::Name;
use taut_core::{Activation, Affine, Atom, Graph, Op, Precision, Variable};

use crate::Invalid;
use crate::floats::Rounding;

/// An operation that is not piecewise linear.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("certificates cover piecewise-linear networks and queries, and this one has {0}")]
pub struct Unsupported(&'static str);

/// Whether a certificate can speak of `graph`, when it runs in the reals or in `floats`.
pub fn supports(graph: &Graph, floats: Option<Precision>) -> Result<(), Unsupported> {
    if floats.is_some() && graph.head().is_some() {
        return Err(Unsupported("a softmax, whose rounding can reorder the outputs"));
    }
    let curve = |kind: &Activation| match kind {
        Activation::Relu { slope } if floats == Some(Precision::Single) && *slope != 0.0 => {
            (!(*slope as f32).is_normal()).then_some("a slope outside the range of float32")
        }
        Activation::Relu { slope } => {
            slope.is_subnormal().then_some("a subnormal slope").filter(|_| floats.is_some())
        }
        Activation::Sigmoid => Some("Sigmoid"),
        Activation::Tanh => Some("Tanh"),
        Activation::Function(function) => Some(function.name()),
        Activation::Spread => Some("a free choice"),
    };
    let found = graph.nodes().find_map(|(_, op)| match op {
        Op::Product { .. } => Some("a product of two variables"),
        Op::Activation { kinds, .. } => kinds.iter().find_map(curve),
        Op::Input | Op::Affine(_) | Op::Divide { .. } => None,
    });
    found.map_or(Ok(()), |what| Err(Unsupported(what)))
}

/// `Σ weight * variable + bias`, to within `radius`. The exact weights and bias may be two
/// roundings away from these, or what underflows.
#[derive(Clone)]
pub(crate) struct Sum {
    pub terms: Arc<[(usize, f64)]>,
    pub bias: f64,
    pub radius: f64,
}

impl Sum {
    pub fn of<const N: usize>(terms: [(usize, f64); N]) -> Self {
        Self { terms: terms.into(), bias: 0.0, radius: 0.0 }
    }
}

#[derive(Clone)]
pub(crate) enum Definition {
    Input,
    Sum(Sum, Rounding),
    /// The variable `argument` where that is positive, and `slope` times it elsewhere.
    Relu {
        argument: usize,
        slope: f64,
    },
}

#[derive(Clone)]
pub(crate) struct Network {
    pub definitions: Vec<Definition>,
    /// The variable of each input and neuron.
    named: Vec<usize>,
    first_output: usize,
    /// The most terms and neurons that read one variable.
    pub most_readers: usize,
    /// The type in which the network may round.
    pub floats: Option<Precision>,
}

impl Network {
    pub fn new(graph: &Graph, floats: Option<Precision>) -> Result<Self, Unsupported> {
        supports(graph, floats)?;
        let (mut definitions, mut named) = (Vec::new(), Vec::new());
        // The first variable of each node's values.
        let mut starts: Vec<usize> = Vec::new();
        for (node, op) in graph.nodes() {
            let values = |source: &taut_core::NodeId| {
                starts[source.index()]..starts[source.index()] + graph.size(*source)
            };
            let read = Vec::from_iter(op.sources().iter().flat_map(values));
            let (first, size) = (definitions.len(), graph.size(node));
            let scaled = |variable, factor, rounding| {
                Definition::Sum(Sum::of([(variable, factor)]), rounding)
            };
            match op {
                Op::Input => {
                    named.extend(0..size);
                    definitions.resize(size, Definition::Input);
                    if floats.is_some() {
                        definitions.extend((0..size).map(|at| scaled(at, 1.0, Rounding::Input)));
                    }
                }
                Op::Affine(Affine { matrix, bias, radius, .. }) => {
                    definitions.extend((0..size).map(|row| {
                        let terms = matrix.row(row).entries().map(|(at, it)| (read[at], it));
                        let (terms, bias, radius) = (terms.collect(), bias[row], radius[row]);
                        Definition::Sum(Sum { terms, bias, radius }, Rounding::Sum)
                    }));
                }
                Op::Divide { divisors, .. } => definitions.extend(
                    (0..size).map(|at| scaled(read[at], 1.0 / divisors[at], Rounding::Quotient)),
                ),
                Op::Activation { kinds, .. } => {
                    named.extend(first..first + size);
                    let slope = |at: usize| match kinds[at] {
                        Activation::Relu { slope } => slope,
                        _ => unreachable!("`supports` allows no other"),
                    };
                    let relu = |at| Definition::Relu { argument: read[at], slope: slope(at) };
                    definitions.extend((0..size).map(relu));
                    let is_leaky = |at: usize| slope(at) != 0.0 && slope(at) != 1.0;
                    if floats.is_some() && (0..size).any(is_leaky) {
                        let rounding =
                            |at| if is_leaky(at) { Rounding::Leak } else { Rounding::No };
                        definitions
                            .extend((0..size).map(|at| scaled(first + at, 1.0, rounding(at))));
                    }
                }
                Op::Product { .. } => unreachable!("`supports` allows none"),
            }
            starts.push(definitions.len() - size);
        }
        let mut readers = vec![0; definitions.len()];
        for definition in &definitions {
            match definition {
                Definition::Input => {}
                Definition::Sum(sum, _) => sum.terms.iter().for_each(|term| readers[term.0] += 1),
                Definition::Relu { argument, .. } => readers[*argument] += 1,
            }
        }
        let most_readers = readers.into_iter().max().unwrap_or(0);
        let first_output = starts[graph.output().index()];
        Ok(Self { definitions, named, first_output, most_readers, floats })
    }

    /// The variable of an input or a neuron, and the one whose range stands for it.
    pub fn find(&self, name: Name) -> Result<(usize, usize), Invalid> {
        let variable = self.named.get(name as usize);
        match variable.map(|&variable| (variable, &self.definitions[variable])) {
            Some((variable, Definition::Input)) => Ok((variable, variable)),
            Some((variable, Definition::Relu { argument, .. })) => Ok((variable, *argument)),
            _ => Err(Invalid::Rule("names a neuron that the network does not have")),
        }
    }

    /// The left side of `atom` less its right, which is at most zero where the atom holds.
    pub fn excess(&self, atom: &Atom) -> Sum {
        let terms = atom.terms.iter().map(|(variable, coefficient)| match *variable {
            Variable::Input(index) => (index, coefficient.nearest()),
            Variable::Output(index) => (self.first_output + index, coefficient.nearest()),
        });
        Sum { terms: terms.collect(), bias: -atom.bound.nearest(), radius: 0.0 }
    }
}
