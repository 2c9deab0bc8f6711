//! Telling whether a candidate is owed to the allowance for a float run's rounding.

use taut_bounds::{Propagation, Propagator, with_rounding};
use taut_core::{Graph, Interval};

use super::Abstractor;

impl Abstractor<'_> {
    /// Whether the allowance for a float run's rounding may lead `input` into the unsafe set.
    pub fn may_round_into_a_violation(&self, input: &[f64]) -> bool {
        self.part.strategy.floats.is_some()
            && !self.graph.is_exact()
            && self.is_open_at(&self.graph, input)
    }

    /// Whether the allowance would not do that to `spurious`, if the part were small enough.
    pub(super) fn is_rounding_to_blame(&self, spurious: Option<&[f64]>) -> bool {
        let (Some(floats), Some(input)) = (self.part.strategy.floats, spurious) else {
            return false;
        };
        self.part.can_halve_for_rounding(&self.system) && {
            let boxes = [&point(input)[..], self.case.region.hull()];
            !self.is_open_at(&with_rounding(self.model, boxes, floats, &self.deadline), input)
        }
    }

    /// Whether bounds on the runs of `graph` from `input` leave a disjunct open.
    fn is_open_at(&self, graph: &Graph, input: &[f64]) -> bool {
        let (point, disjuncts) = (point(input), self.disjuncts(&self.goals));
        let mut propagator = Propagator::new(Propagation::Symbolic, &self.deadline);
        let (system, _) = propagator.bound_graph(graph, &point);
        !system.goals(&point, &disjuncts, &mut propagator).0.is_empty()
    }
}

fn point(input: &[f64]) -> Vec<Interval> {
    input.iter().copied().map(Interval::point).collect()
}
