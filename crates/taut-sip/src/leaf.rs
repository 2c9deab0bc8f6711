//! Deciding a domain by linear programming, where gradient steps would only come close.
//!
//! The program minimises the largest excess over the relaxation of the domain. Its point is a
//! candidate, and its multipliers refute the domain only if a sweep confirms their bound.

use std::sync::Arc;

use taut_bounds::relaxation::Shape;
use taut_bounds::{Choice, Goal, Image, Policy, Split, Sweep, System};
use taut_core::kernel::{LANES, Lanes};
use taut_core::{Activation, Answer, Interval, Matrix};

use crate::branch::halves;
use crate::problem::{Problem, pass_cost};
use crate::simplex::{Simplex, Status};

/// Constraints are loosened by this share of their size, so that a contradiction among them is
/// wide enough to survive the sweep's rounding.
const LOOSENESS: f64 = 1e-10;

const TOO_CLOSE: &str = "the property holds or fails by less than the rounding error";
const EXACT_ONLY: &str = "violated in exact arithmetic only";
const STALLED: &str = "a linear program could not be solved accurately";

/// What the linear program found out about a domain.
pub(crate) enum Leaf {
    Refuted,
    /// Splitting this neuron of the system would tighten the program most.
    Open(usize),
    /// No split can help, for this reason.
    Undecided(&'static str),
}

/// Decides a domain by linear programs alone, splitting as many neurons as that takes.
pub(crate) fn exhaust(
    problem: &Problem,
    system: &System,
    goal: &Goal,
    splits: &[Split],
    spent: &mut u64,
) -> Result<Leaf, Answer> {
    let (mut open, mut outcome) = (vec![splits.to_vec()], Leaf::Refuted);
    while let Some(splits) = open.pop() {
        match decide(problem, system, goal, &splits, spent)? {
            Leaf::Refuted => {}
            Leaf::Open(neuron) => {
                let whole = Split { neuron, range: system.neurons()[neuron].range, beta: 0.0 };
                let (own, others): (Vec<Split>, Vec<_>) =
                    splits.iter().partition(|split| split.neuron == neuron);
                let halves = halves(system, own.first().copied().unwrap_or(whole));
                open.extend(halves.map(|half| [&others[..], &[half]].concat()));
            }
            undecided @ Leaf::Undecided(_) => outcome = undecided,
        }
    }
    Ok(outcome)
}

/// Solves the linear program of `goal` on the runs of `system` that obey `splits`.
pub(crate) fn decide(
    problem: &Problem,
    system: &System,
    goal: &Goal,
    splits: &[Split],
    spent: &mut u64,
) -> Result<Leaf, Answer> {
    let (flat, origins) = flatten(system, goal, splits);
    if !flat.is_finite() {
        return Ok(Leaf::Undecided(crate::problem::OVERFLOW));
    }
    let mut program = Program::new(&flat, goal.rows.len());
    let (status, refuted) = program.solve(problem);
    *spent += 10 * pass_cost(system) + 4 * pass_cost(&flat) + program.simplex.work / 2;
    if refuted {
        return Ok(Leaf::Refuted);
    }
    if problem.search.deadline.expired() {
        return Err(Answer::Stopped);
    }
    let point = program.point();
    if status == Status::Optimal {
        problem.offer(flat.input(point.iter().copied()))?;
    }
    let slack = |(index, neuron): (usize, &taut_bounds::Neuron)| {
        neuron.kind.cut(neuron.range)?;
        let (layer, row) = flat.row_of(index);
        let z = layer.rows.row(row).dot(&point[layer.rows.columns()]) + layer.rows.bias()[row];
        let slack = (point[neuron.variable] - neuron.kind.apply(z)).abs();
        Some((slack / flat.magnitudes()[neuron.variable], origins[index]))
    };
    let loosest =
        flat.neurons().iter().enumerate().filter_map(slack).max_by(|a, b| a.0.total_cmp(&b.0));
    let is_close = status != Status::Stalled && program.optimum() > -100.0 * LOOSENESS;
    Ok(match loosest {
        // An exact run that just touches the unsafe set is in some part of every split.
        Some((slack, _)) if is_close && slack < 100.0 * LOOSENESS => Leaf::Undecided(TOO_CLOSE),
        Some((_, neuron)) => Leaf::Open(neuron),
        None if is_close => Leaf::Undecided(TOO_CLOSE),
        None if status == Status::Stalled => Leaf::Undecided(STALLED),
        None => Leaf::Undecided(EXACT_ONLY),
    })
}

/// The domain with all stable neurons folded, and the old position of each neuron that is left.
/// Its outputs are the goal's, then one for each end that a split has moved: all are at most zero
/// on an unsafe run in the domain.
fn flatten(system: &System, goal: &Goal, splits: &[Split]) -> (System, Vec<usize>) {
    let mut image = Image::from(system.outputs().clone());
    let mut rows: Vec<(usize, f64, f64)> = goal.rows.clone().map(|row| (row, 1.0, 0.0)).collect();
    let mut narrowed = system.clone();
    for split in splits {
        let ((layer, row), whole) =
            (system.row_of(split.neuron), system.neurons()[split.neuron].range);
        if split.range.lower > whole.lower {
            rows.push((image.count(), -1.0, split.range.lower));
        }
        if split.range.upper < whole.upper {
            rows.push((image.count(), 1.0, -split.range.upper));
        }
        image.append(&layer.rows.select(&[row]).into());
        narrowed.tighten(split.neuron, split.range);
    }
    let matrix =
        Arc::new(Matrix::from_rows(image.count(), rows.iter().map(|row| [(row.0, row.1)])));
    let bias: Vec<f64> = rows.iter().map(|row| row.2).collect();
    narrowed.set_outputs(image.apply(system, &matrix, 0, &bias, &vec![0.0; bias.len()]));
    let mut is_left = vec![false; system.sides().len()];
    let flat = narrowed.rebuild(system.sides(), |flat, _, layer, image| {
        let stays = |row| layer.stable(row).is_none() && layer.constant(row).is_none();
        is_left.extend((0..layer.kinds.len()).map(stays));
        flat.add_layer(&layer, |_| true, image);
        Some(())
    });
    let neurons = narrowed.neurons().iter().enumerate();
    let origins = neurons.filter(|(_, neuron)| is_left[neuron.variable]);
    (flat.expect("every layer was added"), origins.map(|(index, _)| index).collect())
}

/// The inequality `sign * (variable - slope * row) >= sign * offset`, or for an output
/// `row <= margin`.
#[derive(Clone, Copy)]
enum Constraint {
    Facet { layer: usize, row: usize, sign: f64, slope: f64, offset: f64 },
    Output(usize),
}

/// The linear program of a flat system. Its columns are the variables scaled to `[0, 1]`, then the
/// margin; rows join it once they are violated.
struct Program<'a> {
    system: &'a System,
    /// The number of outputs that the margin bounds. The others are plain constraints.
    atoms: usize,
    simplex: Simplex,
    waiting: Vec<(Constraint, Vec<f64>, f64, f64)>,
    /// The constraints in the simplex, each with the factor that scaled it.
    added: Vec<(Constraint, f64)>,
}

