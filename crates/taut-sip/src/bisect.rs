//! Which input to bisect.
//!
//! A neuron costs the bound its coefficient times the looseness of its relaxation. That blame goes
//! to whatever makes the neuron's range wide: to the inputs that move its argument, and for the
//! rest to the loose neurons that it reads, which pass it on in turn.

use std::cmp::Ordering;

use taut_bounds::System;
use taut_bounds::relaxation::Shape;
use taut_core::Interval;
use taut_core::kernel::{LANES, Lanes, add_scaled, lanes, vectorized};

/// The input of the box `sides` with the most blame, or `None` if no side can be cut any more.
/// `weights` has the absolute coefficient of each neuron, and `variables` is working memory.
pub(crate) fn choose_input(
    system: &System,
    sides: &[Interval],
    weights: &[f64],
    variables: &mut Vec<Lanes>,
) -> Option<usize> {
    let (count, moves) = (sides.len(), moves(system, sides, variables));
    let mut looseness = vec![0.0; system.values().len()];
    let mut weights_by_variable = looseness.clone();
    for (neuron, weight) in system.neurons().iter().zip(weights) {
        looseness[neuron.variable] = neuron.kind.band(neuron.range).width();
        weights_by_variable[neuron.variable] = *weight;
    }
    // A linear variable is as loose as what it reads.
    for layer in system.layers().iter().filter(|layer| layer.neurons.len() < layer.variables.len())
    {
        for (row, variable) in layer.variables.clone().enumerate() {
            if looseness[variable] == 0.0 {
                looseness[variable] =
                    layer.rows.row(row).dot_by(&looseness[layer.rows.columns()], f64::abs);
            }
        }
    }
    let (mut scores, mut weights) = (vec![0.0; count], weights_by_variable);
    vectorized(
        #[inline(always)]
        || {
            for layer in system.layers().iter().rev() {
                let columns = layer.rows.columns();
                for (row, variable) in layer.variables.clone().enumerate() {
                    let (moves, reach) = &moves.of(variable);
                    let moved: f64 = moves.iter().sum();
                    let share = weights[variable] * looseness[variable] / moved.max(*reach);
                    if share.is_normal() {
                        add_scaled(&mut scores, share, moves);
                        let row = layer.rows.row(row);
                        let rest = share * (reach - moved)
                            / row.dot_by(&looseness[columns.clone()], f64::abs);
                        if rest > 0.0 && rest.is_finite() {
                            let weights = &mut weights[columns.clone()];
                            row.entries()
                                .for_each(|(at, weight)| weights[at] += rest * weight.abs());
                        }
                    }
                }
            }
        },
    );
    let divisible = |&input: &usize| {
        let (side, middle) = (sides[input], sides[input].centre());
        side.lower < middle && middle < side.upper
    };
    let rank = |input: usize| (scores[input], sides[input].width());
    (0..count)
        .filter(divisible)
        .max_by(|&a, &b| rank(a).partial_cmp(&rank(b)).unwrap_or(Ordering::Equal))
}

/// How far each input moves each neuron's argument, beside half the width of that argument's range.
struct Moves {
    inputs: usize,
    by_input: Vec<f64>,
    reach: Vec<f64>,
}

impl Moves {
    fn of(&self, variable: usize) -> (&[f64], f64) {
        (&self.by_input[variable * self.inputs..][..self.inputs], self.reach[variable])
    }
}

/// Runs the system through its neurons' chords: lane 0 from the centre of the box, and each other
/// lane with one input at its upper end. A linear variable only passes blame on, so it has no moves.
fn moves(system: &System, sides: &[Interval], variables: &mut Vec<Lanes>) -> Moves {
    let (inputs, count) = (sides.len(), system.values().len());
    let mut moves = Moves { inputs, by_input: vec![0.0; count * inputs], reach: vec![1.0; count] };
    variables.resize(count, [0.0; LANES]);
    for first in (0..inputs).step_by(LANES - 1) {
        for (input, (values, side)) in variables.iter_mut().zip(sides).enumerate() {
            *values =
                lanes(|k| if k > 0 && first + k - 1 == input { side.upper } else { side.centre() });
        }
        system.forward(
            variables,
            usize::MAX,
            #[inline(always)]
            |layer, values| {
                for neuron in &system.neurons()[layer.neurons.clone()] {
                    let z = &mut values[neuron.variable - layer.variables.start];
                    let own = &mut moves.by_input[neuron.variable * inputs..][first..inputs];
                    own.iter_mut()
                        .zip(&z[1..])
                        .for_each(|(moved, end)| *moved = (end - z[0]).abs());
                    moves.reach[neuron.variable] = neuron.range.width() / 2.0;
                    let slope = neuron.kind.chord(neuron.range);
                    *z = lanes(|k| slope * z[k]);
                }
            },
        );
    }
    moves
}
