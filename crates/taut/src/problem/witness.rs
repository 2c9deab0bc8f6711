//! The way back from a witness of the composed graph to one of the query.

use std::collections::BTreeMap;

use taut_core::{Atom, Formula, Number, Precision, Property, Variable, Witness, runs};

use super::Problem;
use super::compose::Composition;
use super::fold::implied_bounds;
use super::links::{Link, Links};

impl Problem {
    /// All declared variables at the input of `found`, if the query's assertions hold there in
    /// every run of the original models.
    pub(super) fn confirm(&self, composition: &Composition, found: &Witness) -> Option<Witness> {
        if composition.is_trivial() && self.specification.precision().is_none() {
            return Some(found.clone());
        }
        let precision = composition.graph.precision();
        let (free, inputs) = match &composition.links {
            None => (found.inputs.clone(), found.inputs.clone()),
            Some(links) => {
                let free = aligned(links, &composition.property, &found.inputs, precision);
                let value = |link: &Link| link.apply(&free[link.source].into()).nearest();
                let inputs = links.inputs.iter().map(|link| precision.round(value(link))).collect();
                (free, inputs)
            }
        };
        self.run(inputs, &free, composition)
    }

    /// All declared variables at `inputs`, if the assertions hold in every run of the models there.
    /// `free` are the inputs of `composition`.
    pub(super) fn run(
        &self,
        inputs: Vec<f64>,
        free: &[f64],
        composition: &Composition,
    ) -> Option<Witness> {
        let mut all: [Vec<f64>; 3] = Default::default();
        for (model, [own, _]) in self.models.iter().zip(self.ranges()) {
            all.iter_mut().zip(runs(model, &inputs[own])).for_each(|(all, own)| all.extend(own));
        }
        let points = all.map(|outputs| Witness { inputs: inputs.clone(), outputs });
        let violates = |point: &Witness| {
            point.inputs.iter().chain(&point.outputs).all(|value| value.is_finite())
                && (self.specification.holds_in_floats(point))
                    .unwrap_or_else(|| self.holds_in_reals(point, free, composition))
        };
        points.iter().all(violates).then(|| points[0].clone())
    }

    /// Whether the query holds at `point`, whose free inputs are `free`, in exact arithmetic.
    fn holds_in_reals(&self, point: &Witness, free: &[f64], composition: &Composition) -> bool {
        let exact = |values: &[f64]| Vec::from_iter(values.iter().map(|&it| Number::from(it)));
        let (inputs, free, mut outputs) =
            (exact(&point.inputs), exact(free), exact(&point.outputs));
        for factors in &self.specification.products {
            let [a, b] =
                factors.each_ref().map(|it| it.value(|v| v.pick(&inputs, &outputs).clone()));
            outputs.push(&a * &b);
        }
        let precisions = (self.models.iter())
            .flat_map(|model| std::iter::repeat_n(model.precision(), model.inputs()));
        let precisions = Vec::from_iter(precisions);
        let declared = |atom: &Atom| {
            holds(atom, &inputs, &outputs)
                || is_on_rounded_bound(atom, &inputs, |at| precisions[at])
        };
        // The search has not replayed the bounds within a folded disjunction, so none is rounded.
        let composed = |atom: &Atom| match atom.terms[..] {
            [(Variable::Output(at), _)] if at >= outputs.len() => {
                composition.folded[at - outputs.len()].holds(&|atom| holds(atom, &free, &outputs))
            }
            _ => {
                holds(atom, &free, &outputs)
                    || is_on_rounded_bound(atom, &free, |_| composition.graph.precision())
            }
        };
        self.specification.property.formula.holds(&declared)
            && (composition.folded.is_empty() || composition.property.formula.holds(&composed))
    }
}

