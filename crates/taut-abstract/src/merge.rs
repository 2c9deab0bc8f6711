//! Merging a group of neurons into one node with interval weights (INNAbstract).
//!
//! Write the group's arguments over `u = v - lower(v)`, which is never negative. Then each lies
//! between `zˡ = wˡ·u + bˡ` and `zᵘ = wᵘ·u + bᵘ`, where `[wˡ, wᵘ]` and `[bˡ, bᵘ]` are the hulls of
//! the members' weights and biases. For a non-decreasing `f`, each member's value therefore lies
//! in `[f(zˡ), f(zᵘ)]`, and a reader with summed positive and negative weights `P` and `N` gets
//! `[P f(zˡ) - N f(zᵘ), P f(zᵘ) - N f(zˡ)]`.
//!
//! Every member chooses from that range for itself. One shared value would prove members equal.
//!
//! A ReLU of slope `a` is `a z + (1 - a) relu(z)`. Only its plain ReLU is merged, so slopes may be
//! negative and may differ within a group.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use taut_bounds::rounding::{gamma, round_up};
use taut_bounds::{Image, Layer, Neuron, Pending, Propagator, Rows, System};
use taut_core::{Activation, Interval, SparseRows};

use crate::cluster::Profiles;
use crate::select::{Pool, Selector};

/// The rows of a group's members, each with its [`scale`].
pub(crate) type Members = Vec<(usize, f64)>;

/// The activation that a neuron of this kind has in a group.
pub(crate) fn family(kind: Activation) -> Activation {
    if matches!(kind, Activation::Relu { .. }) { Activation::RELU } else { kind }
}

/// The factor that brings a member to a common size before merging. A ReLU commutes with it.
pub(crate) fn scale(neuron: &Neuron) -> f64 {
    match neuron.kind {
        Activation::Relu { .. } => neuron.range.width().recip().clamp(1e-30, 1e30),
        _ => 1.0,
    }
}

/// Groups of the neurons of `layer`. `weights` says what a unit of each neuron is to the property.
pub(crate) fn choose(
    system: &System,
    layer: &Layer,
    weights: &[f64],
    selector: &mut Selector,
) -> Vec<Vec<usize>> {
    let mut groups = Vec::new();
    for kind in [Activation::RELU, Activation::Sigmoid, Activation::Tanh] {
        let is_kin = |&index: &usize| family(system.neurons()[index].kind) == kind;
        let mut neurons = Vec::from_iter(layer.neurons.clone().filter(is_kin));
        // This puts the channels of a convolution at one position side by side.
        let first_read = |index: usize| layer.rows.terms(system.row_of(index).1).next();
        neurons.sort_by_cached_key(|&index| first_read(index).map(|term| term.0));
        let found = selector.groups(&Kin { system, layer, neurons: &neurons, weights });
        groups.extend(found.iter().map(|group| group.iter().map(|&at| neurons[at]).collect()));
    }
    groups
}

/// Neurons of one layer and one family.
struct Kin<'a> {
    system: &'a System,
    layer: &'a Layer,
    neurons: &'a [usize],
    weights: &'a [f64],
}

impl Pool for Kin<'_> {
    const GROUP_COST: usize = 2;

    fn count(&self) -> usize {
        self.neurons.len()
    }

    fn signs(&self) -> Vec<i64> {
        let mut signs = vec![0; self.system.values().len()];
        let readers = self.system.layers().iter().map(|it| &it.rows).chain([self.system.outputs()]);
        for rows in readers.filter(|rows| rows.columns().end > self.layer.variables.start) {
            for (variable, weight) in (0..rows.count()).flat_map(|row| rows.terms(row)) {
                signs[variable] += weight.signum() as i64;
            }
        }
        self.neurons.iter().map(|&index| signs[self.system.neurons()[index].variable]).collect()
    }

    /// The terms of the arguments over `u`, where `u` is in the middle of its range.
    fn profiles(&self, block: Range<usize>) -> Profiles {
        let (Self { system, layer, .. }, block) = (self, &self.neurons[block]);
        let terms = |index: usize| layer.rows.terms(system.row_of(index).1);
        let mut places = BTreeMap::new();
        for (variable, _) in block.iter().flat_map(|&index| terms(index)) {
            let next = places.len();
            places.entry(variable).or_insert(next);
        }
        let scale = |index: usize| scale(&system.neurons()[index]);
        let influences = block.iter().map(|&index| self.weights[index] / scale(index)).collect();
        let mut profiles = Profiles::new(influences, places.len() + 1, 1.0);
        for (at, &index) in block.iter().enumerate() {
            let lowest: f64 =
                terms(index).map(|(v, weight)| weight * system.values()[v].lower).sum();
            let offset = (places.len(), lowest + layer.rows.bias()[system.row_of(index).1]);
            let own = terms(index).map(|(v, w)| (places[&v], w * system.values()[v].width() / 2.0));
            let scale = scale(index);
            profiles
                .set(at, own.chain([offset]).map(|(at, term)| (at, Interval::point(scale * term))));
        }
        profiles
    }

    #[inline(always)]
    fn width(&self, lower: f64, upper: f64) -> f64 {
        upper - lower
    }
}

