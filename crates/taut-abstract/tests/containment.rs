//! Every run of a network is a run of each of its abstractions.

use taut_abstract::{Abstractor, Reduced, Start};
use taut_core::{Activation, Case, Deadline, Graph, Interval, Matrix, Precision, Region};
use taut_testkit::{
    Shape, convolutional, equal_to, exact_output, is_violated, may_yield, on_box, perceptron,
    random_graph, random_region, rng, sample, scattered, shrunk, smoothed,
};

const STARTS: [Start; 4] = [Start::Original, Start::Lossless, Start::Linearised, Start::Merged];

/// Layers wide enough to merge.
const MEDIUM: Shape =
    Shape { inputs: 1..=4, outputs: 1..=3, layers: 1..=3, width: 4..=9, neurons: 20 };

/// A case that asks for the output at one point, so that no bound refutes it.
fn open_case(graph: &Graph, region: Region) -> Case {
    let centre: Vec<f64> = region.hull().iter().map(|side| side.centre()).collect();
    Case { region, disjuncts: vec![equal_to(&exact_output(graph, &centre))] }
}

fn first<'a>(graph: &'a Graph, case: &'a Case, start: Start) -> Reduced<'a> {
    Abstractor::new(graph, case, start, &Deadline::default()).reduced().unwrap()
}

/// Whether `abstraction` can give on `input` exactly what `graph` gives, by the oracle.
fn has_run(abstraction: &Graph, graph: &Graph, input: &[f64]) -> bool {
    let point = Region::new(&Vec::from_iter(input.iter().copied().map(Interval::point)));
    is_violated(abstraction, &on_box(graph, &point, &equal_to(&exact_output(graph, input))))
}

/// Checks a run against every refinement from every start. Returns how many had lost neurons.
fn check(seed: u64, graph: &Graph, share: f64) -> usize {
    let case = open_case(graph, shrunk(&random_region(seed, graph.inputs()), share));
    let (mut rng, mut shrunken) = (rng(seed), 0);
    for start in STARTS {
        let mut abstractor = Abstractor::new(graph, &case, start, &Deadline::default());
        assert_eq!(abstractor.aim().len(), 1, "seed {seed}, {start:?}");
        for step in 0.. {
            // Refinement may halve the region, and the bounds may refute the case on a half.
            if !abstractor.is_open() {
                break;
            }
            let input = sample(abstractor.region(), &mut rng);
            let output = exact_output(graph, &input);
            let Reduced { graph: reduced, bounds, is_lossy, .. } = abstractor.reduced().unwrap();
            assert!(
                may_yield(&reduced, &bounds, &input, &output),
                "seed {seed}, {start:?}, {step}"
            );
            shrunken += usize::from(is_lossy && reduced.neurons() < abstractor.neurons());
            let spurious = sample(&case.region, &mut rng);
            if !abstractor.refine(seed.is_multiple_of(2).then_some(&spurious)) {
                assert!(reduced.is_exact() && reduced.neurons() == graph.neurons());
                break;
            }
        }
    }
    shrunken
}

#[test]
fn piecewise_linear_networks() {
    let share = |seed| [1.0, 1.0, 1e-2, 2e-15][seed as usize % 4];
    let shrunken = (0..160).map(|seed| check(seed, &random_graph(seed, &MEDIUM), share(seed)));
    assert!(shrunken.sum::<usize>() >= 5);
}

#[test]
fn smooth_networks() {
    let graph = |seed| smoothed(seed, &random_graph(seed, &MEDIUM));
    assert!((0..30).map(|seed| check(seed, &graph(seed), 1.0)).sum::<usize>() >= 3);
}

#[test]
fn sparse_networks() {
    for channels in [1, 4] {
        assert!(check(0, &convolutional(0, channels), 1.0) >= 2);
    }
}

#[test]
fn weights_of_any_size() {
    let graph = |seed| scattered(seed, &random_graph(seed, &MEDIUM), 30);
    assert!((0..50).map(|seed| check(seed, &graph(seed), 1.0)).sum::<usize>() >= 1);
}

