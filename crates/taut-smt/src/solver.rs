//! The calls into Z3.

use taut_core::{Deadline, Search};
use taut_encode::EncodeError;
use z3::ast::{Bool, Real};
use z3::{Model, Params, SatResult};

/// Why there is neither a model nor a proof.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Encode(#[from] EncodeError),
    #[error("Z3 gave up: {0}")]
    GaveUp(String),
}

/// A growing set of assertions.
pub struct Solver {
    z3: z3::Solver,
    deadline: Deadline,
}

impl Solver {
    pub fn new(search: &Search) -> Self {
        let (z3, mut params) =
            (z3::Solver::new_for_logic("QF_LRA").unwrap_or_default(), Params::new());
        params.set_u32("random_seed", search.seed as u32);
        z3.set_params(&params);
        // A scope selects the incremental engine, which keeps what it learns.
        z3.push();
        Self { z3, deadline: search.deadline.clone() }
    }

    pub fn assert(&self, formula: &Bool) {
        self.z3.assert(formula);
    }

    /// Adds SMT-LIB text. Should Z3 skip some of it, that only adds models, and those are replayed.
    pub fn read(&self, script: Vec<u8>) {
        self.z3.from_string(script);
    }

    /// A model, or `None` if there is none.
    pub fn check(&self) -> Result<Option<Model>, Failure> {
        // On Unix the process is killed instead.
        if let Some(remaining) = self.deadline.remaining().filter(|_| cfg!(not(unix))) {
            if remaining.is_zero() {
                return Err(Failure::GaveUp("timeout".to_owned()));
            }
            let mut params = Params::new();
            params.set_u32("timeout", (remaining.as_millis() + 1).try_into().unwrap_or(u32::MAX));
            self.z3.set_params(&params);
        }
        let gave_up = || Failure::GaveUp(self.z3.get_reason_unknown().unwrap_or_default());
        match self.z3.check() {
            SatResult::Unsat => Ok(None),
            SatResult::Unknown => Err(gave_up()),
            SatResult::Sat => self.z3.get_model().map(Some).ok_or_else(gave_up),
        }
    }
}

/// The value of `real` in `model`, to so many decimal `places`.
pub fn real_value(model: &Model, real: &Real, places: usize) -> Result<f64, Failure> {
    (model.eval(real, true).and_then(|value| value.approx(places).parse().ok()))
        .ok_or_else(|| Failure::GaveUp(format!("its model has no value for {real}")))
}
