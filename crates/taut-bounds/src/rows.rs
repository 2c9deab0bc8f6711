//! Affine forms over the variables of a system, with the errors that they carry.

use std::ops::Range;
use std::sync::Arc;

use taut_core::kernel::{LANES, Lanes, vectorized};
use taut_core::{Matrix, Row};

use crate::rounding::round_up;

/// Quantities `matrix * v[start..] + bias`, each known only to within its `radius`.
#[derive(Clone, Debug)]
pub struct Rows {
    start: usize,
    matrix: Arc<Matrix>,
    bias: Vec<f64>,
    radius: Vec<f64>,
    mass: Vec<f64>,
}

impl Rows {
    /// Rows over the variables from `start` on, whose absolute values are at most `magnitudes`.
    pub fn new(
        start: usize,
        matrix: Arc<Matrix>,
        bias: Vec<f64>,
        radius: Vec<f64>,
        magnitudes: &[f64],
    ) -> Self {
        let magnitudes = &magnitudes[start..start + matrix.columns()];
        let mut mass = vec![0.0; bias.len()];
        vectorized(
            #[inline(always)]
            || {
                for (index, mass) in mass.iter_mut().enumerate() {
                    let sum = matrix.row(index).dot_by(magnitudes, f64::abs);
                    *mass = round_up(sum + bias[index].abs() + radius[index], magnitudes.len());
                }
            },
        );
        Self { start, matrix, bias, radius, mass }
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        self.bias.len()
    }

    /// The variables that the matrix has columns for.
    pub fn columns(&self) -> Range<usize> {
        self.start..self.start + self.matrix.columns()
    }

    /// The coefficients.
    pub fn matrix(&self) -> &Arc<Matrix> {
        &self.matrix
    }

    /// The coefficients of one row; its column 0 is the first of [`Rows::columns`].
    #[inline(always)]
    pub fn row(&self, index: usize) -> Row<'_> {
        self.matrix.row(index)
    }

    /// The `(variable, coefficient)` pairs of one row, without zeros.
    pub fn terms(&self, index: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let start = self.start;
        let entries = self.row(index).entries().filter(|entry| entry.1 != 0.0);
        entries.map(move |(column, weight)| (start + column, weight))
    }

    /// The constant of each row.
    pub fn bias(&self) -> &[f64] {
        &self.bias
    }

    /// How far each quantity may lie from its form.
    pub fn radius(&self) -> &[f64] {
        &self.radius
    }

    /// For each row, an upper bound on the sum of the absolute values of its terms. Rounding
    /// errors are proportional to it.
    pub fn mass(&self) -> &[f64] {
        &self.mass
    }

    /// The chosen rows.
    pub fn select(&self, chosen: &[usize]) -> Self {
        if chosen.iter().copied().eq(0..self.count()) {
            return self.clone();
        }
        let pick = |values: &[f64]| chosen.iter().map(|&index| values[index]).collect();
        Self {
            start: self.start,
            matrix: Arc::new(self.matrix.select_rows(chosen)),
            bias: pick(&self.bias),
            radius: pick(&self.radius),
            mass: pick(&self.mass),
        }
    }

    /// Each row, followed by its negation.
    pub fn both_signs(&self) -> Self {
        let twice = self.select(&Vec::from_iter((0..2 * self.count()).map(|row| row / 2)));
        let sign = |row: usize| if row.is_multiple_of(2) { 1.0 } else { -1.0 };
        let signed = |row| {
            twice.row(row).entries().map(move |(column, weight)| (column, sign(row) * weight))
        };
        let matrix = Matrix::from_rows(self.matrix.columns(), (0..twice.count()).map(signed));
        let bias = twice.bias.iter().enumerate().map(|(row, bias)| sign(row) * bias).collect();
        Self { matrix: Arc::new(matrix), bias, ..twice }
    }

    /// Writes the forms' values at `variables` to `result`.
    #[inline(always)]
    pub fn evaluate(&self, variables: &[Lanes], result: &mut [Lanes]) {
        for (result, &bias) in result.iter_mut().zip(&self.bias) {
            *result = [bias; LANES];
        }
        self.matrix.multiply_add(&variables[self.columns()], result);
    }

    /// Adds this share of each row's mass to its radius.
    pub(crate) fn widen(&mut self, share: f64) {
        for (radius, mass) in self.radius.iter_mut().zip(&mut self.mass) {
            *radius += share * *mass;
            *mass = round_up(*mass + share * *mass, 2);
        }
    }

    /// Makes the mass of row `index` cover a value of this magnitude as well.
    pub(crate) fn cover(&mut self, index: usize, magnitude: f64) {
        self.mass[index] = self.mass[index].max(magnitude);
    }
}
