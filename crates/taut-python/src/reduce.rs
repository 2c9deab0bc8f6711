//! `taut.abstract`.

use std::sync::Arc;

use pyo3::prelude::*;
use taut::io::{write_onnx, write_property};
use taut::{IntervalReduction, Outline, Sources};

use crate::error::Failure;
use crate::model::Model;
use crate::query::Task;
use crate::values::{Floats, ends, merging};
use crate::worker::Worker;

/// The neurons, the inputs and the ends of the outputs' ranges: before, and after.
type Outlines = [(usize, usize, (Floats, Floats)); 2];

fn outlines(both: [Outline; 2]) -> Outlines {
    both.map(|outline| (outline.neurons, outline.inputs, ends(&outline.ranges)))
}

/// The reduced network as ONNX, and its property as VNN-LIB.
#[pyfunction]
pub fn reduce(
    py: Python<'_>,
    task: Task,
    size: Option<&str>,
    selection: Option<&str>,
    seed: u64,
) -> PyResult<(Vec<u8>, Vec<u8>, Outlines)> {
    let (sources, merging) = (Sources::from(task), merging(size, selection, seed)?);
    Worker::default().run(py, move |_| {
        let labels = sources.labels();
        let old = sources.read()?.into_parts().map_err(|error| labels.blame(error))?;
        let blame = |error: taut::Error| labels.blame(error);
        let new = taut::reduce(&old.0, &old.1, merging).map_err(blame)?;
        let (mut onnx, mut vnnlib) = (Vec::new(), Vec::new());
        write_onnx(&new.0, &mut onnx).map_err(Failure::input)?;
        write_property(&new.1, &mut vnnlib).map_err(Failure::input)?;
        let [before, after] = [old, new].map(|it| Outline::new(&it.0, &it.1).map_err(blame));
        Ok((onnx, vnnlib, outlines([before?, after?])))
    })
}

/// The interval network as JSON.
#[pyfunction]
pub fn reduce_for_all_inputs(
    py: Python<'_>,
    model: &Model,
    size: Option<&str>,
    selection: Option<&str>,
    seed: u64,
) -> PyResult<(String, Outlines)> {
    let (model, merging) = (Arc::clone(&model.0), merging(size, selection, seed)?);
    Worker::default().run(py, move |_| {
        let reduction = IntervalReduction::new(model.graph(), merging).map_err(|error| {
            let model = model.label().display();
            Failure::input(format!("{model}: {error}; give a property to reduce it for"))
        })?;
        Ok((reduction.to_json(), outlines([reduction.before, reduction.after])))
    })
}
