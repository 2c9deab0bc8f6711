//! The generators keep their promises, and the oracle agrees with evaluation on what they make.

use num_traits::ToPrimitive;
use taut_core::{Atom, Cases, Interval, Region, Replay, replay};
use taut_testkit::*;

#[test]
fn exact_values_are_close_to_float_ones() {
    for (seed, shape) in (0..60).map(|seed| (seed, Shape::SMALL)).chain([(0, Shape::LARGE)]) {
        let graph = random_graph(seed, &shape);
        assert!(graph.neurons() <= shape.neurons && shape.outputs.contains(&graph.outputs()));
        let input = sample(&random_region(seed, graph.inputs()), &mut rng(seed));
        let exact = &exact_values(&graph, &input)[graph.output().index()];
        for (exact, float) in exact.iter().zip(graph.evaluate(&input)) {
            assert!((exact.to_f64().unwrap() - float).abs() < 1e-12, "seed {seed}");
        }
    }
}

#[test]
fn samples_reach_the_inside_the_faces_and_the_corners() {
    let (region, mut rng) = (Region::new(&[Interval::new(-0.5, 0.1); 3]), rng(1));
    let mut seen = [false; 4];
    for _ in 0..100 {
        let point = sample(&region, &mut rng);
        let sides = || region.hull().iter().zip(&point);
        assert!(sides().all(|(side, &x)| side.contains(x)));
        seen[sides().filter(|(side, x)| [side.lower, side.upper].contains(x)).count()] = true;
    }
    assert_eq!(seen, [true; 4]);
}

#[test]
fn properties_have_a_margin_and_half_are_violated() {
    let (mut violated, mut close) = (0, 0);
    for seed in 0..200 {
        let graph = random_graph(seed, &Shape::SMALL);
        let property = random_property(seed, &graph);
        let verdict = is_violated(&graph, &property);
        let towards_the_turn = if verdict { -1.0 } else { 1.0 };
        let moved = |amount| is_violated(&graph, &loosened(&property, towards_the_turn * amount));
        assert_eq!(moved(MARGIN), verdict, "seed {seed}");
        close += usize::from(moved(0.02) != verdict);
        violated += usize::from(verdict);

        let (cases, mut rng) = (Cases::new(&property).unwrap(), rng(seed));
        let region = cases.get(0).unwrap().unwrap().region;
        let is_hit = (0..20).any(|_| violates(&graph, &property, &sample(&region, &mut rng)));
        assert!(verdict || !is_hit, "seed {seed}");
    }
    assert!((80..120).contains(&violated) && close > 100, "{violated} violated, {close} close");
}

#[test]
fn a_large_graph_gets_the_same_property_from_the_same_seed() {
    let property = |seed| random_property(seed, &random_graph(0, &Shape::LARGE));
    assert_eq!(property(1), property(1));
    assert_ne!(property(1), property(2));
}

#[test]
fn planted_inputs_violate_exactly_and_in_floats() {
    for seed in 0..100 {
        let Planted { graph, property, input } = planted(seed);
        assert!(violates(&graph, &loosened(&property, -0.0009), &input), "seed {seed}");
        let case = Cases::new(&property).unwrap().get(0).unwrap().unwrap();
        assert!(matches!(replay(&graph, &case, &input), Replay::Firm(_)), "seed {seed}");
        assert!(graph.neurons() > 12 || is_violated(&graph, &property), "seed {seed}");
    }
}

#[test]
fn the_maximum_is_reached_and_not_exceeded() {
    for seed in 0..30 {
        let graph = if seed % 3 == 0 { pooled(seed, 2) } else { random_graph(seed, &Shape::SMALL) };
        let region = random_region(seed, graph.inputs());
        let reaches = at_least(0, maximum(&graph, &within(region.hull(), From::from)));
        for strict in [false, true] {
            let property = on_box(&graph, &region, &[Atom { strict, ..reaches.clone() }]);
            assert_eq!(is_violated(&graph, &property), !strict, "seed {seed}");
        }
    }
}

#[test]
fn an_enclosure_is_narrow_and_holds_the_exact_run_and_shuffled_ones() {
    for seed in 0..200 {
        let plain = random_graph(seed, &Shape::SMALL);
        let graph = match seed % 4 {
            0 => curved_graph(seed, 2, false),
            1 => rescaled(seed, &plain, 15),
            2 => shifted(seed, &plain),
            _ => plain,
        };
        let (rng, precision) = (&mut rng(seed), graph.precision());
        let input = sample(&random_region(seed, graph.inputs()), rng);
        let input = Vec::from_iter(input.into_iter().map(|it| precision.round(it)));
        let range = output_enclosure(&graph, &input, precision).unwrap()[0];
        assert!(encloses(range, &exact_output(&graph, &input)[0]), "seed {seed}");
        assert!(
            (0..8).all(|_| range.contains(shuffled_run(&graph, &input, rng)[0])),
            "seed {seed}"
        );
        assert!(seed % 4 == 2 || range.width() < 1e-2 * (1.0 + range.magnitude()), "seed {seed}");
    }
}
