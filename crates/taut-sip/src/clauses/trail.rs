//! Bounds and phases with the reason for each, and their propagation through linear constraints.

use std::collections::VecDeque;

use taut_core::Interval;

use super::encode::Encoding;

/// A new bound must cut this share off a cell's first range, so that propagation ends.
const WORTHWHILE: f64 = 0.02;

/// A neuron with a phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Literal(usize);

impl Literal {
    pub fn new(neuron: usize, on: bool) -> Self {
        Self(2 * neuron + usize::from(on))
    }

    pub fn neuron(self) -> usize {
        self.0 / 2
    }

    pub fn is_on(self) -> bool {
        self.0 % 2 == 1
    }

    pub fn index(self) -> usize {
        self.0
    }

    pub fn negated(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// `Σ weight * end <= limit` where the guard holds, with positive weights. End `2 c` is cell `c`
/// and end `2 c + 1` its negation, so every bound is a lower bound on an end.
pub(super) struct Constraint {
    guard: Option<Literal>,
    terms: Vec<(usize, f64)>,
    limit: f64,
}

impl Constraint {
    pub fn new(guard: Option<Literal>, terms: Vec<(usize, f64)>, limit: f64) -> Self {
        let terms = terms.into_iter().filter(|term| term.1 != 0.0);
        let terms = terms
            .map(|(cell, weight)| (2 * cell + usize::from(weight < 0.0), weight.abs()))
            .collect();
        Self { guard, terms, limit }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Reason {
    Decision,
    Clause(usize),
    Constraint(usize),
}

#[derive(Clone, Copy, Debug)]
enum Event {
    Phase(Literal),
    /// `constraint` raised the bound of `end` from `old`, which the event `earlier` had set.
    Bound {
        end: usize,
        old: f64,
        earlier: Option<usize>,
        constraint: usize,
    },
}

/// When and why a neuron got its phase.
#[derive(Clone, Copy, Debug)]
pub(super) struct Assignment {
    pub literal: Literal,
    pub level: usize,
    pub time: usize,
    pub reason: Reason,
}

pub(super) struct Trail {
    constraints: Vec<Constraint>,
    /// The constraints to wake for each end, and for each literal.
    readers: Vec<Vec<usize>>,
    guarded: Vec<Vec<usize>>,
    bounds: Vec<f64>,
    latest: Vec<Option<usize>>,
    steps: Vec<f64>,
    events: Vec<Event>,
    /// Where each decision's events start.
    levels: Vec<usize>,
    phases: Vec<Option<Assignment>>,
    queue: VecDeque<usize>,
    queued: Vec<bool>,
    /// Literals that the clauses have not seen yet.
    pub fresh: Vec<Literal>,
    /// The processor cycles spent, about.
    pub work: u64,
}

impl Trail {
    pub fn new(Encoding { cells, constraints, neurons }: Encoding) -> Self {
        let (mut readers, mut guarded) =
            (vec![Vec::new(); 2 * cells.len()], vec![Vec::new(); 2 * neurons]);
        for (index, constraint) in constraints.iter().enumerate() {
            constraint.terms.iter().for_each(|term| readers[term.0].push(index));
            constraint.guard.iter().for_each(|guard| guarded[guard.index()].push(index));
        }
        Self {
            readers,
            guarded,
            bounds: cells.iter().flat_map(|cell| [cell.lower, -cell.upper]).collect(),
            latest: vec![None; 2 * cells.len()],
            steps: cells.iter().map(|cell| WORTHWHILE * cell.width()).collect(),
            events: Vec::new(),
            levels: Vec::new(),
            phases: vec![None; neurons],
            queue: (0..constraints.len()).collect(),
            queued: vec![true; constraints.len()],
            constraints,
            fresh: Vec::new(),
            work: 0,
        }
    }

    pub fn range(&self, cell: usize) -> Interval {
        Interval::new(self.bounds[2 * cell], -self.bounds[2 * cell + 1])
    }

    pub fn assignment(&self, neuron: usize) -> Option<&Assignment> {
        self.phases[neuron].as_ref()
    }

    /// Whether `literal` holds, if its neuron has a phase.
    pub fn value(&self, literal: Literal) -> Option<bool> {
        self.assignment(literal.neuron()).map(|assignment| assignment.literal == literal)
    }

    pub fn decisions(&self) -> impl Iterator<Item = Literal> {
        let literal = |&time: &usize| {
            if let Event::Phase(literal) = self.events[time] { Some(literal) } else { None }
        };
        self.levels.iter().filter_map(literal)
    }

    pub fn assign(&mut self, literal: Literal, reason: Reason) {
        let time = self.events.len();
        if matches!(reason, Reason::Decision) {
            self.levels.push(time);
        }
        self.phases[literal.neuron()] =
            Some(Assignment { literal, level: self.levels.len(), time, reason });
        self.events.push(Event::Phase(literal));
        self.fresh.push(literal);
        wake(&self.guarded[literal.index()], &mut self.queue, &mut self.queued);
    }

    /// Undoes all decisions after the first `level`, and tells `undone` of each literal.
    pub fn backtrack(&mut self, level: usize, mut undone: impl FnMut(Literal)) {
        let Some(&start) = self.levels.get(level) else { return };
        self.levels.truncate(level);
        for event in self.events.drain(start..).rev() {
            match event {
                Event::Bound { end, old, earlier, .. } => {
                    (self.bounds[end], self.latest[end]) = (old, earlier)
                }
                Event::Phase(literal) => {
                    self.phases[literal.neuron()] = None;
                    undone(literal);
                }
            }
        }
        self.fresh.clear();
        self.queue.drain(..).for_each(|constraint| self.queued[constraint] = false);
    }

    /// Propagates one waiting constraint. `None` if none waits; otherwise the literals that cannot
    /// hold together, if it is violated.
    pub fn propagate_one(&mut self) -> Option<Option<Vec<Literal>>> {
        let index = self.queue.pop_front()?;
        self.queued[index] = false;
        let Constraint { guard, terms, limit } = &self.constraints[index];
        let holds = guard.map_or(Some(true), |guard| self.value(guard));
        self.work += 60 + 8 * terms.len() as u64;
        let slack =
            limit - terms.iter().map(|&(end, weight)| weight * self.bounds[end]).sum::<f64>();
        match (holds, *guard) {
            (Some(true), _) if slack < 0.0 => {
                return Some(Some(self.explain(index, self.events.len(), true)));
            }
            (None, Some(guard)) if slack < 0.0 => {
                self.assign(guard.negated(), Reason::Constraint(index))
            }
            (Some(true), _) => {
                for &(end, weight) in terms {
                    // The slack is not negative, so the two ends of a cell never cross.
                    let (new, old) = (-(self.bounds[end] + slack / weight), self.bounds[end ^ 1]);
                    if new > old + self.steps[end / 2] {
                        let earlier = self.latest[end ^ 1].replace(self.events.len());
                        self.events.push(Event::Bound {
                            end: end ^ 1,
                            old,
                            earlier,
                            constraint: index,
                        });
                        self.bounds[end ^ 1] = new;
                        wake(&self.readers[end ^ 1], &mut self.queue, &mut self.queued);
                    }
                }
            }
            _ => {}
        }
        Some(None)
    }

    /// The literals from which the bounds that `constraint` read at `time` follow, with its guard if
    /// `guarded`.
    pub fn explain(&mut self, constraint: usize, time: usize, guarded: bool) -> Vec<Literal> {
        let (mut literals, mut seen) = (Vec::new(), std::collections::BTreeSet::new());
        let mut open = vec![(constraint, time, guarded, usize::MAX)];
        let first = self.levels.first().copied().unwrap_or(self.events.len());
        while let Some((constraint, time, guarded, implied)) = open.pop() {
            let Constraint { guard, terms, .. } = &self.constraints[constraint];
            literals.extend(guard.filter(|_| guarded));
            self.work += 100 + 8 * terms.len() as u64;
            for &(end, _) in terms.iter().filter(|term| term.0 ^ 1 != implied) {
                let mut cause = self.latest[end].filter(|&at| at >= first);
                while let Some((at, Event::Bound { earlier, constraint, .. })) =
                    cause.map(|at| (at, self.events[at]))
                {
                    cause = earlier.filter(|&earlier| at >= time && earlier >= first);
                    if at < time && seen.insert(at) {
                        open.push((constraint, at, true, end));
                    }
                }
            }
        }
        literals
    }
}

fn wake(constraints: &[usize], queue: &mut VecDeque<usize>, queued: &mut [bool]) {
    queue.extend(
        constraints.iter().filter(|&&constraint| !std::mem::replace(&mut queued[constraint], true)),
    );
}
