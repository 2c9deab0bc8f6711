use std::fs::File;

use taut_core::{Activation, Cases, Graph, Head, Matrix, Op, Precision};

use crate::{Normalisation, parse_property, read_network, write_onnx, write_property};

fn weights(rows: usize, columns: usize) -> Matrix {
    Matrix::dense(
        rows,
        columns,
        (0..rows * columns).map(|at| (at % 7) as f64 / 4.0 - 0.75).collect(),
    )
}

fn assert_reads_back(graph: &Graph) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    write_onnx(graph, File::create(&path).unwrap()).unwrap();
    let read = read_network(&path, Normalisation::Skip).unwrap();
    assert_eq!((read.precision(), read.outputs()), (graph.precision(), graph.outputs()));
    for seed in 1..5 {
        let input = Vec::from_iter((0..graph.inputs()).map(|at| ((seed * (at + 2)) as f64).sin()));
        for (found, expected) in read.evaluate(&input).into_iter().zip(graph.evaluate(&input)) {
            assert!((found - expected).abs() < 1e-12, "{found} is not {expected}");
        }
    }
}

#[test]
fn every_kind_of_node_reads_back() {
    for precision in [Precision::Single, Precision::Double] {
        let mut graph = Graph::new(3, precision);
        assert_reads_back(&graph);
        let first = graph.push_affine(&[Graph::INPUT], weights(4, 3), vec![0.5; 4]);
        let leaky = Activation::Relu { slope: -0.25 };
        let kinds = vec![Activation::RELU, leaky, Activation::Tanh, Activation::Sigmoid];
        let hidden = graph.push(Op::Activation { source: first, kinds });
        let divided = graph.push(Op::Divide { source: hidden, divisors: vec![3.0; 4] });
        let constant = graph.push_affine(&[], weights(2, 0), vec![1.0, 2.0]);
        let sum =
            graph.push_affine(&[divided, Graph::INPUT, constant], weights(2, 9), vec![1.0; 2]);
        graph.push_activation(sum, Activation::RELU);
        assert_reads_back(&graph);
        graph.set_head(Head::Softmax);
        assert_reads_back(&graph);
    }
}

#[test]
fn a_large_sparse_map_stays_small() {
    let size = 3000;
    let mut graph = Graph::new(size, Precision::Single);
    let row = |row: usize| (row..size).take(3).map(move |at| (at, ((at + row) % 5) as f64));
    graph.push_affine(
        &[Graph::INPUT],
        Matrix::from_rows(size, (0..size).map(row)),
        vec![0.5; size],
    );
    assert_reads_back(&graph);
    let mut bytes = Vec::new();
    write_onnx(&graph, &mut bytes).unwrap();
    assert!(bytes.len() < 50 * size);
}

#[test]
fn what_onnx_cannot_hold_is_refused() {
    let refusal = |graph: &Graph| write_onnx(graph, Vec::new()).unwrap_err().to_string();
    let mut graph = Graph::new(1, Precision::Single);
    graph.push_affine(&[Graph::INPUT], Matrix::diagonal(&[1e100]), vec![0.0]);
    assert!(refusal(&graph).contains("too large"));
    graph.push_activation(Graph::INPUT, Activation::Spread);
    assert!(refusal(&graph).contains("abstraction"));
}

#[test]
fn a_property_reads_back_exactly() {
    let property = parse_property(
        "(declare-const X_0 Real) (declare-const Y_0 Real) (declare-const Y_1 Real)
         (assert (<= -0.1000000000000000000000001 X_0 (/ 1 3)))
         (assert (or (>= Y_0 Y_1) (and (< (+ Y_0 (* -2.5 X_0)) 1e-30) (> Y_1 123456789012345678901))))",
    )
    .unwrap();
    let mut text = Vec::new();
    write_property(&property, &mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    assert!(text.contains("(assert (>= X_0 -0.1000000000000000000000001))"), "{text}");
    let [old, new] = [property, parse_property(&text).unwrap()]
        .map(|property| Cases::new(&property).unwrap().get(0).unwrap().unwrap());
    assert_eq!((old.region.limits(), &old.disjuncts), (new.region.limits(), &new.disjuncts));
}
