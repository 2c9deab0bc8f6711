//! The lossy fates: which neurons get them, and which to give back first.

use taut_bounds::relaxation::Shape;
use taut_bounds::{Image, Layer, Propagator, Rows, System};
use taut_core::kernel::LANES;

use crate::influence::Influence;
use crate::linearise::{band, linearised};
use crate::merge::{self, Members};
use crate::select::{Merging, Selector};

/// A group becomes two neurons, so the smallest that saves one has three.
const SMALLEST_GROUP: usize = 3;

/// The fewest neurons that a refinement gives back.
const FEWEST_RETURNED: usize = 8;

/// By how much a refinement multiplies the neurons kept. An abstraction that barely holds is hard
/// to prove, so after a timeout the step is larger.
const GROWTH: usize = 2;
const GROWTH_AFTER_TIMEOUT: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Keep,
    /// Joins the group that is named after this neuron.
    Merge(usize),
    /// Becomes a band of two parallel lines of this slope.
    Linearise(f64),
}

/// A fate for each neuron of a system.
pub(crate) struct Plan {
    fates: Vec<Fate>,
    /// The coefficient of each neuron in the bound that the plan is made for.
    weights: Vec<f64>,
}

impl Plan {
    /// Linearises all neurons but the `kept` most influential.
    pub fn linearised(system: &System, influences: &[Influence], kept: usize) -> Self {
        let (fates, weights) =
            influences.iter().map(|it| (Fate::Linearise(it.slope), it.weight)).unzip();
        let mut plan = Self { fates, weights };
        plan.keep(kept, &plan.blame_for_bound(system));
        plan
    }

    /// Merges each layer as `merging` says.
    pub fn merged(system: &System, weights: Vec<f64>, merging: Merging) -> Self {
        let (mut fates, mut selector) = (vec![Fate::Keep; weights.len()], Selector::new(merging));
        for layer in system.layers() {
            for group in merge::choose(system, layer, &weights, &mut selector) {
                group.iter().for_each(|&member| fates[member] = Fate::Merge(group[0]));
            }
        }
        Self { fates, weights }
    }

    /// Whether any neuron is not kept.
    pub fn is_lossy(&self) -> bool {
        self.fates.iter().any(|fate| *fate != Fate::Keep)
    }

    fn groups(&self, system: &System, layer: &Layer) -> Vec<Members> {
        let member = |index: usize| match (self.fates[index], &system.neurons()[index]) {
            (Fate::Merge(group), neuron) => {
                Some((group, (neuron.variable - layer.variables.start, merge::scale(neuron))))
            }
            _ => None,
        };
        let mut members: Vec<_> = layer.neurons.clone().filter_map(member).collect();
        members.sort_by_key(|member| member.0);
        let groups = members.chunk_by(|a, b| a.0 == b.0);
        groups.map(|group| group.iter().map(|member| member.1).collect()).collect()
    }

    /// `system` with the fates carried out. Kept neurons keep their ranges, which hold on the
    /// original's runs.
    pub fn apply(&self, system: &System, propagator: &mut Propagator) -> System {
        // With few neurons left, dense rows over all that they depend on are the smallest form.
        let linearises = self.fates.iter().any(|fate| matches!(fate, Fate::Linearise(_)));
        let reduced = system.rebuild(system.sides(), |reduced, old, layer, image| {
            let folds = linearises && old.rows.matrix().as_dense().is_some();
            let mut fates = vec![Fate::Keep; layer.kinds.len()];
            for index in old.neurons.clone() {
                fates[system.neurons()[index].variable - old.variables.start] = self.fates[index];
            }
            let kept = Vec::from_iter((0..fates.len()).filter(|&row| fates[row] == Fate::Keep));
            let line = |row| {
                if let Fate::Linearise(slope) = fates[row] { Some((row, slope)) } else { None }
            };
            let (lined, slopes): (Vec<usize>, Vec<f64>) = (0..fates.len()).filter_map(line).unzip();
            let groups = self.groups(system, old);

            let mut values = Image::default();
            reduced.add_layer(&layer.select(&kept), |_| folds, &mut values);
            values.append(&linearised(reduced, &layer.select(&lined), &slopes, folds));
            values.append(&merge::merged(reduced, &layer, &groups, propagator));
            let members = groups.iter().flatten().map(|member| &member.0);
            let mut order: Vec<_> = kept.iter().chain(&lined).chain(members).zip(0..).collect();
            order.sort_unstable();
            image.append(&values.mix(order.into_iter().map(|(_, at)| ([(at, 1.0)], 0.0))));
            Some(())
        });
        reduced.expect("every layer was added")
    }

