//! `taut.robust`.

use std::sync::Arc;

use numpy::{PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;
use taut::io::data::DataSet;
use taut::robust::{Classifier, Robustness, Totals, clipping_range, map_in_parallel};
use taut::{Interval, Options};

use crate::error::Failure;
use crate::model::Model;
use crate::values::{self, Floats, copied};
use crate::worker::Worker;

/// `_native.RobustSettings`. The Python half has checked the numbers that describe the samples.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings {
    epsilon: f64,
    clip: Option<(f64, f64)>,
    /// The mean and the deviation of each value of a sample.
    normalise: Option<(Vec<f64>, Vec<f64>)>,
    timeout: Option<f64>,
    threads: Option<i64>,
    seed: u64,
}

/// The three accuracies, and each sample's result and counterexample.
type Certified = ([f64; 3], Vec<(&'static str, Option<Floats>)>);

/// Certifies each row of `samples`, which is laid out as the network takes it.
#[pyfunction]
pub fn robust(
    py: Python<'_>,
    model: &Model,
    samples: PyReadonlyArrayDyn<f32>,
    labels: PyReadonlyArrayDyn<u32>,
    settings: Settings,
) -> PyResult<Certified> {
    let Settings { epsilon, clip, normalise, timeout, threads, seed } = settings;
    let (limit, threads) = (values::limit(timeout)?, values::threads(threads)?);
    let (model, shape) = (Arc::clone(&model.0), samples.shape()[1..].to_vec());
    let (samples, labels) = (copied(&samples), copied(&labels));
    Worker::default().run(py, move |until_interrupted| {
        let (network, mut data) = (model.graph(), DataSet::new(shape, samples, labels));
        data.fit(model.input_shape(), network.outputs()).map_err(Failure::input)?;
        let normalise = normalise.map(|(mean, deviation)| data.normalise(&mean, &deviation));
        let normalise = normalise.transpose().map_err(Failure::input)?;
        let range = clipping_range(&data, clip.map(|(low, high)| Interval::new(low, high)))
            .map_err(|outside| Failure::input(format!("{outside} clip")))?;
        let classifier = Classifier { network, data: &data, normalise: normalise.as_ref(), range };

        let threads = threads.unwrap_or_else(rayon::current_num_threads);
        let decided = map_in_parallel(data.len(), threads, |sample| {
            if until_interrupted.expired() {
                return Err(Failure::input("interrupted"));
            }
            let options =
                Options { seed, deadline: until_interrupted.child(limit), ..Options::default() };
            let found = classifier.decide(sample, epsilon, &options).map_err(Failure::input)?;
            Ok((classifier.is_correct(sample), found))
        })?;
        let (correct, results): (Vec<_>, Vec<_>) = decided.iter().map(|it| (it.0, it.1.0)).unzip();
        let each = decided.into_iter().map(|(is_correct, (result, counterexample))| {
            (word(is_correct, result), counterexample.map(|it| Floats(it.values)))
        });
        Ok((Totals::new(&correct, &results).accuracies(), each.collect()))
    })
}

fn word(is_correct: bool, result: Robustness) -> &'static str {
    match result {
        _ if !is_correct => "misclassified",
        Robustness::Robust => "robust",
        Robustness::NotRobust => "not-robust",
        Robustness::TimedOut => "timed-out",
        Robustness::Unknown => "unknown",
    }
}
