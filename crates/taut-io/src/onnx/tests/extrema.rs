use taut_core::Head;

use super::{FLOAT64, Model};

#[test]
fn max_pool_ignores_the_padding() {
    let line = || Model::new(&[1, 1, 5]).node("n = Neg x").node("y = MaxPool n");
    let pairs = || line().with("kernel_shape", [2]);
    pairs().with("pads", [1, 1]).gives([-1, -1, -2, -3, -4, -5]);
    pairs().with("strides", [2]).gives([-1, -3]);
    pairs().with("strides", [2]).with("ceil_mode", 1).gives([-1, -3, -5]);
    pairs().with("strides", [2]).with("auto_pad", "SAME_LOWER").gives([-1, -2, -4]);
    pairs().with("dilations", [2]).with("pads", [1, 0]).gives([-2, -1, -2, -3]);
    pairs().with("dilations", [2]).with("auto_pad", "SAME_UPPER").is_refused("with a dilation");
    pairs().with("pads", [2, 0]).is_refused("nothing but padding");
    let image = |call| Model::new(&[1, 2, 2, 3]).node(call);
    image("y = MaxPool x").with("kernel_shape", [2, 2]).gives([5, 6, 11, 12]);
    image("y = GlobalMaxPool x").gives([6, 12]);
}

#[test]
fn only_unused_indices_are_allowed() {
    let model = Model::new(&[1, 1, 2]).node("y i = MaxPool x").with("kernel_shape", [2]);
    model.gives([2]);
    model.output("y").output("i").is_refused("the output Indices is not supported");
}

#[test]
fn a_relu_that_only_a_pooling_reads_follows_it() {
    let model = |activation| {
        let model = Model::new(&[1, 2, 4]).floats("c", &[], &[6.]).node("s = Sub x c");
        model.node(activation).node("y = GlobalMaxPool r")
    };
    let plain = model("r = Relu s");
    plain.gives([0, 2]);
    assert_eq!(plain.graph().neurons(), 6 + 2);
    assert_eq!(plain.output("y").output("r").graph().neurons(), 8 + 6);
    model("r = Abs s").gives([5, 2]);
}

#[test]
fn clip_takes_its_limits_in_every_form() {
    let attributes = || Model::new(&[4]).opset(10).node("y = Clip x");
    attributes().with("min", 2.0).with("max", 3.0).gives([2, 2, 3, 3]);
    attributes().with("min", f32::NEG_INFINITY).with("max", 3.0).gives([1, 2, 3, 3]);
    attributes().gives([1, 2, 3, 4]);
    attributes().with("min", f32::NAN).is_refused("NaN");
    let inputs =
        |a, b, call| Model::new(&[4]).floats("a", &[], &[a]).floats("b", &[], &[b]).node(call);
    inputs(2., 3., "y = Clip x _ b").gives([1, 2, 3, 3]);
    inputs(3., 2., "y = Clip x a b").gives([2; 4]);
    inputs(2., 3., "c = Clip a b").node("y = Mul x c").gives([3, 6, 9, 12]);
    let one_sided = inputs(2., f64::INFINITY, "y = Clip x a b");
    one_sided.gives([2, 2, 3, 4]);
    assert_eq!(one_sided.graph().neurons(), 4);
    inputs(f64::INFINITY, 0., "y = Clip x a").is_refused("infinite");
    Model::new(&[1]).node("y = Clip x x").is_refused("a limit that depends on the input");
}

#[test]
fn max_and_min_broadcast_any_operands() {
    let model = Model::new(&[3]).input("z", &[2, 1]).floats("c", &[3], &[9., 0., 2.5]);
    model.clone().node("y = Max c x z").gives([9, 4, 4, 9, 5, 5]);
    model.clone().node("y = Min z c x").gives([1., 0., 2.5, 1., 0., 2.5]);
    model.clone().node("y = Min x x").gives([1, 2, 3]);
    model.floats("d", &[], &[1.]).node("m = Max c d").node("y = Mul m x").gives([9., 2., 7.5]);
}

#[test]
fn a_run_takes_the_true_maximum() {
    let model = Model::of_type(FLOAT64).input("x", &[1, 1, 2]).node("y = GlobalMaxPool x");
    assert_eq!(model.graph().evaluate(&[-1e30, 0.1]), [0.1]);
}

#[test]
fn a_final_softmax_becomes_the_head() {
    let model = Model::new(&[1, 2]).node("p = Softmax x").node("y = Flatten p").with("axis", 2);
    assert_eq!(model.graph().head(), Some(Head::Softmax));
    assert_eq!(model.graph().evaluate(&[1e4, 1e4]), [0.5, 0.5]);
    let graph = Model::new(&[2]).node("y = LogSoftmax x").graph();
    assert_eq!(graph.evaluate(&[7.0, 7.0]), [0.5f64.ln(); 2]);
}
