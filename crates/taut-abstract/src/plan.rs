//! The lossy fates: which neurons get them, and which to give back first.

use std::sync::Arc;

use taut_bounds::relaxation::Shape;
use taut_bounds::rounding::{gamma, round_up};
use taut_bounds::{Ascent, Goal, Image, Layer, Pending, Propagator, Rows, System};
use taut_core::kernel::{LANES, lanes};
use taut_core::{Activation, Interval, Matrix};

use crate::merge;

/// The size of a group. It becomes two neurons, so the smallest that saves one has three.
const GROUP: usize = 4;
const SMALLEST_GROUP: usize = 3;

/// The neurons of like influence among which a group's members are chosen.
const WINDOW: usize = 48;

/// The fewest neurons that a refinement gives back. It also at least doubles those kept.
const FEWEST_RETURNED: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Keep,
    /// Joins the group that is named after this neuron.
    Merge(usize),
    /// Becomes a band of two parallel lines.
    Linearise,
}

/// A fate for each neuron of a system.
pub(crate) struct Plan {
    fates: Vec<Fate>,
    /// The coefficient of each neuron in the bounds of the open goals, summed in absolute value.
    weights: Vec<f64>,
}

impl Plan {
    /// Merges all neurons that can be, or linearises all but the most influential.
    pub fn new(system: &System, excesses: &Rows, goals: &[Goal], merges: bool) -> Self {
        let mut weights = vec![0.0; system.neurons().len()];
        let mut ascent = Ascent::default();
        for goals in goals.chunks(LANES) {
            ascent.reset(system);
            goals.iter().enumerate().for_each(|(lane, goal)| ascent.aim(lane, goal.first_mix()));
            ascent.bound(system, excesses);
            for (index, weight) in weights.iter_mut().enumerate() {
                *weight +=
                    (0..goals.len()).map(|lane| ascent.lambda(lane, index).abs()).sum::<f64>();
            }
        }
        let fate = if merges { Fate::Keep } else { Fate::Linearise };
        let mut plan = Self { fates: vec![fate; weights.len()], weights };
        if merges {
            system.layers().iter().for_each(|layer| plan.group(system, layer));
        } else {
            plan.refine(system, None);
        }
        plan
    }

    /// What the relaxation of neuron `index` can cost the goals' bounds.
    fn influence(&self, system: &System, index: usize) -> f64 {
        let neuron = &system.neurons()[index];
        self.weights[index] * band(neuron.kind, neuron.range).1.width()
    }

    /// Groups the neurons of `layer`, the least influential first, each with those most like it.
    fn group(&mut self, system: &System, layer: &Layer) {
        let neurons = system.neurons();
        let mut free: Vec<usize> =
            layer.neurons.clone().filter(|&i| merge::is_monotone(neurons[i].kind)).collect();
        free.sort_by(|&a, &b| self.influence(system, b).total_cmp(&self.influence(system, a)));
        let widths: Vec<f64> =
            system.values()[layer.rows.columns()].iter().map(|value| value.width()).collect();
        let mut scratch = vec![0.0; widths.len()];
        let mut distance = |a: usize, b: usize| {
            let [a, b] = [a, b].map(|index| &neurons[index]);
            let rows = [a, b].map(|neuron| layer.rows.row(neuron.variable - layer.variables.start));
            rows[0].add_to(merge::scale(a.kind, a.range), &mut scratch);
            rows[1].add_to(-merge::scale(b.kind, b.range), &mut scratch);
            let columns = rows.into_iter().flat_map(|row| row.entries());
            columns.map(|(at, _)| std::mem::take(&mut scratch[at]).abs() * widths[at]).sum::<f64>()
        };
        while let Some(first) = free.pop() {
            let window = free
                .iter()
                .rev()
                .take(WINDOW)
                .filter(|&&other| neurons[other].kind == neurons[first].kind);
            let mut near: Vec<(f64, usize)> =
                window.map(|&other| (distance(first, other), other)).collect();
            near.sort_by(|a, b| a.0.total_cmp(&b.0));
            near.truncate(GROUP - 1);
            if near.len() + 1 >= SMALLEST_GROUP {
                near.iter().for_each(|&(_, member)| self.fates[member] = Fate::Merge(first));
                self.fates[first] = Fate::Merge(first);
                free.retain(|&other| self.fates[other] == Fate::Keep);
            }
        }
    }