/// Whether `atom` is a plain bound, and its input the float nearest to that. An input whose range
/// holds no float, as with `x = 0.1`, has to make do with this one. The search's own replay has
/// seen that leaving the range is not what causes the violation.
fn is_on_rounded_bound(
    atom: &Atom,
    inputs: &[Number],
    type_of: impl Fn(usize) -> Precision,
) -> bool {
    match &atom.terms[..] {
        [(Variable::Input(at), coefficient)] if !atom.strict => (coefficient.reciprocal())
            .map(|scale| type_of(*at).round((&atom.bound * &scale).nearest()))
            .is_some_and(|bound| bound == inputs[*at].nearest()),
        _ => false,
    }
}

fn holds(atom: &Atom, inputs: &[Number], outputs: &[Number]) -> bool {
    let terms = atom.terms.iter().map(|(variable, factor)| factor * variable.pick(inputs, outputs));
    let sum = terms.fold(Number::from(0.0), |sum, term| &sum + &term);
    if atom.strict { sum < atom.bound } else { sum <= atom.bound }
}

/// `free` with values moved by about a last place, where that makes floats of all that depend on
/// them: `x + 0.25` is no float for most small `x`, but is one for a neighbour.
fn aligned(links: &Links, property: &Property, free: &[f64], precision: Precision) -> Vec<f64> {
    let mut dependants: BTreeMap<usize, (Vec<&Link>, Vec<&Atom>)> = BTreeMap::new();
    for link in links.inputs.iter().filter(|link| !link.is_copy()) {
        dependants.entry(link.source).or_default().0.push(link);
    }
    // A bound within a disjunction counts too: one step past it would pass as a rounded bound.
    for atom in property.formula.atoms() {
        if let [(Variable::Input(index), _)] = atom.terms[..]
            && atom.holds(free, &[])
        {
            dependants.entry(index).and_modify(|entry| entry.1.push(atom));
        }
    }
    let as_float = |number: Number| number.as_float().filter(|&it| precision.round(it) == it);
    let mut free = free.to_vec();
    for (index, (links, bounds)) in dependants {
        let start = free[index];
        let nearby = links.iter().flat_map(|link| {
            let target = precision.round(link.apply(&start.into()).nearest());
            let around = precision.neighbours(target);
            let targets = [target, around.lower, around.upper].into_iter();
            (targets.filter(|target| target.is_finite()))
                .filter_map(|target| as_float(link.inverse(0).apply(&target.into())))
        });
        let suits = |&value: &f64| {
            free[index] = value;
            links.iter().all(|link| as_float(link.apply(&value.into())).is_some())
                && bounds.iter().all(|atom| atom.holds(&free, &[]))
        };
        free[index] = [start].into_iter().chain(nearby).find(suits).unwrap_or(start);
    }
    free
}

/// `property` with its inequalities moved inward, by the share `margin` of their size at `point`.
/// No input loses its range: an unconditional bound moves by at most a quarter of that, and one in
/// a disjunction stays.
pub fn tightened(property: &Property, point: &Witness, margin: f64) -> Property {
    let largest = (point.inputs.iter().chain(&point.outputs)).fold(1.0, |a, b| b.abs().max(a));
    let ends = implied_bounds(&property.formula);
    let moved = |atom: &Atom, is_unconditional: bool| {
        let room = match atom.terms[..] {
            [(input @ Variable::Input(_), _)] if is_unconditional => {
                let end = |sign| ends.get(&(input, sign)).map_or(f64::NAN, Number::nearest);
                ((end(1) + end(-1)) / 4.0).max(0.0)
            }
            [(Variable::Input(_), _)] => 0.0,
            _ => f64::INFINITY,
        };
        let weight: f64 = atom.terms.iter().map(|term| term.1.nearest().abs()).sum();
        let bound = atom.bound.nearest() - weight * room.min(margin * largest);
        let moves = bound.is_finite() && room > 0.0;
        let bound = if moves { bound.into() } else { atom.bound.clone() };
        Formula::Atom(Atom { bound, ..atom.clone() })
    };
    let parts = (property.formula.conjuncts())
        .map(|part| part.rewritten(&|atom| moved(atom, part.as_atom().is_some())));
    Property { formula: Formula::And(parts.collect()), ..*property }
}
