//! A model that is read for one query, or read once and kept for many.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;
use std::{fmt, fs, io};

use taut_core::Graph;
use taut_io::layers::read_input_shape;
use taut_io::{Error, Network, Normalisation, read_model, read_network};

/// What messages call a model that has no file.
const UNNAMED: &str = "<model>";

/// A loaded model keeps its graphs for this many VNN-LIB 2.0 declarations.
const MOST_DECLARATIONS: usize = 4;

/// One graph, in the form in which a [`Problem`](crate::Problem) can share it.
type Shared = Arc<Vec<Graph>>;

/// Where a model comes from.
#[derive(Clone, Debug)]
pub enum ModelSource {
    /// An ONNX or NNet file, gzipped or not.
    File(PathBuf, Normalisation),
    /// A model that has been read before.
    Loaded(Arc<LoadedModel>),
}

impl ModelSource {
    /// What messages call the model.
    pub fn label(&self) -> &Path {
        match self {
            Self::File(path, _) => path,
            Self::Loaded(model) => model.label(),
        }
    }

    /// The shape of the model's only input, if it states one.
    pub fn input_shape(&self) -> Option<Vec<usize>> {
        match self {
            Self::File(path, _) => read_input_shape(path),
            Self::Loaded(model) => Some(model.input_shape.clone()),
        }
    }

    /// The graph, as `network` declares it if there is one.
    pub(super) fn read(&self, network: Option<&Network>) -> Result<Shared, Error> {
        match (self, network) {
            (Self::File(path, normalisation), _) => read(path, *normalisation, network),
            (Self::Loaded(model), None) => Ok(Arc::clone(&model.graph)),
            (Self::Loaded(model), Some(network)) => model.declared_as(network),
        }
    }

