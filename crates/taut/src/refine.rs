//! The path of one case: bound, abstract, solve, replay, refine.

use std::time::Duration;

use taut_abstract::{Abstractor, Reduced, Start, Strategy};
use taut_attack::{Attack, Target};
use taut_core::{Answer, Backend, Case, Deadline, Graph, Query, Rigor, Search, Verdict};

use crate::referee::Referee;
use crate::{Abstraction, Options, Report};

/// From this many neurons on, a short attack costs less than the bounds and goes before them.
const ATTACK_FIRST_FROM: usize = 1000;
const ATTACK_STEPS: usize = 10;

/// The time that a backend gets on a merged or linearised network. It doubles whenever it runs out.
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
    let mut report = Report::new(graph, backend);
    let start = strategy(options, backend);
    let verdict = refine_until_decided(graph, case, start, backend, &search, &referee, &mut report);
    report.verdict = match (referee.firm(), referee.thin(), verdict) {
        (Some(witness), ..) => Verdict::Sat(witness),
        (_, Some(witness), Some(Verdict::Unknown(_) | Verdict::TimedOut)) => Verdict::Sat(witness),
        (.., verdict) => verdict.expect("the loop ends without a verdict only on a witness"),
    };
    report
}

/// The coarsest start that `options` allow and that pays for `backend`.
fn strategy(options: &Options, backend: &dyn Backend) -> Strategy {
    match (options.abstraction, backend.first_neurons()) {
        (Abstraction::Auto, Some(kept)) => Strategy { kept, ..Start::Linearised.into() },
        (Abstraction::Auto, None) => Start::Shared.into(),
        (Abstraction::Inn, _) => Strategy { merging: options.merging, ..Start::Merged.into() },
        (Abstraction::Lossless, _) => Start::Lossless.into(),
        (Abstraction::None, _) => Start::Original.into(),
    }
}

/// Returns `None` once the referee holds a witness.
fn refine_until_decided(
    graph: &Graph,
    case: &Case,
    start: Strategy,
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
    if !attacks_first && !abstractor.aim().is_empty() && attack(graph, case, None, search) {
        return None;
    }
    let (mut slice, mut rigor) = (FIRST_SLICE, Rigor::Exact);
    loop {
        let disjuncts = &abstractor.aim();
        if disjuncts.is_empty() {
            return Some(Verdict::Unsat(rigor));
        } else if search.deadline.expired() {
            return Some(Verdict::TimedOut);
        }
        let Some(Reduced { graph: reduced, bounds, is_lossy }) = abstractor.reduced() else {
            return Some(Verdict::Unknown("the bounds overflow 64-bit floats".into()));
        };
        report.abstract_neurons = reduced.neurons();
        let query = Query { graph: &reduced, region: &case.region, disjuncts, bounds: &bounds };
        let deadline = &search.deadline.child(abstractor.is_coarse().then_some(slice));
        // On a lossy abstraction a spurious candidate is welcome too: it shows what to refine.
        let accepts = &|input: &[f64]| is_lossy || referee.confirms(input);
        let answer = backend.solve(&query, &Search { deadline, accepts, ..*search });
        let (spurious, reason) = match answer {
            Answer::Proved(found) => {
                rigor = rigor.min(found);
                abstractor.settle();
                continue;
            }
            Answer::Candidate(input) if referee.firm().is_some() || referee.confirms(&input) => {
                return None;
            }
            Answer::Candidate(input) if attack(graph, case, Some(&input), search) => return None,
            Answer::Candidate(input) => {
                (Some(input), "the backend's counterexample does not replay".into())
            }
            Answer::Unknown(reason) => (None, reason),
            Answer::Stopped if search.deadline.expired() => return Some(Verdict::TimedOut),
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
