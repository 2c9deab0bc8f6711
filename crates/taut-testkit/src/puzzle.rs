//! Propositional formulas as networks of ReLUs.

use rand::RngExt;
use taut_core::{Activation, Atom, Graph, Interval, Matrix, Precision, Region};

use crate::{at_least, stream};

/// A formula in conjunctive normal form.
#[derive(Clone, Debug)]
pub struct Puzzle {
    variables: usize,
    /// Each clause's variables, ascending, with the values that satisfy it.
    clauses: Vec<Vec<(usize, bool)>>,
}

impl Puzzle {
    /// Clauses of mostly three literals, so many that about half of all puzzles have a solution.
    pub fn random(seed: u64, variables: usize) -> Self {
        let mut rng = stream(seed, b"puzzle  ");
        let clause = |_| {
            let length = [2, 3, 3, 3, 3, 3, 3, 3, 3, 4, 5][rng.random_range(0..11)];
            let mut chosen = rand::seq::index::sample(&mut rng, variables, length).into_vec();
            chosen.sort_unstable();
            chosen.into_iter().map(|variable| (variable, rng.random())).collect()
        };
        Self { variables, clauses: (0..9 * variables / 2).map(clause).collect() }
    }

    /// Whether some assignment satisfies all clauses.
    pub fn is_satisfiable(&self) -> bool {
        self.completes(&mut vec![None; self.variables])
    }

    /// Tries each way to satisfy the open clause with the fewest free variables.
    fn completes(&self, values: &mut [Option<bool>]) -> bool {
        let is_open = |clause: &&Vec<(usize, bool)>| {
            clause.iter().all(|&(variable, value)| values[variable] != Some(value))
        };
        let free = |clause: &Vec<(usize, bool)>| {
            Vec::from_iter(clause.iter().map(|it| it.0).filter(|&it| values[it].is_none()))
        };
        let Some(free) = self.clauses.iter().filter(is_open).map(free).min_by_key(Vec::len) else {
            return true;
        };
        free.first().is_some_and(|&variable| {
            [false, true].into_iter().any(|value| {
                values[variable] = Some(value);
                let completes = self.completes(values);
                values[variable] = None;
                completes
            })
        })
    }

    /// A network, a box and inequalities that an input meets just if it is a solution.
    ///
    /// The first output is 1 less `relu(1 - Σ literal)` for each clause, and must reach 1. The second
    /// is `Σ x - relu(2 x - 1)`, and must not exceed 0, which leaves only corners.
    pub fn query(&self) -> (Graph, Region, Vec<Atom>) {
        let (variables, clauses) = (self.variables, self.clauses.len());
        let (mut rows, mut bias) = (Vec::new(), Vec::new());
        for clause in &self.clauses {
            let term = |&(variable, value)| (variable, if value { -1.0 } else { 1.0 });
            rows.push(Vec::from_iter(clause.iter().map(term)));
            bias.push(1.0 - clause.iter().filter(|literal| !literal.1).count() as f64);
        }
        for (weight, shift) in [(1.0, 0.0), (2.0, -1.0)] {
            rows.extend((0..variables).map(|variable| vec![(variable, weight)]));
            bias.extend(vec![shift; variables]);
        }
        let (mut graph, width) = (Graph::new(variables, Precision::Single), bias.len());
        let arguments =
            graph.push_affine(&[Graph::INPUT], Matrix::from_rows(variables, rows), bias);
        let hidden = graph.push_activation(arguments, Activation::RELU);
        let fraction = |at| (at, if at < clauses + variables { 1.0 } else { -1.0 });
        let sums: [Vec<_>; 2] =
            [(0..clauses).map(|at| (at, -1.0)).collect(), (clauses..width).map(fraction).collect()];
        graph.push_affine(&[hidden], Matrix::from_rows(width, sums), vec![1.0, 0.0]);
        let is_corner = Atom { strict: false, ..at_least(1, 0.0).negated() };
        let region = Region::new(&vec![Interval::new(0.0, 1.0); variables]);
        (graph, region, vec![at_least(0, 1.0), is_corner])
    }
}
