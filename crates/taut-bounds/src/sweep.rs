//! Back-substitution: lower bounds on [`LANES`] affine forms at once.
//!
//! A form `Σ λ v` is carried from the last layer to the first. At a neuron, `λ h` becomes
//! `μ z + least(λ, μ)`, which is no larger whatever `μ` is; then `μ z` becomes `μ` times the
//! neuron's row. What is left is a plane over the inputs, and its least value on the box.
//!
//! # Rounding
//! Let `S = Σ |μ| * mass(row)` over all rows used, the starting ones included. The computed
//! coefficients differ from the exact ones by at most `γ S` when weighted by the variables'
//! magnitudes, and `Σ |λ| * magnitude(v) <= S`. A row's mass also covers its neuron's range, so
//! the absolute values of all terms of the constant add up to at most `3 S`. The bound is
//! therefore lowered by `4 γ S`, and by `Σ |μ| * radius(row)`.

use taut_core::kernel::{LANES, Lanes, is_zero, lanes, min, vectorized};
use taut_core::{Interval, Marks};

use crate::rounding::{gamma, lower_bound};
use crate::{Layer, Neuron, Policy, Rows, System, with_shape};

/// The working memory and the results of back-substitution.
#[derive(Clone, Debug, Default)]
pub struct Sweep {
    coefficients: Vec<Lanes>,
    error: Lanes,
    /// For [`Sweep::run_local`]: coefficients that are all zero between runs, those that may not
    /// be during one, and those of one layer.
    zeros: Vec<Lanes>,
    marks: Marks,
    visited: Vec<u32>,
}

impl Sweep {
    /// Lower bounds on `Σ factors[i] * rows[first + i]` over all runs of `system`.
    #[inline(always)]
    pub fn run(
        &mut self,
        system: &System,
        rows: &Rows,
        first: usize,
        factors: &[Lanes],
        policy: &mut impl Policy,
    ) -> Lanes {
        self.run_over(system, reached(system, rows), (rows, first), factors, policy)
    }

    /// [`Sweep::run`] that also asks the policy about the layers after those that `rows` read.
    pub fn run_through(
        &mut self,
        system: &System,
        rows: &Rows,
        first: usize,
        factors: &[Lanes],
        policy: &mut impl Policy,
    ) -> Lanes {
        let all = (system.layers(), system.values().len());
        self.run_over(system, all, (rows, first), factors, policy)
    }

    #[inline(always)]
    fn run_over(
        &mut self,
        system: &System,
        (layers, end): (&[Layer], usize),
        (rows, first): (&Rows, usize),
        factors: &[Lanes],
        policy: &mut impl Policy,
    ) -> Lanes {
        vectorized(
            #[inline(always)]
            || {
                let form = &mut self.coefficients;
                form.clear();
                form.resize(end, [0.0; LANES]);
                let mut sums = Sums::new(system, end + factors.len());
                sums.substitute(rows, first, factors, form);
                for layer in layers.iter().rev() {
                    for index in layer.neurons.clone() {
                        let neuron = &system.neurons()[index];
                        sums.relax(neuron, index, &mut form[neuron.variable], policy);
                    }
                    let (earlier, own) = form.split_at_mut(layer.variables.start);
                    sums.substitute(&layer.rows, 0, &own[..layer.variables.len()], earlier);
                }
                for (plane, side) in form.iter().zip(system.sides()) {
                    sums.concretise(plane, *side);
                }
                self.error = sums.error;
                sums.bounds()
            },
        )
    }

    /// [`Sweep::run`] for rows that may reach few variables, such as a convolution's. It visits only
    /// those, and shows the plane to `inputs` in place of keeping any coefficient. The policy is
    /// not asked about neurons without a coefficient.
    #[inline(always)]
    pub(crate) fn run_local(
        &mut self,
        system: &System,
        (rows, first): (&Rows, usize),
        factors: &[Lanes],
        policy: &mut impl Policy,
        mut inputs: impl FnMut(usize, &Lanes),
    ) -> Lanes {
        let (layers, end) = reached(system, rows);
        let Self { zeros: form, marks, visited, error, .. } = self;
        form.resize(end.max(form.len()), [0.0; LANES]);
        marks.grow(end);
        vectorized(
            #[inline(always)]
            || {
                let mut sums = Sums::new(system, end + factors.len());
                visited.clear();
                visited.extend(0..factors.len() as u32);
                sums.substitute_some(rows, (first, visited), factors, form, marks);
                for layer in layers.iter().rev() {
                    let (earlier, own) = form.split_at_mut(layer.variables.start);
                    marks.take(layer.variables.clone(), visited);
                    let mut live = 0;
                    for at in 0..visited.len() {
                        let row = visited[at] as usize;
                        if is_zero(&own[row]) {
                            continue;
                        }
                        if let Some(index) = system.neuron_at(layer.variables.start + row) {
                            sums.relax(&system.neurons()[index], index, &mut own[row], policy);
                        }
                        (visited[live], live) = (row as u32, live + 1);
                    }
                    let own = &mut own[..layer.variables.len()];
                    sums.substitute_some(&layer.rows, (0, &visited[..live]), own, earlier, marks);
                    for &row in &visited[..live] {
                        own[row as usize] = lanes(|_| 0.0);
                    }
                }
                marks.take(0..system.sides().len(), visited);
                for &input in &*visited {
                    let plane = std::mem::take(&mut form[input as usize]);
                    sums.concretise(&plane, system.sides()[input as usize]);
                    inputs(input as usize, &plane);
                }
                *error = sums.error;
                sums.bounds()
            },
        )
    }

