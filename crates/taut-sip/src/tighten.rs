//! Tighter ranges for the neurons of a deep network, by treating each end as a query of its own.
//!
//! A tighter range never loosens a later bound, so tuning each end by itself, layer after layer,
//! reaches what tuning them all jointly would.

use rayon::prelude::*;
use taut_bounds::relaxation::Shape;
use taut_bounds::{Multipliers, Pending, System};
use taut_certificate::{Page, Step};
use taut_core::kernel::{LANES, Lanes};
use taut_core::{Interval, Search};

use crate::branch::{Brancher, Effort, PARENTS, Part, Workbench};
use crate::evidence::{self, Sapling, Twig};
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
    page: Page,
    spent: &mut u64,
) -> Option<System> {
    let tighter = system.rebuild(system.sides(), |system, _, mut layer, image| {
        let open: Vec<usize> =
            (0..layer.kinds.len()).filter(|&index| layer.stable(index).is_none()).collect();
        if system.neurons().first().is_some_and(|first| first.variable < layer.rows.columns().end) {
            let found: Vec<_> = (open.par_chunks(PARENTS))
                .map_init(Workbench::default, |bench, chosen| {
                    bound(system, &layer.select(chosen), splits, bench, (search, page.is_kept()))
                })
                .collect();
            *spent += found.iter().map(|found| found.1).sum::<u64>();
            let mut steps = Vec::new();
            for (&index, (range, trees)) in open.iter().zip(found.into_iter().flat_map(|it| it.0)) {
                let old = std::mem::replace(&mut layer.ranges[index], range);
                steps.extend(
                    page.is_kept()
                        .then(|| evidence::tightening(&layer, index, old, trees))
                        .flatten(),
                );
            }
            page.write(|| Step::Tighten(steps));
        }
        system.add_layer(&layer, |_| false, image);
        (!layer.ranges.iter().any(|range| range.is_empty())).then_some(())
    })?;
    tighter.folded(tighter.sides(), None)
}

/// The search for a lower bound on one neuron's argument or on its negation.
struct Tree {
    /// The parts that cover all runs, the lowest bound last.
    parts: Vec<(Part, Twig)>,
    splits_left: usize,
    sapling: Sapling,
}

/// The ranges of up to [`PARENTS`] neurons with the trees of their ends, and the processor cycles spent.
fn bound(
    system: &System,
    layer: &Pending,
    splits: usize,
    bench: &mut Workbench,
    (search, keeps_planes): (&Search, bool),
) -> (Vec<(Interval, [Sapling; 2])>, u64) {
    if search.deadline.expired() {
        return (layer.ranges.iter().map(|range| (*range, Default::default())).collect(), 0);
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
        keeps_planes,
        spent: 0,
    };
    let start = |end: usize| Multipliers { mix: vec![(end, 1.0)], ..Multipliers::default() };
    let bounds = brancher.start(&Vec::from_iter((0..ends).map(start)), &never);
    let tree = |end: usize| {
        let (sapling, twig) = Sapling::new(brancher.bench.planes[end][1].take());
        Tree { parts: vec![(brancher.part(end, bounds[end]), twig)], splits_left: splits, sapling }
    };
    let mut trees: Vec<Tree> = (0..ends).map(tree).collect();
    let range = |trees: &[Tree], neuron: usize| {
        let least =
            |end: usize| trees[end].parts.last().map_or(f64::NEG_INFINITY, |(part, _)| part.bound);
        layer.ranges[neuron].intersect(Interval::new(least(2 * neuron), -least(2 * neuron + 1)))
    };
    brancher.effort = IN_THE_TREE;
    while !search.deadline.expired() {
        let can_grow = |&end: &usize| {
            let is_stable = layer.kinds[end / 2].stable(range(&trees, end / 2)).is_some();
            !is_stable
                && trees[end].splits_left > 0
                && trees[end].parts.last().is_some_and(|(part, _)| !part.candidates.is_empty())
        };
        let mut open: Vec<usize> = (0..ends).filter(can_grow).collect();
        open.sort_by_key(|&end| std::cmp::Reverse(trees[end].splits_left));
        open.truncate(PARENTS);
        if open.is_empty() {
            break;
        }
        let parents: Vec<(Part, Twig)> =
            open.iter().filter_map(|&end| trees[end].parts.pop()).collect();
        let (bounds, neurons) =
            brancher.split(&Vec::from_iter(parents.iter().map(|it| &it.0)), &never);
        for (at, (parent, twig)) in parents.into_iter().enumerate() {
            let (tree, lanes) = (&mut trees[open[at]], [2 * at, 2 * at + 1]);
            // A half that has gained nothing keeps the multipliers of its parent.
            let planes = lanes
                .map(|k| brancher.bench.planes[k][1].take().filter(|_| bounds[k] > parent.bound));
            let twigs = tree.sapling.split(twig, system.neurons()[neurons[at]].name, planes);
            for (lane, twig) in lanes.into_iter().zip(twigs) {
                let at = tree.parts.partition_point(|(part, _)| part.bound > bounds[lane]);
                tree.parts.insert(at, (brancher.part(lane, bounds[lane]), twig));
            }
            tree.splits_left -= 1;
        }
    }
    let result = |neuron: usize| {
        (
            range(&trees, neuron),
            [0, 1].map(|end| std::mem::take(&mut trees[2 * neuron + end].sapling)),
        )
    };
    ((0..ends / 2).map(result).collect(), brancher.spent)
}
