//! A dense dual simplex method for small linear programs with boxed variables.
//!
//! Its results are only suggestions: the caller replays the point or rechecks the multipliers.

use taut_core::kernel::{add_scaled, vectorized};
use taut_core::{Deadline, Interval};

/// How far a value may lie outside its range. The caller scales rows and columns to about 1.
const FEASIBLE: f64 = 1e-10;

/// The smallest entry that may be a pivot.
const PIVOT: f64 = 1e-9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Status {
    /// The point satisfies every row.
    Optimal,
    /// The multipliers show that the optimum exceeds the cutoff, or that there is no point.
    Exceeds,
    /// Out of pivots or time.
    Stalled,
}

/// Minimises one column subject to rows `a * x + b >= 0`, which can be added at any time.
///
/// Variables are the columns, then one slack per row. Each line of the tableau gives a basic
/// variable's change in terms of those of the non-basic ones, which all rest at an end of their
/// range, on the side that their reduced cost asks for.
pub(crate) struct Simplex {
    ranges: Vec<Interval>,
    values: Vec<f64>,
    basic: Vec<usize>,
    non_basic: Vec<usize>,
    tableau: Vec<Vec<f64>>,
    costs: Vec<f64>,
    objective: usize,
    /// The line that proved the rows contradictory, signed like `costs`.
    ray: Option<Vec<f64>>,
    /// The entries of the tableau updated so far.
    pub work: u64,
}

impl Simplex {
    pub fn new(ranges: Vec<Interval>, objective: usize) -> Self {
        let columns = ranges.len();
        Self {
            values: ranges.iter().map(|range| range.lower).collect(),
            ranges,
            basic: Vec::new(),
            non_basic: (0..columns).collect(),
            tableau: Vec::new(),
            costs: (0..columns).map(|column| f64::from(column == objective)).collect(),
            objective,
            ray: None,
            work: 0,
        }
    }

    /// The value of each column.
    pub fn point(&self) -> &[f64] {
        &self.values[..self.non_basic.len()]
    }

    /// Requires `row * x + constant >= 0`.
    pub fn add_row(&mut self, row: &[f64], constant: f64) {
        let weight = |variable: usize| row.get(variable).copied().unwrap_or(0.0);
        let mut line: Vec<f64> = self.non_basic.iter().map(|&variable| weight(variable)).collect();
        for (&variable, other) in self.basic.iter().zip(&self.tableau) {
            if weight(variable) != 0.0 {
                add_scaled(&mut line, weight(variable), other);
                self.work += line.len() as u64;
            }
        }
        let value = row.iter().zip(&self.values).map(|(a, x)| a * x).sum::<f64>() + constant;
        self.basic.push(self.values.len());
        self.values.push(value);
        self.ranges.push(Interval::new(0.0, f64::INFINITY));
        self.tableau.push(line);
    }

    /// The multiplier of each row, none of them negative.
    pub fn multipliers(&self) -> Vec<f64> {
        let mut multipliers = vec![0.0; self.basic.len()];
        let columns = self.non_basic.len();
        let costs = self.ray.as_ref().unwrap_or(&self.costs);
        for (&variable, cost) in self.non_basic.iter().zip(costs) {
            if let Some(row) = variable.checked_sub(columns) {
                multipliers[row] = cost.max(0.0);
            }
        }
        if let Some(row) =
            self.ray.as_ref().and_then(|ray| (ray[columns] as usize).checked_sub(columns))
        {
            multipliers[row] = 1.0;
        }
        multipliers
    }

    /// Pivots until the point is feasible or the objective, which only rises, exceeds `cutoff`.
    pub fn solve(&mut self, cutoff: f64, deadline: &Deadline) -> Status {
        for _ in 0..200 + 20 * self.values.len() {
            if self.values[self.objective] > cutoff {
                return Status::Exceeds;
            }
            let Some((line, shortfall)) = self.worst_line() else { return Status::Optimal };
            if deadline.expired() {
                break;
            }
            let Some(column) = self.ratio_test(line, shortfall) else {
                let sign = -shortfall.signum();
                let ray = self.tableau[line].iter().map(|entry| sign * entry);
                self.ray = Some(ray.chain([self.basic[line] as f64]).collect());
                return Status::Exceeds;
            };
            self.pivot(line, column);
        }
        Status::Stalled
    }

    /// The line whose variable is furthest outside its range, and the change that would mend it.
    fn worst_line(&self) -> Option<(usize, f64)> {
        let shortfall = |&variable: &usize| {
            self.ranges[variable].clamp(self.values[variable]) - self.values[variable]
        };
        let length =
            |line: usize| 1.0 + self.tableau[line].iter().map(|entry| entry * entry).sum::<f64>();
        let violated =
            self.basic.iter().map(shortfall).enumerate().filter(|(_, gap)| gap.abs() > FEASIBLE);
        let scored = violated.map(|(line, gap)| (gap * gap / length(line), line, gap));
        scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, line, gap)| (line, gap))
    }

    /// The column to enter. Cheaper columns that cannot mend the line by themselves are moved to
    /// their other end on the way.
    fn ratio_test(&mut self, line: usize, shortfall: f64) -> Option<usize> {
        let helps = |(column, &entry): (usize, &f64)| {
            let variable = self.non_basic[column];
            let at_lower = self.values[variable] == self.ranges[variable].lower;
            let useful = entry.abs() > PIVOT && (entry * shortfall > 0.0) == at_lower;
            useful.then(|| ((self.costs[column] / entry).abs(), entry.abs(), column))
        };
        let mut columns: Vec<_> = self.tableau[line].iter().enumerate().filter_map(helps).collect();
        columns.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(b.1.total_cmp(&a.1)));
        let mut left = shortfall.abs();
        let entering = columns.iter().position(|&(_, entry, column)| {
            left -= entry * self.ranges[self.non_basic[column]].width();
            left <= FEASIBLE
        })?;
        for &(.., column) in &columns[..entering] {
            let (variable, range) = (self.non_basic[column], self.ranges[self.non_basic[column]]);
            let other =
                if self.values[variable] == range.lower { range.upper } else { range.lower };
            self.shift(column, other - self.values[variable]);
            self.values[variable] = other;
        }
        Some(columns[entering].2)
    }

    /// Updates the basic variables for a change of a non-basic one.
    fn shift(&mut self, column: usize, change: f64) {
        for (&variable, line) in self.basic.iter().zip(&self.tableau) {
            self.values[variable] += change * line[column];
        }
    }

    fn pivot(&mut self, line: usize, column: usize) {
        let (leaving, entering) = (self.basic[line], self.non_basic[column]);
        let (end, entry) =
            (self.ranges[leaving].clamp(self.values[leaving]), self.tableau[line][column]);
        let change = (end - self.values[leaving]) / entry;
        self.shift(column, change);
        self.values[entering] += change;
        self.values[leaving] = end;

        let mut solved = std::mem::take(&mut self.tableau[line]);
        solved.iter_mut().for_each(|other| *other /= -entry);
        solved[column] = 1.0 / entry;
        vectorized(
            #[inline(always)]
            || {
                for other in self
                    .tableau
                    .iter_mut()
                    .chain([&mut self.costs])
                    .filter(|other| !other.is_empty())
                {
                    let factor = std::mem::take(&mut other[column]);
                    if factor != 0.0 {
                        add_scaled(other, factor, &solved);
                    }
                }
            },
        );
        self.work += (self.tableau.len() * solved.len()) as u64;
        self.tableau[line] = solved;
        (self.basic[line], self.non_basic[column]) = (entering, leaving);
    }
}
