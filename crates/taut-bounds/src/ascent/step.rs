//! One step of the ascent.
//!
//! The gradients have a closed form: run the corner at which the plane is least forward through
//! the chosen lines, and see how far each argument lands from where its line touches.

use taut_core::Interval;
use taut_core::kernel::{LANES, Lanes, lanes, max, min, vectorized};

use super::{Ascent, State};
use crate::{Rows, System, with_shape};

/// How much of the mean gradient, and of its mean square, a step keeps (Adam).
const MOMENTUM: f64 = 0.7;
const MEMORY: f64 = 0.95;

/// The least weight of the newest corner in the running mean.
const RECENCY: f64 = 0.2;

/// The weight that a row without any counts as in a step.
const NEWCOMER: f64 = 0.2;

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(super) struct Parameter {
    pub value: Lanes,
    mean: Lanes,
    square: Lanes,
}

impl Parameter {
    /// The direction of the next step, about 1 long where the gradients agree. Lanes whose
    /// `weight` is 1 take their first step, and forget the moments of their last problem.
    #[inline(always)]
    fn direction(&mut self, gradient: &Lanes, weight: &Lanes) -> Lanes {
        let kept = |moment: Lanes| lanes(|k| if weight[k] < 1.0 { moment[k] } else { 0.0 });
        let (mean, square) = (kept(self.mean), kept(self.square));
        self.mean = lanes(|k| MOMENTUM * mean[k] + (1.0 - MOMENTUM) * gradient[k]);
        self.square = lanes(|k| MEMORY * square[k] + (1.0 - MEMORY) * gradient[k] * gradient[k]);
        lanes(|k| self.mean[k] * rough_inverse_root(self.square[k]))
    }
}

/// `1 / sqrt(x)` to within 4%, and finite at zero: halving the bits halves the exponent.
#[inline(always)]
fn rough_inverse_root(x: f64) -> f64 {
    f64::from_bits(0x5FE6_E800_0000_0000_u64.wrapping_sub(x.to_bits() >> 1))
}

impl Ascent {
    /// After [`Ascent::bound`]: one step uphill in each lane, of about `rate` times the range of a
    /// knob. A split's multiplier moves by about `rate * scale` over the width of its range.
    pub fn improve(&mut self, system: &System, rows: &Rows, rate: &Lanes, scale: &Lanes) {
        self.steps.iter_mut().for_each(|steps| *steps += 1);
        let unbiased = lanes(|k| {
            let steps = self.steps[k] as i32;
            rate[k] * (1.0 - MEMORY.powi(steps)).sqrt() / (1.0 - MOMENTUM.powi(steps))
        });
        let weight = lanes(|k| max(RECENCY, 1.0 / f64::from(self.steps[k])));
        self.set_corners(system);
        let Self { states, variables, mean_corner, .. } = self;
        vectorized(
            #[inline(always)]
            || {
                for (mean, &new) in mean_corner.iter_mut().zip(&*variables) {
                    let old = *mean;
                    *mean = lanes(|k| old[k] * (1.0 - weight[k]) + new[k] * weight[k]);
                }
            },
        );
        system.forward(
            variables,
            rows.columns().end,
            #[inline(always)]
            |layer, values| {
                for index in layer.neurons.clone() {
                    let neuron = &system.neurons()[index];
                    let value = &mut values[neuron.variable - layer.variables.start];
                    let (z, mut gradient, mut relaxed) = (*value, [0.0; LANES], [0.0; LANES]);
                    with_shape!(neuron.kind, |shape| {
                        let (fixed, state) = (states.fixed(shape, index), &states.neurons[index]);
                        for k in 0..LANES {
                            let line = match fixed {
                                Some(lines) => lines[usize::from(state.lambda[k] < 0.0)],
                                None => state.line(shape, k),
                            };
                            gradient[k] = state.lambda[k] * line.turn * (z[k] - line.touch);
                            relaxed[k] = line.at(z[k]);
                        }
                    });
                    *value = relaxed;
                    let state = &mut states.neurons[index];
                    let (step, knob) = (state.knob.direction(&gradient, &weight), state.knob.value);
                    state.knob.value =
                        lanes(|k| min(max(knob[k] + unbiased[k] * step[k], 0.0), 1.0));
                    if states.split_in[index] != 0 {
                        let per_width = 1.0 / neuron.range.width();
                        let rate = lanes(|k| unbiased[k] * scale[k] * per_width);
                        improve_beta(
                            &mut states.betas[index],
                            state,
                            neuron.range,
                            &z,
                            &rate,
                            &weight,
                        );
                    }
                }
            },
        );
        if self.mixes.iter().any(|mix| mix.len() > 1) {
            self.results.resize(rows.count(), [0.0; LANES]);
            rows.evaluate(&self.variables, &mut self.results);
            for (lane, mix) in self.mixes.iter_mut().enumerate().filter(|(_, mix)| mix.len() > 1) {
                improve_mix(mix, |row| self.results[row][lane], rate[lane]);
            }
        }
    }
}

