//! Back-substitution: lower bounds on `N` linear forms at once.
//!
//! From the last variable to the first, a sum is replaced by its formula, and a neuron's value `h`
//! with the coefficient `λ` by `μ z + (λ h - μ z)`, where `z` is its argument and `μ` any number.
//! What is left is a constant and one such bracket for each neuron, or `λ x` for an input. Each
//! depends on a single variable, so its least value is easy.
//!
//! # Rounding
//! `size` counts every product that enters a coefficient, times the magnitude of that coefficient's
//! variable. Such a product is rounded once for each reader of the variable and each starting term,
//! at most. `size` also counts every term of the constant, which is rounded once for each variable
//! visited. `steps` is the sum of these counts.

use std::cell::RefCell;

use taut_core::Interval;

use crate::network::Definition;
use crate::state::{State, TINY, least, magnitude, rounded_down};

/// An input or a neuron as a function of the variable that has `range`.
#[derive(Clone, Copy)]
pub(crate) struct Kink {
    pub variable: usize,
    pub is_input: bool,
    slope: f64,
    range: Interval,
}

impl Kink {
    /// `variable`, which is no sum, and its argument.
    #[inline(always)]
    pub fn new(definition: &Definition, variable: usize, ranges: &[Interval]) -> (Self, usize) {
        let (is_input, argument, slope) = match *definition {
            Definition::Relu { argument, slope } => (false, argument, slope),
            _ => (true, variable, 1.0),
        };
        (Self { variable, is_input, slope, range: ranges[argument] }, argument)
    }

    /// The least of `lambda * h - mu * z`. That is linear but for the kink, so the least is at the
    /// kink or at an end.
    #[inline(always)]
    pub fn least(self, lambda: f64, mu: f64) -> f64 {
        let Interval { lower, upper } = self.range;
        let at = |z: f64| lambda * self.value(z) - mu * z;
        let ends = least(at(lower), at(upper));
        if lower < 0.0 && 0.0 < upper { least(ends, 0.0) } else { ends }
    }

    #[inline(always)]
    fn value(self, z: f64) -> f64 {
        if z > 0.0 { z } else { self.slope * z }
    }
}

/// Linear forms with the sizes of their terms. After a sweep, only their constants are left.
#[derive(Clone, Copy)]
pub(crate) struct Forms<const N: usize> {
    pub constant: [f64; N],
    pub size: [f64; N],
    pub steps: usize,
}

impl<const N: usize> Forms<N> {
    pub const ZERO: Self = Self { constant: [0.0; N], size: [0.0; N], steps: 0 };

    /// A lower bound on the constant of form `k`.
    pub fn bound(&self, k: usize) -> f64 {
        rounded_down(self.constant[k], self.size[k], self.steps)
    }
}

/// Coefficients that are all zero between sweeps, and which variables have one.
#[derive(Default)]
struct Scratch {
    coefficients: Vec<f64>,
    is_reached: Vec<u8>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

#[inline(always)]
pub(crate) fn each<const N: usize>(mut entry: impl FnMut(usize) -> f64) -> [f64; N] {
    let mut all = [0.0; N];
    for (k, slot) in all.iter_mut().enumerate() {
        *slot = entry(k);
    }
    all
}

/// Sweeps `forms` plus `terms`, whose size it must already count, over the variables in `ranges`,
/// which lie within those of `state`. All that `terms` read must be refreshed.
///
/// For each kink and its `λ`, `relax` returns `μ`, zero for an input, and what to add to the
/// constant for the bracket.
#[inline(always)]
pub(crate) fn sweep<const N: usize>(
    (state, ranges): (&State, &[Interval]),
    mut forms: Forms<N>,
    terms: &[(usize, [f64; N])],
    mut relax: impl FnMut(Kink, [f64; N]) -> ([f64; N], [f64; N]),
) -> Forms<N> {
    let Scratch { mut coefficients, mut is_reached } = SCRATCH.take();
    let mut end = terms.iter().map(|term| term.0 + 1).max().unwrap_or(0);
    // The spare entries let each variable's coefficients start on a cache line.
    coefficients.resize(coefficients.len().max(N * end + 8), 0.0);
    is_reached.resize(is_reached.len().max(end), 0);
    let spare = coefficients.as_ptr().align_offset(64).min(8);
    let (all, flags) =
        (&mut coefficients[spare..].as_chunks_mut().0[..end], &mut is_reached[..end]);
    forms.steps += terms.len() + state.network.most_readers;
    let mut largest = if state.may_overflow { f64::INFINITY } else { 1.0 };
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            for (variable, amount) in terms {
                add(all, flags, *variable, 1.0, amount);
            }
            while let Some(variable) = last_reached(&flags[..end]) {
                let lambda = std::mem::replace(&mut all[variable], [0.0; N]);
                (flags[variable], end) = (0, variable);
                forms.steps += 1;
                largest = magnitude(ranges[variable]).max(largest);
                let definition = &state.network.definitions[variable];
                if let Definition::Sum(sum, _) = definition {
                    let facts = &state.facts[variable];
                    let own = |k: usize| lambda[k] * sum.bias - lambda[k].abs() * facts.radius;
                    forms.constant = each(|k| forms.constant[k] + own(k));
                    forms.size = each(|k| forms.size[k] + lambda[k].abs() * facts.size);
                    for &(read, weight) in &*sum.terms {
                        add(all, flags, read, weight, &lambda);
                    }
                    continue;
                }
                let (kink, argument) = Kink::new(definition, variable, ranges);
                let (mu, bracket) = relax(kink, lambda);
                let ends =
                    Interval::new(kink.value(kink.range.lower), kink.value(kink.range.upper));
                // The addition covers a value that has underflowed.
                let (value, reach) = (magnitude(ends) + TINY, magnitude(kink.range));
                largest = value.max(reach).max(largest);
                forms.constant = each(|k| forms.constant[k] + bracket[k]);
                forms.size =
                    each(|k| forms.size[k] + lambda[k].abs() * value + mu[k].abs() * reach);
                if !kink.is_input && mu.iter().fold(false, |any, mu| any | (*mu != 0.0)) {
                    add(all, flags, argument, 1.0, &mu);
                }
            }
        },
    );
    SCRATCH.set(Scratch { coefficients, is_reached });
    // What underflows in a coefficient is later multiplied by a variable.
    forms.size = each(|k| forms.size[k] + TINY / f64::EPSILON * largest);
    forms
}

#[inline(always)]
fn add<const N: usize>(
    all: &mut [[f64; N]],
    flags: &mut [u8],
    variable: usize,
    weight: f64,
    amount: &[f64; N],
) {
    let old = all[variable];
    all[variable] = each(|k| old[k] + weight * amount[k]);
    flags[variable] = 1;
}

#[inline(always)]
fn last_reached(flags: &[u8]) -> Option<usize> {
    match flags {
        [.., 1] => Some(flags.len() - 1),
        _ => memchr::memrchr(1, flags),
    }
}
