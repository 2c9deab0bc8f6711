//! One neuron in place of several whose arguments are proportional.
//!
//! A ReLU of slope `a` has `f(c z) = c f(z)` for `c > 0`, and `f(-z) = f(z) - (1 + a) z`. If an
//! argument is `c z + δ` with a small `δ`, its value moves by at most `max(1, |a|) * |δ|`, which
//! goes into an interval bias.

use taut_bounds::rounding::round_up;
use taut_bounds::{Image, Pending, Propagation, Propagator, System};
use taut_certificate::{Copying, Page, Step};
use taut_core::{Activation, Deadline, Graph, Interval, KnownBounds, NodeId, Op};

use crate::copies::{Comparer, Copycat, slope_of};
use crate::surroundings::{leftovers, local_rows};

/// The largest `δ`, as a share of the row's mass, that counts as rounding. Rescaling a row of
/// `float32` weights leaves about a tenth of this.
const ROUNDING: f64 = 5e-7;

/// The largest `δ` as a share of the width of the argument's range.
const MOST_OF_RANGE: f64 = 0.02;

/// A layer is mostly stable if fewer than one neuron in this many is not.
const MOSTLY_STABLE: usize = 16;

/// Fewer near copies in a layer than this may be chance, and are not worth a refinement.
const FEWEST_NEAR: usize = 6;

/// Radii below this share of a row's mass are not worth a second comparison.
const NEGLIGIBLE: f64 = 1e-10;

/// Compiles `graph` on the box `sides`, with stable neurons folded and proportional ones shared.
/// With `near`, layers that are mostly near copies are shared too. Returns whether any was.
pub(crate) fn compile(
    graph: &Graph,
    sides: &[Interval],
    near: bool,
    propagator: &mut Propagator,
    page: Page,
) -> (System, bool) {
    let bounds = KnownBounds::default();
    let mut sharer = Sharer { graph, sides, near, page, bounds, is_lossy: false };
    let system = propagator.compile(graph, sides, |propagator, system, node, layer| {
        sharer.place(system, node, layer, propagator)
    });
    (system, sharer.is_lossy)
}

/// Whether the first layer of `graph` is dense and largely copies, so that sharing will shrink it
/// much. This is far quicker to tell than to bound the network, which for a convolution it is not.
pub fn is_redundant(graph: &Graph, sides: &[Interval]) -> bool {
    let first = graph.nodes().find_map(|(node, op)| match op {
        Op::Activation { kinds, .. } => Some((node, kinds)),
        _ => None,
    });
    let is_dense = |op: &Op| matches!(op, Op::Affine(it) if it.matrix.as_dense().is_some());
    let first = first.filter(|(node, _)| graph.nodes().take(node.index()).any(|it| is_dense(it.1)));
    first.is_some_and(|(node, kinds)| {
        local_rows(graph, node, sides, &KnownBounds::default()).is_some_and(|local| {
            are_many(&Comparer::new(local.outputs(), local.values()).find(kinds), kinds.len())
        })
    })
}

fn are_many(copies: &[Option<Copycat>], among: usize) -> bool {
    3 * copies.iter().flatten().count() >= among
}

struct Sharer<'a> {
    graph: &'a Graph,
    sides: &'a [Interval],
    near: bool,
    page: Page<'a>,
    /// The ranges of all neurons so far, copies included.
    bounds: KnownBounds,
    is_lossy: bool,
}

