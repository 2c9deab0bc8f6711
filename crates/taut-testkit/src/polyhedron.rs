//! Whether linear inequalities, some of them strict, have a common solution.
//!
//! This is the dual simplex method without an objective, in integers. A strict `f > 0` is held as
//! `f - δ >= 0` for an infinitesimal `δ > 0`, and least-index choices rule out cycling.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, Zero};

use crate::form::Form;

/// A set of points that is not empty, as a simplex tableau.
///
/// Each row gives a quantity as an affine function of the column quantities and `δ`. The first
/// rows are the unknowns, which are free. The others must not be negative, and are not where all
/// column quantities are zero.
#[derive(Clone, Debug)]
pub struct Polyhedron {
    /// An entry per column, then the constant, then the multiple of `δ`.
    rows: Vec<Vec<BigInt>>,
    /// The row whose quantity each column stands for.
    columns: Vec<usize>,
    /// Of all entries; positive.
    denominator: BigInt,
}

impl Polyhedron {
    /// The whole space.
    pub fn new(unknowns: usize) -> Self {
        let unit = |row| (0..unknowns + 2).map(|column| BigInt::from(row == column)).collect();
        Self {
            rows: (0..unknowns).map(unit).collect(),
            columns: (0..unknowns).collect(),
            denominator: BigInt::one(),
        }
    }

    pub fn unknowns(&self) -> usize {
        self.columns.len()
    }

    /// The part where `form >= 0`, or `form > 0` if `strict`; `None` if that is empty.
    pub fn cut(mut self, form: &Form, strict: bool) -> Option<Self> {
        self.push(form, strict);
        while let Some(row) = self.first_negative_row() {
            // If no column can raise the row, it is negative everywhere.
            let column = self.column_that_raises(row)?;
            self.pivot(row, column);
        }
        Some(self)
    }

    /// The least upper bound of `form`, by the primal simplex method. The set must be bounded.
    pub fn supremum(mut self, form: &Form) -> BigRational {
        let (unknowns, objective) = (self.unknowns(), self.rows.len());
        self.push(form, false);
        while let Some(column) = self.column_that_raises(objective) {
            let against = -self.rows[objective][column].signum();
            let fall = |row: usize| &self.rows[row][column] * &against;
            // The constant and the multiple of `δ` of one row, times the fall of the other.
            let room = |row: usize, other: usize| {
                [unknowns, unknowns + 1].map(|part| &self.rows[row][part] * fall(other))
            };
            let falling = (unknowns..objective).filter(|&row| fall(row).is_positive());
            let first = falling.min_by(|&a, &b| room(a, b).cmp(&room(b, a)));
            self.pivot(first.expect("the set is bounded"), column);
        }
        BigRational::new(self.rows[objective][unknowns].clone(), self.denominator * form.scale())
    }

    /// Appends the row of `form`, less `δ` if `strict`.
    fn push(&mut self, form: &Form, strict: bool) {
        let (coefficients, constant) = form.numerators();
        let mut row = vec![BigInt::ZERO; self.unknowns()];
        row.extend([constant * &self.denominator, -&self.denominator * u8::from(strict)]);
        for (coefficient, unknown) in coefficients.iter().zip(&self.rows) {
            row.iter_mut().zip(unknown).for_each(|(sum, entry)| *sum += coefficient * entry);
        }
        self.rows.push(row);
    }

    fn first_negative_row(&self) -> Option<usize> {
        (self.unknowns()..self.rows.len()).find(|&row| {
            let value = &self.rows[row][self.unknowns()..];
            value.iter().find(|part| !part.is_zero()).is_some_and(BigInt::is_negative)
        })
    }

    fn column_that_raises(&self, row: usize) -> Option<usize> {
        let raises = |&column: &usize| {
            let (entry, is_free) =
                (&self.rows[row][column], self.columns[column] < self.unknowns());
            entry.is_positive() || (is_free && entry.is_negative())
        };
        (0..self.unknowns()).filter(raises).min_by_key(|&column| self.columns[column])
    }

    /// Lets `column` stand for the quantity of `row`. Every entry is a minor of the original
    /// integer system, so the divisions leave no remainder.
    fn pivot(&mut self, row: usize, column: usize) {
        let pivot_row = self.rows[row].clone();
        let pivot = &pivot_row[column];
        for other in &mut self.rows {
            let factor = other[column].clone();
            for (entry, subtracted) in other.iter_mut().zip(&pivot_row) {
                *entry = (&*entry * pivot - &factor * subtracted) / &self.denominator;
            }
            other[column] = factor;
            if pivot.is_negative() {
                other.iter_mut().for_each(|entry| *entry = -std::mem::take(entry));
            }
        }
        self.denominator = pivot.abs();
        self.columns[column] = row;
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::form::exact;

    /// Three coefficients and a constant, and whether the sum must exceed zero or only reach it.
    type Inequality = ([i64; 4], bool);

    /// Fourier-Motzkin elimination, as a second opinion.
    fn is_solvable(mut system: Vec<Inequality>) -> bool {
        for unknown in 0..3 {
            let with_sign = |sign| system.iter().filter(move |row| row.0[unknown].signum() == sign);
            let combine = |(a, a_strict): &Inequality, (b, b_strict): &Inequality| {
                (
                    std::array::from_fn(|i| b[i] * a[unknown] - a[i] * b[unknown]),
                    a_strict | b_strict,
                )
            };
            let pairs = with_sign(1).flat_map(|a| with_sign(-1).map(move |b| combine(a, b)));
            system = pairs.chain(with_sign(0).copied()).collect();
        }
        system.iter().all(|&(row, strict)| row[3] >= i64::from(strict))
    }

    #[test]
    fn degenerate_systems_are_decided_as_elimination_decides_them() {
        let mut rng = crate::rng(0);
        let mut solvable = 0;
        for _ in 0..2_000 {
            let system: Vec<Inequality> = (0..7)
                .map(|_| ([2, 2, 1, 1].map(|most| rng.random_range(-most..=most)), rng.random()))
                .collect();
            let found = system.iter().try_fold(Polyhedron::new(3), |set, (row, strict)| {
                let term = |i| Form::unknown(3, i).times(&exact(row[i] as f64));
                let constant = Form::constant(3, exact(row[3] as f64));
                set.cut(&(0..3).fold(constant, |sum, i| sum.plus(&term(i))), *strict)
            });
            assert_eq!(found.is_some(), is_solvable(system.clone()), "{system:?}");
            solvable += usize::from(found.is_some());
        }
        assert!((400..1_600).contains(&solvable), "{solvable}");
    }
}
