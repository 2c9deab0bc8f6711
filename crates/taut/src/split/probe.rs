//! Measuring how hard a piece is, and where to cut it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use rayon::prelude::*;
use taut_bounds::{Propagation, Propagator, System};
use taut_core::{Answer, Backend, Deadline, Formula, Graph, Interval, Query, Search, Variable};
use taut_io::{Role, parse_specification};

use super::SplitError;
use super::text::{Piece, Text};
use crate::{Abstraction, Options, Problem, Sip};

/// How many options are probed, of those that have boxes of their own.
const SAMPLE: usize = 4;
/// How many inputs are tried for a cut: the widest. With no more than these, the search would
/// bisect them itself, so a cut costs little.
const CANDIDATES: usize = 12;
/// With more, a cut repeats the search in both halves unless it closes this share of the gap.
const LEAST_GAIN: f64 = 0.1;

/// What a probe found, scaled from its sample to the whole piece.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Measure {
    /// The domains that it bounded.
    pub domains: f64,
    /// The boxes that the bounds left open, and those that the search did not finish either.
    pub searched: f64,
    pub unfinished: f64,
    /// What the first bounds lack for a proof, in the hardest box.
    pub gap: f64,
    /// Whether more than one layer has unstable neurons.
    pub is_deep: bool,
}

pub(super) struct Prober<'a> {
    pub text: &'a Text<'a>,
    pub models: Arc<Vec<Graph>>,
}

impl Prober<'_> {
    /// Bounds `piece`, and searches each of its boxes for at most `limit`.
    pub fn measure(&self, piece: &Piece, limit: Duration) -> Result<Measure, SplitError> {
        let (count, mut sample) = (piece.options.len(), vec![piece.clone()]);
        let mut scale = 1.0;
        if self.text.has_boxes() && count > SAMPLE {
            let nth = |nth| piece.options.start + (2 * nth + 1) * count / (2 * SAMPLE);
            let single = |at| Piece { options: at..at + 1, ..piece.clone() };
            sample = (0..SAMPLE).map(nth).map(single).collect();
            scale = count as f64 / SAMPLE as f64;
        }
        let backend = Brief { limit, ..Brief::default() };
        let options =
            Options { abstraction: Abstraction::Lossless, attack: false, ..Options::default() };
        self.problem(&sample)?.verify(&backend, &options)?;
        let found = backend.measure.into_inner().expect("no holder panics");
        let [domains, searched, unfinished] =
            [options.counts.domains() as f64, found.searched, found.unfinished]
                .map(|count| count * scale);
        Ok(Measure { domains, searched, unfinished, ..found })
    }

    /// The halves of `piece` along the input that narrows its `gap` most, if that pays.
    pub fn bisect(&self, piece: &Piece, gap: f64) -> Result<Option<[Piece; 2]>, SplitError> {
        let problem = self.problem(std::slice::from_ref(piece))?;
        let mut sides = Vec::from_iter(hull(&problem.specification().property.formula));
        sides.retain(|side| middle(side.1).is_some());
        sides.sort_by(|a, b| b.1.width().total_cmp(&a.1.width()));
        let has_few_inputs = sides.len() <= CANDIDATES;
        sides.truncate(CANDIDATES);
        let cuts = sides.into_iter().filter_map(|(input, side)| {
            let name = input_name(&problem, input);
            Some((piece.cuts_of(&name), piece.bisected(&name, middle(side)?)))
        });
        let try_out = |(earlier, halves): (usize, [Piece; 2])| {
            let gap = |half| Ok::<_, SplitError>(self.measure(half, Duration::ZERO)?.gap);
            Ok((gap(&halves[0])?.midpoint(gap(&halves[1])?), earlier, halves))
        };
        let tried: Result<Vec<_>, SplitError> =
            Vec::from_iter(cuts).into_par_iter().map(try_out).collect();
        let mut tried = tried?;
        tried.sort_by(|a, b| a.0.total_cmp(&b.0));
        let chosen = match tried.first() {
            Some(best) if best.0 < (1.0 - LEAST_GAIN) * gap => tried.into_iter().next(),
            // Where no cut helps at once, the least harmful is a thin slice of the same input
            // again and again. Taking the inputs in turn shrinks the box.
            _ => tried.into_iter().filter(|_| has_few_inputs).min_by_key(|cut| cut.1),
        };
        Ok(chosen.map(|cut| cut.2))
    }

    fn problem(&self, pieces: &[Piece]) -> Result<Problem, SplitError> {
        let specification = parse_specification(&self.text.of(pieces))?;
        Ok(Problem::sharing(specification, Arc::clone(&self.models))?)
    }
}

