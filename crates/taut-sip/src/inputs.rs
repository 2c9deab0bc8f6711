//! Branch and bound over the inputs.
//!
//! Each box inherits its parent's system, bounds it again and folds what has become stable, so the
//! network shrinks as the boxes do.

use std::sync::Arc;

use taut_attack::Target;
use taut_bounds::{Ascent, Goal, Propagation, Propagator, System};
use taut_certificate::{Name, Page, Step};
use taut_core::kernel::{LANES, Lanes, lanes};
use taut_core::{Answer, Interval};

use crate::bisect::choose_input;
use crate::clip::Clipped;
use crate::frontier::{Domain, Frontier, Yield};
use crate::leaf::{self, Leaf};
use crate::problem::{Problem, pass_cost};
use crate::schedule::Engine;

/// The memory of the boxes that wait in order of their bound.
const CAPACITY: usize = 24 << 20;

/// The gradient steps on each box, the length of the first, and the share of it that the next keeps.
const STEPS: usize = 3;
const RATE: f64 = 0.5;
const DECAY: f64 = 0.7;

/// A box with at most this many neurons, or this deep, goes to the linear program as well.
const LEAF_NEURONS: usize = 1;
const LEAF_DEPTH_PER_INPUT: usize = 24;

struct Cell<'a> {
    /// The system of the box that this one was cut from.
    parent: Arc<System>,
    sides: Vec<Interval>,
    open: Vec<Aim>,
    depth: u32,
    page: Page<'a>,
}

/// A goal that is open in a box, with the best mix of its rows and that mix's bound.
#[derive(Clone)]
struct Aim {
    goal: usize,
    mix: Vec<(usize, f64)>,
    bound: f64,
}

impl Domain for Cell<'_> {
    fn bound(&self) -> f64 {
        self.open.iter().map(|aim| aim.bound).fold(0.0, f64::min)
    }

    fn depth(&self) -> u32 {
        self.depth
    }

    fn bytes(&self) -> usize {
        8 * self.parent.cost() + 100 * (self.parent.values().len() + self.open.len())
    }
}

#[derive(Default)]
struct Memory<'a> {
    ascent: Ascent,
    propagator: Option<Propagator<'a>>,
    variables: Vec<Lanes>,
}

pub(crate) struct InputSearch<'a> {
    problem: &'a Problem<'a>,
    root: Page<'a>,
    frontier: Frontier<Cell<'a>, Memory<'a>>,
}

impl<'a> InputSearch<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let aim =
            |(goal, open): (usize, &Goal)| Aim { goal, mix: open.first_mix(), bound: open.bound };
        let root = Cell {
            parent: Arc::clone(&problem.system),
            sides: problem.system.sides().to_vec(),
            open: problem.open.iter().enumerate().map(aim).collect(),
            depth: 0,
            page: problem.trail.page.fresh(),
        };
        Self {
            problem,
            root: root.page,
            frontier: Frontier::new(
                Yield { open: vec![root], ..Yield::default() },
                problem.search.memory.min(CAPACITY),
            ),
        }
    }
}

impl Engine for InputSearch<'_> {
    fn advance(&mut self, budget: u64) -> Result<u64, Answer> {
        let problem = self.problem;
        let result = self.frontier.explore(problem.search, budget, 1, |memory, cells, result| {
            cells.into_iter().try_for_each(|cell| visit(problem, memory, cell, result))
        });
        if let Err(Answer::Proved(_)) = result {
            problem.conclude(self.root);
        }
        result
    }

    fn gap(&self) -> Option<f64> {
        Some(self.frontier.mean(|cell| cell.open.iter().map(|aim| -aim.bound).sum()))
    }

    fn suspect(&self) -> Option<Target> {
        self.frontier.worst(|cell| Target {
            sides: cell.parent.region(),
            disjuncts: cell.open.iter().map(|aim| self.problem.open[aim.goal].disjunct).collect(),
            start: None,
        })
    }
}

