//! What must be true of every trial.

use num_rational::BigRational;
use taut::{Atom, Number, Precision, Rigor, Variable, Verdict, Witness};
use taut_testkit::output_enclosure;

use crate::query::{Query, Subject, Truth};
use crate::routes::Outcome;
use crate::setup::Setup;

/// A query, how it was decided, and what came of that.
pub struct Trial<'a> {
    pub query: &'a Query,
    pub setup: &'a Setup,
    pub outcome: &'a Outcome,
}

/// Says what is wrong with a trial, if anything is.
type Check = fn(&Trial) -> Result<(), String>;

/// Every trial has to pass these.
pub const CHECKS: &[Check] =
    &[ends_with_a_verdict, proof_is_true, proof_covers_the_suspects, witness_violates];

fn ends_with_a_verdict(trial: &Trial) -> Result<(), String> {
    match trial.outcome {
        Outcome::Error(cause) => Err(format!("no verdict, but {cause}")),
        Outcome::Uncertified(cause) => Err(format!("a proof, but {cause}")),
        Outcome::Verdict(_) | Outcome::Certified | Outcome::Candidate => Ok(()),
    }
}

/// A proof up to tolerances is wrong only if the violation is clear.
fn proof_is_true(trial: &Trial) -> Result<(), String> {
    match (trial.proof(), trial.query.truth) {
        (Some(_), Truth::ClearlyViolated) | (Some(Rigor::Exact), Truth::Violated) => {
            Err("a violated property was proved".into())
        }
        _ => Ok(()),
    }
}

/// Judges a proof of a property whose truth is open.
fn proof_covers_the_suspects(trial: &Trial) -> Result<(), String> {
    let (Some(Rigor::Exact), Truth::Open, Subject::Single(graph, property)) =
        (trial.proof(), trial.query.truth, &trial.query.subject)
    else {
        return Ok(());
    };
    let is_violated_at = |input: &&Vec<f64>| {
        output_enclosure(graph, input, Precision::Double).is_some_and(|outputs| {
            property.formula.holds(&|atom| {
                let mut worst = vec![0.0; outputs.len()];
                for (variable, coefficient) in &atom.terms {
                    if let Variable::Output(at) = *variable {
                        let rises = coefficient.nearest() > 0.0;
                        worst[at] = if rises { outputs[at].upper } else { outputs[at].lower };
                    }
                }
                atom.holds(input, &worst)
            })
        })
    };
    match trial.query.suspects.iter().find(is_violated_at) {
        Some(input) => Err(format!("the property was proved, but {input:?} violates it")),
        None => Ok(()),
    }
}

/// The inputs are floats of the model, the outputs can be those of a run, and together they
/// satisfy the formula exactly.
fn witness_violates(trial: &Trial) -> Result<(), String> {
    let Outcome::Verdict(Verdict::Sat(witness @ Witness { inputs, outputs })) = trial.outcome
    else {
        return Ok(());
    };
    let subject = &trial.query.subject;
    let (mut rest, mut claimed) = (&inputs[..], outputs.iter());
    for model in subject.models() {
        let (input, precision) = (rest.split_off(..model.inputs()), model.precision());
        let input = input.filter(|input| input.iter().all(|&it| precision.round(it) == it));
        let input = input.ok_or_else(|| format!("the model cannot take {witness:?}"))?;
        let claimed = Vec::from_iter(claimed.by_ref().take(model.outputs()));
        if let Some(ranges) = output_enclosure(model, input, precision)
            && !ranges.iter().zip(claimed).all(|(range, output)| range.contains(*output))
        {
            return Err(format!("no run gives {witness:?}; the outputs lie in {ranges:?}"));
        }
    }
    let exact = |values: &[f64]| Vec::from_iter(values.iter().map(|&it| Number::from(it)));
    let (xs, mut ys) = (exact(inputs), exact(outputs));
    if let Subject::Several(problem) = subject {
        for factors in &problem.specification().products {
            let [a, b] = factors.each_ref().map(|it| it.value(|v| v.pick(&xs, &ys).clone()));
            ys.push(&a * &b);
        }
    }
    let formula = &subject.property().formula;
    let holds = |atom: &Atom| {
        let terms = atom.terms.iter().map(|(v, factor)| (factor * v.pick(&xs, &ys)).rational());
        let (sum, bound) = (terms.sum::<BigRational>(), atom.bound.rational());
        // An input that is fixed at a number that is no float gets the nearest one.
        let is_fixed = || {
            let opposite = Atom { strict: false, ..atom.negated() };
            atom.bounds_an_input() && formula.atoms().any(|other| *other == opposite)
        };
        let nearest = || subject.models()[0].precision().round(atom.bound.nearest());
        sum < bound
            || (sum == bound && !atom.strict)
            || (is_fixed() && Number::from(nearest()).rational() == sum)
    };
    if formula.holds(&holds) { Ok(()) } else { Err(format!("{witness:?} is no violation")) }
}

impl Trial<'_> {
    /// How far the property was proved, if it was.
    pub fn proof(&self) -> Option<Rigor> {
        match self.outcome {
            Outcome::Verdict(Verdict::Unsat(rigor)) => Some(*rigor),
            Outcome::Certified | Outcome::Uncertified(_) => Some(Rigor::Exact),
            _ => None,
        }
    }
}
