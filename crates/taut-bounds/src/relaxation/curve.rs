//! Tangents and chords of the sigmoid and the hyperbolic tangent.

use taut_core::Interval;
use taut_core::kernel::{max, min};
use taut_core::smooth::{SATURATED, TANH_ERROR, rough_ln, tanh};

use super::{Line, Shape};

/// A range narrower than this is not worth cutting: its lines are `1e-11` apart.
const NARROW: f64 = 1e-5;

/// How far a knob moves the point of tangency at most, in all.
const TRAVEL: f64 = 4.0;

/// `h = (1 - scale) + scale * tanh(scale * z)`, with a scale of 1 or ½, by which products are exact.
#[derive(Clone, Copy, Debug)]
pub struct SCurve {
    scale: f64,
}

impl SCurve {
    /// The sigmoid.
    pub const SIGMOID: Self = Self { scale: 0.5 };
    /// The hyperbolic tangent.
    pub const TANH: Self = Self { scale: 1.0 };

    /// `range` as arguments of `tanh`, turned over if `sign` is -1. As `tanh` is odd, that makes
    /// the upper side a lower one.
    #[inline(always)]
    fn standard(self, sign: f64, range: Interval) -> (f64, f64) {
        let (a, b) = (sign * self.scale * range.lower, sign * self.scale * range.upper);
        (min(a, b), max(a, b))
    }
}

impl Shape for SCurve {
    #[inline(always)]
    fn least(self, lambda: f64, mu: f64, range: Interval) -> f64 {
        // Minimise g(x) = weight * tanh(x) - tilt * x, with a weight that is not negative.
        let sign = if lambda < 0.0 { -1.0 } else { 1.0 };
        let (weight, tilt) = (lambda.abs() * self.scale, sign * mu / self.scale);
        let (lower, upper) = self.standard(sign, range);
        // g is concave above 0 and as good as linear below -SATURATED, so there its least is at
        // an end. In between it is convex, and above its tangent at any point; the flat one is best.
        let (from, to) = (min(max(-SATURATED, lower), upper), min(max(0.0, lower), upper));
        let slope = min(max(tilt / weight, 1e-30), 1.0);
        let flat = -0.5 * rough_ln((1.0 + (1.0 - slope).sqrt()).powi(2) / slope);
        let point = min(max(flat, from), to);
        let height = tanh(point);
        let rate = weight * (1.0 - height * height) - tilt;
        let inside =
            weight * height - tilt * point + min(rate * (from - point), rate * (to - point));
        let ends = min(weight * tanh(lower) - tilt * lower, weight * tanh(upper) - tilt * upper);
        // The error of `tanh` enters once as it is, and twice through the rate over the convex part.
        let error = lambda.abs() * (TANH_ERROR * (2.0 + 3.0 * SATURATED));
        lambda * (1.0 - self.scale) + min(inside, ends) - error
    }

    fn image(self, range: Interval) -> Interval {
        let (lower, upper) = (self.value(true, range.lower), self.value(true, range.upper));
        let limits = Interval::new(1.0 - 2.0 * self.scale, 1.0);
        Interval::new(lower - 2.0 * TANH_ERROR, upper + 2.0 * TANH_ERROR).intersect(limits)
    }

    #[inline(always)]
    fn line(self, below: bool, range: Interval, knob: f64) -> Line {
        let sign = if below { 1.0 } else { -1.0 };
        let (lower, upper) = self.standard(sign, range);
        // Tangents lie below the graph up to the one that meets it again at `upper`. That one
        // touches near -asinh(upper) / 2; the cubic term is a fit that is good to 2%.
        let reach = min(max(upper, 0.0), 1e100);
        let reach = reach * (1.0 + 0.135 * reach * reach / (1.6 + reach * reach));
        let last = min(-0.5 * rough_ln(reach + (reach * reach + 1.0).sqrt()), upper);
        let travel = min(2.0 * (last - lower), TRAVEL);
        let middle = min(0.5 * (lower + upper), last);
        let point = max(min(middle + (knob - 0.5) * travel, last), lower);
        let (height, is_tangent) = (tanh(point), last > lower);
        let tangent = 1.0 - height * height;
        let chord = (tanh(upper) - height) / (upper - lower);
        let slope = if is_tangent | (upper - lower < NARROW) { tangent } else { chord };
        let squared = self.scale * self.scale;
        Line {
            slope: squared * slope,
            touch: sign * point / self.scale,
            value: (1.0 - self.scale) + sign * self.scale * height,
            turn: if is_tangent { squared * -2.0 * height * tangent * travel } else { 0.0 },
        }
    }

    #[inline(always)]
    fn knob(self, _range: Interval) -> f64 {
        0.5
    }

    #[inline(always)]
    fn value(self, _lowest: bool, z: f64) -> f64 {
        (1.0 - self.scale) + self.scale * tanh(self.scale * z)
    }

    fn stable(self, _range: Interval) -> Option<f64> {
        None
    }

    fn cut(self, range: Interval) -> Option<f64> {
        // Nothing bends where the curve is saturated, and the halves at 0 are convex and concave.
        let bent = range.intersect(Interval::new(-SATURATED / self.scale, SATURATED / self.scale));
        let straddles = bent.lower.max(-bent.upper) < -0.15 * bent.width();
        (bent.width() > NARROW).then(|| if straddles { 0.0 } else { bent.centre() })
    }
}
