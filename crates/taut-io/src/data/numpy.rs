//! NumPy's `.npy` arrays, and `.npz` archives of them.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use ndarray::{ArrayD, IxDyn, ShapeBuilder};
use zip::ZipArchive;

use super::array::{Array, count};
use super::error::{Result, damaged};

const ARRAY: &str = "a NumPy array";
const ARCHIVE: &str = "a NumPy archive";

/// NumPy itself reads no longer header.
const HEADER_LIMIT: usize = 10_000;

/// The elements that are read at once.
const BATCH: usize = 1 << 14;

/// The array in the contents of an `.npy` file.
pub(super) fn array(bytes: &[u8]) -> Result<Array> {
    read(bytes, bytes.len() as u64)
}

/// The names of the arrays in an archive.
pub(super) fn members(path: &Path) -> Result<Vec<String>> {
    Ok(open(path)?.file_names().map(str::to_owned).collect())
}

/// The array `name` of an archive.
pub(super) fn member(path: &Path, name: &str) -> Result<Array> {
    let mut archive = open(path)?;
    let member = archive.by_name(name).map_err(damaged(ARCHIVE))?;
    let size = member.size();
    read(BufReader::new(member), size)
}

fn open(path: &Path) -> Result<ZipArchive<BufReader<File>>> {
    ZipArchive::new(BufReader::new(File::open(path)?)).map_err(damaged(ARCHIVE))
}

/// The array in `stream`, which has `size` bytes.
fn read(stream: impl Read, size: u64) -> Result<Array> {
    let mut stream = stream.take(size);
    let text = header_text(&mut stream).map_err(damaged(ARRAY))?;
    let Header { kind, by_columns, shape } = Header::parse(&text)
        .ok_or("its header gives no plain type, order and shape")
        .map_err(damaged(ARRAY))?;
    let is_big_endian = kind.starts_with('>');
    let body = Body { count: count(&shape)?, is_big_endian, stream };
    let code = kind.trim_start_matches(['<', '>', '|', '=']);
    let values = match code {
        "b1" => body.read(|[byte]| u8::from(byte != 0).into()),
        "u1" => body.read(|[byte]| byte.into()),
        "u2" => body.read(|word| u16::from_le_bytes(word).into()),
        "u4" => body.read(|word| u32::from_le_bytes(word) as f32),
        "u8" => body.read(|word| u64::from_le_bytes(word) as f32),
        "i1" => body.read(|word| i8::from_le_bytes(word).into()),
        "i2" => body.read(|word| i16::from_le_bytes(word).into()),
        "i4" => body.read(|word| i32::from_le_bytes(word) as f32),
        "i8" => body.read(|word| i64::from_le_bytes(word) as f32),
        "f4" => body.read(f32::from_le_bytes),
        "f8" => body.read(|word| f64::from_le_bytes(word) as f32),
        _ => Err(io::Error::other(format!(
            "its type is {kind:?}; save it as integers, float32 or float64"
        ))),
    };
    let mut values = values.map_err(damaged(ARRAY))?;
    if by_columns {
        let by_columns = ArrayD::from_shape_vec(IxDyn(&shape).f(), values);
        values = by_columns.map_err(damaged(ARRAY))?.iter().copied().collect();
    }
    Ok(Array { shape, values, is_bytes: code == "u1" })
}

/// The text that follows the signature, the version and its own length.
fn header_text(stream: &mut impl Read) -> io::Result<String> {
    let (mut start, mut length) = ([0; 8], [0; 4]);
    stream.read_exact(&mut start)?;
    match start.strip_prefix(b"\x93NUMPY") {
        Some([1, _]) => stream.read_exact(&mut length[..2])?,
        Some([2 | 3, _]) => stream.read_exact(&mut length)?,
        _ => return Err(io::Error::other("it does not start as one")),
    }
    let length = u32::from_le_bytes(length) as usize;
    if length > HEADER_LIMIT {
        let reason = format!("its header exceeds the limit of {HEADER_LIMIT} bytes");
        return Err(io::Error::other(reason));
    }
    io::read_to_string(stream.take(length as u64))
}

struct Header<'a> {
    kind: &'a str,
    by_columns: bool,
    shape: Vec<usize>,
}

impl<'a> Header<'a> {
    /// Reads `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`. The three values are
    /// flat, so this needs no parser of Python, which would recurse on the nesting.
    fn parse(text: &'a str) -> Option<Self> {
        const QUOTES: [char; 2] = ['\'', '"'];
        let value = |key: &str| {
            let rest = text.split_once(key)?.1.strip_prefix(QUOTES)?;
            Some(rest.trim_start().strip_prefix(':')?.trim_start())
        };
        let kind = value("descr")?.strip_prefix(QUOTES)?.split_once(QUOTES)?.0;
        let order = value("fortran_order")?;
        let by_columns = order.starts_with("True");
        let sizes = value("shape")?.strip_prefix(['(', '['])?.split_once([')', ']'])?.0;
        // Python 2 ends a long integer in `L`.
        let size = |size: &str| size.trim().trim_end_matches('L').parse().ok();
        let shape = sizes.trim_end().split_terminator(',').map(size).collect::<Option<_>>()?;
        (by_columns || order.starts_with("False")).then_some(Self { kind, by_columns, shape })
    }
}

/// The elements that follow a header.
struct Body<R> {
    stream: io::Take<R>,
    count: usize,
    is_big_endian: bool,
}

impl<R: Read> Body<R> {
    /// The `value` of each element's bytes, least significant first.
    fn read<const N: usize>(mut self, value: impl Fn([u8; N]) -> f32) -> io::Result<Vec<f32>> {
        let (found, needed) = (self.stream.limit(), self.count as u64 * N as u64);
        if found != needed {
            let reason = format!("it has {found} bytes of data, but its shape needs {needed}");
            return Err(io::Error::other(reason));
        }
        // An archive may lie about the size, so memory is taken as the data arrives.
        let (mut values, mut batch) = (Vec::new(), vec![[0; N]; BATCH.min(self.count)]);
        while values.len() < self.count {
            batch.truncate(self.count - values.len());
            self.stream.read_exact(batch.as_flattened_mut())?;
            if self.is_big_endian {
                batch.iter_mut().for_each(|word| word.reverse());
            }
            values.extend(batch.iter().copied().map(&value));
        }
        // An archive compares its checksum when a read finds the end.
        match self.stream.into_inner().read(&mut [0])? {
            0 => Ok(values),
            _ => Err(io::Error::other("it is longer than its archive says")),
        }
    }
}
