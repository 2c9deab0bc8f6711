//! What each neuron is to the property, read off the bounds on its goals.

use taut_bounds::relaxation::Shape;
use taut_bounds::{Ascent, Goal, Rows, System};
use taut_core::Deadline;
use taut_core::kernel::{LANES, Lanes};

/// The steps that tune the lines, the size of the first, and how much of it each next one keeps.
const STEPS: usize = 20;
const FIRST_RATE: f64 = 0.5;
const DECAY: f64 = 0.9;

/// How a bound uses a neuron.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Influence {
    /// The coefficient of its value.
    pub weight: f64,
    /// The slope of the line that stands for it.
    pub slope: f64,
}

fn aim(ascent: &mut Ascent, system: &System, goals: &[Goal]) {
    ascent.reset(system);
    goals.iter().enumerate().for_each(|(lane, goal)| ascent.aim(lane, goal.first_mix()));
}

/// What the last bound of `lane` took of an input, or of a neuron's argument. A sweep holds nothing
/// for the variables after those that its rows read.
fn coefficient(ascent: &Ascent, lane: usize, variable: usize) -> f64 {
    ascent.sweep().multiplier(variable)[lane]
}

/// Tunes the lines for each of `goals` in a lane of `ascent`, and returns the best bounds.
fn tune(
    ascent: &mut Ascent,
    system: &System,
    rows: &Rows,
    goals: &[Goal],
    deadline: &Deadline,
) -> Lanes {
    aim(ascent, system, goals);
    let (mut best, mut rate) = (ascent.bound(system, rows), FIRST_RATE);
    for _ in 0..STEPS {
        if deadline.expired() || best[..goals.len()].iter().all(|bound| *bound > 0.0) {
            break;
        }
        ascent.improve(system, rows, &[rate; LANES], &[0.0; LANES]);
        let bounds = ascent.bound(system, rows);
        best.iter_mut().zip(bounds).for_each(|(best, bound)| *best = best.max(bound));
        rate *= DECAY;
    }
    best
}

/// The goals that are left when every neuron is linearised, the hardest last, each with the input
/// that comes nearest to it. That abstraction is linear, so its bound decides it without a backend.
pub(crate) fn unrefuted(
    system: &System,
    rows: &Rows,
    goals: &[Goal],
    deadline: &Deadline,
) -> Vec<(Goal, Vec<f64>)> {
    let (mut ascent, mut open) = (Ascent::default(), Vec::new());
    for goals in goals.chunks(LANES) {
        let bounds = tune(&mut ascent, system, rows, goals, deadline);
        for (lane, (goal, bound)) in goals.iter().zip(bounds).enumerate() {
            if bound <= 0.0 || bound.is_nan() {
                let corner = system.sides().iter().enumerate().map(|(variable, side)| {
                    if coefficient(&ascent, lane, variable) >= 0.0 {
                        side.lower
                    } else {
                        side.upper
                    }
                });
                open.push((Goal { bound, ..goal.clone() }, system.input(corner)));
            }
        }
    }
    open.sort_by(|a, b| b.0.bound.total_cmp(&a.0.bound));
    open
}

/// Each neuron's part in the tuned bound on `goal`.
pub(crate) fn on_goal(
    system: &System,
    rows: &Rows,
    goal: &Goal,
    deadline: &Deadline,
) -> Vec<Influence> {
    let mut ascent = Ascent::default();
    tune(&mut ascent, system, rows, std::slice::from_ref(goal), deadline);
    let influences = system.neurons().iter().enumerate().map(|(index, neuron)| {
        let weight = ascent.lambda(0, index);
        let slope = coefficient(&ascent, 0, neuron.variable) / weight;
        let slope = if slope.is_finite() { slope } else { neuron.kind.chord(neuron.range) };
        Influence { weight, slope }
    });
    influences.collect()
}

/// Each neuron's coefficients in the first bounds on `goals`, summed in absolute value.
pub(crate) fn on_all(system: &System, rows: &Rows, goals: &[Goal]) -> Vec<f64> {
    let (mut ascent, mut weights) = (Ascent::default(), vec![0.0; system.neurons().len()]);
    for goals in goals.chunks(LANES) {
        aim(&mut ascent, system, goals);
        ascent.bound(system, rows);
        for (index, weight) in weights.iter_mut().enumerate() {
            *weight += (0..goals.len()).map(|lane| ascent.lambda(lane, index).abs()).sum::<f64>();
        }
    }
    weights
}
