//! A query in the form that the searches share.

use std::sync::Arc;

use taut_bounds::{Ascent, Goal, Propagation, Propagator, System};
use taut_certificate::Page;
use taut_core::kernel::LANES;
use taut_core::{Answer, Query, Search};

use crate::Trail;

/// Why a query cannot be decided when its numbers are too large.
pub(crate) const OVERFLOW: &str = "the bounds overflow 64-bit floats";

pub(crate) struct Problem<'a> {
    pub query: &'a Query<'a>,
    pub search: &'a Search<'a>,
    pub trail: &'a Trail<'a>,
    /// The network on the whole region. Its outputs are the excesses of the open disjuncts'
    /// inequalities: an unsafe run makes all those of one disjunct at most zero.
    pub system: Arc<System>,
    /// The disjuncts that one pass of propagation did not refute.
    pub open: Vec<Goal>,
}

impl<'a> Problem<'a> {
    pub fn new(query: &'a Query, search: &'a Search, trail: &'a Trail) -> Self {
        let mut propagator = Propagator::new(Propagation::Symbolic, search.deadline);
        let (sides, mut names) = (query.region.hull(), trail.names.iter());
        propagator.write_to(trail.page);
        let mut system =
            propagator.compile(query.graph, sides, |propagator, system, node, mut layer| {
                if let Some(names) = names.next() {
                    layer.names.clone_from(names);
                }
                match query.bounds.of(node) {
                    Some(known) => layer.ranges.copy_from_slice(known),
                    None => propagator.bound_layer(system, &mut layer),
                }
                system.place(&layer)
            });
        let (mut open, excesses) =
            system.numbered_goals(sides, query.disjuncts, |at| trail.goal(at), &mut propagator);
        system.set_outputs(excesses);
        if !open.is_empty() {
            match system.folded(system.sides(), None) {
                Some(folded) => system = folded,
                None => open.clear(),
            }
        }
        Self { query, search, trail, system: Arc::new(system), open }
    }

    /// Runs the system on the point that each lane's bound suggests, and offers the most violating
    /// one as a candidate. `goals` has an entry for each lane that is still open.
    pub fn probe(
        &self,
        ascent: &mut Ascent,
        system: &System,
        goals: &[Option<&Goal>; LANES],
        mean: bool,
    ) -> Result<(), Answer> {
        let outputs = ascent.probe(system, mean);
        let excess = |lane: usize, goal: &Goal| {
            outputs[goal.rows.clone()].iter().map(|values| values[lane]).fold(f64::MIN, f64::max)
        };
        let hits = goals
            .iter()
            .enumerate()
            .filter_map(|(lane, goal)| Some((excess(lane, (*goal)?), lane)));
        match hits.filter(|hit| hit.0 <= 0.0).min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, lane)) => self.offer(ascent.probed(system, lane)),
            None => Ok(()),
        }
    }

    /// What a certificate calls some of the open goals.
    pub fn goals(&self, goals: impl IntoIterator<Item = usize>) -> impl Iterator<Item = u32> {
        goals.into_iter().map(|goal| self.trail.goal(self.open[goal].disjunct))
    }

    /// Records that the search that has written to `page` is the one that proves the query.
    pub fn conclude(&self, page: Page) {
        self.trail.page.delegate(self.goals(0..self.open.len()), page);
    }

    /// Ends the search with `input` if the caller accepts it.
    pub fn offer(&self, input: Vec<f64>) -> Result<(), Answer> {
        if (self.search.accepts)(&input) { Err(Answer::Candidate(input)) } else { Ok(()) }
    }
}

/// About the processor cycles of one pass of an [`Ascent`] through `system`.
pub(crate) fn pass_cost(system: &System) -> u64 {
    (system.cost() + 8 * system.values().len() + 40 * system.neurons().len() + 1000) as u64
}
