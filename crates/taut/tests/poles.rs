//! Quotients whose divisor the first bounds cannot keep from zero.

use taut::{Activation, Function, Graph, Matrix, Options, Precision, Rigor, Sip, Verdict};

/// The verdict on `1 / (x² - x + constant) >= threshold` for `x` from -10 to 10.
fn verdict(constant: f64, threshold: f64) -> Verdict {
    let mut graph = Graph::new(1, Precision::Double);
    let square = graph.push_activation(Graph::INPUT, Activation::Function(Function::SQUARE));
    let divisor = graph.push_affine(
        &[Graph::INPUT, square],
        Matrix::dense(1, 2, vec![-1.0, 1.0]),
        vec![constant],
    );
    graph.push_activation(divisor, Activation::Function(Function::Power(-1.0)));
    let property = taut::io::parse_property(&format!(
        "(declare-const X_0 Real) (declare-const Y_0 Real)
         (assert (<= -10 X_0 10)) (assert (>= Y_0 {threshold}))"
    ));
    taut::verify(&graph, &property.unwrap(), &Sip, &Options::default()).unwrap().verdict
}

#[test]
fn halving_the_region_keeps_a_divisor_from_zero() {
    // The divisor's least value is 3/4.
    assert_eq!(verdict(1.0, 1.34), Verdict::Unsat(Rigor::Exact));
    assert!(matches!(verdict(1.0, 1.333), Verdict::Sat(_)));
}

#[test]
fn a_real_pole_is_never_proved_away() {
    assert!(matches!(verdict(-1.0, 50.0), Verdict::Sat(_)));
    assert!(matches!(verdict(-1.0, 1e30), Verdict::Unknown(_)));
}
