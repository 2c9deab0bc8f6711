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
use taut_core::kernel::{LANES, Lanes, lanes, min, vectorized};

use crate::relaxation::Shape;
use crate::rounding::{gamma, lower_bound};
use crate::{Rows, System, with_shape};

/// How one neuron is relaxed in each lane.
pub struct Choice {
    /// The multipliers. Any values are sound.
    pub mu: Lanes,
    /// The lower ends of the ranges that the bound may assume for the argument.
    pub lower: Lanes,
    /// The upper ends. The ranges must lie within the system's own.
    pub upper: Lanes,
}

/// Picks the multipliers of a sweep.
pub trait Policy {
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
    #[inline(always)]
    fn choose(&mut self, shape: impl Shape, _: usize, range: Interval, lambda: &Lanes) -> Choice {
        let knob = shape.knob(range);
        let (below, above) = (shape.line(true, range, knob), shape.line(false, range, knob));
        Choice {
            mu: lanes(|k| lambda[k] * if lambda[k] >= 0.0 { below.slope } else { above.slope }),
            lower: [range.lower; LANES],
            upper: [range.upper; LANES],
        }
    }
}

/// The working memory and the results of back-substitution.
#[derive(Clone, Debug, Default)]
pub struct Sweep {
    coefficients: Vec<Lanes>,
    error: Lanes,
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
        let layers = system.layers();
        let layers = &layers[..layers.partition_point(|l| l.variables.start < rows.columns().end)];
        let end = layers.last().map_or(system.sides().len(), |layer| layer.variables.end);
        let gamma = 4.0 * gamma(2 * end + factors.len());
        vectorized(
            #[inline(always)]
            || {
                self.coefficients.clear();
                self.coefficients.resize(end, [0.0; LANES]);
                let mut sums = Sums { constant: [0.0; LANES], error: [system.underflow(); LANES] };
                sums.substitute(rows, first, factors, &mut self.coefficients, gamma);
                for layer in layers.iter().rev() {
                    for index in layer.neurons.clone() {
                        let neuron = &system.neurons()[index];
                        let lambda = self.coefficients[neuron.variable];
                        with_shape!(neuron.kind, |shape| {
                            let Choice { mu, lower, upper } =
                                policy.choose(shape, index, neuron.range, &lambda);
                            for k in 0..LANES {
                                let range = Interval::new(lower[k], upper[k]);
                                sums.constant[k] += shape.least(lambda[k], mu[k], range);
                            }
                            self.coefficients[neuron.variable] = mu;
                        });
                    }
                    let (earlier, own) = self.coefficients.split_at_mut(layer.variables.start);
                    sums.substitute(&layer.rows, 0, &own[..layer.variables.len()], earlier, gamma);
                }
                for (plane, side) in self.coefficients.iter().zip(system.sides()) {
                    for k in 0..LANES {
                        sums.constant[k] += min(plane[k] * side.lower, plane[k] * side.upper);
                    }
                }
                self.error = lanes(|k| sums.error[k] * (1.0 + gamma));
                lanes(|k| lower_bound(sums.constant[k], self.error[k]))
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
    pub fn error(&self) -> &Lanes {
        &self.error
    }
}

struct Sums {
    constant: Lanes,
    error: Lanes,
}

impl Sums {
    /// Adds `Σ mu[i] * rows[first + i]` to the form.
    #[inline(always)]
    fn substitute(
        &mut self,
        rows: &Rows,
        first: usize,
        mu: &[Lanes],
        form: &mut [Lanes],
        gamma: f64,
    ) {
        let errors = rows.radius()[first..].iter().zip(&rows.mass()[first..]);
        for ((mu, bias), (radius, mass)) in mu.iter().zip(&rows.bias()[first..]).zip(errors) {
            let error = radius + gamma * mass;
            for k in 0..LANES {
                self.constant[k] += mu[k] * bias;
                self.error[k] += mu[k].abs() * error;
            }
        }
        rows.matrix().transposed_multiply_add(first, mu, &mut form[rows.columns()]);
    }
}
