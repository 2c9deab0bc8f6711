//! Cutting from a box what planes show to be safe.
//!
//! On the whole box the excess is at least `bound + Σ plane[i] * (x[i] - corner[i])`. No term is
//! negative, so an unsafe input keeps each of them at or below `-bound`.

use taut_bounds::{Ascent, System};
use taut_certificate::{Name, Narrowing, Plane};
use taut_core::Interval;

use crate::evidence;

/// The position of a plane, and the multiple of it that cancels an input.
type Cut = (usize, f64);

/// What is left of a system's box for one goal.
#[derive(Clone)]
pub(crate) struct Clipped {
    pub sides: Vec<Interval>,
    /// For a certificate: the planes that have cut, or the one that refutes the goal.
    planes: Vec<Plane>,
    /// For a certificate, by input and end: what has cut deepest.
    deepest: Option<Vec<[Option<Cut>; 2]>>,
}

impl Clipped {
    pub fn new(system: &System, keeps_planes: bool) -> Self {
        let sides = system.sides().to_vec();
        let deepest = keeps_planes.then(|| vec![[None; 2]; sides.len()]);
        Self { sides, planes: Vec::new(), deepest }
    }

    /// Cuts by the plane of `lane`, which has just given `bound`. Returns whether anything is left.
    pub fn clip(&mut self, system: &System, ascent: &Ascent, lane: usize, bound: f64) -> bool {
        if bound > 0.0 {
            if self.deepest.take().is_some() {
                self.planes = vec![evidence::plane(ascent, system, lane)];
            }
            return false;
        }
        let mut has_cut = false;
        for (input, (whole, plane)) in
            system.sides().iter().zip(ascent.sweep().coefficients()).enumerate()
        {
            let (slope, side) = (plane[lane], &mut self.sides[input]);
            if slope.abs() * whole.width() > -bound {
                let reach = (-bound / slope.abs()).next_up();
                let within = side.intersect(match slope > 0.0 {
                    true => Interval::new(whole.lower, (whole.lower + reach).next_up()),
                    false => Interval::new((whole.upper - reach).next_down(), whole.upper),
                });
                if let Some(deepest) = self.deepest.as_mut().filter(|_| within != *side) {
                    deepest[input][usize::from(slope > 0.0)] =
                        Some((self.planes.len(), 1.0 / slope.abs()));
                    has_cut = true;
                }
                *side = within;
            }
        }
        self.planes.extend(has_cut.then(|| evidence::plane(ascent, system, lane)));
        !self.sides.iter().any(|side| side.is_empty())
    }

    /// The planes that it takes to come to these sides.
    pub fn planes(mut self, system: &System) -> Vec<Plane> {
        let Some(deepest) = self.deepest else { return self.planes };
        for (&position, ends) in system.varying().iter().zip(deepest) {
            for (end, (plane, weight)) in (0..2).filter_map(|end| Some((end, ends[end]?))) {
                let (mut weights, layers) = ([0.0; 2], &mut self.planes[plane].narrowings);
                weights[end] = weight;
                layers.resize(1, Vec::new());
                layers[0].push(Narrowing { name: position as Name, weights, slopes: [0.0; 2] });
            }
        }
        self.planes.retain(|plane| !plane.narrowings.is_empty());
        self.planes
    }
}
