//! Runs in exact arithmetic stay within every bound.

use std::sync::Arc;

use taut_bounds::{Ascent, Propagation, Propagator, Rows};
use taut_core::{Deadline, Graph, Interval, KnownBounds, Op, Precision, Region};
use taut_testkit::{
    Shape, convolutional, encloses, exact_output, exact_values, perceptron, random_graph,
    random_region, rng, sample, scattered, shrunk, smoothed,
};

/// The ranges of the activations' arguments and of the outputs.
fn bounds(graph: &Graph, region: &Region, method: Propagation) -> (KnownBounds, Vec<Interval>) {
    let mut propagator = Propagator::new(method, &Deadline::default());
    let (system, known) = propagator.bound_graph(graph, region.hull());
    (known, propagator.ranges(&system, system.outputs()))
}

/// Checks `samples` runs on each of three boxes. The narrower a box, the more of a bound's width is
/// its allowance for rounding.
fn check(seed: u64, graph: &Graph, samples: usize) {
    let mut rng = rng(seed);
    for share in [1.0, 1e-2, 2e-15] {
        let region = shrunk(&random_region(seed, graph.inputs()), share);
        let found = [Propagation::Interval, Propagation::Symbolic]
            .map(|method| (method, bounds(graph, &region, method)));
        for _ in 0..samples {
            let values = exact_values(graph, &sample(&region, &mut rng));
            for (method, (known, outputs)) in &found {
                let arguments = graph.nodes().filter_map(|(node, op)| match op {
                    Op::Activation { source, .. } => Some((*source, known.of(node).unwrap())),
                    _ => None,
                });
                for (node, ranges) in arguments.chain([(graph.output(), &outputs[..])]) {
                    assert_eq!(ranges.len(), graph.size(node));
                    for (range, value) in ranges.iter().zip(&values[node.index()]) {
                        assert!(
                            encloses(*range, value),
                            "seed {seed}, share {share}, {method:?}: {node:?} leaves {range:?}"
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn small_networks() {
    (0..400).for_each(|seed| check(seed, &random_graph(seed, &Shape::SMALL), 4));
}

#[test]
fn wide_networks() {
    (0..8).for_each(|seed| check(seed, &random_graph(seed, &Shape::LARGE), 1));
}

#[test]
fn sparse_networks() {
    (0..12).for_each(|seed| check(seed, &convolutional(seed, [1, 4, 8][seed as usize % 3]), 2));
}

#[test]
fn smooth_networks() {
    for seed in 0..200 {
        let graph = smoothed(seed, &random_graph(seed, &Shape::SMALL));
        check(seed, &scattered(seed, &graph, [0, 1, 3, 30][seed as usize % 4]), 3);
    }
}

#[test]
fn weights_of_any_size() {
    for seed in 0..300 {
        check(seed, &scattered(seed, &random_graph(seed, &Shape::SMALL), 30), 2);
    }
}

#[test]
fn weights_whose_products_overflow_or_underflow() {
    for seed in 0..60 {
        check(seed, &scattered(seed, &random_graph(seed, &Shape::SMALL), 200), 1);
    }
}

#[test]
fn back_substitution_beats_intervals_and_both_close_in_on_a_point() {
    for seed in 0..10 {
        let graph = perceptron(seed, &[8, 20, 20, 20, 1]);
        let widths = |share| {
            let region = shrunk(&random_region(seed, 8), share);
            [Propagation::Interval, Propagation::Symbolic]
                .map(|method| bounds(&graph, &region, method).1[0].width())
        };
        let [interval, symbolic] = widths(0.1);
        assert!(symbolic < interval / 2.0, "seed {seed}: {symbolic} {interval}");
        assert!(widths(0.0).iter().all(|width| *width < 1e-10), "seed {seed}");
    }
}

/// A compiled row has a radius, which would hide a missing allowance. These rows have none.
#[test]
fn intervals_and_sweeps_each_allow_for_their_own_rounding() {
    for seed in 0..100 {
        let graph = scattered(seed, &perceptron(seed, &[40, 1]), 1);
        let Op::Affine(affine) = graph.op(graph.output()) else { panic!("one affine node") };
        let sides = [Interval::new(0.3, 0.4); 40];
        let end = |(_, weight)| if weight > 0.0 { 0.3 } else { 0.4 };
        let corner: Vec<_> = affine.matrix.row(0).entries().map(end).collect();
        let least = &exact_output(&graph, &corner)[0];

        let mut propagator = Propagator::new(Propagation::Interval, &Deadline::default());
        let (system, _) = propagator.bound_graph(&Graph::new(40, Precision::Double), &sides);
        let (matrix, bias) = (Arc::clone(&affine.matrix), affine.bias.clone());
        let rows = Rows::new(0, matrix, bias, vec![0.0], system.magnitudes());
        assert!(encloses(propagator.ranges(&system, &rows)[0], least), "seed {seed}");

        let mut ascent = Ascent::default();
        ascent.reset(&system);
        ascent.aim(0, [(0, 1.0)]);
        let bound = ascent.bound(&system, &rows)[0];
        assert!(encloses(Interval::new(bound, bound + 1e-9), least), "seed {seed}");
    }
}
