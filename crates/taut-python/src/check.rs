//! `taut.check`.

use std::path::PathBuf;

use numpy::PyReadonlyArrayDyn;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use taut::io::{Tensor, read_certificate, read_witness};
use taut::{Checked, Sources, Witness};

use crate::query::Task;
use crate::values::{self, copied};
use crate::worker::Worker;

/// A certificate, or its file.
#[derive(FromPyObject)]
pub enum Proof {
    Bytes(#[pyo3(from_py_with = bytes)] Vec<u8>),
    File(PathBuf),
}

fn bytes(object: &Bound<'_, PyAny>) -> PyResult<Vec<u8>> {
    Ok(object.extract::<PyBackedBytes>()?.to_vec())
}

/// The inputs of a counterexample, or its file.
#[derive(FromPyObject)]
pub enum Stored {
    Inputs(#[pyo3(from_py_with = floats)] Vec<f64>),
    File(PathBuf),
}

fn floats(object: &Bound<'_, PyAny>) -> PyResult<Vec<f64>> {
    Ok(copied(&object.extract::<PyReadonlyArrayDyn<f64>>()?))
}

/// Why the evidence is rejected, if it is, and the arithmetic that a valid certificate covers.
type Judged = (Option<String>, Option<String>);

/// Checks a certificate.
#[pyfunction]
pub fn check(
    py: Python<'_>,
    task: Task,
    proof: Proof,
    arithmetic: Option<&str>,
    threads: Option<i64>,
) -> PyResult<Judged> {
    let (sources, arithmetic) = (Sources::from(task), values::arithmetic(arithmetic)?);
    Worker { threads: values::threads(threads)? }.run(py, move |deadline| {
        let (labels, problem) = (sources.labels(), sources.read()?);
        let check = |bytes: &[u8]| problem.check(bytes, arithmetic, &deadline);
        let checked = match proof {
            Proof::Bytes(bytes) => check(&bytes),
            Proof::File(path) => check(read_certificate(&path)?.as_ref()),
        };
        Ok(match checked.map_err(|error| labels.blame(error))? {
            Ok(Checked { arithmetic, .. }) => (None, Some(arithmetic.to_string())),
            Err(rejection) => (Some(rejection.to_string()), None),
        })
    })
}

/// Replays a counterexample. Returns why it is rejected, if it is.
#[pyfunction]
pub fn replay(py: Python<'_>, task: Task, stored: Stored) -> PyResult<Option<String>> {
    let sources = Sources::from(task);
    Worker::default().run(py, move |_| {
        let (labels, problem) = (sources.labels(), sources.read()?);
        let witness = match stored {
            Stored::Inputs(inputs) => Witness { inputs, outputs: Vec::new() },
            Stored::File(path) => {
                let (networks, own) =
                    (&problem.specification().networks, &problem.specification().property);
                read_witness(&path, &Tensor::all(networks, own.inputs, own.outputs))?
            }
        };
        let replayed = problem.replay(&witness).map_err(|error| labels.blame(error))?;
        Ok(replayed.err().map(|rejection| rejection.to_string()))
    })
}
