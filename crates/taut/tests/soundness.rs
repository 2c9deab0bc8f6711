//! Known counterexamples survive the whole loop, and stopping it proves nothing.

use std::sync::Mutex;
use std::time::Duration;

use taut::{
    Abstraction, Answer, Backend, Graph, Interval, Options, Propagation, Property, Query, Race,
    Region, Rigor, Search, Sip, Verdict,
};
use taut_testkit::{
    Planted, at_least, encloses, exact_output, on_box, perceptron, planted, summit, violates,
};

const ABSTRACTIONS: [Abstraction; 3] = [Abstraction::None, Abstraction::Auto, Abstraction::Inn];

fn without_attack(abstraction: Abstraction) -> Options {
    Options { abstraction, attack: false, ..Options::default() }
}

/// A backend that answers as the closure does.
struct Scripted<F>(F);

impl<F: Fn(&Query, &Search) -> Answer + Sync> Backend for Scripted<F> {
    fn name(&self) -> String {
        "scripted".into()
    }

    fn solve(&self, query: &Query, search: &Search) -> Answer {
        self.0(query, search)
    }
}

/// A network, and the property that its output stays below a summit's plus `margin`.
fn near_the_summit(seed: u64, margin: f64) -> (Graph, Property) {
    let graph = perceptron(seed, &[3, 14, 14, 1]);
    let region = Region::new(&[Interval::new(-1.0, 1.0); 3]);
    let summits = (0..8).map(|seed| graph.evaluate(&summit(seed, &graph, &region))[0]);
    let threshold = summits.fold(f64::NEG_INFINITY, f64::max) + margin;
    let property = on_box(&graph, &region, &[at_least(0, threshold)]);
    (graph, property)
}

#[test]
fn planted_counterexamples_are_found_without_attacks() {
    for seed in 0..200 {
        let Planted { graph, property, .. } = planted(seed);
        for abstraction in ABSTRACTIONS {
            let report = taut::verify(&graph, &property, &Sip, &without_attack(abstraction));
            let verdict = report.unwrap().verdict;
            assert!(
                matches!(&verdict, Verdict::Sat(found) if violates(&graph, &property, &found.inputs)),
                "seed {seed}, {abstraction:?}: {verdict:?}"
            );
        }
    }
}

#[test]
fn output_ranges_hold_the_planted_run() {
    for seed in 0..100 {
        let Planted { graph, property, input } = planted(seed);
        let output = exact_output(&graph, &input);
        for method in [Propagation::Interval, Propagation::Symbolic] {
            let ranges = taut::output_ranges(&graph, &property, method).unwrap();
            assert_eq!(ranges.len(), output.len());
            assert!(
                ranges.iter().zip(&output).all(|(range, y)| encloses(*range, y)),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn inn_refines_on_spurious_candidates_until_it_has_a_proof() {
    for seed in 0..3 {
        let (graph, property) = near_the_summit(seed, 0.02);
        let rounds = Mutex::new(Vec::new());
        let recorder = Scripted(|query: &Query, search: &Search| {
            let answer = Sip.solve(query, search);
            rounds.lock().unwrap().push((query.graph.neurons(), answer.clone()));
            answer
        });
        let options = without_attack(Abstraction::Inn);
        let report = taut::verify(&graph, &property, &recorder, &options).unwrap();
        let rounds = rounds.into_inner().unwrap();
        assert_eq!(report.verdict, Verdict::Unsat(Rigor::Exact), "seed {seed}");
        assert_eq!(report.refinements + 1, rounds.len());
        assert!(rounds.iter().any(|round| matches!(round.1, Answer::Candidate(_))), "{rounds:?}");
        assert!(rounds[0].0 < report.abstract_neurons, "{rounds:?}");
    }
}

#[test]
fn a_false_candidate_is_no_witness() {
    let (graph, property) = near_the_summit(0, 0.02);
    for input in [vec![0.3; 3], vec![1e9; 3], vec![f64::NAN; 3], Vec::new()] {
        let liar = Scripted(|_: &Query, _: &Search| Answer::Candidate(input.clone()));
        for abstraction in ABSTRACTIONS {
            let options = Options { abstraction, ..Options::default() };
            let verdict = taut::verify(&graph, &property, &liar, &options).unwrap().verdict;
            assert!(matches!(verdict, Verdict::Unknown(_)), "{input:?}: {verdict:?}");
        }
    }
}

#[test]
fn cancelling_gives_a_timeout_and_no_proof() {
    let (graph, property) = near_the_summit(0, 0.02);
    for abstraction in ABSTRACTIONS {
        let options = without_attack(abstraction);
        let cancels = Scripted(|query: &Query, search: &Search| {
            options.deadline.cancel();
            Sip.solve(query, search)
        });
        // The second run starts cancelled.
        for backend in [&cancels as &dyn Backend, &Sip] {
            let report = taut::verify(&graph, &property, backend, &options).unwrap();
            assert_eq!(report.verdict, Verdict::TimedOut, "{abstraction:?}");
        }
    }
}

#[test]
fn the_winner_of_a_race_stops_the_others_but_not_the_caller() {
    let waits = |_: &Query, search: &Search| {
        while !search.deadline.expired() {
            std::thread::sleep(Duration::from_millis(1));
        }
        Answer::Stopped
    };
    let gives_up = |_: &Query, _: &Search| Answer::Unknown("no idea".into());
    let race = Race(vec![Box::new(Scripted(waits)), Box::new(Scripted(gives_up)), Box::new(Sip)]);
    for margin in [0.02, -0.02] {
        let (graph, property) = near_the_summit(1, margin);
        for options in ABSTRACTIONS.map(without_attack) {
            match taut::verify(&graph, &property, &race, &options).unwrap().verdict {
                Verdict::Sat(witness) => assert!(violates(&graph, &property, &witness.inputs)),
                verdict => assert!(margin > 0.0 && verdict == Verdict::Unsat(Rigor::Exact)),
            }
            assert!(!options.deadline.expired());
        }
    }
}
