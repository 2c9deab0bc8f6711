//! The relaxation of a system as a linear program, and the sound check of its multipliers.

use taut_bounds::relaxation::Shape;
use taut_bounds::{Choice, Policy, Sweep, System};
use taut_core::kernel::{LANES, Lanes};
use taut_core::{Activation, Deadline, Interval};

use crate::simplex::{Simplex, Status};

/// Constraints are loosened by this share of their size, so that a contradiction among them is
/// wide enough to survive the sweep's rounding.
pub(crate) const LOOSENESS: f64 = 1e-10;

/// The column of a linear variable. A sweep passes through those and cannot use their ranges, so
/// the program must not either.
const FREE: Interval = Interval::new(-1e3, 1e3);

/// The inequality `sign * (variable - slope * row) >= sign * offset`, or for an output
/// `row <= margin`.
#[derive(Clone, Copy)]
enum Constraint {
    Facet { layer: usize, row: usize, sign: f64, slope: f64, offset: f64 },
    Output(usize),
}

/// The multipliers that refute a program.
pub(crate) struct Dual {
    /// By output.
    pub mix: Vec<f64>,
    /// By variable.
    pub mu: Vec<f64>,
}

/// The linear program of a flat system. Its columns are the variables scaled to `[0, 1]`, then the
/// margin; rows join it once they are violated.
pub(crate) struct Program<'a> {
    system: &'a System,
    /// The number of outputs that the margin bounds. The others are plain constraints.
    atoms: usize,
    simplex: Simplex,
    waiting: Vec<(Constraint, Vec<f64>, f64, f64)>,
    /// The constraints in the simplex, each with the factor that scaled it.
    added: Vec<(Constraint, f64)>,
}

impl<'a> Program<'a> {
    pub fn new(system: &'a System, atoms: usize) -> Self {
        let margin = system.values().len();
        let is_linear =
            |variable| variable >= system.sides().len() && system.neuron_at(variable).is_none();
        let range = |variable| if is_linear(variable) { FREE } else { Interval::new(0.0, 1.0) };
        let mut ranges = Vec::from_iter((0..margin).map(range));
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

    /// Returns the simplex's last status, and what refutes the domain if anything does.
    pub fn solve(&mut self, deadline: &Deadline) -> (Status, Option<Dual>) {
        let mut cutoff = 1e-6;
        loop {
            let status = self.simplex.solve(cutoff, deadline);
            if status == Status::Exceeds && cutoff.is_finite() {
                if let Some(dual) = self.refutation() {
                    return (status, Some(dual));
                }
                cutoff = f64::INFINITY;
            } else if status != Status::Optimal || !self.add_violated() {
                return (status, self.refutation());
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

    /// The simplex's multipliers, if they give a positive bound in a sound sweep.
    fn refutation(&self) -> Option<Dual> {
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
        let bounds = Sweep::default().run(self.system, self.system.outputs(), 0, &mix, &mut given);
        (bounds[0] > 0.0).then(|| Dual { mix: mix.iter().map(|it| it[0]).collect(), mu: given.mu })
    }

    /// About the processor cycles spent.
    pub fn work(&self) -> u64 {
        self.simplex.work / 2
    }

    /// The largest scaled excess at the program's point.
    pub fn optimum(&self) -> f64 {
        self.simplex.point()[self.system.values().len()]
    }

    /// The value of each variable at the program's point.
    pub fn point(&self) -> Vec<f64> {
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
