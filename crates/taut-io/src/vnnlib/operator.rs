//! What each operator of VNN-LIB and of SMT-LIB's linear real arithmetic means.

use std::vec::Drain;

use super::arithmetic::{Arithmetic, Operation};
use super::budget::Budget;
use super::claim::{Claim, Connective};
use super::sum::Sum;

/// What an expression stands for.
pub enum Value {
    Sum(Sum),
    Claim(Claim),
}

impl Value {
    pub fn into_claim(self) -> Result<Claim, String> {
        match self {
            Self::Claim(claim) => Ok(claim),
            Self::Sum(_) => Err("expected a condition, found a number or a variable".into()),
        }
    }

    fn into_sum(self) -> Result<Sum, String> {
        match self {
            Self::Sum(sum) => Ok(sum),
            Self::Claim(_) => Err("expected a number or a variable, found a condition".into()),
        }
    }

    pub fn copy(&self, budget: &mut Budget) -> Result<Self, String> {
        match self {
            Self::Sum(sum) => sum.copy(budget).map(Self::Sum),
            Self::Claim(claim) => claim.copy(budget).map(Self::Claim),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Compare(Relation),
    Distinct,
    Join(Connective),
    Not,
    Implies,
    Compute(Operation),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Below { strict: bool },
    Above { strict: bool },
    Equal,
}

/// The operators by name, the commonest first.
pub const OPERATORS: &[(&str, Operator)] = &[
    ("<=", Operator::Compare(Relation::Below { strict: false })),
    (">=", Operator::Compare(Relation::Above { strict: false })),
    ("and", Operator::Join(Connective::And)),
    ("or", Operator::Join(Connective::Or)),
    ("+", Operator::Compute(Operation::Add)),
    ("-", Operator::Compute(Operation::Subtract)),
    ("*", Operator::Compute(Operation::Multiply)),
    ("/", Operator::Compute(Operation::Divide)),
    ("<", Operator::Compare(Relation::Below { strict: true })),
    (">", Operator::Compare(Relation::Above { strict: true })),
    ("=", Operator::Compare(Relation::Equal)),
    ("==", Operator::Compare(Relation::Equal)),
    ("!=", Operator::Distinct),
    ("distinct", Operator::Distinct),
    ("not", Operator::Not),
    ("=>", Operator::Implies),
];

impl Operator {
    /// Refuses a number of arguments that the operator has no meaning for.
    pub fn check_arity(self, count: usize) -> Result<(), String> {
        let wanted = match (self, count) {
            (Self::Not, 0 | 2..) => "exactly one argument",
            (Self::Compare(_) | Self::Distinct | Self::Implies, 0 | 1)
            | (Self::Compute(Operation::Divide), 0 | 1) => "at least two arguments",
            (_, 0) => "at least one argument",
            _ => return Ok(()),
        };
        let name = OPERATORS.iter().find(|entry| entry.1 == self).map_or("", |entry| entry.0);
        Err(format!("`{name}` takes {wanted}, not {count}"))
    }

    /// The operator's value on `arguments`, whose number has been checked.
    #[inline(always)]
    pub fn apply(
        self,
        mut arguments: Drain<Value>,
        arithmetic: &mut Arithmetic,
    ) -> Result<Value, String> {
        let (count, budget) = (arguments.len(), &mut arithmetic.budget);
        let mut next = || arguments.next().expect("the arguments were counted");
        Ok(match self {
            Self::Compare(relation) if count == 2 => {
                Value::Claim(relation.between(next().into_sum()?, next().into_sum()?, budget)?)
            }
            Self::Compare(relation) => Value::Claim(chain(relation, &sums(arguments)?, budget)?),
            Self::Distinct => Value::Claim(distinct(&sums(arguments)?, budget)?),
            Self::Join(connective) => {
                Value::Claim(Claim::join(connective, arguments.map(Value::into_claim))?)
            }
            Self::Not => Value::Claim(next().into_claim()?.negated(budget)?),
            Self::Implies => {
                // `a => b => c` associates to the right, so it is `not a or not b or c`.
                let options = arguments.enumerate().map(|(index, value)| {
                    let claim = value.into_claim()?;
                    if index + 1 < count { claim.negated(budget) } else { Ok(claim) }
                });
                Value::Claim(Claim::join(Connective::Or, options)?)
            }
            Self::Compute(Operation::Subtract) if count == 1 => {
                Value::Sum(next().into_sum()?.negated(budget)?)
            }
            Self::Compute(operation) => {
                let first = next().into_sum()?;
                Value::Sum(arguments.try_fold(first, |total, next| {
                    arithmetic.apply(operation, total, next.into_sum()?)
                })?)
            }
        })
    }
}

impl Relation {
    fn between(self, left: Sum, right: Sum, budget: &mut Budget) -> Result<Claim, String> {
        let (low, high, strict) = match self {
            Self::Below { strict } => (left, right, strict),
            Self::Above { strict } => (right, left, strict),
            Self::Equal => {
                let above = Self::Above { strict: false }.between_copies(&left, &right, budget);
                let below = Self::Below { strict: false }.between(left, right, budget);
                return Claim::join(Connective::And, [above, below].into_iter());
            }
        };
        Claim::below(low, high, strict, budget)
    }

    fn between_copies(self, left: &Sum, right: &Sum, budget: &mut Budget) -> Result<Claim, String> {
        self.between(left.copy(budget)?, right.copy(budget)?, budget)
    }
}

fn sums(arguments: Drain<Value>) -> Result<Vec<Sum>, String> {
    arguments.map(Value::into_sum).collect()
}

/// `relation` holds between each sum and the next.
fn chain(relation: Relation, sums: &[Sum], budget: &mut Budget) -> Result<Claim, String> {
    let links = sums.windows(2).map(|pair| relation.between_copies(&pair[0], &pair[1], budget));
    Claim::join(Connective::And, links)
}

/// No two of the sums are equal.
fn distinct(sums: &[Sum], budget: &mut Budget) -> Result<Claim, String> {
    let pairs = (sums.iter().enumerate())
        .flat_map(|(index, right)| sums[..index].iter().map(move |left| (left, right)));
    let differ =
        |(left, right)| Relation::Equal.between_copies(left, right, budget)?.negated(budget);
    Claim::join(Connective::And, pairs.map(differ))
}
