//! What `taut.Network` holds.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use numpy::{PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;
use rayon::prelude::*;
use taut::io::Normalisation;
use taut::{LoadedModel, Precision};

use crate::values::{Floats, copied};
use crate::worker::Worker;

/// A model that has been read.
#[pyclass(frozen, module = "taut._native")]
pub struct Model(pub Arc<LoadedModel>);

#[pymethods]
impl Model {
    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf, normalise: bool) -> PyResult<Self> {
        let normalisation = if normalise { Normalisation::Apply } else { Normalisation::Skip };
        Worker::default().run(py, move |_| Ok(Self(LoadedModel::open(path, normalisation)?.into())))
    }

    #[staticmethod]
    fn from_onnx(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        let bytes = bytes.to_vec();
        Worker::default().run(py, |_| Ok(Self(LoadedModel::from_onnx(bytes)?.into())))
    }

    #[getter]
    fn label(&self) -> &Path {
        self.0.label()
    }

    #[getter]
    fn input_shape(&self) -> &[usize] {
        self.0.input_shape()
    }

    #[getter]
    fn outputs(&self) -> usize {
        self.0.graph().outputs()
    }

    #[getter]
    fn neurons(&self) -> usize {
        self.0.graph().neurons()
    }

    #[getter]
    fn is_single(&self) -> bool {
        self.0.graph().precision() == Precision::Single
    }

    #[getter]
    fn onnx(&self) -> Option<&[u8]> {
        self.0.onnx()
    }

    /// The outputs for each row of `inputs`, end to end, computed as a witness's are.
    fn evaluate(&self, py: Python<'_>, inputs: PyReadonlyArrayDyn<f64>) -> PyResult<Floats> {
        let (model, width) = (Arc::clone(&self.0), inputs.shape()[1]);
        let inputs = copied(&inputs);
        Worker::default().run(py, move |deadline| {
            let outputs = inputs.par_chunks(width).flat_map_iter(|row| {
                // After Ctrl-C nobody reads the result.
                let runs = (!deadline.expired()).then(|| taut::runs(model.graph(), row));
                runs.map(|[first, ..]| first).unwrap_or_default()
            });
            Ok(Floats(outputs.collect()))
        })
    }
}
