//! Descents reach what sampling does not, and stay in their box.

use taut_attack::{Attack, Target};
use taut_core::{Counts, Deadline, Graph, Region, Search};
use taut_testkit::{
    Shape, at_least, convolutional, random_graph, random_region, rng, sample, smoothed, summit,
};

/// Attacks for a first output of `threshold`, and checks every input that is offered.
fn attack(graph: &Graph, region: &Region, threshold: f64, seed: u64) -> Option<Vec<f64>> {
    let accepts = &|input: &[f64]| {
        assert!(input.iter().zip(region.hull()).all(|(x, side)| side.contains(*x)));
        assert!(graph.evaluate(input)[0] > threshold - 1e-9);
        true
    };
    let (deadline, counts) = (&Deadline::default(), &Counts::default());
    let search =
        Search { deadline, threads: 1, memory: usize::MAX, seed, attack: true, accepts, counts };
    let target = Target { sides: region.hull().to_vec(), disjuncts: vec![0], start: None };
    Attack::new(graph, &[vec![at_least(0, threshold)]], seed).descend(&target, 40, &search)
}

#[test]
fn a_descent_gets_most_of_the_way_from_the_best_sample_to_a_summit() {
    for seed in 0..12 {
        let large = random_graph(seed, &Shape::LARGE);
        let graph = &[smoothed(seed, &large), large, convolutional(seed, 2)][seed as usize % 3];
        let (region, mut rng) = (random_region(seed, graph.inputs()), rng(seed));
        let samples = (0..200).map(|_| graph.evaluate(&sample(&region, &mut rng))[0]);
        let sampled = samples.fold(f64::NEG_INFINITY, f64::max);
        let highest = graph.evaluate(&summit(seed, graph, &region))[0];
        let threshold = sampled + 0.6 * (highest - sampled) - 1e-9;

        let found = attack(graph, &region, threshold, seed);
        assert!(found.is_some(), "seed {seed}");
        assert_eq!(attack(graph, &region, threshold, seed), found, "seed {seed} is not repeatable");
        assert_eq!(attack(graph, &region, 1e6, seed), None, "seed {seed}");
    }
}
