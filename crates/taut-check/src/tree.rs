//! The walk through the nodes. Every node that is needed must close all its goals.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rayon::Scope;
use rayon::prelude::*;
use taut_certificate::{Argument, Certificate, Name, NodeId, Plane, ROOT, Step};
use taut_core::{Atom, Case, Cases, Conjunction, Deadline, Graph, Interval, Precision};

use crate::Invalid;
use crate::network::Network;
use crate::state::State;

/// Checks that no run of `graph` satisfies any of `cases`, on the threads of the current rayon pool.
/// That covers the runs in exact arithmetic, and those in `floats`. Returns the number of nodes.
///
/// The header is left to the caller, as nothing rests on it.
pub fn check(
    graph: &Graph,
    cases: &Cases,
    certificate: &Certificate,
    floats: Option<Precision>,
    deadline: &Deadline,
) -> Result<usize, Invalid> {
    let network = Arc::new(Network::new(graph, floats)?);
    let mut roots = HashMap::new();
    for step in certificate.steps(ROOT) {
        let Step::Case { index, node } = step? else {
            return Err(Invalid::Rule("has a step outside any case"));
        };
        roots.insert(index as usize, node);
    }
    let walk = Walk { certificate, deadline, taken: Mutex::default(), fault: OnceLock::new() };
    (0..cases.count()).into_par_iter().try_for_each(|index| {
        let Some(Case { region, disjuncts }) = cases.get(index)? else { return Ok(()) };
        let node = *roots.get(&index).ok_or(Invalid::MissingCase(index))?;
        let is_false = |atom: &Atom| atom.terms.is_empty() && !atom.holds(&[], &[]);
        let goals = (0..).zip(&disjuncts).filter(|(_, atoms)| !atoms.iter().any(is_false));
        let open = goals.map(|(goal, _)| goal).collect();
        let state = Arc::new(State::new(&network, region.hull()));
        rayon::scope(|scope| walk.spawn(scope, &disjuncts, Task { node, state, open, cut: None }));
        walk.fault.get().cloned().map_or(Ok(()), Err)
    })?;
    Ok(walk.taken.lock().unwrap_or_else(PoisonError::into_inner).len())
}

/// A node that is still to be checked.
struct Task {
    node: NodeId,
    state: Arc<State>,
    open: BTreeSet<u32>,
    /// A cut that `state` does not show yet, and whether the node is above it.
    cut: Option<(Name, f64, bool)>,
}

struct Walk<'a> {
    certificate: &'a Certificate<'a>,
    deadline: &'a Deadline,
    /// No node serves twice, so the walk ends.
    taken: Mutex<HashSet<NodeId>>,
    fault: OnceLock<Invalid>,
}

impl Walk<'_> {
    fn spawn<'s>(&'s self, scope: &Scope<'s>, disjuncts: &'s [Conjunction], task: Task) {
        if !task.open.is_empty() && self.fault.get().is_none() {
            scope.spawn(move |scope| {
                if let Err(fault) = self.visit(scope, disjuncts, task) {
                    self.fault.get_or_init(|| fault);
                }
            });
        }
    }

    fn visit<'s>(
        &'s self,
        scope: &Scope<'s>,
        disjuncts: &'s [Conjunction],
        Task { node, mut state, mut open, cut }: Task,
    ) -> Result<(), Invalid> {
        if !self.taken.lock().unwrap_or_else(PoisonError::into_inner).insert(node) {
            return Err(Invalid::Rule("uses a node twice"));
        }
        if let Some((name, at, is_above)) = cut {
            Arc::make_mut(&mut state).cut(name, at, is_above)?;
        }
        let mut steps = self.certificate.steps(node);
        while let Some(&goal) = open.first().filter(|_| !state.is_empty) {
            if self.deadline.expired() {
                return Err(Invalid::Stopped);
            }
            match steps.next().ok_or(Invalid::Open { node, goal })?? {
                Step::Case { .. } => return Err(Invalid::Rule("has a case inside a case")),
                Step::Delegate { goals, node } => {
                    let open = goals.into_iter().filter(|goal| open.remove(goal)).collect();
                    self.spawn(
                        scope,
                        disjuncts,
                        Task { node, state: state.clone(), open, cut: None },
                    );
                }
                Step::Split { name, at, nodes } => {
                    for (node, is_above) in nodes.into_iter().zip([false, true]) {
                        let (state, open, cut) =
                            (state.clone(), open.clone(), (name, at, is_above));
                        self.spawn(scope, disjuncts, Task { node, state, open, cut: Some(cut) });
                    }
                    open.clear();
                }
                Step::Bound(layer) => Arc::make_mut(&mut state).bound(&layer)?,
                Step::Share(copies) => Arc::make_mut(&mut state).share(&copies)?,
                Step::Tighten(layer) => Arc::make_mut(&mut state).tighten(&layer)?,
                Step::Assume(arguments) => {
                    assume(Arc::make_mut(&mut state), &mut open, disjuncts, &arguments)?;
                }
            }
        }
        Ok(())
    }
}

/// What follows from one goal says nothing of the runs that satisfy another. So each argument gets
/// a state of its own, and ranges shrink only if there is one for every open goal.
fn assume(
    state: &mut State,
    open: &mut BTreeSet<u32>,
    disjuncts: &[Conjunction],
    arguments: &[Argument],
) -> Result<(), Invalid> {
    let follow = |state: &mut State, Argument { goal, planes }: &Argument| {
        planes.iter().try_for_each(|plane| state.assume(&disjuncts[*goal as usize], plane))
    };
    if let [only] = arguments
        && open.len() == 1
        && open.contains(&only.goal)
    {
        return follow(state, only);
    }
    // Many goals fall to one inequality with no multipliers. Those are quicker to take together.
    let plain = |Argument { goal, planes }: &Argument| match &planes[..] {
        [Plane { mix, multipliers, .. }] if multipliers.is_empty() && open.contains(goal) => {
            Some((*goal, disjuncts[*goal as usize].get(mix.first()?.0 as usize)?))
        }
        _ => None,
    };
    let (goals, atoms): (Vec<u32>, Vec<&Atom>) = arguments.iter().filter_map(plain).unzip();
    for (goal, _) in goals.iter().zip(state.refutes(&atoms)).filter(|(_, is_refuted)| *is_refuted) {
        open.remove(goal);
    }
    let (mut followed, mut hull) = (BTreeSet::new(), None::<Vec<Interval>>);
    for argument in arguments {
        if !open.contains(&argument.goal) {
            continue;
        }
        let mut own = state.clone();
        follow(&mut own, argument)?;
        if own.is_empty {
            open.remove(&argument.goal);
            continue;
        }
        followed.insert(argument.goal);
        match &mut hull {
            Some(hull) => hull.iter_mut().zip(own.ranges).for_each(|(all, it)| *all = all.hull(it)),
            None => hull = Some(own.ranges),
        }
    }
    if let Some(hull) = hull.filter(|_| open.is_subset(&followed)) {
        state.ranges = hull;
    }
    Ok(())
}
