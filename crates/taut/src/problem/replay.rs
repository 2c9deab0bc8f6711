//! Judging a witness that was stored, by taut or by another tool.

use taut_core::{Replay, Variable, Witness, replay};

use super::compose::{Composition, Depth};
use super::{Problem, ProblemError, Rejection};
use crate::error::cases_of;

/// How far a stored output may be from the model's, as a share of the largest output or of 1.
const OUTPUT_TOLERANCE: f64 = 1e-3;

impl Problem {
    /// Runs the models on the inputs of `stored`, rounded to their float type, and returns that run
    /// if it violates the property. `stored` may leave out the outputs.
    pub fn replay(&self, stored: &Witness) -> Result<Result<Witness, Rejection>, ProblemError> {
        let inputs = self.models.iter().map(|model| model.inputs()).sum();
        let outputs = self.models.iter().map(|model| model.outputs()).sum();
        for (what, found, wanted) in
            [("inputs", stored.inputs.len(), inputs), ("outputs", stored.outputs.len(), outputs)]
        {
            if found != wanted && (what, found) != ("outputs", 0) {
                return Ok(Err(Rejection::Count { what, found, wanted }));
            }
        }
        let rounded = self.models.iter().zip(self.ranges()).flat_map(|(model, [own, _])| {
            stored.inputs[own].iter().map(|value| model.precision().round(*value))
        });
        let Some(run) = self.violation_at(rounded.collect())? else {
            return Ok(Err(Rejection::Spurious));
        };
        let scale = run.outputs.iter().fold(1.0, |most, value| value.abs().max(most));
        let is_close =
            |&at: &usize| (stored.outputs[at] - run.outputs[at]).abs() <= OUTPUT_TOLERANCE * scale;
        Ok(match (0..stored.outputs.len()).find(|at| !is_close(at)) {
            Some(at) => Err(Rejection::Output {
                name: self.name(Variable::Output(at)),
                stored: stored.outputs[at],
                actual: run.outputs[at],
            }),
            None => Ok(run),
        })
    }

    fn violation_at(&self, inputs: Vec<f64>) -> Result<Option<Witness>, ProblemError> {
        if !inputs.iter().all(|value| value.is_finite()) {
            return Ok(None);
        }
        let composition = Composition::new(self, Depth::Simplified)?;
        if !composition.is_trivial() || self.specification.precision().is_some() {
            let joined = Composition::new(self, Depth::Joined)?;
            return Ok(self.run(inputs.clone(), &inputs, &joined));
        }
        let (graph, cases) = cases_of(&composition.graph, &composition.property)?;
        for index in 0..cases.count() {
            let case = cases.get(index).map_err(|it| self.explain(&composition, it.into()))?;
            // A replay moves a candidate into the region, and this one must be there already.
            if let Some(Replay::Firm(run) | Replay::Thin(run)) =
                case.map(|it| replay(&graph, &it, &inputs))
                && run.inputs == inputs
                && let Some(run) = self.confirm(&composition, &run)
            {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }
}