    /// Keeps the neurons that are most to blame: for the `spurious` input if there is one, or else
    /// for the bound's own error.
    pub fn refine(&mut self, system: &System, spurious: Option<&[f64]>) {
        let blame = match spurious {
            Some(input) => self.blame_for_run(system, input),
            None => self.blame_for_bound(system),
        };
        let kept = self.fates.iter().filter(|fate| **fate == Fate::Keep).count();
        let growth = if spurious.is_some() { GROWTH } else { GROWTH_AFTER_TIMEOUT };
        self.keep(FEWEST_RETURNED.max((growth - 1) * kept), &blame);
    }

    /// Keeps `count` more neurons, and those whose groups are then too small.
    fn keep(&mut self, count: usize, blame: &[f64]) {
        let mut lossy = Vec::from_iter((0..blame.len()).filter(|&at| self.fates[at] != Fate::Keep));
        lossy.sort_by(|&a, &b| blame[b].total_cmp(&blame[a]));
        lossy.iter().take(count).for_each(|&index| self.fates[index] = Fate::Keep);

        let mut sizes = vec![0; self.fates.len()];
        let group = |fate: &Fate| if let Fate::Merge(group) = fate { Some(*group) } else { None };
        self.fates.iter().filter_map(group).for_each(|group| sizes[group] += 1);
        let is_alone = |fate: &&mut Fate| group(fate).is_some_and(|at| sizes[at] < SMALLEST_GROUP);
        self.fates.iter_mut().filter(is_alone).for_each(|fate| *fate = Fate::Keep);
    }

    /// For each neuron, what its relaxation can cost the bound.
    fn blame_for_bound(&self, system: &System) -> Vec<f64> {
        let neurons = system.neurons().iter().zip(&self.weights);
        neurons.map(|(it, weight)| weight.abs() * it.kind.band(it.range).width()).collect()
    }

    /// For each neuron, what its fate can cost the bound on the original's run from `input`.
    fn blame_for_run(&self, system: &System, input: &[f64]) -> Vec<f64> {
        let variables = system.run(input);
        let at_input = |rows: &Rows| {
            let mut result = vec![[0.0; LANES]; rows.count()];
            rows.evaluate(&variables, &mut result);
            Vec::from_iter(result.iter().map(|lanes| lanes[0]))
        };
        let mut blame = Vec::with_capacity(self.fates.len());
        for layer in system.layers() {
            let (arguments, groups) = (at_input(&layer.rows), self.groups(system, layer));
            let (ends, mut hulls) = (
                at_input(&merge::hulls(system, &layer.rows, &groups)),
                vec![[0.0; 2]; arguments.len()],
            );
            for (group, ends) in groups.iter().zip(ends.as_chunks::<2>().0) {
                group.iter().for_each(|member| hulls[member.0] = *ends);
            }
            for index in layer.neurons.clone() {
                let (neuron, weight) = (&system.neurons()[index], self.weights[index]);
                let row = neuron.variable - layer.variables.start;
                blame.push(match self.fates[index] {
                    Fate::Keep => 0.0,
                    Fate::Merge(_) => {
                        let [lower, upper] =
                            hulls[row].map(|z| merge::family(neuron.kind).apply(z));
                        weight.abs() * (upper - lower) / merge::scale(neuron)
                    }
                    Fate::Linearise(slope) => {
                        let offset = neuron.kind.apply(arguments[row]) - slope * arguments[row];
                        let band = band(neuron.kind, neuron.range, slope);
                        weight * (offset - if weight > 0.0 { band.lower } else { band.upper })
                    }
                });
            }
        }
        blame
    }
}
