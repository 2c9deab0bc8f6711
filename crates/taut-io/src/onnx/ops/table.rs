//! The table of operators, from which the one in docs/models.md is generated.

use taut_core::Function;

use super::Operator::{self, Free, Map, Nodes, Parts, Several, Whole};
use super::{
    activation, arithmetic, compare, constant, convolution, extremum, normalise, pad, pool,
    product, reduce, reshape, resize, select, softmax,
};

/// An operator's name, with its domain unless that is the standard one; its lowering; the most
/// inputs it takes; and the attributes that it understands or that cannot change its result.
pub type Entry = (&'static str, Operator, usize, &'static [&'static str]);

const ANY: usize = usize::MAX;

/// The operators, in groups that share their conditions.
#[rustfmt::skip]
pub const TABLE: &[(&str, &[Entry])] = &[
    ("Vectors and batches too.", &[
        ("Gemm", Nodes(product::gemm), 3, &["alpha", "beta", "transA", "transB", "broadcast"]),
        ("MatMul", Nodes(product::matmul), 2, &[]),
    ]),
    ("No constant divisor is zero.", &[
        ("Add", Nodes(arithmetic::add), 2, &["broadcast"]),
        ("Sub", Nodes(arithmetic::sub), 2, &["broadcast"]),
        ("Neg", Nodes(arithmetic::neg), 1, &[]),
        ("Mul", Nodes(arithmetic::mul), 2, &["broadcast"]),
        ("Div", Nodes(arithmetic::div), 2, &["broadcast"]),
        ("Sum", Nodes(arithmetic::sum), ANY, &[]),
        ("Mean", Nodes(arithmetic::mean), ANY, &[]),
    ]),
    ("The exponent is constant, or the base is a positive constant.", &[
        ("Pow", Whole(arithmetic::pow), 2, &[]),
    ]),
    ("", &[
        ("Sqrt", Map(Function::Power(0.5)), 1, &[]),
        ("Reciprocal", Map(Function::Power(-1.0)), 1, &[]),
        ("Exp", Map(Function::Exp), 1, &[]),
        ("Log", Map(Function::Log), 1, &[]),
        ("Sin", Map(Function::Sin), 1, &[]),
        ("Cos", Map(Function::Cos), 1, &[]),
        ("Erf", Map(Function::Erf), 1, &[]),
        ("Abs", Whole(activation::abs), 1, &[]),
        ("Sign", Whole(activation::sign), 1, &[]),
        ("Floor", Map(Function::Floor), 1, &[]),
        ("Ceil", Nodes(activation::ceil), 1, &[]),
    ]),
    ("Any constant slopes.", &[
        ("Relu", Whole(activation::relu), 1, &[]),
        ("LeakyRelu", Nodes(activation::leaky_relu), 1, &["alpha"]),
        ("PRelu", Nodes(activation::prelu), 2, &[]),
    ]),
    ("`x * Sigmoid(x)` is read as `Swish`.", &[
        ("Sigmoid", Nodes(activation::sigmoid), 1, &[]),
        ("Tanh", Nodes(activation::tanh), 1, &[]),
        ("Gelu", Nodes(activation::gelu), 1, &["approximate"]),
        ("Elu", Nodes(activation::elu), 1, &["alpha"]),
        ("Selu", Nodes(activation::selu), 1, &["alpha", "gamma"]),
        ("Softplus", Map(Function::Softplus), 1, &[]),
        ("Swish", Nodes(activation::swish), 1, &["alpha"]),
        ("HardSigmoid", Nodes(activation::hard_sigmoid), 1, &["alpha", "beta"]),
        ("HardSwish", Map(Function::HardSwish), 1, &[]),
    ]),
    ("Constant limits, which may be left out or infinite. If `min` exceeds `max`, every result is \
      `max`.", &[
        ("Clip", Whole(extremum::clip), 3, &["min", "max"]),
    ]),
    ("", &[
        ("Max", Whole(extremum::max), ANY, &[]),
        ("Min", Whole(extremum::min), ANY, &[]),
        ("Softmax", Nodes(softmax::softmax), 1, &["axis"]),
        ("LogSoftmax", Nodes(softmax::log_softmax), 1, &["axis"]),
    ]),
    ("Constant weights and bias. Any number of spatial axes.", &[
        ("Conv", Nodes(convolution::conv), 3, convolution::ATTRIBUTES),
        ("ConvTranspose", Nodes(convolution::transposed), 3, convolution::TRANSPOSED_ATTRIBUTES),
    ]),
    ("`SAME_UPPER` and `SAME_LOWER` may not meet a dilation or leave more than one cell past the \
      last window, nor may `count_include_pad` meet both `ceil_mode` and a dilation, as runtimes \
      differ there. The output `Indices` is not used.", &[
        ("AveragePool", Nodes(pool::average_pool), 1, pool::AVERAGE_ATTRIBUTES),
        ("GlobalAveragePool", Nodes(pool::global_average_pool), 1, &[]),
        ("MaxPool", Nodes(extremum::max_pool), 1, extremum::POOL_ATTRIBUTES),
        ("GlobalMaxPool", Nodes(extremum::global_max_pool), 1, &[]),
    ]),
    ("The tensor is not empty.", &[
        ("ReduceSum", Whole(reduce::sum), 2, reduce::ATTRIBUTES),
        ("ReduceMean", Whole(reduce::mean), 2, reduce::ATTRIBUTES),
        ("ReduceMax", Whole(reduce::max), 2, reduce::ATTRIBUTES),
        ("ReduceMin", Whole(reduce::min), 2, reduce::ATTRIBUTES),
        ("ReduceProd", Whole(reduce::product), 2, reduce::ATTRIBUTES),
        ("ReduceL1", Whole(reduce::l1), 2, reduce::ATTRIBUTES),
        ("ReduceL2", Nodes(reduce::l2), 2, reduce::ATTRIBUTES),
        ("ReduceSumSquare", Whole(reduce::sum_square), 2, reduce::ATTRIBUTES),
        ("ReduceLogSumExp", Nodes(reduce::log_sum_exp), 2, reduce::ATTRIBUTES),
    ]),
    ("Inference, with constants per channel.", &[
        ("BatchNormalization", Nodes(normalise::batch), 5, normalise::BATCH_ATTRIBUTES),
    ]),
    ("", &[
        ("LayerNormalization", Several(normalise::layer), 3, normalise::LAYER_ATTRIBUTES),
        ("RMSNormalization", Nodes(normalise::root_mean_square), 2, normalise::LAYER_ATTRIBUTES),
        ("InstanceNormalization", Nodes(normalise::instance), 3, &["epsilon"]),
        ("ai.onnx.ml.Scaler", Nodes(normalise::scaler), 1, &["offset", "scale"]),
    ]),
    ("The modes `constant`, `reflect`, `edge` and `wrap`. A negative pad crops.", &[
        ("Pad", Free(pad::pad), 4, &["mode", "pads", "paddings", "value"]),
    ]),
    ("The modes `nearest` and `linear`, without `tf_crop_and_resize`, `half_pixel_symmetric`, \
      antialiasing or a kept aspect ratio.", &[
        ("Resize", Nodes(resize::linear), 4, resize::ATTRIBUTES),
        ("Upsample", Nodes(resize::linear), 2, &["mode", "scales"]),
    ]),
    ("Constant indices and shapes.", &[
        ("Concat", Free(select::concat), ANY, &["axis"]),
        ("Expand", Free(select::expand), 2, &[]),
        ("Flatten", Free(reshape::flatten), 1, &["axis"]),
        ("Gather", Free(select::gather), 2, &["axis"]),
        ("Identity", Free(reshape::identity), 1, &[]),
        ("Reshape", Free(reshape::reshape), 2, &["shape", "allowzero"]),
        ("Slice", Free(select::slice), 5, &["starts", "ends", "axes"]),
        ("Split", Parts(select::split), 2, &["axis", "split", "num_outputs"]),
        ("Squeeze", Free(reshape::squeeze), 2, &["axes"]),
        ("Tile", Free(select::tile), 2, &[]),
        ("Transpose", Free(select::transpose), 1, &["perm"]),
        ("Trilu", Free(select::triangle), 2, &["upper"]),
        ("Unsqueeze", Free(reshape::unsqueeze), 2, &["axes"]),
    ]),
    ("Inference, where it is the identity. The mask is not available.", &[
        ("Dropout", Free(reshape::dropout), 3, &["ratio", "seed", "is_test"]),
    ]),
    ("A comparison that depends on the input must go to a `Where` that takes the greater or the \
      lesser of the compared values, that is a leaky ReLU, or that is a softplus with a threshold.", &[
        ("Where", Nodes(compare::choose), 3, &[]),
        ("Greater", Nodes(compare::greater), 2, &[]),
        ("GreaterOrEqual", Nodes(compare::greater_or_equal), 2, &[]),
        ("Less", Nodes(compare::less), 2, &[]),
        ("LessOrEqual", Nodes(compare::less_or_equal), 2, &[]),
    ]),
    ("See [Types](#types).", &[
        ("Cast", Free(constant::cast), 1, &["to", "saturate", "round_mode"]),
        ("CastLike", Free(constant::cast_like), 2, &["saturate", "round_mode"]),
    ]),
    ("", &[
        ("Constant", Free(constant::constant), 0, constant::FORMS),
        ("ConstantOfShape", Free(constant::of_shape), 1, &["value"]),
        ("Shape", Free(constant::shape), 1, &["start", "end"]),
        ("Size", Free(constant::size), 1, &[]),
    ]),
    ("Constants only.", &[
        ("Range", Free(constant::range), 3, &["stash_type"]),
        ("Mod", Free(constant::remainder), 2, &["fmod"]),
        ("Equal", Free(compare::equal), 2, &["broadcast"]),
        ("Not", Free(compare::not), 1, &[]),
        ("And", Free(compare::and), 2, &[]),
        ("Or", Free(compare::or), 2, &[]),
    ]),
];

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::{env, fs};

    use super::{Entry, TABLE};

    const HEADER: &str = "| Operators | Conditions |\n|---|---|\n";

    #[test]
    fn the_manual_lists_the_table() {
        let row = |(conditions, entries): &(&str, &[Entry])| {
            let names: Vec<_> = entries.iter().map(|entry| format!("`{}`", entry.0)).collect();
            format!("| {} | {conditions} |\n", names.join(", ")).replace("|  |", "| |")
        };
        let rows: String = TABLE.iter().map(row).collect();
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/models.md");
        let manual = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        let (before, rest) = manual.split_once(HEADER).unwrap();
        let (_, after) = rest.split_once("\n\n").unwrap();
        let expected = format!("{before}{HEADER}{rows}\n{after}");
        if env::var_os("UPDATE_DOCS").is_some() {
            fs::write(path, expected).unwrap();
        } else {
            assert!(manual == expected, "docs/models.md is stale; run again with UPDATE_DOCS=1");
        }
    }
}
