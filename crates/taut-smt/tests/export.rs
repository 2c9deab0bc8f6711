//! Z3 reads the exported script, and finds what the exact oracle finds.

#![cfg(feature = "z3")]

#[allow(dead_code)]
#[path = "../../taut-encode/tests/support/mod.rs"]
mod support;

use support::Truth;
use taut_core::Query;
use z3::{SatResult, Solver};

fn is_satisfiable(queries: &[Query]) -> bool {
    let mut script = Vec::new();
    taut_encode::write_smtlib(queries, &mut script).unwrap();
    let solver = Solver::new();
    solver.push();
    solver.from_string(script);
    let result = solver.check();
    assert_ne!(result, SatResult::Unknown);
    result == SatResult::Sat
}

#[test]
fn chosen_queries() {
    for (name, problem, truth) in support::problems() {
        let violated = matches!(truth, Truth::Violated | Truth::ViolatedInReals);
        assert_eq!(is_satisfiable(&[problem.query()]), violated, "{name}");
    }
    assert!(!is_satisfiable(&[]));
}

#[test]
fn random_properties_with_all_their_cases() {
    for seed in 0..60 {
        let (cases, violated) = support::random_cases(seed);
        let queries: Vec<_> = cases.iter().map(support::Problem::query).collect();
        assert_eq!(is_satisfiable(&queries), violated, "seed {seed}");
    }
}
