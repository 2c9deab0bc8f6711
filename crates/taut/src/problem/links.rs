//! Inputs that an equality ties to another input.

use std::collections::{BTreeMap, VecDeque};

use taut_core::{Atom, Element, Form, Formula, Graph, Number, Property, Variable};

use super::ProblemError;

/// `factor * source + offset`, with a factor that is not zero.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub source: usize,
    pub factor: Number,
    pub offset: Number,
}

impl Link {
    fn copy(source: usize) -> Self {
        Self { source, factor: 1.0.into(), offset: 0.0.into() }
    }

    pub fn is_copy(&self) -> bool {
        self.factor.as_float() == Some(1.0) && self.offset.is_zero()
    }

    pub fn apply(&self, value: &Number) -> Number {
        &(&self.factor * value) + &self.offset
    }

    /// The link back from `target`, which this one gives.
    pub fn inverse(&self, target: usize) -> Self {
        let factor = self.factor.reciprocal().expect("no factor is zero");
        Self { source: target, offset: -&(&factor * &self.offset), factor }
    }

    fn form(&self) -> Form<Element> {
        let terms = vec![((Graph::INPUT, self.source), self.factor.clone())];
        Form { terms, constant: self.offset.clone() }
    }
}

/// All inputs in terms of a few free ones.
pub struct Links {
    /// The declared index of each free input.
    pub free: Vec<usize>,
    /// For each declared input, its link to a position in `free`.
    pub inputs: Vec<Link>,
}

impl Links {
    /// The links that the unconditional equalities between two inputs give, if there are any.
    pub fn find(property: &Property) -> Option<Self> {
        let equalities = equalities(&property.formula);
        if equalities.is_empty() {
            return None;
        }
        let mut dependants = vec![Vec::new(); property.inputs];
        for (target, link) in equalities {
            dependants[target].push((link.source, link.inverse(target)));
            dependants[link.source].push((target, link));
        }
        let (mut free, mut inputs) = (Vec::new(), vec![None; property.inputs]);
        for root in 0..property.inputs {
            if inputs[root].is_some() {
                continue;
            }
            inputs[root] = Some(Link::copy(free.len()));
            let mut queue = VecDeque::from([(root, Link::copy(free.len()))]);
            free.push(root);
            while let Some((input, own)) = queue.pop_front() {
                for (target, step) in &dependants[input] {
                    let (factor, offset) = (&step.factor * &own.factor, step.apply(&own.offset));
                    let link = Link { source: own.source, factor, offset };
                    // An equality that is not used here stays in the property.
                    if inputs[*target].is_none() && (link.is_copy() || link.form().fits_floats()) {
                        inputs[*target] = Some(link.clone());
                        queue.push_back((*target, link));
                    }
                }
            }
        }
        Some(Self { free, inputs: inputs.into_iter().flatten().collect() })
    }

    /// `property` in terms of the free inputs.
    pub fn substitute(&self, property: &Property) -> Result<Property, ProblemError> {
        let parts = property.formula.conjuncts().map(|it| it.rewritten(&|atom| self.rewrite(atom)));
        let formula = Formula::And(parts.collect());
        let fits = |atom: &Atom| {
            let is_ordinary =
                |number: &Number| number.nearest().is_finite() && number.nearest() != 0.0;
            atom.bound.nearest().is_finite() && atom.terms.iter().all(|term| is_ordinary(&term.1))
        };
        if !formula.atoms().all(fits) {
            return Err(ProblemError::OutOfRange);
        }
        Ok(Property { inputs: self.free.len(), outputs: property.outputs, formula })
    }

    fn rewrite(&self, atom: &Atom) -> Formula {
        let (mut terms, mut bound) = (BTreeMap::new(), atom.bound.clone());
        for (variable, coefficient) in &atom.terms {
            let (variable, coefficient) = match *variable {
                Variable::Input(index) => {
                    let link = &self.inputs[index];
                    bound = &bound + &-&(coefficient * &link.offset);
                    (Variable::Input(link.source), coefficient * &link.factor)
                }
                output => (output, coefficient.clone()),
            };
            let sum = terms.entry(variable).or_insert(Number::from(0.0));
            *sum = &*sum + &coefficient;
        }
        let terms = Vec::from_iter(terms.into_iter().filter(|term| !term.1.is_zero()));
        let holds = if atom.strict { bound > 0.0.into() } else { bound >= 0.0.into() };
        match (terms.is_empty(), holds) {
            (true, true) => Formula::And(Vec::new()),
            (true, false) => Formula::Or(Vec::new()),
            (false, _) => Formula::Atom(Atom { terms, bound, strict: atom.strict }),
        }
    }

    /// Computes the declared inputs from those of `graph`, which are the free ones.
    pub fn push(&self, graph: &mut Graph) -> Vec<Element> {
        let forms = Vec::from_iter(self.inputs.iter().filter(|it| !it.is_copy()).map(Link::form));
        let node = (!forms.is_empty()).then(|| graph.push_forms(&forms).expect("each link fits"));
        let mut computed = node.into_iter().flat_map(|node| graph.elements(node));
        let element = |link: &Link| match link.is_copy() {
            true => Some((Graph::INPUT, link.source)),
            false => computed.next(),
        };
        self.inputs.iter().filter_map(element).collect()
    }
}

/// Each input that two opposite inequalities hold to a link to another input.
fn equalities(formula: &Formula) -> Vec<(usize, Link)> {
    let mut sides: BTreeMap<(usize, Link), [bool; 2]> = BTreeMap::new();
    for atom in formula.conjuncts().filter_map(Formula::as_atom).filter(|atom| !atom.strict) {
        if let [(Variable::Input(source), a), (Variable::Input(target), b)] = &atom.terms[..]
            && let Some(scale) = b.reciprocal()
        {
            let link =
                Link { source: *source, factor: -&(a * &scale), offset: &atom.bound * &scale };
            sides.entry((*target, link)).or_default()[usize::from(*b > 0.0.into())] = true;
        }
    }
    sides.into_iter().filter(|entry| entry.1 == [true; 2]).map(|entry| entry.0).collect()
}
