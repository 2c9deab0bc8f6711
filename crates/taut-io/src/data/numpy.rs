//! NumPy's `.npy` arrays, and `.npz` archives of them.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use ndarray::{ArrayD, IxDyn, ShapeBuilder};
use npyz::{DType, Deserialize, NpyFile, Order, TypeChar};
use zip::ZipArchive;

use super::array::{Array, count};
use super::error::{Result, damaged};

const ARRAY: &str = "a NumPy array";
const ARCHIVE: &str = "a NumPy archive";

/// The array in the contents of an `.npy` file.
pub(super) fn array(bytes: &[u8]) -> Result<Array> {
    read(bytes)
}

/// The names of the arrays in an archive.
pub(super) fn members(path: &Path) -> Result<Vec<String>> {
    Ok(open(path)?.file_names().map(str::to_owned).collect())
}

/// The array `name` of an archive.
pub(super) fn member(path: &Path, name: &str) -> Result<Array> {
    read(BufReader::new(open(path)?.by_name(name).map_err(damaged(ARCHIVE))?))
}

fn open(path: &Path) -> Result<ZipArchive<File>> {
    ZipArchive::new(File::open(path)?).map_err(damaged(ARCHIVE))
}

fn read(stream: impl Read) -> Result<Array> {
    let file = NpyFile::new(stream).map_err(damaged(ARRAY))?;
    let shape: Vec<usize> = file.shape().iter().map(|&size| size as usize).collect();
    count(&shape)?;
    let (order, dtype) = (file.order(), file.dtype());
    let kind = match &dtype {
        DType::Plain(kind) => Some((kind.type_char(), kind.size_field())),
        _ => None,
    };
    let values = match kind {
        Some((TypeChar::Bool, 1)) => convert(file, |value: bool| u8::from(value).into()),
        Some((TypeChar::Uint, 1)) => convert(file, |value: u8| value.into()),
        Some((TypeChar::Uint, 2)) => convert(file, |value: u16| value.into()),
        Some((TypeChar::Uint, 4)) => convert(file, |value: u32| value as f32),
        Some((TypeChar::Uint, 8)) => convert(file, |value: u64| value as f32),
        Some((TypeChar::Int, 1)) => convert(file, |value: i8| value.into()),
        Some((TypeChar::Int, 2)) => convert(file, |value: i16| value.into()),
        Some((TypeChar::Int, 4)) => convert(file, |value: i32| value as f32),
        Some((TypeChar::Int, 8)) => convert(file, |value: i64| value as f32),
        Some((TypeChar::Float, 4)) => convert(file, |value: f32| value),
        Some((TypeChar::Float, 8)) => convert(file, |value: f64| value as f32),
        _ => Err(io::Error::other(format!(
            "its type is {}; save it as integers, float32 or float64",
            dtype.descr()
        ))),
    };
    let mut values = values.map_err(damaged(ARRAY))?;
    if order == Order::Fortran {
        let by_columns = ArrayD::from_shape_vec(IxDyn(&shape).f(), values);
        values = by_columns.map_err(damaged(ARRAY))?.iter().copied().collect();
    }
    Ok(Array { shape, values, is_bytes: kind == Some((TypeChar::Uint, 1)) })
}

fn convert<T: Deserialize>(
    file: NpyFile<impl Read>,
    value: impl Fn(T) -> f32,
) -> io::Result<Vec<f32>> {
    file.data().map_err(io::Error::other)?.map(|stored| stored.map(&value)).collect()
}
