//! Tuning the multipliers of a sweep by gradient ascent on the bound (α,β-CROWN).
//!
//! Each lane is one problem: a mix of rows to bound, and ranges that splits have narrowed. A
//! neuron's multiplier is `μ = λ * slope(knob) - β`. The gradients have a closed form: run the
//! corner at which the plane is least forward through the chosen lines, and see how far each
//! argument lands from where its line touches. Nothing here can make a bound unsound.

use taut_core::Interval;
use taut_core::kernel::{LANES, Lanes, lanes, max, min, vectorized};

use crate::relaxation::Shape;
use crate::{Choice, Policy, Rows, Sweep, System, with_shape};

/// How much of the mean gradient, and of its mean square, a step keeps (Adam).
const MOMENTUM: f64 = 0.7;
const MEMORY: f64 = 0.95;

/// A neuron's range in one part of the search space, and the multiplier that enforces it.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    /// The neuron's position in [`System::neurons`].
    pub neuron: usize,
    /// The range of its argument, within the system's.
    pub range: Interval,
    /// Positive where it enforces the lower end, negative for the upper.
    pub beta: f64,
}

/// The tuned state of one lane, from which a similar problem can start.
#[derive(Clone, Debug, Default)]
pub struct Multipliers {
    /// Each neuron's knob in 255ths; empty for the lines of least area.
    pub knobs: Vec<u8>,
    /// The narrowed ranges, at most one for a neuron.
    pub splits: Vec<Split>,
    /// The rows to bound, with weights that are not negative and add up to 1.
    pub mix: Vec<(usize, f64)>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Parameter {
    value: Lanes,
    mean: Lanes,
    square: Lanes,
}

impl Parameter {
    /// The direction of the next step, about 1 long where the gradients agree.
    #[inline(always)]
    fn direction(&mut self, gradient: &Lanes, fresh: &Lanes) -> Lanes {
        lanes(|k| {
            let (g, old) = (gradient[k], fresh[k] == 0.0);
            self.mean[k] = if old { MOMENTUM * self.mean[k] } else { 0.0 } + (1.0 - MOMENTUM) * g;
            self.square[k] =
                if old { MEMORY * self.square[k] } else { 0.0 } + (1.0 - MEMORY) * g * g;
            self.mean[k] / (self.square[k].sqrt() + 1e-150)
        })
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct State {
    lower: Lanes,
    upper: Lanes,
    lambda: Lanes,
    /// The running mean of the argument at the plane's corner.
    argument: Lanes,
    knob: Parameter,
}

#[derive(Clone, Debug, Default)]
struct States {
    neurons: Vec<State>,
    betas: Vec<Parameter>,
    /// For each neuron, the lanes in which it is split, as bits.
    split_in: Vec<u16>,
}

impl Policy for States {
    #[inline(always)]
    fn choose(&mut self, shape: impl Shape, index: usize, _: Interval, lambda: &Lanes) -> Choice {
        let state = &mut self.neurons[index];
        state.lambda = *lambda;
        let mut mu = lanes(|k| lambda[k] * state.line(shape, k).slope);
        if self.split_in[index] != 0 {
            let beta = &self.betas[index].value;
            mu = lanes(|k| mu[k] - beta[k]);
        }
        Choice { mu, lower: state.lower, upper: state.upper }
    }
}

impl State {
    #[inline(always)]
    fn line(&self, shape: impl Shape, k: usize) -> crate::relaxation::Line {
        let range = Interval::new(self.lower[k], self.upper[k]);
        shape.line(self.lambda[k] >= 0.0, range, self.knob.value[k])
    }
}

/// [`LANES`] bounding problems over one system, improved step by step.
#[derive(Clone, Debug, Default)]
pub struct Ascent {
    sweep: Sweep,
    states: States,
    problems: [Multipliers; LANES],
    steps: [u32; LANES],
    factors: Vec<Lanes>,
    variables: Vec<Lanes>,
    results: Vec<Lanes>,
    /// The running mean of the plane's corner, which approaches the relaxation's minimiser.
    mean_corner: Vec<Lanes>,
}

impl Ascent {
    /// Empties all lanes and prepares them for `system`.
    pub fn reset(&mut self, system: &System) {
        let States { neurons, betas, split_in } = &mut self.states;
        let count = system.neurons().len();
        neurons.resize(count.max(neurons.len()), State::default());
        vectorized(
            #[inline(always)]
            || {
                for (state, neuron) in neurons.iter_mut().zip(system.neurons()) {
                    state.lower = [neuron.range.lower; LANES];
                    state.upper = [neuron.range.upper; LANES];
                    state.knob.value = [neuron.kind.knob(neuron.range); LANES];
                }
            },
        );
        betas.clear();
        split_in.clear();
        split_in.resize(count, 0);
        for problem in &mut self.problems {
            problem.splits.clear();
            problem.mix.clear();
        }
        self.steps = [0; LANES];
        self.variables.resize(system.values().len().max(self.variables.len()), [0.0; LANES]);
        self.mean_corner.resize(system.sides().len(), [0.0; LANES]);
    }

    /// Sets the rows that `lane` bounds, and keeps the rest of its state.
    pub fn aim(&mut self, lane: usize, mix: impl IntoIterator<Item = (usize, f64)>) {
        self.problems[lane].mix.clear();
        self.problems[lane].mix.extend(mix);
        self.steps[lane] = 0;
    }

    /// Sets the splits of `lane`, and keeps the rest of its state.
    pub fn narrow(&mut self, system: &System, lane: usize, new: impl IntoIterator<Item = Split>) {
        let States { neurons, betas, split_in } = &mut self.states;
        betas.resize(split_in.len(), Parameter::default());
        let mut set = |split: Split, is_split: bool| {
            let state = &mut neurons[split.neuron];
            (state.lower[lane], state.upper[lane]) = (split.range.lower, split.range.upper);
            betas[split.neuron].value[lane] = split.beta;
            split_in[split.neuron] &= !(1 << lane);
            split_in[split.neuron] |= u16::from(is_split) << lane;
        };
        let splits = &mut self.problems[lane].splits;
        for Split { neuron, .. } in splits.drain(..) {
            set(Split { neuron, range: system.neurons()[neuron].range, beta: 0.0 }, false);
        }
        splits.extend(new);
        splits.iter().for_each(|split| set(*split, true));
        self.steps[lane] = 0;
    }

    /// Puts a problem into `lane`.
    pub fn load(&mut self, system: &System, lane: usize, problem: &Multipliers) {
        let states = &mut self.states.neurons;
        if problem.knobs.is_empty() {
            for (state, neuron) in states.iter_mut().zip(system.neurons()) {
                state.knob.value[lane] = neuron.kind.knob(neuron.range);
            }
        }
        for (state, &knob) in states.iter_mut().zip(&problem.knobs) {
            state.knob.value[lane] = f64::from(knob) * (1.0 / 255.0);
        }
        self.narrow(system, lane, problem.splits.iter().copied());
        self.aim(lane, problem.mix.iter().copied());
    }

    /// The state of `lane`.
    pub fn store(&self, lane: usize) -> Multipliers {
        let States { neurons, betas, split_in } = &self.states;
        let knob = |state: &State| (state.knob.value[lane] * 255.0 + 0.5) as u8;
        let split = |split: &Split| Split { beta: betas[split.neuron].value[lane], ..*split };
        Multipliers {
            knobs: neurons[..split_in.len()].iter().map(knob).collect(),
            splits: self.problems[lane].splits.iter().map(split).collect(),
            mix: self.problems[lane].mix.clone(),
        }
    }

    /// The weights of the rows that `lane` bounds.
    pub fn mix(&self, lane: usize) -> &[(usize, f64)] {
        &self.problems[lane].mix
    }

    /// A sound lower bound on each lane's mix of `rows`, under its splits.
    pub fn bound(&mut self, system: &System, rows: &Rows) -> Lanes {
        self.factors.clear();
        self.factors.resize(rows.count(), [0.0; LANES]);
        for (lane, problem) in self.problems.iter().enumerate() {
            problem.mix.iter().for_each(|&(row, weight)| self.factors[row][lane] += weight);
        }
        self.sweep.run(system, rows, 0, &self.factors, &mut self.states)
    }

    /// The sweep of the last [`Ascent::bound`].
    pub fn sweep(&self) -> &Sweep {
        &self.sweep
    }

    /// After [`Ascent::bound`]: one step uphill in each lane, of about `rate` times the range of a
    /// knob. `scale` is a typical share of one neuron in the lane's bound, which sizes the steps
    /// of the split multipliers.
    pub fn improve(&mut self, system: &System, rows: &Rows, rate: &Lanes, scale: &Lanes) {
        self.steps.iter_mut().for_each(|steps| *steps += 1);
        let fresh = lanes(|k| f64::from(self.steps[k] == 1));
        let unbiased = lanes(|k| {
            let steps = self.steps[k] as i32;
            rate[k] * (1.0 - MEMORY.powi(steps)).sqrt() / (1.0 - MOMENTUM.powi(steps))
        });
        let weight = lanes(|k| max(0.2, 1.0 / f64::from(self.steps[k])));
        let blend = |mean: &Lanes, new: &Lanes| {
            lanes(
                |k| if fresh[k] == 0.0 { mean[k] + weight[k] * (new[k] - mean[k]) } else { new[k] },
            )
        };
        self.set_corners(system);
        let Self { states, variables, mean_corner, .. } = self;
        vectorized(
            #[inline(always)]
            || {
                mean_corner
                    .iter_mut()
                    .zip(&*variables)
                    .for_each(|(mean, new)| *mean = blend(mean, new))
            },
        );
        system.forward(
            variables,
            rows.columns().end,
            #[inline(always)]
            |layer, values| {
                for index in layer.neurons.clone() {
                    let (neuron, state) = (&system.neurons()[index], &mut states.neurons[index]);
                    let value = &mut values[neuron.variable - layer.variables.start];
                    let (z, mut gradient) = (*value, [0.0; LANES]);
                    with_shape!(neuron.kind, |shape| {
                        for k in 0..LANES {
                            let line = state.line(shape, k);
                            gradient[k] = state.lambda[k] * line.turn * (z[k] - line.touch);
                            value[k] = line.at(z[k]);
                        }
                    });
                    state.argument = blend(&state.argument, &z);
                    let step = state.knob.direction(&gradient, &fresh);
                    let knob = &mut state.knob.value;
                    *knob = lanes(|k| min(max(knob[k] + unbiased[k] * step[k], 0.0), 1.0));
                    if states.split_in[index] != 0 {
                        let beta = &mut states.betas[index];
                        let per_width = 1.0 / neuron.range.width();
                        let rate = lanes(|k| unbiased[k] * scale[k] * per_width);
                        improve_beta(beta, state, neuron.range, &z, &rate, &fresh);
                    }
                }
            },
        );
        if self.problems.iter().any(|problem| problem.mix.len() > 1) {
            self.results.resize(rows.count(), [0.0; LANES]);
            rows.evaluate(&self.variables, &mut self.results);
            for (lane, problem) in self.problems.iter_mut().enumerate() {
                improve_mix(&mut problem.mix, |row| self.results[row][lane], rate[lane]);
            }
        }
    }

    fn set_corners(&mut self, system: &System) {
        vectorized(
            #[inline(always)]
            || {
                let planes = self.sweep.coefficients().iter().zip(system.sides());
                for (corner, (plane, side)) in self.variables.iter_mut().zip(planes) {
                    *corner = lanes(|k| if plane[k] >= 0.0 { side.lower } else { side.upper });
                }
            },
        );
    }

    /// After [`Ascent::bound`] on the system's outputs: runs the system exactly on one point per
    /// lane, and returns the outputs. The point is the plane's corner, or with `mean` the running
    /// mean of the corners. Where an abstraction leaves a choice, the run lowers the lane's mix.
    pub fn probe(&mut self, system: &System, mean: bool) -> &[Lanes] {
        if mean {
            self.variables[..self.mean_corner.len()].copy_from_slice(&self.mean_corner);
        } else {
            self.set_corners(system);
        }
        let (multipliers, rows) = (self.sweep.coefficients(), system.outputs());
        system.forward(
            &mut self.variables,
            rows.columns().end,
            #[inline(always)]
            |layer, values| {
                let mu = &multipliers[layer.variables.clone()];
                for ((z, mu), radius) in values.iter_mut().zip(mu).zip(layer.rows.radius()) {
                    *z = lanes(|k| z[k] - radius.copysign(mu[k]));
                }
                for index in layer.neurons.clone() {
                    let (neuron, lambda) =
                        (&system.neurons()[index], &self.states.neurons[index].lambda);
                    let z = &mut values[neuron.variable - layer.variables.start];
                    with_shape!(neuron.kind, |shape| *z =
                        lanes(|k| shape.value(lambda[k] >= 0.0, z[k])));
                }
            },
        );
        self.results.resize(rows.count(), [0.0; LANES]);
        rows.evaluate(&self.variables, &mut self.results);
        for (result, radius) in self.results.iter_mut().zip(rows.radius()) {
            *result = lanes(|k| result[k] - radius);
        }
        &self.results
    }

    /// The graph's input at which `lane` was last probed.
    pub fn probed(&self, system: &System, lane: usize) -> Vec<f64> {
        system.input(self.variables.iter().map(|values| values[lane]))
    }

    /// The range of neuron `index` in `lane`.
    pub fn range(&self, lane: usize, index: usize) -> Interval {
        let state = &self.states.neurons[index];
        Interval::new(state.lower[lane], state.upper[lane])
    }

    /// The coefficient that the last bound of `lane` gave the value of neuron `index`.
    pub fn lambda(&self, lane: usize, index: usize) -> f64 {
        self.states.neurons[index].lambda[lane]
    }

    /// The running mean of the argument of neuron `index` in the relaxed runs of `lane`.
    pub fn argument(&self, lane: usize, index: usize) -> f64 {
        self.states.neurons[index].argument[lane]
    }

    /// What the line of neuron `index` costs the bound of `lane` if the argument is `z`.
    #[inline]
    pub fn loss(&self, system: &System, lane: usize, index: usize, z: f64) -> f64 {
        let state = &self.states.neurons[index];
        let (lambda, z) = (state.lambda[lane], self.range(lane, index).clamp(z));
        with_shape!(system.neurons()[index].kind, |shape| {
            lambda * (shape.value(lambda >= 0.0, z) - state.line(shape, lane).at(z))
        })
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
    fresh: &Lanes,
) {
    let gradient = lanes(|k| {
        let (lower, upper, value) = (state.lower[k], state.upper[k], beta.value[k]);
        let on_lower = (lower > whole.lower) & ((value > 0.0) | (value == 0.0) & (z[k] < lower));
        let on_upper = (upper < whole.upper) & ((value < 0.0) | (value == 0.0) & (z[k] > upper));
        let end = if on_lower { lower } else { upper };
        if on_lower | on_upper { end - z[k] } else { 0.0 }
    });
    let step = beta.direction(&gradient, fresh);
    beta.value = lanes(|k| {
        let least = if state.upper[k] < whole.upper { f64::NEG_INFINITY } else { 0.0 };
        let most = if state.lower[k] > whole.lower { f64::INFINITY } else { 0.0 };
        min(max(beta.value[k] + rate[k] * step[k], least), most)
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
        let step = 0.5 * rate.min(1.0) / largest;
        mix.iter_mut().for_each(|entry| entry.1 = (entry.1 + step * gain(entry)).max(0.0));
        let total: f64 = mix.iter().map(|entry| entry.1).sum();
        mix.iter_mut().for_each(|entry| entry.1 /= total);
    }
}
