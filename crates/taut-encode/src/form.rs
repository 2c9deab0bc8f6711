//! Affine forms in floats that know their rounding error.

use taut_core::{Interval, Number};

/// A real within `error` of `Σ coefficient * variable + constant`, all variables in `[0, 1]`.
#[derive(Clone, Debug, Default)]
pub struct Form {
    pub terms: Vec<(usize, f64)>,
    pub constant: f64,
    pub error: f64,
}

impl Form {
    /// Runs over at least `range` as `variable` runs from 0 to 1.
    pub fn spanning(variable: usize, range: Interval) -> Self {
        let (width, residue) = two_sum(range.upper, -range.lower);
        let width = if residue > 0.0 { width.next_up() } else { width };
        let terms = if width > 0.0 { vec![(variable, width)] } else { Vec::new() };
        Self { terms, constant: range.lower, error: 0.0 }
    }

    /// At least the magnitude of the value.
    pub fn magnitude(&self) -> f64 {
        self.range().magnitude()
    }

    /// Holds the value.
    pub fn range(&self) -> Interval {
        let constant = add(Interval::point(self.constant), Interval::new(-self.error, self.error));
        add(constant, reach(self.terms.iter().map(|term| term.1)))
    }

    pub fn is_finite(&self) -> bool {
        // `Interval` drops a NaN when it takes a maximum, and a plain sum does not.
        let size: f64 = self.terms.iter().map(|term| term.1.abs()).sum();
        (2.0 * (size + self.constant.abs() + self.error)).is_finite()
    }
}

/// Holds `Σ coefficient * variable` for all variables in `[0, 1]`.
pub fn reach(coefficients: impl Iterator<Item = f64>) -> Interval {
    coefficients.fold(Interval::point(0.0), |sum, coefficient| {
        add(sum, Interval::new(coefficient.min(0.0), coefficient.max(0.0)))
    })
}

/// The sum, rounded outward only where it is inexact.
pub fn add(a: Interval, b: Interval) -> Interval {
    let (lower, upper) = (two_sum(a.lower, b.lower), two_sum(a.upper, b.upper));
    Interval::new(
        if lower.1 < 0.0 { lower.0.next_down() } else { lower.0 },
        if upper.1 > 0.0 { upper.0.next_up() } else { upper.0 },
    )
}

/// The rounded sum and exactly what the rounding lost (Knuth).
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let part = sum - a;
    (sum, (a - (sum - part)) + (b - part))
}

/// Adds up multiples of forms in twice the working precision, so that cancellation costs little.
///
/// Each coefficient is a rounded sum beside a second sum of what the roundings lost. Only that
/// second sum errs, by at most `steps * ε` times the magnitudes that went into it.
#[derive(Default)]
pub struct Accumulator {
    /// The constant, then a cell per variable. `None` between sums.
    cells: Vec<Option<[f64; 2]>>,
    used: Vec<usize>,
    steps: f64,
    lost: f64,
    error: f64,
}

impl Accumulator {
    /// Adds `factor * form`.
    pub fn add(&mut self, factor: &Number, form: &Form) {
        let (nearest, doubt) = (factor.nearest(), factor.enclosure().width());
        self.error += nearest.abs() * form.error;
        if doubt != 0.0 {
            self.error += doubt * form.magnitude();
        }
        self.add_product(0, nearest, form.constant);
        for &(variable, coefficient) in &form.terms {
            self.add_product(variable + 1, nearest, coefficient);
        }
    }

    fn add_product(&mut self, cell: usize, a: f64, b: f64) {
        if self.cells.len() <= cell {
            self.cells.resize(cell + 1, None);
        }
        let [high, low] = self.cells[cell].get_or_insert_with(|| {
            self.used.push(cell);
            [0.0; 2]
        });
        let product = a * b;
        let (product_loss, (sum, sum_loss)) = (a.mul_add(b, -product), two_sum(*high, product));
        *high = sum;
        *low += product_loss + sum_loss;
        self.lost += product_loss.abs() + sum_loss.abs();
        self.steps += 2.0;
    }

    /// The sum so far. The next one starts from zero.
    pub fn take(&mut self) -> Form {
        let [steps, lost, error] =
            [&mut self.steps, &mut self.lost, &mut self.error].map(std::mem::take);
        // A product that underflows loses less than the smallest normal number.
        let error = error + steps * (f64::EPSILON * lost + f64::MIN_POSITIVE);
        let mut form = Form { error, ..Form::default() };
        self.used.sort_unstable();
        for cell in self.used.drain(..) {
            let [high, low] = self.cells[cell].take().unwrap_or_default();
            let (sum, loss) = two_sum(high, low);
            form.error += loss.abs();
            match cell.checked_sub(1) {
                None => form.constant = sum,
                Some(variable) if sum != 0.0 => form.terms.push((variable, sum)),
                Some(_) => {}
            }
        }
        // The error is itself a rounded sum, of fewer than `4 * steps` positive products.
        form.error *= 1.0 + 4.0 * (steps + 1.0) * f64::EPSILON;
        form
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cancellation_keeps_the_small_term() {
        let x = Form::spanning(0, Interval::new(1.0, 2.0));
        let mut sum = Accumulator::default();
        [2f64.powi(60), 1.0, -(2f64.powi(60))].into_iter().for_each(|f| sum.add(&f.into(), &x));
        let form = sum.take();
        assert_eq!((form.terms, form.constant), (vec![(0, 1.0)], 1.0));
        assert!(form.error < 1e-13);
    }

    #[test]
    fn the_error_covers_the_exact_sum() {
        let mut sum = Accumulator::default();
        let mut exact = Number::from(0.0);
        for step in 1..200 {
            let factor: Number = format!("{}e-3", step * 7919 % 2001 - 1000).parse().unwrap();
            let form = Form { constant: f64::from(step).sqrt(), ..Form::default() };
            exact = &exact + &(&factor * &form.constant.into());
            sum.add(&factor, &form);
        }
        let range = sum.take().range();
        assert!(Number::from(range.lower) < exact && exact < Number::from(range.upper));
        assert!(range.width() < 1e-11);
    }
}
