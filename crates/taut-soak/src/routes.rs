//! Running taut on a query: as a user does, or blind to witnesses.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};
use taut::{
    Abstraction, Answer, Backend, Case, Cases, Deadline, Graph, Options, Problem, Rigor, Search,
    Verdict,
};
use taut_abstract::{Abstractor, Start, Strategy};

use crate::query::{Query, Subject};
use crate::setup::{Setup, Solver};

/// A search is stopped once it has bounded this many domains, which a busy machine does not change.
const MOST_DOMAINS: u64 = 1500;

/// How often the domains are counted.
const POLL: Duration = Duration::from_millis(2);

/// The limit on work that counts no domains.
const LONGEST: Duration = Duration::from_millis(500);

/// The candidates that a blind native search has refused before it may stop. Meanwhile it has to
/// keep a violated domain open.
const REFUSALS: usize = 40;

/// How a trial ended.
#[derive(Clone, Debug)]
pub enum Outcome {
    Verdict(Verdict),
    /// A proof whose certificate is valid.
    Certified,
    /// A proof whose certificate was rejected, for this reason.
    Uncertified(String),
    /// A blind search ended at a candidate.
    Candidate,
    /// A panic, or the refusal of a valid query.
    Error(String),
}

/// The thread pools of one worker.
pub struct Runner([ThreadPool; 2]);

impl Runner {
    pub fn new() -> Self {
        let pool = |threads| ThreadPoolBuilder::new().num_threads(threads).build();
        Self([1, 2].map(|threads| pool(threads).expect("a thread can be started")))
    }

    pub fn decide(&self, query: &Query, setup: &Setup) -> Outcome {
        let options = &Options {
            abstraction: setup.abstraction,
            merging: setup.merging,
            seed: setup.merging.seed,
            arithmetic: Some(setup.covers_floats.then(|| query.subject.precision()).into()),
            attack: false,
            deadline: Deadline::after(setup.hurry.unwrap_or(LONGEST)),
            ..Options::default()
        };
        let (sender, receiver) = channel();
        self.0[setup.threads - 1].in_place_scope(|scope| {
            scope.spawn(move |_| {
                let outcome = catch_unwind(AssertUnwindSafe(|| run(query, setup, options)));
                let outcome = outcome.unwrap_or_else(|_| Err("a panic".into()));
                sender.send(outcome.unwrap_or_else(Outcome::Error)).expect("the worker waits");
            });
            loop {
                match receiver.recv_timeout(POLL) {
                    Ok(outcome) => return outcome,
                    Err(RecvTimeoutError::Disconnected) => unreachable!("an outcome is sent"),
                    Err(_) if options.counts.domains() > MOST_DOMAINS => options.deadline.cancel(),
                    Err(_) => {}
                }
            }
        })
    }
}

fn run(query: &Query, setup: &Setup, options: &Options) -> Result<Outcome, String> {
    let backend = &*setup.solver.backend();
    if setup.certifies
        && let Some(outcome) = certify(&query.subject, options)
    {
        return outcome;
    }
    let report = match &query.subject {
        Subject::Several(problem) => problem.verify(backend, options).map_err(|it| it.to_string()),
        Subject::Single(graph, property) if !setup.is_blind => {
            taut::verify(graph, property, backend, options).map_err(|it| it.to_string())
        }
        Subject::Single(graph, property) => {
            let (graph, mut rigor) = (&graph.with_head_spelt_out(), Rigor::Exact);
            let cases = Cases::new(property).map_err(|it| it.to_string())?;
            for index in 0..cases.count() {
                let Some(case) = cases.get(index).map_err(|it| it.to_string())? else { continue };
                match solve_blindly(graph, &case, backend, setup, options) {
                    Answer::Proved(found) => rigor = rigor.min(found),
                    Answer::Candidate(_) => return Ok(Outcome::Candidate),
                    Answer::Unknown(why) => return Ok(Outcome::Verdict(Verdict::Unknown(why))),
                    Answer::Stopped => return Ok(Outcome::Verdict(Verdict::TimedOut)),
                }
            }
            return Ok(Outcome::Verdict(Verdict::Unsat(rigor)));
        }
    };
    Ok(Outcome::Verdict(report?.verdict))
}

/// Decides with a certificate, which must be valid if the verdict is a proof. `None` if there
/// can be no certificate.
fn certify(subject: &Subject, options: &Options) -> Option<Result<Outcome, String>> {
    let problem = match subject.clone() {
        Subject::Single(graph, property) => Problem::new(property.into(), vec![graph]).ok()?,
        Subject::Several(problem) => problem,
    };
    let mut bytes = Vec::new();
    let verdict = problem.prove(options, &mut bytes).ok()?.report.verdict;
    Some(match (problem.check(&bytes, options.arithmetic, &Deadline::default()).ok()?, verdict) {
        (Ok(_), Verdict::Sat(witness)) => Err(format!("a valid certificate beside {witness:?}")),
        (Ok(_), _) => Ok(Outcome::Certified),
        (Err(why), Verdict::Unsat(_)) => Ok(Outcome::Uncertified(why.to_string())),
        (Err(_), verdict) => Ok(Outcome::Verdict(verdict)),
    })
}

/// Refines the abstraction until it is proved or loses nothing. No candidate is replayed, so each
/// abstraction on the way has to stay unproved if the case is violated.
fn solve_blindly(
    graph: &Graph,
    case: &Case,
    backend: &dyn Backend,
    setup: &Setup,
    Options { deadline, counts, seed, arithmetic, .. }: &Options,
) -> Answer {
    let start = match setup.abstraction {
        // The loop linearises only for solvers, and only networks larger than they get here.
        Abstraction::Auto if seed.is_multiple_of(2) => Start::Linearised,
        Abstraction::Auto => Start::Shared,
        Abstraction::Inn => Start::Merged,
        Abstraction::Lossless => Start::Lossless,
        Abstraction::None => Start::Original,
    };
    let floats = arithmetic.and_then(|arithmetic| arithmetic.floats());
    let strategy = Strategy { start, kept: 1, merging: setup.merging, floats };
    let (mut abstractor, mut rigor) =
        (Abstractor::new(graph, case, strategy, deadline), Rigor::Exact);
    while abstractor.is_open() {
        let Some(reduced) = abstractor.reduced() else {
            return Answer::Unknown("the bounds overflow".into());
        };
        let (offers, is_patient) =
            (AtomicUsize::new(0), setup.solver == Solver::Sip && !reduced.is_lossy);
        let accepts = &|_: &[f64]| !is_patient || offers.fetch_add(1, Relaxed) >= REFUSALS;
        let (region, disjuncts) = (abstractor.region(), &abstractor.aim());
        let query =
            taut::Query { graph: &reduced.graph, region, disjuncts, bounds: &reduced.bounds };
        let threads = setup.threads;
        let search = Search {
            deadline,
            threads,
            memory: usize::MAX,
            seed: *seed,
            attack: false,
            accepts,
            counts,
        };
        match backend.solve(&query, &search) {
            Answer::Proved(found) => {
                rigor = rigor.min(found);
                abstractor.settle();
            }
            Answer::Candidate(input) if reduced.is_lossy && abstractor.refine(Some(&input)) => {}
            Answer::Unknown(_) if reduced.is_lossy && abstractor.refine(None) => {}
            answer => return answer,
        }
    }
    Answer::Proved(rigor)
}
