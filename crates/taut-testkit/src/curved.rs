//! Random graphs with products and general functions.

use rand::RngExt;
use taut_core::{Activation, Function, Graph, Matrix, NodeId, Op, Precision};

use crate::{TestRng, stream};

/// The continuous functions that take any argument.
const TOTAL: [Function; 13] = [
    Function::SQUARE,
    Function::Power(3.0),
    Function::Exp,
    Function::Sin,
    Function::Cos,
    Function::Erf,
    Function::Gelu,
    Function::GeluTanh,
    Function::Elu(1.7),
    Function::Elu(-0.5),
    Function::Softplus,
    Function::Silu,
    Function::HardSwish,
];

/// Those that get a positive argument.
const PARTIAL: [Function; 5] = [
    Function::Log,
    Function::Power(0.5),
    Function::Power(1.5),
    Function::Power(-1.0),
    Function::Power(-2.0),
];

/// A graph with one output, which is finite on every input of moderate size. Its narrow layers are
/// products, functions, maxima and softmaxes; with `steps`, some functions jump.
pub fn curved_graph(seed: u64, inputs: usize, steps: bool) -> Graph {
    let mut rng = stream(seed, b"curved  ");
    let mut graph = Graph::new(inputs, Precision::Double);
    let mut last = Graph::INPUT;
    for _ in 0..rng.random_range(1..=2) {
        let width = rng.random_range(2..=4);
        let source = mixed(&mut graph, last, width, &mut rng);
        last = match rng.random_range(0..10) {
            0..3 => {
                let other = [source, last, Graph::INPUT][rng.random_range(0..3)];
                let sizes = [width, graph.size(other)];
                let pair = |_| sizes.map(|size| rng.random_range(0..size) as u32);
                graph.push(Op::Product {
                    sources: [source, other],
                    pairs: (0..width).map(pair).collect(),
                })
            }
            3 => {
                let squares = graph.push_activation(source, Activation::Function(Function::SQUARE));
                let ones = Matrix::diagonal(&vec![1.0; width]);
                let source = graph.push_affine(&[squares], ones, vec![0.5; width]);
                let kind = |_| Activation::Function(PARTIAL[rng.random_range(0..PARTIAL.len())]);
                graph.push(Op::Activation { source, kinds: (0..width).map(kind).collect() })
            }
            4 => graph.push_softmax(source, width, taut_core::Head::Softmax),
            5 => graph.push_maximum(source, vec![(0..width).collect(), vec![0, 1]]),
            _ => {
                let kind = |_| match rng.random_range(0..8) {
                    0 => Activation::RELU,
                    1 if steps => Activation::Function(Function::Sign),
                    2 if steps => Activation::Function(Function::Floor),
                    _ => Activation::Function(TOTAL[rng.random_range(0..TOTAL.len())]),
                };
                graph.push(Op::Activation { source, kinds: (0..width).map(kind).collect() })
            }
        };
    }
    mixed(&mut graph, last, 1, &mut rng);
    graph
}

fn mixed(graph: &mut Graph, source: NodeId, width: usize, rng: &mut TestRng) -> NodeId {
    let columns = graph.size(source);
    let most = 2.0 / (columns as f64).sqrt();
    let weights = (0..width * columns).map(|_| rng.random_range(-most..most)).collect();
    let bias = (0..width).map(|_| rng.random_range(-0.5..0.5)).collect();
    graph.push_affine(&[source], Matrix::dense(width, columns, weights), bias)
}
