//! Formulas under construction, with negation pushed down and constants folded away.

use taut_core::{Atom, Formula, Number};

use super::budget::{Budget, weight};
use super::sum::Sum;

/// The most levels of `And` and `Or` in a formula. Code that walks a formula recurses this deep.
pub const DEPTH_LIMIT: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Connective {
    And,
    Or,
}

/// A formula with the measures that the limits apply to.
#[derive(Clone)]
pub struct Claim {
    pub formula: Formula,
    /// The levels of `And` and `Or`.
    depth: usize,
    /// The number of nodes and terms, with more for long fractions.
    size: usize,
}

impl Claim {
    pub fn constant(truth: bool) -> Self {
        let formula = if truth { Formula::And(Vec::new()) } else { Formula::Or(Vec::new()) };
        Self { formula, depth: 0, size: 1 }
    }

    /// `left <= right`, or `left < right` if `strict`.
    #[inline(always)]
    pub fn below(left: Sum, right: Sum, strict: bool, budget: &mut Budget) -> Result<Self, String> {
        if left.terms.is_empty() && right.terms.is_empty() {
            budget.operate_on(&left.constant, &right.constant)?;
            let order = left.constant.cmp(&right.constant);
            return Ok(Self::constant(if strict { order.is_lt() } else { order.is_le() }));
        }
        let mut difference = left.minus(right, budget)?;
        difference.collect(budget)?;
        let (terms, bound) = (difference.terms, -&difference.constant);
        if terms.is_empty() {
            return Ok(Self::constant(if bound.is_zero() { !strict } else { bound > 0.0.into() }));
        }
        let fits = |number: &Number| number.nearest().is_finite();
        if !terms.iter().all(|(_, coefficient)| fits(coefficient) && coefficient.nearest() != 0.0) {
            return Err("a coefficient is outside the range of 64-bit floats".into());
        }
        if !fits(&bound) {
            return Err("a bound is outside the range of 64-bit floats".into());
        }
        Ok(Self::atom(Atom { terms, bound, strict }))
    }

    #[inline(always)]
    pub fn atom(atom: Atom) -> Self {
        let numbers = atom.terms.iter().map(|term| &term.1).chain([&atom.bound]);
        Self {
            size: numbers.map(|number| 1 + weight(number)).sum(),
            formula: Formula::Atom(atom),
            depth: 0,
        }
    }

    /// The conjunction or disjunction of `claims`.
    pub fn join(
        connective: Connective,
        claims: impl Iterator<Item = Result<Self, String>>,
    ) -> Result<Self, String> {
        let neutral = connective == Connective::And;
        let mut parts = Vec::with_capacity(claims.size_hint().0);
        let (mut depth, mut size, mut decided) = (0, 0, false);
        for claim in claims {
            let claim = claim?;
            if let Some(truth) = claim.truth() {
                decided |= truth != neutral;
                continue;
            }
            depth = claim.depth.max(depth);
            size += claim.size;
            parts.push(claim.formula);
        }
        if decided || parts.is_empty() {
            return Ok(Self::constant(neutral != decided));
        }
        if parts.len() == 1 {
            return Ok(Self { formula: parts.swap_remove(0), depth, size });
        }
        if depth == DEPTH_LIMIT {
            return Err(format!("`and` and `or` alternate past the limit of {DEPTH_LIMIT} levels"));
        }
        let formula = match connective {
            Connective::And => Formula::And(parts),
            Connective::Or => Formula::Or(parts),
        };
        Ok(Self { formula, depth: depth + 1, size: size + 1 })
    }

    pub fn copy(&self, budget: &mut Budget) -> Result<Self, String> {
        budget.spend(self.size)?;
        Ok(self.clone())
    }

    pub fn negated(self, budget: &mut Budget) -> Result<Self, String> {
        budget.spend(self.size)?;
        Ok(Self { formula: negation(&self.formula), ..self })
    }

    fn truth(&self) -> Option<bool> {
        match &self.formula {
            Formula::And(parts) if parts.is_empty() => Some(true),
            Formula::Or(parts) if parts.is_empty() => Some(false),
            _ => None,
        }
    }
}

fn negation(formula: &Formula) -> Formula {
    match formula {
        Formula::Atom(atom) => Formula::Atom(atom.negated()),
        Formula::And(parts) => Formula::Or(parts.iter().map(negation).collect()),
        Formula::Or(parts) => Formula::And(parts.iter().map(negation).collect()),
    }
}
