//! The mixed-integer backend of taut.
//!
//! It solves with HiGHS under the feature `highs`, and with microlp otherwise.

mod solver;
mod tighten;

use std::slice;

use taut_core::{Answer, Backend, Interval, Query, Rigor, Search};
use taut_encode::{Accepts, Program, Row, System, any_of, supervise};

use solver::{Aim, Failure, NAME, TOLERANCE};

/// How far a proof lets every row be missed, in units of the row's largest term.
const SLACK: f64 = 10.0 * TOLERANCE;

/// The margin that each inequality seeks on its own, when another one leaves no common margin.
const OWN_MARGIN: f64 = 1e-3;

/// Decides a query as a mixed-integer program with a binary for each unstable neuron.
///
/// Its proofs are of [`Rigor::Tolerance`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Milp {
    /// Whether to narrow each unstable neuron with two linear programs before branching.
    pub tighten: bool,
}

impl Backend for Milp {
    fn name(&self) -> String {
        format!("milp ({NAME})")
    }

    fn first_neurons(&self) -> Option<usize> {
        Some(8)
    }

    fn solve(&self, query: &Query, search: &Search) -> Answer {
        supervise(NAME, search, |accepts| {
            let system = match System::new(query) {
                Ok(system) => system,
                Err(error) => return error.into(),
            };
            // One program for all disjuncts would have a much weaker linear relaxation.
            let answers = system.disjuncts.iter().map(|rows| {
                let decided = self.decide(&system, slice::from_ref(rows), search, accepts);
                decided.unwrap_or_else(|failure| Answer::Unknown(failure.to_string()))
            });
            any_of(Rigor::Tolerance, answers)
        })
    }
}

impl Milp {
    fn decide(
        self,
        system: &System,
        goal: &[Vec<Row>],
        search: &Search,
        accepts: Accepts,
    ) -> Result<Answer, Failure> {
        let mut caps = vec![1.0; system.variables];
        if self.tighten {
            tighten::tighten(system, goal, &mut caps, search)?;
        }
        let solve = |slack, guards: &[Row], aim| {
            let mut program = Program::new(system, goal, &caps, slack);
            guards.iter().for_each(|guard| program.demand(guard, slack));
            let objective = add_margins(&mut program, aim);
            solver::maximise(&program, &objective, aim, search)
        };
        let candidate = |solution: &[f64]| Some(system.input(solution)).filter(|x| accepts(x));

        // The margin may not be negative, so the first solution settles its sign.
        for guards in [&[][..], &system.guards] {
            let Some(solution) = solve(SLACK, guards, Aim::First)? else {
                return Ok(Answer::Proved(Rigor::Tolerance));
            };
            if let Some(input) = candidate(&solution) {
                return Ok(Answer::Candidate(input));
            }
            if system.guards.iter().all(|guard| guard.range.contains(guard.value(&solution))) {
                break;
            }
        }
        // The point may owe its violation to the slack, or lose it in the model's rounding.
        let widest = solve(0.0, &system.guards, Aim::Good)?;
        if let Some(input) = widest.as_deref().and_then(candidate) {
            return Ok(Answer::Candidate(input));
        }
        let has_margin = |solution: Vec<f64>| {
            goal.iter().flatten().all(|row| row.value(&solution) + SLACK < row.range.upper)
        };
        Ok(Answer::Unknown(if widest.is_some_and(has_margin) {
            format!("violated according to {NAME}, but not in the model's floats")
        } else {
            format!("the margin is within the tolerances of {NAME}")
        }))
    }
}

/// Adds columns for how far the unsafe set is entered, and returns the objective that widens them.
fn add_margins(program: &mut Program, aim: Aim) -> Vec<(usize, f64)> {
    let common = program.column(Interval::new(0.0, 1.0));
    let mut objective = vec![(common, 1.0)];
    for goal in program.goals.clone() {
        program.constraints[goal].terms.push((common, 1.0));
        if aim != Aim::First {
            let own = program.column(Interval::new(0.0, OWN_MARGIN));
            program.constraints[goal].terms.push((own, 1.0));
            // Worth less together than the common margin, which therefore comes first.
            objective.push((own, 0.5 / program.goals.len() as f64));
        }
    }
    objective
}
