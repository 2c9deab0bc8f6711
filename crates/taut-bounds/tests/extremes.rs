//! Bounds hold where products underflow or roundings pile up.

use taut_bounds::{Propagation, Propagator};
use taut_core::{Activation, Deadline, Function, Graph, Interval, Matrix, Op, Precision};
use taut_testkit::{encloses, exact_output};

fn times(graph: &mut Graph, weight: f64) {
    graph.push_affine(&[graph.output()], Matrix::dense(1, 1, vec![weight]), vec![0.0]);
}

fn divide(graph: &mut Graph, divisor: f64) {
    graph.push(Op::Divide { source: graph.output(), divisors: vec![divisor] });
}

fn check(lower: f64, upper: f64, build: impl Fn(&mut Graph)) {
    let mut graph = Graph::new(1, Precision::Double);
    build(&mut graph);
    for method in [Propagation::Symbolic, Propagation::Interval] {
        let mut propagator = Propagator::new(method, &Deadline::default());
        let (system, _) = propagator.bound_graph(&graph, &[Interval::new(lower, upper)]);
        let range = propagator.ranges(&system, system.outputs())[0];
        let near_upper = (0..20).map(|step| upper - (upper - lower) * 1e-6 * f64::from(step));
        for input in near_upper.chain([lower]) {
            let nearly = graph.evaluate(&[input])[0];
            let output = &exact_output(&graph, &[input])[0];
            assert!(encloses(range, output), "{method:?}: {nearly:e} leaves {range:?}");
        }
    }
}

#[test]
fn two_divisors_whose_reciprocals_underflow() {
    check(0.0, 1.0, |graph| {
        times(graph, 1e200);
        divide(graph, 1e200);
        divide(graph, 1e200);
        times(graph, 1e200);
    });
}

#[test]
fn a_weight_and_a_slope_whose_product_underflows() {
    check(1.0, 2.0, |graph| {
        times(graph, -1e200);
        graph.push_activation(graph.output(), Activation::Relu { slope: 1e-200 });
        times(graph, 1e-200);
    });
}

#[test]
fn a_subnormal_range_under_a_large_weight() {
    check(0.0, 5e-324, |graph| times(graph, 1e300));
}

#[test]
fn a_long_chain_of_divisions() {
    for divisor in [1.9, 1.7, 0.99, 1.97] {
        check(1.0, 2.0, |graph| (0..300).for_each(|_| divide(graph, divisor)));
    }
}

#[test]
fn divisors_that_cancel_after_an_underflow() {
    check(0.0, 1.0, |graph| {
        [1e200, 1e200, 1e-200, 1e-200].into_iter().for_each(|divisor| divide(graph, divisor));
    });
}

/// The chord of the sine is so flat that its product with the reader's weight is subnormal.
#[test]
fn a_multiplier_that_underflows_on_a_huge_argument() {
    for step in (1..60).step_by(3) {
        let (weight, top) = (1e-34 * f64::from(step), 1.0 + f64::from(step) / 64.0);
        check(0.0, top, |graph| {
            times(graph, 2f64.powi(960));
            let sine = graph.push_activation(graph.output(), Activation::Function(Function::Sin));
            let weights = Matrix::dense(1, 2, vec![weight, 8.0 * weight]);
            graph.push_affine(&[sine, Graph::INPUT], weights, vec![0.0]);
        });
    }
}