impl Sharer<'_> {
    /// Bounds and adds the distinct neurons of `layer`, and returns the values of all.
    fn place(
        &mut self,
        system: &mut System,
        node: NodeId,
        mut layer: Pending,
        propagator: &mut Propagator,
    ) -> Image {
        Propagator::new(Propagation::Interval, &Deadline::default())
            .bound_layer(system, &mut layer);
        let copies = self.copies(system, node, &layer);
        if copies.iter().all(Option::is_none) {
            propagator.bound_layer(system, &mut layer);
            let values = system.place(&layer);
            self.bounds.set(node, layer.ranges);
            return values;
        }
        // Where the readers take a leader and its mirror image in amounts that cancel, as in
        // `relu(z) - relu(-z)`, no neuron is needed: both values may leave out the leader's.
        let mut leftovers = leftovers(self.graph, node, &copies);
        leftovers.iter_mut().for_each(|share| *share = share.filter(|share| *share <= ROUNDING));
        let is_needed = |&index: &usize| copies[index].is_none() && leftovers[index].is_none();
        let chosen = Vec::from_iter((0..copies.len()).filter(is_needed));
        let mut mirrored: Vec<usize> =
            copies.iter().flatten().filter(|c| c.factor < 0.0).map(|c| c.leader).collect();
        mirrored.sort_unstable();
        mirrored.dedup();

        let mut distinct = layer.select(&chosen);
        propagator.bound_layer(system, &mut distinct);
        self.page.write(|| sharing(&layer, &copies));
        let mut values = system.place(&distinct);
        values.append(&layer.rows.select(&mirrored).into());
        let mass = layer.rows.mass();
        let range = |index: usize| match chosen.binary_search(&index) {
            Ok(at) => distinct.ranges[at],
            Err(_) => Interval::new(-mass[index], mass[index]),
        };
        let ranges = copies.iter().enumerate().map(|(index, copy)| match *copy {
            Some(copy) => range(index).intersect(range_of(copy, range(copy.leader))),
            None => range(index),
        });
        self.bounds.set(node, ranges.collect());

        values.mix(copies.iter().enumerate().map(|(index, copy)| {
            let own = |leader, factor| {
                Vec::from_iter(chosen.binary_search(&leader).map(|at| (at, factor)))
            };
            let slope = slope_of(layer.kinds[index]).unwrap_or(1.0);
            let radius = |change: f64| round_up(change * slope.abs().max(1.0), 2);
            let Some(Copycat { leader, factor, residual, .. }) = *copy else {
                let radius = leftovers[index].map_or(0.0, |share| radius(share * mass[index]));
                return (own(index, 1.0), radius);
            };
            let mut terms = own(leader, factor.abs());
            if factor < 0.0 {
                let argument = chosen.len() + mirrored.partition_point(|&other| other < leader);
                terms.extend([(argument, factor), (argument, factor * slope)]);
            }
            (terms, radius(residual))
        }))
    }

    fn copies(&mut self, system: &System, node: NodeId, layer: &Pending) -> Vec<Option<Copycat>> {
        let mut comparer = Comparer::new(&layer.rows, system.values());
        // Where nearly all neurons are stable, folding does more for those than sharing would.
        let unstable = (0..layer.kinds.len()).filter(|&row| layer.stable(row).is_none()).count();
        let mut kinds = layer.kinds.clone();
        if unstable * MOSTLY_STABLE < kinds.len() {
            for row in (0..kinds.len()).filter(|&row| layer.stable(row).is_some()) {
                kinds[row] = Activation::IDENTITY;
            }
        }
        let open = kinds.iter().filter(|kind| slope_of(**kind).is_some()).count();
        if open < 2 {
            return vec![None; kinds.len()];
        }
        let mut copies = comparer.find(&kinds);
        // A copy and its leader inherit the same errors, but their radii add up, and would do so
        // again in every layer. The graph's own rows have no such radii.
        let inherits = |(row, copy): (usize, &Option<Copycat>)| {
            copy.is_some_and(|copy| comparer.inherited(row, copy) > NEGLIGIBLE)
        };
        if copies.iter().enumerate().any(inherits)
            && let Some(local) = local_rows(self.graph, node, self.sides, &self.bounds)
        {
            let mut comparer = Comparer::new(local.outputs(), local.values());
            for (row, copy) in copies.iter_mut().enumerate() {
                let Some(copy) = copy else { continue };
                let again = comparer.compare(copy.leader, row, copy.factor);
                if again.residual < copy.residual {
                    *copy = again;
                }
            }
        }
        // On a narrow box all rows are nearly constant, which does not make them alike.
        for (copy, range) in copies.iter_mut().zip(&layer.ranges) {
            *copy = copy.filter(|copy| copy.residual <= MOST_OF_RANGE * range.width());
        }
        let is_near = |copy: &Copycat| copy.share > ROUNDING;
        let near = copies.iter().flatten().filter(|copy| is_near(copy)).count();
        if self.near && near >= FEWEST_NEAR && are_many(&copies, open) {
            self.is_lossy = true;
        } else {
            copies.iter_mut().for_each(|copy| *copy = copy.filter(|copy| !is_near(copy)));
        }
        copies
    }
}

/// The step of a certificate for `copies`. A checker finds the residuals by itself.
fn sharing(layer: &Pending, copies: &[Option<Copycat>]) -> Step {
    let copying = |(index, copy): (usize, &Option<Copycat>)| {
        let Copycat { leader, factor, .. } = (*copy)?;
        Some(Copying { name: layer.name(index), leader: layer.name(leader), factor })
    };
    Step::Share(copies.iter().enumerate().filter_map(copying).collect())
}

/// The range of the argument of `copy`, given that of its leader.
fn range_of(copy: Copycat, leader: Interval) -> Interval {
    let end = |end: f64| Interval::point(copy.factor * end).widened();
    let scaled = end(leader.lower).hull(end(leader.upper));
    Interval::new(scaled.lower - copy.residual, scaled.upper + copy.residual).widened()
}
