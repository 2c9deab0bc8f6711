//! Products, arithmetic and activations.

use taut_core::{Op, Precision};

use super::{FLOAT32, FLOAT64, Model, ramp};

#[test]
fn gemm_follows_every_attribute() {
    let gemm = |shape: &[i64], call: &str| {
        Model::new(shape).floats("w", &[2, 2], &ramp(4)).floats("c", &[2], &[10., 20.]).node(call)
    };
    gemm(&[1, 2], "y = Gemm x w").gives([7, 10]);
    gemm(&[1, 2], "y = Gemm x w c").with("transB", 1).gives([15, 31]);
    gemm(&[2, 2], "y = Gemm x w c").with("transA", 1).gives([20, 34, 24, 40]);
    gemm(&[2, 1], "y = Gemm w x").with("transA", 1).gives([7, 10]);
    gemm(&[1, 2], "y = Gemm x w c").with("alpha", 0.5).with("beta", -2.0).gives([-16.5, -35.]);
    gemm(&[1, 2], "y = Gemm x w c").with("beta", 0.0).gives([7, 10]);
    gemm(&[1, 2], "y = Gemm x w x").gives([8, 12]);
}

#[test]
fn no_factor_is_multiplied_into_a_weight() {
    let (weight, offset, alpha, beta) = (0.1, 0.7, 0.3f32, 0.9f32);
    let model = Model::of_type(FLOAT64).input("x", &[1, 1]).floats("w", &[1, 1], &[weight]);
    let model = model.floats("c", &[], &[offset]).node("y = Gemm x w c");
    let graph = model.with("alpha", alpha).with("beta", beta).graph();
    let mut constants = Vec::new();
    for (_, op) in graph.nodes() {
        if let Op::Affine(affine) = op {
            constants.extend(affine.matrix.row(0).entries().map(|entry| entry.1));
            constants.extend(affine.bias.iter().filter(|bias| **bias != 0.0));
        }
    }
    assert_eq!(constants, [weight, offset, alpha.into(), beta.into()]);
    assert_eq!(graph.precision(), Precision::Double);
}

#[test]
fn matmul_takes_vectors_batches_and_either_side() {
    let matmul = |input: &[i64], weights: &[i64], call| {
        let count = weights.iter().product::<i64>() as usize;
        Model::new(input).floats("w", weights, &ramp(count)).node(call)
    };
    matmul(&[2], &[2, 3], "y = MatMul x w").gives([9, 12, 15]);
    matmul(&[2], &[3, 2], "y = MatMul w x").gives([5, 11, 17]);
    matmul(&[3], &[3], "y = MatMul x w").gives([14]);
    matmul(&[2, 2], &[1, 2], "y = MatMul w x").gives([7, 10]);
    matmul(&[2, 1, 2], &[2, 2, 1], "y = MatMul x w").gives([5, 25]);
    matmul(&[2, 1, 1, 2], &[2, 2, 1], "y = MatMul x w").gives([5, 11, 11, 25]);
}

/// The sizes end inside a block and a strip, and the largest is converted in parallel.
#[test]
fn stored_matrices_keep_every_entry_in_each_layout_and_density() {
    for (rows, columns) in [(1, 70), (37, 19), (1031, 1021)] {
        for (every, float, by_rows) in
            [(1, FLOAT32, 0), (1, FLOAT64, 1), (97, FLOAT32, 0), (97, FLOAT64, 1)]
        {
            let entry = |at: usize| match (rows * columns - 1 - at) % every {
                0 => (at % 13) as f64 - 6.5,
                _ => -0.0,
            };
            let values: Vec<f64> = (0..rows * columns).map(entry).collect();
            let shape = if by_rows == 1 { [rows, columns] } else { [columns, rows] };
            let model = Model::of_type(float).input("x", &[1, columns as i64]);
            let model = model.floats("w", &shape.map(|size| size as i64), &values);
            let at = |i, j| if by_rows == 1 { i * columns + j } else { j * rows + i };
            let dot = |i| (0..columns).map(|j| values[at(i, j)] * (j + 1) as f64).sum();
            let expected: Vec<f64> = (0..rows).map(dot).collect();
            assert_eq!(model.node("y = Gemm x w").with("transB", by_rows).on_ramp(), expected);
        }
    }
}

