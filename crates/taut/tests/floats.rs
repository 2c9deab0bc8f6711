//! Proofs that cover a model's own rounding.

use taut::io::parse_specification;
use taut::{
    Activation, Arithmetic, Auto, Deadline, Graph, Head, Interval, Matrix, Op, Options, Precision,
    Problem, Region, Rigor, Verdict,
};
use taut_testkit::{at_least, on_box, perceptron, summit};

const PROVED: Verdict = Verdict::Unsat(Rigor::Exact);

fn dense(rows: &[&[f64]]) -> Graph {
    let mut graph = Graph::new(rows[0].len(), Precision::Single);
    let matrix = Matrix::dense(rows.len(), rows[0].len(), rows.concat());
    graph.push_affine(&[Graph::INPUT], matrix, vec![0.0; rows.len()]);
    graph
}

/// The verdict on `graph`, whose tensors `X` and `Y` are declared as `kind`.
fn verdict(graph: &Graph, kind: &str, assertions: &str, arithmetic: Option<Arithmetic>) -> Verdict {
    let options = Options { arithmetic, attack: false, ..Options::default() };
    problem(graph, kind, assertions).verify(&Auto::default(), &options).unwrap().verdict
}

fn problem(graph: &Graph, kind: &str, assertions: &str) -> Problem {
    let text = format!(
        "(vnnlib-version <2.0>) (declare-network f (declare-input X {kind} [{}]) \
         (declare-output Y {kind} [{}])) {assertions}",
        graph.inputs(),
        graph.outputs()
    );
    Problem::new(parse_specification(&text).unwrap(), vec![graph.clone()]).unwrap()
}

fn fixed(values: &[f64]) -> String {
    values
        .iter()
        .enumerate()
        .map(|(at, value)| format!("(assert (== X[{at}] {value:.60}))"))
        .collect()
}

/// Proved in the reals, and not when floats count.
#[track_caller]
fn holds_in_the_reals_alone(graph: &Graph, assertions: &str) {
    assert_eq!(verdict(graph, "real", assertions, None), PROVED);
    for (kind, arithmetic) in [("real", Some(Arithmetic::Float32)), ("float32", None)] {
        let found = verdict(graph, kind, assertions, arithmetic);
        assert!(matches!(found, Verdict::Unknown(_) | Verdict::Sat(_)), "{kind}: {found:?}");
    }
}

#[test]
fn an_order_that_no_replay_takes_is_covered() {
    // From either end these add up to 1. Taking the outer two first gives 0.
    let big = 2f64.powi(25);
    let (graph, inputs) = (dense(&[&[1.0; 5]]), fixed(&[big, -big, 1.0, -big, big]));
    holds_in_the_reals_alone(&graph, &format!("{inputs} (assert (<= Y[0] 0.5))"));
    assert_eq!(
        verdict(&graph, "float32", &format!("{inputs} (assert (<= Y[0] -20))"), None),
        PROVED
    );
}

#[test]
fn a_bias_may_be_the_first_term_of_the_product_before_it() {
    // Each small term is lost when it is added to the bias, but not when they are added up first.
    let mut graph = dense(&[&[1.0; 64]]);
    graph.push_affine(&[graph.output()], Matrix::diagonal(&[1.0]), vec![2f64.powi(24)]);
    holds_in_the_reals_alone(
        &graph,
        &format!("{} (assert (<= Y[0] 16777218))", fixed(&[0.75; 64])),
    );
}

#[test]
fn a_scale_may_be_applied_to_each_term() {
    let mut graph = dense(&[&[1.0; 64]]);
    graph.push_affine(&[graph.output()], Matrix::diagonal(&[0.5]), vec![2f64.powi(24)]);
    holds_in_the_reals_alone(&graph, &format!("{} (assert (<= Y[0] 16777218))", fixed(&[1.5; 64])));
}

#[test]
fn a_normalisation_may_divide_its_input_and_its_mean_apart() {
    let mut graph = Graph::new(1, Precision::Single);
    let source = graph.push_affine(&[Graph::INPUT], Matrix::diagonal(&[1.0]), vec![-1000.0]);
    graph.push(Op::Divide { source, divisors: vec![3.0] });
    // The exact result is 1, and one rounding of 1003 / 3 is 2e-5.
    holds_in_the_reals_alone(&graph, &format!("{} (assert (>= Y[0] 1.0001))", fixed(&[1003.0])));
}

#[test]
fn arithmetic_on_inputs_alone_rounds_too() {
    let (graph, bounds) =
        (dense(&[&[1.0, 1.0]]), "(assert (<= 0.3 X[0] 0.7)) (assert (<= 0 X[1] 1))");
    let absorbed = format!("{bounds} (assert (>= (- (+ X[0] 8388608) 8388608) 0.9))");
    assert_eq!(verdict(&graph, "real", &absorbed, None), PROVED);
    assert_ne!(verdict(&graph, "float32", &absorbed, None), PROVED);
    let simplex = "(assert (>= X[0] 0)) (assert (>= X[1] 0)) (assert (<= (+ X[0] X[1]) 1)) (assert (>= Y[0] 3))";
    let found = verdict(&graph, "float32", simplex, None);
    assert!(matches!(&found, Verdict::Unknown(why) if why.contains("plain bounds")), "{found:?}");
}

