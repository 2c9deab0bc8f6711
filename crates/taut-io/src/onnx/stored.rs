//! Tensors as a model stores them: raw, in typed fields, or in a file beside it.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};

use bytes::Bytes;

use super::budget::Budget;
use super::fault::{Problem, Result, ensure, invalid};
use super::tensor::{Cell, Tensor, Type};
use super::weights::Packed;
use super::{proto, shape};
use crate::limits::FILE_BYTES;
use crate::{Error, source};

/// Decodes the stored tensors of one model.
pub struct Store<'a> {
    folder: &'a Path,
    /// The external files opened so far, by their real path.
    files: RefCell<HashMap<PathBuf, Bytes>>,
    pub budget: Budget,
}

impl<'a> Store<'a> {
    /// The store of the model at `path`.
    pub fn new(path: &'a Path) -> Self {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let folder = folder.unwrap_or(Path::new("."));
        Self { folder, files: RefCell::default(), budget: Budget::default() }
    }

    pub fn decode(&self, stored: &proto::Tensor) -> Result<Tensor> {
        let kind = Type::from_code(stored.element_type.into())?;
        let shape = shape::sizes(&stored.dimensions)?;
        let raw = if stored.is_external { self.external(stored)? } else { stored.raw_data.clone() };
        // Many tensors may point at the same external bytes, and these types are copied.
        if !matches!(kind, Type::Float32 | Type::Float64) {
            self.budget.spend(raw.len() / kind.width())?;
        }
        if let Some(half) = kind.half() {
            let words = match raw.is_empty() {
                true => stored.int32_data.iter().map(|&word| word.into()).collect(),
                false => integers(&raw, |word| u16::from_le_bytes(word).into())?,
            };
            let values: Vec<f32> = words.into_iter().map(|word| half.decode(word as u16)).collect();
            return Tensor::from_packed(kind, shape, Packed::from_singles(&values));
        }
        if let Ok(precision) = kind.precision() {
            let packed = match kind {
                _ if !raw.is_empty() => Packed::new(raw, precision)?,
                Type::Float32 => Packed::from_singles(&stored.float_data),
                _ => Packed::from_doubles(&stored.double_data),
            };
            return Tensor::from_packed(kind, shape, packed);
        }
        shape::count(&shape)?;
        let values = match (kind, raw.is_empty()) {
            (Type::Int64, true) => stored.int64_data.clone(),
            (_, true) => stored.int32_data.iter().map(|&value| value.into()).collect(),
            (Type::Int64, false) => integers(&raw, i64::from_le_bytes)?,
            (Type::Int32, false) => integers(&raw, |word| i32::from_le_bytes(word).into())?,
            (_, false) => integers(&raw, |[byte]| byte.into())?,
        };
        let cells = values.into_iter().map(|value| kind.integer(value.into()));
        Tensor::new(kind, shape, cells.collect::<Result<Vec<Cell>>>()?)
    }

    /// The part of an external file that `stored` points to.
    fn external(&self, stored: &proto::Tensor) -> Result<Bytes> {
        let entry = |key: &str| stored.external_data.iter().find(|entry| entry.key == key);
        let number = |key: &str| {
            let parse = |entry: &proto::Entry| entry.value.trim().parse::<usize>();
            entry(key).map(parse).transpose().map_err(|_| invalid!("the {key} is not a size"))
        };
        let location =
            entry("location").ok_or_else(|| invalid!("no file is named for its data"))?;
        let file = self.open(&location.value)?;
        let start = number("offset")?.unwrap_or(0);
        let end = number("length")?.map_or(file.len(), |length| start.saturating_add(length));
        let inside = start <= end && end <= file.len();
        ensure!(inside, invalid!("external data {:?} is too short", location.value));
        Ok(file.slice(start..end))
    }

    /// The file at `location`. A model comes from anywhere, so it may only name its neighbours.
    fn open(&self, location: &str) -> Result<Bytes> {
        let outside = || invalid!("external data {location:?} is no file in the model's folder");
        // Checked before the disk is, so that a model cannot even learn what exists elsewhere.
        let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        ensure!(Path::new(location).components().all(descends), outside());
        let external = |error| Problem::External(Box::new(error));
        let resolve = |path: &Path| path.canonicalize().map_err(|e| external(Error::new(path, e)));
        let path = resolve(&self.folder.join(location))?;
        if let Some(file) = self.files.borrow().get(&path) {
            return Ok(file.clone());
        }
        ensure!(path.starts_with(resolve(self.folder)?) && path.is_file(), outside());
        let file = source::read_verbatim(&path, FILE_BYTES).map_err(external)?;
        self.files.borrow_mut().insert(path, file.clone());
        Ok(file)
    }
}

fn integers<const N: usize>(raw: &[u8], value: fn([u8; N]) -> i64) -> Result<Vec<i64>> {
    let (words, rest) = raw.as_chunks();
    ensure!(rest.is_empty(), invalid!("the data ends in the middle of a number"));
    Ok(words.iter().copied().map(value).collect())
}

/// The files beside the ONNX model at `path` that hold its weights. Empty for any other file.
pub fn external_files(path: &Path) -> Vec<PathBuf> {
    let model = source::read(path).ok().and_then(|bytes| super::decode::model(bytes).ok());
    let Some(graph) = model.and_then(|model| model.graph) else { return Vec::new() };
    let attributes = graph.nodes.iter().flat_map(|node| &node.attributes);
    let tensors = attributes.filter_map(|it| it.tensor.as_deref()).chain(&graph.initializers);
    let entries = tensors.filter(|tensor| tensor.is_external).flat_map(|it| &it.external_data);
    let names = BTreeSet::from_iter(entries.filter(|it| it.key == "location").map(|it| &it.value));
    names.into_iter().map(|name| Store::new(path).folder.join(name)).collect()
}
