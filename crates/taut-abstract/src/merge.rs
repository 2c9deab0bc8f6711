//! Merging a group of neurons into one node with interval weights (INNAbstract).
//!
//! Write the group's arguments over `u = v - lower(v)`, which is never negative. Then each lies
//! between `zˡ = wˡ·u + bˡ` and `zᵘ = wᵘ·u + bᵘ`, where `[wˡ, wᵘ]` and `[bˡ, bᵘ]` are the hulls of
//! the members' weights and biases. For a non-decreasing `f`, each member's value therefore lies
//! in `[f(zˡ), f(zᵘ)]`, and a reader with summed positive and negative weights `P` and `N` gets
//! `[P f(zˡ) - N f(zᵘ), P f(zᵘ) - N f(zˡ)]`.
//!
//! Every member chooses from that range for itself. One shared value would prove members equal.

use std::collections::BTreeMap;
use std::sync::Arc;

use taut_bounds::rounding::{gamma, round_up};
use taut_bounds::{Rows, System};
use taut_core::{Activation, Interval, SparseRows};

/// Whether neurons of this kind can be merged.
pub(crate) fn is_monotone(kind: Activation) -> bool {
    match kind {
        Activation::Relu { slope } => slope >= 0.0,
        Activation::Sigmoid | Activation::Tanh => true,
        Activation::Spread => false,
    }
}

/// The factor that brings a member to a common size before merging. A ReLU commutes with it, and
/// as a power of two it causes no rounding.
pub(crate) fn scale(kind: Activation, range: Interval) -> f64 {
    match kind {
        Activation::Relu { .. } => {
            2f64.powi((-range.width().log2()).round().clamp(-100.0, 100.0) as i32)
        }
        _ => 1.0,
    }
}

/// Rows `zˡ` and `zᵘ` for each group in turn. A group lists its members' rows with their scales.
pub(crate) fn hulls(system: &System, rows: &Rows, groups: &[Vec<(usize, f64)>]) -> Rows {
    let (lowest, magnitudes) =
        (&system.values()[rows.columns()], &system.magnitudes()[rows.columns()]);
    let lowest: Vec<f64> = lowest.iter().map(|value| value.lower).collect();
    let (mut matrix, mut bias) = (SparseRows::new(lowest.len()), Vec::new());
    for group in groups {
        let mut weights: BTreeMap<usize, (Interval, usize)> = BTreeMap::new();
        let mut offset = Interval::new(f64::INFINITY, f64::NEG_INFINITY);
        let mut mass = 0.0;
        for &(row, scale) in group {
            for (column, weight) in rows.row(row).entries() {
                let weight = Interval::point(scale * weight);
                let (hull, seen) = weights.entry(column).or_insert((weight, 0));
                (*hull, *seen) = (hull.hull(weight), *seen + 1);
            }
            let (centre, radius) =
                (rows.row(row).dot(&lowest) + rows.bias()[row], rows.radius()[row]);
            offset =
                offset.hull(Interval::new(scale * (centre - radius), scale * (centre + radius)));
            mass += scale * rows.mass()[row];
        }
        let hull = |&(hull, seen): &(Interval, usize)| match seen < group.len() {
            true => hull.hull(Interval::point(0.0)),
            false => hull,
        };
        // Both dot products with the lower ends are bounded by the members' masses together.
        let largest = magnitudes.iter().copied().fold(1.0, f64::max);
        let error =
            round_up(2.0 * gamma(lowest.len()) * mass, group.len()) + round_up(0.0, 0) * largest;
        for outward in [-1.0, 1.0] {
            let end = |range: Interval| if outward < 0.0 { range.lower } else { range.upper };
            let entries = || weights.iter().map(|(&column, entry)| (column, end(hull(entry))));
            let shift: f64 = entries().map(|(column, weight)| weight * lowest[column]).sum();
            matrix.push(entries());
            bias.push(end(offset) - shift + outward * error);
        }
    }
    let exact = vec![0.0; bias.len()];
    Rows::new(rows.columns().start, Arc::new(matrix.finish()), bias, exact, system.magnitudes())
}
