//! Disjunctions as outputs of the network, where multiplying them out would take too much.
//!
//! The excess of an inequality is its left side less its right. That of a conjunction is the
//! greatest among its parts, and that of a disjunction the least. Where a formula holds, its excess
//! is at most zero, and below zero if all its inequalities are strict. So one inequality on a new
//! output is implied by the formula, and differs from it only at ties.

use std::collections::BTreeMap;

use taut_core::{Atom, Element, Form, Formula, Graph, Matrix, Number, Variable};

use super::ProblemError;

/// Disjunctions that give up to this many disjuncts together are multiplied out.
const MOST_DISJUNCTS: f64 = 1024.0;

/// The same for disjunctions that bound inputs, whose boxes help the search much more.
const MOST_BOXES: f64 = 65_536.0;

/// Many more disjuncts are also accepted, as long as there are at most this many per inequality.
const MOST_GROWTH: f64 = 8.0;

/// The measures of a formula, as floats because the first grows exponentially.
#[derive(Clone, Copy)]
struct Size {
    disjuncts: f64,
    atoms: f64,
    bounds_inputs: bool,
}

impl Size {
    fn of(formula: &Formula) -> Self {
        match formula {
            Formula::Atom(atom) => {
                Self { disjuncts: 1.0, atoms: 1.0, bounds_inputs: atom.bounds_an_input() }
            }
            Formula::And(parts) => Self::all(parts.iter().map(Self::of)),
            Formula::Or(parts) => Self::join(parts.iter().map(Self::of), 0.0, |a, b| a + b),
        }
    }

    fn all(parts: impl Iterator<Item = Self>) -> Self {
        Self::join(parts, 1.0, |a, b| a * b)
    }

    fn join(parts: impl Iterator<Item = Self>, disjuncts: f64, count: fn(f64, f64) -> f64) -> Self {
        parts.fold(Self { disjuncts, atoms: 0.0, bounds_inputs: false }, |a, b| Self {
            disjuncts: count(a.disjuncts, b.disjuncts).min(f64::MAX / 2.0),
            atoms: a.atoms + b.atoms,
            bounds_inputs: a.bounds_inputs || b.bounds_inputs,
        })
    }

    fn exceeds(self, most: f64) -> bool {
        self.disjuncts > most.max(MOST_GROWTH * self.atoms)
    }
}

/// Whether [`Folder::fold`] is worth calling.
pub fn is_needed(formula: &Formula) -> bool {
    let choices = formula.conjuncts().filter(|part| part.as_atom().is_none());
    let (boxes, others): (Vec<_>, Vec<_>) = choices.map(Size::of).partition(|it| it.bounds_inputs);
    let [boxes, others] = [boxes, others].map(|sizes| Size::all(sizes.into_iter()));
    others.exceeds(MOST_DISJUNCTS) || Size::all([boxes, others].into_iter()).exceeds(MOST_BOXES)
}

/// Replaces disjunctions by inequalities on new outputs.
pub struct Folder {
    first_output: usize,
    /// The disjunction behind each new output.
    pub folded: Vec<Formula>,
}

impl Folder {
    pub fn new(first_output: usize) -> Self {
        Self { first_output, folded: Vec::new() }
    }

    /// A formula with few disjuncts that `formula` implies.
    pub fn fold(&mut self, formula: &Formula) -> Formula {
        let parts = Vec::from_iter(formula.conjuncts().map(|part| (part, Size::of(part))));
        let choices = || parts.iter().map(|part| part.1).filter(|size| size.disjuncts > 1.0);
        let too_many = Size::all(choices()).exceeds(MOST_BOXES);
        let over_outputs = Size::all(choices().filter(|size| !size.bounds_inputs));
        let boxes = Size::all(choices().filter(|size| size.bounds_inputs));
        let folds_outputs = too_many || over_outputs.exceeds(MOST_DISJUNCTS);
        // Of the disjunctions that bound inputs, as many as the limit allows are kept.
        let mut room = if boxes.exceeds(MOST_BOXES) { MOST_DISJUNCTS } else { f64::INFINITY };
        let is_alone = choices().count() == 1;
        let mut result = Vec::new();
        for &(part, size) in &parts {
            match part {
                Formula::Or(options) if size.disjuncts > 1.0 => {
                    let stays = match size.bounds_inputs {
                        true => size.disjuncts <= room,
                        false => !folds_outputs,
                    };
                    if stays || is_alone {
                        room /= if size.bounds_inputs { size.disjuncts } else { 1.0 };
                        result.push(Formula::Or(options.iter().map(|it| self.fold(it)).collect()));
                    } else {
                        result.extend(self.replace(part).map(Formula::Atom));
                    }
                }
                _ => result.push(part.clone()),
            }
        }
        Formula::And(result)
    }

