//! Products, functions, reductions and choices.

use taut_core::{Activation, Function, Graph, Op};

use super::{Model, ramp};

impl Model {
    /// Checks a run, and also the nodes without their shortcuts, which is what a proof is about.
    #[track_caller]
    fn is_near<const N: usize>(&self, expected: [f64; N]) {
        let graph = self.graph();
        let mut bare = Graph::new(graph.inputs(), graph.precision());
        for (_, op) in graph.nodes().skip(1) {
            bare.push(op.clone());
        }
        for graph in [graph, bare] {
            let found = graph.evaluate(&ramp(graph.inputs()));
            let near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6);
            assert!(near && found.len() == N, "{found:?} is not {expected:?}");
        }
    }

    /// The activation of the first element, if the output node is one.
    fn last_activation(&self) -> Option<Activation> {
        let graph = self.graph();
        let Op::Activation { kinds, .. } = graph.op(graph.output()) else { return None };
        Some(kinds[0])
    }
}

#[test]
fn values_multiply_and_divide_with_broadcasting() {
    let model = |call| Model::new(&[2, 1]).input("z", &[2]).node(call);
    model("y = Mul x z").gives([3, 4, 6, 8]);
    model("y = Div z x").gives([3., 4., 1.5, 2.]);
    let graph = model("y = Mul x z").graph();
    assert!(
        matches!(graph.op(graph.output()), Op::Product { sources, .. } if *sources == [Graph::INPUT; 2])
    );
}

#[test]
fn a_product_may_mix_constants_squares_and_nodes() {
    let model = Model::new(&[1]).floats("c", &[1], &[5.]).node("n = Neg x").node("m = Add x c");
    let model = model.node("a = Concat x c n m c").with("axis", 0);
    model
        .node("b = Concat x m m x c")
        .with("axis", 0)
        .node("y = Mul a b")
        .gives([1, 30, -6, 6, 25]);
}

#[test]
fn products_of_one_value_become_functions() {
    let function = |model: Model, function| {
        assert_eq!(model.last_activation(), Some(Activation::Function(function)))
    };
    function(Model::new(&[2]).node("y = Mul x x"), Function::SQUARE);
    let gate = || Model::new(&[2, 2]).node("t = Transpose x").node("s = Sigmoid t");
    function(gate().node("y = Mul t s"), Function::Silu);
    function(gate().node("y = Mul s t"), Function::Silu);
    let sigmoid = |z: f64| 1.0 / (1.0 + (-z).exp());
    let crossed = [(1., 1.), (2., 3.), (3., 2.), (4., 4.)].map(|(x, t)| x * sigmoid(t));
    gate().node("y = Mul x s").is_near(crossed);
}

#[test]
fn matrices_of_values_multiply() {
    Model::new(&[2, 2]).node("y = MatMul x x").gives([7, 10, 15, 22]);
    Model::new(&[2, 1, 2]).input("z", &[2]).node("y = MatMul x z").gives([17, 39]);
    let gram = Model::new(&[2, 2]).floats("c", &[], &[1.]).node("y = Gemm x x c");
    gram.with("transA", 1).gives([11, 15, 15, 21]);
}

#[test]
fn a_power_has_a_constant_exponent_or_base() {
    let model = |values, call| Model::new(&[2]).floats("c", &[2], values).node(call);
    model(&[1., -2.], "y = Pow x c").gives([1., 0.25]);
    model(&[3., 0.5], "y = Pow c x").is_near([3., 0.25]);
    model(&[3., 0.], "y = Pow c x").is_refused("a base that is not positive");
}

