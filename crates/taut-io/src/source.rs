//! The bytes of a file, mapped if possible and decompressed if need be.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;
use memmap2::Mmap;

use crate::limits::FILE_BYTES;
use crate::{Error, ErrorKind};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Gzip shrinks nothing by more than this.
const GZIP_RATIO: u64 = 1032;

/// The contents of the file at `path`, decompressed if they start as gzip does.
pub(crate) fn read(path: &Path) -> Result<Bytes, Error> {
    read_up_to(path, FILE_BYTES)
}

/// The contents of a certificate, which may be gzipped. One that is not may have any size, as it
/// is mapped and not read.
pub fn read_certificate(path: &Path) -> Result<impl AsRef<[u8]> + use<>, Error> {
    read_up_to(path, u64::MAX)
}

/// [`read`], where a file that is not compressed may have `limit` bytes.
pub(crate) fn read_up_to(path: &Path, limit: u64) -> Result<Bytes, Error> {
    let bytes = read_verbatim(path, limit)?;
    if !bytes.starts_with(&GZIP_MAGIC) {
        return Ok(bytes);
    }
    // The stream ends with its size. That may be wrong, but if not it saves copying the contents.
    let stated = bytes.last_chunk().map_or(0, |&size| u32::from_le_bytes(size).into());
    let expected = (GZIP_RATIO * bytes.len() as u64).min(stated);
    drain(MultiGzDecoder::new(&bytes[..]), expected, ErrorKind::Gzip)
        .map_err(|kind| Error::new(path, kind))
}

/// The contents of the file at `path`, as stored, if it has at most `limit` bytes.
pub(crate) fn read_verbatim(path: &Path, limit: u64) -> Result<Bytes, Error> {
    let contents = || {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.len() > limit {
            Err(too_large(limit))
        } else if metadata.is_file() && metadata.len() > 0 {
            Ok(Bytes::from_owner(map(&file)?))
        } else {
            drain(file, 0, ErrorKind::Io)
        }
    };
    contents().map_err(|kind: ErrorKind| Error::new(path, kind))
}

fn too_large(limit: u64) -> ErrorKind {
    ErrorKind::TooLarge { gibibytes: limit >> 30 }
}

#[allow(unsafe_code)]
fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: the map is read-only and is dropped once the file is parsed. Like every user of a
    // map, taut relies on nobody rewriting the file in that time.
    unsafe { Mmap::map(file) }
}

/// All that `stream` yields, up to the limit. It is `expected` to have about that many bytes.
fn drain(
    stream: impl Read,
    expected: u64,
    failure: fn(io::Error) -> ErrorKind,
) -> Result<Bytes, ErrorKind> {
    let mut contents = Vec::new();
    let _ = contents.try_reserve_exact(expected.min(FILE_BYTES) as usize + 1);
    let mut stream = stream.take(FILE_BYTES + 1);
    stream.read_to_end(&mut contents).map_err(failure)?;
    match stream.limit() {
        0 => Err(too_large(FILE_BYTES)),
        _ => Ok(contents.into()),
    }
}