/// Bounds one box, and cuts what remains of it in two.
fn visit<'a>(
    problem: &Problem,
    memory: &mut Memory<'a>,
    mut cell: Cell<'a>,
    result: &mut Yield<Cell<'a>>,
) -> Result<(), Answer> {
    problem.search.counts.add_domains(1);
    let system = if cell.depth == 0 {
        cell.parent
    } else {
        let sweeps = if cell.parent.is_thin() { 20 } else { cell.parent.neurons().len() / 24 };
        result.spent += pass_cost(&cell.parent) * (5 + sweeps as u64);
        let new = || Propagator::new(Propagation::Symbolic, problem.search.deadline).sequential();
        let propagator = memory.propagator.get_or_insert_with(new);
        propagator.continue_on(cell.page);
        match cell.parent.folded(&cell.sides, Some(propagator)) {
            Some(system) => Arc::new(system),
            None => return Ok(()),
        }
    };
    let (mut remaining, mut weights) = (None, vec![0.0; system.neurons().len()]);
    let mut arguments = Vec::new();
    for aims in cell.open.chunks_mut(LANES) {
        result.spent += pass_cost(&system) * (2 * STEPS as u64 + 3);
        let boxes = bound(problem, &system, &mut memory.ascent, aims, &mut weights)?;
        for (aim, clipped) in aims.iter().zip(boxes) {
            if aim.bound <= 0.0 {
                let hull: &mut Vec<Interval> =
                    remaining.get_or_insert_with(|| clipped.sides.clone());
                hull.iter_mut()
                    .zip(&clipped.sides)
                    .for_each(|(hull, side)| *hull = hull.hull(*side));
            }
            if cell.page.is_kept() {
                arguments
                    .push(problem.trail.argument(&problem.open[aim.goal], clipped.planes(&system)));
            }
        }
    }
    cell.page.write(|| Step::Assume(arguments));
    cell.open.retain(|aim| aim.bound <= 0.0);
    let Some(sides) = remaining else { return Ok(()) };

    let choice = choose_input(&system, &sides, &weights, &mut memory.variables);
    let is_deep = cell.depth as usize > LEAF_DEPTH_PER_INPUT * sides.len();
    if system.neurons().len() <= LEAF_NEURONS || is_deep || choice.is_none() {
        let mut open = Vec::new();
        for aim in cell.open {
            let goal = &problem.open[aim.goal];
            let outcome = match is_deep || choice.is_none() {
                true => leaf::exhaust(problem, &system, goal, (cell.page, &[]), &mut result.spent)?,
                false => leaf::decide(problem, &system, goal, (cell.page, &[]), &mut result.spent)?,
            };
            match outcome {
                Leaf::Refuted => {}
                Leaf::Undecided(reason) => result.undecided = Some(reason),
                Leaf::Open(_) => open.push(aim),
            }
        }
        cell.open = open;
    }
    if let Some(input) = choice.filter(|_| !cell.open.is_empty()) {
        let Interval { lower, upper } = sides[input];
        let middle = sides[input].centre();
        let halves = [Interval::new(lower, middle), Interval::new(middle, upper)];
        for (half, page) in
            halves.into_iter().zip(cell.page.split(system.varying()[input] as Name, middle))
        {
            let (parent, mut sides) = (Arc::clone(&system), sides.clone());
            sides[input] = half;
            result.open.push(Cell {
                parent,
                sides,
                open: cell.open.clone(),
                depth: cell.depth + 1,
                page,
            });
        }
    }
    Ok(())
}

/// Improves the bounds of up to [`LANES`] aims; a refuted one ends with a positive bound. Returns the
/// part of the box that each could not exclude, and adds each neuron's absolute coefficient in the
/// bounds of the open ones to `weights`.
fn bound(
    problem: &Problem,
    system: &System,
    ascent: &mut Ascent,
    aims: &mut [Aim],
    weights: &mut [f64],
) -> Result<Vec<Clipped>, Answer> {
    // Spare lanes try other mixes and step lengths for the same aims.
    let count = aims.len();
    ascent.reset(system);
    ascent.fix_slow_lines(system);
    for lane in 0..LANES {
        ascent.aim(lane, varied(&aims[lane % count].mix, lane / count));
    }
    let rate = lanes(|k| RATE * [1.0, 0.6, 1.5, 0.3, 2.0][k / count % 5]);
    let mut boxes = vec![Clipped::new(system, problem.trail.page.is_kept()); count];
    aims.iter_mut().for_each(|aim| aim.bound = f64::NEG_INFINITY);
    let mut bounds = [0.0; LANES];
    for step in 0..=STEPS {
        if step > 0 {
            ascent.improve(
                system,
                system.outputs(),
                &lanes(|k| rate[k] * DECAY.powi(step as i32 - 1)),
                &rate,
            );
        }
        bounds = ascent.bound(system, system.outputs());
        for (lane, &bound) in bounds.iter().enumerate() {
            let aim = &mut aims[lane % count];
            if aim.bound > 0.0 {
                continue;
            }
            if bound > aim.bound {
                aim.bound = bound;
                aim.mix.copy_from_slice(ascent.mix(lane));
            }
            if !boxes[lane % count].clip(system, ascent, lane, bound) {
                aim.bound = f64::INFINITY;
            }
        }
        if aims.iter().all(|aim| aim.bound > 0.0) {
            return Ok(boxes);
        }
    }
    let goal = |lane: usize| {
        Some(&aims[lane % count]).filter(|aim| aim.bound <= 0.0).map(|aim| &problem.open[aim.goal])
    };
    problem.probe(ascent, system, &std::array::from_fn(goal), false)?;
    for first in (0..count).filter(|&at| aims[at].bound <= 0.0) {
        let best = (first..LANES).step_by(count).max_by(|&a, &b| bounds[a].total_cmp(&bounds[b]));
        let lane = best.unwrap_or(first);
        for (index, weight) in weights.iter_mut().enumerate() {
            *weight += ascent.lambda(lane, index).abs();
        }
    }
    Ok(boxes)
}

/// `mix` itself, then each of its rows alone, then with more and more slightly favoured rows.
fn varied(mix: &[(usize, f64)], variant: usize) -> impl Iterator<Item = (usize, f64)> {
    let (favourite, round) = (variant % mix.len(), variant.div_ceil(mix.len()));
    let weight = move |at: usize| match (round, at == favourite) {
        (1, is_favourite) => f64::from(is_favourite),
        (2.., true) if mix[at].1 == 0.0 => 0.5f64.powi(2 * round as i32 - 3),
        (2.., true) => mix[at].1 * (1.0 + 0.5f64.powi(round as i32 - 3)),
        _ => mix[at].1,
    };
    let total: f64 = (0..mix.len()).map(weight).sum();
    mix.iter().enumerate().map(move |(at, &(row, _))| (row, weight(at) / total))
}
