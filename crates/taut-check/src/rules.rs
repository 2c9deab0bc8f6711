//! The steps that narrow what a node knows. Each keeps the invariant of [`State`].

use std::sync::Arc;

use rayon::prelude::*;
use taut_certificate::{Bounding, Branch, Copying, Name, Narrowing, Plane, Tightening};
use taut_core::{Atom, Interval};

use crate::Invalid;
use crate::bounds::{Depth, LANES, Lanes, ends};
use crate::floats::Rounding;
use crate::network::{Definition, Network, Sum};
use crate::state::{State, TINY, magnitude};
use crate::sweep::{Forms, Kink, each};

const NEGATIVE: Invalid = Invalid::Rule("has a weight that is negative or no number");

/// A form that is at most zero on all runs, after its sweep.
struct Assumption {
    forms: Forms<1>,
    /// For each variable, `λ`, `μ` and the least value of its bracket.
    brackets: Vec<[f64; 3]>,
}

impl State {
    /// Keeps the runs on one side of a cut.
    pub fn cut(&mut self, name: Name, at: f64, is_above: bool) -> Result<(), Invalid> {
        let (variable, argument) = self.network.find(name)?;
        self.narrow(argument, side(at, is_above));
        match self.network.definitions[variable] {
            Definition::Relu { slope, .. } => {
                self.facts[variable].slopes = [if is_above { 1.0 } else { slope }; 2];
            }
            _ => self.outdate(variable),
        }
        Ok(())
    }

    pub fn bound(&mut self, layer: &[Bounding]) -> Result<(), Invalid> {
        let found = self.find_all(layer.iter().map(|it| it.name))?;
        for depth in [Depth::Near, Depth::Far] {
            let is_asked =
                |it: &Bounding| if depth == Depth::Near { it.is_near } else { it.is_far };
            let asked = layer.iter().zip(&found).filter(|it| is_asked(it.0));
            let arguments = Vec::from_iter(asked.map(|(_, found)| found.1));
            let sums = Vec::from_iter(arguments.iter().map(|&argument| Sum::of([(argument, 1.0)])));
            for (&argument, range) in arguments.iter().zip(self.ranges_of(&sums, depth)) {
                self.narrow(argument, range);
            }
        }
        for (entry, (variable, _)) in layer.iter().zip(found) {
            self.facts[variable].slopes = entry.slopes;
            self.facts[variable].is_folded = entry.is_folded;
            self.outdate(variable);
        }
        Ok(())
    }

    /// A ReLU `f` of slope `a` has `f(c z) = |c| f(z)` for `c >= 0`, and `|c| f(z) + c (1 + a) z`
    /// for `c < 0`. It moves by at most `max(1, |a|)` times as much as its argument.
    pub fn share(&mut self, copies: &[Copying]) -> Result<(), Invalid> {
        const UNLIKE: Invalid = Invalid::Rule("shares neurons that are not alike");
        let found = self.find_all(copies.iter().map(|it| it.name))?;
        let leaders = self.find_all(copies.iter().map(|it| it.leader))?;
        let difference =
            |at: usize| Sum::of([(found[at].1, 1.0), (leaders[at].1, -copies[at].factor)]);
        let differences = Vec::from_iter((0..copies.len()).map(difference));
        for (at, difference) in self.ranges_of(&differences, Depth::Near).into_iter().enumerate() {
            let ((copy, _), (leader, argument), factor) =
                (found[at], leaders[at], copies[at].factor);
            let Network { definitions, most_readers, .. } = Arc::make_mut(&mut self.network);
            *most_readers += 1;
            let slope = match (&definitions[copy], &definitions[leader]) {
                (Definition::Relu { slope, .. }, Definition::Relu { slope: other, .. })
                    if slope == other && leader < copy =>
                {
                    *slope
                }
                _ => return Err(UNLIKE),
            };
            let mirror = (factor < 0.0).then_some((argument, factor * (1.0 + slope)));
            let terms = [(leader, factor.abs())].into_iter().chain(mirror).collect();
            let radius = (magnitude(difference) * slope.abs().max(1.0)).next_up();
            definitions[copy] = Definition::Sum(Sum { terms, bias: 0.0, radius }, Rounding::No);
            self.outdate(copy);
        }
        Ok(())
    }