    /// The inequality on the excess of `choice`, and the bounds on inputs that it implies.
    fn replace(&mut self, choice: &Formula) -> impl Iterator<Item = Atom> + use<> {
        let atom = |variable, sign: f64, bound, strict| Atom {
            terms: vec![(variable, sign.into())],
            bound,
            strict,
        };
        let output = Variable::Output(self.first_output + self.folded.len());
        self.folded.push(choice.clone());
        let excess = atom(output, 1.0, 0.0.into(), choice.atoms().all(|atom| atom.strict));
        let bounds = (implied_bounds(choice).into_iter())
            .map(move |((input, sign), bound)| atom(input, sign.into(), bound, false));
        bounds.chain([excess])
    }
}

/// For an input and a sign, a number that `formula` keeps their product from exceeding.
pub fn implied_bounds(formula: &Formula) -> BTreeMap<(Variable, i8), Number> {
    match formula {
        Formula::Atom(atom) => (atom.terms.iter().filter(|_| atom.bounds_an_input()))
            .filter_map(|(input, coefficient)| {
                let sign: i8 = if *coefficient > 0.0.into() { 1 } else { -1 };
                let size = coefficient * &f64::from(sign).into();
                let bound = &atom.bound * &size.reciprocal()?;
                bound.nearest().is_finite().then_some(((*input, sign), bound))
            })
            .collect(),
        Formula::And(parts) => {
            let mut all = Vec::from_iter(parts.iter().flat_map(implied_bounds));
            all.sort_unstable();
            all.dedup_by_key(|bound| bound.0);
            all.into_iter().collect()
        }
        Formula::Or(parts) => {
            let looser = |a: BTreeMap<_, Number>, mut b: BTreeMap<_, _>| {
                a.into_iter()
                    .filter_map(|(key, own)| Some((key, own.max(b.remove(&key)?))))
                    .collect()
            };
            parts.iter().map(implied_bounds).reduce(looser).unwrap_or_default()
        }
    }
}

/// An excess in the making: `sign` times the value at `position` in the round `round`. Round 0
/// holds the inequalities, and each later one takes maxima of earlier values.
#[derive(Clone, Copy)]
struct Value {
    round: usize,
    position: usize,
    sign: f64,
}

#[derive(Default)]
struct Circuit {
    leaves: Vec<Form<Element>>,
    /// For each round from the first on, the operands of its maxima.
    rounds: Vec<Vec<Vec<Value>>>,
}

impl Circuit {
    fn add(&mut self, formula: &Formula, place: &impl Fn(Variable) -> Element) -> Value {
        // A minimum is the negated maximum of the negated operands.
        let (parts, sign) = match formula {
            Formula::And(parts) => (parts, 1.0),
            Formula::Or(parts) => (parts, -1.0),
            Formula::Atom(Atom { terms, bound, .. }) => {
                return self.leaf(Form { terms: terms.clone(), constant: -bound }.renamed(place));
            }
        };
        let mut operands = Vec::from_iter(parts.iter().map(|part| self.add(part, place)));
        operands.iter_mut().for_each(|operand| operand.sign *= sign);
        let Some(latest) = operands.iter().map(|operand| operand.round).max() else {
            return self.leaf(Form { terms: Vec::new(), constant: (-sign).into() });
        };
        self.rounds.resize(self.rounds.len().max(latest + 1), Vec::new());
        self.rounds[latest].push(operands);
        Value { round: latest + 1, position: self.rounds[latest].len() - 1, sign }
    }

    fn leaf(&mut self, form: Form<Element>) -> Value {
        self.leaves.push(form);
        Value { round: 0, position: self.leaves.len() - 1, sign: 1.0 }
    }
}

/// Appends nodes for the excess of each of `formulas`.
pub fn push_excesses(
    graph: &mut Graph,
    formulas: &[Formula],
    outputs: &[Element],
) -> Result<Vec<Element>, ProblemError> {
    let place = |variable| match variable {
        Variable::Input(index) => (Graph::INPUT, index),
        Variable::Output(index) => outputs[index],
    };
    let mut circuit = Circuit::default();
    let results = Vec::from_iter(formulas.iter().map(|formula| circuit.add(formula, &place)));
    let mut nodes = vec![graph.push_forms(&circuit.leaves).ok_or(ProblemError::OutOfRange)?];
    let push_values = |graph: &mut Graph, nodes: &[_], values: &[Value]| {
        let source =
            graph.gather(&Vec::from_iter(values.iter().map(|it| (nodes[it.round], it.position))));
        let signs = Vec::from_iter(values.iter().map(|value| value.sign));
        graph.push_affine(&[source], Matrix::diagonal(&signs), vec![0.0; signs.len()])
    };
    for maxima in circuit.rounds {
        let operands = push_values(graph, &nodes, &maxima.concat());
        let mut positions = 0..;
        let groups = maxima.iter().map(|it| positions.by_ref().take(it.len()).collect()).collect();
        nodes.push(graph.push_maximum(operands, groups));
    }
    let node = push_values(graph, &nodes, &results);
    Ok(graph.elements(node).collect())
}
