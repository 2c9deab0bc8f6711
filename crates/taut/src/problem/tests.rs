use std::time::Duration;

use taut_core::{Activation, Deadline, Head, Matrix, Precision, Witness};
use taut_io::parse_specification;

use super::*;
use crate::Auto;

/// `factor * |x|` for each of `size` inputs.
fn absolute(size: usize, factor: f64) -> Graph {
    let mut graph = Graph::new(size, Precision::Single);
    let both = Matrix::from_rows(size, (0..2 * size).map(|at| [(at / 2, [1.0, -1.0][at % 2])]));
    let both = graph.push_affine(&[Graph::INPUT], both, vec![0.0; 2 * size]);
    let parts = graph.push_activation(both, Activation::RELU);
    let sums = (0..size).map(|at| [(2 * at, factor), (2 * at + 1, factor)]);
    graph.push_affine(&[parts], Matrix::from_rows(2 * size, sums), vec![0.0; size]);
    graph
}

/// Networks from `A` to `P`, and from `B` to `Q`. All of `A` is in [-1, 1].
fn problem(models: &[Graph], kind: &str, condition: &str) -> Problem {
    let mut text = String::new();
    for (model, (input, output)) in models.iter().zip([('A', 'P'), ('B', 'Q')]) {
        let (inputs, outputs) = (model.inputs(), model.outputs());
        text += &format!(
            "(declare-network n{input} (declare-input {input} {kind} [{inputs}])
                (declare-output {output} {kind} [{outputs}]))"
        );
    }
    text.extend((0..models[0].inputs()).map(|at| format!("(assert (<= -1 A[{at}] 1))")));
    let specification = parse_specification(&format!("{text}(assert (and {condition}))"));
    Problem::new(specification.unwrap(), models.to_vec()).unwrap()
}

fn decide(models: &[Graph], kind: &str, condition: &str) -> Verdict {
    let options =
        Options { deadline: Deadline::after(Duration::from_secs(20)), ..Options::default() };
    problem(models, kind, condition).verify(&Auto::default(), &options).unwrap().verdict
}

