//! The path of one case: bound, abstract, solve, replay, refine.

use std::time::Duration;

use taut_abstract::{Abstractor, Start};
use taut_attack::{Attack, Target};
use taut_core::{Answer, Backend, Case, Deadline, Graph, Query, Rigor, Search, Verdict};

use crate::referee::Referee;
use crate::{Abstraction, Options, Report};

/// From this many neurons on, a short attack costs less than the bounds and goes before them.
const ATTACK_FIRST_FROM: usize = 1000;
const ATTACK_STEPS: usize = 10;

/// The time that a backend gets on the first lossy abstraction. Each further one gets twice that
/// of the last one that it did not finish.
const FIRST_SLICE: Duration = Duration::from_millis(250);

/// Decides `case`, or stops at `deadline`.
pub(crate) fn verify_case(
    graph: &Graph,
    case: &Case,
    backend: &dyn Backend,
    options: &Options,
    deadline: &Deadline,
) -> Report {
    let referee = Referee::new(graph, case, &options.counts);
    let search = Search {
        deadline,
        threads: rayon::current_num_threads(),
        seed: options.seed,
        attack: options.attack,
        accepts: &|input| referee.confirms(input),
        counts: &options.counts,
    };
    let start = match options.abstraction {
        Abstraction::Auto => Start::Lossless,
        Abstraction::Inn => Start::Merged,
        Abstraction::None => Start::Original,
    };
    let mut report = Report::new(graph, backend);
    let verdict = refine_until_decided(graph, case, start, backend, &search, &referee, &mut report);
    report.verdict = match (referee.firm(), referee.thin(), verdict) {
        (Some(witness), ..) => Verdict::Sat(witness),
        (_, Some(witness), Some(Verdict::Unknown(_) | Verdict::TimedOut)) => Verdict::Sat(witness),
        (.., verdict) => verdict.expect("the loop ends without a verdict only on a witness"),
    };
    report
}

/// Returns `None` once the referee holds a witness.
fn refine_until_decided(
    graph: &Graph,
    case: &Case,
    start: Start,
    backend: &dyn Backend,
    search: &Search,
    referee: &Referee,
    report: &mut Report,
) -> Option<Verdict> {
    let attacks_first = graph.neurons() >= ATTACK_FIRST_FROM;
    if referee.confirms_a_landmark() || (attacks_first && attack(graph, case, None, search)) {
        return None;
    }
    let mut abstractor = Abstractor::new(graph, case, start, search.deadline);
    search.counts.add_domains(1);
    report.abstract_neurons = abstractor.neurons();
    let disjuncts = abstractor.open_disjuncts();
    if disjuncts.is_empty() {
        return Some(Verdict::Unsat(Rigor::Exact));
    }
    if !attacks_first && attack(graph, case, None, search) {
        return None;
    }
    let mut slice = FIRST_SLICE;
    while !search.deadline.expired() {
        let Some(reduced) = abstractor.reduced() else {
            return Some(Verdict::Unknown("the bounds overflow 64-bit floats".into()));
        };
        report.abstract_neurons = reduced.graph.neurons();
        let query = Query {
            graph: &reduced.graph,
            region: &case.region,
            disjuncts: &disjuncts,
            bounds: &reduced.bounds,
        };
        let deadline = &search.deadline.child(reduced.is_lossy.then_some(slice));
        // On a lossy abstraction a spurious candidate is welcome too: it shows what to refine.
        let accepts = &|input: &[f64]| reduced.is_lossy || referee.confirms(input);
        let (spurious, reason) = match backend
            .solve(&query, &Search { deadline, accepts, ..*search })
        {
            Answer::Proved(rigor) => return Some(Verdict::Unsat(rigor)),
            Answer::Candidate(input) if referee.firm().is_some() || referee.confirms(&input) => {
                return None;
            }
            Answer::Candidate(input) if attack(graph, case, Some(&input), search) => return None,
            Answer::Candidate(input) => {
                (Some(input), "the backend's counterexample does not replay".into())
            }
            Answer::Unknown(reason) => (None, reason),
            Answer::Stopped if search.deadline.expired() => break,
            Answer::Stopped => {
                slice *= 2;
                (None, "the backend stopped".into())
            }
        };
        if !abstractor.refine(spurious.as_deref().filter(|input| input.len() == graph.inputs())) {
            return Some(Verdict::Unknown(reason));
        }
        report.refinements += 1;
    }
    Some(Verdict::TimedOut)
}

/// Whether one short attack on the original network finds a witness.
fn attack(graph: &Graph, case: &Case, start: Option<&[f64]>, search: &Search) -> bool {
    search.attack && {
        let target = Target {
            sides: case.region.hull().to_vec(),
            disjuncts: (0..case.disjuncts.len()).collect(),
            start: start.filter(|input| input.len() == graph.inputs()).map(<[f64]>::to_vec),
        };
        Attack::new(graph, &case.disjuncts, search.seed)
            .descend(&target, ATTACK_STEPS, search)
            .is_some()
    }
}
