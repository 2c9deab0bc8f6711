//! Linear terms, in exact arithmetic.

use taut_core::{Form, Number, Variable};

use super::arithmetic::Products;
use super::budget::{Budget, weight};

/// `Σ coefficient * variable + constant`. Until it is collected, a variable may occur repeatedly.
#[derive(Clone)]
pub struct Sum {
    pub terms: Vec<(Variable, Number)>,
    pub constant: Number,
}

impl Sum {
    pub fn constant(constant: Number) -> Self {
        Self { terms: Vec::new(), constant }
    }

    /// The variable alone. Its list of terms lives on in the atom that it becomes part of.
    pub fn variable(variable: Variable) -> Self {
        Self { terms: vec![(variable, 1.0.into())], constant: 0.0.into() }
    }

    pub fn copy(&self, budget: &mut Budget) -> Result<Self, String> {
        budget.spend(self.terms.len() + 1)?;
        Ok(self.clone())
    }

    #[inline(always)]
    pub fn plus(mut self, mut other: Self, budget: &mut Budget) -> Result<Self, String> {
        // Moving the shorter list keeps a deep nest of sums from taking quadratic time.
        if self.terms.len() < other.terms.len() {
            std::mem::swap(&mut self.terms, &mut other.terms);
        }
        self.terms.append(&mut other.terms);
        self.constant = budget.sum(&self.constant, &other.constant)?;
        Ok(self)
    }

    #[inline(always)]
    pub fn minus(self, other: Self, budget: &mut Budget) -> Result<Self, String> {
        self.plus(other.negated(budget)?, budget)
    }

    #[inline(always)]
    pub fn negated(mut self, budget: &mut Budget) -> Result<Self, String> {
        budget.spend(self.terms.len() + self.numbers().map(|it| weight(it)).sum::<usize>())?;
        self.numbers().for_each(|number| *number = -&*number);
        Ok(self)
    }

    /// The product. One of two sums with variables is a new variable from `products`.
    pub fn times(
        mut self,
        mut other: Self,
        products: Option<&mut Products>,
        budget: &mut Budget,
    ) -> Result<Self, String> {
        if !self.terms.is_empty() && !other.terms.is_empty() {
            self.collect(budget)?;
            other.collect(budget)?;
        }
        match (self.terms.is_empty(), other.terms.is_empty(), products) {
            (true, ..) => other.scaled(&self.constant, budget),
            (_, true, _) => self.scaled(&other.constant, budget),
            (.., None) => Err("a product of variables is not linear; it needs VNN-LIB 2.0".into()),
            (.., Some(products)) => {
                let factors =
                    [self, other].map(|Self { terms, constant }| Form { terms, constant });
                products.variable(factors).map(Self::variable)
            }
        }
    }

    /// A new variable for this sum: its product with 1.
    pub fn named(mut self, products: &mut Products, budget: &mut Budget) -> Result<Self, String> {
        self.collect(budget)?;
        if self.terms.is_empty() {
            return Ok(self);
        }
        let factors = [Self::constant(1.0.into()), self];
        products
            .variable(factors.map(|Self { terms, constant }| Form { terms, constant }))
            .map(Self::variable)
    }

    pub fn over(self, divisor: Self, budget: &mut Budget) -> Result<Self, String> {
        if !divisor.terms.is_empty() {
            return Err("division by a variable is not linear".into());
        }
        budget.operate_on(&divisor.constant, &divisor.constant)?;
        self.scaled(&divisor.constant.reciprocal().ok_or("division by zero")?, budget)
    }

    /// Leaves the variables in order, each at most once and with a coefficient that is not zero.
    #[inline(always)]
    pub fn collect(&mut self, budget: &mut Budget) -> Result<(), String> {
        self.terms.sort_unstable_by_key(|term| term.0);
        for index in 1..self.terms.len() {
            if self.terms[index - 1].0 == self.terms[index].0 {
                let earlier = std::mem::replace(&mut self.terms[index - 1].1, 0.0.into());
                self.terms[index].1 = budget.sum(&earlier, &self.terms[index].1)?;
            }
        }
        self.terms.retain(|term| !term.1.is_zero());
        Ok(())
    }

    fn scaled(mut self, factor: &Number, budget: &mut Budget) -> Result<Self, String> {
        budget.spend(self.terms.len())?;
        for number in self.numbers() {
            *number = budget.product(factor, number)?;
        }
        Ok(self)
    }

    fn numbers(&mut self) -> impl Iterator<Item = &mut Number> {
        self.terms.iter_mut().map(|term| &mut term.1).chain([&mut self.constant])
    }
}
