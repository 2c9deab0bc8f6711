//! Tuning the multipliers of a sweep by gradient ascent on the bound (α,β-CROWN).
//!
//! Each lane is one problem: a mix of rows to bound, and ranges that splits have narrowed. A
//! neuron's multiplier is `μ = λ * slope(knob) - β`. Nothing here can make a bound unsound.

mod inspect;
mod step;

use taut_core::Interval;
use taut_core::kernel::{LANES, Lanes, lanes, vectorized};

use self::step::Parameter;
use crate::relaxation::{Line, Shape};
use crate::{Choice, Neuron, Policy, Rows, Sweep, System, with_shape};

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

/// One neuron in all lanes.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct State {
    lower: Lanes,
    upper: Lanes,
    lambda: Lanes,
    knob: Parameter,
}

impl State {
    #[inline(always)]
    fn range(&self, k: usize) -> Interval {
        Interval::new(self.lower[k], self.upper[k])
    }

    #[inline(always)]
    fn line(&self, shape: impl Shape, k: usize) -> Line {
        shape.line(self.lambda[k] >= 0.0, self.range(k), self.knob.value[k])
    }
}

#[derive(Clone, Debug, Default)]
struct States {
    /// May be longer than the system's list.
    neurons: Vec<State>,
    /// Empty until a neuron is split.
    betas: Vec<Parameter>,
    /// For each neuron, the lanes in which it is split, as bits.
    split_in: Vec<u16>,
    /// If not empty, the lines below and above each neuron with slow formulas, which stay untuned.
    fixed: Vec<[Line; 2]>,
}

impl States {
    #[inline(always)]
    fn fixed<S: Shape>(&self, _: S, index: usize) -> Option<[Line; 2]> {
        self.fixed.get(index).copied().filter(|_| S::IS_SLOW && self.split_in[index] == 0)
    }
}

impl Policy for States {
    #[inline(always)]
    fn choose(
        &mut self,
        shape: impl Shape,
        index: usize,
        range: Interval,
        lambda: &Lanes,
    ) -> Choice {
        self.neurons[index].lambda = *lambda;
        if let Some([below, above]) = self.fixed(shape, index) {
            return Choice::Shared { slopes: [below.slope, above.slope], range };
        }
        let state = &self.neurons[index];
        let mut mu = lanes(
            #[inline(always)]
            |k| lambda[k] * state.line(shape, k).slope,
        );
        if self.split_in[index] != 0 {
            let beta = &self.betas[index].value;
            mu = lanes(|k| mu[k] - beta[k]);
        }
        Choice::Own { mu, lower: state.lower, upper: state.upper }
    }
}

/// [`LANES`] bounding problems over one system, improved step by step.
#[derive(Clone, Debug, Default)]
pub struct Ascent {
    sweep: Sweep,
    states: States,
    mixes: [Vec<(usize, f64)>; LANES],
    /// The steps that each lane has taken on its problem.
    steps: [u32; LANES],
    bounds: Lanes,
    factors: Vec<Lanes>,
    variables: Vec<Lanes>,
    results: Vec<Lanes>,
    /// The running mean of the plane's corner, which approaches the relaxation's minimiser.
    mean_corner: Vec<Lanes>,
}

impl Ascent {
    /// Empties all lanes and prepares them for `system`.
    pub fn reset(&mut self, system: &System) {
        let States { neurons, betas, split_in, fixed } = &mut self.states;
        fixed.clear();
        let count = system.neurons().len();
        neurons.resize(count.max(neurons.len()), State::default());
        vectorized(
            #[inline(always)]
            || {
                for (state, neuron) in neurons.iter_mut().zip(system.neurons()) {
                    state.lower = [neuron.range.lower; LANES];
                    state.upper = [neuron.range.upper; LANES];
                    state.lambda = [0.0; LANES];
                    state.knob.value = [neuron.kind.knob(neuron.range); LANES];
                }
            },
        );
        betas.clear();
        split_in.clear();
        split_in.resize(count, 0);
        self.mixes.iter_mut().for_each(Vec::clear);
        self.steps = [0; LANES];
        self.variables.resize(system.values().len().max(self.variables.len()), [0.0; LANES]);
        self.mean_corner.resize(system.sides().len(), [0.0; LANES]);
    }

