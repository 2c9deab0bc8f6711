//! Queries with a known counterexample.

use rand::RngExt;
use taut_core::{
    Activation, Formula, Graph, Matrix, Number, Precision, Property, Region, Variable,
};

use crate::formula::{decimal, inequality, within};
use crate::region::random_sides;
use crate::{Shape, TestRng, random_graph, sample, stream};

/// A query that is violated, with the proof.
#[derive(Clone, Debug)]
pub struct Planted {
    /// The network.
    pub graph: Graph,
    /// A property of it, on one box.
    pub property: Property,
    /// `float32` values in the box, whose output is at least 0.0009 inside the unsafe set.
    pub input: Vec<f64>,
}

/// A small query that is violated at a known input, which may lie on a face or at a corner.
///
/// In half of them all outputs must fall in a narrow window. In the others the graph has a spike
/// of radius 2⁻⁴ to 2⁻¹⁸, with no gradient that leads to it.
pub fn planted(seed: u64) -> Planted {
    let mut rng = stream(seed, b"planted ");
    let mut graph = random_graph(rng.random(), &Shape::SMALL);
    let region = Region::new(&random_sides(&mut rng, graph.inputs()));
    let input: Vec<f64> =
        sample(&region, &mut rng).into_iter().map(|x| Precision::Single.round(x)).collect();
    let condition = if rng.random() {
        window(&graph.evaluate(&input), &mut rng)
    } else {
        needle(&mut graph, &region, &input, &mut rng)
    };
    let formula = Formula::And(vec![within(region.hull(), Number::from), condition]);
    let property = Property { inputs: graph.inputs(), outputs: graph.outputs(), formula };
    Planted { graph, property, input }
}

/// A point of `region` at which the first output is as high as a climb along the axes can get it.
/// Few points are higher, so a bound that is only a little too tight excludes them all.
pub fn summit(seed: u64, graph: &Graph, region: &Region) -> Vec<f64> {
    let mut rng = stream(seed, b"summit  ");
    let mut best = sample(region, &mut rng);
    let mut height = graph.evaluate(&best)[0];
    // Among many inputs most are best at an end, and the two ends are tried in turn.
    let is_wide = graph.inputs() > 8;
    for round in 0..if is_wide { 8 } else { 60 } {
        for (index, side) in region.hull().iter().enumerate() {
            let share = match is_wide {
                true => (-1f64).powi(round),
                false => rng.random_range(-2.0..2.0) * 0.9f64.powi(round),
            };
            let mut point = best.clone();
            point[index] = side.clamp(point[index] + share * side.width());
            if point[index] == best[index] {
                continue;
            }
            let reached = graph.evaluate(&point)[0];
            if reached > height {
                (best, height) = (point, reached);
            }
        }
    }
    best
}

/// The outputs lie close to `outputs`.
fn window(outputs: &[f64], rng: &mut TestRng) -> Formula {
    let mut sides = Vec::new();
    for (index, output) in outputs.iter().enumerate() {
        for sign in [-1.0, 1.0] {
            let bound = decimal(sign * output + rng.random_range(0.001..0.01));
            sides.push(inequality(&[(Variable::Output(index), sign)], bound, rng.random()));
        }
    }
    Formula::And(sides)
}

/// Adds a spike at `centre` to the first output, and asks for a value above all samples.
fn needle(graph: &mut Graph, region: &Region, centre: &[f64], rng: &mut TestRng) -> Formula {
    let foot = graph.evaluate(centre)[0];
    let samples = (0..100).map(|_| graph.evaluate(&sample(region, rng))[0]);
    let threshold = samples.fold(foot, f64::max) + 1.0;
    add_spike(graph, centre, rng.random_range(4..=18), (2.0 * (threshold - foot)).ceil());
    inequality(&[(Variable::Output(0), -1.0)], decimal(-threshold), rng.random())
}

/// Adds `height * relu(1 - 2^sharpness * Σ |x - centre|)` to the first output.
fn add_spike(graph: &mut Graph, centre: &[f64], sharpness: i32, height: f64) {
    let (output, outputs, inputs) = (graph.output(), graph.outputs(), graph.inputs());
    let both_ways = || (0..inputs).flat_map(|index| [(index, 1.0), (index, -1.0)]);
    let matrix = Matrix::from_rows(inputs, both_ways().map(|entry| [entry]));
    let bias = both_ways().map(|(index, sign)| -sign * centre[index]).collect();
    let offsets = graph.push_affine(&[Graph::INPUT], matrix, bias);
    let distances = graph.push_activation(offsets, Activation::RELU);

    let falls = Matrix::dense(1, 2 * inputs, vec![-(2f64.powi(sharpness)); 2 * inputs]);
    let cone = graph.push_affine(&[distances], falls, vec![1.0]);
    let spike = graph.push_activation(cone, Activation::RELU);

    let row = |index| [(index, 1.0), (outputs, if index == 0 { height } else { 0.0 })];
    let sum = Matrix::from_rows(outputs + 1, (0..outputs).map(row));
    graph.push_affine(&[output, spike], sum, vec![0.0; outputs]);
}
