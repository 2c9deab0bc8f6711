//! Finding rows that are proportional, or nearly so.

use taut_bounds::Rows;
use taut_bounds::rounding::{gamma, round_up};
use taut_core::kernel::vectorized;
use taut_core::{Activation, Interval};

/// How far, as a share of its mass, a row may be from a multiple of another and count as its copy.
const NEAR: f64 = 1e-3;

/// How far the sketches of such rows may be apart, and how many earlier ones a row is tried against.
const SKETCH_TOLERANCE: f64 = 4.0 * NEAR;
const MOST_TRIED: usize = 32;

/// A neuron whose argument is `factor` times that of `leader`, to within `residual`.
#[derive(Clone, Copy)]
pub(crate) struct Copycat {
    pub leader: usize,
    pub factor: f64,
    pub residual: f64,
    /// The residual as a share of the row's mass.
    pub share: f64,
}

impl Copycat {
    fn of_itself(leader: usize) -> Self {
        Self { leader, factor: 1.0, residual: 0.0, share: 0.0 }
    }
}

/// The slope of `kind`, if its neurons can be shared.
pub(crate) fn slope_of(kind: Activation) -> Option<f64> {
    match kind {
        Activation::Relu { slope } if kind != Activation::IDENTITY => Some(slope),
        _ => None,
    }
}

/// Compares rows over variables of known ranges.
pub(crate) struct Comparer<'a> {
    rows: &'a Rows,
    centres: Vec<f64>,
    reaches: Vec<f64>,
    /// All zero between comparisons.
    scratch: Vec<f64>,
}

impl<'a> Comparer<'a> {
    /// `values` holds the range of every variable.
    pub fn new(rows: &'a Rows, values: &[Interval]) -> Self {
        let read = &values[rows.columns()];
        let centres = read.iter().map(|value| value.centre()).collect();
        let reaches = read.iter().map(|value| value.width() / 2.0).collect();
        Self { rows, centres, reaches, scratch: vec![0.0; read.len()] }
    }

    /// For each row, the leader whose copy it is. No leader is a copy itself, and each comes before
    /// its copies.
    pub fn find(&mut self, kinds: &[Activation]) -> Vec<Option<Copycat>> {
        let (rows, [first, second]) = (self.rows, self.sketches());
        let size = |row: usize| rows.mass()[row] - rows.radius()[row];
        // Proportional rows have sketches on one line, each as long as its row is large.
        let mut keyed: Vec<(f64, f64, usize)> = (0..rows.count())
            .filter(|&row| slope_of(kinds[row]).is_some())
            .map(|row| {
                let [a, b] = [first[row], second[row]].map(|value| value / size(row));
                (a / (a.abs() + b.abs()) * b.signum(), a.abs() + b.abs(), row)
            })
            .filter(|entry| entry.0.is_finite())
            .collect();
        keyed.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));

        let (mut copies, mut leaders) = (vec![None; rows.count()], Vec::<(f64, f64, usize)>::new());
        for (direction, length, row) in keyed {
            let near = (leaders.iter().rev().take(MOST_TRIED))
                .take_while(|leader| direction - leader.0 < SKETCH_TOLERANCE)
                .filter(|leader| (leader.1 - length).abs() < SKETCH_TOLERANCE * length);
            copies[row] = near.filter(|it| kinds[it.2] == kinds[row]).find_map(|&(.., leader)| {
                let agreement = first[row] * first[leader] + second[row] * second[leader];
                let factor = (size(row) / size(leader)).copysign(agreement);
                let copy = self.compare(leader, row, factor);
                (factor.is_normal() && copy.share <= NEAR + self.inherited(row, copy))
                    .then_some(copy)
            });
            if copies[row].is_none() {
                leaders.push((direction, length, row));
            }
        }
        let mut first_copies = vec![None; rows.count()];
        for (row, copy) in copies.iter_mut().enumerate() {
            let Copycat { leader, factor, .. } = copy.unwrap_or(Copycat::of_itself(row));
            match *first_copies[leader].get_or_insert((row, factor)) {
                (first, _) if first == row => *copy = None,
                (first, _) if first == leader => {}
                (first, scale) => {
                    let factor = Some(factor / scale).filter(|factor| factor.is_normal());
                    *copy = factor.map(|factor| self.compare(first, row, factor));
                }
            }
        }
        copies
    }

    /// The part of the share of `copy` that comes from the rows' radii.
    pub fn inherited(&self, row: usize, copy: Copycat) -> f64 {
        let radius = self.rows.radius();
        (radius[row] + copy.factor.abs() * radius[copy.leader]) / self.rows.mass()[row]
    }

    /// The value of each row at two arbitrary points, with the bias scaled as well.
    fn sketches(&self) -> [Vec<f64>; 2] {
        [0.754_877_666_246_692_7, 0.569_840_290_998_053_2].map(|step: f64| {
            let scatter = |(at, (centre, reach)): (usize, (&f64, &f64))| {
                (centre.abs() + reach) * (((at + 1) as f64 * step).powi(2).fract() - 0.5)
            };
            let point =
                Vec::from_iter(self.centres.iter().zip(&self.reaches).enumerate().map(scatter));
            let mut values =
                Vec::from_iter(self.rows.bias().iter().map(|bias| (step - 0.7) * bias));
            vectorized(
                #[inline(always)]
                || {
                    for (row, value) in values.iter_mut().enumerate() {
                        *value += self.rows.row(row).dot_by(&point, |weight| weight);
                    }
                },
            );
            values
        })
    }

    /// `row` as `factor` times `leader`.
    pub fn compare(&mut self, leader: usize, row: usize, factor: f64) -> Copycat {
        let Self { rows, centres, reaches, scratch } = self;
        let (bias, radius, mass) = (rows.bias(), rows.radius(), rows.mass());
        let (mut centre, mut reach) = (bias[row] - factor * bias[leader], 0.0);
        vectorized(
            #[inline(always)]
            || {
                rows.row(row).add_to(1.0, scratch);
                rows.row(leader).add_to(-factor, scratch);
                if rows.matrix().as_dense().is_some() {
                    centre += taut_core::kernel::sum_pairs(scratch, centres, |a, b| a * b);
                    reach += taut_core::kernel::sum_pairs(scratch, reaches, |a, b| a.abs() * b);
                    return scratch.fill(0.0);
                }
                for (at, _) in rows.row(row).entries().chain(rows.row(leader).entries()) {
                    let difference = std::mem::take(&mut scratch[at]);
                    centre += difference * centres[at];
                    reach += difference.abs() * reaches[at];
                }
            },
        );
        // The terms of all these sums add up to at most the masses, and each was rounded a few times.
        let rounding = 2.0 * gamma(scratch.len()) * (mass[row] + factor.abs() * mass[leader]);
        let radii = radius[row] + factor.abs() * radius[leader];
        let residual = round_up(centre.abs() + reach + rounding + radii, 4);
        Copycat { leader, factor, residual, share: residual / mass[row] }
    }
}
