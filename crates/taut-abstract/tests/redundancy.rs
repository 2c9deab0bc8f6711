//! Redundant networks shrink to their distinct neurons, and a written abstraction keeps every run.

use rand::RngExt;
use taut_abstract::{Abstractor, Merging, Selection, Start, is_redundant};
use taut_core::{Activation, Case, Deadline, Graph, Interval, Matrix, Op, Precision, Region};
use taut_testkit::{
    Shape, equal_to, exact_output, is_violated, may_yield, on_box, random_graph, random_region,
    rng, sample,
};

const WIDTH: usize = 4;
const DEPTH: usize = 6;

/// A case that asks for the output at one point, so that no bound refutes it.
fn open_case(graph: &Graph, region: Region) -> Case {
    let centre = Vec::from_iter(region.hull().iter().map(|side| side.centre()));
    Case { region, disjuncts: vec![equal_to(&exact_output(graph, &centre))] }
}

/// A deep network in which each neuron is there once for each of `factors`, with `noise` on its
/// weights. Readers take `share(factor)` of each.
fn repeated(seed: u64, factors: &[f64], noise: f64, share: fn(f64) -> f64) -> Graph {
    let (mut rng, mut graph) = (rng(seed), Graph::new(WIDTH, Precision::Single));
    for layer in 0..=DEPTH {
        let own = if layer < DEPTH { factors } else { &[1.0] };
        let read = if layer > 0 { factors } else { &[1.0] };
        let (mut weights, mut bias) = (Vec::new(), Vec::new());
        for _ in 0..WIDTH {
            let row = [(); WIDTH + 1].map(|()| rng.random_range(-1.0..1.0));
            for factor in own {
                let mut off = |weight: f64| {
                    Precision::Single
                        .round(factor * weight * (1.0 + noise * rng.random_range(-1.0..1.0)))
                };
                weights.extend(
                    row[1..]
                        .iter()
                        .flat_map(|w| read.iter().map(move |c| w * share(*c)))
                        .map(&mut off),
                );
                bias.push(off(0.1 * row[0]));
            }
        }
        let matrix = Matrix::dense(bias.len(), graph.outputs(), weights);
        let arguments = graph.push_affine(&[graph.output()], matrix, bias);
        if layer < DEPTH {
            graph.push_activation(arguments, Activation::RELU);
        }
    }
    graph
}

/// Checks runs against the first abstraction, and returns its neurons and whether it is lossy.
fn first(graph: &Graph, start: Start) -> (usize, bool) {
    let case = open_case(graph, Region::new(&[Interval::new(-1.0, 1.0); WIDTH]));
    let reduced = Abstractor::new(graph, &case, start, &Deadline::default()).reduced().unwrap();
    for seed in 0..3 {
        let input = sample(&case.region, &mut rng(seed));
        assert!(may_yield(&reduced.graph, &reduced.bounds, &input, &exact_output(graph, &input)));
    }
    (reduced.graph.neurons(), reduced.is_lossy)
}

#[test]
fn rescaled_copies_are_shared_at_every_depth() {
    let (neurons, is_lossy) =
        first(&repeated(0, &[1.0, 0.3, 1.7], 0.0, f64::recip), Start::Lossless);
    assert!(neurons <= WIDTH * DEPTH && !is_lossy, "{neurons}");
}

#[test]
fn noisy_copies_are_shared_only_at_a_loss() {
    let graph = repeated(1, &[1.0, 0.3, 1.7], 1e-4, f64::recip);
    let (neurons, is_lossy) = first(&graph, Start::Shared);
    assert!(neurons <= WIDTH * DEPTH && is_lossy, "{neurons}");
    let (more, is_lossy) = first(&graph, Start::Lossless);
    assert!(more > 2 * neurons && !is_lossy, "{more}");
}

