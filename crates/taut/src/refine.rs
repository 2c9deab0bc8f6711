//! The path of one case: bound, abstract, solve, replay, refine.

use std::ops::Range;
use std::time::{Duration, Instant};

use taut_abstract::{Abstractor, Reduced, Start, Strategy, is_redundant};
use taut_attack::{Attack, Campaign, Target};
use taut_certificate::Page;
use taut_core::{Answer, Backend, Case, Deadline, Graph, Query, Rigor, Search, Verdict};
use taut_sip::{Sip, Trail};

use crate::referee::Referee;
use crate::{Abstraction, Options, Report, Round};

/// From this many neurons on, a short attack costs less than the bounds and goes before them.
const ATTACK_FIRST_FROM: usize = 1000;
const ATTACK_STEPS: usize = 10;

/// With at most this many inputs, the bounds cost no more than a few steps. That first attack then
/// only samples.
const FEW_INPUTS: usize = 16;

/// Where bounds overflow, or seldom prove anything because activations jump, a long attack runs.
const LONG_ATTACK_STEPS: usize = 4000;

/// The most candidates of the coarsest abstraction that seed an attack.
const SUSPECTS: usize = 10;

/// The time that a backend gets on a coarse abstraction. It doubles whenever it runs out. Sharing
/// alone is refined by a cheap step, so that gets less.
const FIRST_SLICE: Duration = Duration::from_secs(1);
const FIRST_SLICE_IF_SHARED: Duration = Duration::from_millis(50);

/// Open domains may take one part in this many of the memory budget.
const MEMORY_SHARE: u64 = 8;

/// Decides `case`, or stops at `deadline`. The evidence for a proof goes to `page`.
///
/// Witnesses are replayed on the whole `model`. Exact arithmetic needs only `graph`, the part of it
/// that the case depends on.
pub(crate) fn verify_case(
    [model, graph]: [&Graph; 2],
    case: &Case,
    backend: &dyn Backend,
    options: &Options,
    deadline: &Deadline,
    page: Page,
) -> Report {
    let referee = Referee::new(model, case, &options.counts);
    let search = Search {
        deadline,
        threads: rayon::current_num_threads(),
        memory: options.memory.map_or(usize::MAX, |bytes| (bytes / MEMORY_SHARE) as usize),
        seed: options.seed,
        attack: options.attack,
        accepts: &|input| referee.confirms(input),
        counts: &options.counts,
    };
    let mut report = Report::new(model, backend, options);
    let run = Run { graph, case, backend, search, referee: &referee };
    let (strategy, floats) = (strategy(options, backend, page), report.arithmetic.floats());
    // An allowance for rounding slows the search and makes false candidates. So it comes second.
    let exact_page = if floats.is_some() { Page::default() } else { page };
    let mut verdict = run.decide(strategy, exact_page, &mut report);
    if floats.is_some() && matches!(verdict, Some(Verdict::Unsat(_))) {
        // Outside `graph` a value may overflow, and then spoils even what multiplies it by zero.
        let run = Run { graph: model, ..run };
        verdict = run.decide(Strategy { floats, ..strategy }, page, &mut report);
        if let Some(Verdict::Unknown(reason)) = &mut verdict {
            let floats = report.arithmetic;
            *reason = format!(
                "the property holds in exact arithmetic, but the worst rounding that {floats} \
                 allows could not be ruled out"
            );
        }
    }
    report.verdict = match (referee.firm(), referee.thin(), verdict) {
        (Some(witness), ..) => Verdict::Sat(witness),
        (_, Some(witness), Some(Verdict::Unknown(_) | Verdict::TimedOut)) => Verdict::Sat(witness),
        (.., verdict) => verdict.expect("the loop ends without a verdict only on a witness"),
    };
    report
}

/// The coarsest start that `options` allow and that pays for `backend`.
/// A certificate has no steps for merging.
fn strategy(options: &Options, backend: &dyn Backend, page: Page) -> Strategy {
    match (options.abstraction, backend.first_neurons()) {
        (Abstraction::Inn, _) if page.is_kept() => Start::Shared.into(),
        (Abstraction::Auto, Some(kept)) => Strategy { kept, ..Start::Linearised.into() },
        (Abstraction::Auto, None) => Start::Shared.into(),
        (Abstraction::Inn, _) => Strategy { merging: options.merging, ..Start::Merged.into() },
        (Abstraction::Lossless, _) => Start::Lossless.into(),
        (Abstraction::None, _) => Start::Original.into(),
    }
}

/// What the loop works on.
struct Run<'a> {
    graph: &'a Graph,
    case: &'a Case,
    backend: &'a dyn Backend,
    search: Search<'a>,
    referee: &'a Referee<'a>,
}