    /// Leaves the lines of neurons with slow formulas untuned until the next reset. On a small box
    /// tuning gains next to nothing for a smooth function.
    pub fn fix_slow_lines(&mut self, system: &System) {
        fn is_slow<S: Shape>(_: S) -> bool {
            S::IS_SLOW
        }
        if system.neurons().iter().any(|neuron| with_shape!(neuron.kind, |shape| is_slow(shape))) {
            let lines = |Neuron { kind, range, .. }: &Neuron| {
                [true, false].map(|below| kind.line(below, *range, kind.knob(*range)))
            };
            self.states.fixed.extend(system.neurons().iter().map(lines));
        }
    }

    /// Sets the rows that `lane` bounds, and keeps the rest of its state.
    pub fn aim(&mut self, lane: usize, mix: impl IntoIterator<Item = (usize, f64)>) {
        self.mixes[lane].clear();
        self.mixes[lane].extend(mix);
        self.steps[lane] = 0;
    }

    /// Sets the range of one neuron in `lane`, and keeps the rest of its state.
    #[inline]
    pub fn narrow(&mut self, system: &System, lane: usize, Split { neuron, range, beta }: Split) {
        let States { neurons, betas, split_in, .. } = &mut self.states;
        if betas.is_empty() {
            betas.resize(split_in.len(), Parameter::default());
        }
        (neurons[neuron].lower[lane], neurons[neuron].upper[lane]) = (range.lower, range.upper);
        betas[neuron].value[lane] = beta;
        split_in[neuron] &= !(1 << lane);
        split_in[neuron] |= u16::from(range != system.neurons()[neuron].range) << lane;
    }

    /// The range of `neuron` in `lane`, with its multiplier.
    #[inline]
    pub fn split(&self, lane: usize, neuron: usize) -> Split {
        let beta = self.states.betas.get(neuron).map_or(0.0, |beta| beta.value[lane]);
        Split { neuron, range: self.states.neurons[neuron].range(lane), beta }
    }

    /// Puts a problem into `lane`.
    pub fn load(&mut self, system: &System, lane: usize, problem: &Multipliers) {
        for (index, neuron) in system.neurons().iter().enumerate() {
            self.states.neurons[index].knob.value[lane] = match problem.knobs.get(index) {
                Some(&knob) => f64::from(knob) * (1.0 / 255.0),
                None => neuron.kind.knob(neuron.range),
            };
            if self.states.split_in[index] >> lane & 1 == 1 {
                self.narrow(system, lane, Split { neuron: index, range: neuron.range, beta: 0.0 });
            }
        }
        problem.splits.iter().for_each(|split| self.narrow(system, lane, *split));
        self.aim(lane, problem.mix.iter().copied());
    }

    /// The state of `lane`.
    pub fn store(&self, lane: usize) -> Multipliers {
        let States { neurons, split_in, .. } = &self.states;
        let knob = |state: &State| (state.knob.value[lane] * 255.0 + 0.5) as u8;
        let narrowed = (0..split_in.len()).filter(|&index| split_in[index] >> lane & 1 == 1);
        Multipliers {
            knobs: neurons[..split_in.len()].iter().map(knob).collect(),
            splits: narrowed.map(|index| self.split(lane, index)).collect(),
            mix: self.mixes[lane].clone(),
        }
    }

    /// The weights of the rows that `lane` bounds.
    pub fn mix(&self, lane: usize) -> &[(usize, f64)] {
        &self.mixes[lane]
    }

    /// A sound lower bound on each lane's mix of `rows`, under its splits.
    pub fn bound(&mut self, system: &System, rows: &Rows) -> Lanes {
        let used = || self.mixes.iter().flatten().map(|entry| entry.0);
        let first = used().min().unwrap_or(0);
        self.factors.clear();
        self.factors.resize(used().max().map_or(0, |last| last + 1 - first), [0.0; LANES]);
        for (lane, mix) in self.mixes.iter().enumerate() {
            mix.iter().for_each(|&(row, weight)| self.factors[row - first][lane] += weight);
        }
        self.bounds = self.sweep.run(system, rows, first, &self.factors, &mut self.states);
        self.bounds
    }

    /// The sweep of the last [`Ascent::bound`].
    pub fn sweep(&self) -> &Sweep {
        &self.sweep
    }

    /// Sets the input variables to the corner at which each lane's plane is least.
    fn set_corners(&mut self, system: &System) {
        vectorized(
            #[inline(always)]
            || {
                let planes = self.sweep.coefficients().iter().zip(system.sides());
                for (corner, (&plane, &Interval { lower, upper })) in
                    self.variables.iter_mut().zip(planes)
                {
                    *corner = lanes(|k| if plane[k] >= 0.0 { lower } else { upper });
                }
            },
        );
    }
}
