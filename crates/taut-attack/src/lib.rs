//! Counterexample search by projected gradient descent from many starting points.
//!
//! An attack only proposes inputs. Whether one is a witness is decided by replaying it.

mod campaign;
mod tape;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use taut_core::kernel::{LANES, Lanes, lanes, max, min, vectorized};
use taut_core::{Conjunction, Graph, Interval, Search, Variable};

pub use crate::campaign::Campaign;
use crate::tape::Tape;
pub use crate::tape::step_cost;

/// The first and the last step of a descent, as shares of each side of the box.
const FIRST_STEP: f64 = 0.25;
const LAST_STEP: f64 = 0.004;

/// How much of the previous direction a step keeps.
const MOMENTUM: f64 = 0.6;

/// The patience of [`Attack::glance`], in steps.
const GLANCE: f64 = 4.0;

/// Where one batch of descents looks.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// The box to search.
    pub sides: Vec<Interval>,
    /// The disjuncts to aim at, as positions in the query's list. Not empty.
    pub disjuncts: Vec<usize>,
    /// A promising point to start from.
    pub start: Option<Vec<f64>>,
}

/// The nearest miss of a disjunct.
#[derive(Clone, Debug)]
struct Miss {
    excess: f64,
    point: Vec<f64>,
}

/// A search for inputs that reach the unsafe set, which remembers its nearest misses.
pub struct Attack<'a> {
    tape: Tape<'a>,
    disjuncts: &'a [Conjunction],
    misses: Vec<Option<Miss>>,
    random: SmallRng,
}

impl<'a> Attack<'a> {
    /// An attack on `graph` whose random choices follow from `seed`.
    pub fn new(graph: &'a Graph, disjuncts: &'a [Conjunction], seed: u64) -> Self {
        let (misses, random) = (vec![None; disjuncts.len()], SmallRng::seed_from_u64(seed));
        Self { tape: Tape::new(graph), disjuncts, misses, random }
    }

    /// Runs [`LANES`] descents of `steps` steps, and returns the first input that `search` accepts.
    pub fn descend(&mut self, target: &Target, steps: usize, search: &Search) -> Option<Vec<f64>> {
        self.run(target, steps, f64::INFINITY, search)
    }

    /// [`Attack::descend`] for a first look. It gives up as soon as no descent is getting close.
    pub fn glance(&mut self, target: &Target, steps: usize, search: &Search) -> Option<Vec<f64>> {
        self.run(target, steps, GLANCE, search)
    }

    /// Gives up when no descent would arrive within `patience` more steps at its mean pace so far.
    fn run(
        &mut self,
        target: &Target,
        steps: usize,
        patience: f64,
        search: &Search,
    ) -> Option<Vec<f64>> {
        let aims: [usize; LANES] = self.aims(&target.disjuncts);
        let mut points = vec![[0.0; LANES]; target.sides.len()];
        for (lane, &aim) in aims.iter().enumerate() {
            self.start(target, lane, aim, &mut points);
        }
        let mut directions = vec![[0.0; LANES]; points.len()];
        let (mut best, mut started) = ([f64::INFINITY; LANES], [0.0; LANES]);
        // Lanes differ in how boldly they start, and some first wander along a random output.
        let first = lanes(|k| FIRST_STEP * [1.0, 2.0, 0.5, 1.0, 0.1, 1.0, 0.2, 0.05][k / 2]);
        let wander: Vec<Lanes> = (0..self.tape.outputs().len())
            .map(|_| lanes(|_| self.random.random_range(-1.0..1.0)))
            .collect();
        for step in 0..=steps {
            self.tape.forward(&points);
            let mut hit: Option<(f64, usize)> = None;
            for (lane, &aim) in aims.iter().enumerate() {
                let excess = self.pull(lane, aim, &points);
                if excess < best[lane] {
                    best[lane] = excess;
                    if excess <= hit.map_or(0.0, |hit| hit.0) {
                        hit = Some((excess, lane));
                    }
                    if self.misses[aim].as_ref().is_none_or(|miss| excess < miss.excess) {
                        let point = points.iter().map(|values| values[lane]).collect();
                        self.misses[aim] = Some(Miss { excess, point });
                    }
                }
                if lane % 4 == 3 && step < steps / 8 {
                    let seeds = self.tape.seeds().1.iter_mut().zip(&wander);
                    seeds.for_each(|(seed, wander)| seed[lane] = wander[lane]);
                }
            }
            if let Some((_, lane)) = hit {
                let point: Vec<f64> = points.iter().map(|values| values[lane]).collect();
                if (search.accepts)(&point) {
                    return Some(point);
                }
            }
            started = if step == 0 { best } else { started };
            let is_hopeless = |k: usize| best[k] * step as f64 > patience * (started[k] - best[k]);
            if step == steps || (0..LANES).all(is_hopeless) || search.deadline.expired() {
                break;
            }
            let done = step as f64 / steps as f64;
            let length = lanes(|k| first[k] * (LAST_STEP / first[k]).powf(done * done.sqrt()));
            advance(&mut points, &mut directions, self.tape.backward(), &target.sides, &length);
        }
        None
    }

