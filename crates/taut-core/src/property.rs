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
