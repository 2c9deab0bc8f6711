//! Line plots. Places are percentages and text has a fixed size, so a plot fits any screen.

use maud::{Markup, html};

use crate::axis::{Axis, short};

/// How many colours the style sheet has.
const COLOURS: usize = 6;
/// A line with more points shows no dots.
const MOST_DOTS: usize = 40;

pub(crate) struct Line<'a> {
    /// Empty for the only line of a plot.
    pub name: &'a str,
    pub points: Vec<[f64; 2]>,
}

/// What an axis shows, and how.
#[derive(Clone, Copy)]
pub(crate) enum Scale<'a> {
    /// Evenly, with zero in view.
    Amount(&'a str),
    /// The same, in whole numbers.
    Count(&'a str),
    /// From 0 to 100.
    Percent(&'a str),
    Logarithmic(&'a str),
}

impl<'a> Scale<'a> {
    fn fit(self, values: impl Iterator<Item = f64>) -> (&'a str, Axis, Vec<f64>) {
        let (label, axis, least_step) = match self {
            Self::Amount(label) => (label, Axis::even(values.chain([0.0])), 0.0),
            Self::Count(label) => (label, Axis::even(values.chain([0.0, 1.0])), 1.0),
            Self::Percent(label) => (label, Axis::even([0.0, 100.0].into_iter()), 0.0),
            Self::Logarithmic(label) => (label, Axis::logarithmic(values), 0.0),
        };
        (label, axis, axis.ticks(least_step))
    }
}

pub(crate) fn plot(across: Scale, up: Scale, lines: &[Line]) -> Markup {
    let values =
        |at: usize| lines.iter().flat_map(move |line| line.points.iter().map(move |it| it[at]));
    let ((x_label, x, x_ticks), (y_label, y, y_ticks)) = (across.fit(values(0)), up.fit(values(1)));
    let down = |value: f64| format!("{:.2}%", 100.0 - y.place(value));
    let path = |line: &Line| {
        let place = |&[a, b]: &[f64; 2]| format!("{:.2},{:.2} ", x.place(a), 100.0 - y.place(b));
        let mut places = Vec::from_iter(line.points.iter().map(place));
        places.dedup();
        places.concat()
    };
    let colour = |index: usize| format!("s{}", index % COLOURS);
    html! { figure {
        div.legend {
            @for (index, line) in lines.iter().enumerate().filter(|it| !it.1.name.is_empty()) {
                span { i class=(colour(index)) {} (line.name) }
            }
        }
        div.plot { svg role="img" aria-label={ (y_label) " against " (x_label) } {
            text x="-48" y="-12" { (y_label) }
            text x="50%" y="100%" dy="36" text-anchor="middle" { (x_label) }
            @for &tick in &y_ticks {
                line.grid x2="100%" y1=(down(tick)) y2=(down(tick)) {}
                text x="-7" y=(down(tick)) dy="4" text-anchor="end" { (short(tick)) }
            }
            @for &tick in &x_ticks {
                line.grid y2="100%" x1=(x.percent(tick)) x2=(x.percent(tick)) {}
                text x=(x.percent(tick)) y="100%" dy="18" text-anchor="middle" { (short(tick)) }
            }
            @for (index, line) in lines.iter().enumerate() { g class=(colour(index)) {
                svg viewBox="0 0 100 100" preserveAspectRatio="none" { polyline points=(path(line)) {} }
                @if line.points.len() <= MOST_DOTS {
                    @for &[a, b] in &line.points {
                        circle cx=(x.percent(a)) cy=(down(b)) r="3" { title { (short(a)) ", " (short(b)) } }
                    }
                }
            } }
        } }
    } }
}