impl<'a> Program<'a> {
    fn new(system: &'a System, atoms: usize) -> Self {
        let margin = system.values().len();
        let mut ranges = vec![Interval::new(0.0, 1.0); margin];
        ranges.push(Interval::new(-2.0, 2.0));
        let mut program = Self {
            system,
            atoms,
            simplex: Simplex::new(ranges, margin),
            waiting: Vec::new(),
            added: Vec::new(),
        };
        (0..system.outputs().count()).for_each(|row| program.require(Constraint::Output(row)));
        for (layer, own) in system.layers().iter().enumerate() {
            let pending = system.pending(own);
            for (row, (&kind, &range)) in pending.kinds.iter().zip(&pending.ranges).enumerate() {
                for (sign, slope, offset) in facets(kind, range) {
                    program.require(Constraint::Facet { layer, row, sign, slope, offset });
                }
            }
        }
        program
    }

    /// Scales `constraint` to the form `row * columns + constant >= 0` and sets it waiting.
    fn require(&mut self, constraint: Constraint) {
        let values = self.system.values();
        let mut dense = vec![0.0; values.len() + 1];
        let (rows, row, factor, mut constant) = match constraint {
            Constraint::Output(row) => (self.system.outputs(), row, -1.0, 0.0),
            Constraint::Facet { layer, row, sign, slope, offset } => {
                let layer = &self.system.layers()[layer];
                dense[layer.variables.start + row] = sign;
                (&layer.rows, row, -sign * slope, -sign * offset)
            }
        };
        rows.row(row).add_to(factor, &mut dense[rows.columns()]);
        constant += factor * rows.bias()[row] + factor.abs() * rows.radius()[row];
        for (weight, value) in dense.iter_mut().zip(values) {
            constant += *weight * value.lower;
            *weight *= value.width();
        }
        let size = dense
            .iter()
            .map(|weight| weight.abs())
            .sum::<f64>()
            .max(constant.abs())
            .max(f64::MIN_POSITIVE);
        dense.iter_mut().for_each(|weight| *weight /= size);
        if matches!(constraint, Constraint::Output(row) if row < self.atoms) {
            dense[values.len()] = 1.0;
        } else {
            constant += LOOSENESS * (size + factor.abs() * rows.mass()[row]);
        }
        self.waiting.push((constraint, dense, constant / size, 1.0 / size));
    }

