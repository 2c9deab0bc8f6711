//! Rearrangements, folded shapes, and which nodes are made.

use super::{Model, proto, ramp};

fn grid() -> Model {
    Model::new(&[2, 3])
}

#[test]
fn rearrangements_move_constants_and_variables_alike() {
    let check = |build: fn(Model) -> Model, expected: &[f64]| {
        let variable = grid().node("t = Identity x");
        let constant = grid().floats("c", &[2, 3], &ramp(6)).node("t = Identity c");
        for model in [variable, constant] {
            assert_eq!(build(model).on_ramp(), expected);
        }
    };
    check(|it| it.node("y = Transpose t"), &[1., 4., 2., 5., 3., 6.]);
    check(
        |it| it.integers("i", &[-1, 0]).node("y = Gather t i").with("axis", 1),
        &[3., 1., 6., 4.],
    );
    check(|it| it.node("y = Slice t").with("starts", [1, -2]).with("ends", [9, 9]), &[5., 6.]);
    check(
        |it| {
            let it = it.integers("s", &[-1]).integers("e", &[i64::MIN]).integers("k", &[-2]);
            it.node("y = Slice t s e s k")
        },
        &[3., 1., 6., 4.],
    );
    check(
        |it| {
            let it = it.node("a b = Split t").with("axis", 1).with("num_outputs", 2);
            it.node("y = Concat b a").with("axis", -1)
        },
        &[3., 1., 2., 6., 4., 5.],
    );
    check(
        |it| {
            let it = it.node("u = Unsqueeze t").with("axes", [1]).integers("s", &[2, 1]);
            it.node("y = Expand u s")
        },
        &[1., 2., 3., 1., 2., 3., 4., 5., 6., 4., 5., 6.],
    );
}

#[test]
fn shapes_follow_the_standard() {
    let shape_of = |model: Model| model.node("s = Shape t").node("y = Cast s").with("to", 1);
    let start = || Model::new(&[0, 2, 1, 3]);
    shape_of(start().node("t = Flatten x").with("axis", -1)).gives([2, 3]);
    shape_of(start().node("t = Flatten x").with("axis", 4)).gives([6, 1]);
    shape_of(start().integers("r", &[-1, 0]).node("t = Reshape x r")).gives([3, 2]);
    shape_of(start().node("t = Squeeze x")).gives([2, 3]);
    shape_of(start().integers("a", &[-2]).node("t = Squeeze x a")).gives([1, 2, 3]);
    shape_of(start().integers("a", &[-1, 1]).node("t = Unsqueeze x a")).gives([1, 1, 2, 1, 3, 1]);
}

#[test]
fn integer_and_boolean_chains_fold() {
    let one = proto::Tensor { element_type: 7, int64_data: vec![1], ..Default::default() };
    let model = Model::new(&[1, 2]).integers("asked", &[2, -1]).node("rank = Shape asked");
    let model =
        model.node("ones = ConstantOfShape rank").with("value", one).node("less = Neg ones");
    let model = model.node("open = Equal asked less").node("shape = Where open ones asked");
    model.node("y = Expand x shape").gives([1, 2, 1, 2]);

    let model = Model::new(&[7]).node("a = Shape x").node("two = Constant").with("value_int", 2);
    let model = model.node("start = Div a two").node("stop = Sub two a").node("step = Neg two");
    model.node("i = Range start stop step").node("y = Gather x i").gives([4, 2, 7, 5]);
}

#[test]
fn what_changes_nothing_makes_no_node() {
    let model = grid().floats("zero", &[3], &[0.; 3]).floats("one", &[], &[1.]);
    let model = model.node("a = Sub x zero").node("b = Mul a one").node("c = Div b one");
    let model = model.node("d = Transpose c").node("e mask = Dropout d").node("f = Transpose e");
    assert_eq!(model.node("y = Flatten f").graph().nodes().len(), 1);
}

#[test]
fn a_product_reads_through_a_view_unless_that_would_round() {
    let product = |model: Model| model.floats("w", &[3], &[1., 10., 100.]).node("y = MatMul t w");
    let gathered = |at| product(Model::new(&[4]).integers("i", at).node("t = Gather x i"));
    let joined = |value| {
        product(Model::new(&[2]).floats("c", &[1], &[value]).node("t = Concat c x").with("axis", 0))
    };
    for (model, output, nodes) in [
        (gathered(&[3, 0, 1]), 214, 2),
        (gathered(&[3, 0, 0]), 114, 3),
        (joined(0.), 210, 2),
        (joined(7.), 217, 3),
    ] {
        model.gives([output]);
        assert_eq!(model.graph().nodes().len(), nodes);
    }
}

#[test]
fn nodes_that_no_output_needs_are_left_out() {
    let model = Model::new(&[2]).node("unknown = Mystery x").node("r = Relu x").node("n = Neg x");
    let model = model.node("both = Concat r n").with("axis", 0).node("a b = Split both");
    let model = model.node("y = Add b x");
    model.gives([0, 0]);
    assert_eq!((model.graph().nodes().len(), model.graph().neurons()), (3, 0));
}

#[test]
fn inputs_and_outputs_are_joined_in_graph_order() {
    let model = Model::new(&[2]).input("w", &[1]).input("z", &[1]).floats("w", &[1], &[10.]);
    let model = model.node("b = Add a z").node("a = Mul x w");
    model.output("b").output("z").output("a").gives([13, 23, 3, 10, 20]);
}
