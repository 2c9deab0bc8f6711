//! Why a model and a property make no query.

use std::borrow::Cow;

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

/// The cases of `property`, once it is known to fit `graph`, and the graph of whose output node
/// they speak.
pub(crate) fn cases_of<'a>(
    graph: &'a Graph,
    property: &'a Property,
) -> Result<(Cow<'a, Graph>, Cases<'a>), Error> {
    let sizes = [
        ("inputs", graph.inputs(), property.inputs),
        ("outputs", graph.outputs(), property.outputs),
    ];
    if let Some((what, model, property)) = sizes.into_iter().find(|size| size.1 != size.2) {
        return Err(Error::Mismatch { what, model, property });
    }
    Ok((graph_for(graph, property), Cases::new(property)?))
}

/// `graph` with a final softmax spelt out, unless its logits can stand in for its results.
pub(crate) fn graph_for<'a>(graph: &'a Graph, property: &Property) -> Cow<'a, Graph> {
    let needs_head = graph.head().is_some() && Head::misused_output(&property.formula).is_some();
    if needs_head { Cow::Owned(graph.with_head_spelt_out()) } else { Cow::Borrowed(graph) }
}
