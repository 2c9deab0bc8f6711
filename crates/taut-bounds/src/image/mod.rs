//! Substitution: what the values of one network are in terms of a system's variables.
//!
//! Compiling a graph, folding stable neurons and abstracting all come down to this one step.

mod product;

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use taut_core::kernel::vectorized;
use taut_core::{Interval, Matrix};

use crate::rounding::{UNDERFLOW, gamma, round_up};
use crate::{Rows, System};

/// Marks a term that is a variable and not a row of a pool.
const VARIABLE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Term {
    pool: u32,
    index: u32,
    factor: f64,
}

/// A list of values, each a short sum of variables and of whole [`Rows`], to within a radius.
///
/// Each reader of a value may be off by that radius in its own way, which sharing relies on. So a
/// value's radius must never pass through one variable that several readers have in common.
#[derive(Clone, Debug, Default)]
pub struct Image {
    /// Per value, where its terms end and its own radius.
    values: Vec<(usize, f64)>,
    terms: Vec<Term>,
    pools: Vec<Arc<Rows>>,
    /// The pool that [`Image::push_row`] refers to.
    current: u32,
}

impl From<Rows> for Image {
    fn from(rows: Rows) -> Self {
        let (mut image, count) = (Self::default(), rows.count());
        image.add_pool(rows);
        (0..count).for_each(|row| image.push_row(row, 1.0));
        image
    }
}

impl Image {
    /// The number of values.
    pub fn count(&self) -> usize {
        self.values.len()
    }

    /// Appends the values of `other`.
    pub fn append(&mut self, other: &Self) {
        let (terms, pools) = (self.terms.len(), self.pools.len() as u32);
        self.values.extend(other.values.iter().map(|&(end, radius)| (terms + end, radius)));
        let moved = |term: &Term| Term { pool: term.pool.saturating_add(pools), ..*term };
        self.terms.extend(other.terms.iter().map(moved));
        self.pools.extend_from_slice(&other.pools);
    }

    /// New values, each `Σ factor * self[index]` to within a radius. The result may be mixed once
    /// more before it is applied; a longer chain would pile up roundings.
    pub fn mix<T>(&self, sums: impl IntoIterator<Item = (T, f64)>) -> Self
    where
        T: IntoIterator<Item = (usize, f64)>,
    {
        let mut mixed = Self { pools: self.pools.clone(), ..Self::default() };
        for (sum, mut radius) in sums {
            for (index, factor) in sum {
                // `apply` allows for the rounding of these products.
                let scaled = |term: &Term| Term { factor: factor * term.factor, ..*term };
                mixed.terms.extend(self.terms_of(index..index + 1).iter().map(scaled));
                if self.values[index].1 > 0.0 {
                    radius = round_up(radius + factor.abs() * self.values[index].1, 2);
                }
            }
            mixed.values.push((mixed.terms.len(), radius));
        }
        mixed
    }

    /// Removes each value's own radius, and returns them.
    pub(crate) fn take_radii(&mut self) -> Vec<f64> {
        self.values.iter_mut().map(|value| std::mem::take(&mut value.1)).collect()
    }

    /// Makes `rows` the pool that [`Image::push_row`] refers to.
    pub(crate) fn add_pool(&mut self, rows: Rows) {
        self.current = self.pools.len() as u32;
        self.pools.push(Arc::new(rows));
    }

    pub(crate) fn push_zero(&mut self) {
        self.values.push((self.terms.len(), 0.0));
    }

    /// Appends a value that is only known to lie in `range`.
    pub(crate) fn push_constant(&mut self, range: Interval) {
        static ONE: LazyLock<Arc<Rows>> = LazyLock::new(|| {
            Arc::new(Rows::new(
                0,
                Arc::new(Matrix::dense(1, 0, Vec::new())),
                vec![1.0],
                vec![0.0],
                &[],
            ))
        });
        let known = self.pools.iter().position(|pool| Arc::ptr_eq(pool, &ONE));
        let pool = known.unwrap_or_else(|| {
            self.pools.push(Arc::clone(&ONE));
            self.pools.len() - 1
        });
        self.terms.push(Term { pool: pool as u32, index: 0, factor: range.centre() });
        self.values.push((self.terms.len(), range.width()));
    }

    pub(crate) fn push_variable(&mut self, variable: usize, factor: f64) {
        self.terms.push(Term { pool: VARIABLE, index: variable as u32, factor });
        self.push_zero();
    }

    pub(crate) fn push_row(&mut self, row: usize, factor: f64) {
        self.terms.push(Term { pool: self.current, index: row as u32, factor });
        self.push_zero();
    }

    #[inline(always)]
    fn terms_of(&self, values: Range<usize>) -> &[Term] {
        let start = |value: usize| value.checked_sub(1).map_or(0, |last| self.values[last].0);
        &self.terms[start(values.start)..start(values.end)]
    }

    /// The pool whose rows the values are, if they are nothing else.
    fn whole_pool(&self) -> Option<&Rows> {
        let [pool] = &self.pools[..] else { return None };
        let is_row = |(at, (term, value)): (usize, (&Term, &(usize, f64)))| {
            (term.pool, term.index as usize, term.factor, *value) == (0, at, 1.0, (at + 1, 0.0))
        };
        let fits = [pool.count(), self.terms.len()] == [self.count(); 2];
        (fits && self.terms.iter().zip(&self.values).enumerate().all(is_row)).then_some(pool)
    }

