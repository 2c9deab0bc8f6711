//! A query and its models, as the Python half describes them.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use taut::io::Normalisation;
use taut::{Atom, Formula, ModelSource, NamedModel, Property, QuerySource, Sources, Variable};

use crate::model::Model;

/// `_native.Task`. Its arrays are finite and fit the model.
#[derive(FromPyObject)]
pub struct Task<'py>(Query<'py>, Vec<(Option<String>, Network<'py>)>);

#[derive(FromPyObject)]
enum Query<'py> {
    Text(String),
    File(PathBuf),
    /// The lower and upper ends of the inputs, the number of outputs, and the unsafe set.
    Arrays(PyReadonlyArray1<'py, f64>, PyReadonlyArray1<'py, f64>, usize, Constraint<'py>),
}

#[derive(FromPyObject)]
enum Network<'py> {
    Loaded(Bound<'py, Model>),
    File(PathBuf),
}

/// `_native.Constraint`. Each `is_any` makes a disjunction of what would be a conjunction.
#[derive(FromPyObject)]
enum Constraint<'py> {
    /// `is_any`, and the rows of `A @ y <= b`, with `<` if the last is true.
    Rows(bool, PyReadonlyArray2<'py, f64>, PyReadonlyArray1<'py, f64>, bool),
    /// `is_any`, and the parts.
    Parts(bool, Vec<Constraint<'py>>),
}

impl From<Task<'_>> for Sources {
    fn from(Task(query, networks): Task) -> Self {
        let query = match query {
            Query::Text(text) => QuerySource::Text(text),
            Query::File(path) => QuerySource::File(path),
            Query::Arrays(lower, upper, outputs, unsafe_set) => {
                let (lower, upper) = (lower.as_array(), upper.as_array());
                let sides = lower.iter().zip(&upper).enumerate().flat_map(|(at, (low, high))| {
                    let side = |sign: f64, end: f64| {
                        inequality([(Variable::Input(at), sign)], sign * end, false)
                    };
                    [side(-1.0, *low), side(1.0, *high)]
                });
                let formula = Formula::And(sides.chain([unsafe_set.formula()]).collect());
                QuerySource::Property(Property { inputs: lower.len(), outputs, formula })
            }
        };
        let models = networks.into_iter().map(|(name, network)| {
            let source = match network {
                Network::Loaded(model) => ModelSource::Loaded(Arc::clone(&model.get().0)),
                Network::File(path) => ModelSource::File(path, Normalisation::Skip),
            };
            NamedModel { name, source, may_repeat: false }
        });
        Self { query, models: models.collect() }
    }
}

impl Constraint<'_> {
    fn formula(&self) -> Formula {
        let (is_any, parts) = match self {
            Self::Parts(is_any, parts) => (is_any, parts.iter().map(Self::formula).collect()),
            Self::Rows(is_any, matrix, bounds, strict) => {
                let (matrix, bounds) = (matrix.as_array(), bounds.as_array());
                let rows = matrix.outer_iter().zip(bounds).map(|(row, &bound)| {
                    let terms = row.iter().enumerate().map(|(at, &it)| (Variable::Output(at), it));
                    inequality(terms, bound, *strict)
                });
                (is_any, rows.collect())
            }
        };
        if *is_any { Formula::Or(parts) } else { Formula::And(parts) }
    }
}

/// As from the VNN-LIB reader, an inequality without variables comes as plain truth or falsehood.
fn inequality(
    terms: impl IntoIterator<Item = (Variable, f64)>,
    bound: f64,
    strict: bool,
) -> Formula {
    let terms = terms.into_iter().filter(|term| term.1 != 0.0);
    let terms = terms.map(|(variable, factor)| (variable, factor.into())).collect();
    match (Atom { terms, bound: bound.into(), strict }) {
        atom if !atom.terms.is_empty() => Formula::Atom(atom),
        atom if atom.holds(&[], &[]) => Formula::And(Vec::new()),
        _ => Formula::Or(Vec::new()),
    }
}
