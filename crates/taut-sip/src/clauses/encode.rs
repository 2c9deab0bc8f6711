//! A goal as linear constraints, some of which hold only in one phase of a neuron.

use taut_bounds::rounding::{gamma, round_up};
use taut_bounds::{Ascent, Budget, Goal, Rows, System};
use taut_core::kernel::LANES;
use taut_core::{Activation, Interval};

use super::trail::{Constraint, Literal};
use crate::program::facets;

/// Propagation is too weak for rows longer than this, on average.
const LONGEST_ROW: usize = 16;

/// The steps that tune the bounds from which the phases' ranges follow.
const STEPS: usize = 12;

/// Cells are the system's variables, then the arguments of its neurons.
pub(super) struct Encoding {
    pub cells: Vec<Interval>,
    pub constraints: Vec<Constraint>,
    pub neurons: usize,
}

impl Encoding {
    /// `None` unless `goal` is a puzzle: short rows of ReLUs, of which at least half of those that
    /// can take either phase have most of their range excluded from the middle.
    pub fn new(system: &System, goal: &Goal) -> Option<Self> {
        let rows = system
            .layers()
            .iter()
            .flat_map(|layer| (0..layer.rows.count()).map(|row| layer.rows.terms(row)));
        let is_short = rows.flatten().nth(LONGEST_ROW * system.neurons().len()).is_none();
        let slope = |kind| if let Activation::Relu { slope } = kind { Some(slope) } else { None };
        let slopes: Vec<f64> =
            system.neurons().iter().map(|neuron| slope(neuron.kind)).collect::<Option<_>>()?;
        let phases = (is_short && system.is_finite()).then(|| phase_ranges(system, goal))?;
        let two_sided = phases.iter().filter(|[off, on]| {
            -off.lower.min(0.0) > 1e-6 * on.upper && on.upper > -1e-6 * off.lower
        });
        let (holed, solid): (Vec<[Interval; 2]>, Vec<_>) =
            two_sided.partition(|[off, on]| on.lower - off.upper > 0.5 * (on.upper - off.lower));
        if holed.len() <= solid.len() {
            return None;
        }

        let variables = system.values().len();
        let arguments = system.neurons().iter().map(|neuron| neuron.range);
        let cells = system.values().iter().copied().chain(arguments).collect();
        let mut encoding = Self { cells, constraints: Vec::new(), neurons: slopes.len() };
        goal.rows.clone().for_each(|row| encoding.require_row(system.outputs(), row, 1.0, None));
        for layer in system.layers() {
            for (row, variable) in layer.variables.clone().enumerate() {
                let cell = system.neuron_at(variable).map_or(variable, |neuron| variables + neuron);
                encoding.require_row(&layer.rows, row, 1.0, Some(cell));
                encoding.require_row(&layer.rows, row, -1.0, Some(cell));
            }
        }
        for (index, neuron) in system.neurons().iter().enumerate() {
            let (h, z) = (neuron.variable, variables + index);
            for (sign, slope, offset) in facets(neuron.kind, neuron.range) {
                encoding.require(None, vec![(h, -sign), (z, sign * slope)], -sign * offset);
            }
            for (on, slope) in [(false, slopes[index]), (true, 1.0)] {
                let (guard, range) =
                    (Some(Literal::new(index, on)), phases[index][usize::from(on)]);
                encoding.require(guard, vec![(z, 1.0)], range.upper);
                encoding.require(guard, vec![(z, -1.0)], -range.lower);
                encoding.require(guard, vec![(h, 1.0), (z, -slope)], 0.0);
                encoding.require(guard, vec![(h, -1.0), (z, slope)], 0.0);
            }
        }
        Some(encoding)
    }

    /// Requires `sign * (rows[row] - cell) <= 0`.
    fn require_row(&mut self, rows: &Rows, row: usize, sign: f64, cell: Option<usize>) {
        let terms = rows.terms(row).chain(cell.map(|cell| (cell, -1.0)));
        let terms = terms.map(|(cell, weight)| (cell, sign * weight)).collect();
        self.require(None, terms, rows.radius()[row] - sign * rows.bias()[row]);
    }

    /// Requires `Σ weight * cell <= limit` where `guard` holds. The limit is raised by as much as
    /// its own rounding and all that propagation computes from the terms can err.
    fn require(&mut self, guard: Option<Literal>, terms: Vec<(usize, f64)>, limit: f64) {
        let mass: f64 =
            terms.iter().map(|&(cell, weight)| weight.abs() * self.cells[cell].magnitude()).sum();
        let limit = limit + round_up(2.0 * gamma(terms.len()) * (mass + limit.abs()), terms.len());
        self.constraints.push(Constraint::new(guard, terms, limit));
    }
}

/// For each neuron, the ranges of its argument in the unsafe runs that have it off and on. They come
/// from the bounds on each of the goal's rows, and on their mean.
fn phase_ranges(system: &System, goal: &Goal) -> Vec<[Interval; 2]> {
    let (mut ascent, mut budget) = (Ascent::default(), Budget::default());
    ascent.reset(system);
    ascent.aim(0, goal.rows.clone().map(|row| (row, 1.0 / goal.rows.len() as f64)));
    (1..LANES).zip(goal.rows.clone()).for_each(|(lane, row)| ascent.aim(lane, [(row, 1.0)]));
    let sides =
        |range: Interval| [Interval::new(range.lower, 0.0), Interval::new(0.0, range.upper)];
    let mut phases: Vec<_> = system.neurons().iter().map(|neuron| sides(neuron.range)).collect();
    for step in 0..=STEPS {
        ascent.bound(system, system.outputs());
        for lane in (0..LANES.min(goal.rows.len() + 1)).filter(|_| step % STEPS == 0) {
            ascent.budget(system, lane, &mut budget);
            for (index, phases) in phases.iter_mut().enumerate() {
                *phases = phases.map(|piece| budget.affordable(system, index, piece));
            }
        }
        ascent.improve(system, system.outputs(), &[0.3; LANES], &[0.0; LANES]);
    }
    phases
}
