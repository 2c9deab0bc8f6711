//! Products of two variables as differences of squares.
//!
//! With centres `c` and `d`, and `u = x - c`, `v = y - d`:
//!
//! ```text
//! x y = d x + c y - c d + ((a u + v / a)² - (a u - v / a)²) / 4        for any a > 0.
//! ```
//!
//! If `a` makes `a u` and `v / a` equally wide, the relaxation errs no more than McCormick's does at
//! its worst. Bounding the two sums by back-substitution also sees how `x` and `y` move together.

use std::sync::Arc;

use taut_core::{Activation, Function, Interval, SparseRows};

use crate::rounding::{gamma, round_up};
use crate::{Image, Pending, Propagator, System};

/// A product whose factors' deviations multiply to less than this share of it is taken as linear.
const NEARLY_LINEAR: f64 = 2e-10;

/// A factor is written into its squares' rows, and not made a variable, if it has few of both.
const SHORT_ROW: usize = 32;

/// The values of the products of `pairs` of `factors`. `place` adds the layer of squares.
pub(crate) fn multiply(
    system: &mut System,
    factors: &Image,
    pairs: &[[usize; 2]],
    propagator: &mut Propagator,
    place: impl FnOnce(&mut System, Pending) -> Image,
) -> Image {
    let rows = factors.rows(system);
    let ranges = propagator.ranges(system, &rows);
    let mut uses = vec![0; ranges.len()];
    pairs.iter().flatten().for_each(|&factor| uses[factor] += 1);
    let linear =
        Pending::new(rows.clone(), vec![Activation::IDENTITY; ranges.len()], ranges.clone());
    let mut values = Image::default();
    system.add_layer(
        &linear,
        |factor| uses[factor] <= 2 && rows.row(factor).stored() <= SHORT_ROW,
        &mut values,
    );

    let deviation = |range: Interval| {
        (range.upper - range.centre()).max(range.centre() - range.lower).next_up()
    };
    let (mut arguments, mut shifts, mut doubts) =
        (SparseRows::new(ranges.len()), Vec::new(), Vec::new());
    let (mut products, mut constants, mut radii) = (Vec::new(), Vec::new(), Vec::new());
    for &[x, y] in pairs {
        let (c, d, wide) =
            (ranges[x].centre(), ranges[y].centre(), deviation(ranges[x]) * deviation(ranges[y]));
        let size = ranges[x].magnitude() * ranges[y].magnitude();
        let a = (deviation(ranges[y]) / deviation(ranges[x])).sqrt();
        let mut product = sorted([(x, d), (y, c)]);
        // This covers `c d`, and that `a` times its rounded reciprocal is not quite 1.
        let mut radius = gamma(0) * size;
        if wide > NEARLY_LINEAR * size && a.is_normal() && a.recip().is_normal() {
            for sign in [1.0, -1.0].into_iter().take(if x == y { 1 } else { 2 }) {
                product.push((ranges.len() + shifts.len(), sign / 4.0));
                arguments.push(sorted([(x, a), (y, sign * a.recip())]));
                shifts.push(-a * c - sign * a.recip() * d);
                doubts.push(round_up(gamma(0) * ((a * c).abs() + (d / a).abs()), 2));
            }
        } else {
            radius += wide;
        }
        products.push(product);
        constants.push(-c * d);
        radii.push(round_up(radius, 2));
    }
    let rows = values.apply(system, &Arc::new(arguments.finish()), 0, &shifts, &doubts);
    let kinds = vec![Activation::Function(Function::SQUARE); shifts.len()];
    values.append(&place(system, Pending::new(rows, kinds, vec![Interval::ALL; shifts.len()])));
    let matrix = taut_core::Matrix::from_rows(values.count(), products);
    values.apply(system, &Arc::new(matrix), 0, &constants, &radii).into()
}

/// Two entries by ascending column. Those of a square are equal, so their sum is exact.
fn sorted([a, b]: [(usize, f64); 2]) -> Vec<(usize, f64)> {
    match a.0.cmp(&b.0) {
        std::cmp::Ordering::Less => vec![a, b],
        std::cmp::Ordering::Equal => vec![(a.0, a.1 + b.1)],
        std::cmp::Ordering::Greater => vec![b, a],
    }
}
