//! Networks and regions whose highest output is sought.

use std::ops::RangeInclusive;

use rand::RngExt;
use taut::{Graph, Head, Interval, Region};
use taut_testkit::{
    Shape, TestRng, convolutional, curved_graph, decimal, mirrored, perceptron, pooled,
    random_graph, random_region, redundant, rescaled, scattered, shifted, shrunk, smoothed,
    widened, within,
};

use crate::landscape::Landscape;
use crate::setup::pick;

/// A generator that is unrelated to that of the trial with the same number.
fn stream(seed: u64) -> TestRng {
    taut_testkit::rng(!seed)
}

fn shape(inputs: RangeInclusive<usize>, width: RangeInclusive<usize>, neurons: usize) -> Shape {
    Shape { inputs, width, neurons, ..Shape::SMALL }
}

/// A piecewise-linear graph for which the exact maximum is quickly found.
fn small_graph(rng: &mut TestRng) -> Graph {
    match rng.random_range(0..5) {
        0 => pooled(rng.random(), rng.random_range(1..=3)),
        1 => perceptron(rng.random(), &[2, 5, 5, 1]),
        _ => random_graph(rng.random(), &shape(1..=3, 2..=5, 9)),
    }
}

/// `graph` with weights from 1e-30 to 1e30, at times beyond, or, more mildly, with digits that cancel.
fn distorted(graph: &Graph, rng: &mut TestRng) -> Graph {
    match rng.random_range(0..3) {
        0 => scattered(rng.random(), graph, pick(rng, &[3, 10, 30, 30, 150])),
        1 => rescaled(rng.random(), graph, pick(rng, &[4, 15])),
        _ => shifted(rng.random(), graph),
    }
}

/// Every piecewise-linear operator.
pub fn small(seed: u64) -> Landscape {
    let graph = small_graph(&mut stream(seed));
    let region = random_region(seed, graph.inputs());
    Landscape::exact(graph, region)
}

/// Rounding, at all scales.
pub fn scaled(seed: u64) -> Landscape {
    let rng = &mut stream(seed);
    let graph = distorted(&random_graph(seed, &shape(1..=2, 2..=4, 7)), rng);
    let region = random_region(seed, graph.inputs());
    Landscape::exact(graph, region).wild()
}

/// Boxes so small that rounding is all that the bounds lack.
pub fn on_a_point(seed: u64) -> Landscape {
    let rng = &mut stream(seed);
    let graph = random_graph(seed, &shape(1..=4, 2..=8, 20));
    let graph = if rng.random() { distorted(&graph, rng) } else { graph };
    let (precision, is_decimal) = (graph.precision(), rng.random_bool(0.25));
    let side = |_| {
        let lower = precision.round(rng.random_range(-1.0..1.0));
        let floats = if is_decimal { 0 } else { pick(rng, &[0, 1, 2, 5, 9, 100]) };
        Interval::new(lower, (0..floats).fold(lower, |end, _| precision.neighbours(end).upper))
    };
    let region = Region::new(&Vec::from_iter((0..graph.inputs()).map(side)));
    let inputs = within(region.hull(), if is_decimal { decimal } else { From::from });
    Landscape::exact_within(graph, region, inputs).wild()
}

/// Sharing: copies that are exact, off by rounding, and off by enough to make it lossy.
pub fn copies(seed: u64) -> Landscape {
    let rng = &mut stream(seed);
    let noise = pick(rng, &[0.0, 1e-15, 1e-7, 1e-4, 5e-4]);
    let (inputs, layers) = pick(rng, &[(1, 1), (1, 2), (1, 3), (2, 1)]);
    let graph = match rng.random_range(0..4) {
        0 => mirrored(seed, &perceptron(seed, &[inputs, 3, 1]), pick(rng, &[0.0, 4e-7, 4e-7])),
        _ => redundant(seed, inputs, layers, noise),
    };
    Landscape::exact(graph, random_region(seed, inputs))
}

/// Splitting and narrowing neurons: more than 16 and more than 64 inputs, with an exact maximum.
pub fn wide(seed: u64) -> Landscape {
    let rng = &mut stream(seed);
    let graph = match rng.random() {
        true => perceptron(seed, pick(rng, &[&[3, 5, 5, 1][..], &[3, 4, 4, 4, 1], &[3, 10, 1]])),
        false => random_graph(seed, &shape(3..=3, 3..=6, 11)),
    };
    let region = random_region(seed, 3);
    let wide = widened(&graph, &region, pick(rng, &[3, 5, 5]));
    Landscape::exact(graph, region).moved(wide)
}

/// Tightening and merging: several layers, beyond the reach of the exact oracle.
pub fn deep(seed: u64) -> Landscape {
    let rng = &mut stream(seed);
    let (inputs, share) = pick(rng, &[(2, 1.0), (4, 0.5), (20, 0.15), (70, 0.1)]);
    let graph = match rng.random() {
        true => perceptron(seed, &[inputs, 12, 12, 12, 1]),
        false => random_graph(seed, &Shape { layers: 3..=4, ..shape(inputs..=inputs, 8..=16, 48) }),
    };
    Landscape::climbed(seed, graph, shrunk(&random_region(seed, inputs), share))
}

/// Sparse rows and their panels.
pub fn thin(seed: u64) -> Landscape {
    let rng = &mut stream(seed);
    let graph = convolutional(seed, pick(rng, &[1, 2, 2, 4]));
    let region = shrunk(&random_region(seed, graph.inputs()), pick(rng, &[0.01, 0.03, 0.1]));
    Landscape::climbed(seed, graph, region)
}

/// Products, and every smooth and step function.
pub fn curved(seed: u64) -> Landscape {
    let rng = &mut stream(seed);
    let inputs = pick(rng, &[1, 1, 1, 2, 2, 3, 20, 70]);
    let graph = match rng.random_range(0..4) {
        0 => smoothed(seed, &random_graph(seed, &shape(inputs..=inputs, 2..=5, 10))),
        _ => curved_graph(seed, inputs, rng.random()),
    };
    let graph =
        if rng.random_bool(0.25) { scattered(seed, &graph, pick(rng, &[1, 30])) } else { graph };
    let share = if inputs > 3 { 0.05 } else { pick(rng, &[1.0, 1.0, 0.1, 1e-6]) };
    Landscape::climbed(seed, graph, shrunk(&random_region(seed, inputs), share))
}

/// A head that has to be spelt out.
pub fn softmax(seed: u64) -> Landscape {
    let rng = &mut stream(seed);
    let mut graph = random_graph(seed, &Shape { outputs: 2..=3, ..shape(1..=2, 2..=4, 6) });
    graph.set_head(pick(rng, &[Head::Softmax, Head::LogSoftmax]));
    let region = random_region(seed, graph.inputs());
    Landscape::climbed(seed, graph, region)
}
