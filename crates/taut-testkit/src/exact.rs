//! Running a graph in rational arithmetic.

use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero};
use taut_core::{Activation, Formula, Graph, Interval, Op, Property};

use crate::form::{Form, exact};

/// The exact values of every node, by [`taut_core::NodeId::index`]. Where an abstraction leaves a
/// choice, the middle value is taken, as in [`Graph::evaluate`]. A sigmoid or tanh has no
/// rational value, so it gets the standard library's, which errs by about `1e-16`.
pub fn exact_values(graph: &Graph, input: &[f64]) -> Vec<Vec<BigRational>> {
    run(graph, input).iter().map(|node| node.iter().map(Form::at_origin).collect()).collect()
}

/// The exact output for `input`.
pub fn exact_output(graph: &Graph, input: &[f64]) -> Vec<BigRational> {
    run(graph, input)[graph.output().index()].iter().map(Form::at_origin).collect()
}

/// Whether `input` and its exact output lie in the unsafe set of `property`, its box included.
pub fn violates(graph: &Graph, property: &Property, input: &[f64]) -> bool {
    let nodes = run(graph, input);
    holds(&property.formula, &nodes[Graph::INPUT.index()], &nodes[graph.output().index()])
}

/// Whether `value` lies in `range`, whose ends may be infinite. An end that is NaN encloses nothing.
pub fn encloses(range: Interval, value: &BigRational) -> bool {
    let end = BigRational::from_float;
    end(range.lower).map_or(range.lower < 0.0, |lower| lower <= *value)
        && end(range.upper).map_or(range.upper > 0.0, |upper| *value <= upper)
}

fn holds(formula: &Formula, inputs: &[Form], outputs: &[Form]) -> bool {
    match formula {
        Formula::Atom(atom) => {
            let slack = Form::slack(0, atom, inputs, outputs).at_origin();
            slack.is_positive() || (slack.is_zero() && !atom.strict)
        }
        Formula::And(parts) => parts.iter().all(|part| holds(part, inputs, outputs)),
        Formula::Or(parts) => parts.iter().any(|part| holds(part, inputs, outputs)),
    }
}

/// Every node's values, as functions of no unknowns.
fn run(graph: &Graph, input: &[f64]) -> Vec<Vec<Form>> {
    assert_eq!(input.len(), graph.inputs(), "the number of inputs");
    let mut nodes: Vec<Vec<Form>> = Vec::new();
    for (node, op) in graph.nodes() {
        let read: Vec<_> = op.sources().iter().flat_map(|source| &nodes[source.index()]).collect();
        let element = |index: usize| match op {
            Op::Input => Form::constant(0, exact(input[index])),
            Op::Affine(affine) => Form::element(0, affine, index, &read),
            Op::Product { sources, pairs } => {
                let [x, y] =
                    [pairs[index][0] as usize, graph.size(sources[0]) + pairs[index][1] as usize];
                read[x].times(&read[y].at_origin())
            }
            Op::Divide { divisors, .. } => read[index].times(&exact(divisors[index]).recip()),
            Op::Activation { kinds, .. } => {
                Form::constant(0, activate(kinds[index], read[index].at_origin()))
            }
        };
        let values = (0..graph.size(node)).map(element).collect();
        nodes.push(values);
    }
    nodes
}

/// The value of an activation; the middle one where there is a choice.
pub fn activate(kind: Activation, z: BigRational) -> BigRational {
    let float = || z.to_f64().expect("a fraction is a number");
    match kind {
        Activation::Relu { slope } if z.is_negative() => z * exact(slope),
        Activation::Relu { .. } => z,
        Activation::Spread => BigRational::zero(),
        Activation::Function(taut_core::Function::SQUARE) => &z * &z,
        Activation::Sigmoid | Activation::Tanh | Activation::Function(_) => {
            exact(crate::rounded::value(kind, float()))
        }
    }
}