    /// The groups of `layer`, as rows with their scales.
    fn groups(&self, system: &System, layer: &Layer) -> Vec<Vec<(usize, f64)>> {
        let member = |index: usize| match self.fates[index] {
            Fate::Merge(group) => Some((group, &system.neurons()[index])),
            _ => None,
        };
        let mut members: Vec<_> = layer.neurons.clone().filter_map(member).collect();
        members.sort_by_key(|member| member.0);
        let row = |neuron: &taut_bounds::Neuron| {
            (neuron.variable - layer.variables.start, merge::scale(neuron.kind, neuron.range))
        };
        members
            .chunk_by(|a, b| a.0 == b.0)
            .map(|group| group.iter().map(|member| row(member.1)).collect())
            .collect()
    }

    /// `system` with the fates carried out. Kept neurons keep their ranges, which hold on the
    /// original's runs.
    pub fn apply(&self, system: &System, propagator: &mut Propagator) -> System {
        let reduced = system.rebuild(system.sides(), |reduced, old, layer, image| {
            let mut fates = vec![Fate::Keep; layer.kinds.len()];
            for index in old.neurons.clone() {
                fates[system.neurons()[index].variable - old.variables.start] = self.fates[index];
            }
            let with = |fate| Vec::from_iter((0..fates.len()).filter(|&row| fates[row] == fate));
            let (kept, linearised, groups) =
                (with(Fate::Keep), with(Fate::Linearise), self.groups(system, old));
            let mut values = Image::default();
            reduced.add_layer(&layer.select(&kept), |_| false, &mut values);
            values.append(&linearise(reduced, &layer.select(&linearised)));
            values.append(&merged(reduced, &layer, &groups, propagator));
            let members = groups.iter().flatten().map(|member| &member.0);
            let mut order: Vec<_> =
                kept.iter().chain(&linearised).chain(members).zip(0..).collect();
            order.sort_unstable();
            image.append(&values.mix(order.into_iter().map(|(_, at)| ([(at, 1.0)], 0.0))));
            Some(())
        });
        reduced.expect("every layer was added")
    }

    /// Keeps the neurons that are most to blame: for the `spurious` input if there is one, or else
    /// for the bounds' own error. Returns whether any lossy fate is left.
    pub fn refine(&mut self, system: &System, spurious: Option<&[f64]>) -> bool {
        let slack = spurious.map(|input| self.slack_at(system, input));
        let blame = |index: usize| match &slack {
            Some(slack) => self.weights[index] * slack[index],
            None => self.influence(system, index),
        };
        let mut lossy: Vec<usize> =
            (0..self.fates.len()).filter(|&index| self.fates[index] != Fate::Keep).collect();
        lossy.sort_by(|&a, &b| blame(b).total_cmp(&blame(a)));
        let returned = FEWEST_RETURNED.max(self.fates.len() - lossy.len());
        lossy.iter().take(returned).for_each(|&index| self.fates[index] = Fate::Keep);

        let mut sizes = vec![0; self.fates.len()];
        let group = |fate: &Fate| if let Fate::Merge(group) = fate { Some(*group) } else { None };
        self.fates.iter().filter_map(group).for_each(|group| sizes[group] += 1);
        for fate in self
            .fates
            .iter_mut()
            .filter(|fate| group(fate).is_some_and(|g| sizes[g] < SMALLEST_GROUP))
        {
            *fate = Fate::Keep;
        }
        self.fates.iter().any(|fate| *fate != Fate::Keep)
    }

