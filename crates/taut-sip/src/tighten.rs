//! Tighter ranges for the neurons of a deep network, by treating each end as a query of its own.
//!
//! A tighter range never loosens a later bound, so tuning each end by itself, layer after layer,
//! reaches what tuning them all jointly would.

use rayon::prelude::*;
use taut_bounds::relaxation::Shape;
use taut_bounds::{Multipliers, Pending, System};
use taut_core::kernel::{LANES, Lanes};
use taut_core::{Interval, Search};

use crate::branch::{Brancher, Effort, PARENTS, Part, Workbench};
use crate::problem::pass_cost;

const AT_THE_ROOT: Effort = Effort { steps: 10, rate: 0.5, tests: 1 };
const IN_THE_TREE: Effort = Effort { steps: 5, rate: 0.2, tests: 1 };

/// About the processor cycles of [`tighten`]. On average a sweep covers half of the system.
pub(crate) fn cost(system: &System, splits: usize) -> u64 {
    let passes = |effort: Effort| 2 * effort.steps + 1;
    let per_batch = passes(AT_THE_ROOT) + 2 * splits * passes(IN_THE_TREE);
    pass_cost(system) / 2 * (system.neurons().len() * per_batch / PARENTS) as u64
}

/// The system with tighter ranges, or `None` if it has no run. Each end of each neuron gets tuned
/// lines and a tree of up to `splits` splits of earlier neurons.
pub(crate) fn tighten(
    system: &System,
    splits: usize,
    search: &Search,
    spent: &mut u64,
) -> Option<System> {
    let tighter = system.rebuild(system.sides(), |system, _, mut layer, image| {
        let open: Vec<usize> =
            (0..layer.kinds.len()).filter(|&index| layer.stable(index).is_none()).collect();
        if system.neurons().first().is_some_and(|first| first.variable < layer.rows.columns().end) {
            let found: Vec<_> = (open.par_chunks(PARENTS))
                .map_init(Workbench::default, |bench, chosen| {
                    bound(system, &layer.select(chosen), splits, bench, search)
                })
                .collect();
            for (chosen, (ranges, work)) in open.chunks(PARENTS).zip(found) {
                chosen.iter().zip(ranges).for_each(|(&index, range)| layer.ranges[index] = range);
                *spent += work;
            }
        }
        system.add_layer(&layer, |_| false, image);
        (!layer.ranges.iter().any(|range| range.is_empty())).then_some(())
    })?;
    tighter.folded(tighter.sides(), None)
}

/// The search for a lower bound on one neuron's argument or on its negation.
struct Tree {
    /// The parts that cover all runs, the lowest bound last.
    parts: Vec<Part>,
    splits_left: usize,
}

/// The ranges of up to [`PARENTS`] neurons, and the processor cycles spent.
fn bound(
    system: &System,
    layer: &Pending,
    splits: usize,
    bench: &mut Workbench,
    search: &Search,
) -> (Vec<Interval>, u64) {
    if search.deadline.expired() {
        return (layer.ranges.clone(), 0);
    }
    // Row 2 i is neuron i's argument and row 2 i + 1 its negation.
    let (rows, ends) = (layer.rows.both_signs(), 2 * layer.ranges.len());
    let never: Lanes = [f64::INFINITY; LANES];
    bench.ascent.reset(system);
    let mut brancher = Brancher {
        bench,
        system,
        rows: &rows,
        deadline: search.deadline,
        effort: AT_THE_ROOT,
        spent: 0,
    };
    let start = |end: usize| Multipliers { mix: vec![(end, 1.0)], ..Multipliers::default() };
    let bounds = brancher.start(&Vec::from_iter((0..ends).map(start)), &never);
    let tree =
        |end: usize| Tree { parts: vec![brancher.part(end, bounds[end])], splits_left: splits };
    let mut trees: Vec<Tree> = (0..ends).map(tree).collect();
    let range = |trees: &[Tree], neuron: usize| {
        let least =
            |end: usize| trees[end].parts.last().map_or(f64::NEG_INFINITY, |part| part.bound);
        layer.ranges[neuron].intersect(Interval::new(least(2 * neuron), -least(2 * neuron + 1)))
    };
    brancher.effort = IN_THE_TREE;
    while !search.deadline.expired() {
        let can_grow = |&end: &usize| {
            let is_stable = layer.kinds[end / 2].stable(range(&trees, end / 2)).is_some();
            !is_stable
                && trees[end].splits_left > 0
                && trees[end].parts.last().is_some_and(|part| !part.candidates.is_empty())
        };
        let mut open: Vec<usize> = (0..ends).filter(can_grow).collect();
        open.sort_by_key(|&end| std::cmp::Reverse(trees[end].splits_left));
        open.truncate(PARENTS);
        if open.is_empty() {
            break;
        }
        let parents: Vec<Part> = open.iter().filter_map(|&end| trees[end].parts.pop()).collect();
        let bounds = brancher.split(&Vec::from_iter(&parents), &never);
        for (lane, &bound) in bounds.iter().enumerate().take(2 * open.len()) {
            let tree = &mut trees[open[lane / 2]];
            let at = tree.parts.partition_point(|part| part.bound > bound);
            tree.parts.insert(at, brancher.part(lane, bound));
            tree.splits_left -= lane % 2;
        }
    }
    ((0..ends / 2).map(|neuron| range(&trees, neuron)).collect(), brancher.spent)
}
