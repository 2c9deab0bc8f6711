//! Ranges as bars, beside the values that are unsafe and that of a counterexample.

use maud::{Markup, html};

use crate::axis::{Axis, short};

/// The values that one quantity may take.
#[derive(Clone, Debug, Default)]
pub struct Range {
    /// The quantity.
    pub name: String,
    /// Its least and greatest value.
    pub ends: [f64; 2],
    /// The ends of the values that the unsafe set asks for; one may be infinite.
    pub unsafe_ends: Option<[f64; 2]>,
    /// Its value at the counterexample.
    pub point: Option<f64>,
}

/// The first of a list of ranges.
#[derive(Clone, Debug, Default)]
pub struct Ranges {
    /// Those that are drawn.
    pub shown: Vec<Range>,
    /// How many more there are.
    pub omitted: usize,
}

impl Range {
    fn values(&self) -> impl Iterator<Item = f64> {
        self.ends.into_iter().chain(self.unsafe_ends.into_iter().flatten()).chain(self.point)
    }
}

impl Ranges {
    /// Whether all are unsafe beyond one value, as the margins between classes are.
    pub(crate) fn share_a_threshold(&self) -> bool {
        let threshold = |range: &Range| range.unsafe_ends?.into_iter().find(|it| it.is_finite());
        self.shown.windows(2).all(|pair| threshold(&pair[0]) == threshold(&pair[1]))
    }

    /// All bars on one axis if `are_alike`, and otherwise each on its own.
    pub(crate) fn draw(&self, are_alike: bool) -> Markup {
        let fit = |ranges: &[Range]| Axis::even(ranges.iter().flat_map(Range::values)).padded(0.06);
        let common = are_alike.then(|| fit(&self.shown));
        let any = |has: fn(&Range) -> bool| self.shown.iter().any(has);
        html! { figure {
            div.legend {
                span { i.s0 {} "range" }
                @if any(|it| it.unsafe_ends.is_some()) { span { i.unsafe {} "unsafe" } }
                @if any(|it| it.point.is_some()) { span { i.point {} "counterexample" } }
            }
            div.ranges {
                @for range in &self.shown {
                    (row(range, common.unwrap_or_else(|| fit(std::slice::from_ref(range))), are_alike))
                }
                @if let Some(axis) = common {
                    span {}
                    svg { @for tick in axis.ticks(0.0) {
                        text x=(axis.percent(tick)) y="70%" text-anchor="middle" { (short(tick)) }
                    } }
                }
            }
            @if self.omitted > 0 { figcaption { "And " (self.omitted) " more." } }
        } }
    }
}

fn row(
    Range { name, ends: [lower, upper], unsafe_ends, point }: &Range,
    axis: Axis,
    has_scale: bool,
) -> Markup {
    let ends = format!("{} to {}", short(*lower), short(*upper));
    html! {
        span { (name) }
        svg role="img" aria-label=(ends) {
            title { (format!("[{lower:?}, {upper:?}]")) @if let Some(point) = point { " at " (point) } }
            line.grid x2="100%" y1="50%" y2="50%" {}
            @if let Some([from, to]) = *unsafe_ends {
                @let width = (axis.place(to) - axis.place(from)).max(0.0);
                rect x=(axis.percent(from)) width=(format!("{width:.2}%")) height="100%" {}
            }
            line.span x1=(axis.percent(*lower)) x2=(axis.percent(*upper)) y1="50%" y2="50%" {}
            @if let Some(point) = *point { circle cx=(axis.percent(point)) cy="50%" r="5" {} }
        }
        span.ends.number {
            @if let Some(point) = *point { (short(point)) @if !has_scale { span.quiet { " in " (ends) } } }
            @else { span.quiet { (ends) } }
        }
    }
}
