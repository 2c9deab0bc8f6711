//! Without attacks, verdicts agree with answers that are known by other means.

use std::time::Duration;

use taut::{Abstraction, Deadline, Graph, Interval, Options, Region, Rigor, Sip, Verdict};
use taut_core::{Activation, Atom, Matrix, Precision};
use taut_testkit::{Puzzle, at_least, curved_graph, on_box, random_region, summit, violates};

const PROVED: Verdict = Verdict::Unsat(Rigor::Exact);

/// The time for a query that need not be settled, and for one that must.
const BRIEF: Duration = Duration::from_millis(100);
const AMPLE: Duration = Duration::from_secs(20);

fn decide(seed: u64, graph: &Graph, region: &Region, atoms: &[Atom], time: Duration) -> Verdict {
    let abstraction = [Abstraction::Auto, Abstraction::None, Abstraction::Auto][seed as usize % 3];
    let deadline = Deadline::after(time);
    let options = Options { abstraction, attack: false, deadline, ..Options::default() };
    taut::verify(graph, &on_box(graph, region, atoms), &Sip, &options).unwrap().verdict
}

/// The highest input found by raising a threshold past each witness, until none is `step` higher
/// or time runs out.
fn climb(seed: u64, graph: &Graph, region: &Region, step: f64) -> Vec<f64> {
    let mut best = summit(seed, graph, region);
    loop {
        let atoms = [at_least(0, graph.evaluate(&best)[0] + step)];
        match decide(seed, graph, region, &atoms, BRIEF) {
            Verdict::Sat(witness) => best = witness.inputs,
            _ => return best,
        }
    }
}

#[test]
fn a_puzzle_is_violated_just_if_it_has_a_solution() {
    let mut seen = [0; 2];
    for seed in 0..40 {
        let puzzle = Puzzle::random(seed, 20 + seed as usize % 21);
        let (graph, region, atoms) = puzzle.query();
        let expected = puzzle.is_satisfiable();
        match decide(seed, &graph, &region, &atoms, AMPLE) {
            Verdict::Sat(_) if expected => {}
            verdict => assert!(!expected && verdict == PROVED, "seed {seed}: {verdict:?}"),
        }
        seen[usize::from(expected)] += 1;
    }
    assert!(seen.iter().all(|count| *count >= 10), "{seen:?}");
}

#[test]
fn a_bound_above_the_maximum_of_a_curved_graph_is_proved() {
    for seed in 0..60 {
        let (graph, region) = (curved_graph(seed, 2, false), random_region(seed, 2));
        let height = graph.evaluate(&climb(seed, &graph, &region, 1e-3))[0];
        let atoms = [at_least(0, height + 0.05 * (1.0 + height.abs()))];
        let verdict = decide(seed, &graph, &region, &atoms, AMPLE);
        assert_eq!(verdict, PROVED, "seed {seed}");
    }
}

/// Readers take `relu(z) - (1 ± ε) relu(-z)`, so each errs in its own way when the pair is replaced
/// by `z`. They are so many, and `z` is so long, that the pair is not multiplied out with them.
#[test]
fn readers_of_mirrored_neurons_keep_their_difference() {
    let (inputs, readers, epsilon) = (512, 200, 2f64.powi(-22));
    let mut graph = Graph::new(inputs, Precision::Double);
    let means = [1.0, -1.0].map(|sign| vec![sign / inputs as f64; inputs]).concat();
    let pair = graph.push_affine(&[Graph::INPUT], Matrix::dense(2, inputs, means), vec![0.0; 2]);
    let pair = graph.push_activation(pair, Activation::RELU);
    let weights = [1.0, epsilon - 1.0, 1.0, -epsilon - 1.0].repeat(readers / 2);
    let read = graph.push_affine(&[pair], Matrix::dense(readers, 2, weights), vec![0.0; readers]);
    // The outputs are `relu(-z)`, and about `z` and `-z`.
    let rows = [vec![(0, 0.5 / epsilon), (1, -0.5 / epsilon)], vec![(0, 1.0)], vec![(0, -1.0)]];
    graph.push_affine(&[read], Matrix::from_rows(readers, rows), vec![0.0; 3]);
    let region = Region::new(&vec![Interval::new(-1.0, 1.0); inputs]);
    let atoms = [at_least(0, -0.1), at_least(1, 0.3), at_least(2, -0.5)];
    assert!(violates(&graph, &on_box(&graph, &region, &atoms), &vec![0.375; inputs]));
    let verdict = decide(0, &graph, &region, &atoms, AMPLE);
    assert!(matches!(verdict, Verdict::Sat(_)), "{verdict:?}");
}