    /// The values themselves as rows.
    pub fn rows(&self, system: &System) -> Rows {
        match self.whole_pool() {
            Some(pool) => pool.clone(),
            _ => {
                let zeros = vec![0.0; self.count()];
                let identity = Arc::new(Matrix::diagonal(&vec![1.0; self.count()]));
                self.apply(system, &identity, 0, &zeros, &zeros)
            }
        }
    }

    /// About how many entries the values have as rows, and `matrix * self[first..]` at most.
    pub(crate) fn entries(&self, matrix: &Matrix, first: usize) -> (usize, usize) {
        let length = |term: &Term| {
            self.pools
                .get(term.pool as usize)
                .map_or(1, |pool| pool.row(term.index as usize).stored())
        };
        let lengths: Vec<usize> = (0..self.count())
            .map(|at| self.terms_of(at..at + 1).iter().map(length).sum())
            .collect();
        let widest = self.pools.iter().map(|pool| pool.columns().len()).sum::<usize>()
            + self.terms.iter().filter(|term| term.pool == VARIABLE).count();
        let own = first..first + self.count();
        let row = |row: usize| match matrix.as_dense() {
            Some(_) => widest,
            None => matrix
                .row(row)
                .entries()
                .filter(|entry| own.contains(&entry.0))
                .map(|entry| lengths[entry.0 - first])
                .sum::<usize>()
                .min(widest),
        };
        // A sample of the rows is enough.
        let step = 1 + matrix.rows() / 61;
        (lengths.iter().sum(), (0..matrix.rows()).step_by(step).map(row).sum::<usize>() * step)
    }

    /// `rows`, which read the values of this image, as rows over the variables of `system`.
    pub(crate) fn express(&self, system: &System, rows: &Rows) -> Rows {
        self.apply(system, rows.matrix(), rows.columns().start, rows.bias(), rows.radius())
    }

    /// `matrix * self[first..] + bias`, to within `radius`, as rows over `system`.
    ///
    /// Each new coefficient and bias is a sum of products `weight * factor * entry`. Weighted by
    /// the variables' magnitudes, the absolute values of all those products add up to at most
    /// `Σ |weight| * mass(value)`, so γ times that bounds what their rounding does to a row.
    pub fn apply(
        &self,
        system: &System,
        matrix: &Arc<Matrix>,
        first: usize,
        bias: &[f64],
        radius: &[f64],
    ) -> Rows {
        let read = first..first + matrix.columns();
        let terms = self.terms_of(read.clone());
        let gamma = gamma(terms.len() + read.len());
        let (mut constants, mut errors) = (vec![0.0; read.len()], vec![0.0; read.len()]);
        // A factor that underflows is later multiplied by a variable or by a whole row.
        let mass =
            |term: &Term| Some(self.pools.get(term.pool as usize)?.mass()[term.index as usize]);
        let underflow =
            terms.iter().filter_map(mass).fold(0.0, f64::max) * UNDERFLOW + system.underflow();
        let (mut start, mut end) = (usize::MAX, 0);
        for (column, value) in read.clone().enumerate() {
            errors[column] = self.values[value].1;
            for term in self.terms_of(value..value + 1) {
                let index = term.index as usize;
                let (reach, error) = match self.pools.get(term.pool as usize) {
                    None => (index..index + 1, gamma * system.magnitudes()[index]),
                    Some(pool) => {
                        constants[column] += term.factor * pool.bias()[index];
                        (pool.columns(), pool.radius()[index] + gamma * pool.mass()[index])
                    }
                };
                errors[column] += term.factor.abs() * error + underflow;
                if !reach.is_empty() {
                    (start, end) = (start.min(reach.start), end.max(reach.end));
                }
            }
        }
        let span = start.min(end)..end;
        let (mut bias, mut radius) = (bias.to_vec(), radius.to_vec());
        vectorized(
            #[inline(always)]
            || {
                for (index, (bias, radius)) in bias.iter_mut().zip(&mut radius).enumerate() {
                    let row = matrix.row(index);
                    let error = row.dot_by(&errors, f64::abs) + gamma * bias.abs();
                    *radius = (*radius + error) * (1.0 + gamma) + underflow;
                    *bias += row.dot_by(&constants, |weight| weight);
                }
            },
        );
        let matrix = match matrix.as_dense() {
            _ if self.only_renames(read.clone(), &span) => Arc::clone(matrix),
            _ if let Some(pool) = self
                .whole_pool()
                .filter(|pool| pool.count() == matrix.rows() && is_identity(matrix)) =>
            {
                Arc::clone(pool.matrix())
            }
            Some(weights) => Arc::new(self.dense_product(weights, matrix.rows(), read, &span)),
            None => Arc::new(self.sparse_product(matrix, first, &span)),
        };
        Rows::new(span.start, matrix, bias, radius, system.magnitudes())
    }

    /// Whether the values in `read` are just the variables in `span`.
    fn only_renames(&self, read: Range<usize>, span: &Range<usize>) -> bool {
        read.len() == span.len()
            && read.zip(span.clone()).all(|(value, variable)| {
                matches!(self.terms_of(value..value + 1),
                    [Term { pool: VARIABLE, index, factor: 1.0 }] if *index as usize == variable)
            })
    }
}

fn is_identity(matrix: &Matrix) -> bool {
    let is_unit =
        |row: usize| matrix.row(row).entries().filter(|entry| entry.1 != 0.0).eq([(row, 1.0)]);
    matrix.rows() == matrix.columns() && (0..matrix.rows()).all(is_unit)
}
