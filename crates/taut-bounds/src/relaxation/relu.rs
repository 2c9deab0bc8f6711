//! The triangle relaxation of plain, leaky and parametric ReLUs.

use taut_core::Interval;
use taut_core::kernel::{max, min};

use super::{Line, Shape};

/// A ReLU with this slope below zero. It is convex up to slope 1 and concave beyond.
#[derive(Clone, Copy, Debug)]
pub struct Relu(pub f64);

impl Shape for Relu {
    #[inline(always)]
    fn least(self, lambda: f64, mu: f64, range: Interval) -> f64 {
        // The function is linear between the ends and the kink, so one of them attains the least.
        let at = |z: f64| lambda * self.value(true, z) - mu * z;
        let kink = min(max(0.0, range.lower), range.upper);
        min(min(at(range.lower), at(range.upper)), at(kink))
    }

    fn image(self, range: Interval) -> Interval {
        let at = |z: f64| match self.0 {
            _ if z >= 0.0 || self.0 == 1.0 => Interval::point(z),
            0.0 => Interval::point(0.0),
            slope => Interval::point(slope * z).widened(),
        };
        at(range.lower).hull(at(range.upper)).hull(at(range.clamp(0.0)))
    }

    #[inline(always)]
    fn line(self, below: bool, range: Interval, knob: f64) -> Line {
        let Interval { lower, upper } = range;
        let unstable = (lower < 0.0) & (upper > 0.0);
        let through_kink = below == (self.0 <= 1.0);
        let chord = if unstable { upper / (upper - lower) } else { f64::from(upper > 0.0) };
        let free = unstable & through_kink;
        let touch = if unstable & !through_kink { upper } else { 0.0 };
        Line {
            slope: self.0 + (1.0 - self.0) * if free { knob } else { chord },
            touch,
            value: touch,
            turn: if free { 1.0 - self.0 } else { 0.0 },
        }
    }

    #[inline(always)]
    fn knob(self, range: Interval) -> f64 {
        f64::from(range.upper > -range.lower)
    }

    #[inline(always)]
    fn value(self, _lowest: bool, z: f64) -> f64 {
        if z > 0.0 { z } else { self.0 * z }
    }

    #[inline(always)]
    fn stable(self, range: Interval) -> Option<f64> {
        if range.upper <= 0.0 || self.0 == 1.0 {
            Some(self.0)
        } else {
            (range.lower >= 0.0).then_some(1.0)
        }
    }

    #[inline(always)]
    fn corners(self, range: Interval) -> Option<[f64; 3]> {
        self.cut(range).map(|kink| [range.lower, kink, range.upper])
    }

    #[inline(always)]
    fn cut(self, range: Interval) -> Option<f64> {
        self.stable(range).is_none().then_some(0.0)
    }
}
