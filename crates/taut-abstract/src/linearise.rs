//! Replacing a neuron by a band between two parallel lines.

use std::sync::Arc;

use taut_bounds::relaxation::Shape;
use taut_bounds::rounding::{gamma, round_up};
use taut_bounds::{Image, Pending, Rows, System};
use taut_core::{Activation, Interval, Matrix};

/// Holds `h - slope * z` for every argument `z` in `range`. Any slope will do.
pub(crate) fn band(kind: Activation, range: Interval, slope: f64) -> Interval {
    let size = kind.image(range).magnitude() + slope.abs() * range.magnitude();
    let error = round_up(gamma(0) * size, 2);
    Interval::new(kind.least(1.0, slope, range) - error, error - kind.least(-1.0, -slope, range))
}

/// The values of `layer`, each as its slope times its argument plus a free offset. With `folds`,
/// the arguments go into their readers and get no variables.
pub(crate) fn linearised(
    system: &mut System,
    layer: &Pending,
    slopes: &[f64],
    folds: bool,
) -> Image {
    let count = slopes.len();
    let bands = (0..count).map(|at| band(layer.kinds[at], layer.ranges[at], slopes[at]));
    let (centres, radii): (Vec<f64>, Vec<f64>) = bands
        .map(|band| (band, band.centre()))
        .map(|(band, centre)| (centre, (band.upper - centre).max(centre - band.lower).next_up()))
        .unzip();
    let constants = |values: Vec<f64>| {
        let nothing = Arc::new(Matrix::dense(count, 0, Vec::new()));
        Rows::new(0, nothing, values, vec![0.0; count], &[])
    };
    let mut parts = Image::default();
    let arguments = Pending { kinds: vec![Activation::IDENTITY; count], ..layer.clone() };
    system.add_layer(&arguments, |_| folds, &mut parts);
    parts.append(&constants(centres).into());
    let ranges = radii.iter().map(|&radius| Interval::point(radius)).collect();
    let offsets = Pending::new(constants(radii), vec![Activation::Spread; count], ranges);
    system.add_layer(&offsets, |_| false, &mut parts);
    parts.mix(
        (0..count).map(|at| ([(at, slopes[at]), (count + at, 1.0), (2 * count + at, 1.0)], 0.0)),
    )
}