    /// For each neuron, how far its fate lets its value stray on the original's run from `input`.
    fn slack_at(&self, system: &System, input: &[f64]) -> Vec<f64> {
        let variables = system.run(input);
        let mut slack = vec![0.0; system.values().len()];
        for layer in system.layers() {
            let (pending, groups) = (system.pending(layer), self.groups(system, layer));
            let at = |rows: &Rows| {
                let mut result = vec![[0.0; LANES]; rows.count()];
                rows.evaluate(&variables, &mut result);
                result
            };
            for (row, z) in at(&layer.rows).iter().enumerate() {
                let (kind, (slope, offsets)) =
                    (pending.kinds[row], band(pending.kinds[row], pending.ranges[row]));
                let offset = kind.apply(z[0]) - slope * z[0];
                slack[layer.variables.start + row] =
                    (offset - offsets.lower).max(offsets.upper - offset);
            }
            for (group, ends) in
                groups.iter().zip(at(&merge::hulls(system, &layer.rows, &groups)).chunks(2))
            {
                for &(row, scale) in group {
                    let ends = lanes(|k| pending.kinds[row].apply(ends[k % 2][0]));
                    slack[layer.variables.start + row] = (ends[1] - ends[0]) / scale;
                }
            }
        }
        system.neurons().iter().map(|neuron| slack[neuron.variable]).collect()
    }
}

/// The slope of the chord over `range`, and the range of `h - slope * z` there.
fn band(kind: Activation, range: Interval) -> (f64, Interval) {
    let (slope, band) = (kind.chord(range), kind.band(range));
    let error =
        round_up(gamma(0) * (kind.image(range).magnitude() + slope.abs() * range.magnitude()), 2);
    (slope, Interval::new(band.lower - error, band.upper + error))
}

/// Adds a free choice from `-radius` to `radius` for each of `radii`, and returns those choices.
fn spreads(system: &mut System, rows: Rows, propagator: Option<&mut Propagator>) -> Image {
    let ranges = match propagator {
        Some(propagator) => propagator.ranges(system, &rows),
        None => rows.bias().iter().map(|&radius| Interval::point(radius)).collect(),
    };
    system.place(&Pending { kinds: vec![Activation::Spread; rows.count()], rows, ranges })
}

/// The values of `layer`, each as its chord's slope times its argument plus a free offset.
fn linearise(system: &mut System, layer: &Pending) -> Image {
    let count = layer.kinds.len();
    let bands: Vec<_> =
        layer.kinds.iter().zip(&layer.ranges).map(|(kind, range)| band(*kind, *range)).collect();
    let constants = |system: &System, values: Vec<f64>| {
        Rows::new(
            0,
            Arc::new(Matrix::dense(count, 0, Vec::new())),
            values,
            vec![0.0; count],
            system.magnitudes(),
        )
    };
    let centres: Vec<f64> = bands.iter().map(|band| band.1.centre()).collect();
    let radius = |(band, centre): (&(f64, Interval), &f64)| {
        (band.1.upper - centre).max(centre - band.1.lower).next_up()
    };
    let radii = constants(system, bands.iter().zip(&centres).map(radius).collect());
    let mut parts = Image::default();
    system.add_layer(
        &Pending { kinds: vec![Activation::IDENTITY; count], ..layer.clone() },
        |_| false,
        &mut parts,
    );
    parts.append(&constants(system, centres).into());
    parts.append(&spreads(system, radii, None));
    parts.mix(
        (0..count).map(|at| ([(at, bands[at].0), (count + at, 1.0), (2 * count + at, 1.0)], 0.0)),
    )
}

/// The values of the members of `groups` in turn, each a free choice between its group's two ends.
fn merged(
    system: &mut System,
    layer: &Pending,
    groups: &[Vec<(usize, f64)>],
    propagator: &mut Propagator,
) -> Image {
    let rows = merge::hulls(system, &layer.rows, groups);
    let kinds = groups.iter().flat_map(|group| [layer.kinds[group[0].0]; 2]).collect();
    let ranges = propagator.ranges(system, &rows);
    let mut parts = Image::default();
    system.add_layer(&Pending { rows, kinds, ranges }, |_| false, &mut parts);
    let members = || {
        groups
            .iter()
            .enumerate()
            .flat_map(|(at, group)| group.iter().map(move |member| (at, member.1)))
    };
    let half_gaps =
        parts.mix(members().map(|(group, _)| ([(2 * group, -0.5), (2 * group + 1, 0.5)], 0.0)));
    parts.append(&spreads(system, half_gaps.rows(system), Some(propagator)));
    parts.mix(members().enumerate().map(|(at, (group, scale))| {
        (
            [
                (2 * group, 0.5 / scale),
                (2 * group + 1, 0.5 / scale),
                (2 * groups.len() + at, 1.0 / scale),
            ],
            0.0,
        )
    }))
}
