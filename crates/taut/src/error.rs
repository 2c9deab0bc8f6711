//! Why a model and a property make no query.

use taut_core::{CaseError, Cases, Graph, Property};

/// A model and a property that cannot be verified together.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// They disagree on the number of inputs or outputs.
    #[error("the model has {model} {what}, but the property declares {property}")]
    Mismatch {
        /// `inputs` or `outputs`.
        what: &'static str,
        /// The model's number.
        model: usize,
        /// The property's number.
        property: usize,
    },
    /// The property is unbounded or too large.
    #[error(transparent)]
    Case(#[from] CaseError),
    /// The query cannot be exported, or its file cannot be written.
    #[error(transparent)]
    Export(#[from] taut_encode::EncodeError),
}

/// The cases of `property`, once it is known to fit `graph`.
pub(crate) fn cases_of<'a>(graph: &Graph, property: &'a Property) -> Result<Cases<'a>, Error> {
    let sizes = [
        ("inputs", graph.inputs(), property.inputs),
        ("outputs", graph.outputs(), property.outputs),
    ];
    match sizes.into_iter().find(|(_, model, property)| model != property) {
        Some((what, model, property)) => Err(Error::Mismatch { what, model, property }),
        None => Ok(Cases::new(property)?),
    }
}
