//! Every relaxation against dense samples of its activation, as the standard library computes it.

use rand::RngExt;
use taut_bounds::relaxation::Shape;
use taut_core::{Activation, Interval};
use taut_testkit::{TestRng, rng};

fn kinds() -> impl Iterator<Item = Activation> {
    let slopes = [0.0, 0.01, 0.5, 1.0, 1.7, -0.3, -1.0, -4.0, 1e-20, 1e20];
    let others = [Activation::Sigmoid, Activation::Tanh, Activation::Spread];
    slopes.map(|slope| Activation::Relu { slope }).into_iter().chain(others)
}

/// Zero, a number of ordinary size, or one from `1e-30` to `1e30`.
fn number(rng: &mut TestRng) -> f64 {
    match rng.random_range(0..10) {
        0 => 0.0,
        1..5 => rng.random_range(-3.0..3.0),
        5..7 => rng.random_range(-60.0..60.0),
        _ => rng.random_range(-1.0..1.0) * 10f64.powi(rng.random_range(-30..=30)),
    }
}

fn range(kind: Activation, rng: &mut TestRng) -> Interval {
    let first = number(rng);
    let second = if rng.random() { number(rng) } else { first + number(rng) };
    let range = Interval::new(first.min(second), first.max(second));
    // A spread has no value below zero.
    if kind == Activation::Spread { range.hull(Interval::point(first.abs())) } else { range }
}

/// Points `(z, h)` of the graph: all over `range`, and closely where a curve bends.
fn graph(kind: Activation, range: Interval) -> Vec<(f64, f64)> {
    let even = (0..200).map(|step| range.lower + f64::from(step) / 200.0 * range.width());
    let bend = (-300..=300).map(|step| f64::from(step * i32::abs(step)) / 2000.0);
    let arguments = even.chain(bend).chain([range.upper]).filter(|z| range.contains(*z));
    let values = |z: f64| match kind {
        Activation::Function(_) => unreachable!("functions.rs tests those"),
        Activation::Relu { slope } => vec![(z, if z < 0.0 { slope * z } else { z })],
        Activation::Sigmoid => vec![(z, 1.0 / (1.0 + (-z).exp()))],
        Activation::Tanh => vec![(z, z.tanh())],
        Activation::Spread if z < 0.0 => Vec::new(),
        Activation::Spread => vec![(z, -z), (z, z)],
    };
    arguments.flat_map(values).collect()
}

fn least_of(points: &[(f64, f64)], measure: impl Fn(f64, f64) -> f64) -> f64 {
    points.iter().map(|&(z, h)| measure(z, h)).fold(f64::INFINITY, f64::min)
}

/// Checks many ranges of every activation, each with the points of its graph.
fn for_all_ranges(mut check: impl FnMut(Activation, Interval, &[(f64, f64)], &mut TestRng)) {
    let mut rng = rng(0);
    for kind in kinds() {
        for _ in 0..400 {
            let range = range(kind, &mut rng);
            check(kind, range, &graph(kind, range), &mut rng);
        }
    }
}

#[test]
fn the_least_is_below_every_sample_and_near_the_lowest() {
    for_all_ranges(|kind, range, points, rng| {
        for _ in 0..8 {
            let lambda = number(rng);
            let mu = if rng.random() { number(rng) } else { lambda * rng.random_range(0.0..1.0) };
            let least = kind.least(lambda, mu, range);
            let sampled = least_of(points, |z, h| lambda * h - mu * z);
            let size = lambda.abs() * kind.image(range).magnitude() + mu.abs() * range.magnitude();
            let rounding = 4.0 * f64::EPSILON * size;
            let case = format!("{kind:?} {range:?} {lambda:e} {mu:e}: {least:e} {sampled:e}");
            assert!(least <= sampled + rounding, "unsound: {case}");
            assert!(least >= sampled - rounding - 1e-3 * lambda.abs(), "loose: {case}");
        }
    });
}

#[test]
fn the_image_holds_every_sample_and_little_more() {
    for_all_ranges(|kind, range, points, _| {
        let image = kind.image(range);
        let sampled = Interval::new(least_of(points, |_, h| h), -least_of(points, |_, h| -h));
        assert_eq!(image.hull(sampled), image, "{kind:?} {range:?}");
        let spare = 1e-13 * (1.0 + sampled.magnitude());
        assert!(image.width() <= sampled.width() + spare, "{kind:?} {range:?}");
    });
}

#[test]
fn a_line_touches_the_graph_from_its_side() {
    for_all_ranges(|kind, range, points, rng| {
        for (below, sign) in [(true, 1.0), (false, -1.0)] {
            for knob in [0.0, 1.0, kind.knob(range), rng.random()] {
                let line = kind.line(below, range, knob);
                let gap = least_of(points, |z, h| sign * (h - line.at(z)));
                // The outermost tangent of a curve is only a fit, which ends at a million.
                let tolerance = match kind {
                    Activation::Function(_) => unreachable!("functions.rs tests those"),
                    Activation::Relu { slope } => 1e-14 * range.magnitude() * slope.abs().max(1.0),
                    Activation::Spread => range.width() / 100.0,
                    Activation::Sigmoid | Activation::Tanh if range.magnitude() > 1e6 => continue,
                    Activation::Sigmoid | Activation::Tanh => 0.05,
                };
                assert!(gap.abs() <= tolerance, "{kind:?} {range:?} {below} {knob}: {gap:e}");
            }
        }
    });
}

#[test]
fn a_stable_neuron_is_linear_and_a_cut_lies_inside() {
    for_all_ranges(|kind, range, points, _| {
        if let Some(slope) = kind.stable(range) {
            assert!(points.iter().all(|&(z, h)| h == slope * z), "{kind:?} {range:?}");
        }
        if let Some(cut) = kind.cut(range) {
            assert!(range.lower < cut && cut < range.upper, "{kind:?} {range:?}");
        }
    });
}
