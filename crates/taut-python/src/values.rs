//! Arrays, ranges and named options on their way to and from Python.

use std::convert::Infallible;
use std::time::Duration;

use numpy::{PyArray1, PyReadonlyArrayDyn};
use pyo3::prelude::*;
use taut::{Arithmetic, Interval, Merging, Selection};

use crate::error::Failure;

/// As on the command line, a larger count of threads is a slip.
const MOST_THREADS: i64 = 4096;

/// Values that reach Python as a flat array.
pub struct Floats(pub Vec<f64>);

impl<'py> IntoPyObject<'py> for Floats {
    type Target = PyArray1<f64>;
    type Output = Bound<'py, Self::Target>;
    type Error = Infallible;

    fn into_pyobject(self, py: Python<'py>) -> Result<Self::Output, Infallible> {
        Ok(PyArray1::from_vec(py, self.0))
    }
}

/// A copy of `array` in row-major order, which Python cannot change under the verifier.
pub fn copied<T: numpy::Element + Copy>(array: &PyReadonlyArrayDyn<T>) -> Vec<T> {
    array.as_array().iter().copied().collect()
}

/// The lower ends, and the upper ends.
pub fn ends(ranges: &[Interval]) -> (Floats, Floats) {
    let (lower, upper) = ranges.iter().map(|range| (range.lower, range.upper)).unzip();
    (Floats(lower), Floats(upper))
}

/// The entry of `choices` called `name`, in any letter case.
pub fn choose<T: Copy>(what: &str, name: &str, choices: &[(&str, T)]) -> Result<T, Failure> {
    let found = choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(name.trim()));
    found.map(|choice| choice.1).ok_or_else(|| {
        let names = Vec::from_iter(choices.iter().map(|choice| choice.0)).join(", ");
        Failure::input(format!("no {what} is called {name:?}; there are {names}"))
    })
}

/// The runs that a proof is to cover, if the user has named them.
pub fn arithmetic(name: Option<&str>) -> Result<Option<Arithmetic>, Failure> {
    use Arithmetic::{Float32, Float64, Real};
    let choices = [("real", Real), ("float32", Float32), ("float64", Float64)];
    name.map(|name| choose("arithmetic", name, &choices)).transpose()
}

/// What to merge, with the defaults filled in.
pub fn merging(size: Option<&str>, selection: Option<&str>, seed: u64) -> Result<Merging, Failure> {
    use Selection::{Random, Signs, Similar};
    let mut merging = Merging { seed, ..Merging::default() };
    if let Some(size) = size {
        merging.size = size.parse().map_err(|error| Failure::input(format!("size: {error}")))?;
    }
    if let Some(name) = selection {
        let choices = [("similar", Similar), ("signs", Signs), ("random", Random)];
        merging.selection = choose("selection", name, &choices)?;
    }
    Ok(merging)
}

/// A time limit. An infinite one is none.
pub fn limit(seconds: Option<f64>) -> Result<Option<Duration>, Failure> {
    match seconds {
        Some(seconds) if seconds > 0.0 => Ok(Duration::try_from_secs_f64(seconds).ok()),
        Some(_) => Err(Failure::input("timeout: expected a positive number of seconds")),
        None => Ok(None),
    }
}

/// A number of threads.
pub fn threads(count: Option<i64>) -> Result<Option<usize>, Failure> {
    match count {
        None | Some(1..=MOST_THREADS) => Ok(count.map(|count| count as usize)),
        Some(_) => Err(Failure::input(format!("threads: expected 1 to {MOST_THREADS}"))),
    }
}
