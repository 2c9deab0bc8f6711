//! Relaxations of any function from its entry in the table of functions.

use taut_core::kernel::{max, min};
use taut_core::{Function, Interval};

use super::{Line, Shape};

/// A range is not cut once it is narrower than this share of its magnitude.
const NARROW: f64 = 1e-7;

/// The halvings that find a tangent where no formula does.
const HALVINGS: usize = 24;

/// A function that is cut into monotone pieces, each convex or concave.
#[derive(Clone, Copy, Debug)]
pub struct Piecewise(pub Function);

impl Piecewise {
    /// The part of `range` that has values, or `None` if they grow without limit there.
    fn defined(self, range: Interval) -> Option<Interval> {
        let domain = self.0.domain();
        let range = Interval::new(domain.clamp(range.lower), domain.clamp(range.upper));
        let has_pole = range.contains(0.0) && !self.0.value(0.0).is_finite();
        (range.is_finite() && !has_pole).then_some(range)
    }

    /// The ends of the pieces of `range` after the first end, or `None` if they are too many.
    fn piece_ends(self, range: Interval) -> Option<impl Iterator<Item = f64>> {
        let inside = move |point: &f64| range.lower < *point && *point < range.upper;
        Some(self.0.breaks(range)?.filter(inside).chain([range.upper]))
    }

    /// [`Shape::least`], and about where it is attained.
    fn minimise(self, lambda: f64, mu: f64, range: Interval) -> (f64, f64) {
        let Some(range) = self.defined(range) else { return (f64::NEG_INFINITY, range.lower) };
        let Some(ends) = self.piece_ends(range) else { return self.enclose(lambda, mu, range) };
        let at = |z: f64, h: f64| lambda * h - mu * z - lambda.abs() * self.0.error(z, h);
        let rate = |z: f64| lambda * self.0.derivative(z) - mu;
        let mut least = (at(range.lower, self.0.value(range.lower)), range.lower);
        let mut offer = |value: f64, z: f64| {
            if value < least.0 || value.is_nan() {
                least = (value, z);
            }
        };
        let mut a = range.lower;
        for b in ends {
            offer(at(b, self.0.value(b)), b);
            if self.0.is_step() {
                [a, b].into_iter().for_each(|z| offer(at(z, self.0.value(a.midpoint(b))), z));
            } else if a < b && rate(a.next_up()) < 0.0 && rate(b.next_down()) > 0.0 {
                // Only a convex piece falls and then rises. It lies above each of its tangents.
                let (mut from, mut to) = (a, b);
                let guess = self.0.with_slope(mu / lambda, a, b).filter(|z| a < *z && *z < b);
                let point = guess.unwrap_or_else(|| {
                    for _ in 0..HALVINGS {
                        let middle = from.midpoint(to);
                        *(if rate(middle) < 0.0 { &mut from } else { &mut to }) = middle;
                    }
                    from.midpoint(to)
                });
                let descent = min(rate(point) * (from - point), rate(point) * (to - point));
                offer(at(point, self.0.value(point)) + descent, point);
            }
            a = b;
        }
        // A rate near zero, where its sign matters, is wrong by at most this.
        let doubt = lambda.abs() * self.0.error(0.0, 0.0) + Function::Exp.error(0.0, mu);
        (least.0 - 4.0 * doubt * range.width(), least.1)
    }

    /// [`Piecewise::minimise`] over many periods: the graph stays within a band around its trend.
    fn enclose(self, lambda: f64, mu: f64, range: Interval) -> (f64, f64) {
        let (trend, band) =
            if self.0 == Function::Floor { (1.0, [-1.0, 0.0]) } else { (0.0, [-1.0, 1.0]) };
        let end = if lambda * trend > mu { range.lower } else { range.upper };
        ((lambda * trend - mu) * end + min(lambda * band[0], lambda * band[1]), end)
    }
}

impl Shape for Piecewise {
    const IS_SLOW: bool = true;

    fn least(self, lambda: f64, mu: f64, range: Interval) -> f64 {
        if lambda == 0.0 {
            min(-mu * range.lower, -mu * range.upper)
        } else {
            self.minimise(lambda, mu, range).0
        }
    }

    fn image(self, range: Interval) -> Interval {
        let limits = match self.0 {
            Function::Sin | Function::Cos | Function::Erf | Function::Sign => {
                Interval::new(-1.0, 1.0)
            }
            Function::Exp | Function::Softplus => Interval::new(0.0, f64::INFINITY),
            Function::Power(exponent) if exponent % 2.0 != 1.0 && exponent % 2.0 != -1.0 => {
                Interval::new(0.0, f64::INFINITY)
            }
            _ => Interval::ALL,
        };
        let around = |z: f64| {
            let (h, error) = (self.0.value(z), self.0.error(z, self.0.value(z)));
            if h.is_finite() { Interval::new(h - error, h + error) } else { Interval::ALL }
        };
        let Some(range) = self.defined(range) else { return limits };
        match self.piece_ends(range) {
            Some(ends) => {
                ends.map(around).fold(around(range.lower), Interval::hull).intersect(limits)
            }
            None if self.0 == Function::Floor => around(range.lower).hull(around(range.upper)),
            None => limits,
        }
    }

