//! A query on a smaller network, for any verifier.

use taut_abstract::{Abstractor, Merging};
use taut_core::{Atom, Case, Formula, Graph, Interval, Property, Region, Variable};

use crate::error::{Error, cases_of};

/// An ordinary network that abstracts `graph` on the inputs of `property`, and that property for
/// it. If the new property holds, so does the old; a counterexample may be spurious.
///
/// The abstraction's free choices are further inputs, which the new property keeps in `[-1, 1]`.
pub fn reduce(
    graph: &Graph,
    property: &Property,
    merging: Merging,
) -> Result<(Graph, Property), Error> {
    let (graph, cases) = cases_of(graph, property)?;
    let graph = &*graph;
    let (mut sides, mut disjuncts) = (None::<Vec<Interval>>, Vec::new());
    for index in 0..cases.count() {
        let Some(case) = cases.get(index)? else { continue };
        let hull = sides.get_or_insert_with(|| case.region.hull().to_vec());
        hull.iter_mut().zip(case.region.hull()).for_each(|(hull, side)| *hull = hull.hull(*side));
        disjuncts.extend(case.disjuncts);
    }
    let case = Case { region: Region::new(&sides.ok_or(Error::EmptyRegion)?), disjuncts };
    let mut reduced = Abstractor::standalone(graph, &case, merging).ok_or(Error::Overflow)?;
    if let Some(head) = graph.head() {
        reduced.set_head(head);
    }
    let limit = |input: usize, sign: f64| {
        let terms = vec![(Variable::Input(input), sign.into())];
        Formula::Atom(Atom { terms, bound: 1.0.into(), strict: false })
    };
    let limits =
        (graph.inputs()..reduced.inputs()).flat_map(|at| [limit(at, -1.0), limit(at, 1.0)]);
    let formula = Formula::And(limits.chain([property.formula.clone()]).collect());
    let property = Property { inputs: reduced.inputs(), outputs: property.outputs, formula };
    Ok((reduced, property))
}
