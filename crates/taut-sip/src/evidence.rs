//! What the searches find, as parts of a certificate. Nothing here bears on a verdict.

use taut_bounds::evidence::{layer_slopes, multipliers, narrowings};
use taut_bounds::relaxation::Shape;
use taut_bounds::{Ascent, Budget, Choice, Goal, Pending, Policy, Split, Sweep, System};
use taut_certificate::{Argument, Branch, Multipliers, Name, Page, Plane, Step, Tightening};
use taut_core::Interval;
use taut_core::kernel::{LANES, Lanes, lanes};

use crate::program::Dual;

/// Where the proof of a query goes, and what the certificate calls the query's parts.
#[derive(Clone, Default)]
pub struct Trail<'a> {
    /// A node that knows the query's region and bounds, and has its disjuncts open.
    pub page: Page<'a>,
    /// For each activation node, the names of its neurons. Empty for the model as it was read.
    pub names: Vec<Vec<Name>>,
    /// The number of each disjunct.
    pub goals: Vec<u32>,
}

impl Trail<'_> {
    pub(crate) fn goal(&self, disjunct: usize) -> u32 {
        self.goals.get(disjunct).copied().unwrap_or_default()
    }

    /// What `planes`, whose mixes name rows of the system's outputs, say of `goal`.
    pub(crate) fn argument(&self, goal: &Goal, mut planes: Vec<Plane>) -> Argument {
        for entry in planes.iter_mut().flat_map(|plane| &mut plane.mix) {
            entry.0 -= goal.rows.start as u32;
        }
        Argument { goal: self.goal(goal.disjunct), planes }
    }

    /// The step with that argument alone.
    pub(crate) fn step(&self, goal: &Goal, planes: Vec<Plane>) -> Step {
        Step::Assume(vec![self.argument(goal, planes)])
    }
}

/// The last bound of `lane`.
pub(crate) fn plane(ascent: &Ascent, system: &System, lane: usize) -> Plane {
    let used = ascent.mix(lane).iter().filter(|entry| entry.1 > 0.0);
    Plane {
        mix: used.map(|&(row, weight)| (row as u32, weight)).collect(),
        multipliers: ascent.multipliers(system, lane),
        narrowings: Vec::new(),
    }
}

/// The same with what its `budget` has narrowed, if anything.
pub(crate) fn narrowing_plane(
    ascent: &Ascent,
    system: &System,
    lane: usize,
    budget: &Budget,
) -> Option<Plane> {
    let narrowings = Some(narrowings(system, budget)).filter(|layers| !layers.is_empty())?;
    Some(Plane { narrowings, ..plane(ascent, system, lane) })
}

/// The `dual` of a domain's linear program as a plane over the domain's own `system`. The program
/// was on the system `flat`, whose neurons have these `origins`, with outputs for these `ends`.
pub(crate) fn unflattened(
    (system, splits): (&System, &[Split]),
    goal: &Goal,
    (flat, origins, ends): (&System, &[usize], &[(usize, f64)]),
    dual: &Dual,
) -> Plane {
    let neuron = |it: &taut_bounds::Neuron| Unfolding { range: it.range, own: None, shift: 0.0 };
    let mut policy = Unfold(system.neurons().iter().map(neuron).collect());
    splits.iter().for_each(|split| policy.0[split.neuron].range = split.range);
    for (neuron, &origin) in flat.neurons().iter().zip(origins) {
        policy.0[origin].own = Some(dual.mu[neuron.variable]);
    }
    let (mix, of_ends) = dual.mix.split_at(goal.rows.len());
    for (&(neuron, sign), weight) in ends.iter().zip(of_ends) {
        policy.0[neuron].shift += sign * weight;
    }
    let (mut sweep, factors) =
        (Sweep::default(), Vec::from_iter(mix.iter().map(|it| [*it; LANES])));
    // Splits can contradict each other in layers that the goal does not read.
    sweep.run_through(system, system.outputs(), goal.rows.start, &factors, &mut policy);
    Plane {
        mix: (goal.rows.start as u32..).zip(mix.iter().copied()).collect(),
        multipliers: multipliers(system, &sweep, 0, |_| true),
        narrowings: Vec::new(),
    }
}

struct Unfolding {
    range: Interval,
    /// Its multiplier in the program, unless it was folded there.
    own: Option<f64>,
    /// What the outputs for its ends add.
    shift: f64,
}

struct Unfold(Vec<Unfolding>);

impl Policy for Unfold {
    fn choose(&mut self, shape: impl Shape, index: usize, _: Interval, lambda: &Lanes) -> Choice {
        let Unfolding { range, own, shift } = self.0[index];
        let slope = shape.stable(range).unwrap_or(0.0);
        let mu = lanes(|k| own.unwrap_or(lambda[k] * slope) + shift);
        Choice::Own { mu, lower: [range.lower; LANES], upper: [range.upper; LANES] }
    }
}

/// A tree that grows by splitting its leaves in any order.
#[derive(Default)]
pub(crate) struct Sapling(Vec<Bud>);

/// A leaf of a [`Sapling`].
pub(crate) struct Twig(usize);

enum Bud {
    Leaf(Multipliers),
    /// The position of the lower half. The upper one follows it.
    Split(Name, usize),
}

impl Sapling {
    /// A tree of one leaf. Without a plane it stays empty.
    pub fn new(plane: Option<Plane>) -> (Self, Twig) {
        (Self(plane.map(|plane| Bud::Leaf(plane.multipliers)).into_iter().collect()), Twig(0))
    }

    /// Splits a leaf. A half without a plane of its own gets the leaf's.
    pub fn split(&mut self, Twig(at): Twig, name: Name, planes: [Option<Plane>; 2]) -> [Twig; 2] {
        let first = self.0.len();
        if let Some(bud) = self.0.get_mut(at)
            && let Bud::Leaf(old) = std::mem::replace(bud, Bud::Split(name, first))
        {
            let own = |plane: Option<Plane>| plane.map_or_else(|| old.clone(), |it| it.multipliers);
            self.0.extend(planes.map(own).map(Bud::Leaf));
        }
        [Twig(first), Twig(first + 1)]
    }

    fn in_prefix_order(mut self) -> Vec<Branch> {
        let (mut branches, mut waiting) = (Vec::new(), vec![0]);
        while let Some(bud) = waiting.pop().and_then(|at| self.0.get_mut(at)) {
            branches.push(match bud {
                Bud::Leaf(multipliers) => Branch::Leaf(std::mem::take(multipliers)),
                Bud::Split(name, first) => {
                    waiting.extend([*first + 1, *first]);
                    Branch::Split(*name)
                }
            });
        }
        branches
    }
}

/// How `trees` have brought neuron `index` of `layer` from the range `old` to its present one.
pub(crate) fn tightening(
    layer: &Pending,
    index: usize,
    old: Interval,
    [lower, upper]: [Sapling; 2],
) -> Option<Tightening> {
    let new = layer.ranges[index];
    // Of a stable neuron, only the end that makes it so is ever used.
    let is_stable =
        layer.stable(index).is_some() && layer.constant(index).is_none() && !new.is_empty();
    let tree = |sapling: Sapling, has_moved: bool, decides: bool| match has_moved
        && (decides || !is_stable)
    {
        true => sapling.in_prefix_order(),
        false => Vec::new(),
    };
    let trees = [
        tree(lower, new.lower > old.lower, new.lower >= 0.0),
        tree(upper, new.upper < old.upper, new.upper <= 0.0),
    ];
    (new != old).then(|| Tightening {
        name: layer.name(index),
        trees,
        slopes: layer_slopes(layer, index),
    })
}
