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

use taut_core::Interval;
use taut_core::kernel::{LANES, Lanes, is_zero, lanes, min, vectorized};

use crate::relaxation::Shape;
use crate::rounding::{gamma, lower_bound};
use crate::{Layer, Neuron, Rows, System, with_shape};

/// How one neuron is relaxed. Any slopes and multipliers are sound. The ranges are those that the
/// bound may assume for the argument, and must lie within the system's own.
#[allow(clippy::large_enum_variant, reason = "it never leaves the registers")]
pub enum Choice {
    /// The same lines in all lanes: one for positive coefficients, and one for negative.
    Shared {
        /// The slopes below and above the graph.
        slopes: [f64; 2],
        /// The range of the argument.
        range: Interval,
    },
    /// A multiplier and a range in each lane.
    Own {
        /// The multipliers.
        mu: Lanes,
        /// The ranges' lower ends.
        lower: Lanes,
        /// The ranges' upper ends.
        upper: Lanes,
    },
}

impl Choice {
    /// The multipliers, and the least of `lambda * h - mu * z`.
    #[inline(always)]
    pub(crate) fn apply(&self, shape: impl Shape, lambda: &Lanes) -> (Lanes, Lanes) {
        match *self {
            Self::Shared { slopes: [below, above], range } => {
                // Scaling by `lambda` adds one rounding to each term.
                let (low, high) =
                    (shape.least(1.0, below, range), -shape.least(-1.0, -above, range));
                let scaled = |positive: f64, negative: f64| {
                    lanes(|k| lambda[k] * if lambda[k] >= 0.0 { positive } else { negative })
                };
                (scaled(below, above), scaled(low, high))
            }
            Self::Own { mu, lower, upper } => (
                mu,
                lanes(
                    #[inline(always)]
                    |k| shape.least(lambda[k], mu[k], Interval::new(lower[k], upper[k])),
                ),
            ),
        }
    }
}

/// Picks the multipliers of a sweep.
pub trait Policy {
    /// Whether a neuron with no coefficient can be passed over.
    const IGNORES_ZEROS: bool = false;

    /// Relaxes neuron `index`, whose value has the coefficients `lambda`.
    fn choose(
        &mut self,
        shape: impl Shape,
        index: usize,
        range: Interval,
        lambda: &Lanes,
    ) -> Choice;
}

/// The lines of least area on the system's own ranges.
pub(crate) struct LeastArea;

impl Policy for LeastArea {
    const IGNORES_ZEROS: bool = true;

    #[inline(always)]
    fn choose(&mut self, shape: impl Shape, _: usize, range: Interval, _: &Lanes) -> Choice {
        let knob = shape.knob(range);
        Choice::Shared {
            slopes: [shape.line(true, range, knob).slope, shape.line(false, range, knob).slope],
            range,
        }
    }
}

/// The working memory and the results of back-substitution.
#[derive(Clone, Debug, Default)]
pub struct Sweep {
    coefficients: Vec<Lanes>,
    error: Lanes,
    /// For [`Sweep::run_thin`]: coefficients that are all zero between runs, and a bit for each
    /// that is not.
    thin: (Vec<Lanes>, Vec<u64>),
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
        let (layers, end) = reached(system, rows);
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

    /// [`Sweep::run`] with the lines of least area, for a system of short rows. It visits only the
    /// variables that the rows reach, and leaves no coefficients to look at.
    pub(crate) fn run_thin(
        &mut self,
        system: &System,
        rows: &Rows,
        first: usize,
        factors: &[Lanes],
    ) -> Lanes {
        let (layers, end) = reached(system, rows);
        let (form, marks) = &mut self.thin;
        form.resize(end.max(form.len()), [0.0; LANES]);
        marks.resize(form.len().div_ceil(64), 0);
        vectorized(
            #[inline(always)]
            || {
                let mut sums = Sums::new(system, end + factors.len());
                for (row, factors) in (first..).zip(factors) {
                    sums.substitute_row(rows, row, factors, form, marks);
                }
                let mut layer = layers.len();
                for word in (0..end.div_ceil(64)).rev() {
                    while let Some(bit) = marks[word].checked_ilog2() {
                        marks[word] ^= 1 << bit;
                        let variable = 64 * word + bit as usize;
                        let mut lambda = std::mem::take(&mut form[variable]);
                        if let Some(side) = system.sides().get(variable) {
                            sums.concretise(&lambda, *side);
                            continue;
                        }
                        while variable
                            < layers.get(layer).map_or(end, |layer| layer.variables.start)
                        {
                            layer -= 1;
                        }
                        if let Some(index) = system.neuron_at(variable) {
                            sums.relax(
                                &system.neurons()[index],
                                index,
                                &mut lambda,
                                &mut LeastArea,
                            );
                        }
                        let Layer { rows, variables, .. } = &layers[layer];
                        sums.substitute_row(rows, variable - variables.start, &lambda, form, marks);
                    }
                }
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
    fn relax<P: Policy>(
        &mut self,
        neuron: &Neuron,
        index: usize,
        coefficients: &mut Lanes,
        policy: &mut P,
    ) {
        let lambda = *coefficients;
        if is_zero(&lambda) && P::IGNORES_ZEROS {
            return;
        }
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

    /// Adds `mu * rows[row]` to the form, and marks the variables that it changes.
    #[inline(always)]
    fn substitute_row(
        &mut self,
        rows: &Rows,
        row: usize,
        mu: &Lanes,
        form: &mut [Lanes],
        marks: &mut [u64],
    ) {
        if !is_zero(mu) {
            self.add_constant(rows, row, mu);
            for (variable, weight) in rows.terms(row) {
                form[variable] = lanes(|k| form[variable][k] + weight * mu[k]);
                marks[variable / 64] |= 1 << (variable % 64);
            }
        }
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