    /// After a run: the plane's coefficient for each input, then the multiplier of each later
    /// variable that the rows could reach.
    ///
    /// The form exceeds its bound by at least `Σ plane[i] * (x[i] - corner[i])`, where the corner
    /// is the one at which the plane is least.
    pub fn coefficients(&self) -> &[Lanes] {
        &self.coefficients
    }

    /// After a run: the multiplier of `variable`, zero if the rows could not reach it.
    pub fn multiplier(&self, variable: usize) -> Lanes {
        self.coefficients.get(variable).copied().unwrap_or_default()
    }

    /// After a run: how much was taken off each bound for rounding and radii.
    pub(crate) fn error(&self) -> &Lanes {
        &self.error
    }
}

/// The layers that `rows` can reach, and the end of their variables.
fn reached<'a>(system: &'a System, rows: &Rows) -> (&'a [Layer], usize) {
    let count = system.layers().partition_point(|layer| layer.variables.start < rows.columns().end);
    let layers = &system.layers()[..count];
    (layers, layers.last().map_or(system.sides().len(), |layer| layer.variables.end))
}

/// The constant of the form, and the error of everything so far.
struct Sums {
    constant: Lanes,
    error: Lanes,
    gamma: f64,
}

impl Sums {
    #[inline(always)]
    fn new(system: &System, rows: usize) -> Self {
        Self {
            constant: [0.0; LANES],
            error: [system.underflow(); LANES],
            gamma: 4.0 * gamma(2 * rows),
        }
    }

    /// Turns the coefficients of a neuron's value into those of its argument.
    #[inline(always)]
    fn relax(
        &mut self,
        neuron: &Neuron,
        index: usize,
        coefficients: &mut Lanes,
        policy: &mut impl Policy,
    ) {
        let lambda = *coefficients;
        with_shape!(neuron.kind, |shape| {
            let (mu, least) =
                policy.choose(shape, index, neuron.range, &lambda).apply(shape, &lambda);
            self.constant = lanes(|k| self.constant[k] + least[k]);
            *coefficients = mu;
        });
    }

    /// Adds `Σ mu[i] * rows[first + i]` to the form.
    #[inline(always)]
    fn substitute(&mut self, rows: &Rows, first: usize, mu: &[Lanes], form: &mut [Lanes]) {
        for (row, mu) in (first..).zip(mu) {
            self.add_constant(rows, row, mu);
        }
        rows.matrix().transposed_multiply_add(first, mu, &mut form[rows.columns()]);
    }

    /// [`Sums::substitute`] for a `mu` that is zero outside `some`. Marks what it may change.
    #[inline(always)]
    fn substitute_some(
        &mut self,
        rows: &Rows,
        (first, some): (usize, &[u32]),
        mu: &[Lanes],
        form: &mut [Lanes],
        marks: &mut Marks,
    ) {
        for &row in some {
            self.add_constant(rows, first + row as usize, &mu[row as usize]);
        }
        let columns = rows.columns();
        rows.matrix().transposed_multiply_some(
            (first, some),
            mu,
            &mut form[columns.clone()],
            (marks, columns.start),
        );
    }

    #[inline(always)]
    fn add_constant(&mut self, rows: &Rows, row: usize, mu: &Lanes) {
        let (bias, error) = (rows.bias()[row], rows.radius()[row] + self.gamma * rows.mass()[row]);
        self.constant = lanes(|k| self.constant[k] + mu[k] * bias);
        self.error = lanes(|k| self.error[k] + mu[k].abs() * error);
    }

    /// Adds the least value of an input's term.
    #[inline(always)]
    fn concretise(&mut self, plane: &Lanes, side: Interval) {
        self.constant =
            lanes(|k| self.constant[k] + min(plane[k] * side.lower, plane[k] * side.upper));
    }

    #[inline(always)]
    fn bounds(&self) -> Lanes {
        lanes(|k| lower_bound(self.constant[k], self.error[k] * (1.0 + self.gamma)))
    }
}