#[test]
fn a_merged_layer_yields_all_outputs_at_once() {
    let mut merged = 0;
    for seed in 0..6 {
        let graph = perceptron(seed, &[2, 4, 2]);
        let case = open_case(&graph, Region::new(&[Interval::new(-1.0, 1.0); 2]));
        let reduced = first(&graph, &case, Start::Merged).graph;
        merged += usize::from(reduced.neurons() <= 2);
        assert!(has_run(&reduced, &graph, &sample(&case.region, &mut rng(seed))), "seed {seed}");
    }
    assert!(merged >= 4);
}

/// One layer on the input `x`. A neuron is `(weight, bias)`, and each output has a row of weights.
fn layer(kind: Activation, neurons: &[(f64, f64)], outputs: &[&[f64]]) -> Graph {
    let mut graph = Graph::new(1, Precision::Double);
    let (weights, bias) = neurons.iter().copied().unzip();
    let arguments =
        graph.push_affine(&[Graph::INPUT], Matrix::dense(neurons.len(), 1, weights), bias);
    let values = graph.push_activation(arguments, kind);
    let readers = Matrix::dense(outputs.len(), neurons.len(), outputs.concat());
    graph.push_affine(&[values], readers, vec![0.0; outputs.len()]);
    graph
}

/// Checks that `start` leaves `neurons` neurons of `graph` on `[-2, 2]`, and keeps its runs.
fn check_layer(graph: &Graph, start: Start, neurons: usize) {
    let case = open_case(graph, Region::new(&[Interval::new(-2.0, 2.0)]));
    let reduced = first(graph, &case, start).graph;
    assert_eq!(reduced.neurons(), neurons);
    for x in [-2.0, -0.3, 0.0, 1.0, 2.0] {
        assert!(has_run(&reduced, graph, &[x]), "x = {x}");
    }
}

/// At `x = 1`, the printed rule loses `-Σ relu(c x)` if the merged node keeps its ReLU, and
/// `Σ relu(-c x)` if it drops it. The biases keep the neurons from being shared instead.
#[test]
fn the_counterexamples_to_the_printed_relu_rule_are_contained() {
    for sign in [1.0, -1.0] {
        let neurons = [(sign, 0.0), (2.0 * sign, 0.25), (3.0 * sign, -0.25)];
        check_layer(&layer(Activation::RELU, &neurons, &[&[-sign; 3]]), Start::Merged, 2);
    }
}

/// One value for the whole group would make the outputs equal.
#[test]
fn a_merged_node_has_no_single_value() {
    let outputs: [&[f64]; 3] = [&[1.0, 0.0, 0.0], &[0.0, 1.0, 0.0], &[0.0, 0.0, 1.0]];
    let graph = layer(Activation::RELU, &[(1.0, 0.0), (1.0, 0.5), (1.0, -0.5)], &outputs);
    check_layer(&graph, Start::Merged, 2);
}

#[test]
fn duplicate_rescaled_and_opposite_neurons_are_shared() {
    for slope in [0.0, 0.1, -0.5, 3.0] {
        // The last factor rounds to `float32`, which leaves a residual.
        let round = |value| Precision::Single.round(value);
        let neurons = [1.0, 1.0, 4.0, -1.0, -0.5, 0.3].map(|c| (round(c * 0.75), round(c * 0.5)));
        let readers: [&[f64]; 2] =
            [&[1.0, -2.0, 0.5, 3.0, -1.0, 2.0], &[0.0, 0.0, 0.0, 0.0, 0.0, 1.0]];
        check_layer(&layer(Activation::Relu { slope }, &neurons, &readers), Start::Lossless, 1);
    }
}

#[test]
fn neurons_that_differ_in_bias_or_are_smooth_are_not_shared() {
    let graph = layer(Activation::RELU, &[(1.0, 0.5), (1.0, 0.501)], &[&[1.0, -1.0]]);
    check_layer(&graph, Start::Lossless, 2);
    let graph = layer(Activation::Tanh, &[(1.0, 0.5), (2.0, 1.0)], &[&[1.0, -1.0]]);
    let case = open_case(&graph, Region::new(&[Interval::new(-2.0, 2.0)]));
    assert_eq!(first(&graph, &case, Start::Lossless).graph.neurons(), 2);
}
