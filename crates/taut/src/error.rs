//! Why a model and a property make no query.

use taut_core::{CaseError, Cases, Graph, Head, Property};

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
    /// The property asks more of a softmax than the order of its outputs.
    #[error(
        "the model ends in {head:?}, so the property may only compare one output with another, \
         as in (<= Y_0 Y_1), but it uses Y_{output} in another way"
    )]
    NotAComparison {
        /// The model's last operator.
        head: Head,
        /// An output in the first inequality that is no such comparison.
        output: usize,
    },
    /// The property is unbounded or too large.
    #[error(transparent)]
    Case(#[from] CaseError),
    /// A network cannot be reduced for a property that allows no input.
    #[error("no input meets the property's bounds")]
    EmptyRegion,
    /// The reduced network's numbers do not fit its float type.
    #[error("the bounds overflow the model's floats")]
    Overflow,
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
    if let Some((what, model, property)) = sizes.into_iter().find(|size| size.1 != size.2) {
        return Err(Error::Mismatch { what, model, property });
    }
    // Everything past this point but a run takes the logits for the outputs.
    if let Some(head) = graph.head()
        && let Some(output) = Head::misused_output(&property.formula)
    {
        return Err(Error::NotAComparison { head, output });
    }
    Ok(Cases::new(property)?)
}
