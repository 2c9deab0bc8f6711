//! Networks that compute about the same as a plain one, in a more awkward way.

use std::sync::Arc;

use rand::RngExt;
use taut_core::{Activation, Affine, Graph, Interval, Matrix, Op, Precision, Region};

use crate::stream;
use crate::variants::{edited, push_dense, weights};

/// `graph` with each input replaced by the mean of `2^doublings`, and its region. The range of its
/// outputs stays exactly as it is.
pub fn widened(graph: &Graph, region: &Region, doublings: u32) -> (Graph, Region) {
    let (count, inputs) = (1 << doublings, graph.inputs());
    let mean = |input: usize| (0..count).map(move |at| (count * input + at, 1.0 / count as f64));
    let mut wide = Graph::new(count * inputs, graph.precision());
    let means = Matrix::from_rows(count * inputs, (0..inputs).map(mean));
    wide.push_affine(&[Graph::INPUT], means, vec![0.0; inputs]);
    let sides: Vec<Interval> = region.hull().iter().flat_map(|side| vec![*side; count]).collect();
    (followed_by(wide, graph), Region::new(&sides))
}

/// `graph` behind two affine nodes that add up to 1e12 to each input and take about that off again,
/// so that multiplying them out cancels most digits.
pub fn shifted(seed: u64, graph: &Graph) -> Graph {
    let (mut rng, inputs) = (stream(seed, b"shifted "), graph.inputs());
    let (factor, shift) = (rng.random_range(1.0..3.0), 10f64.powf(rng.random_range(2.0..12.0)));
    let mut front = Graph::new(inputs, Precision::Double);
    for (factor, shift) in [(factor, shift), (1.0 / factor, -shift / factor)] {
        let matrix = Matrix::diagonal(&vec![factor; inputs]);
        front.push_affine(&[front.output()], matrix, vec![shift; inputs]);
    }
    followed_by(front, graph)
}

/// `graph` behind `relu(x) - relu(-x)` for each input, with the second weight off by up to `noise`.
pub fn mirrored(seed: u64, graph: &Graph, noise: f64) -> Graph {
    let (mut rng, inputs) = (stream(seed, b"mirrored"), graph.inputs());
    let mut front = Graph::new(inputs, Precision::Double);
    let both = (0..2 * inputs).map(|at| [(at / 2, [1.0, -1.0][at % 2])]);
    front.push_affine(&[Graph::INPUT], Matrix::from_rows(inputs, both), vec![0.0; 2 * inputs]);
    let parts = front.push_activation(front.output(), Activation::RELU);
    let sum = |at: usize| [(2 * at, 1.0), (2 * at + 1, noise * rng.random_range(-1.0..1.0) - 1.0)];
    let sums = Matrix::from_rows(2 * inputs, (0..inputs).map(sum));
    front.push_affine(&[parts], sums, vec![0.0; inputs]);
    followed_by(front, graph)
}

fn followed_by(mut front: Graph, graph: &Graph) -> Graph {
    let outputs = front.push_side_by_side(&[(graph, front.output())]);
    front.set_output(outputs[0]);
    front
}

/// The piecewise-linear `graph` with each affine element in a unit of its own, a power of ten from
/// `-most` to `most`. Its weights span twice as many, and yet all of them matter.
pub fn rescaled(seed: u64, graph: &Graph, most: i32) -> Graph {
    let mut rng = stream(seed, b"rescaled");
    let mut units = vec![vec![1.0; graph.inputs()]];
    edited(graph, |op| {
        let read = Vec::from_iter(op.sources().iter().flat_map(|it| &units[it.index()]).copied());
        let Op::Affine(Affine { matrix, bias, .. }) = op else { return units.push(read) };
        let own = Vec::from_iter(bias.iter().map(|_| 10f64.powi(rng.random_range(-most..=most))));
        let row = |row: usize| {
            Vec::from_iter(matrix.row(row).entries().map(|(at, it)| (at, it * own[row] / read[at])))
        };
        *matrix = Arc::new(Matrix::from_rows(read.len(), (0..own.len()).map(row)));
        bias.iter_mut().zip(&own).for_each(|(bias, unit)| *bias *= unit);
        units.push(own);
    })
}

/// A network with one output and `layers` layers, each of multiples and mirror images of two neurons.
/// Each weight of a copy is off by up to the share `noise`.
pub fn redundant(seed: u64, inputs: usize, layers: usize, noise: f64) -> Graph {
    let mut rng = stream(seed, b"copies  ");
    let mut graph = Graph::new(inputs, Precision::Double);
    for _ in 0..layers {
        let (columns, width) = (graph.outputs(), rng.random_range(4..=10));
        let leaders = [0, 1].map(|_| weights(columns + 1, 1.5, &mut rng));
        let (mut entries, mut bias) = (Vec::new(), Vec::new());
        for row in 0..width {
            let factor = [1.0, -1.0, 2.0, -0.5, 1.25, -0.75][rng.random_range(0..6)];
            let copy = |weight: &f64| factor * weight * (1.0 + noise * rng.random_range(-1.0..1.0));
            entries.extend(leaders[row % 2].iter().map(copy));
            bias.extend(entries.pop().map(|last| last / 4.0));
        }
        let matrix = Matrix::dense(width, columns, entries);
        let arguments = graph.push_affine(&[graph.output()], matrix, bias);
        let slope = [0.0, 0.0, 0.125, -1.0, 3.0][rng.random_range(0..5)];
        graph.push_activation(arguments, Activation::Relu { slope });
    }
    push_dense(&mut graph, 1, &mut rng);
    graph
}
