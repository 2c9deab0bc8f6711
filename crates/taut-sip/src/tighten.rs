//! Tighter ranges for the neurons of a deep network, by treating each end as a query of its own.

use rayon::prelude::*;
use taut_bounds::{Multipliers, Pending, Rows, System};
use taut_core::kernel::{LANES, lanes};
use taut_core::{Interval, Search};

use crate::branch::{Brancher, Effort, PARENTS, Part, Workbench};
use crate::{trace, tune};

/// The system with tighter ranges, or `None` if it has no run. Level 0 tunes the lines for each
/// end of each neuron; every further level also splits earlier neurons, each time more of them.
pub(crate) fn tighten(
    system: &System,
    level: u32,
    search: &Search,
    spent: &mut u64,
) -> Option<System> {
    let splits = if level == 0 {
        0
    } else {
        (tune!("SPLITS", 4.0) * tune!("GROW", 4.0).powi(level as i32 - 1)) as usize
    };
    let tighter = system.rebuild(system.sides(), |system, _, mut layer, image| {
        let open: Vec<usize> =
            (0..layer.kinds.len()).filter(|&index| layer.stable(index).is_none()).collect();
        if system.neurons().first().is_some_and(|first| first.variable < layer.rows.columns().end) {
            let found: Vec<_> = (open.par_chunks(PARENTS / 2))
                .map_init(Workbench::default, |bench, chosen| {
                    bound(system, &layer.select(chosen), splits, bench, search)
                })
                .collect();
            for (chosen, (ranges, work)) in open.chunks(PARENTS / 2).zip(found) {
                chosen.iter().zip(ranges).for_each(|(&index, range)| layer.ranges[index] = range);
                *spent += work;
            }
        }
        trace!(
            "  layer: {} -> {} open, mean width {:.3}",
            open.len(),
            open.iter().filter(|&&i| layer.stable(i).is_none()).count(),
            open.iter().map(|&i| layer.ranges[i].width()).sum::<f64>() / open.len() as f64
        );
        system.add_layer(&layer, |_| false, image);
        (!layer.ranges.iter().any(|range| range.is_empty())).then_some(())
    })?;
    tighter.folded(tighter.sides(), None)
}

/// The ranges of a few neurons, and the processor cycles spent. Each end gets a tree of its own.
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
    let ends = 2 * layer.ranges.len();
    let rows: Rows = layer.rows.both_signs();
    let known = |end: usize| [layer.ranges[end / 2].lower, -layer.ranges[end / 2].upper][end % 2];
    // An end is tight enough once it has passed the kink.
    let enough = |end: usize| {
        if matches!(layer.kinds[end / 2], taut_core::Activation::Relu { .. }) {
            0.0
        } else {
            f64::INFINITY
        }
    };
    bench.ascent.reset(system);
    let effort = Effort {
        steps: tune!("TRSTEPS", 12.0) as usize,
        rate: tune!("TRRATE", 0.5),
        tests: tune!("TTESTS", 1.0) as usize,
    };
    let mut brancher =
        Brancher { bench, system, rows: &rows, deadline: search.deadline, effort, spent: 0 };
    let starts: Vec<_> = (0..ends)
        .map(|end| Multipliers { mix: vec![(end, 1.0)], ..Multipliers::default() })
        .collect();
    let bounds = brancher.start(&starts, &lanes(|k| if k < ends { enough(k) } else { 0.0 }));
    let mut least: Vec<f64> = bounds[..ends].to_vec();
    if splits > 0 {
        let mut trees: Vec<Vec<Part>> =
            (0..ends).map(|end| vec![brancher.part(end, bounds[end])]).collect();
        brancher.effort =
            Effort { steps: tune!("TBSTEPS", 5.0) as usize, rate: tune!("TBRATE", 0.2), ..effort };
        for _ in 0..splits {
            let is_open =
                |end: usize| least[end] <= enough(end) && least[end ^ 1] <= enough(end ^ 1);
            let open: Vec<usize> = (0..ends)
                .filter(|&end| {
                    is_open(end)
                        && trees[end].last().is_some_and(|part| !part.candidates.is_empty())
                })
                .collect();
            if open.is_empty() || search.deadline.expired() {
                break;
            }
            let parents: Vec<Part> = open.iter().filter_map(|&end| trees[end].pop()).collect();
            let goals = lanes(|k| open.get(k / 2).map_or(0.0, |&end| enough(end)));
            let bounds = brancher.split(&Vec::from_iter(&parents), &goals);
            for (lane, &bound) in bounds.iter().enumerate().take(LANES.min(2 * open.len())) {
                let tree = &mut trees[open[lane / 2]];
                tree.insert(
                    tree.partition_point(|part| part.bound > bound),
                    brancher.part(lane, bound),
                );
                least[open[lane / 2]] = tree[tree.len() - 1].bound;
            }
        }
    }
    let end = |end: usize| least[end].max(known(end));
    ((0..ends / 2).map(|at| Interval::new(end(2 * at), -end(2 * at + 1))).collect(), brancher.spent)
}
