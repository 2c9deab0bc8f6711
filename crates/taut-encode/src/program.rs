//! A system as a mixed-integer program.

use taut_core::Interval;

use crate::{Row, System};

/// Solvers drop coefficients below 1e-9 without making up for them, so these go into the range.
const SMALLEST_COEFFICIENT: f64 = 1e-8;

/// A row whose range is narrower than this is an equation.
const NARROWEST_RANGE: f64 = 1e-9;

/// Linear constraints on bounded columns, the first of which are the variables of the [`System`].
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The unknowns.
    pub columns: Vec<Column>,
    /// What they must satisfy.
    pub constraints: Vec<Constraint>,
    /// The constraints that stand for the unsafe set. Each is a [`Relation::AtMost`].
    pub goals: Vec<usize>,
}

/// An unknown of a [`Program`].
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// The values it may take.
    pub range: Interval,
    /// Whether it is 0 or 1.
    pub binary: bool,
}

/// `Σ coefficient * column`, compared with a bound.
#[derive(Clone, Debug)]
pub struct Constraint {
    /// Each column at most once. May be empty.
    pub terms: Vec<(usize, f64)>,
    /// How the sum compares with the bound.
    pub relation: Relation,
    /// The right-hand side.
    pub bound: f64,
}

/// How the sum of a [`Constraint`] compares with its bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// `<=`.
    AtMost,
    /// `=`.
    Equal,
}

impl Program {
    /// The program that is feasible if `system`, without its guards, has a solution in one of
    /// `disjuncts`. Every row may be missed by `slack`. Each of `caps` bounds the variable of the
    /// same index from above, by at most 1.
    ///
    /// With a slack well above a solver's tolerance, each run of the network is surrounded by
    /// solutions, and is not lost when the solver takes a thin set for an empty one.
    pub fn new(system: &System, disjuncts: &[Vec<Row>], caps: &[f64], slack: f64) -> Self {
        let mut program = Self::default();
        for &cap in caps {
            program.column(Interval::new(0.0, cap));
        }
        system.rows.iter().for_each(|row| program.demand(row, slack));

        for (switch, branches) in system.switches.iter().zip(system.needs_branching(disjuncts)) {
            let [positive, negative] = switch.parts;
            let (above, below) = (caps[positive], caps[negative]);
            if above > 0.0 && below > 0.0 {
                let active = program.choice(branches);
                program.push(vec![(positive, 1.0), (active, -above)], Relation::AtMost, 0.0);
                program.push(vec![(negative, 1.0), (active, below)], Relation::AtMost, below);
            }
        }

        let mut choices = Vec::new();
        for rows in disjuncts {
            let chosen = (disjuncts.len() > 1).then(|| program.choice(true));
            choices.extend(chosen.map(|column| (column, 1.0)));
            for row in rows.iter().map(without_tiny_terms) {
                let mut bound = row.range.upper + slack;
                let leeway = (row.reach().upper - bound).max(SMALLEST_COEFFICIENT);
                let mut terms = row.terms;
                if let Some(chosen) = chosen {
                    terms.push((chosen, leeway));
                    bound += leeway;
                }
                program.goals.push(program.constraints.len());
                program.push(terms, Relation::AtMost, bound);
            }
        }
        if disjuncts.len() != 1 {
            program.push(choices, Relation::Equal, 1.0);
        }
        program
    }

    /// Adds a real unknown.
    pub fn column(&mut self, range: Interval) -> usize {
        self.columns.push(Column { range, binary: false });
        self.columns.len() - 1
    }

    /// Adds `row`, which may be missed by `slack`.
    pub fn demand(&mut self, row: &Row, slack: f64) {
        let Row { mut terms, range } = without_tiny_terms(row);
        let range = Interval::new(range.lower - slack, range.upper + slack);
        if range.is_finite() {
            if range.width() > NARROWEST_RANGE {
                let radius = range.width() / 2.0;
                terms.push((self.column(Interval::new(-radius, radius)), 1.0));
            }
            self.push(terms, Relation::Equal, range.centre());
        } else if range.upper.is_finite() {
            self.push(terms, Relation::AtMost, range.upper);
        } else if range.lower.is_finite() {
            terms.iter_mut().for_each(|term| term.1 = -term.1);
            self.push(terms, Relation::AtMost, -range.lower);
        }
    }

    fn choice(&mut self, binary: bool) -> usize {
        self.columns.push(Column { range: Interval::new(0.0, 1.0), binary });
        self.columns.len() - 1
    }

    fn push(&mut self, terms: Vec<(usize, f64)>, relation: Relation, bound: f64) {
        self.constraints.push(Constraint { terms, relation, bound });
    }
}

fn without_tiny_terms(row: &Row) -> Row {
    row.rounded(|_, a| if a.abs() < SMALLEST_COEFFICIENT { 0.0 } else { a })
}
