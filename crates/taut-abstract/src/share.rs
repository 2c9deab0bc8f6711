//! One neuron in place of several whose arguments are proportional.
//!
//! A ReLU of slope `a` has `f(c z) = c f(z)` for `c > 0`, and `f(-z) = f(z) - (1 + a) z`. If an
//! argument is `c z + δ` with a small `δ`, its value moves by at most `max(1, |a|) * |δ|`, which
//! goes into an interval bias.

use taut_bounds::rounding::{gamma, round_up};
use taut_bounds::{Image, Pending, Propagator, Rows, System};
use taut_core::Activation;

/// The largest `δ`, as a share of the row's mass, that still counts as proportional. Rescaling a
/// row of `float32` weights leaves about a tenth of this.
const RESIDUAL: f64 = 5e-7;

/// A neuron whose argument is `factor` times that of `leader`, to within `residual`.
#[derive(Clone, Copy)]
struct Copycat {
    leader: usize,
    factor: f64,
    residual: f64,
}

/// Bounds and adds the distinct neurons of `layer`, and returns the values of all.
pub(crate) fn place(system: &mut System, mut layer: Pending, propagator: &mut Propagator) -> Image {
    let copies = find_copies(system, &layer);
    if copies.iter().all(Option::is_none) {
        propagator.bound_layer(system, &mut layer);
        return system.place(&layer);
    }
    let chosen: Vec<usize> = (0..copies.len()).filter(|&index| copies[index].is_none()).collect();
    let mut mirrored: Vec<usize> =
        copies.iter().flatten().filter(|c| c.factor < 0.0).map(|c| c.leader).collect();
    mirrored.sort_unstable();
    mirrored.dedup();
    let position = |list: &[usize], leader| list.partition_point(|&other| other < leader);

    let mut distinct = layer.select(&chosen);
    propagator.bound_layer(system, &mut distinct);
    let mut values = system.place(&distinct);
    values.append(&layer.rows.select(&mirrored).into());
    values.mix(copies.iter().enumerate().map(|(index, copy)| {
        let Some(Copycat { leader, factor, residual }) = *copy else {
            return (vec![(position(&chosen, index), 1.0)], 0.0);
        };
        let slope = slope_of(layer.kinds[index]).expect("only ReLUs are shared");
        let mut terms = vec![(position(&chosen, leader), factor.abs())];
        if factor < 0.0 {
            let argument = chosen.len() + position(&mirrored, leader);
            terms.extend([(argument, factor), (argument, factor * slope)]);
        }
        (terms, round_up(residual * slope.abs().max(1.0), 1))
    }))
}

fn slope_of(kind: Activation) -> Option<f64> {
    match kind {
        Activation::Relu { slope } if kind != Activation::IDENTITY => Some(slope),
        _ => None,
    }
}

fn find_copies(system: &System, layer: &Pending) -> Vec<Option<Copycat>> {
    // Proportional rows have the same ratio between their values at two arbitrary points.
    let rows = &layer.rows;
    let magnitudes = &system.magnitudes()[rows.columns()];
    let values = [0.754_877_666_246_692_7, 0.569_840_290_998_053_2].map(|step: f64| {
        let scatter =
            |(at, size): (usize, &f64)| size * (((at + 1) as f64 * step).powi(2).fract() - 0.5);
        let point: Vec<f64> = magnitudes.iter().enumerate().map(scatter).collect();
        Vec::from_iter(
            (0..rows.count()).map(|row| rows.row(row).dot(&point) + step * rows.bias()[row]),
        )
    });
    let mut keyed: Vec<(f64, usize)> = (0..rows.count())
        .filter(|&row| slope_of(layer.kinds[row]).is_some())
        .map(|row| ((values[0][row] / values[1][row]).atan(), row))
        .filter(|(key, _)| key.is_finite())
        .collect();
    keyed.sort_by(|a, b| a.0.total_cmp(&b.0));

    let (mut copies, mut scratch) = (vec![None; rows.count()], vec![0.0; magnitudes.len()]);
    let mut leaders: Vec<(f64, usize)> = Vec::new();
    for (key, row) in keyed {
        let near =
            leaders.iter().rev().take(4).take_while(|leader| key - leader.0 < 20.0 * RESIDUAL);
        let mut same_kind = near.filter(|leader| layer.kinds[leader.1] == layer.kinds[row]);
        copies[row] =
            same_kind.find_map(|&(_, leader)| compare(rows, leader, row, magnitudes, &mut scratch));
        if copies[row].is_none() {
            leaders.push((key, row));
        }
    }
    copies
}

/// `row` as a copy of `leader`, if it is one. `scratch` holds zeros before and after.
fn compare(
    rows: &Rows,
    leader: usize,
    row: usize,
    magnitudes: &[f64],
    scratch: &mut [f64],
) -> Option<Copycat> {
    let (bias, radius, mass) = (rows.bias(), rows.radius(), rows.mass());
    let largest = |row| {
        rows.row(row).entries().map(|entry| entry.1).fold(0.0, |a: f64, b: f64| a.max(b.abs()))
    };
    let size = largest(row) / largest(leader);
    if !size.is_normal() || (size * mass[leader] / mass[row] - 1.0).abs() > 2.0 * RESIDUAL {
        return None;
    }
    [size, -size].into_iter().find_map(|factor| {
        rows.row(row).add_to(1.0, scratch);
        rows.row(leader).add_to(-factor, scratch);
        let columns = rows.row(row).entries().chain(rows.row(leader).entries());
        let gaps = columns.map(|(at, _)| std::mem::take(&mut scratch[at]).abs() * magnitudes[at]);
        let gap = gaps.sum::<f64>() + (bias[row] - factor * bias[leader]).abs();
        // Each difference errs by two roundings of its terms, and those add up to the masses.
        let errors =
            gamma(0) * (mass[row] + size * mass[leader]) + radius[row] + size * radius[leader];
        let residual = round_up(gap + errors, magnitudes.len());
        (residual <= RESIDUAL * mass[row]).then_some(Copycat { leader, factor, residual })
    })
}