#[test]
fn a_softmax_ties_in_a_composed_graph_too() {
    let mut graph = dense(&[&[200.0, 0.0], &[0.0, 1.0], &[0.0, 0.0]]);
    graph.set_head(Head::Softmax);
    let linked = "(assert (<= 1 X[0] 2)) (assert (== X[0] X[1])) (assert (<= Y[1] Y[2]))";
    assert_eq!(verdict(&graph, "real", linked, None), PROVED);
    // No margin lets this search end, and a proof on the logits would take no search at all.
    let deadline = Deadline::after(std::time::Duration::from_millis(200));
    let options = Options { attack: false, deadline, ..Options::default() };
    let report = problem(&graph, "float32", linked).verify(&Auto::default(), &options).unwrap();
    assert_ne!(report.verdict, PROVED);
}

#[test]
fn an_overflow_on_the_way_is_no_proof() {
    let inputs = fixed(&[1.0, -1.0, -1.0, 1.0, 0.0].map(|sign| sign * 2f64.powi(127)));
    holds_in_the_reals_alone(&dense(&[&[1.0; 5]]), &format!("{inputs} (assert (>= Y[0] 1e37))"));
}

#[test]
fn an_overflow_counts_even_where_only_zero_weights_read_it() {
    let mut weights = [1.0; 16];
    weights[5] = 2f64.powi(127);
    let mut graph = Graph::new(16, Precision::Single);
    let scaled = graph.push_affine(&[Graph::INPUT], Matrix::diagonal(&weights), vec![0.0; 16]);
    let values = graph.push_activation(scaled, Activation::RELU);
    graph.push_affine(&[values], Matrix::diagonal(&[1.0; 16]), vec![0.0; 16]);
    holds_in_the_reals_alone(&graph, &format!("{} (assert (<= Y[0] 1))", fixed(&[3.0; 16])));
}

#[test]
fn a_softmax_ties_where_it_underflows() {
    let mut graph = dense(&[&[1.0], &[-1.0], &[-2.0]]);
    graph.set_head(Head::Softmax);
    let tie = |most| format!("(assert (<= 1 X[0] {most})) (assert (>= Y[2] Y[1]))");
    assert_eq!(verdict(&graph, "float32", &tie(10), None), PROVED);
    assert_ne!(verdict(&graph, "float32", &tie(100), None), PROVED);
}

#[test]
fn the_query_rounds_its_own_arithmetic() {
    let mut graph = Graph::new(1, Precision::Single);
    graph.push_activation(Graph::INPUT, Activation::RELU);
    // In float32 the left side is 0 for `Y` up to 2, and at least 4 above that.
    let narrow = "(assert (<= 0 X[0] 6)) (assert (<= 2.4 Y[0] 2.5))
                  (assert (>= (- (+ Y[0] 33554432) 33554432) 3.5))";
    assert_eq!(verdict(&graph, "real", narrow, None), PROVED);
    assert_ne!(verdict(&graph, "float32", narrow, None), PROVED);
    let roomy = "(assert (<= 0 X[0] 6)) (assert (>= (* 2 (+ Y[0] 1)) 14.1))";
    assert_eq!(verdict(&graph, "float32", roomy, None), PROVED);
}

#[test]
fn a_margin_far_above_the_rounding_is_proved_with_many_inputs() {
    for seed in 0..20 {
        let graph = perceptron(seed, &[18, 4, 4, 1]);
        let region = Region::new(&[Interval::new(-0.5, 0.5); 18]);
        let height = graph.evaluate(&summit(seed, &graph, &region))[0];
        let verdict = |margin: f64, arithmetic| {
            let property = on_box(&graph, &region, &[at_least(0, height + margin)]);
            let options = Options { arithmetic: Some(arithmetic), ..Options::default() };
            taut::verify(&graph, &property, &Auto::default(), &options).unwrap().verdict
        };
        if verdict(1e-3, Arithmetic::Real) == PROVED {
            assert_eq!(verdict(2e-3, Arithmetic::Float32), PROVED, "{seed}");
        }
    }
}

#[test]
fn a_numeral_is_rounded_once() {
    let graph = dense(&[&[1.0]]);
    let Verdict::Sat(witness) = verdict(&graph, "float32", "(assert (== X[0] 7.038531e-26))", None)
    else {
        panic!("nothing is asked of the output")
    };
    assert_eq!((witness.inputs[0] as f32).to_bits(), 0x15ae_43fd);
}
