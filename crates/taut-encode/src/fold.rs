//! The encoding in floats, which folds affine maps and stable neurons into the rows that remain.

use taut_core::{Interval, Limit, Number, Query};

use crate::form::{Accumulator, Form};
use crate::walk::{Encoding, Result, walk};
use crate::{EncodeError, Row, Switch, System};

/// A longer form gets a variable of its own before it is copied into many sums. This keeps
/// convolutions sparse, and the cost of the walk proportional to the number of weights.
const LONGEST_COPIED: usize = 160;

/// An interval bias below this share of its element is treated as rounding error.
const NEGLIGIBLE_RADIUS: f64 = 1e-10;

const AT_MOST_ZERO: Interval = Interval::new(f64::NEG_INFINITY, 0.0);
const AT_LEAST_ZERO: Interval = Interval::new(0.0, f64::INFINITY);

impl System {
    /// Encodes `query`.
    pub fn new(query: &Query) -> Result<Self> {
        let mut folder = Folder::default();
        let goal = walk(query, &mut folder)?;
        let disjuncts = (goal.disjuncts.iter())
            .map(|conditions| {
                let rows = conditions.iter().map(|each| Row::new(&each.excess, AT_MOST_ZERO));
                rows.filter(|row| !row.is_void()).collect()
            })
            .collect();
        Ok(Self { disjuncts, ..folder.system })
    }
}

#[derive(Default)]
struct Folder {
    system: System,
    accumulator: Accumulator,
}

impl Folder {
    /// A new variable, and the form that takes it over `range`.
    fn variable(&mut self, range: Interval) -> Result<(usize, Form)> {
        let variable = self.system.variables;
        self.system.variables += 1;
        Ok((variable, finite(Form::spanning(variable, range))?))
    }

    /// Demands `Σ factor * form = 0`.
    fn balance(&mut self, terms: &[(f64, &Form)]) -> Result<()> {
        terms.iter().for_each(|&(factor, form)| self.accumulator.add(&factor.into(), form));
        let difference = finite(self.accumulator.take())?;
        self.system.rows.push(Row::new(&difference, Interval::point(0.0)));
        Ok(())
    }

    /// A form of one variable that equals `value`, and keeps it in `range`.
    fn name(&mut self, value: &Form, range: Interval) -> Result<Form> {
        let (variable, named) = self.variable(range)?;
        self.system.names.push((variable, self.system.rows.len()));
        self.balance(&[(1.0, value), (-1.0, &named)])?;
        Ok(named)
    }
}

impl Encoding for Folder {
    type Value = Form;

    fn input(&mut self, _: &[Limit; 2], hull: Interval) -> Result<Form> {
        self.system.sides.push(hull);
        Ok(self.variable(hull)?.1)
    }

    fn sum<'a>(
        &mut self,
        terms: impl Iterator<Item = (Number, &'a Form)>,
        constant: Number,
        radius: f64,
    ) -> Result<Form> {
        terms.for_each(|(factor, form)| self.accumulator.add(&factor, form));
        self.accumulator.add(&constant, &Form { constant: 1.0, ..Form::default() });
        let sum = finite(self.accumulator.take())?;
        if radius == 0.0 {
            return Ok(sum);
        }
        // A variable makes all readers of the element see the same choice.
        let choice = if radius > NEGLIGIBLE_RADIUS * sum.magnitude() {
            self.variable(Interval::new(-radius, radius))?.1
        } else {
            Form { error: radius, ..Form::default() }
        };
        [sum, choice].iter().for_each(|form| self.accumulator.add(&1.0.into(), form));
        finite(self.accumulator.take())
    }

    fn share(&mut self, value: &mut Form) -> Result<()> {
        if value.terms.len() > LONGEST_COPIED {
            *value = self.name(value, value.range())?;
        }
        Ok(())
    }

    fn require(&mut self, value: &Form) -> Result<()> {
        self.system.rows.push(Row::new(value, AT_MOST_ZERO));
        Ok(())
    }

    fn confine(&mut self, value: &Form, range: Interval) -> Result<Form> {
        let is_active = range.lower >= 0.0;
        if is_active && value.terms.len() > LONGEST_COPIED {
            return self.name(value, range);
        }
        let guard = Row::new(value, if is_active { AT_LEAST_ZERO } else { AT_MOST_ZERO });
        self.system.guards.extend((!guard.is_void()).then_some(guard));
        Ok(value.clone())
    }

    fn split(&mut self, value: &Form, range: Interval) -> Result<[Form; 2]> {
        let (first, positive) = self.variable(Interval::new(0.0, range.upper))?;
        let (second, negative) = self.variable(Interval::new(0.0, -range.lower))?;
        self.system.switches.push(Switch { parts: [first, second], row: self.system.rows.len() });
        self.balance(&[(1.0, value), (-1.0, &positive), (1.0, &negative)])?;
        Ok([positive, negative])
    }
}

fn finite(form: Form) -> Result<Form> {
    if form.is_finite() { Ok(form) } else { Err(EncodeError::Overflow) }
}
