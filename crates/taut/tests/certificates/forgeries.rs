//! Certificates that would prove a violated property if one rule of the checker were missing.

use taut::io::parse_property;
use taut::{Activation, Cases, Deadline, Graph, Matrix, Precision};
use taut_certificate::{
    Argument, Bounding, Branch, Certificate, Copying, Header, Narrowing, NodeId, Plane, Record,
    Step, Tightening, Writer,
};
use taut_check::Invalid;

/// The names of the input and of the two neurons.
const X: u32 = 0;
const RISING: u32 = 1;
const FALLING: u32 = 2;

/// Checks steps against `y = relu(x) + relu(-x)` on `[-1, 2]`. The case's node is 1.
fn check(
    unsafe_set: &str,
    floats: Option<Precision>,
    steps: &[(NodeId, Step)],
) -> Result<usize, Invalid> {
    let mut graph = Graph::new(1, Precision::Single);
    let arguments =
        graph.push_affine(&[Graph::INPUT], Matrix::dense(2, 1, vec![1.0, -1.0]), vec![0.0; 2]);
    let values = graph.push_activation(arguments, Activation::RELU);
    graph.push_affine(&[values], Matrix::dense(1, 2, vec![1.0; 2]), vec![0.0]);
    let property = parse_property(&format!(
        "(declare-const X_0 Real) (declare-const Y_0 Real) (assert (<= -1 X_0 2)) (assert {unsafe_set})"
    ));
    let mut bytes = Vec::new();
    let writer =
        Writer::new(&mut bytes, &Header { query: [0; 32], models: [0; 32], float_bits: 0 });
    writer.record(0, &Step::Case { index: 0, node: 1 });
    steps.iter().for_each(|(node, step)| writer.record(*node, step));
    writer.finish().unwrap();
    let (property, certificate) = (property.unwrap(), Certificate::parse(&bytes).unwrap());
    taut_check::check(
        &graph,
        &Cases::new(&property).unwrap(),
        &certificate,
        floats,
        &Deadline::default(),
    )
}

fn plane(weight: f64) -> Plane {
    Plane { mix: vec![(0, weight)], ..Plane::default() }
}

fn assume(goal: u32, plane: Plane) -> Step {
    Step::Assume(vec![Argument { goal, planes: vec![plane] }])
}

fn is_open(result: Result<usize, Invalid>) -> bool {
    matches!(result, Err(Invalid::Open { .. }))
}

fn breaks_a_rule(result: Result<usize, Invalid>) -> bool {
    matches!(result, Err(Invalid::Rule(_)))
}

#[test]
fn a_bound_must_be_above_zero() {
    let steps = [(1, assume(0, plane(1.0)))];
    assert_eq!(check("(>= Y_0 3.000001)", None, &steps), Ok(1));
    assert!(is_open(check("(<= Y_0 0)", None, &steps)));
    assert!(is_open(check("(>= Y_0 1)", None, &[(1, assume(0, plane(0.0)))])));
}

#[test]
fn the_checker_allows_for_a_float_run_by_itself() {
    let steps = [(1, assume(0, plane(1.0)))];
    assert_eq!(check("(>= Y_0 3.00000001)", None, &steps), Ok(1));
    assert!(is_open(check("(>= Y_0 3.00000001)", Some(Precision::Single), &steps)));
}

#[test]
fn weights_must_not_be_negative() {
    assert!(breaks_a_rule(check("(>= Y_0 -1)", None, &[(1, assume(0, plane(-1.0)))])));
    let narrowing = Narrowing { name: X, weights: [-9.0, 0.0], slopes: [0.0; 2] };
    let narrows = Plane { narrowings: vec![vec![narrowing]], ..plane(1.0) };
    assert!(breaks_a_rule(check("(>= Y_0 -1)", None, &[(1, assume(0, narrows))])));
}

#[test]
fn both_sides_of_a_cut_need_a_proof_of_their_own() {
    let split = |nodes| (1, Step::Split { name: X, at: 0.0, nodes });
    let lower = (2, assume(0, plane(1.0)));
    assert!(is_open(check("(>= Y_0 1.5)", None, &[split([2, 3]), lower.clone()])));
    assert!(check("(>= Y_0 1.5)", None, &[split([2, 2]), lower]).is_err());
    assert!(breaks_a_rule(check("(>= Y_0 1.5)", None, &[split([1, 1])])));
}

#[test]
fn every_case_needs_a_node() {
    let boxes = "(and (>= Y_0 1.5) (or (<= X_0 0) (>= X_0 1)))";
    assert_eq!(check(boxes, None, &[(1, assume(0, plane(1.0)))]), Err(Invalid::MissingCase(1)));
}

#[test]
fn one_goal_cannot_narrow_the_runs_of_another() {
    // The first goal needs `x <= -0.5`, and there `y` is at most 1.
    let either = "(or (<= (+ X_0 (* 0.001 Y_0)) -0.5) (>= Y_0 1.5))";
    let narrowing = Narrowing { name: X, weights: [0.0, 1.0], slopes: [0.0; 2] };
    let narrows = Plane { narrowings: vec![vec![narrowing]], ..plane(1.0) };
    let split = Step::Split { name: X, at: 9.0, nodes: [2, 3] };
    let steps = [(1, assume(0, narrows)), (1, split), (2, assume(1, plane(1.0)))];
    let only_first = (2, Step::Delegate { goals: vec![0], node: 4 });
    let result = check(either, None, &[&steps[..], &[only_first]].concat());
    assert_eq!(result, Err(Invalid::Open { node: 2, goal: 1 }));
}

#[test]
fn a_tree_needs_all_its_leaves() {
    let tighten = |tree| {
        let entry = Tightening { name: RISING, trees: [Vec::new(), tree], slopes: [0.0; 2] };
        [(1, Step::Tighten(vec![entry])), (1, assume(0, plane(1.0)))]
    };
    let (split, leaf) = (Branch::Split(RISING), || Branch::Leaf(Vec::new()));
    assert!(breaks_a_rule(check("(>= Y_0 1.5)", None, &tighten(vec![split.clone(), leaf()]))));
    assert!(is_open(check("(>= Y_0 1.5)", None, &tighten(vec![split, leaf(), leaf()]))));
}

#[test]
fn sharing_pays_for_a_wrong_factor() {
    let share = |factor| {
        let bounding = Bounding {
            name: RISING,
            is_near: true,
            is_far: false,
            is_folded: false,
            slopes: [0.0; 2],
        };
        let copying = Copying { name: FALLING, leader: RISING, factor };
        let only_below = Step::Split { name: X, at: -0.5, nodes: [2, 3] };
        [Step::Bound(vec![bounding]), Step::Share(vec![copying]), only_below].map(|step| (1, step))
    };
    // Below the cut `y` reaches 1, and with a factor of zero it would seem to be 0.
    let unsafe_set = "(and (>= Y_0 0.9) (<= (+ X_0 (* 0.001 Y_0)) -0.6))";
    let above = Plane { mix: vec![(1, 1.0)], ..Plane::default() };
    let leaves = [(2, assume(0, plane(1.0))), (3, assume(0, above))];
    let result = check(unsafe_set, None, &[&share(0.0)[..], &leaves].concat());
    assert_eq!(result, Err(Invalid::Open { node: 2, goal: 0 }));
}
