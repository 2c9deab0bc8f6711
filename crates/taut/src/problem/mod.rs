//! A VNN-LIB query with its models, brought into the form that [`verify`] decides.
//!
//! Several networks become one graph, equalities between inputs are substituted, and products and
//! large conjunctions of disjunctions become further outputs. In the reals no step loses a
//! violation, so a proof carries over. A witness is judged anew, on the models and the query.

mod certify;
mod compose;
mod fold;
mod hash;
mod links;
mod replay;
#[cfg(test)]
mod tests;
mod witness;

use std::borrow::Cow;
use std::sync::Arc;

use taut_bounds::Propagation;
use taut_certificate::Page;
use taut_core::{Backend, CaseError, Graph, Interval, Property, Variable, Verdict};
use taut_io::{Role, Specification, Tensor};

pub use self::certify::{Checked, Proved, Rejection};
use self::compose::{Composition, Depth};
use crate::cases::verify_recording;
use crate::{Arithmetic, Error, Options, Report, output_ranges};

/// When a witness does not survive the way back, others are sought that clear each inequality by
/// these shares of its scale.
const MARGINS: [f64; 3] = [1e-7, 1e-5, 1e-3];

const NO_REPLAY: &str = "a violation was found, but not one that replays exactly in the models' \
    floats; in a `real` query, an equality with a constant such as 0.1 may have none";

