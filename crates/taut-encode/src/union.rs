//! The cases of a property as one query, so that a file holds the network once.

use taut_core::{Atom, Interval, KnownBounds, Limit, Query, Region, Variable};

/// Calls `use_it` on a query that is satisfiable iff one of `queries` is, or on `None` if there
/// are none. All of them must have the same graph.
pub fn with_union<T>(queries: &[Query], use_it: impl FnOnce(Option<&Query>) -> T) -> T {
    let [first, _, ..] = queries else {
        return use_it(queries.first());
    };
    let graph = first.graph;
    let sides = hull(queries.iter().map(|query| query.region.hull()));
    let mut bounds = KnownBounds::default();
    for (node, _) in graph.nodes() {
        let known: Option<Vec<_>> = queries.iter().map(|query| query.bounds.of(node)).collect();
        bounds.set(node, hull(known.into_iter().flatten()));
    }
    let mut disjuncts = Vec::new();
    for query in queries {
        let inside = inside(query.region, &sides);
        disjuncts.extend(query.disjuncts.iter().map(|atoms| [&inside[..], atoms].concat()));
    }
    let region = Region::new(&sides);
    use_it(Some(&Query { graph, region: &region, disjuncts: &disjuncts, bounds: &bounds }))
}

fn hull<'a>(mut boxes: impl Iterator<Item = &'a [Interval]>) -> Vec<Interval> {
    let mut sides = boxes.next().unwrap_or_default().to_vec();
    for other in boxes {
        sides.iter_mut().zip(other).for_each(|(side, other)| *side = side.hull(*other));
    }
    sides
}

/// The inequalities that cut `region` out of the box with these `sides`.
fn inside(region: &Region, sides: &[Interval]) -> Vec<Atom> {
    let mut atoms = Vec::new();
    for (index, ([lower, upper], side)) in region.limits().iter().zip(sides).enumerate() {
        for (Limit { value, strict }, end, sign) in
            [(lower, side.lower, -1.0), (upper, side.upper, 1.0)]
        {
            if *strict || *value != end.into() {
                let terms = vec![(Variable::Input(index), sign.into())];
                atoms.push(Atom { terms, bound: value * &sign.into(), strict: *strict });
            }
        }
    }
    atoms
}
