//! A query as well-scaled constraints in floats.

use taut_core::Interval;

use crate::form::{Accumulator, Form, add, reach};

/// Constraints on variables in `[0, 1]`, which every run that keeps to the known bounds satisfies.
///
/// Stable neurons are folded away, and all rounding has gone into the ranges of the rows. Apart
/// from that rounding, every solution is a run.
#[derive(Clone, Debug, Default)]
pub struct System {
    /// The number of variables. The first ones stand for the inputs.
    pub variables: usize,
    /// What the network demands.
    pub rows: Vec<Row>,
    /// That stable neurons have the sign they were folded with. These rows are redundant if the
    /// known bounds hold for all runs, so a solver may leave them out until one is violated.
    pub guards: Vec<Row>,
    /// The unstable neurons, each after those it depends on.
    pub switches: Vec<Switch>,
    /// Variables that stand for a long sum, each with the index of the row that says so.
    pub names: Vec<(usize, usize)>,
    /// The unsafe set, with strict inequalities closed. Its rows have no lower end.
    pub disjuncts: Vec<Vec<Row>>,
    /// The value of each input as its variable goes from 0 to 1.
    pub(crate) sides: Vec<Interval>,
}

/// The demand that `Σ coefficient * variable` lies in a range.
#[derive(Clone, Debug)]
pub struct Row {
    /// Each variable at most once. The largest coefficient is between 1 and 2 in magnitude.
    pub terms: Vec<(usize, f64)>,
    /// An end that cannot be crossed is infinite.
    pub range: Interval,
}

/// An unstable neuron: its argument is `upper * positive + lower * negative`, and at least one of
/// the two variables is zero. That their sum is at most 1 is the convex hull of this.
#[derive(Clone, Copy, Debug)]
pub struct Switch {
    /// The variables `positive` and `negative`.
    pub parts: [usize; 2],
    /// The row of [`System::rows`] that ties them to the argument.
    pub row: usize,
}

impl System {
    /// The input of the network that a solution stands for.
    pub fn input(&self, solution: &[f64]) -> Vec<f64> {
        let value =
            |(side, share): (&Interval, &f64)| side.clamp(side.lower + side.width() * share);
        self.sides.iter().zip(solution).map(value).collect()
    }

    /// For each switch, whether a search for a point in `disjuncts` has to branch on it.
    ///
    /// It need not if lowering its two variables harms no other row: both can then be lowered,
    /// with the argument unchanged, until one is zero. The convex hull is exact for such a neuron.
    pub fn needs_branching(&self, disjuncts: &[Vec<Row>]) -> Vec<bool> {
        let mut objections = vec![0_usize; self.variables];
        let objects = |row: &Row, coefficient: f64| {
            if coefficient > 0.0 { row.range.lower } else { row.range.upper }.is_finite()
        };
        for row in self.rows.iter().chain(&self.guards).chain(disjuncts.iter().flatten()) {
            for &(variable, coefficient) in &row.terms {
                objections[variable] += usize::from(objects(row, coefficient));
            }
        }
        for Switch { parts, row } in &self.switches {
            let row = &self.rows[*row];
            for &(variable, coefficient) in row.terms.iter().filter(|term| parts.contains(&term.0))
            {
                objections[variable] -= usize::from(objects(row, coefficient));
            }
        }
        let is_held = |switch: &Switch| switch.parts.iter().any(|&part| objections[part] > 0);
        self.switches.iter().map(is_held).collect()
    }
}

impl Row {
    /// The demand that the value of `form` lies in `allowed`.
    pub(crate) fn new(form: &Form, allowed: Interval) -> Self {
        let shifted = add(allowed, Interval::point(-form.constant));
        let range = add(shifted, Interval::new(-form.error, form.error));
        let whole = Self { terms: form.terms.clone(), range }.trimmed();
        if whole.terms.is_empty() {
            return whole;
        }
        let largest = (whole.terms.iter()).fold(0.0, |most, term| term.1.abs().max(most));
        // Division by a power of two is exact short of underflow, which the widening covers.
        let unit = 2f64.powi((largest.log2().floor() as i32).clamp(-1000, 1000));
        let underflow = (whole.terms.len() + 1) as f64 * f64::MIN_POSITIVE;
        let range = Interval::new(whole.range.lower / unit, whole.range.upper / unit);
        Self {
            terms: whole.terms.iter().map(|&(variable, a)| (variable, a / unit)).collect(),
            range: add(range, Interval::new(-underflow, underflow)),
        }
    }

    /// The row without the ends that it cannot cross. If it cannot hold, it becomes `0 <= -1`.
    fn trimmed(mut self) -> Self {
        let reach = self.reach();
        if reach.intersect(self.range).is_empty() {
            return Self { terms: Vec::new(), range: Interval::new(f64::NEG_INFINITY, -1.0) };
        }
        if self.range.lower <= reach.lower {
            self.range.lower = f64::NEG_INFINITY;
        }
        if self.range.upper >= reach.upper {
            self.range.upper = f64::INFINITY;
        }
        self
    }

    /// Holds the sum for all values of the variables.
    pub fn reach(&self) -> Interval {
        reach(self.terms.iter().map(|term| term.1))
    }

    /// Whether the row demands nothing.
    pub fn is_void(&self) -> bool {
        self.range == Interval::ALL
    }

    /// The sum at `solution`.
    pub fn value(&self, solution: &[f64]) -> f64 {
        self.terms.iter().map(|&(variable, coefficient)| coefficient * solution[variable]).sum()
    }

    /// A row that this one implies, with each coefficient replaced by what `round` makes of its
    /// term. That must be zero or within a factor of two, so that the difference is exact.
    pub fn rounded(&self, round: impl Fn(usize, f64) -> f64) -> Self {
        let change = reach(self.terms.iter().map(|&(variable, a)| round(variable, a) - a));
        let terms = self.terms.iter().map(|&(variable, a)| (variable, round(variable, a)));
        Self { terms: terms.filter(|term| term.1 != 0.0).collect(), range: add(self.range, change) }
    }

    /// The same demand with the largest coefficient between 1 and 2.
    pub fn rescaled(self) -> Self {
        Self::new(&Form { terms: self.terms, ..Form::default() }, self.range)
    }

    /// The upper bound on `Σ factor * row` that the rows imply, or `None` if it is not finite.
    pub fn combination<'a>(multiples: impl Iterator<Item = (f64, &'a Self)>) -> Option<Self> {
        let mut sum = Accumulator::default();
        for (factor, row) in multiples.filter(|multiple| multiple.0 != 0.0) {
            let end = if factor > 0.0 { row.range.upper } else { row.range.lower };
            let excess = Form { terms: row.terms.clone(), constant: -end, error: 0.0 };
            sum.add(&factor.is_finite().then(|| factor.into())?, &excess);
        }
        let excess = Some(sum.take()).filter(Form::is_finite)?;
        Some(Self::new(&excess, Interval::new(f64::NEG_INFINITY, 0.0)))
    }
}
