//! Arithmetic as a query's declarations shape it: its float type, and products of variables.

use std::collections::BTreeMap;

use taut_core::{Form, Number, Precision, Variable};

use super::budget::Budget;
use super::lexer::quoted;
use super::networks::{self, Network, Role};
use super::sum::Sum;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
}

pub struct Arithmetic {
    pub budget: Budget,
    /// The type to which constants are rounded.
    precision: Option<Precision>,
    /// `None` in VNN-LIB 1.0, which is linear.
    products: Option<Products>,
    /// Whether each result is a variable of its own, so that its rounding can be allowed for.
    pub is_stepwise: bool,
    /// Whether an operation has had a variable.
    pub has_computed: bool,
}

/// The distinct products of two sums. Each counts as an output, after the declared ones.
pub struct Products {
    declared_outputs: usize,
    numbers: BTreeMap<[Form; 2], usize>,
}

impl Arithmetic {
    pub fn new(text_length: usize, networks: &[Network]) -> Self {
        let products = networks.last().map(|last| Products {
            declared_outputs: last.range(Role::Output).end,
            numbers: BTreeMap::new(),
        });
        let precision = networks::precision(networks);
        Self {
            budget: Budget::new(text_length),
            precision,
            products,
            is_stepwise: false,
            has_computed: false,
        }
    }

    /// The value of the numeral `word`.
    #[inline(always)]
    pub fn constant(&mut self, word: &str) -> Result<Number, String> {
        let number: Number = word.parse().map_err(|it| format!("{} is {it}", quoted(word)))?;
        let number = self.budget.admit(number)?;
        // Going by way of `f64` would round twice.
        match self.precision.filter(|it| *it == Precision::Single).and_then(|_| word.parse().ok()) {
            Some(single) if f32::is_finite(single) => Ok(f64::from(single).into()),
            _ => self.rounded(number),
        }
    }

    pub fn apply(&mut self, operation: Operation, left: Sum, right: Sum) -> Result<Sum, String> {
        let budget = &mut self.budget;
        let has_variable = !(left.terms.is_empty() && right.terms.is_empty());
        let result = match operation {
            Operation::Add => left.plus(right, budget),
            Operation::Subtract => left.minus(right, budget),
            Operation::Multiply => left.times(right, self.products.as_mut(), budget),
            Operation::Divide => left.over(right, budget),
        }?;
        self.has_computed |= has_variable;
        match self.products.as_mut().filter(|_| self.is_stepwise && has_variable) {
            _ if result.terms.is_empty() => Ok(Sum::constant(self.rounded(result.constant)?)),
            None => Ok(result),
            Some(products) => result.named(products, &mut self.budget),
        }
    }

    /// The factors of each product, in the order of their variables.
    pub fn into_products(self) -> Vec<[Form; 2]> {
        let mut products = Vec::from_iter(self.products.into_iter().flat_map(|it| it.numbers));
        products.sort_unstable_by_key(|product| product.1);
        products.into_iter().map(|product| product.0).collect()
    }

    #[inline(always)]
    fn rounded(&self, number: Number) -> Result<Number, String> {
        match self.precision.map(|precision| precision.round(number.nearest())) {
            None => Ok(number),
            Some(float) if float.is_finite() => Ok(float.into()),
            Some(_) => Err("a constant is outside the range of the variables' type".into()),
        }
    }
}

impl Products {
    /// The variable that stands for the product of `factors`.
    pub fn variable(&mut self, mut factors: [Form; 2]) -> Result<Variable, String> {
        if !factors.iter().all(Form::fits_floats) {
            return Err("a constant in a product is outside the range of 64-bit floats".into());
        }
        factors.sort_unstable();
        let next = self.numbers.len();
        Ok(Variable::Output(self.declared_outputs + *self.numbers.entry(factors).or_insert(next)))
    }
}
