//! The backend on queries whose answers are known.

#![cfg(feature = "z3")]

#[path = "../../taut-encode/tests/support/mod.rs"]
mod support;

use support::Truth;
use taut_core::{Answer, Rigor};
use taut_smt::Smt;

#[test]
fn chosen_queries() {
    let only_exact = Answer::Unknown("violated in exact arithmetic only".to_owned());
    for (name, problem, truth) in support::problems() {
        let answer = problem.solve(&Smt);
        let fits = match truth {
            Truth::Violated => matches!(answer, Answer::Candidate(_)),
            Truth::Holds | Truth::BarelyHolds => answer == Answer::Proved(Rigor::Exact),
            Truth::ViolatedInReals => answer == only_exact,
        };
        assert!(fits, "{name}: {answer:?}, but {truth:?}");
    }
}

#[test]
fn random_queries() {
    support::check_random_queries(&Smt, 0..80);
}