    /// Whether each of `atoms` fails on all runs, by the neurons' own slopes.
    pub fn refutes(&mut self, atoms: &[&Atom]) -> Vec<bool> {
        self.refresh(self.ranges.len());
        let excesses = Vec::from_iter(atoms.iter().map(|atom| self.network.excess(atom)));
        self.ranges_of(&excesses, Depth::Far).iter().map(|range| range.lower > 0.0).collect()
    }

    /// Keeps the runs on which the plane's mix of `atoms` is at most zero.
    pub fn assume(&mut self, atoms: &[Atom], plane: &Plane) -> Result<(), Invalid> {
        self.refresh(self.ranges.len());
        let (mut forms, mut terms) = (Forms::ZERO, Vec::new());
        for &(position, weight) in &plane.mix {
            let atom = atoms.get(position as usize);
            let excess = self.network.excess(atom.ok_or(Invalid::Rule("names no inequality"))?);
            (weight >= 0.0).then_some(()).ok_or(NEGATIVE)?;
            forms.constant[0] += weight * excess.bias;
            forms.size[0] += weight * self.range_of(&excess, 0.0).1;
            forms.steps += 1;
            terms.extend(excess.terms.iter().map(|term| (term.0, [weight * term.1])));
        }
        let mut brackets = vec![[0.0; 3]; self.ranges.len()];
        let note = |variable: usize, bracket| brackets[variable] = bracket;
        let forms = self.by_multipliers(&self.ranges, forms, terms, &plane.multipliers, note)?;
        self.is_empty |= forms.bound(0) > 0.0;
        let mut assumption = Assumption { forms, brackets };
        for batch in plane.narrowings.iter().flat_map(|layer| layer.chunks(LANES / 2)) {
            if !self.is_empty {
                self.narrow_by(&mut assumption, batch)?;
            }
        }
        Ok(())
    }

    /// A variable is at least itself plus `γ` times the assumed form. The brackets of the two add
    /// up, and where the variable has none, the assumption's bound has counted its own already.
    fn narrow_by(
        &mut self,
        assumption: &mut Assumption,
        batch: &[Narrowing],
    ) -> Result<(), Invalid> {
        let found = self.find_all(batch.iter().map(|it| it.name))?;
        let gamma: Lanes = each(|k| batch.get(k / 2).map_or(0.0, |it| it.weights[k % 2]));
        gamma.iter().all(|gamma| *gamma >= 0.0).then_some(()).ok_or(NEGATIVE)?;
        let sums = Vec::from_iter(found.iter().map(|&(_, argument)| Sum::of([(argument, 1.0)])));
        let mut forms = self.both_ends(&sums, |kink, lambda| {
            let mu = self.by_slopes(kink, lambda, Depth::Far);
            let [other_lambda, other_mu, counted] = assumption.brackets[kink.variable];
            let joint = |k: usize| {
                let (lambda, mu) =
                    (lambda[k] + gamma[k] * other_lambda, mu[k] + gamma[k] * other_mu);
                // No size counts these sums, so an overflow in them must spoil the constant.
                kink.least(lambda, mu) + 0.0 * lambda + 0.0 * mu
            };
            (mu, each(|k| joint(k) - gamma[k] * counted))
        });
        let other = assumption.forms;
        forms.constant = each(|k| forms.constant[k] + gamma[k] * other.bound(0));
        forms.size = each(|k| forms.size[k] + gamma[k] * (other.size[0] + TINY / f64::EPSILON));
        for ((entry, (variable, argument)), range) in batch.iter().zip(found).zip(ends(&forms)) {
            self.narrow(argument, range);
            self.facts[variable].slopes = entry.slopes;
            // On its narrower range, the variable's own bracket may add to the assumption's bound.
            let (kink, _) = Kink::new(&self.network.definitions[variable], variable, &self.ranges);
            let [lambda, mu, counted] = &mut assumption.brackets[variable];
            let least = kink.least(*lambda, *mu);
            assumption.forms.constant[0] += least - std::mem::replace(counted, least);
            assumption.forms.steps += 2;
        }
        self.is_empty |= assumption.forms.bound(0) > 0.0;
        Ok(())
    }

