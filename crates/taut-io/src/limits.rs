//! The limits on size, which docs/models.md and docs/properties.md state.
//!
//! A fuzzer gets small ones. Work within them is then quick, so that any input which is slow or
//! takes much memory has got past them.

const fn bits(usual: u32, fuzzing: u32) -> usize {
    1 << if cfg!(fuzzing) { fuzzing } else { usual }
}

/// The most bytes in a model, its external data or a query, and in what a pipe or gzip yields. No
/// protobuf message is larger.
pub const FILE_BYTES: u64 = bits(31, 18) as u64;

/// The most elements in a tensor, other than a stored matrix that goes straight into a product.
pub const MAX_ELEMENTS: usize = bits(25, 13);

/// The most matrix entries and elements in a whole network.
pub const MAX_ENTRIES: usize = bits(28, 17);

/// The most axes of a tensor.
pub const MAX_RANK: usize = 32;

/// The most messages and names in an ONNX file. Each takes up to a hundred times its bytes.
pub const ONNX_PARTS: usize = bits(23, 11);

/// The most layers of an NNet file, and the most tensors that a query declares.
pub const MOST_LAYERS: usize = bits(20, 10);

/// The terms that any query may copy or rewrite. Each of its bytes adds one.
pub const BASE_TERMS: usize = if cfg!(fuzzing) { 50_000 } else { 5_000_000 };

/// The most terms of a query, written and copied, however long it is.
pub const MOST_TERMS: usize = bits(26, 17);

/// The most numbers that a data set may hold: 8 GiB of `f32`.
#[cfg(feature = "data")]
pub const MOST_VALUES: usize = bits(31, 20);

/// The most bytes in an uncompressed file of a data set.
#[cfg(feature = "data")]
pub const DATA_BYTES: u64 = 16 * MOST_VALUES as u64;

/// The most pixels in one picture.
#[cfg(feature = "data")]
pub const MOST_PIXELS: usize = bits(26, 16);
