//! Interval networks hold every run of the network that they were merged from.

use rand::RngExt;
use taut_abstract::{
    Group, IntervalError, IntervalLayer, IntervalNetwork, Merging, NodeFunction, Rule, Selection,
    Size,
};
use taut_core::{Activation, Graph, Interval, Matrix, Precision};
use taut_testkit::{TestRng, encloses, exact_output, perceptron, rng};

const SELECTIONS: [Selection; 3] = [Selection::Random, Selection::Signs, Selection::Similar];

fn points(values: &[f64]) -> Vec<Interval> {
    values.iter().copied().map(Interval::point).collect()
}

/// One input, a hidden layer and the outputs. Each row ends in its bias.
fn shallow(function: NodeFunction, hidden: &[f64], outputs: &[f64]) -> IntervalNetwork {
    let outputs = IntervalLayer::dense(hidden.len() / 2, points(outputs), NodeFunction::Identity);
    IntervalNetwork::new(1, vec![IntervalLayer::dense(1, points(hidden), function), outputs])
        .unwrap()
}

fn merged(mut network: IntervalNetwork, rule: Rule) -> IntervalNetwork {
    network.merge(0, &[Group { members: vec![0, 1], rule }]).unwrap();
    network
}

#[track_caller]
fn assert_near(found: &[Interval], expected: &[(f64, f64)]) {
    assert_eq!(found.len(), expected.len());
    for (range, (lower, upper)) in found.iter().zip(expected) {
        assert!((range.lower - lower).abs() + (range.upper - upper).abs() < 1e-9, "{found:?}");
    }
}

#[test]
fn the_sign_rule_is_equations_8_and_9() {
    let network =
        shallow(NodeFunction::Tanh, &[2.0, 1.0, 3.0, 0.5], &[1.0, -2.0, 0.0, 4.0, -1.0, 7.0]);
    let network = merged(network, Rule::Signs);
    assert_near(network.layers()[0].row(0), &[(-3.0, 2.0), (-0.5, 1.0)]);
    assert_near(&network.layers()[1].weights, &[(3.0, 3.0), (0.0, 0.0), (5.0, 5.0), (7.0, 7.0)]);
}

/// At `x = 1`, `-relu(x) - relu(2 x)` is -3 and `relu(-x) + relu(-2 x)` is 0.
#[test]
fn both_rules_hold_where_the_printed_relu_rule_fails() {
    let cases = [(1.0, Rule::Hull, (-4.0, -2.0)), (-1.0, Rule::Hull, (0.0, 0.0))];
    let signed = [(1.0, Rule::Signs, (-4.0, 0.0)), (-1.0, Rule::Signs, (-4.0, 0.0))];
    for (sign, rule, expected) in cases.into_iter().chain(signed) {
        let network =
            shallow(NodeFunction::RELU, &[sign, 0.0, 2.0 * sign, 0.0], &[-sign, -sign, 0.0]);
        assert_near(&merged(network, rule).propagate(&points(&[1.0])), &[expected]);
    }
}

#[test]
fn each_group_takes_the_narrower_rule() {
    let merging = Merging::default();
    for (hidden, rule) in [([1.0, 0.0, -1.0, 0.0], Rule::Signs), ([1.0, 0.0, 1.1, 0.0], Rule::Hull)]
    {
        let network = shallow(NodeFunction::Tanh, &hidden, &[1.0, -1.0, 0.0]);
        assert_eq!(network.reduced(merging, None, &points(&[1.0])).unwrap(), merged(network, rule));
    }
}

#[test]
fn the_selections_pick_what_they_say() {
    // Nodes 0 and 2 are alike, and nodes 1 and 3 have the positive outgoing weights.
    let hidden = [1.0, 0.0, 5.0, 1.0, 1.01, 0.0, 9.0, 3.0];
    let network = shallow(NodeFunction::RELU, &hidden, &[-1.0, 1.0, -1.0, 1.0, 0.0]);
    for (selection, hull) in [(Selection::Similar, (1.0, 1.01)), (Selection::Signs, (5.0, 9.0))] {
        let merging = Merging { size: "3".parse().unwrap(), selection, seed: 0 };
        let reduced = network.reduced(merging, Some(Rule::Hull), &points(&[1.0])).unwrap();
        assert_near(&reduced.layers()[0].row(2)[..1], &[hull]);
    }
}