impl<'a> Run<'a> {
    /// Returns `None` once the referee holds a witness.
    fn decide(&self, strategy: Strategy, page: Page<'a>, report: &mut Report) -> Option<Verdict> {
        let Self { graph, search, .. } = self;
        let mut abstractor = self.bound_and_attack(strategy, page, report)?;
        let mut slice =
            if strategy.start == Start::Shared { FIRST_SLICE_IF_SHARED } else { FIRST_SLICE };
        let mut rigor = Rigor::Exact;
        loop {
            if !abstractor.is_open() {
                return Some(Verdict::Unsat(rigor));
            } else if search.deadline.expired() {
                return Some(Verdict::TimedOut);
            }
            let Some(reduced) = abstractor.reduced() else {
                if abstractor.refine(None) {
                    report.refinements += 1;
                    continue;
                }
                let overflow = Verdict::Unknown("the bounds overflow 64-bit floats".into());
                return (!self.attack_at_length()).then_some(overflow);
            };
            let (spurious, reason) = match self.solve(&abstractor, reduced, slice, report) {
                Answer::Proved(found) => {
                    rigor = rigor.min(found);
                    abstractor.settle();
                    continue;
                }
                Answer::Candidate(input) if self.leads_to_witness(&input) => return None,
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
            if !abstractor.refine(spurious.as_deref().filter(|input| input.len() == graph.inputs()))
            {
                return Some(Verdict::Unknown(reason));
            }
            report.refinements += 1;
        }
    }

    /// Hands the current abstraction to the backend, for at most `slice` if that is a coarse one.
    fn solve(
        &self,
        abstractor: &Abstractor,
        reduced: Reduced,
        slice: Duration,
        report: &mut Report,
    ) -> Answer {
        let Reduced { graph, bounds, is_lossy, bound, names } = reduced;
        let (region, disjuncts) = (abstractor.region(), &abstractor.aim());
        let query = Query { graph: &graph, region, disjuncts, bounds: &bounds };
        let limit = abstractor.is_coarse().then_some(slice);
        let deadline = &self.search.deadline.slice(limit, self.search.threads);
        // On a lossy abstraction a spurious candidate is welcome too: it shows what to refine.
        let accepts = &|input: &[f64]| {
            is_lossy
                || self.referee.confirms(input)
                || (input.len() == graph.inputs() && abstractor.may_round_into_a_violation(input))
        };
        let (search, (page, goals)) =
            (Search { deadline, accepts, ..self.search }, abstractor.trail());
        let start = Instant::now();
        let answer = match page.is_kept() {
            true => Sip::prove(&query, &search, &Trail { page, names, goals }),
            false => self.backend.solve(&query, &search),
        };
        let (neurons, seconds) = (graph.neurons(), start.elapsed().as_secs_f64());
        report.abstract_neurons = neurons;
        report.rounds.push(Round { neurons, bound, seconds });
        answer
    }

    /// The first abstraction, or `None` if a quick attack has found a witness.
    fn bound_and_attack(
        &self,
        strategy: Strategy,
        page: Page<'a>,
        report: &mut Report,
    ) -> Option<Abstractor<'a>> {
        let Self { graph, case, search, referee, .. } = *self;
        let attack_all = || self.attack(0..case.disjuncts.len(), None);
        let is_large = graph.neurons() >= ATTACK_FIRST_FROM;
        // A redundant network is left to later attacks: it is many times smaller once it is shared.
        let shrinks =
            || strategy.start != Start::Original && is_redundant(graph, case.region.hull());
        let glance = || {
            let mut attack = Attack::new(graph, &case.disjuncts, search.seed);
            let steps = if graph.inputs() <= FEW_INPUTS { 0 } else { ATTACK_STEPS };
            attack.glance(&self.target(0..case.disjuncts.len(), None), steps, &search).is_some()
        };
        if referee.confirms_a_landmark() || (is_large && search.attack && !shrinks() && glance()) {
            return None;
        }
        if graph.has_steps() && self.attack_at_length() {
            return None;
        }
        let abstractor = Abstractor::recording(graph, case, strategy, search.deadline, page);
        search.counts.add_domains(1);
        report.abstract_neurons = abstractor.neurons();
        let attack_from = |(disjunct, input)| self.attack(disjunct..disjunct + 1, Some(input));
        let is_violated = (!is_large && abstractor.is_open() && attack_all())
            || abstractor.suspects().take(SUSPECTS).any(attack_from);
        (!is_violated).then_some(abstractor)
    }

    /// Whether a backend's candidate is a witness, or an attack from there finds one.
    fn leads_to_witness(&self, input: &[f64]) -> bool {
        self.referee.firm().is_some()
            || self.referee.confirms(input)
            || self.attack(0..self.case.disjuncts.len(), Some(input))
    }

    /// Whether one short attack on the original network finds a witness.
    fn attack(&self, disjuncts: Range<usize>, start: Option<&[f64]>) -> bool {
        let Self { graph, case, search, .. } = self;
        search.attack && {
            let mut attack = Attack::new(graph, &case.disjuncts, search.seed);
            attack.descend(&self.target(disjuncts, start), ATTACK_STEPS, search).is_some()
        }
    }

    /// Whether a long attack on the original network finds a witness.
    fn attack_at_length(&self) -> bool {
        let Self { graph, case, search, .. } = self;
        let mut campaign =
            Campaign::new(graph, &case.disjuncts, self.target(0..case.disjuncts.len(), None));
        search.attack && campaign.catch_up(LONG_ATTACK_STEPS, None, search).is_some()
    }

    fn target(&self, disjuncts: Range<usize>, start: Option<&[f64]>) -> Target {
        Target {
            sides: self.case.region.hull().to_vec(),
            disjuncts: disjuncts.collect(),
            start: start.filter(|input| input.len() == self.graph.inputs()).map(<[f64]>::to_vec),
        }
    }
}
