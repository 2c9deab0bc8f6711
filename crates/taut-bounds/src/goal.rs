//! The unsafe set as outputs of a system.

use std::ops::Range;
use std::sync::Arc;

use taut_core::{Atom, Conjunction, Interval, Matrix, Variable};

use crate::rounding::round_up;
use crate::{Propagator, Rows, System, evidence};

/// A disjunct that is still to be refuted.
#[derive(Clone, Debug)]
pub struct Goal {
    /// Its position among the disjuncts.
    pub disjunct: usize,
    /// Its outputs of the system, at least one. A run that satisfies it makes none positive.
    pub rows: Range<usize>,
    /// The row that came nearest to refuting it.
    pub best_row: usize,
    /// A lower bound on that row.
    pub bound: f64,
}

impl Goal {
    /// A mix of the rows with all weight on the best.
    pub fn first_mix(&self) -> Vec<(usize, f64)> {
        self.rows.clone().map(|row| (row, f64::from(row == self.best_row))).collect()
    }
}

impl System {
    /// Refutes the disjuncts that one pass of `propagator` can, and returns the others with the
    /// rows of their inequalities' excesses. The system was compiled on the box `sides`, and its
    /// outputs are still the graph's.
    pub fn goals(
        &self,
        sides: &[Interval],
        disjuncts: &[Conjunction],
        propagator: &mut Propagator,
    ) -> (Vec<Goal>, Rows) {
        self.numbered_goals(sides, disjuncts, |disjunct| disjunct as u32, propagator)
    }

    /// [`System::goals`] for some of a case's disjuncts, whose positions there `numbering` gives.
    pub fn numbered_goals(
        &self,
        sides: &[Interval],
        disjuncts: &[Conjunction],
        numbering: impl Fn(usize) -> u32,
        propagator: &mut Propagator,
    ) -> (Vec<Goal>, Rows) {
        let always = [Atom { terms: Vec::new(), bound: 1.0.into(), strict: false }];
        let conjunctions =
            || disjuncts.iter().map(|atoms| if atoms.is_empty() { &always } else { &atoms[..] });
        let mut excesses = self.excesses(sides, &Vec::from_iter(conjunctions().flatten()));
        if propagator.page.is_kept() {
            excesses.widen(evidence::ROOM_IN_A_GOAL);
        }
        let ranges = propagator.ranges(self, &excesses);
        let (mut goals, mut kept, mut first) = (Vec::new(), Vec::new(), 0);
        let mut refuted = Vec::new();
        for (disjunct, atoms) in conjunctions().enumerate() {
            let own = &ranges[first..first + atoms.len()];
            let is_false = |atom: &Atom| atom.terms.is_empty() && !atom.holds(&[], &[]);
            if let Some(atom) = own.iter().position(|range| range.lower > 0.0) {
                refuted.push((disjunct, atom));
            } else if !atoms.iter().any(is_false) {
                let nearness = |at: usize| own[at].lower / own[at].width();
                let best = (0..own.len())
                    .max_by(|&a, &b| nearness(a).total_cmp(&nearness(b)))
                    .unwrap_or(0);
                let rows = kept.len()..kept.len() + own.len();
                goals.push(Goal {
                    disjunct,
                    bound: own[best].lower,
                    best_row: rows.start + best,
                    rows,
                });
                kept.extend(first..first + own.len());
            }
            first += own.len();
        }
        if !refuted.is_empty() {
            propagator.page.write(|| evidence::refutations(&refuted, &numbering));
        }
        (goals, excesses.select(&kept))
    }

    /// A row for each of `atoms` that is at most zero wherever the atom holds. Its radius covers
    /// the rounding of the atom's decimals.
    fn excesses(&self, sides: &[Interval], atoms: &[&Atom]) -> Rows {
        let mut image = self.input_image(sides);
        image.append(&self.outputs().clone().into());
        let magnitude = |variable| match variable {
            Variable::Input(index) => sides[index].magnitude(),
            Variable::Output(index) => self.outputs().mass()[index],
        };
        let column = |variable| match variable {
            Variable::Input(index) => index,
            Variable::Output(index) => sides.len() + index,
        };
        let entries = |atom: &&Atom| {
            let mut entries: Vec<_> =
                atom.terms.iter().map(|(v, c)| (column(*v), c.nearest())).collect();
            entries.sort_by_key(|entry| entry.0);
            entries
        };
        let rounding = |atom: &&Atom| {
            let terms = atom.terms.iter().map(|(v, c)| c.enclosure().width() * magnitude(*v));
            round_up(terms.sum::<f64>() + atom.bound.enclosure().width(), atom.terms.len())
        };
        let matrix = Arc::new(Matrix::from_rows(image.count(), atoms.iter().map(entries)));
        let bias: Vec<f64> = atoms.iter().map(|atom| -atom.bound.nearest()).collect();
        image.apply(self, &matrix, 0, &bias, &Vec::from_iter(atoms.iter().map(rounding)))
    }
}
