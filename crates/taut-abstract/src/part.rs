//! Parts of a case's region, each with an abstraction of its own.
//!
//! The error of sharing near copies grows with the neurons' bounds, and those are far too wide on a
//! large box. With few inputs, halving the box is a refinement that keeps the network small. It also
//! cures bounds that are infinite only because they are loose, as when a divisor's range holds zero.
//! The allowance for a float run's rounding grows with the bounds too.

use std::borrow::Cow;

use taut_bounds::System;
use taut_certificate::{Name, Page};
use taut_core::Region;

use crate::Strategy;

/// The most inputs for which halving pays, and how often a region is halved.
const FEW_INPUTS: usize = 16;
const MOST_HALVINGS: u32 = 4;

/// How often a region is halved to keep a bound away from a pole or from overflow.
const MOST_HALVINGS_ON_OVERFLOW: u32 = 20;

/// How often a region is halved, per input, to make the allowance for rounding smaller.
const MOST_HALVINGS_FOR_ROUNDING: u32 = 12;

/// A box, with what is left to do there.
#[derive(Clone)]
pub(crate) struct Part<'a> {
    pub region: Cow<'a, Region>,
    pub strategy: Strategy,
    /// Whether each disjunct may still hold on the box.
    pub is_open: Vec<bool>,
    pub halvings: u32,
    pub page: Page<'a>,
}

impl Part<'_> {
    /// Whether halving is worth a try. `system` is the network on this part.
    pub fn can_halve(&self, system: &System) -> bool {
        let most = if system.is_finite() { MOST_HALVINGS } else { MOST_HALVINGS_ON_OVERFLOW };
        (1..=FEW_INPUTS).contains(&system.sides().len()) && self.halvings < most
    }

    /// Whether halving may make the allowance for rounding much smaller.
    pub fn can_halve_for_rounding(&self, system: &System) -> bool {
        let inputs = system.sides().len();
        inputs <= FEW_INPUTS && self.halvings < MOST_HALVINGS_FOR_ROUNDING * inputs as u32
    }

    /// Records that `page` proves the open disjuncts, but for those that `stay` open.
    pub fn close(&mut self, page: Page, stay: impl IntoIterator<Item = usize>) {
        let mut is_open = vec![false; self.is_open.len()];
        stay.into_iter().for_each(|disjunct| is_open[disjunct] = true);
        let closed = (0..is_open.len()).filter(|&at| self.is_open[at] && !is_open[at]);
        self.page.delegate(closed.map(|at| at as u32), page);
        self.is_open = is_open;
    }

    /// Two closed halves that cover the part, cut across the input that moves the first layer most.
    pub fn halves(&self, system: &System) -> [Self; 2] {
        let mut reach = vec![0.0; system.sides().len()];
        let rows = system.layers().first().map_or(system.outputs(), |layer| &layer.rows);
        for (variable, weight) in (0..rows.count()).flat_map(|row| rows.terms(row)) {
            reach[variable] += weight.abs() * system.sides()[variable].width();
        }
        let widest = (0..reach.len()).max_by(|&a, &b| reach[a].total_cmp(&reach[b]));
        let input = system.varying()[widest.expect("some input varies")];
        let pages = self.page.split(input as Name, self.region.hull()[input].centre());
        [true, false].map(|is_upper| {
            let mut sides = self.region.hull().to_vec();
            let (middle, side) = (sides[input].centre(), &mut sides[input]);
            *(if is_upper { &mut side.lower } else { &mut side.upper }) = middle;
            let region = Cow::Owned(Region::new(&sides));
            Self {
                region,
                halvings: self.halvings + 1,
                page: pages[usize::from(is_upper)],
                ..self.clone()
            }
        })
    }
}
