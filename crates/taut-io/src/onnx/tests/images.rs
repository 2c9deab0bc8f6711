//! Convolutions, pooling, padding, resizing and normalisation.

use taut_core::Op;

use super::{Model, ramp};

fn line(length: i64, call: &str) -> Model {
    Model::new(&[1, 1, length]).floats("w", &[1, 1, 2], &[1., 10.]).node(call)
}

#[test]
fn conv_places_its_windows() {
    let conv = |length| line(length, "y = Conv x w");
    conv(3).gives([21, 32]);
    conv(5).with("strides", [2]).gives([21, 43]);
    conv(4).with("dilations", [2]).gives([31, 42]);
    conv(2).with("pads", [2, 0]).gives([0, 10, 21]);
    conv(3).with("auto_pad", "SAME_UPPER").with("strides", [2]).gives([21, 3]);
    conv(3).with("auto_pad", "SAME_LOWER").with("strides", [2]).gives([10, 32]);
    let image = Model::new(&[1, 1, 2, 3]).floats("w", &[1, 1, 2, 2], &[1., 10., 100., 1000.]);
    image.node("y = Conv x w").with("pads", [0, 1, 0, 0]).gives([4010, 5421, 6532]);
}

#[test]
fn conv_keeps_groups_and_batches_apart() {
    let model = Model::new(&[2, 4, 1]).floats("w", &[2, 2, 1], &ramp(4));
    let model = model.floats("b", &[2], &[100., 200.]).node("y = Conv x w b");
    model.with("group", 2).gives([105, 225, 117, 253]);
}

#[test]
fn conv_transpose_places_its_windows() {
    let spread = || line(2, "y = ConvTranspose x w").with("strides", [2]);
    spread().with("output_padding", [1]).gives([1, 10, 2, 20, 0]);
    spread().with("output_shape", [3]).gives([10, 2, 20]);
    spread().with("output_shape", [3]).with("auto_pad", "SAME_UPPER").gives([1, 10, 2]);
    line(2, "y = ConvTranspose x w").with("auto_pad", "SAME_LOWER").gives([12, 20]);
}

#[test]
fn conv_transpose_is_the_adjoint_of_conv() {
    let graph = |call, input: &[i64]| {
        let model = Model::new(input).floats("w", &[6, 2, 2, 3], &ramp(72)).node(call);
        let model = model.with("group", 2).with("strides", [2, 1]).with("dilations", [1, 2]);
        model.with("pads", [1, 0, 0, 2]).graph()
    };
    let forward = graph("y = Conv x w", &[1, 4, 5, 6]);
    let backward = graph("y = ConvTranspose x w", &[1, 6, 3, 4]);
    let probe = |length| ramp(length).iter().map(|it| it * it % 11.).collect::<Vec<_>>();
    let (x, y) = (probe(120), probe(72));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    assert_eq!((forward.outputs(), backward.outputs()), (72, 120));
    assert_eq!(dot(&forward.evaluate(&x), &y), dot(&x, &backward.evaluate(&y)));
}

#[test]
fn average_pool_counts_what_it_is_told_to() {
    let pool = |length| line(length, "y = AveragePool x").with("kernel_shape", [2]);
    pool(2).with("pads", [1, 1]).gives([1., 1.5, 2.]);
    pool(2).with("pads", [1, 1]).with("count_include_pad", 1).gives([0.5, 1.5, 1.]);
    let rounded = |length| pool(length).with("strides", [2]).with("ceil_mode", 1);
    rounded(3).with("count_include_pad", 1).gives([1.5, 3.]);
    rounded(2).with("pads", [0, 1]).gives([1.5]);
    rounded(1).gives([1]);
}

#[test]
fn reductions_sum_and_then_divide() {
    let cube = |call| Model::new(&[2, 2, 3]).integers("a", &[-1, 0]).node(call);
    cube("y = ReduceSum x a").gives([30, 48]);
    cube("y = ReduceSum x").gives([78]);
    cube("y = ReduceMean x").with("axes", [0]).gives([4, 5, 6, 7, 8, 9]);
    assert_eq!(cube("y = ReduceSum x").with("noop_with_empty_axes", 1).on_ramp(), ramp(12));
    let mean = cube("y = GlobalAveragePool x");
    mean.gives([2, 5, 8, 11]);
    assert!(matches!(mean.graph().nodes().last(), Some((_, Op::Divide { .. }))));
}

