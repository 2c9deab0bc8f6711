//! The oracle and exact evaluation, on queries whose answers are plain to see.

use std::sync::Arc;

use num_rational::BigRational;
use taut_core::Variable::{self, Input, Output};
use taut_core::{
    Activation, Affine, Atom, Formula, Graph, Interval, Matrix, Op, Precision, Property,
};
use taut_testkit::{encloses, exact_output, is_violated};

const X: Variable = Input(0);
const Y: Variable = Output(0);

fn atom(terms: &[(Variable, f64)], relation: &str, bound: &str) -> Formula {
    let terms = terms.iter().map(|&(variable, weight)| (variable, weight.into())).collect();
    let strict = matches!(relation, "<" | ">=");
    let atom = Atom { terms, bound: bound.parse().unwrap(), strict };
    Formula::Atom(if relation.starts_with('>') { atom.negated() } else { atom })
}

fn is(variable: Variable, relation: &str, bound: &str) -> Formula {
    atom(&[(variable, 1.0)], relation, bound)
}

fn between(variable: Variable, lower: &str, upper: &str) -> Formula {
    Formula::And(vec![is(variable, ">=", lower), is(variable, "<=", upper)])
}

fn reaches(graph: &Graph, parts: &[&Formula]) -> bool {
    let formula = Formula::And(parts.iter().copied().cloned().collect());
    is_violated(graph, &Property { inputs: graph.inputs(), outputs: graph.outputs(), formula })
}

fn activation(kind: Activation) -> Graph {
    let mut graph = Graph::new(1, Precision::Single);
    graph.push_activation(Graph::INPUT, kind);
    graph
}

#[test]
fn strictness_decides_at_a_corner_and_on_a_plateau() {
    let (relu, side) = (activation(Activation::RELU), between(X, "-1", "1"));
    assert!(reaches(&relu, &[&side, &is(Y, ">=", "1")]));
    assert!(!reaches(&relu, &[&side, &is(Y, ">", "1")]));
    assert!(!reaches(&relu, &[&side, &is(X, "<", "1"), &is(Y, ">=", "1")]));
    assert!(reaches(&relu, &[&side, &is(Y, "<=", "0")]));
    assert!(!reaches(&relu, &[&side, &is(Y, "<", "0")]));
    assert!(reaches(&relu, &[&side, &is(Y, ">", "0"), &is(Y, "<", "1e-300")]));
    assert!(reaches(&relu, &[&between(X, "0", "0"), &is(Y, ">=", "0")]));
}

#[test]
fn any_slope_and_a_skip_connection() {
    // prelu(x) - 2x with slope 3 is -|x|, and so is -prelu(x) with slope -1.
    for (slope, weights) in [(3.0, [1.0, -2.0]), (-1.0, [-1.0, 0.0])] {
        let mut graph = activation(Activation::Relu { slope });
        let sources = [graph.output(), Graph::INPUT];
        graph.push_affine(&sources, Matrix::dense(1, 2, weights.into()), vec![0.0]);
        let side = between(X, "-2", "1");
        assert!(reaches(&graph, &[&side, &is(Y, "<=", "-2")]));
        assert!(!reaches(&graph, &[&side, &is(Y, "<", "-2")]));
        assert!(reaches(&graph, &[&is(Y, ">=", "0")]));
        assert!(!reaches(&graph, &[&is(Y, ">", "0")]));
    }
}

#[test]
fn division_and_decimals_are_exact() {
    let mut graph = Graph::new(1, Precision::Single);
    graph.push(Op::Divide { source: Graph::INPUT, divisors: vec![-3.0] });
    assert!(reaches(&graph, &[&between(X, "0", "0.3"), &is(Y, "<=", "-0.1")]));
    assert!(!reaches(&graph, &[&between(X, "0", "0.3"), &is(Y, "<", "-0.1")]));

    let third = BigRational::new(1.into(), 3.into());
    assert_eq!(exact_output(&graph, &[-1.0]), std::slice::from_ref(&third));
    assert!(encloses(Interval::point(1.0 / 3.0).widened(), &third));
    assert!(encloses(Interval::ALL, &third));
    assert!(!encloses(Interval::point(1.0 / 3.0), &third));
    assert!(!encloses(Interval::new(f64::NAN, 1.0), &third));
}

#[test]
fn disjunctions_keep_their_boxes_apart() {
    let identity = Graph::new(1, Precision::Single);
    let boxes = Formula::Or(vec![between(X, "0", "1"), between(X, "5", "4"), between(X, "2", "3")]);
    let targets = |end| Formula::Or(vec![between(Y, "1.1", end), is(Y, ">", "3")]);
    assert!(reaches(&identity, &[&boxes, &targets("2")]));
    assert!(!reaches(&identity, &[&boxes, &targets("1.9")]));
    assert!(reaches(&identity, &[]));
    assert!(!reaches(&identity, &[&Formula::Or(Vec::new())]));
}

#[test]
fn constraints_join_inputs_with_each_other_and_with_outputs() {
    // y = relu(a) + relu(b) peaks at (1, 0.5) under a <= 1 and a/2 + b <= 1, for a, b >= 0.
    let mut graph = Graph::new(2, Precision::Single);
    let hidden = graph.push_activation(Graph::INPUT, Activation::RELU);
    graph.push_affine(&[hidden], Matrix::dense(1, 2, vec![1.0, 1.0]), vec![0.0]);
    let cut = atom(&[(X, 0.5), (Input(1), 1.0)], "<=", "1");
    let domain = Formula::And(vec![between(X, "0", "1"), is(Input(1), ">=", "0"), cut]);
    assert!(reaches(&graph, &[&domain, &is(Y, ">=", "1.5")]));
    assert!(!reaches(&graph, &[&domain, &is(Y, ">", "1.5")]));
    assert!(reaches(&graph, &[&atom(&[(X, -1.0), (Y, 1.0)], "<=", "0")]));
    assert!(!reaches(&graph, &[&atom(&[(X, -1.0), (Y, 1.0)], "<", "0")]));
}

#[test]
fn each_free_choice_of_an_abstraction_is_its_own() {
    // Both outputs are spread(x) ± 0.25.
    let mut graph = activation(Activation::Spread);
    graph.push(Op::Affine(Affine {
        sources: vec![graph.output()],
        matrix: Arc::new(Matrix::dense(2, 1, vec![1.0, 1.0])),
        bias: vec![0.0; 2],
        radius: vec![0.25; 2],
    }));
    let (side, apart) = (between(X, "0", "1"), [(Y, 1.0), (Output(1), -1.0)]);
    assert!(reaches(&graph, &[&side, &is(Y, "<=", "-1.25")]));
    assert!(!reaches(&graph, &[&side, &is(Y, "<", "-1.25")]));
    assert!(reaches(&graph, &[&side, &atom(&apart, ">=", "0.5")]));
    assert!(!reaches(&graph, &[&side, &atom(&apart, ">", "0.5")]));
}
