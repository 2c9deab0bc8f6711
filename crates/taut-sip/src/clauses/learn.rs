//! Learning a clause over phases from each conflict, and deciding by recent conflicts.

use std::collections::BTreeMap;

use super::encode::Encoding;
use super::trail::{Literal, Reason, Trail};

/// How much more each conflict counts than the one before.
const RECENCY: f64 = 1.05;

/// At a restart, clauses beyond this many are dropped, the longest first.
const MOST_CLAUSES: usize = 20_000;

pub(super) struct Solver {
    pub trail: Trail,
    /// One literal of each holds in every unsafe run. The first two are watched.
    clauses: Vec<Vec<Literal>>,
    watchers: Vec<Vec<usize>>,
    activity: Vec<f64>,
    bump: f64,
    was_on: Vec<bool>,
}

impl Solver {
    pub fn new(encoding: Encoding) -> Self {
        let neurons = encoding.neurons;
        Self {
            trail: Trail::new(encoding),
            clauses: Vec::new(),
            watchers: vec![Vec::new(); 2 * neurons],
            activity: vec![0.0; neurons],
            bump: 1.0,
            was_on: vec![false; neurons],
        }
    }

    /// Draws all consequences. Returns literals that cannot hold together, if it meets some.
    pub fn propagate(&mut self) -> Option<Vec<Literal>> {
        loop {
            let conflict = match self.trail.fresh.pop() {
                Some(literal) => self.visit_watchers(literal.negated()),
                None => self.trail.propagate_one()?,
            };
            if conflict.is_some() {
                return conflict;
            }
        }
    }

    fn visit_watchers(&mut self, falsified: Literal) -> Option<Vec<Literal>> {
        let (mut watching, mut conflict) =
            (std::mem::take(&mut self.watchers[falsified.index()]), None);
        self.trail.work += 40 * watching.len() as u64;
        watching.retain(|&index| {
            let clause = &mut self.clauses[index];
            if clause[0] == falsified {
                clause.swap(0, 1);
            }
            let first = self.trail.value(clause[0]);
            if conflict.is_some() || first == Some(true) {
                return true;
            }
            if let Some(other) =
                (2..clause.len()).find(|&at| self.trail.value(clause[at]) != Some(false))
            {
                clause.swap(1, other);
                self.watchers[clause[1].index()].push(index);
                return false;
            }
            match first {
                None => self.trail.assign(clause[0], Reason::Clause(index)),
                _ => conflict = Some(clause.iter().map(|literal| literal.negated()).collect()),
            }
            true
        });
        self.watchers[falsified.index()] = watching;
        conflict
    }

    /// Gives a phase to the most active neuron that `matters`, if there is one.
    pub fn decide(&mut self, matters: impl Fn(&Self, usize) -> bool) -> bool {
        let free = (0..self.activity.len())
            .filter(|&neuron| self.trail.assignment(neuron).is_none() && matters(self, neuron));
        let chosen = free.max_by(|&a, &b| self.activity[a].total_cmp(&self.activity[b]));
        self.trail.work += 10 * self.activity.len() as u64;
        chosen
            .map(|neuron| {
                self.trail.assign(Literal::new(neuron, self.was_on[neuron]), Reason::Decision)
            })
            .is_some()
    }

    /// Learns from literals that hold now but cannot hold together, and goes back to where the new
    /// clause forces a phase. Returns false if the conflict needs no decision at all.
    pub fn learn(&mut self, mut causes: Vec<Literal>) -> bool {
        // The latest literal is replaced by its causes until it is the only one of its level.
        let mut conflict = BTreeMap::new();
        let (last, level) = loop {
            for cause in causes.drain(..) {
                let assignment = *self.trail.assignment(cause.neuron()).expect("a cause holds");
                if assignment.level > 0 && conflict.insert(assignment.time, assignment).is_none() {
                    self.activity[cause.neuron()] += self.bump;
                }
            }
            let Some((_, last)) = conflict.pop_last() else { return false };
            let level = conflict.last_key_value().map_or(0, |(_, other)| other.level);
            causes = match last.reason {
                Reason::Clause(index) if level == last.level => {
                    let others =
                        self.clauses[index].iter().filter(|literal| **literal != last.literal);
                    others.map(|literal| literal.negated()).collect()
                }
                Reason::Constraint(index) if level == last.level => {
                    self.trail.explain(index, last.time, false)
                }
                _ => break (last.literal, level),
            };
        };
        self.backtrack(level);
        let others = conflict.values().rev().map(|assignment| assignment.literal);
        self.add([last].into_iter().chain(others).map(Literal::negated).collect());
        self.trail.assign(last.negated(), Reason::Clause(self.clauses.len() - 1));
        self.bump *= RECENCY;
        if self.bump > 1e100 {
            self.activity
                .iter_mut()
                .chain([&mut self.bump])
                .for_each(|activity| *activity *= 1e-100);
        }
        true
    }

    /// Takes back all decisions.
    pub fn restart(&mut self) {
        self.backtrack(0);
        if self.clauses.len() > MOST_CLAUSES {
            // No reason is looked up without a decision before it, so clauses may move.
            let mut clauses = std::mem::take(&mut self.clauses);
            clauses.sort_by_key(Vec::len);
            self.watchers.iter_mut().for_each(Vec::clear);
            clauses.into_iter().take(MOST_CLAUSES / 2).for_each(|clause| self.add(clause));
        }
    }

    fn add(&mut self, clause: Vec<Literal>) {
        if let [first, second, ..] = clause[..] {
            self.watchers[first.index()].push(self.clauses.len());
            self.watchers[second.index()].push(self.clauses.len());
        }
        self.clauses.push(clause);
    }

    fn backtrack(&mut self, level: usize) {
        self.trail.backtrack(level, |literal| self.was_on[literal.neuron()] = literal.is_on());
    }
}
