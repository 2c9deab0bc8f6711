//! The search never proves a reachable output away, and does prove what lies beyond.

use std::sync::Mutex;
use std::time::Duration;

use taut_core::{
    Answer, Atom, Backend, Counts, Deadline, Graph, Interval, KnownBounds, Query, Region, Rigor,
    Search,
};
use taut_sip::Sip;
use taut_testkit::{
    Shape, at_least, convolutional, equal_to, exact_output, perceptron, random_graph,
    random_region, rng, sample, scattered, shrunk, smoothed, summit,
};

/// Asks for `atoms` with attacks off. Returns the answer and the number of domains.
fn solve(
    graph: &Graph,
    region: &Region,
    atoms: Vec<Atom>,
    deadline: &Deadline,
    accepts: &(dyn Fn(&[f64]) -> bool + Sync),
) -> (Answer, u64) {
    let query = Query { graph, region, disjuncts: &[atoms], bounds: &KnownBounds::default() };
    let counts = &Counts::default();
    let search = Search {
        deadline,
        threads: 2,
        memory: usize::MAX,
        seed: 0,
        attack: false,
        accepts,
        counts,
    };
    (Sip.solve(&query, &search), counts.domains())
}

/// Refuses every candidate, so the search goes on through all the parts that hold one. It may give
/// up or run out of time, but `atoms` are known to hold somewhere.
fn assert_unproved(seed: u64, graph: &Graph, region: &Region, atoms: Vec<Atom>, millis: u64) {
    let deadline = Deadline::after(Duration::from_millis(millis));
    let (answer, _) = solve(graph, region, atoms, &deadline, &|_| false);
    assert!(matches!(answer, Answer::Unknown(_) | Answer::Stopped), "seed {seed}: {answer:?}");
}

/// Asks for exactly the outputs of a sample, and for a first output as high as on a summit.
fn check_without_margin(seed: u64, graph: &Graph, millis: u64) {
    let region = shrunk(&random_region(seed, graph.inputs()), [1.0, 0.1][seed as usize % 2]);
    let sampled = exact_output(graph, &sample(&region, &mut rng(seed)));
    assert_unproved(seed, graph, &region, equal_to(&sampled), millis);
    let height = exact_output(graph, &summit(seed, graph, &region)).swap_remove(0);
    assert_unproved(seed, graph, &region, vec![at_least(0, height)], millis);
}

#[test]
fn a_violation_without_margin_is_not_proved_away() {
    (0..150).for_each(|seed| check_without_margin(seed, &random_graph(seed, &Shape::SMALL), 20));
}

#[test]
fn nor_with_weights_of_any_size() {
    for seed in 0..90 {
        let most = [3, 30, 150][seed as usize % 3];
        check_without_margin(seed, &scattered(seed, &random_graph(seed, &Shape::SMALL), most), 10);
    }
}

#[test]
fn nor_in_smooth_or_sparse_networks() {
    for seed in 0..30 {
        check_without_margin(seed, &smoothed(seed, &random_graph(seed, &Shape::SMALL)), 15);
    }
    (0..4)
        .for_each(|seed| check_without_margin(seed, &convolutional(seed, 1 + seed as usize), 100));
}

/// Raises a threshold past each candidate until it is proved out of reach. Returns the highest
/// input found and the domains of the proof.
fn maximise(graph: &Graph, region: &Region, step: f64) -> (Vec<f64>, u64) {
    let height = |input: &[f64]| graph.evaluate(input)[0];
    let mut best = sample(region, &mut rng(0));
    loop {
        let threshold = height(&best) + step;
        let accepts = |input: &[f64]| height(input) > threshold - step / 2.0;
        match solve(graph, region, vec![at_least(0, threshold)], &Deadline::default(), &accepts) {
            (Answer::Candidate(input), _) => best = input,
            (Answer::Proved(Rigor::Exact), domains) => return (best, domains),
            (answer, _) => panic!("{answer:?}"),
        }
    }
}

/// With 70 inputs only neurons are split, and with several layers their ranges are tightened.
#[test]
fn the_maximum_of_a_deep_network_is_found_and_proved() {
    for (sizes, radius) in [([70, 6, 6, 6, 1], 0.15), ([4, 12, 12, 12, 1], 1.0)] {
        let (region, mut domains) =
            (Region::new(&vec![Interval::new(-radius, radius); sizes[0]]), 0);
        for seed in 0..5 {
            let graph = perceptron(seed, &sizes);
            let (best, proof) = maximise(&graph, &region, 1e-3);
            let climbed = graph.evaluate(&summit(seed, &graph, &region))[0];
            assert!(climbed < graph.evaluate(&best)[0] + 1e-3, "seed {seed}");
            let height = exact_output(&graph, &best).swap_remove(0);
            assert_unproved(seed, &graph, &region, vec![at_least(0, height)], 300);
            domains += proof;
        }
        assert!(domains > 50, "{sizes:?} needs no search");
    }
}

#[test]
fn cancelling_at_any_candidate_stops_the_search() {
    let graph = perceptron(0, &[20, 30, 30, 30, 1]);
    let region = Region::new(&[Interval::new(-1.0, 1.0); 20]);
    let threshold = graph.evaluate(&[0.0; 20])[0];
    for last in [0, 1, 5, 40] {
        let (deadline, seen) = (Deadline::default(), Mutex::new(0..));
        let refuses = |_: &[f64]| {
            if seen.lock().unwrap().next() == Some(last) {
                deadline.cancel();
            }
            false
        };
        let (answer, _) = solve(&graph, &region, vec![at_least(0, threshold)], &deadline, &refuses);
        assert_eq!(answer, Answer::Stopped);
    }
}