/// A query and models that cannot be verified together.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProblemError {
    /// There is not one model for each network.
    #[error("the query needs {needed} models, but has {given}")]
    Models {
        /// The number of networks.
        needed: usize,
        /// The number of models.
        given: usize,
    },
    /// An input's range lacks an end.
    #[error("{name} has no {side} bound; every input needs a finite range")]
    Unbounded {
        /// The input, as the query spells it.
        name: String,
        /// `lower` or `upper`.
        side: &'static str,
    },
    /// A constant that the query implies is too large or too small to compute with.
    #[error("a constant of the query is outside the range of 64-bit floats")]
    OutOfRange,
    /// The query's arithmetic is too large to be followed step by step.
    #[error(transparent)]
    Stepwise(#[from] taut_io::PropertyError),
    /// No certificate can be made for them.
    #[error(transparent)]
    Uncertifiable(#[from] taut_check::Unsupported),
    /// The composed graph and property are at fault.
    #[error(transparent)]
    Query(#[from] Error),
}

/// A query in either version of VNN-LIB, with a model for each of its networks.
#[derive(Clone, Debug)]
pub struct Problem {
    specification: Specification,
    models: Arc<Vec<Graph>>,
}

impl Problem {
    /// Pairs a query with the models from [`read_model`](taut_io::read_model), in the order of its
    /// networks and `equal-to` ones included. A 1.0 query takes one model.
    pub fn new(specification: Specification, models: Vec<Graph>) -> Result<Self, ProblemError> {
        Self::sharing(specification, Arc::new(models))
    }

    /// The same, with models that other problems may use too.
    pub(crate) fn sharing(
        specification: Specification,
        models: Arc<Vec<Graph>>,
    ) -> Result<Self, ProblemError> {
        let (needed, given) = (specification.networks.len().max(1), models.len());
        if needed != given {
            return Err(ProblemError::Models { needed, given });
        }
        let problem = Self { specification, models };
        for (model, [inputs, outputs]) in problem.models.iter().zip(problem.ranges()) {
            for (what, model, property) in [
                ("inputs", model.inputs(), inputs.len()),
                ("outputs", model.outputs(), outputs.len()),
            ] {
                if model != property {
                    return Err(Error::Mismatch { what, model, property }.into());
                }
            }
        }
        Ok(problem)
    }

    /// The query.
    pub fn specification(&self) -> &Specification {
        &self.specification
    }

    /// The model of each network.
    pub fn models(&self) -> &[Graph] {
        &self.models
    }

    /// Decides the query. A witness holds every declared variable, as [`Tensor::values`] reads them.
    pub fn verify(&self, backend: &dyn Backend, options: &Options) -> Result<Report, ProblemError> {
        self.verify_recording(backend, options, Page::default())
    }

    fn verify_recording(
        &self,
        backend: &dyn Backend,
        options: &Options,
        root: Page,
    ) -> Result<Report, ProblemError> {
        let arithmetic = self.arithmetic(options);
        let Cow::Owned(stepwise) = self.computed_in(arithmetic)? else {
            return self.decide(arithmetic, backend, options, root);
        };
        // Rounded arithmetic hides the bounds and links that make a search quick, so it comes second.
        let report = self.decide(Arithmetic::Real, backend, options, Page::default())?;
        let report = Report { arithmetic, ..report };
        match report.verdict {
            Verdict::Unsat(_) => match stepwise.decide(arithmetic, backend, options, root) {
                Err(ProblemError::Unbounded { name, .. }) => {
                    let reason = format!(
                        "the property holds in exact arithmetic; a proof in {arithmetic} needs \
                         plain bounds on {name}"
                    );
                    Ok(Report { verdict: Verdict::Unknown(reason), ..report })
                }
                other => other,
            },
            _ => Ok(report),
        }
    }

    /// The runs that a proof with these `options` covers.
    pub fn arithmetic(&self, options: &Options) -> Arithmetic {
        options.arithmetic.unwrap_or(self.specification.precision().into())
    }

    /// In floats, the query's own arithmetic rounds too, so each step becomes a node.
    fn computed_in(&self, arithmetic: Arithmetic) -> Result<Cow<'_, Self>, ProblemError> {
        Ok(match arithmetic.floats().and_then(|_| self.specification.stepwise()).transpose()? {
            Some(specification) => {
                Cow::Owned(Self { specification, models: Arc::clone(&self.models) })
            }
            None => Cow::Borrowed(self),
        })
    }

    fn decide(
        &self,
        arithmetic: Arithmetic,
        backend: &dyn Backend,
        options: &Options,
        root: Page,
    ) -> Result<Report, ProblemError> {
        let composition = &Composition::new(self, arithmetic.into())?;
        let options = &Options { arithmetic: Some(arithmetic), ..options.clone() };
        let decide = |property: &Property, root| {
            verify_recording(&composition.graph, property, backend, options, root)
                .map_err(|error| self.explain(composition, error))
        };
        let mut report = decide(&composition.property, root)?;
        let mut margins = MARGINS.into_iter();
        while let Verdict::Sat(found) = &report.verdict {
            if let Some(witness) = self.confirm(composition, found) {
                return Ok(Report { verdict: Verdict::Sat(witness), ..report });
            }
            let tighter =
                margins.next().map(|it| witness::tightened(&composition.property, found, it));
            report.verdict = match tighter
                .map(|it| decide(&it, Page::default()))
                .transpose()?
                .map(|it| it.verdict)
            {
                Some(verdict @ (Verdict::Sat(_) | Verdict::TimedOut)) => verdict,
                // A proof of the tighter property says nothing of this one.
                _ => Verdict::Unknown(NO_REPLAY.into()),
            };
        }
        Ok(report)
    }

    /// The name and a sound range of each hidden variable and output, over the inputs that the
    /// query allows. Empty if it allows none.
    pub fn output_ranges(
        &self,
        method: Propagation,
    ) -> Result<Vec<(String, Interval)>, ProblemError> {
        let composition = Composition::new(self, Depth::Simplified)?;
        let found = output_ranges(&composition.graph, &composition.property, method)
            .map_err(|error| self.explain(&composition, error))?;
        let mut ranges = Vec::new();
        for (head, [_, outputs]) in composition.heads.iter().zip(self.ranges()) {
            let own = found.get(outputs).unwrap_or_default();
            ranges.extend(head.map_or_else(|| own.to_vec(), |head| head.ranges(own)));
        }
        let names = (0..ranges.len()).map(|index| self.name(Variable::Output(index)));
        Ok(names.zip(ranges).collect())
    }

    /// One graph and one property that mean just what the query does, with the variables of
    /// [`Specification::property`].
    pub fn into_parts(self) -> Result<(Graph, Property), ProblemError> {
        let graph = match Composition::new(&self, Depth::Joined)?.graph {
            Cow::Owned(graph) => graph,
            Cow::Borrowed(_) => Arc::unwrap_or_clone(self.models).swap_remove(0),
        };
        Ok((graph, self.specification.property))
    }

    /// For each model, the indices of its inputs and of its outputs.
    fn ranges(&self) -> Vec<[std::ops::Range<usize>; 2]> {
        let Specification { networks, property, .. } = &self.specification;
        match &networks[..] {
            [] => vec![[0..property.inputs, 0..property.outputs]],
            _ => Vec::from_iter(
                networks.iter().map(|it| [Role::Input, Role::Output].map(|r| it.range(r))),
            ),
        }
    }

    /// How the query spells a declared variable.
    fn name(&self, variable: Variable) -> String {
        let (letter, index) = match variable {
            Variable::Input(index) => ('X', index),
            Variable::Output(index) => ('Y', index),
        };
        let holds = |it: &&Tensor| {
            (it.role == Role::Input) == (letter == 'X') && it.range().contains(&index)
        };
        match self.specification.networks.iter().flat_map(|it| &it.tensors).find(holds) {
            Some(tensor) => tensor.element_name(index - tensor.start),
            None => format!("{letter}_{index}"),
        }
    }

    /// `error` with the query's names in place of those of `composition`.
    fn explain(&self, composition: &Composition, error: Error) -> ProblemError {
        match error {
            Error::Case(CaseError::Unbounded { index, side }) => {
                let index = composition.links.as_ref().map_or(index, |links| links.free[index]);
                ProblemError::Unbounded { name: self.name(Variable::Input(index)), side }
            }
            other => other.into(),
        }
    }
}
