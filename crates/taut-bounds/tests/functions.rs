//! General functions and products: their bounds hold every sampled value, and close in on it.

use rand::RngExt;
use taut_bounds::relaxation::Shape;
use taut_bounds::{Propagation, Propagator};
use taut_core::{Activation, Deadline, Function, Graph, Interval, Matrix, Op, Precision};
use taut_testkit::{encloses, exact_output, rng};

const FUNCTIONS: [Function; 21] = [
    Function::SQUARE,
    Function::Power(3.0),
    Function::Power(4.0),
    Function::Power(0.5),
    Function::Power(1.5),
    Function::Power(-0.5),
    Function::Power(-1.0),
    Function::Power(-2.0),
    Function::Exp,
    Function::Log,
    Function::Sin,
    Function::Cos,
    Function::Erf,
    Function::Gelu,
    Function::GeluTanh,
    Function::Elu(1.7),
    Function::Softplus,
    Function::Silu,
    Function::HardSwish,
    Function::Sign,
    Function::Floor,
];

fn grid(range: Interval) -> impl Iterator<Item = f64> + Clone {
    let steps = (0..=400)
        .map(move |step| range.clamp(range.lower + range.width() * f64::from(step) / 400.0));
    steps.chain([range.clamp(0.0), range.clamp(range.upper.floor())])
}

#[test]
fn least_and_image_hold_and_least_is_tight() {
    let mut random = rng(1);
    for function in FUNCTIONS {
        let kind = Activation::Function(function);
        for _ in 0..400 {
            let (centre, reach) =
                (random.random_range(-6.0..6.0), 10f64.powf(random.random_range(-3.0..1.3)));
            let range = Interval::new(centre - reach, centre + reach);
            let (lambda, mu): (f64, f64) =
                (random.random_range(-2.0..2.0), random.random_range(-2.0..2.0));
            let runs = grid(range).map(|z| (z, function.value(z))).filter(|run| run.1.is_finite());
            let (least, image) = (kind.least(lambda, mu, range), kind.image(range));
            let mut sampled = f64::INFINITY;
            for (z, h) in runs {
                assert!(image.contains(h), "{function:?} on {range:?} at {z}");
                let rounding = 1e-15 * ((lambda * h).abs() + (mu * z).abs());
                assert!(
                    least <= lambda * h - mu * z + rounding,
                    "{function:?} on {range:?} at {z}"
                );
                sampled = sampled.min(lambda * h - mu * z);
            }
            if reach < 1.0 && range.lower.max(-range.upper) > 0.3 && sampled.is_finite() {
                let slack = if function.is_step() { 0.02 } else { 1e-3 };
                assert!(
                    sampled - least < slack,
                    "{function:?} on {range:?}: {least} for {sampled}"
                );
            }
        }
    }
}

#[test]
fn derivatives_match_the_values_and_pieces_keep_their_curvature() {
    for function in FUNCTIONS.into_iter().filter(|function| !function.is_step()) {
        let range = Interval::new(-6.0, 6.0).intersect(function.domain());
        let inside = function.breaks(range).unwrap().filter(|point| range.contains(*point));
        let ends: Vec<f64> = [range.lower].into_iter().chain(inside).chain([range.upper]).collect();
        for piece in ends.windows(2).filter(|piece| piece[0] < piece[1]) {
            let points: Vec<f64> =
                grid(Interval::new(piece[0] + 1e-3, piece[1] - 1e-3)).take(401).collect();
            let slopes: Vec<f64> = points.iter().map(|&z| function.derivative(z)).collect();
            for (&z, slope) in points.iter().zip(&slopes) {
                let measured = (function.value(z + 1e-7) - function.value(z - 1e-7)) / 2e-7;
                assert!(
                    (measured - slope).abs() <= 1e-5 * (1.0 + slope.abs()),
                    "{function:?} at {z}"
                );
            }
            let sorted =
                |sign: f64| slopes.windows(2).all(|pair| sign * (pair[1] - pair[0]) > -1e-14);
            assert!(sorted(1.0) || sorted(-1.0), "{function:?} on {piece:?}");
            assert!(
                slopes.iter().all(|s| *s >= 0.0) || slopes.iter().all(|s| *s <= 0.0),
                "{function:?} on {piece:?}"
            );
        }
    }
}

#[test]
fn products_hold_their_exact_values_at_any_scale() {
    let mut random = rng(2);
    for _ in 0..300 {
        let mut size =
            || 10f64.powf(random.random_range(-6.0..6.0)) * random.random_range(-1.0..1.0);
        let sides: Vec<Interval> = (0..3)
            .map(|at| (size(), size().abs() * f64::from(at)))
            .map(|(c, r)| Interval::new(c - r, c + r))
            .collect();
        let mut graph = Graph::new(3, Precision::Double);
        let mixed = graph.push_affine(
            &[Graph::INPUT],
            Matrix::dense(2, 3, (0..6).map(|_| size()).collect()),
            vec![size(), size()],
        );
        let first = graph.push(Op::Product {
            sources: [Graph::INPUT, mixed],
            pairs: [[0, 0], [1, 0], [2, 1], [1, 1]].into(),
        });
        graph.push(Op::Product { sources: [first; 2], pairs: [[0, 0], [1, 2], [3, 1]].into() });
        let mut propagator = Propagator::new(Propagation::Symbolic, &Deadline::default());
        let (system, _) = propagator.bound_graph(&graph, &sides);
        let ranges = propagator.ranges(&system, system.outputs());
        assert!(ranges.iter().all(|range| range.is_finite()));
        for _ in 0..12 {
            let point = sides
                .iter()
                .map(|side| [side.lower, side.centre(), side.upper][random.random_range(0..3)]);
            let outputs = exact_output(&graph, &Vec::from_iter(point));
            assert!(
                ranges.iter().zip(&outputs).all(|(range, value)| encloses(*range, value)),
                "{sides:?}"
            );
        }
    }
}

#[test]
fn a_product_of_correlated_factors_is_bounded_as_the_square_that_it_is() {
    let mut graph = Graph::new(1, Precision::Double);
    let tripled = graph.push_affine(&[Graph::INPUT], Matrix::diagonal(&[3.0]), vec![0.0]);
    graph.push(Op::Product { sources: [Graph::INPUT, tripled], pairs: [[0, 0]].into() });
    let mut propagator = Propagator::new(Propagation::Symbolic, &Deadline::default());
    let (system, _) = propagator.bound_graph(&graph, &[Interval::new(-1.0, 1.0)]);
    let range = propagator.ranges(&system, system.outputs())[0];
    assert!(
        (-1e-9..=0.0).contains(&range.lower) && (3.0..3.0 + 1e-9).contains(&range.upper),
        "{range:?}"
    );
}
