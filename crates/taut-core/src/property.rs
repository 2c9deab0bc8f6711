//! Properties: Boolean combinations of linear inequalities that describe the unsafe set.

use num_rational::BigRational;

use crate::Number;

/// One element of a network's flattened input or output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Variable {
    /// `X_i`.
    Input(usize),
    /// `Y_i`.
    Output(usize),
}

impl Variable {
    /// The variable's entry in one of two lists.
    pub fn pick<'a, T>(self, inputs: &'a [T], outputs: &'a [T]) -> &'a T {
        match self {
            Self::Input(index) => &inputs[index],
            Self::Output(index) => &outputs[index],
        }
    }
}

/// The inequality `Σ coefficient * variable <= bound`, or `<` if strict.
#[derive(Clone, Debug, PartialEq)]
pub struct Atom {
    /// Each variable at most once, with a coefficient that is not zero. May be empty.
    pub terms: Vec<(Variable, Number)>,
    /// The right-hand side.
    pub bound: Number,
    /// Whether equality is excluded.
    pub strict: bool,
}

impl Atom {
    /// Whether the inequality holds, in exact arithmetic, on finite values.
    pub fn holds(&self, inputs: &[f64], outputs: &[f64]) -> bool {
        let value = |variable: &Variable| Number::from(*variable.pick(inputs, outputs)).rational();
        let sum: BigRational = (self.terms.iter())
            .map(|(variable, coefficient)| coefficient.rational() * value(variable))
            .sum();
        let bound = self.bound.rational();
        sum < bound || (sum == bound && !self.strict)
    }

    /// Whether this is a plain bound on one input.
    pub fn bounds_an_input(&self) -> bool {
        matches!(self.terms[..], [(Variable::Input(_), _)])
    }

    /// The left side less the right, in floats: at most zero where the inequality holds.
    pub fn excess(&self, inputs: &[f64], outputs: &[f64]) -> f64 {
        let terms = (self.terms.iter())
            .map(|(variable, coefficient)| coefficient.nearest() * variable.pick(inputs, outputs));
        terms.sum::<f64>() - self.bound.nearest()
    }

    /// The inequality that holds exactly where this one does not.
    pub fn negated(&self) -> Self {
        Self {
            terms: (self.terms.iter())
                .map(|(variable, coefficient)| (*variable, -coefficient))
                .collect(),
            bound: -&self.bound,
            strict: !self.strict,
        }
    }
}

/// A formula without negation. An empty `And` is true and an empty `Or` is false.
#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    /// One inequality.
    Atom(Atom),
    /// All of the parts hold.
    And(Vec<Formula>),
    /// At least one of the parts holds.
    Or(Vec<Formula>),
}

impl Formula {
    /// Whether the formula holds, given which of its inequalities do.
    pub fn holds(&self, atom_holds: &impl Fn(&Atom) -> bool) -> bool {
        match self {
            Self::Atom(atom) => atom_holds(atom),
            Self::And(parts) => parts.iter().all(|part| part.holds(atom_holds)),
            Self::Or(parts) => parts.iter().any(|part| part.holds(atom_holds)),
        }
    }

    /// All inequalities, from left to right.
    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.leaves(true).filter_map(Self::as_atom)
    }

    /// The inequalities and disjunctions whose conjunction the formula is.
    pub fn conjuncts(&self) -> impl Iterator<Item = &Self> {
        self.leaves(false)
    }

    /// The inequality, if the formula is one.
    pub fn as_atom(&self) -> Option<&Atom> {
        if let Self::Atom(atom) = self { Some(atom) } else { None }
    }

    /// The formula with each inequality replaced.
    pub fn rewritten(&self, replace: &impl Fn(&Atom) -> Self) -> Self {
        let all = |parts: &[Self]| parts.iter().map(|part| part.rewritten(replace)).collect();
        match self {
            Self::Atom(atom) => replace(atom),
            Self::And(parts) => Self::And(all(parts)),
            Self::Or(parts) => Self::Or(all(parts)),
        }
    }

    fn leaves(&self, enters_choices: bool) -> impl Iterator<Item = &Self> {
        let (mut current, mut outer) = (std::slice::from_ref(self).iter(), Vec::new());
        std::iter::from_fn(move || {
            loop {
                match current.next() {
                    None => current = outer.pop()?,
                    Some(leaf @ Self::Atom(_)) => return Some(leaf),
                    Some(leaf @ Self::Or(parts)) if !enters_choices && parts.len() != 1 => {
                        return Some(leaf);
                    }
                    Some(Self::And(parts) | Self::Or(parts)) => {
                        let rest = std::mem::replace(&mut current, parts.iter());
                        outer.extend(Some(rest).filter(|rest| rest.len() > 0));
                    }
                }
            }
        })
    }
}

/// What must never happen: the property holds if no input and its output satisfy `formula`.
#[derive(Clone, Debug, PartialEq)]
pub struct Property {
    /// The number of input variables.
    pub inputs: usize,
    /// The number of output variables.
    pub outputs: usize,
    /// The unsafe set, the bounds on the inputs included.
    pub formula: Formula,
}