    pub fn tighten(&mut self, layer: &[Tightening]) -> Result<(), Invalid> {
        self.refresh(self.ranges.len());
        let found = self.find_all(layer.iter().map(|it| it.name))?;
        let bound = |ranges: &mut Vec<Interval>,
                     (entry, &(_, argument)): (&Tightening, &(_, _))| {
            let lower = self.by_tree(ranges, (argument, 1.0), &entry.trees[0])?;
            let upper = -self.by_tree(ranges, (argument, -1.0), &entry.trees[1])?;
            Ok(Interval::new(lower, upper))
        };
        let bounds = layer.par_iter().zip(&found).map_init(|| self.ranges.clone(), bound);
        let ranges = bounds.collect::<Result<Vec<_>, Invalid>>()?;
        for ((entry, (variable, argument)), range) in layer.iter().zip(found).zip(ranges) {
            self.narrow(argument, range);
            self.facts[variable].slopes = entry.slopes;
        }
        Ok(())
    }

    /// A lower bound on `sign * variable`: the least over the leaves. `ranges` is left as it was.
    fn by_tree(
        &self,
        ranges: &mut [Interval],
        (variable, sign): (usize, f64),
        tree: &[Branch],
    ) -> Result<f64, Invalid> {
        // For each cut on the way down: the variable, its range before, and whether we are above.
        let mut path: Vec<(usize, Interval, bool)> = Vec::new();
        let mut least = f64::INFINITY;
        let within = |range: Interval, is_above| match is_above {
            true => Interval::new(range.clamp(0.0), range.upper),
            false => Interval::new(range.lower, range.clamp(0.0)),
        };
        for branch in tree {
            let multipliers = match branch {
                Branch::Leaf(multipliers) => multipliers,
                Branch::Split(name) => {
                    let (_, argument) = self.network.find(*name)?;
                    path.push((argument, ranges[argument], false));
                    ranges[argument] = within(ranges[argument], false);
                    continue;
                }
            };
            let forms = Forms { size: [magnitude(ranges[variable])], ..Forms::ZERO };
            let terms = vec![(variable, [sign])];
            least = least
                .min(self.by_multipliers(ranges, forms, terms, multipliers, |_, _| {})?.bound(0));
            while let Some((argument, whole, _)) = path.pop_if(|cut| cut.2) {
                ranges[argument] = whole;
            }
            let Some((argument, whole, is_above)) = path.last_mut() else { return Ok(least) };
            (ranges[*argument], *is_above) = (within(*whole, true), true);
        }
        match tree {
            [] => Ok(f64::NEG_INFINITY),
            _ => Err(Invalid::Rule("has a tree that lacks a leaf")),
        }
    }

    /// The variables of `names`, with all that they read refreshed.
    fn find_all(
        &mut self,
        names: impl Iterator<Item = Name>,
    ) -> Result<Vec<(usize, usize)>, Invalid> {
        let found = names.map(|name| self.network.find(name)).collect::<Result<Vec<_>, _>>()?;
        self.refresh(found.iter().map(|found| found.1 + 1).max().unwrap_or(0));
        Ok(found)
    }
}

/// The numbers on one side of `at`. The two sides cover all, even if `at` is no number.
fn side(at: f64, is_above: bool) -> Interval {
    match is_above {
        true => Interval::new(at, f64::INFINITY),
        false => Interval::new(f64::NEG_INFINITY, at),
    }
}
