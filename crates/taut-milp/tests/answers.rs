//! The backend on queries whose answers are known.

#[path = "../../taut-encode/tests/support/mod.rs"]
mod support;

use support::Truth;
use taut_core::{Activation, Answer, KnownBounds, Rigor};
use taut_milp::Milp;

#[test]
fn chosen_queries() {
    for (name, problem, truth) in support::problems() {
        for tighten in [false, true] {
            let answer = problem.solve(&Milp { tighten });
            let fits = matches!(
                (truth, &answer),
                (Truth::Violated, Answer::Candidate(_))
                    | (Truth::Holds | Truth::BarelyHolds, Answer::Proved(Rigor::Tolerance))
                    | (Truth::BarelyHolds | Truth::ViolatedInReals, Answer::Unknown(_))
            );
            assert!(fits, "{name}, tighten {tighten}: {answer:?}, but {truth:?}");
        }
    }
}

#[test]
fn random_queries() {
    support::check_random_queries(&Milp::default(), 0..200);
}

#[test]
fn random_queries_with_tightening() {
    support::check_random_queries(&Milp { tighten: true }, 200..300);
}

#[test]
fn a_smooth_activation_is_named() {
    let (_, mut problem, _) = support::problems().remove(0);
    problem.graph.push_activation(problem.graph.output(), Activation::Tanh);
    problem.bounds = support::interval_bounds(&problem.graph, &problem.case.region);
    let answer = problem.solve(&Milp::default());
    assert!(matches!(answer, Answer::Unknown(reason) if reason.starts_with("Tanh is not")));
}

#[test]
fn missing_bounds_are_named() {
    let (_, mut problem, _) = support::problems().remove(0);
    problem.bounds = KnownBounds::default();
    let reason = "the activations of node 2 have no finite bounds";
    assert_eq!(problem.solve(&Milp::default()), Answer::Unknown(reason.to_owned()));
}