    /// Whether both are one model, or copies of one file.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        let are_copies = |a, b| matches!((fs::read(a), fs::read(b)), (Ok(a), Ok(b)) if a == b);
        match (self, other) {
            (Self::File(a, own), Self::File(b, other)) => {
                own == other && (a == b || are_copies(a, b))
            }
            (Self::Loaded(a), Self::Loaded(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

/// A model that is read once for many queries.
///
/// ```
/// use std::sync::Arc;
/// use taut::io::Normalisation;
/// use taut::{LoadedModel, ModelSource, Propagation, QuerySource, Sources};
/// # std::env::set_current_dir("../..")?;
///
/// let model = Arc::new(LoadedModel::open("specs/cruise.nnet", Normalisation::Skip)?);
/// for gap in [10, 20] {
///     let query = QuerySource::Text(format!(
///         "(declare-const X_0 Real) (declare-const X_1 Real) (declare-const X_2 Real)
///          (declare-const Y_0 Real) (assert (and (= X_0 {gap}) (<= 24 X_1 25) (<= 0 X_2 1)))"
///     ));
///     let problem = Sources::new(query, ModelSource::Loaded(model.clone())).read()?;
///     let (name, range) = &problem.output_ranges(Propagation::Symbolic)?[0];
///     assert!(name == "Y_0" && range.upper < 0.0);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct LoadedModel {
    label: PathBuf,
    origin: Origin,
    graph: Shared,
    input_shape: Vec<usize>,
    /// A declaration can expose hidden tensors and size open dimensions, so it has its own graph.
    declared: Mutex<Vec<(Network, Shared)>>,
}

enum Origin {
    File { path: PathBuf, normalisation: Normalisation, stamp: Stamp },
    Onnx(Vec<u8>),
}

/// A file's length, and when it was last written.
type Stamp = (u64, Option<SystemTime>);

impl LoadedModel {
    /// Reads an ONNX or NNet file, gzipped or not.
    ///
    /// A VNN-LIB 2.0 query reads the file again, and fails if it has changed since.
    pub fn open(path: impl Into<PathBuf>, normalisation: Normalisation) -> Result<Self, Error> {
        let label = path.into();
        let origin = || -> io::Result<_> {
            let (stamp, path) = (stamp(&label)?, std::path::absolute(&label)?);
            Ok(Origin::File { path, normalisation, stamp })
        };
        Self::new(origin().map_err(|error| Error::new(&label, error))?, label)
    }

    /// Reads the contents of an ONNX file that has no external data.
    pub fn from_onnx(bytes: Vec<u8>) -> Result<Self, Error> {
        Self::new(Origin::Onnx(bytes), UNNAMED.into())
    }

    fn new(origin: Origin, label: PathBuf) -> Result<Self, Error> {
        let (graph, shape) = origin.as_file(&label, |path, normalisation| {
            Ok((read(path, normalisation, None)?, read_input_shape(path)))
        })?;
        let input_shape = shape.unwrap_or(vec![graph[0].inputs()]);
        Ok(Self { label, origin, graph, input_shape, declared: Mutex::default() })
    }

    /// What messages call the model.
    pub fn label(&self) -> &Path {
        &self.label
    }

    /// The network.
    pub fn graph(&self) -> &Graph {
        &self.graph[0]
    }

    /// The shape of the input, with 1 for an open dimension. Several inputs count as one flat one.
    pub fn input_shape(&self) -> &[usize] {
        &self.input_shape
    }

    /// The contents that [`from_onnx`](Self::from_onnx) was given.
    pub fn onnx(&self) -> Option<&[u8]> {
        if let Origin::Onnx(bytes) = &self.origin { Some(bytes) } else { None }
    }

    /// Never waits for the lock, which in a forked process nobody may be left to release.
    fn declared_as(&self, network: &Network) -> Result<Shared, Error> {
        let kept = self.declared.try_lock().ok().and_then(|declared| {
            declared.iter().find(|entry| entry.0 == *network).map(|entry| Arc::clone(&entry.1))
        });
        if let Some(graph) = kept {
            return Ok(graph);
        }
        let graph = self.origin.as_file(&self.label, |path, it| read(path, it, Some(network)))?;
        if let Ok(mut declared) = self.declared.try_lock() {
            declared.insert(0, (network.clone(), Arc::clone(&graph)));
            declared.truncate(MOST_DECLARATIONS);
        }
        Ok(graph)
    }
}

impl fmt::Debug for LoadedModel {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("LoadedModel").field("label", &self.label).finish_non_exhaustive()
    }
}

impl Origin {
    /// Lets `read` see the model as a file, which is all that the readers take. Errors that name
    /// that file get `label` instead.
    fn as_file<T>(
        &self,
        label: &Path,
        read: impl FnOnce(&Path, Normalisation) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let read = |path: &Path, normalisation| {
            read(path, normalisation)
                .map_err(|it| if it.path == path { Error::new(label, it.kind) } else { it })
        };
        match self {
            Self::File { path, normalisation, stamp: first } => {
                if stamp(path).map_err(|error| Error::new(label, error))? != *first {
                    let changed = io::Error::other("the file has changed since it was loaded");
                    return Err(Error::new(label, changed));
                }
                read(path, *normalisation)
            }
            Self::Onnx(bytes) => {
                // In a folder of its own, a model that names external data finds none.
                let folder = tempfile::tempdir().map_err(|error| Error::new(label, error))?;
                let path = folder.path().join("model.onnx");
                fs::write(&path, bytes).map_err(|error| Error::new(&path, error))?;
                read(&path, Normalisation::Skip)
            }
        }
    }
}

fn stamp(path: &Path) -> io::Result<Stamp> {
    fs::metadata(path).map(|file| (file.len(), file.modified().ok()))
}

fn read(path: &Path, how: Normalisation, network: Option<&Network>) -> Result<Shared, Error> {
    let graph = match network {
        Some(network) => read_model(path, how, network),
        None => read_network(path, how),
    };
    Ok(Arc::new(vec![graph?]))
}