/// One step of the multipliers that enforce the narrowed ends of a neuron's range.
#[inline(always)]
fn improve_beta(
    beta: &mut Parameter,
    state: &State,
    whole: Interval,
    z: &Lanes,
    rate: &Lanes,
    weight: &Lanes,
) {
    let (State { lower, upper, .. }, value) = (*state, beta.value);
    let gradient = lanes(|k| {
        let on_lower =
            (lower[k] > whole.lower) & ((value[k] > 0.0) | (value[k] == 0.0) & (z[k] < lower[k]));
        let on_upper =
            (upper[k] < whole.upper) & ((value[k] < 0.0) | (value[k] == 0.0) & (z[k] > upper[k]));
        let (to_lower, to_upper) = (lower[k] - z[k], upper[k] - z[k]);
        let towards = if on_lower { to_lower } else { to_upper };
        if on_lower | on_upper { towards } else { 0.0 }
    });
    let step = beta.direction(&gradient, weight);
    beta.value = lanes(|k| {
        // A step stops at zero. Going on would enforce the other end, at a price.
        let least = if (upper[k] < whole.upper) & (value[k] <= 0.0) & (gradient[k] != 0.0) {
            f64::MIN
        } else {
            0.0
        };
        let most = if (lower[k] > whole.lower) & (value[k] >= 0.0) & (gradient[k] != 0.0) {
            f64::MAX
        } else {
            0.0
        };
        let least = if (value[k] == 0.0) & (gradient[k] > 0.0) { 0.0 } else { least };
        let most = if (value[k] == 0.0) & (gradient[k] < 0.0) { 0.0 } else { most };
        min(max(value[k] + rate[k] * step[k], least), most)
    });
}

/// Shifts weight towards the rows that are largest in the relaxed run.
fn improve_mix(mix: &mut [(usize, f64)], value: impl Fn(usize) -> f64, rate: f64) {
    let mean: f64 = mix.iter().map(|&(row, weight)| weight * value(row)).sum();
    let gain = |&(row, weight): &(usize, f64)| {
        let gain = value(row) - mean;
        if weight > 0.0 { gain } else { gain.max(0.0) }
    };
    let largest = mix.iter().map(|entry| gain(entry).abs()).fold(0.0, f64::max);
    if largest.is_normal() && mean.is_finite() {
        // Steps go with the weight, as rows can differ in scale by orders of magnitude.
        let step = |entry: &(usize, f64)| {
            rate * gain(entry) / largest * if entry.1 > 0.0 { entry.1 } else { NEWCOMER }
        };
        mix.iter_mut().for_each(|entry| entry.1 = (entry.1 + step(entry)).max(1e-3 * entry.1));
        let total: f64 = mix.iter().map(|entry| entry.1).sum();
        mix.iter_mut().for_each(|entry| entry.1 /= total);
    }
}
