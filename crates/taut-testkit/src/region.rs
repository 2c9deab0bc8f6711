//! Random boxes, and random points in them.

use rand::{Rng, RngExt};
use taut_core::{Interval, Precision, Region};

use crate::stream;

/// A box within `[-2, 2]` in each of `inputs` dimensions. Sides are mostly wide, sometimes narrow
/// and sometimes a point. Every end is a `float32`.
pub fn random_region(seed: u64, inputs: usize) -> Region {
    Region::new(&random_sides(&mut stream(seed, b"region  "), inputs))
}

pub fn random_sides(rng: &mut impl Rng, inputs: usize) -> Vec<Interval> {
    let side = |_| {
        let (centre, radius) = match rng.random_range(0..16) {
            // A fixed input is a short binary fraction, so that its decimal is a float too.
            0 => (f32::from(rng.random_range(-8i8..=8)) / 8.0, 0.0),
            1 => (rng.random_range(-1.0..1.0), rng.random_range(0.001..0.05)),
            _ => (rng.random_range(-1.0..1.0), rng.random_range(0.3..1.0)),
        };
        Interval::new((centre - radius).into(), (centre + radius).into())
    };
    (0..inputs).map(side).collect()
}

/// A point of `region`: inside it, on a face or at a corner, each a third of the time. Where a
/// side holds no `f64`, the nearest one is taken.
pub fn sample(region: &Region, rng: &mut impl Rng) -> Vec<f64> {
    let at_an_end = [0.0, 0.5, 1.0][rng.random_range(0..3)];
    let coordinate = |(index, side): (usize, &Interval)| {
        let value = if rng.random_bool(at_an_end) {
            if rng.random() { side.lower } else { side.upper }
        } else {
            side.lower + rng.random::<f64>() * side.width()
        };
        region.snap(index, value, Precision::Double).unwrap_or(side.centre())
    };
    region.hull().iter().enumerate().map(coordinate).collect()
}

/// `region` shrunk about its centre, so that each side is about `share` times as wide.
pub fn shrunk(region: &Region, share: f64) -> Region {
    let shrink = |side: &Interval| {
        let radius = share * side.width() / 2.0;
        Interval::new(side.centre() - radius, side.centre() + radius)
    };
    Region::new(&Vec::from_iter(region.hull().iter().map(shrink)))
}