#[test]
fn activations_take_their_attributes() {
    let model = |call| Model::new(&[3]).floats("c", &[], &[2.5]).node("z = Sub x c").node(call);
    model("y = Ceil z").gives([-1, 0, 1]);
    model("y = HardSigmoid z").with("alpha", 0.5).with("beta", 0.5).gives([0., 0.25, 0.75]);
    let below = |z: f64| 6.0 * z.exp_m1();
    model("y = Selu z").with("alpha", 2.0).with("gamma", 3.0).is_near([
        below(-1.5),
        below(-0.5),
        1.5,
    ]);
    let swish = |z: f64| z / (1.0 + (-2.0 * z).exp());
    model("y = Swish z").with("alpha", 2.0).is_near([-1.5, -0.5, 0.5].map(swish));
}

#[test]
fn an_inner_softmax_follows_its_axis_and_bears_large_logits() {
    let model = |call| Model::new(&[2, 2]).floats("c", &[], &[5e3]).node("z = Add x c").node(call);
    let share = |gap: f64| 1.0 / (1.0 + (-gap).exp());
    model("y = Softmax z").is_near([-1., 1., -1., 1.].map(share));
    model("y = LogSoftmax z").with("axis", 0).is_near([-2., -2., 2., 2.].map(|it| share(it).ln()));
    let flattened = model("p = Softmax z").with("axis", 0).opset(12).node("y = ReduceSum p");
    flattened.is_near([1.]);
    model("y = ReduceLogSumExp z")
        .with("axes", [0])
        .is_near([5003., 5004.].map(|it| it - share(2.).ln()));
}

#[test]
fn reductions_follow_their_axes() {
    let model = |call| Model::new(&[3, 2]).node("z = Neg x").node(call).with("axes", [0]);
    model("y = ReduceMax z").gives([-1, -2]);
    model("y = ReduceMin z").gives([-5, -6]);
    model("y = ReduceProd z").gives([-15, -48]);
    model("y = ReduceL1 z").gives([9, 12]);
    model("y = ReduceL2 z").is_near([35f64.sqrt(), 56f64.sqrt()]);
}

#[test]
fn normalisations_use_the_statistics_of_the_input() {
    let model = |call| {
        let model =
            Model::new(&[1, 2, 2]).floats("g", &[2], &[2., 4.]).floats("b", &[2], &[1., 0.]);
        model.node(call).with("epsilon", 0.75)
    };
    model("y = LayerNormalization x g b").gives([0, 2, 0, 2]);
    model("y m = LayerNormalization x g").output("m").gives([1.5, 3.5]);
    model("y = InstanceNormalization x g b").gives([0, 2, -2, 2]);
}

#[test]
fn a_choice_is_an_extremum_or_a_leaky_relu() {
    let model = |test, call| {
        let model = Model::new(&[3]).floats("c", &[], &[2.]).floats("o", &[], &[0.]);
        model.node("z = Sub x c").node("w = Mul z c").node(test).node(call)
    };
    model("t = Greater x c", "y = Where t x c").gives([2, 2, 3]);
    model("t = LessOrEqual x w", "y = Where t x w").gives([-2, 0, 2]);
    model("t = Less x c", "y = Where t c x").gives([2, 2, 3]);
    model("t = Greater z o", "y = Where t z w").gives([-2, 0, 1]);
    model("t = Less z o", "y = Where t w z").gives([-2, 0, 1]);
    for (test, call) in
        [("t = Greater z c", "y = Where t z w"), ("t = Greater z o", "y = Where t z x")]
    {
        model(test, call).is_refused("no maximum, minimum or leaky ReLU");
    }
    model("t = Less z o", "y = Cast t").with("to", 1).is_refused("from Bool to Float32");
    model("t = Less z o", "y = Add t t").is_refused("a Bool that depends on the input");
    model("t = Less z o", "y = Identity t").is_refused("Bool in place of a float type");
}

#[test]
fn a_softplus_keeps_its_threshold() {
    let model = |test| {
        let model = Model::new(&[3]).floats("c", &[], &[2.]).node("s = Softplus x");
        model.node(test).node("y = Where t x s")
    };
    model("t = Greater x c").is_near([1f64.exp().ln_1p(), 2f64.exp().ln_1p(), 3.]);
    model("t = GreaterOrEqual x c").is_refused("a choice that depends on the input");
}