    /// A disjunct for each lane: untried ones first, then mostly those missed most narrowly.
    fn aims(&mut self, open: &[usize]) -> [usize; LANES] {
        let excess =
            |aim: usize| self.misses[aim].as_ref().map_or(f64::NEG_INFINITY, |miss| miss.excess);
        let mut ranked = open.to_vec();
        ranked.sort_by(|&a, &b| excess(a).total_cmp(&excess(b)));
        let untried = ranked.iter().take_while(|&&aim| self.misses[aim].is_none()).count();
        std::array::from_fn(|lane| match untried {
            0 => ranked[(self.random.random::<f64>().powi(4) * ranked.len() as f64) as usize],
            _ => ranked[lane % ranked.len()],
        })
    }

    /// Draws the starting point of `lane`. Violations tend to lie on faces and edges of the box.
    fn start(&mut self, target: &Target, lane: usize, aim: usize, points: &mut [Lanes]) {
        let known = match lane {
            0..2 => target.start.as_ref(),
            2..6 => self.misses[aim].as_ref().map(|miss| &miss.point),
            _ => None,
        };
        let redrawn = if lane == 0 { 0.0 } else { self.random.random_range(0.05..0.5) };
        let on_faces: f64 = self.random.random();
        for (index, (point, side)) in points.iter_mut().zip(&target.sides).enumerate() {
            let [keep, face, place] =
                self.random.random::<[u16; 3]>().map(|bits| f64::from(bits) / 65536.0);
            point[lane] = side.clamp(match known {
                Some(known) if keep >= redrawn => known[index],
                None if lane == 0 => side.centre(),
                _ if face < on_faces => [side.lower, side.upper][usize::from(place < 0.5)],
                _ => side.lower + place * side.width(),
            });
        }
    }

    /// Seeds the gradient of `lane` with the inequalities of disjunct `aim` that fail, or with the
    /// tightest if none does, and returns the largest excess.
    fn pull(&mut self, lane: usize, aim: usize, points: &[Lanes]) -> f64 {
        let atoms = &self.disjuncts[aim];
        let excess = |tape: &Tape, at: usize| {
            let value = |variable: &Variable| variable.pick(points, tape.outputs())[lane];
            let terms = atoms[at].terms.iter().map(|(variable, c)| c.nearest() * value(variable));
            terms.sum::<f64>() - atoms[at].bound.nearest()
        };
        let largest =
            (0..atoms.len()).map(|at| excess(&self.tape, at)).fold(f64::NEG_INFINITY, f64::max);
        for (at, atom) in atoms.iter().enumerate() {
            if excess(&self.tape, at) >= largest.min(0.0) {
                let (inputs, outputs) = self.tape.seeds();
                for (variable, coefficient) in &atom.terms {
                    match *variable {
                        Variable::Input(index) => inputs[index][lane] += coefficient.nearest(),
                        Variable::Output(index) => outputs[index][lane] += coefficient.nearest(),
                    }
                }
            }
        }
        largest
    }
}

/// Moves each point against the sign of its smoothed gradient, and back into the box.
fn advance(
    points: &mut [Lanes],
    directions: &mut [Lanes],
    gradients: &[Lanes],
    sides: &[Interval],
    length: &Lanes,
) {
    vectorized(
        #[inline(always)]
        || {
            for (((point, direction), gradient), side) in
                points.iter_mut().zip(directions).zip(gradients).zip(sides)
            {
                *direction = lanes(|k| MOMENTUM * direction[k] + gradient[k]);
                *point = lanes(|k| {
                    let sign = f64::from(direction[k] > 0.0) - f64::from(direction[k] < 0.0);
                    min(max(point[k] - sign * length[k] * side.width(), side.lower), side.upper)
                });
            }
        },
    );
}
