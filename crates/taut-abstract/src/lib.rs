//! Shrinking a network for one query, and refining it when it has shrunk too far.
//!
//! Every neuron gets a fate. Folding stable neurons and sharing proportional ones loses nothing
//! but rounding. Merging (INNAbstract) and linearising add runs that the network does not have,
//! and refinement takes them back. The last refinement is the network as it was read.

mod merge;
mod plan;
mod share;

use std::borrow::Cow;

use taut_bounds::{Goal, Propagation, Propagator, System};
use taut_core::{Case, Conjunction, Deadline, Graph, KnownBounds};

use crate::plan::Plan;

/// How far to shrink a network at first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// Not at all.
    Original,
    /// By folding and sharing.
    Lossless,
    /// Also by linearising all neurons but the most influential.
    Linearised,
    /// Also by merging the neurons of each layer into groups.
    Merged,
}

/// A network that has every run of the original on the region.
#[derive(Clone, Debug)]
pub struct Reduced<'a> {
    /// The network.
    pub graph: Cow<'a, Graph>,
    /// The ranges of its activations.
    pub bounds: KnownBounds,
    /// Whether it has runs that differ from the original's by more than rounding.
    pub is_lossy: bool,
}

enum Stage {
    Lossy(Plan),
    Lossless,
    Original(KnownBounds),
}

/// A sequence of ever finer abstractions of one network on one case of a property.
pub struct Abstractor<'a> {
    graph: &'a Graph,
    case: &'a Case,
    propagator: Propagator,
    /// The network after the lossless fates.
    system: System,
    goals: Vec<Goal>,
    stage: Stage,
}

impl<'a> Abstractor<'a> {
    /// Bounds `graph` on the region of `case`, and plans its first abstraction.
    pub fn new(graph: &'a Graph, case: &'a Case, start: Start, deadline: &Deadline) -> Self {
        let mut propagator = Propagator::new(Propagation::Symbolic, deadline);
        let sides = case.region.hull();
        let (system, mut stage) = if start == Start::Original {
            let (system, bounds) = propagator.bound_graph(graph, sides);
            (system, Stage::Original(bounds))
        } else {
            let place =
                |system: &mut System, _, layer| share::place(system, layer, &mut propagator);
            (System::compile(graph, sides, place), Stage::Lossless)
        };
        let (goals, excesses) = system.goals(sides, &case.disjuncts, &mut propagator);
        if matches!(start, Start::Linearised | Start::Merged) && !goals.is_empty() {
            stage = Stage::Lossy(Plan::new(&system, &excesses, &goals, start == Start::Merged));
        }
        Self { graph, case, propagator, system, goals, stage }
    }

    /// The disjuncts that the bounds alone do not refute.
    pub fn open_disjuncts(&self) -> Vec<Conjunction> {
        self.goals.iter().map(|goal| self.case.disjuncts[goal.disjunct].clone()).collect()
    }

    /// The neurons that the lossless fates leave, or all if those were not asked for.
    pub fn neurons(&self) -> usize {
        match self.stage {
            Stage::Original(_) => self.graph.neurons(),
            _ => self.system.neurons().len(),
        }
    }

    /// The current abstraction, or `None` if its bounds overflow.
    pub fn reduced(&mut self) -> Option<Reduced<'a>> {
        let (system, is_lossy) = match &self.stage {
            Stage::Original(bounds) => {
                let (graph, bounds) = (Cow::Borrowed(self.graph), bounds.clone());
                return self.system.is_finite().then_some(Reduced {
                    graph,
                    bounds,
                    is_lossy: false,
                });
            }
            Stage::Lossless => (Cow::Borrowed(&self.system), false),
            Stage::Lossy(plan) => {
                (Cow::Owned(plan.apply(&self.system, &mut self.propagator)), true)
            }
        };
        let system = system.folded(system.sides(), None).filter(System::is_finite)?;
        let (graph, bounds) = system.to_graph(self.graph.precision());
        Some(Reduced { graph: Cow::Owned(graph), bounds, is_lossy })
    }

    /// Moves to a finer abstraction, led by the `spurious` input if there is one. Returns false if
    /// there is none finer.
    pub fn refine(&mut self, spurious: Option<&[f64]>) -> bool {
        match &mut self.stage {
            Stage::Lossy(plan) => {
                if !plan.refine(&self.system, spurious) {
                    self.stage = Stage::Lossless;
                }
            }
            Stage::Lossless => {
                let (system, bounds) =
                    self.propagator.bound_graph(self.graph, self.case.region.hull());
                (self.system, self.stage) = (system, Stage::Original(bounds));
            }
            Stage::Original(_) => return false,
        }
        true
    }
}
