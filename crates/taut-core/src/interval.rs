//! Closed ranges of real numbers.

/// The reals from `lower` to `upper`, both included. Empty when `lower > upper`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// The least member.
    pub lower: f64,
    /// The greatest member.
    pub upper: f64,
}

impl Interval {
    /// All the reals.
    pub const ALL: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);

    /// The range from `lower` to `upper`.
    pub const fn new(lower: f64, upper: f64) -> Self {
        Self { lower, upper }
    }

    /// The range that holds `value` alone.
    pub const fn point(value: f64) -> Self {
        Self::new(value, value)
    }

    /// Whether no number lies in the range.
    pub fn is_empty(self) -> bool {
        self.lower > self.upper
    }

    /// Whether both ends are finite.
    pub fn is_finite(self) -> bool {
        self.lower.is_finite() && self.upper.is_finite()
    }

    /// Whether `value` lies in the range.
    pub fn contains(self, value: f64) -> bool {
        self.lower <= value && value <= self.upper
    }

    /// The distance between the ends, rounded to nearest.
    pub fn width(self) -> f64 {
        self.upper - self.lower
    }

    /// A member halfway between the ends.
    pub fn centre(self) -> f64 {
        self.lower.midpoint(self.upper)
    }

    /// The largest absolute value of a member.
    pub fn magnitude(self) -> f64 {
        self.lower.abs().max(self.upper.abs())
    }

    /// The member nearest to `value`.
    pub fn clamp(self, value: f64) -> f64 {
        value.max(self.lower).min(self.upper)
    }

    /// The numbers in both ranges.
    pub fn intersect(self, other: Self) -> Self {
        Self::new(self.lower.max(other.lower), self.upper.min(other.upper))
    }

    /// The smallest range that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.lower.min(other.lower), self.upper.max(other.upper))
    }

    /// Each end moved outward by one float, which undoes one rounding to nearest.
    pub fn widened(self) -> Self {
        Self::new(self.lower.next_down(), self.upper.next_up())
    }
}
