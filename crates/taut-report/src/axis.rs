//! Scales from values to places, and numbers short enough to label them.

/// About how many steps an axis has between its labels.
const STEPS: f64 = 4.0;

/// A range of values, laid out evenly or by powers of ten.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    /// The ends; as exponents if the axis is logarithmic.
    low: f64,
    high: f64,
    is_logarithmic: bool,
}

impl Axis {
    /// The least even axis that holds the finite `values` and has some length.
    pub fn even(values: impl Iterator<Item = f64>) -> Self {
        let finite = values.filter(|it| it.is_finite()).map(|it| it.clamp(-1e300, 1e300));
        let ends = finite.map(|it| (it, it)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = ends.unwrap_or((0.0, 1.0));
        let room = if high > low { 0.0 } else { low.abs().max(1.0) / 2.0 };
        Self { low: low - room, high: high + room, is_logarithmic: false }
    }

    /// Whole powers of ten around the positive `values`.
    pub fn logarithmic(values: impl Iterator<Item = f64>) -> Self {
        let Self { low, high, .. } = Self::even(values.map(f64::log10));
        Self { low: low.floor(), high: high.ceil(), is_logarithmic: true }
    }

    /// The same with this `share` of its length added at each end.
    pub fn padded(self, share: f64) -> Self {
        let room = share * (self.high - self.low);
        Self { low: self.low - room, high: self.high + room, ..self }
    }

    /// From 0 to 100. What lies outside is at the nearer end.
    pub fn place(&self, value: f64) -> f64 {
        let value = if self.is_logarithmic { value.log10() } else { value };
        let place = 100.0 * (value - self.low) / (self.high - self.low);
        if place.is_nan() { 0.0 } else { place.clamp(0.0, 100.0) }
    }

    /// The place as a length in SVG.
    pub fn percent(&self, value: f64) -> String {
        format!("{:.2}%", self.place(value))
    }

    /// Round values on the axis, at least `least_step` apart.
    pub fn ticks(&self, least_step: f64) -> Vec<f64> {
        let least_step = if self.is_logarithmic { 1.0 } else { least_step };
        let rough = ((self.high - self.low) / (STEPS + 1.0)).max(least_step);
        let power = 10_f64.powf(rough.log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|factor| factor * power);
        let step = steps.into_iter().find(|&step| step >= rough).unwrap_or(10.0 * power);
        let first = (self.low / step).ceil();
        let ticks = (0..=STEPS as u32 + 1).map(|index| (first + f64::from(index)) * step);
        let ticks = ticks.take_while(|&tick| tick <= self.high + 1e-9 * step);
        ticks.map(|tick| if self.is_logarithmic { 10_f64.powf(tick) } else { tick }).collect()
    }
}

/// `value` to about four digits.
pub(crate) fn short(value: f64) -> String {
    let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    let text = match rounded.abs() {
        0.0 => "0".into(),
        f64::INFINITY => rounded.to_string().replace("inf", "∞"),
        1e-4..1e6 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    };
    text.replace('-', "−")
}

pub(crate) fn duration(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{:.1} ms", 1e3 * seconds),
        ..1.0 => format!("{:.0} ms", 1e3 * seconds),
        ..100.0 => format!("{seconds:.2} s"),
        _ => format!("{seconds:.0} s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round() {
        let labels = |axis: Axis| Vec::from_iter(axis.ticks(0.0).into_iter().map(short));
        assert_eq!(
            labels(Axis::even([-0.13, 0.31].into_iter())),
            ["−0.1", "0", "0.1", "0.2", "0.3"]
        );
        assert_eq!(
            labels(Axis::logarithmic([0.004, 0.0, 0.7].into_iter())),
            ["0.001", "0.01", "0.1", "1"]
        );
    }

    #[test]
    fn any_values_have_places() {
        let odd = [0.0, 5e-324, -1.0, f64::MAX, f64::MIN, f64::INFINITY, f64::NAN];
        for (a, b) in odd.into_iter().flat_map(|a| odd.map(|b| (a, b))) {
            for axis in [Axis::even([a, b].into_iter()), Axis::logarithmic([a, b].into_iter())] {
                let mut values = axis.ticks(0.0).into_iter().chain(odd);
                assert!(values.all(|value| (0.0..=100.0).contains(&axis.place(value))));
            }
        }
    }
}
