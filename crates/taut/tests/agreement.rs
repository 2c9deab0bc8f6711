//! Verdicts equal the exact oracle's, whatever the backend, abstraction and number of threads.

use rayon::ThreadPoolBuilder;
use taut::{Abstraction, BackendKind, Graph, Options, Property, Verdict};
use taut_testkit::{Shape, is_violated, random_graph, random_property, violates};

const ABSTRACTIONS: [Abstraction; 3] = [Abstraction::None, Abstraction::Auto, Abstraction::Inn];

/// Verifies a query under every abstraction, and compares with `expected`.
fn check(query: &(Graph, Property, bool), kinds: &[BackendKind], attack: bool, seed: u64) {
    let ((graph, property, expected), backend) = (query, taut::backend(kinds).unwrap());
    for abstraction in ABSTRACTIONS {
        let options = Options { abstraction, attack, seed, ..Options::default() };
        let verdict = taut::verify(graph, property, &*backend, &options).unwrap().verdict;
        let right = match &verdict {
            Verdict::Sat(witness) => *expected && violates(graph, property, &witness.inputs),
            Verdict::Unsat(_) => !expected,
            Verdict::Unknown(_) | Verdict::TimedOut => false,
        };
        assert!(right, "seed {seed}, {kinds:?}, {abstraction:?}, attack {attack}: {verdict:?}");
    }
}

/// A random query, and whether it is violated.
fn query(seed: u64) -> (Graph, Property, bool) {
    let graph = random_graph(seed, &Shape::SMALL);
    let property = random_property(seed, &graph);
    let expected = is_violated(&graph, &property);
    (graph, property, expected)
}

#[test]
fn the_native_search_agrees_with_the_oracle() {
    let pools =
        [1, 2].map(|threads| ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    for seed in 0..300 {
        let query = query(seed);
        for (pool, attack) in pools.iter().flat_map(|pool| [(pool, false), (pool, true)]) {
            pool.install(|| check(&query, &[BackendKind::Sip], attack, seed));
        }
    }
}

#[test]
fn all_backends_agree_with_attacks_off() {
    let mut kinds = vec![BackendKind::Sip, BackendKind::Milp, BackendKind::Auto];
    kinds.extend(cfg!(feature = "z3").then_some(BackendKind::Smt));
    for seed in 1000..1200 {
        let query = query(seed);
        kinds.iter().for_each(|&kind| check(&query, &[kind], false, seed));
        if seed.is_multiple_of(4) {
            check(&query, &kinds, false, seed);
        }
    }
}
