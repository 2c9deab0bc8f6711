//! Bounds as steps of a certificate.
//!
//! A checker sweeps the network as it was read. Folding is exact, so with the same slopes and
//! multipliers its sweeps come to the same bounds, up to rounding. Every change of a range must
//! therefore be written down, together with the slopes that later sweeps take from it.

use taut_certificate::{Argument, Bounding, Multipliers, Narrowing, Plane, Slopes, Step};
use taut_core::{Activation, Interval};

use crate::compile::is_narrow;
use crate::policy::least_area;
use crate::relaxation::Shape;
use crate::{Budget, Pending, Sweep, System};

/// A checker allows for more rounding, as it folds nothing. So a proof for it clears each inequality
/// by this share of its size.
pub(crate) const ROOM_IN_A_GOAL: f64 = 1e-10;

/// The same for each sum of the network, which counts where large terms cancel later on.
pub(crate) const ROOM_IN_A_SUM: f64 = 2e-13;

/// The slopes that a sweep takes for a neuron on `range`.
fn slopes(kind: Activation, range: Interval) -> Slopes {
    kind.stable(range).map_or_else(|| least_area(kind, range), |slope| [slope; 2])
}

/// The same for neuron `index` of a layer that is about to be added, where constants vanish.
pub fn layer_slopes(layer: &Pending, index: usize) -> Slopes {
    match layer.constant(index) {
        Some(_) => [0.0; 2],
        None => slopes(layer.kinds[index], layer.ranges[index]),
    }
}

/// The step for a layer of a graph: intervals for all, and sweeps for `swept`.
pub(crate) fn first_bound(system: &System, layer: &Pending, swept: &[usize]) -> Step {
    let (folds, is_deep) = (is_narrow(layer), layer.rows.columns().end > system.sides().len());
    let mut is_swept = vec![false; layer.kinds.len()];
    swept.iter().for_each(|&index| is_swept[index] = true);
    let others = (0..layer.kinds.len()).filter(|&index| !is_swept[index]);
    let entry = |index: usize| Bounding {
        name: layer.name(index),
        is_near: true,
        is_far: is_deep && is_swept[index],
        is_folded: folds && layer.stable(index).is_some() && layer.is_foldable(index),
        slopes: layer_slopes(layer, index),
    };
    Step::Bound(swept.iter().copied().chain(others).map(entry).collect())
}

/// The step for a layer that has been swept again.
pub(crate) fn later_bound(layer: &Pending, swept: &[usize]) -> Step {
    let entry = |&index: &usize| Bounding {
        name: layer.name(index),
        is_near: false,
        is_far: true,
        is_folded: false,
        slopes: layer_slopes(layer, index),
    };
    Step::Bound(swept.iter().map(entry).collect())
}

/// The step for disjuncts that a sweep of one of their inequalities refutes.
pub(crate) fn refutations(refuted: &[(usize, usize)], numbering: impl Fn(usize) -> u32) -> Step {
    let argument = |&(disjunct, atom): &(usize, usize)| Argument {
        goal: numbering(disjunct),
        planes: vec![Plane { mix: vec![(atom as u32, 1.0)], ..Plane::default() }],
    };
    Step::Assume(refuted.iter().map(argument).collect())
}

/// The multipliers of `lane` in the last run of `sweep`, but for neurons with no coefficient at all.
pub fn multipliers(
    system: &System,
    sweep: &Sweep,
    lane: usize,
    is_read: impl Fn(usize) -> bool,
) -> Multipliers {
    let all = sweep.coefficients();
    let reached = system.neurons().iter().take_while(|neuron| neuron.variable < all.len());
    let found = reached.map(|neuron| (neuron.name, all[neuron.variable][lane])).enumerate();
    found.filter(|&(index, (_, mu))| mu != 0.0 || is_read(index)).map(|entry| entry.1).collect()
}

/// What a [`Narrower`](crate::Narrower) has done to `budget`, a layer at a time.
pub fn narrowings(system: &System, budget: &Budget) -> Vec<Vec<Narrowing>> {
    let layer = |entry: &(usize, _)| system.row_of(entry.0).0.variables.start;
    let narrowing = |&(index, weights): &(usize, [f64; 2])| {
        let neuron = &system.neurons()[index];
        Narrowing { name: neuron.name, weights, slopes: slopes(neuron.kind, budget.ranges[index]) }
    };
    let layers = budget.weights.chunk_by(|a, b| layer(a) == layer(b));
    layers.map(|layer| layer.iter().map(narrowing).collect()).collect()
}
