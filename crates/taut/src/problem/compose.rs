//! One graph and one property for a whole query.

use std::borrow::Cow;
use std::ops::Range;

use taut_core::{
    Activation, Atom, Element, Form, Formula, Function, Graph, Head, Number, Op, Property, Variable,
};
use taut_io::Specification;

use super::fold::{self, Folder};
use super::links::Links;
use super::{Problem, ProblemError};
use crate::Arithmetic;

/// How far a query is rewritten.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// The networks and products are joined. The property stays as it is.
    Joined,
    /// Also, inputs are substituted and disjunctions folded.
    Simplified,
    /// The same for a proof in floats, where a softmax may not keep the order of its logits.
    Rounded,
}

impl From<Arithmetic> for Depth {
    fn from(arithmetic: Arithmetic) -> Self {
        if arithmetic == Arithmetic::Real { Self::Simplified } else { Self::Rounded }
    }
}

/// The graph's outputs are those of the networks, then the products, then the folded disjunctions.
pub struct Composition<'a> {
    pub graph: Cow<'a, Graph>,
    pub property: Cow<'a, Property>,
    /// How the declared inputs follow from the graph's, unless they are the same.
    pub links: Option<Links>,
    /// The folded disjunctions, over the graph's inputs and outputs.
    pub folded: Vec<Formula>,
    /// For each network, the head that is still to be applied to its part of the outputs.
    pub heads: Vec<Option<Head>>,
}

impl<'a> Composition<'a> {
    pub fn new(problem: &'a Problem, depth: Depth) -> Result<Self, ProblemError> {
        let Problem { specification, models } = problem;
        let simplifies = depth != Depth::Joined;
        let mut property = Cow::Borrowed(&specification.property);
        let links = Links::find(&property).filter(|_| simplifies);
        if let Some(links) = &links {
            property = Cow::Owned(links.substitute(&property)?);
        }
        let folds = simplifies && fold::is_needed(&property.formula);
        if let ([model], [], None, false) =
            (&models[..], &specification.products[..], &links, folds)
        {
            let graph = Cow::Borrowed(model);
            return Ok(Self { graph, property, links, folded: Vec::new(), heads: vec![None] });
        }
        let models =
            Vec::from_iter(models.iter().zip(problem.ranges()).map(|(model, [_, own])| {
                match model.head().is_some()
                    && (depth == Depth::Rounded || needs_values(specification, own))
                {
                    true => Cow::Owned(model.with_head_spelt_out()),
                    false => Cow::Borrowed(model),
                }
            }));

        // Inputs of the coarsest type suit every model.
        let precisions = models.iter().map(|model| model.precision());
        let coarsest = precisions.max_by_key(|it| it.neighbours(1.0).upper.to_bits());
        let mut graph = Graph::new(property.inputs, coarsest.expect("a problem has a model"));
        let inputs = match &links {
            Some(links) => links.push(&mut graph),
            None => graph.elements(Graph::INPUT).collect(),
        };
        let fed = (models.iter().zip(problem.ranges()))
            .map(|(model, [own, _])| (&**model, graph.gather(&inputs[own])))
            .collect::<Vec<_>>();
        let ends = graph.push_side_by_side(&fed);
        let mut outputs = Vec::from_iter(ends.into_iter().flat_map(|node| graph.elements(node)));
        push_products(&mut graph, &specification.products, &inputs, &mut outputs)?;

        let mut folded = Vec::new();
        if folds {
            let mut folder = Folder::new(outputs.len());
            let formula = folder.fold(&property.formula);
            folded = folder.folded;
            outputs.extend(fold::push_excesses(&mut graph, &folded, &outputs)?);
            property =
                Cow::Owned(Property { inputs: graph.inputs(), outputs: outputs.len(), formula });
        }
        let output = graph.gather(&outputs);
        graph.set_output(output);
        let heads = models.iter().map(|model| model.head()).collect();
        Ok(Self { graph: Cow::Owned(graph), property, links, folded, heads })
    }

    /// Whether the graph is the only model, and the property that of the query.
    pub fn is_trivial(&self) -> bool {
        matches!(self.graph, Cow::Borrowed(_))
    }
}

/// Whether the query asks more of the outputs in `own` than their order among themselves, which
/// the logits before a final softmax share.
fn needs_values(specification: &Specification, own: Range<usize>) -> bool {
    let is_own =
        |term: &(Variable, Number)| matches!(term.0, Variable::Output(at) if own.contains(&at));
    let is_comparison = |atom: &Atom| {
        atom.terms.iter().all(is_own)
            && Head::misused_output(&Formula::Atom(atom.clone())).is_none()
    };
    let mut atoms = specification.property.formula.atoms();
    specification.products.as_flattened().iter().any(|factor| factor.terms.iter().any(is_own))
        || atoms.any(|atom| atom.terms.iter().any(is_own) && !is_comparison(atom))
}

/// Appends the products to `outputs`. Those that wait for no other are computed together.
fn push_products(
    graph: &mut Graph,
    products: &[[Form; 2]],
    inputs: &[Element],
    outputs: &mut Vec<Element>,
) -> Result<(), ProblemError> {
    let declared = outputs.len();
    let mut rounds = vec![0; declared];
    for factors in products {
        let waits = factors.iter().flat_map(|factor| &factor.terms).map(|term| match term.0 {
            Variable::Input(_) => 0,
            Variable::Output(index) => rounds[index],
        });
        rounds.push(1 + waits.max().unwrap_or(0));
    }
    // A square has a much tighter relaxation than a product of two independent factors.
    let batch = |&at: &usize| {
        let [left, right] = &products[at];
        (rounds[declared + at], left == right, left.terms.is_empty())
    };
    let mut order = Vec::from_iter(0..products.len());
    order.sort_by_key(batch);
    outputs.resize(rounds.len(), (Graph::INPUT, 0));
    for chosen in order.chunk_by(|a, b| batch(a) == batch(b)) {
        let mut factors = |side: usize| {
            let placed = |&at: &usize| products[at][side].renamed(|it| *it.pick(inputs, outputs));
            let forms = Vec::from_iter(chosen.iter().map(placed));
            graph.push_forms(&forms).ok_or(ProblemError::OutOfRange)
        };
        // A constant factor is 1, and only gives the other a node of its own.
        let node = if batch(&chosen[0]).2 {
            factors(1)?
        } else if batch(&chosen[0]).1 {
            let source = factors(0)?;
            graph.push_activation(source, Activation::Function(Function::SQUARE))
        } else {
            let sources = [factors(0)?, factors(1)?];
            let pairs = (0..chosen.len() as u32).map(|at| [at, at]).collect();
            graph.push(Op::Product { sources, pairs })
        };
        for (&at, element) in chosen.iter().zip(graph.elements(node)) {
            outputs[declared + at] = element;
        }
    }
    Ok(())
}
