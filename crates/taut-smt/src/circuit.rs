//! A system read as a computation: some variables are free, and the others follow from them.

use taut_core::Interval;
use taut_encode::{Row, System};

/// The free variables of a system and the gates that give the rest, in order.
pub struct Circuit<'a> {
    pub gates: Vec<Gate<'a>>,
    /// For each variable, whether no gate gives it.
    pub is_free: Vec<bool>,
    /// The rows of the network that define no gate.
    pub demands: Vec<&'a Row>,
}

/// A row that is solved for its last one or two variables.
pub struct Gate<'a> {
    pub row: &'a Row,
    /// The variable that grows with the argument, and its negative coefficient in the row.
    pub positive: (usize, f64),
    /// For a neuron, the variable that grows as the argument falls, and its positive coefficient.
    pub negative: Option<(usize, f64)>,
}

impl<'a> Circuit<'a> {
    pub fn new(system: &'a System) -> Self {
        let mut given = vec![None; system.rows.len()];
        for &(variable, row) in &system.names {
            given[row] = Some((variable, None));
        }
        for switch in &system.switches {
            given[switch.row] = Some((switch.parts[0], Some(switch.parts[1])));
        }
        let (mut gates, mut demands) = (Vec::new(), Vec::from_iter(&system.guards));
        let mut is_free = vec![true; system.variables];
        for (row, given) in system.rows.iter().zip(given) {
            // Where a degenerate row cannot be solved, its variables stay free, which only relaxes.
            match given.and_then(|(positive, negative)| Gate::new(row, positive, negative)) {
                Some(gate) => {
                    gate.outputs().iter().for_each(|term| is_free[term.0] = false);
                    gates.push(gate);
                }
                None => demands.push(row),
            }
        }
        Self { gates, is_free, demands }
    }

    /// Fills in `values` from the free ones. A neuron is linear in the given phase (`true` for
    /// active), and where none is given it gets the one it is really in.
    pub fn evaluate(&self, values: &mut [f64], phases: &[Option<bool>]) -> Vec<bool> {
        let step = |(gate, phase): (&Gate, &Option<bool>)| {
            let argument = gate.argument(values);
            let active = gate.negative.is_none() || phase.unwrap_or(argument > 0.0);
            gate.set(values, argument, if active { argument } else { 0.0 });
            active
        };
        self.gates.iter().zip(phases).map(step).collect()
    }
}

impl<'a> Gate<'a> {
    fn new(row: &'a Row, positive: usize, negative: Option<usize>) -> Option<Self> {
        let mut last = row.terms.iter().rev().copied();
        let mut term = |variable| last.next().filter(|term| term.0 == variable && term.1 != 0.0);
        let negative = match negative {
            Some(variable) => Some(term(variable)?),
            None => None,
        };
        row.range.is_finite().then_some(Self { row, positive: term(positive)?, negative })
    }

    fn outputs(&self) -> &[(usize, f64)] {
        &self.row.terms[self.inputs().len()..]
    }

    fn inputs(&self) -> &[(usize, f64)] {
        &self.row.terms[..self.row.terms.len() - 1 - usize::from(self.negative.is_some())]
    }

    /// The argument, in the units of the row.
    pub fn argument(&self, values: &[f64]) -> f64 {
        let sum: f64 = self.inputs().iter().map(|&(variable, a)| a * values[variable]).sum();
        sum - self.row.range.centre()
    }

    /// Satisfies the row, with `share` of the `argument` in the positive variable.
    pub fn set(&self, values: &mut [f64], argument: f64, share: f64) {
        values[self.positive.0] = -share / self.positive.1;
        if let Some((variable, weight)) = self.negative {
            values[variable] = (share - argument) / weight;
        }
    }

    /// The variable of a neuron that is zero in the other phase than `active`.
    pub fn part(&self, active: bool) -> usize {
        self.negative.filter(|_| !active).unwrap_or(self.positive).0
    }
}

/// The demand `Σ coefficient * variable <= bound`.
pub fn at_most(terms: &[(usize, f64)], bound: f64) -> Row {
    Row { terms: terms.to_vec(), range: Interval::new(f64::NEG_INFINITY, bound) }
}
