//! Boxes of inputs with exact ends.

use crate::{Atom, Interval, Number, Precision, Variable};

/// One end of an input's range.
#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    /// Where the range ends.
    pub value: Number,
    /// Whether `value` itself is excluded.
    pub strict: bool,
}

impl Limit {
    /// Whether `self` and `upper`, as the two ends of a range, leave any number in it.
    fn is_below(&self, upper: &Self) -> bool {
        self.value < upper.value || (self.value == upper.value && !self.strict && !upper.strict)
    }

    fn closed(value: f64) -> Self {
        Self { value: value.into(), strict: false }
    }
}

/// A box of inputs, bounded and not empty.
#[derive(Clone, Debug)]
pub struct Region {
    limits: Vec<[Limit; 2]>,
    hull: Vec<Interval>,
}

impl Region {
    /// The closed box with these sides.
    ///
    /// # Panics
    /// If a side is empty or not finite.
    pub fn new(sides: &[Interval]) -> Self {
        assert!(!sides.iter().any(|side| side.is_empty()), "empty side");
        let limits = |side: &Interval| [side.lower, side.upper].map(Limit::closed);
        Self { limits: sides.iter().map(limits).collect(), hull: sides.to_vec() }
    }

    /// The exact lower and upper end of each input.
    pub fn limits(&self) -> &[[Limit; 2]] {
        &self.limits
    }

    /// The box rounded outward to floats.
    pub fn hull(&self) -> &[Interval] {
        &self.hull
    }

    /// The number of `precision` in the range of input `index` that is nearest to `value`, or
    /// `None` if the range holds no such number.
    pub fn snap(&self, index: usize, value: f64, precision: Precision) -> Option<f64> {
        let [lower, upper] = &self.limits[index];
        let inside = |float: &f64| {
            float.is_finite() && {
                let point = Limit::closed(*float);
                lower.is_below(&point) && point.is_below(upper)
            }
        };
        let ends = Interval::new(lower.value.nearest(), upper.value.nearest());
        let rounded = precision.round(ends.clamp(value));
        let around = precision.neighbours(rounded);
        [rounded, around.upper, around.lower].into_iter().find(inside)
    }
}

/// A box under construction, whose ends may still be missing.
#[derive(Clone, Debug)]
pub(crate) struct Ends(Vec<[Option<Limit>; 2]>);

const LOWER: usize = 0;
const UPPER: usize = 1;

impl Ends {
    pub fn unbounded(inputs: usize) -> Self {
        Self(vec![[None, None]; inputs])
    }

    /// Applies a [plain bound](Atom::bounds_an_input).
    pub fn restrict(&mut self, atom: &Atom) {
        if let [(Variable::Input(index), coefficient)] = &atom.terms[..] {
            self.restrict_term(*index, coefficient, &atom.bound, atom.strict);
        }
    }

    /// Applies `coefficient * X_index <= bound`.
    fn restrict_term(&mut self, index: usize, coefficient: &Number, bound: &Number, strict: bool) {
        let (value, side) = match coefficient.as_float() {
            Some(1.0) => (bound.clone(), UPPER),
            Some(-1.0) => (-bound, LOWER),
            _ => {
                let reciprocal = coefficient.reciprocal().expect("no coefficient is zero");
                (bound * &reciprocal, limited_side(coefficient))
            }
        };
        let end = &mut self.0[index][side];
        let tighter = end.as_ref().is_none_or(|old| match value.cmp(&old.value) {
            std::cmp::Ordering::Equal => strict,
            order => order.is_lt() == (side == UPPER),
        });
        if tighter {
            *end = Some(Limit { value, strict });
        }
    }

    /// Supplies missing ends from inequalities between inputs, as `x + y <= 1` does for `x, y >= 0`.
    pub fn complete_from<'a>(&mut self, atoms: impl Iterator<Item = &'a Atom> + Clone) {
        while self.missing().is_some() {
            let mut progress = false;
            for atom in atoms.clone() {
                progress |= self.complete_from_one(atom).is_some_and(|added| added);
            }
            if !progress {
                return;
            }
        }
    }

    fn complete_from_one(&mut self, atom: &Atom) -> Option<bool> {
        // The least value of each term, where its input has that end.
        let mut terms = Vec::with_capacity(atom.terms.len());
        for (variable, coefficient) in &atom.terms {
            let Variable::Input(index) = *variable else {
                return None;
            };
            let end = &self.0[index][1 - limited_side(coefficient)];
            let least = end.as_ref().map(|end| coefficient * &end.value);
            terms.push((index, coefficient, least));
        }
        let endless = terms.iter().filter(|term| term.2.is_none()).count();
        let room = (terms.iter().flat_map(|term| &term.2))
            .fold(atom.bound.clone(), |room, least| &room + &-least);
        let mut added = false;
        for (index, coefficient, least) in terms {
            let others_are_bounded = endless == usize::from(least.is_none());
            if others_are_bounded && self.0[index][limited_side(coefficient)].is_none() {
                let room = least.map_or_else(|| room.clone(), |least| &room + &least);
                self.restrict_term(index, coefficient, &room, false);
                added = true;
            }
        }
        Some(added)
    }

    pub fn is_empty(&self) -> bool {
        (self.0.iter())
            .any(|ends| matches!(ends, [Some(lower), Some(upper)] if !lower.is_below(upper)))
    }

    /// The first input without a finite lower or upper end, and which of the two it lacks.
    fn missing(&self) -> Option<(usize, &'static str)> {
        let is_finite = |it: &Number| it.nearest().abs() < f64::MAX || it.enclosure().is_finite();
        let absent = |end: &Option<Limit>| end.as_ref().is_none_or(|end| !is_finite(&end.value));
        (self.0.iter().enumerate()).find_map(|(index, ends)| {
            Some((index, ["lower", "upper"][ends.iter().position(absent)?]))
        })
    }

    /// The finished box, or the first missing end. The box must not be empty.
    pub fn finish(self) -> Result<Region, (usize, &'static str)> {
        if let Some(missing) = self.missing() {
            return Err(missing);
        }
        let limits: Vec<_> = (self.0.into_iter())
            .map(|ends| ends.map(|end| end.expect("no end is missing")))
            .collect();
        let side =
            |[lower, upper]: &[Limit; 2]| lower.value.enclosure().hull(upper.value.enclosure());
        let hull = limits.iter().map(side).collect();
        Ok(Region { limits, hull })
    }
}

/// The end of `x` that `coefficient * x <= c` limits.
fn limited_side(coefficient: &Number) -> usize {
    if *coefficient > Number::from(0.0) { UPPER } else { LOWER }
}