#[test]
fn opposite_pairs_vanish_only_if_their_readers_cancel_them() {
    assert_eq!(first(&repeated(2, &[1.0, -1.0], 0.0, f64::recip), Start::Lossless), (0, false));
    assert_eq!(first(&repeated(2, &[1.0, -0.7], 0.0, f64::recip), Start::Lossless), (0, false));
    assert!(first(&repeated(2, &[1.0, -1.0], 0.0, |c| c + 0.01), Start::Lossless).0 > 0);
}

#[test]
fn a_standalone_network_yields_the_exact_outputs() {
    let shape = Shape { inputs: 1..=2, outputs: 1..=2, layers: 1..=2, width: 3..=4, neurons: 6 };
    let mut merged = 0;
    for seed in 0..24 {
        let graph = random_graph(seed, &shape);
        let case = open_case(&graph, random_region(seed, graph.inputs()));
        let selection =
            [Selection::Random, Selection::Signs, Selection::Similar][seed as usize % 3];
        let small =
            Abstractor::standalone(&graph, &case, Merging { selection, ..Merging::default() })
                .unwrap();
        assert!(small.is_exact());
        for (_, op) in small.nodes() {
            let Op::Affine(affine) = op else { continue };
            let weights = (0..affine.bias.len()).flat_map(|row| affine.matrix.row(row).entries());
            let mut constants = weights.map(|entry| entry.1).chain(affine.bias.iter().copied());
            assert!(constants.all(|constant| small.precision().round(constant) == constant));
        }
        let input = sample(&case.region, &mut rng(seed));
        let mut sides = Vec::from_iter(input.iter().copied().map(Interval::point));
        sides.resize(small.inputs(), Interval::new(-1.0, 1.0));
        let output = equal_to(&exact_output(&graph, &input));
        assert!(is_violated(&small, &on_box(&small, &Region::new(&sides), &output)), "seed {seed}");
        merged += usize::from(small.inputs() >= graph.inputs() + graph.outputs() + 3);
    }
    assert!(merged >= 3, "{merged}");
}

/// Refines `rounds` times and then settles everything. No part of the region may be forgotten.
#[test]
fn the_parts_of_a_halved_region_cover_it() {
    let graph = repeated(1, &[1.0, 0.3, 1.7], 1e-4, f64::recip);
    let region = Region::new(&[Interval::new(-1.0, 1.0); WIDTH]);
    assert!(is_redundant(&graph, region.hull()));
    // The empty conjunction holds everywhere, so no bound drops a part.
    let case = Case { region, disjuncts: vec![Vec::new()] };
    for rounds in [1, 3, 6] {
        let mut abstractor = Abstractor::new(&graph, &case, Start::Shared, &Deadline::default());
        assert!((0..rounds).all(|_| abstractor.refine(None)));
        let (mut volume, mut parts) = (0.0, 0);
        while abstractor.is_open() {
            volume += abstractor.region().hull().iter().map(|side| side.width()).product::<f64>();
            parts += 1;
            abstractor.settle();
        }
        assert_eq!((volume, parts), (16.0, 1 + rounds.min(4)));
    }
}

#[test]
fn a_settled_disjunct_stays_settled() {
    let graph = repeated(3, &[1.0], 0.0, f64::recip);
    let region = Region::new(&[Interval::new(-1.0, 1.0); WIDTH]);
    assert!(!is_redundant(&graph, region.hull()));
    let at = |x: f64| equal_to(&exact_output(&graph, &[x; WIDTH]));
    let case = Case { region, disjuncts: vec![at(-0.5), at(0.5)] };
    for start in [Start::Linearised, Start::Merged] {
        let mut abstractor = Abstractor::new(&graph, &case, start, &Deadline::default());
        let first = abstractor.aim();
        abstractor.settle();
        while abstractor.refine(None) {}
        let rest = abstractor.aim();
        assert!(first.len() == 1 && rest.len() == 1 && first != rest, "{start:?}");
    }
}
