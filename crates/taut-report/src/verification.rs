//! The report on one query.

use maud::{Markup, html};

use crate::axis::{duration, short};
use crate::page::{Fact, Verdict, banner, count, facts, frame, number, section, table};
use crate::picture::Perturbation;
use crate::plot::{Line, Scale, plot};
use crate::ranges::Ranges;

/// How one query was decided. What is empty is left out of the page.
#[derive(Clone, Debug, Default)]
pub struct Verification {
    /// The query's name.
    pub title: String,
    /// The answer.
    pub verdict: Verdict,
    /// The models, the time and so on.
    pub facts: Vec<Fact>,
    /// The counterexample's inputs that are images.
    pub pictures: Vec<Perturbation>,
    /// Its other inputs, within their bounds.
    pub inputs: Ranges,
    /// The left sides of the inequalities that make up the unsafe set.
    pub conditions: Ranges,
    /// The outputs.
    pub outputs: Ranges,
    /// Why there are no ranges, if there are none.
    pub omission: Option<String>,
    /// The neurons of the whole network.
    pub neurons: usize,
    /// The abstractions that were tried on the hardest box.
    pub rounds: Vec<Round>,
}

/// One abstraction.
#[derive(Clone, Copy, Debug)]
pub struct Round {
    /// The non-linear neurons that it kept.
    pub neurons: usize,
    /// The least bound on the distance from the unsafe set, before any search.
    pub bound: f64,
    /// The time that it took.
    pub seconds: f64,
}

impl Verification {
    /// The whole page.
    pub fn page(&self) -> String {
        let body = html! {
            (banner(&self.verdict))
            (facts(&self.facts))
            div.columns {
                @if !self.pictures.is_empty() || !self.inputs.shown.is_empty() {
                    (section("Counterexample", "An allowed input that reaches the unsafe set.", html! { div {
                        @for picture in &self.pictures { (picture.draw()) }
                        @if !self.inputs.shown.is_empty() { (self.inputs.draw(false)) }
                    } }))
                }
                @if !self.conditions.shown.is_empty() {
                    (section(
                        "The unsafe set",
                        "Each inequality, with bounds on its left side before any search. Where a \
                         bar stays out of the red, no input meets it.",
                        self.conditions.draw(self.conditions.share_a_threshold()),
                    ))
                }
                @if !self.outputs.shown.is_empty() {
                    (section(
                        "Outputs",
                        "Bounds over all allowed inputs, before any search. The true ranges lie \
                         within them and may be much narrower.",
                        self.outputs.draw(true),
                    ))
                }
                @if !self.rounds.is_empty() {
                    (section(
                        "Refinement",
                        "The abstractions tried on the hardest box. A proof needs the bound above \
                         zero; the search has to make up what it lacks.",
                        self.refinement(),
                    ))
                }
            }
            @if let Some(omission) = &self.omission { p.quiet { "No ranges: " (omission) "." } }
        };
        frame("verify", &self.title, body)
    }

    fn refinement(&self) -> Markup {
        let line = |name, value: &dyn Fn(&Round) -> f64| {
            let points = self.rounds.iter().enumerate().map(|(at, it)| [at as f64, value(it)]);
            Line { name, points: points.filter(|point| point[1].is_finite()).collect() }
        };
        let sizes = [
            line("kept", &|it| it.neurons as f64),
            line("whole network", &|_| self.neurons as f64),
        ];
        let bounds = [line("least bound", &|it| it.bound)];
        let rows = html! { @for (index, round) in self.rounds.iter().enumerate() { tr {
            (count(index))
            (number(round.neurons as f64, format!("{} of {}", round.neurons, self.neurons)))
            (number(round.bound, short(round.bound)))
            (number(round.seconds, duration(round.seconds)))
        } } };
        html! { div {
            @if self.rounds.len() > 1 {
                (plot(Scale::Count("refinements"), Scale::Count("neurons"), &sizes))
                (plot(Scale::Count("refinements"), Scale::Amount("bound"), &bounds))
            }
            (table(&["Refinements", "Neurons", "Bound", "Time"], 0, rows))
        } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn several_rounds_are_plotted_and_one_is_only_listed() {
        let page = |bounds: &[f64]| {
            let round = |&bound| Round { neurons: 7, bound, seconds: 0.5 };
            Verification {
                neurons: 9,
                rounds: bounds.iter().map(round).collect(),
                ..Default::default()
            }
            .page()
        };
        let (one, several) = (page(&[-2.0]), page(&[f64::NEG_INFINITY, -2.0, 2.0]));
        assert!(one.contains("7 of 9") && !one.contains("<polyline"));
        assert!(
            several.contains(r#"points="50.00,100.00 100.00,0.00 ""#) && several.contains("−∞")
        );
    }
}
