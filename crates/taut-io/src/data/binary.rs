//! The formats in which MNIST and CIFAR are published.

use super::array::{Array, count};
use super::error::{Result, damaged};

const CIFAR_IMAGE: [usize; 3] = [3, 32, 32];

type Decoder = fn(&[u8]) -> Vec<f32>;

/// Two zeros, a type, a rank, the sizes and the elements, all big-endian.
pub(super) fn idx(bytes: &[u8]) -> Result<Array> {
    let fault = damaged::<&str>("an IDX file");
    let [0, 0, kind, rank, rest @ ..] = bytes else {
        return Err(fault("it does not start with two zero bytes"));
    };
    let (sizes, data) =
        rest.split_at_checked(4 * usize::from(*rank)).ok_or(fault("the header is cut off"))?;
    let shape = decode(sizes, |word| u32::from_be_bytes(word) as usize);
    let (width, decoder): (usize, Decoder) = match kind {
        0x08 => (1, |data| decode(data, |[byte]| f32::from(byte))),
        0x09 => (1, |data| decode(data, |word| f32::from(i8::from_be_bytes(word)))),
        0x0b => (2, |data| decode(data, |word| f32::from(i16::from_be_bytes(word)))),
        0x0c => (4, |data| decode(data, |word| i32::from_be_bytes(word) as f32)),
        0x0d => (4, |data| decode(data, f32::from_be_bytes)),
        0x0e => (8, |data| decode(data, |word| f64::from_be_bytes(word) as f32)),
        _ => return Err(fault("the type of its elements is unknown")),
    };
    if count(&shape)? * width != data.len() {
        let reason = format!("{} bytes of data do not make the shape {shape:?}", data.len());
        return Err(damaged("an IDX file")(reason));
    }
    Ok(Array { shape, values: decoder(data), is_bytes: *kind == 0x08 })
}

/// Records of a label and an image. CIFAR-100 has a coarse label before the fine one.
pub(super) fn cifar(bytes: &[u8]) -> Result<(Array, Array)> {
    let pixels: usize = CIFAR_IMAGE.iter().product();
    let Some(head) = [1, 2].into_iter().find(|head| bytes.len().is_multiple_of(head + pixels))
    else {
        let reason = format!("{} bytes are no whole number of 3073-byte records", bytes.len());
        return Err(damaged("a CIFAR batch")(reason));
    };
    let records = bytes.chunks(head + pixels);
    let shape = [&[records.len()], &CIFAR_IMAGE[..]].concat();
    count(&shape)?;
    let labels = Array::of_bytes(vec![records.len()], records.clone().map(|it| it[head - 1]));
    Ok((Array::of_bytes(shape, records.flat_map(|it| &it[head..]).copied()), labels))
}

fn decode<const N: usize, T>(bytes: &[u8], value: impl Fn([u8; N]) -> T) -> Vec<T> {
    bytes.as_chunks().0.iter().copied().map(value).collect()
}