    fn line(self, below: bool, range: Interval, knob: f64) -> Line {
        let (sign, chord) = (if below { 1.0 } else { -1.0 }, self.chord(range));
        let Some(range) = self.defined(range).filter(|range| range.width() > 0.0) else {
            return Line {
                slope: 0.0,
                touch: range.lower,
                value: self.value(true, range.lower),
                turn: 0.0,
            };
        };
        let ends =
            [range.lower.next_up(), range.upper.next_down()].map(|z| self.0.derivative(z) - chord);
        if !self.0.is_step()
            && sign * ends[0] >= 0.0
            && sign * ends[1] <= 0.0
            && self.is_simple(range)
        {
            return Line {
                slope: chord,
                touch: range.lower,
                value: self.0.value(range.lower),
                turn: 0.0,
            };
        }
        // The knob turns the line from the flattest slope at an end, past the chord's, to the steepest.
        let limit = if ends[0].is_finite() && ends[0].abs() < 1e3 * ends[1].abs() {
            f64::MAX
        } else {
            8.0 * ends[1].abs()
        };
        let reach = if knob < 0.5 { -ends[0].min(ends[1]) } else { ends[0].max(ends[1]) };
        let turn = 2.0 * if reach > 0.0 { reach.min(limit) } else { ends[1].abs() };
        let slope = chord + (knob - 0.5) * turn;
        let (least, touch) = self.minimise(sign, sign * slope, range);
        Line { slope, touch, value: sign * least + slope * touch, turn }
    }

    fn knob(self, _range: Interval) -> f64 {
        0.5
    }

    fn value(self, _lowest: bool, z: f64) -> f64 {
        self.0.value(self.0.domain().clamp(z))
    }

    fn stable(self, range: Interval) -> Option<f64> {
        match self.0 {
            Function::Elu(_) if range.lower >= 0.0 => Some(1.0),
            Function::HardSwish if range.lower >= 3.0 => Some(1.0),
            Function::HardSwish if range.upper <= -3.0 => Some(0.0),
            _ => None,
        }
    }

    fn cut(self, range: Interval) -> Option<f64> {
        let (centre, width) = (range.centre(), range.width());
        let distance = |point: &f64| (point - centre).abs();
        let nearest = self
            .piece_ends(range)
            .map(|ends| ends.min_by(|a, b| distance(a).total_cmp(&distance(b))));
        match nearest {
            _ if !(width > NARROW * range.magnitude().max(NARROW) && width.is_finite()) => None,
            Some(jump) if self.0.is_step() => jump.filter(|jump| *jump < range.upper),
            Some(Some(point)) if distance(&point) < 0.3 * width => Some(point),
            _ => Some(centre),
        }
    }
}

impl Piecewise {
    /// Whether `range` is too short for the slopes at its ends to hide a change of curvature.
    fn is_simple(self, range: Interval) -> bool {
        self.piece_ends(range).is_some_and(|ends| ends.count() <= 2)
    }
}

/// `h = z * z`. Products come down to it, so it has formulas of its own that vectorise.
#[derive(Clone, Copy, Debug)]
pub struct Square;

impl Shape for Square {
    #[inline(always)]
    fn least(self, lambda: f64, mu: f64, range: Interval) -> f64 {
        // The vertex is missed by a rounding, which changes the value by the square of one.
        let at = |z: f64| lambda * (z * z) - mu * z;
        let vertex = min(max(0.5 * mu / lambda, range.lower), range.upper);
        min(min(at(range.lower), at(range.upper)), at(vertex))
    }

    fn image(self, range: Interval) -> Interval {
        let square = Interval::new(range.clamp(0.0).powi(2), range.magnitude().powi(2)).widened();
        Interval::new(square.lower.max(0.0), square.upper.max(f64::MIN_POSITIVE))
    }

    #[inline(always)]
    fn line(self, below: bool, Interval { lower, upper }: Interval, knob: f64) -> Line {
        let touch = if below { lower + knob * (upper - lower) } else { lower };
        let (slope, turn) =
            if below { (2.0 * touch, 2.0 * (upper - lower)) } else { (lower + upper, 0.0) };
        Line { slope, touch, value: touch * touch, turn }
    }

    #[inline(always)]
    fn knob(self, _range: Interval) -> f64 {
        0.5
    }

    #[inline(always)]
    fn value(self, _lowest: bool, z: f64) -> f64 {
        z * z
    }

    fn stable(self, _range: Interval) -> Option<f64> {
        None
    }

    #[inline(always)]
    fn cut(self, range: Interval) -> Option<f64> {
        let size = max(max(-range.lower, range.upper), NARROW);
        (range.width() > NARROW * size).then_some(0.5 * range.lower + 0.5 * range.upper)
    }
}