#[test]
fn a_matrix_of_mostly_zeros_is_stored_sparse() {
    let values: Vec<f64> = (0..10_000).map(|at| f64::from(at % 101 == 0)).collect();
    let graph = Model::new(&[100]).floats("w", &[100, 100], &values).node("y = MatMul x w").graph();
    let Some((_, Op::Affine(affine))) = graph.nodes().last() else { panic!("no product") };
    assert_eq!(affine.matrix.stored(), 100);
}

#[test]
fn arithmetic_broadcasts_and_keeps_its_operands_in_order() {
    let model = |call| Model::new(&[2, 1]).floats("c", &[2], &[4., -8.]).node(call);
    model("y = Add x c").gives([5, -7, 6, -6]);
    model("y = Sub x c").gives([-3, 9, -2, 10]);
    model("y = Sub c x").gives([3, -9, 2, -10]);
    model("y = Mul c x").gives([4, -8, 8, -16]);
    model("y = Div x c").gives([0.25, -0.125, 0.5, -0.25]);
    model("y = Neg x").gives([-1, -2]);
    model("t = Transpose x").node("y = Add x t").gives([2, 3, 3, 4]);
    model("t = Transpose x").node("y = Sub t x").gives([0, 1, -1, 0]);
}

#[test]
fn division_stays_a_division() {
    let graph = Model::new(&[1]).floats("c", &[], &[3.]).node("y = Div x c").graph();
    assert!(
        matches!(graph.nodes().last(), Some((_, Op::Divide { divisors, .. })) if divisors == &[3.])
    );
}

#[test]
fn constants_fold_in_the_type_of_the_model() {
    for (float, sum) in [(FLOAT32, 1.0), (FLOAT64, 1.0 + 0.5f64.powi(30))] {
        let model = Model::of_type(float).input("x", &[1]).floats("a", &[], &[1.]);
        let model = model.floats("b", &[], &[0.5f64.powi(30)]).node("c = Add a b");
        model.node("y = Mul x c").gives([sum]);
    }
    let model = Model::new(&[2]).floats("w", &[2, 2], &[1., -2., 3., 4.]).node("r = Relu w");
    let model = model.node("v = MatMul r w").node("y = MatMul x v");
    model.gives([31, 18]);
    assert_eq!(model.graph().nodes().len(), 2);
}

#[test]
fn activations_take_their_slopes() {
    let negated = || Model::new(&[1, 2, 2]).node("n = Neg x");
    negated().node("y = Relu n").gives([0; 4]);
    negated().node("y = LeakyRelu n").with("alpha", 0.5).gives([-0.5, -1., -1.5, -2.]);
    assert_eq!(negated().node("y = LeakyRelu n").on_ramp()[0], f64::from(-0.01f32));
    let prelu = |shape| negated().floats("s", shape, &[2., -1.]).node("y = PRelu n s");
    prelu(&[2, 1]).gives([-2, -4, 3, 4]);
    prelu(&[2]).gives([-2, 2, -6, 4]);
    prelu(&[2]).opset(6).gives([-2, -4, 3, 4]);
}

#[test]
fn smooth_activations_are_accurate_on_inputs_and_constants() {
    Model::new(&[2]).node("y = Tanh x").gives([1f64.tanh(), 2f64.tanh()]);
    let model = Model::of_type(super::FLOAT64).input("x", &[1]).floats("c", &[1], &[-50.]);
    let model = model.node("s = Sigmoid c").node("y = Mul x s");
    model.gives([1.0 / (1.0 + 50f64.exp())]);
}