#[track_caller]
fn witness(models: &[Graph], kind: &str, condition: &str) -> Witness {
    match decide(models, kind, condition) {
        Verdict::Sat(witness) => witness,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn is_proved(models: &[Graph], condition: &str) {
    let verdict = decide(models, "real", condition);
    assert!(matches!(verdict, Verdict::Unsat(_)), "{verdict:?}");
}

#[test]
fn equal_inputs_are_searched_once_and_reported_twice() {
    let pair = [absolute(1, 1.0), absolute(1, 1.25)];
    let differ = |by: f64| format!("(== A[0] B[0]) (> (- Q[0] P[0]) {by})");
    let composed = problem(&pair, "real", &differ(0.2));
    assert_eq!(Composition::new(&composed, Depth::Simplified).unwrap().graph.inputs(), 1);
    let Witness { inputs, outputs } = witness(&pair, "real", &differ(0.2));
    assert!(inputs[0] == inputs[1] && outputs[1] - outputs[0] > 0.2);
    is_proved(&pair, &differ(0.26));
    is_proved(&pair, "(== A[0] B[0]) (< A[0] B[0])");
}

#[test]
fn an_offset_and_a_factor_are_substituted_and_hold_exactly_in_the_witness() {
    let pair = [absolute(1, 1.0), absolute(1, 1.0)];
    let shifted = "(== B[0] (+ (* -2 A[0]) 4)) (< 0.001 A[0] 0.002)";
    let Witness { inputs, .. } = witness(&pair, "real", shifted);
    assert!(inputs[1] == 4.0 - 2.0 * inputs[0] && (0.001..0.002).contains(&inputs[0]));
    is_proved(&pair, "(== B[0] (+ A[0] 0.1)) (> Q[0] 1.101)");
}

#[test]
fn aligning_a_link_keeps_to_a_bound_within_a_disjunction() {
    let pair = [absolute(1, 1.0), absolute(1, 1.0)];
    for step in 1..50 {
        let least = -f64::from(step) / 100.0;
        let choice = format!("(or (> P[0] 2) (<= {least} A[0] 0))");
        let condition = format!("(== B[0] (- (* 2 A[0]) 0.5)) {choice} (> P[0] {})", -least - 1e-3);
        let Witness { inputs, .. } = witness(&pair, "real", &condition);
        assert!(inputs[0] >= least, "{least}: {inputs:?}");
    }
}

#[test]
fn an_equality_that_no_floats_satisfy_gives_no_witness() {
    let pair = [absolute(1, 1.0), absolute(1, 1.0)];
    let condition = "(== B[0] (+ A[0] 0.1)) (> Q[0] 1)";
    assert!(matches!(decide(&pair, "real", condition), Verdict::Unknown(_)));
    let Witness { inputs, .. } = witness(&pair, "float32", condition);
    assert_eq!(inputs[1] as f32, inputs[0] as f32 + 0.1);
}

#[test]
fn a_fixed_input_takes_the_nearest_float() {
    let pair = [absolute(1, 1.0), absolute(1, 2.0)];
    let found = witness(&pair, "real", "(== A[0] B[0] 0.1) (> Q[0] P[0])");
    assert_eq!(found.inputs, [f64::from(0.1f32); 2]);
}

#[test]
fn an_order_between_inputs_asks_for_monotonicity() {
    let pair = [absolute(1, 1.0), absolute(1, 1.0)];
    let falls = |from: f64| format!("(<= {from} A[0] B[0] 1) (> P[0] (+ Q[0] 0.01))");
    is_proved(&pair, &falls(0.0));
    assert!(witness(&pair, "real", &falls(-1.0)).inputs[0] < 0.0);
}

#[test]
fn polynomials_are_decided() {
    let model = [absolute(2, 1.0)];
    is_proved(&model, "(> (* (- P[0] 0.3) (- P[0] 0.3)) 0.5)");
    is_proved(&model, "(> (* 0.1 P[0] A[1] A[0]) 0.11)");
    let Witness { inputs, outputs } =
        witness(&model, "real", "(< -0.6 (* P[0] A[1] A[1]  A[0]) -0.5)");
    assert!((-0.6..-0.5).contains(&(outputs[0] * inputs[1].powi(2) * inputs[0])));
    assert_eq!(outputs.len(), 2);
}

#[test]
fn a_factor_may_hold_inputs_that_are_one() {
    let pair = [absolute(1, 1.0), absolute(1, 1.0)];
    witness(&pair, "real", "(== A[0] B[0]) (> (* (+ A[0] B[0]) P[0]) 1.9)");
    is_proved(&pair, "(== A[0] B[0]) (> (* (- A[0] B[0]) P[0]) 0.01)");
}

#[test]
fn a_bound_that_float_arithmetic_blurs_gets_a_margin() {
    for limit in 1..20 {
        let limit = -0.013 * f64::from(limit);
        let condition = format!("(< (* 0.3 (+ A[0] 0.1)) {limit}) (< P[0] 0.96)");
        let x = witness(&[absolute(1, 1.0)], "float32", &condition).inputs[0] as f32;
        assert!(0.3 * (x + 0.1) < limit as f32);
    }
}

#[test]
fn a_softmax_keeps_its_values_beside_another_network() {
    let mut model = absolute(2, 1.0);
    model.set_head(Head::Softmax);
    let pair = [model.clone(), model];
    let beyond =
        |limit: f64| format!("(== A[0] B[0]) (== A[1] B[1]) (> P[0] P[1]) (> Q[0] {limit})");
    let Witness { outputs, .. } = witness(&pair, "real", &beyond(0.7));
    assert_eq!(outputs[..2], outputs[2..]);
    is_proved(&pair, &beyond(0.8));
}

#[test]
fn many_disjunctions_are_not_multiplied_out() {
    let model = [absolute(40, 1.0)];
    let all = |each: &dyn Fn(usize) -> String| (0..40).map(each).collect::<String>();
    let ends = all(&|at| format!("(or (< P[{at}] 0.1) (and (>= P[{at}] 0.7) (< P[{at}] 0.9)))"));
    let outputs = witness(&model, "real", &format!("{ends} (> P[3] 0.5)")).outputs;
    assert!(outputs.iter().all(|y| *y < 0.1 || (0.7..0.9).contains(y)) && outputs[3] > 0.5);
    is_proved(&model, &format!("{ends} (or (> P[3] 1.1) (> P[4] 1.1))"));
    // The folded disjunctions of one option say nothing of another.
    let never = all(&|at| format!("(or (> P[{at}] 2) (> P[{at}] 3))"));
    witness(&model, "real", &format!("(or (and {never}) (> P[0] 0.5))"));
}

#[test]
fn folded_disjunctions_still_bound_their_inputs() {
    let pair = [absolute(1, 1.0), absolute(40, 1.0)];
    let boxes: String =
        (0..40).map(|at| format!("(or (<= 1 B[{at}] 2) (<= 2 B[{at}] 4))")).collect();
    assert!(witness(&pair, "real", &format!("{boxes} (> Q[39] 3)")).outputs[40] > 3.0);
    is_proved(&pair, &format!("{boxes} (> Q[39] 4.1)"));
}

#[test]
fn ranges_and_errors_use_the_declared_names() {
    let pair = [absolute(1, 1.0), absolute(2, 2.0)];
    let ranges = |condition| problem(&pair, "real", condition).output_ranges(Propagation::Symbolic);
    let found = ranges("(== A[0] B[0] B[1])").unwrap();
    assert_eq!(Vec::from_iter(found.iter().map(|it| &it.0)), ["P[0]", "Q[0]", "Q[1]"]);
    assert!((2.0..2.01).contains(&found[2].1.upper));
    assert!(ranges("(== A[0] B[0])").unwrap_err().to_string().starts_with("B[1] has no lower"));
}
