//! The ranges of a network's outputs on a property's inputs.

use rayon::prelude::*;
use taut_bounds::{Propagation, Propagator};
use taut_core::{Deadline, Graph, Interval, Property};

use crate::error::{Error, cases_of};

/// Sound ranges for the outputs of `graph` over all boxes of `property`. Empty if no box holds an
/// input.
pub fn output_ranges(
    graph: &Graph,
    property: &Property,
    method: Propagation,
) -> Result<Vec<Interval>, Error> {
    let (_, cases) = cases_of(graph, property)?;
    let on_box = |index| {
        let Some(case) = cases.get(index)? else { return Ok(Vec::new()) };
        let mut propagator = Propagator::new(method, &Deadline::default());
        let (system, _) = propagator.bound_graph(graph, case.region.hull());
        let ranges = propagator.ranges(&system, system.outputs());
        Ok(match graph.head() {
            Some(head) => head.ranges(&ranges),
            None => ranges,
        })
    };
    (0..cases.count()).into_par_iter().map(on_box).try_reduce(Vec::new, |a, b| {
        let (mut all, other) = if a.is_empty() { (b, a) } else { (a, b) };
        all.iter_mut().zip(other).for_each(|(range, other)| *range = range.hull(other));
        Ok(all)
    })
}
