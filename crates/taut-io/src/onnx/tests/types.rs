//! Casts, floats of 16 bits, and arithmetic on shapes.

use taut_core::Precision;

use super::{FLOAT32, FLOAT64, Model, proto};

const FLOAT16: i32 = 10;
const BFLOAT16: i32 = 16;

impl Model {
    fn cast(self, call: &str, to: i32) -> Self {
        self.node(call).with("to", i64::from(to))
    }
}

#[test]
fn weights_may_be_stored_in_16_bits() {
    let blank = proto::Tensor::default;
    for stored in [
        proto::Tensor { element_type: FLOAT16, int32_data: vec![0x3c00, 0xc100], ..blank() },
        proto::Tensor { element_type: FLOAT16, raw_data: vec![0, 0x3c, 0, 0xc1].into(), ..blank() },
        proto::Tensor { element_type: BFLOAT16, int32_data: vec![0x3f80, 0xc020], ..blank() },
    ] {
        let model = Model::new(&[2]).stored("h", &[2], stored).cast("w = Cast h", FLOAT32);
        model.node("y = MatMul x w").gives([-4]);
    }
    let narrowed = Model::new(&[1]).floats("c", &[], &[2049.5]).cast("h = Cast c", FLOAT16);
    narrowed.node("w = CastLike h x").node("y = Add x w").gives([2051]);
}

#[test]
fn a_model_computes_in_one_type() {
    let double = || Model::of_type(FLOAT64).input("x", &[2]);
    let narrowed =
        double().cast("s = Cast x", FLOAT32).node("n = Neg s").cast("y = Cast n", FLOAT64);
    narrowed.gives([-1, -2]);
    assert_eq!(narrowed.graph().precision(), Precision::Single);
    double().node("n = Neg x").cast("y = Cast n", FLOAT32).is_refused("both Float32 and Float64");
    let widened = Model::new(&[2]).cast("d = Cast x", FLOAT64);
    widened.node("y = Neg d").is_refused("both Float32 and Float64");
    let folded = Model::new(&[1]).floats("c", &[], &[1.]).cast("h = Cast c", FLOAT16);
    folded.node("y = Exp h").is_refused("computing in Float16");
    let halved = Model::new(&[2]).cast("h = Cast x", BFLOAT16);
    halved.cast("y = Cast h", FLOAT32).is_refused("computing in BFloat16");
}

#[test]
fn integer_arithmetic_folds() {
    let folded = |call| {
        let model = Model::new(&[1]).integers("a", &[-7, 5]).integers("b", &[3]);
        model.node(call).cast("y = Cast n", FLOAT32)
    };
    folded("n = Mod a b").gives([2, 2]);
    folded("n = Max a b").gives([3, 5]);
    folded("n = Abs a").gives([7, 5]);
    folded("n = Pow a b").gives([-343, 125]);
    folded("n = ReduceProd a").gives([-35]);
    folded("n = Less a b").gives([1, 0]);
    folded("n = Tile a b").gives([-7, 5, -7, 5, -7, 5]);
    folded("n = Size a").gives([2]);
    folded("n = Min a c").integers("c", &[i64::MAX]).is_refused("more than 53 bits");
}