    /// Returns the simplex's last status, and whether the domain is refuted.
    fn solve(&mut self, problem: &Problem) -> (Status, bool) {
        let mut cutoff = 1e-6;
        loop {
            let status = self.simplex.solve(cutoff, problem.search.deadline);
            if status == Status::Exceeds && cutoff.is_finite() {
                if self.refutes() {
                    return (status, true);
                }
                cutoff = f64::INFINITY;
            } else if status != Status::Optimal || !self.add_violated() {
                return (status, self.refutes());
            }
        }
    }

    fn add_violated(&mut self) -> bool {
        let (point, before) = (self.simplex.point().to_vec(), self.added.len());
        let is_violated = |(_, row, constant, _): &mut (Constraint, Vec<f64>, f64, f64)| {
            taut_core::kernel::sum_pairs(row, &point, |a, x| a * x) + *constant < 0.0
        };
        self.simplex.work += (self.waiting.len() * point.len()) as u64;
        for (constraint, row, constant, scale) in self.waiting.extract_if(.., is_violated) {
            self.simplex.add_row(&row, constant);
            self.added.push((constraint, scale));
        }
        self.added.len() > before
    }

    /// Whether the simplex's multipliers give a positive bound in a sound sweep.
    fn refutes(&self) -> bool {
        let mut mix = vec![[0.0; LANES]; self.system.outputs().count()];
        let mut given = Given { system: self.system, mu: vec![0.0; self.system.values().len()] };
        for (&(constraint, scale), multiplier) in self.added.iter().zip(self.simplex.multipliers())
        {
            match constraint {
                Constraint::Output(row) => mix[row][0] = multiplier * scale,
                Constraint::Facet { layer, row, sign, slope, .. } => {
                    given.mu[self.system.layers()[layer].variables.start + row] +=
                        multiplier * scale * sign * slope;
                }
            }
        }
        Sweep::default().run(self.system, self.system.outputs(), 0, &mix, &mut given)[0] > 0.0
    }

    /// The largest scaled excess at the program's point.
    fn optimum(&self) -> f64 {
        self.simplex.point()[self.system.values().len()]
    }

    fn point(&self) -> Vec<f64> {
        let scaled = self.simplex.point().iter().zip(self.system.values());
        scaled
            .map(
                |(&x, value)| {
                    if x >= 1.0 {
                        value.upper
                    } else {
                        value.clamp(value.lower + x * value.width())
                    }
                },
            )
            .collect()
    }
}

/// The lines `(sign, slope, offset)` with `sign * (h - slope * z) >= sign * offset` on `range`.
pub(crate) fn facets(kind: Activation, range: Interval) -> Vec<(f64, f64, f64)> {
    let facet = |sign: f64, knob: f64| {
        let slope = kind.line(sign > 0.0, range, knob).slope;
        (sign, slope, sign * kind.least(sign, sign * slope, range))
    };
    let knobs: &[f64] = if matches!(kind, Activation::Relu { .. }) {
        &[0.0, 1.0]
    } else {
        &[0.0, 0.25, 0.5, 0.75, 1.0]
    };
    let mut facets = Vec::from_iter(
        [1.0, -1.0]
            .into_iter()
            .flat_map(|sign| knobs.iter().map(move |&knob| (sign, knob)))
            .map(|(sign, knob)| facet(sign, knob)),
    );
    facets.dedup();
    facets
}

/// The multipliers of a linear program, by variable, in lane 0.
struct Given<'a> {
    system: &'a System,
    mu: Vec<f64>,
}

impl Policy for Given<'_> {
    fn choose(&mut self, _: impl Shape, index: usize, range: Interval, _: &Lanes) -> Choice {
        let mut mu = [0.0; LANES];
        mu[0] = self.mu[self.system.neurons()[index].variable];
        Choice::Own { mu, lower: [range.lower; LANES], upper: [range.upper; LANES] }
    }
}