/// The `sip` backend, giving up on a box after `limit` and on all after a few times that.
#[derive(Default)]
struct Brief {
    limit: Duration,
    deadline: OnceLock<Deadline>,
    measure: Mutex<Measure>,
}

impl Backend for Brief {
    fn name(&self) -> String {
        Sip.name()
    }

    fn solve(&self, query: &Query, search: &Search) -> Answer {
        let (gap, is_deep) = first_look(query, search);
        let all = || Deadline::after(self.limit.saturating_mul(SAMPLE as u32));
        let deadline = &self.deadline.get_or_init(all).child(Some(self.limit));
        let answer =
            (!deadline.expired()).then(|| Sip.solve(query, &Search { deadline, ..*search }));
        let answer = answer.filter(|answer| *answer != Answer::Stopped);
        let mut measure = self.measure.lock().expect("no holder panics");
        measure.gap = measure.gap.max(gap);
        measure.is_deep |= is_deep;
        measure.searched += 1.0;
        measure.unfinished += f64::from(answer.is_none());
        answer.unwrap_or_else(|| Answer::Unknown("the probe is over".into()))
    }
}

/// What one pass of propagation lacks for a proof, summed over the disjuncts, and whether the
/// network is deep.
fn first_look(query: &Query, search: &Search) -> (f64, bool) {
    let mut propagator = Propagator::new(Propagation::Symbolic, search.deadline);
    let sides = query.region.hull();
    let system = System::compile(query.graph, sides, |system, node, mut layer| {
        match query.bounds.of(node) {
            Some(known) => layer.ranges.copy_from_slice(known),
            None => propagator.bound_layer(system, &mut layer),
        }
        system.place(&layer)
    });
    let (open, _) = system.goals(sides, query.disjuncts, &mut propagator);
    let depth = system.layers().iter().filter(|layer| !layer.neurons.is_empty()).count();
    (open.iter().map(|goal| -goal.bound).sum(), depth > 1)
}

/// About the range that `formula` leaves each input that it bounds. It only guides the cuts.
fn hull(formula: &Formula) -> BTreeMap<usize, Interval> {
    match formula {
        Formula::Atom(atom) => {
            let [(Variable::Input(input), factor)] = &atom.terms[..] else {
                return BTreeMap::new();
            };
            let end = atom.bound.nearest() / factor.nearest();
            let side = match factor.nearest() > 0.0 {
                true => Interval { upper: end, ..Interval::ALL },
                false => Interval { lower: end, ..Interval::ALL },
            };
            BTreeMap::from([(*input, side)])
        }
        Formula::And(parts) => {
            let mut all = BTreeMap::new();
            for (input, side) in parts.iter().flat_map(hull) {
                all.entry(input).and_modify(|it| *it = side.intersect(*it)).or_insert(side);
            }
            all
        }
        Formula::Or(parts) => {
            let either = |a: BTreeMap<_, Interval>, b: BTreeMap<_, _>| {
                a.into_iter().filter_map(|(at, side)| Some((at, side.hull(*b.get(&at)?)))).collect()
            };
            parts.iter().map(hull).reduce(either).unwrap_or_default()
        }
    }
}

/// A short number near the centre of `side` and strictly inside it. It is a float32, so that each
/// half holds a number of the model's type and a witness never has to leave its part.
fn middle(side: Interval) -> Option<f32> {
    let step = (side.width() / 64.0).log2().floor().exp2();
    let at = ((side.centre() / step).round() * step) as f32 + 0.0;
    (side.lower < at.into() && f64::from(at) < side.upper).then_some(at)
}

fn input_name(problem: &Problem, input: usize) -> String {
    let mut tensors = problem.specification().networks.iter().flat_map(|it| &it.tensors);
    match tensors.find(|tensor| tensor.role == Role::Input && tensor.range().contains(&input)) {
        Some(tensor) => tensor.element_name(input - tensor.start),
        None => format!("X_{input}"),
    }
}