/// The values of the members of `groups` in turn, each a free choice between its group's two ends.
pub(crate) fn merged(
    system: &mut System,
    layer: &Pending,
    groups: &[Members],
    propagator: &mut Propagator,
) -> Image {
    let rows = hulls(system, &layer.rows, groups);
    let kinds = groups.iter().flat_map(|group| [family(layer.kinds[group[0].0]); 2]).collect();
    let ranges = propagator.ranges(system, &rows);
    let mut parts = Image::default();
    system.add_layer(&Pending::new(rows, kinds, ranges), |_| false, &mut parts);

    let members: Vec<_> = (groups.iter().enumerate())
        .flat_map(|(group, members)| members.iter().map(move |&(row, scale)| (group, row, scale)))
        .collect();
    let half_gap = |&(group, ..): &(usize, _, _)| ([(2 * group, -0.5), (2 * group + 1, 0.5)], 0.0);
    let rows = parts.mix(members.iter().map(half_gap)).rows(system);
    let (kinds, ranges) =
        (vec![Activation::Spread; members.len()], propagator.ranges(system, &rows));
    parts.append(&system.place(&Pending::new(rows, kinds, ranges)));

    let slope =
        |row: usize| if let Activation::Relu { slope } = layer.kinds[row] { slope } else { 0.0 };
    let leaky = Vec::from_iter(members.iter().map(|it| it.1).filter(|&row| slope(row) != 0.0));
    let (kinds, mut argument) = (vec![Activation::IDENTITY; leaky.len()], parts.count());
    system.add_layer(&Pending { kinds, ..layer.select(&leaky) }, |_| false, &mut parts);

    parts.mix(members.iter().enumerate().map(|(at, &(group, row, scale))| {
        let choice = [(2 * group, 0.5), (2 * group + 1, 0.5), (2 * groups.len() + at, 1.0)];
        let mut terms =
            choice.map(|(part, share)| (part, share * (1.0 - slope(row)) / scale)).to_vec();
        if slope(row) != 0.0 {
            terms.push((argument, slope(row)));
            argument += 1;
        }
        (terms, 0.0)
    }))
}

/// Rows `zˡ` and `zᵘ` for each group in turn.
pub(crate) fn hulls(system: &System, rows: &Rows, groups: &[Members]) -> Rows {
    let (lowest, magnitudes) =
        (&system.values()[rows.columns()], &system.magnitudes()[rows.columns()]);
    let lowest: Vec<f64> = lowest.iter().map(|value| value.lower).collect();
    let largest = magnitudes.iter().copied().fold(1.0, f64::max);
    let (mut matrix, mut bias) = (SparseRows::new(lowest.len()), Vec::new());
    for group in groups {
        let mut weights: BTreeMap<usize, (Interval, usize)> = BTreeMap::new();
        let mut offset = Interval::new(f64::INFINITY, f64::NEG_INFINITY);
        let mut mass = 0.0;
        for &(row, scale) in group {
            for (column, weight) in rows.row(row).entries() {
                let weight = Interval::point(scale * weight);
                let (hull, seen) = weights.entry(column).or_insert((weight, 0));
                (*hull, *seen) = (hull.hull(weight), *seen + 1);
            }
            let (centre, radius) =
                (rows.row(row).dot(&lowest) + rows.bias()[row], rows.radius()[row]);
            offset =
                offset.hull(Interval::new(scale * (centre - radius), scale * (centre + radius)));
            mass += scale * rows.mass()[row];
        }
        let hull = |&(hull, seen): &(Interval, usize)| match seen < group.len() {
            true => hull.hull(Interval::point(0.0)),
            false => hull,
        };
        // The members' masses together bound both dot products with the lower ends, and what the
        // rounding of the scaled weights does.
        let error =
            round_up(4.0 * gamma(lowest.len()) * mass, group.len()) + round_up(0.0, 0) * largest;
        for outward in [-1.0, 1.0] {
            let end = |range: Interval| if outward < 0.0 { range.lower } else { range.upper };
            let entries = || weights.iter().map(|(&column, entry)| (column, end(hull(entry))));
            let shift: f64 = entries().map(|(column, weight)| weight * lowest[column]).sum();
            matrix.push(entries());
            bias.push(end(offset) - shift + outward * error);
        }
    }
    let exact = vec![0.0; bias.len()];
    Rows::new(rows.columns().start, Arc::new(matrix.finish()), bias, exact, system.magnitudes())
}