/// The activation of that number for a node, and its value in plain floats.
fn activation(number: u64, rng: &mut TestRng) -> (NodeFunction, Box<dyn Fn(f64) -> f64>) {
    let slope = match number {
        0 => 0.0,
        1 => rng.random_range(0.0..1.0),
        2 => rng.random_range(-2.0..2.0),
        3 => return (NodeFunction::Sigmoid, Box::new(|z| 1.0 / (1.0 + (-z).exp()))),
        4 => return (NodeFunction::Tanh, Box::new(f64::tanh)),
        5 => return (NodeFunction::BipolarSigmoid, Box::new(|z| 2.0 / (1.0 + (-z).exp()) - 1.0)),
        6 => return (NodeFunction::LeCunTanh, Box::new(|z| 1.7159 * (z * 2.0 / 3.0).tanh())),
        7 => return (NodeFunction::HardTanh, Box::new(|z| z.clamp(-1.0, 1.0))),
        _ => return (NodeFunction::Identity, Box::new(|z| z)),
    };
    (NodeFunction::Relu(Interval::point(slope)), Box::new(move |z| z.max(0.0) + slope * z.min(0.0)))
}

#[test]
fn every_activation_rule_selection_and_size_keeps_the_runs() {
    for seed in 0..180 {
        let (rng, number) = (&mut rng(seed), seed % 9);
        let input = Vec::from_iter((0..3).map(|_| rng.random_range(-3.0..3.0)));
        let (mut layers, mut values) = (Vec::new(), input.clone());
        for (size, number) in [(6, number), (5, number), (1 + seed as usize % 2, 8)] {
            let sources = values.len();
            let weights =
                Vec::from_iter((0..size * (sources + 1)).map(|_| rng.random_range(-1.0..1.0)));
            let (functions, exact): (Vec<_>, Vec<_>) =
                (0..size).map(|_| activation(number, rng)).unzip();
            values.push(1.0);
            let argument = |row: &[f64]| row.iter().zip(&values).map(|(a, b)| a * b).sum();
            values =
                weights.chunks(sources + 1).zip(exact).map(|(row, f)| f(argument(row))).collect();
            layers.push(IntervalLayer {
                sources: (0..sources).collect(),
                weights: points(&weights),
                functions,
            });
        }
        let network = IntervalNetwork::new(3, layers).unwrap();
        let signs = (![2, 3].contains(&number)).then_some(Rule::Signs);
        for (rule, selection) in
            [None, Some(Rule::Hull), signs].map(|rule| SELECTIONS.map(|it| (rule, it))).concat()
        {
            // Each size is merged from the one before, and the guide is not where the input is.
            let mut reduced = network.clone();
            for size in [4, 2, 1] {
                let merging =
                    Merging { size: Size::Neurons(size.try_into().unwrap()), selection, seed };
                reduced = reduced.reduced(merging, rule, &[Interval::new(0.0, 0.1); 3]).unwrap();
                assert_eq!(reduced.neurons(), 2 * size);
                for (range, value) in reduced.propagate(&points(&input)).iter().zip(&values) {
                    assert!(range.contains(*value), "seed {seed}, {rule:?}, {selection:?}, {size}");
                }
            }
        }
    }
}

#[test]
fn a_graph_keeps_its_exact_runs_in_layers_wider_than_a_block() {
    let graph = perceptron(1, &[3, 150, 4, 2]);
    let (network, input) = (IntervalNetwork::from_graph(&graph).unwrap(), [0.3, -0.7, 0.1]);
    for (size, neurons) in [("100%", 154), ("50%", 77), ("3", 6), ("1", 2)] {
        let merging = Merging { size: size.parse().unwrap(), ..Merging::default() };
        let reduced = network.reduced(merging, None, &points(&input)).unwrap();
        assert!(reduced.neurons() <= neurons);
        let ranges = reduced.propagate(&points(&input));
        assert!(
            ranges.iter().zip(exact_output(&graph, &input)).all(|(range, y)| encloses(*range, &y))
        );
    }
}

#[test]
fn what_has_no_meaning_is_refused() {
    let mut network = shallow(NodeFunction::Sigmoid, &[1.0, 0.0, 2.0, 0.0], &[1.0, 1.0, 0.0]);
    let mut merge = |layer, members: &[usize], rule| {
        network.merge(layer, &[Group { members: members.into(), rule }])
    };
    assert_eq!(merge(0, &[0, 1], Rule::Signs), Err(IntervalError::WrongRule));
    for (layer, members) in [(0, &[0, 0][..]), (0, &[2]), (0, &[]), (1, &[0]), (9, &[0])] {
        assert_eq!(merge(layer, members, Rule::Hull), Err(IntervalError::NotAPartition));
    }
    let mut graph = Graph::new(1, Precision::Single);
    let hidden = graph.push_activation(Graph::INPUT, Activation::RELU);
    graph.push_affine(&[Graph::INPUT, hidden], Matrix::dense(1, 2, vec![1.0; 2]), vec![0.0]);
    assert_eq!(IntervalNetwork::from_graph(&graph), Err(IntervalError::NotAChain));
    assert!(["0", "0%", "101%", "0.5", "NaN%"].iter().all(|text| text.parse::<Size>().is_err()));
}