#[test]
fn pad_has_every_mode_and_form() {
    let pad = |pads| Model::new(&[3]).integers("p", pads).node("y = Pad x p");
    pad(&[1, -1]).gives([0, 1, 2]);
    pad(&[2, 1]).with("mode", "reflect").gives([3, 2, 1, 2, 3, 2]);
    pad(&[-1, 2]).with("mode", "edge").gives([2, 3, 3, 3]);
    pad(&[1, 1]).with("mode", "wrap").gives([3, 1, 2, 3, 1]);
    Model::new(&[1]).node("y = Pad x").with("pads", [0, 1]).with("value", 9.0).gives([1, 9]);
    let model = Model::new(&[2, 1]).integers("p", &[1, 0]).floats("v", &[], &[9.]);
    model.integers("a", &[-1]).node("y = Pad x p v a").gives([9, 1, 9, 2]);
}

#[test]
fn resize_picks_the_nearest_element() {
    let scaled = |scale, call| Model::new(&[3]).floats("s", &[1], &[scale]).node(call);
    scaled(2., "y = Upsample x s").opset(9).gives([1, 1, 2, 2, 3, 3]);
    scaled(1.5, "y = Resize x s").opset(10).gives([1, 1, 2, 3]);
    scaled(1.5, "y = Resize x _ s").gives([1, 1, 2, 3]);
    let sized = || Model::new(&[4]).integers("n", &[2]).node("y = Resize x _ _ n");
    sized().gives([1, 3]);
    sized().with("nearest_mode", "round_prefer_ceil").gives([2, 4]);
    sized().with("coordinate_transformation_mode", "align_corners").gives([1, 4]);
    sized().with("mode", "cubic").is_refused("the mode \"cubic\" is not supported");
}

#[test]
fn resize_interpolates_along_each_axis() {
    let resized = |sizes| {
        Model::new(&[2, 2]).integers("n", sizes).node("y = Resize x _ _ n").with("mode", "linear")
    };
    resized(&[1, 4]).gives([2., 2.25, 2.75, 3.]);
    resized(&[3, 2])
        .with("coordinate_transformation_mode", "align_corners")
        .gives([1, 2, 2, 3, 3, 4]);
    resized(&[1, 4]).with("antialias", 1).is_refused("antialiasing");
}

#[test]
fn batch_normalisation_works_per_channel() {
    let model = Model::new(&[1, 2, 2]).floats("g", &[2], &[-2., 4.]).floats("b", &[2], &[10., 0.]);
    let model = model.floats("m", &[2], &[1., 2.]).floats("v", &[2], &[3.75, 15.75]);
    let model = model.node("y = BatchNormalization x g b m v");
    model.clone().with("epsilon", 0.25).gives([10, 9, 1, 2]);
    model.clone().with("epsilon", -4.0).is_refused("not positive");
    model.with("training_mode", 1).is_refused("training mode");
}

#[test]
fn a_convolution_stores_only_the_taps_that_a_filter_or_its_like_has() {
    let length = 3_000;
    let stored = |weights: [f64; 10], filters: [(f64, f64); 2]| {
        let model = Model::new(&[1, 1, length]).floats("w", &[2, 1, 5], &weights);
        let graph = model.node("y = Conv x w").graph();
        let firsts = &ramp(length as usize - 4);
        let expected = filters.map(|(a, b)| firsts.iter().map(|x| a * x + b).collect::<Vec<_>>());
        assert_eq!(graph.evaluate(&ramp(graph.inputs())), expected.concat());
        let Op::Affine(affine) = graph.op(graph.output()) else { panic!("no affine node") };
        affine.matrix.stored() / firsts.len()
    };
    assert_eq!(stored([1., 0., 2., 0., 0., 0., -1., 3., 0., 0.], [(3.0, 4.0), (2.0, 5.0)]), 6);
    // In a pruned kernel, each filter has its own.
    assert_eq!(stored([0., 0., 0., 0., 2., 0., -1., 0., 0., 0.], [(2.0, 8.0), (-1.0, -1.0)]), 2);
}
