//! The two sides of an abstraction's free choice.

use taut_core::Interval;
use taut_core::kernel::{max, min};

use super::{Line, Shape};

/// The free choice of `h` from `-z` to `z`. Its two lines describe it exactly.
#[derive(Clone, Copy, Debug)]
pub struct Spread;

impl Shape for Spread {
    #[inline(always)]
    fn least(self, lambda: f64, mu: f64, range: Interval) -> f64 {
        // No run has a negative `z`, and the least is attained by `h = ±z`, linear in `z`.
        let rate = -lambda.abs() - mu;
        min(rate * max(range.lower, 0.0), rate * max(range.upper, 0.0))
    }

    fn image(self, range: Interval) -> Interval {
        let most = range.upper.max(0.0);
        Interval::new(-most, most)
    }

    #[inline(always)]
    fn line(self, below: bool, _range: Interval, _knob: f64) -> Line {
        Line { slope: if below { -1.0 } else { 1.0 }, touch: 0.0, value: 0.0, turn: 0.0 }
    }

    #[inline(always)]
    fn knob(self, _range: Interval) -> f64 {
        0.0
    }

    #[inline(always)]
    fn value(self, lowest: bool, z: f64) -> f64 {
        if lowest { -z } else { z }
    }

    fn stable(self, range: Interval) -> Option<f64> {
        (range.upper <= 0.0).then_some(0.0)
    }

    fn cut(self, _range: Interval) -> Option<f64> {
        None
    }
}
