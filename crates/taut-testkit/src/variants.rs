//! Families of graphs beside [`crate::random_graph`]: plain, sparse, smooth and badly scaled.

use std::sync::Arc;

use rand::RngExt;
use taut_core::{Activation, Affine, Graph, Interval, Matrix, Op, Precision};

use crate::{TestRng, stream};

/// A plain ReLU network. `sizes` has the number of inputs, each layer's width, and the outputs.
pub fn perceptron(seed: u64, sizes: &[usize]) -> Graph {
    let mut rng = stream(seed, b"plain   ");
    let mut graph = Graph::new(sizes[0], Precision::Double);
    for (layer, &width) in sizes[1..].iter().enumerate() {
        if layer > 0 {
            graph.push_activation(graph.output(), Activation::RELU);
        }
        push_dense(&mut graph, width, &mut rng);
    }
    graph
}

/// Three convolutions along 32 positions of `channels` inputs each, with a skip connection and two
/// outputs. Its hidden matrices are stored sparse.
pub fn convolutional(seed: u64, channels: usize) -> Graph {
    let (mut rng, size) = (stream(seed, b"sparse  "), 32 * channels);
    let mut graph = Graph::new(size, Precision::Double);
    for (stride, skips) in [(1, false), (1, true), (2, false)] {
        let kernels = weights(3 * channels * channels, (channels as f64).sqrt().recip(), &mut rng);
        let rows = (0..size).step_by(stride * channels).flat_map(|start| {
            kernels.chunks(3 * channels).zip(start..).map(move |(kernel, own)| {
                let taps = (start..size).zip(kernel.iter().copied());
                taps.chain(skips.then_some((size + own, 1.0)))
            })
        });
        let sources = &[graph.output(), Graph::INPUT][..=usize::from(skips)];
        let matrix = Matrix::from_rows(sources.len() * size, rows);
        let bias = weights(channels, 0.3, &mut rng).repeat(32 / stride);
        let arguments = graph.push_affine(sources, matrix, bias);
        let slope = [0.0, 0.0, 0.1][rng.random_range(0..3)];
        graph.push_activation(arguments, Activation::Relu { slope });
    }
    push_dense(&mut graph, 2, &mut rng);
    graph
}

/// A small network with one output, whose hidden layers are maxima and clips.
pub fn pooled(seed: u64, inputs: usize) -> Graph {
    let mut rng = stream(seed, b"pooled  ");
    let mut graph = Graph::new(inputs, Precision::Single);
    for _ in 0..2 {
        push_dense(&mut graph, 3, &mut rng);
        if rng.random() {
            graph.push_maximum(graph.output(), vec![vec![0, 1, 2], vec![1, 2]]);
            continue;
        }
        let ends = [f64::NEG_INFINITY, -1e9, -0.75, -0.125, 0.0, 0.25, 6.0, f64::INFINITY];
        let range = |_| Interval::new(ends[rng.random_range(0..5)], ends[rng.random_range(4..8)]);
        graph.push_clip(graph.output(), (0..3).map(range).collect());
    }
    push_dense(&mut graph, 1, &mut rng);
    graph
}

/// `graph` with most of its activation nodes turned into sigmoids or hyperbolic tangents.
pub fn smoothed(seed: u64, graph: &Graph) -> Graph {
    let mut rng = stream(seed, b"smooth  ");
    edited(graph, |op| {
        if let Op::Activation { kinds, .. } = op
            && rng.random_bool(0.8)
        {
            kinds.fill(if rng.random() { Activation::Sigmoid } else { Activation::Tanh });
        }
    })
}

/// `graph` with its weights and biases multiplied by powers of ten from `-most` to `most`: at times
/// one power for a whole node, and at times one for each number.
pub fn scattered(seed: u64, graph: &Graph, most: i32) -> Graph {
    let mut rng = stream(seed, b"scatter ");
    edited(graph, |op| {
        let Op::Affine(Affine { matrix, bias, .. }) = op else { return };
        let common = rng.random::<bool>().then(|| rng.random_range(-most..=most));
        let mut scale = |value: f64| {
            value * 10f64.powi(common.unwrap_or_else(|| rng.random_range(-most..=most)))
        };
        let row = |row| Vec::from_iter(matrix.row(row).entries().map(|(at, w)| (at, scale(w))));
        *matrix = Arc::new(Matrix::from_rows(matrix.columns(), (0..matrix.rows()).map(row)));
        bias.iter_mut().for_each(|bias| *bias = scale(*bias));
    })
}

/// A `float64` copy of `graph`, with `edit` applied to each node.
pub fn edited(graph: &Graph, mut edit: impl FnMut(&mut Op)) -> Graph {
    let mut copy = Graph::new(graph.inputs(), Precision::Double);
    for (_, op) in graph.nodes().skip(1) {
        let mut op = op.clone();
        edit(&mut op);
        copy.push(op);
    }
    copy.set_output(graph.output());
    copy
}

pub fn push_dense(graph: &mut Graph, rows: usize, rng: &mut TestRng) {
    let columns = graph.outputs();
    let entries = weights(rows * columns, 2.5 / (columns as f64).sqrt(), rng);
    let bias = weights(rows, 0.2, rng);
    graph.push_affine(&[graph.output()], Matrix::dense(rows, columns, entries), bias);
}

pub fn weights(count: usize, most: f64, rng: &mut TestRng) -> Vec<f64> {
    (0..count).map(|_| Precision::Single.round(rng.random_range(-most..most))).collect()
}
