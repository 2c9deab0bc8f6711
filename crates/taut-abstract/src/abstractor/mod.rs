//! The sequence of abstractions of one network on one case of a property.

mod floats;

use std::borrow::Cow;

use taut_bounds::{Goal, Propagation, Propagator, Rows, System, with_rounding};
use taut_certificate::{Name, Page};
use taut_core::{Case, Conjunction, Deadline, Graph, KnownBounds, Region};

use crate::part::Part;
use crate::plan::Plan;
use crate::standalone::standalone;
use crate::{Merging, Start, Strategy, influence, share};

/// A network that has every run of the original on the region.
#[derive(Clone, Debug)]
pub struct Reduced<'a> {
    /// The network.
    pub graph: Cow<'a, Graph>,
    /// The ranges of its activations.
    pub bounds: KnownBounds,
    /// Whether it has runs that differ from the original's by more than rounding.
    pub is_lossy: bool,
    /// The least lower bound, after one pass, of the disjuncts aimed at. A proof needs it above zero.
    pub bound: f64,
    /// What a certificate calls the neurons of each activation node. Empty for the original's.
    pub names: Vec<Vec<Name>>,
}

/// What has been done to the network as a whole, from coarse to fine.
enum Base {
    NearlyShared,
    Lossless,
    Original(KnownBounds),
}

/// A sequence of ever finer abstractions of one network on one case of a property.
pub struct Abstractor<'a> {
    model: &'a Graph,
    /// The model, with an allowance for its rounding on this part if the strategy asks for one.
    graph: Cow<'a, Graph>,
    case: &'a Case,
    part: Part<'a>,
    /// The other parts of the region that are still open.
    waiting: Vec<Part<'a>>,
    deadline: Deadline,
    /// The steps that lead to `system`.
    page: Page<'a>,
    propagator: Propagator<'a>,
    base: Base,
    /// The network before any plan. Every plan inherits its bounds.
    system: System,
    excesses: Rows,
    /// What is left to refute. Plans take the last goal first.
    goals: Vec<Goal>,
    suspects: Vec<Vec<f64>>,
    plan: Option<Plan>,
}

impl<'a> Abstractor<'a> {
    /// Bounds `graph` on the region of `case`, and plans its first abstraction.
    pub fn new(
        graph: &'a Graph,
        case: &'a Case,
        start: impl Into<Strategy>,
        deadline: &Deadline,
    ) -> Self {
        Self::recording(graph, case, start.into(), deadline, Page::default())
    }

    /// The same, with the evidence going to `page`. That has no steps for merging and linearising.
    pub fn recording(
        graph: &'a Graph,
        case: &'a Case,
        strategy: Strategy,
        deadline: &Deadline,
        page: Page<'a>,
    ) -> Self {
        let (region, is_open) = (Cow::Borrowed(&case.region), vec![true; case.disjuncts.len()]);
        Self::on(graph, case, Part { region, strategy, is_open, halvings: 0, page }, deadline)
    }

    fn on(model: &'a Graph, case: &'a Case, part: Part<'a>, deadline: &Deadline) -> Self {
        let (strategy, sides, page) = (part.strategy, part.region.hull(), part.page.fresh());
        let mut propagator = Propagator::new(Propagation::Symbolic, deadline);
        let mut graph = Cow::Borrowed(model);
        if let Some(floats) = strategy.floats {
            graph = Cow::Owned(with_rounding(model, [sides, case.region.hull()], floats, deadline));
            propagator = propagator.thorough();
        }
        propagator.write_to(page);
        let (system, base) = if strategy.start == Start::Original {
            let (system, bounds) = propagator.bound_graph(&graph, sides);
            (system, Base::Original(bounds))
        } else {
            let near = strategy.start != Start::Lossless;
            let (system, is_lossy) = share::compile(&graph, sides, near, &mut propagator, page);
            (system, if is_lossy { Base::NearlyShared } else { Base::Lossless })
        };
        let (mut goals, excesses) = system.goals(sides, &case.disjuncts, &mut propagator);
        goals.retain(|goal| part.is_open[goal.disjunct]);
        let mut suspects = Vec::new();
        if strategy.start == Start::Linearised {
            (goals, suspects) =
                influence::unrefuted(&system, &excesses, &goals, deadline).into_iter().unzip();
        }
        let (deadline, plan) = (deadline.clone(), None);
        let mut abstractor = Self {
            model,
            graph,
            case,
            page,
            part,
            waiting: Vec::new(),
            deadline,
            propagator,
            base,
            system,
            excesses,
            goals,
            suspects,
            plan,
        };
        abstractor.close_if_done();
        match strategy.start {
            Start::Merged if !abstractor.goals.is_empty() => {
                abstractor.plan = Some(abstractor.merged_plan()).filter(Plan::is_lossy);
            }
            _ => abstractor.linearise_for_next_goal(),
        }
        abstractor
    }

    fn close_if_done(&mut self) {
        if self.goals.is_empty() {
            self.part.close(self.page, []);
        }
    }

    /// Groups for the open goals, or for the outputs if there are none.
    fn merged_plan(&self) -> Plan {
        let (system, outputs) = (&self.system, self.system.outputs());
        let output = |row| Goal { disjunct: 0, rows: row..row + 1, best_row: row, bound: 0.0 };
        let weights = match self.goals.is_empty() {
            true => influence::on_all(
                system,
                outputs,
                &Vec::from_iter((0..outputs.count()).map(output)),
            ),
            false => influence::on_all(system, &self.excesses, &self.goals),
        };
        Plan::merged(system, weights, self.part.strategy.merging)
    }

    fn linearise_for_next_goal(&mut self) {
        if let (Start::Linearised, Some(goal)) = (self.part.strategy.start, self.goals.last()) {
            let influences = influence::on_goal(&self.system, &self.excesses, goal, &self.deadline);
            let plan = Plan::linearised(&self.system, &influences, self.part.strategy.kept);
            self.plan = Some(plan).filter(Plan::is_lossy);
        }
    }

    fn disjuncts(&self, goals: &[Goal]) -> Vec<Conjunction> {
        goals.iter().map(|goal| self.case.disjuncts[goal.disjunct].clone()).collect()
    }

    /// Whether any disjunct is open.
    pub fn is_open(&self) -> bool {
        !self.goals.is_empty()
    }

    /// After [`Start::Linearised`]: for each disjunct that the network without any neuron does not
    /// refute, its position and that abstraction's candidate. The likeliest come first.
    pub fn suspects(&self) -> impl Iterator<Item = (usize, &[f64])> {
        self.goals.iter().zip(&self.suspects).rev().map(|(goal, input)| (goal.disjunct, &input[..]))
    }

    /// Where the goals start that the current abstraction is for. A lossy one takes a single goal,
    /// so that a proof is not lost when another goal needs a refinement.
    fn first_aimed(&self) -> usize {
        let takes_one = self.plan.is_some() || self.part.strategy.start == Start::Linearised;
        if takes_one { self.goals.len().saturating_sub(1) } else { 0 }
    }

    /// The open disjuncts to try on the current abstraction. Empty when none is open.
    pub fn aim(&self) -> Vec<Conjunction> {
        self.disjuncts(&self.goals[self.first_aimed()..])
    }

    /// Where a backend's proof of the [aim](Self::aim) goes, and the positions of its disjuncts.
    pub fn trail(&self) -> (Page<'a>, Vec<u32>) {
        (self.page, self.goals[self.first_aimed()..].iter().map(|it| it.disjunct as u32).collect())
    }

    /// Records that the [aim](Self::aim) is refuted, and moves to an abstraction for the next.
    pub fn settle(&mut self) {
        self.goals.truncate(self.first_aimed());
        self.close_if_done();
        self.linearise_for_next_goal();
        self.take_next_part();
    }

    fn take_next_part(&mut self) {
        while self.goals.is_empty()
            && let Some(part) = self.waiting.pop()
        {
            let waiting = std::mem::take(&mut self.waiting);
            *self = Self { waiting, ..Self::on(self.model, self.case, part, &self.deadline) };
        }
    }

    /// The inputs that the current abstraction is for: the case's region or, where near copies are
    /// shared, a part of it.
    pub fn region(&self) -> &Region {
        &self.part.region
    }

    /// Whether the current abstraction may be far from the network, and has a refinement that is
    /// about as small. A backend should then not be given long.
    pub fn is_coarse(&self) -> bool {
        self.plan.is_some() || self.halves()
    }

    fn halves(&self) -> bool {
        (matches!(self.base, Base::NearlyShared) || !self.system.is_finite())
            && self.part.can_halve(&self.system)
    }

    /// The neurons that folding and sharing leave, or all if those were not asked for.
    pub fn neurons(&self) -> usize {
        match self.base {
            Base::Original(_) => self.graph.neurons(),
            _ => self.system.neurons().len(),
        }
    }

    /// The current abstraction, or `None` if its bounds overflow.
    pub fn reduced(&mut self) -> Option<Reduced<'a>> {
        let least = |goals: &[Goal]| goals.iter().map(|goal| goal.bound).fold(0.0, f64::min);
        let (mut bound, mut names) = (least(&self.goals[self.first_aimed()..]), Vec::new());
        let (graph, bounds) = match &self.base {
            Base::Original(_) if !self.system.is_finite() => return None,
            Base::Original(bounds) => (self.graph.clone(), bounds.clone()),
            _ => {
                let system = self.planned()?;
                if self.plan.is_some() {
                    let (sides, aim) = (self.part.region.hull(), self.aim());
                    bound = least(&system.goals(sides, &aim, &mut self.propagator).0);
                }
                if self.page.is_kept() {
                    names.extend(system.layers().iter().map(|layer| system.pending(layer).names));
                }
                let (graph, bounds) = system.to_graph(self.graph.precision());
                (Cow::Owned(graph), bounds)
            }
        };
        let is_lossy = self.plan.is_some() || matches!(self.base, Base::NearlyShared);
        Some(Reduced { graph, bounds, is_lossy, bound, names })
    }

    fn planned(&mut self) -> Option<System> {
        let planned = self.plan.as_ref().map(|plan| plan.apply(&self.system, &mut self.propagator));
        let system = planned.as_ref().unwrap_or(&self.system);
        system.folded(system.sides(), None).filter(System::is_finite)
    }

    /// Moves to a finer abstraction, led by the `spurious` input if there is one. Returns false if
    /// there is none finer.
    pub fn refine(&mut self, spurious: Option<&[f64]>) -> bool {
        if let Some(mut plan) = self.plan.take() {
            plan.refine(&self.system, spurious);
            self.plan = Some(plan).filter(Plan::is_lossy);
            return true;
        }
        let halves = self.halves() || self.is_rounding_to_blame(spurious);
        let start = match self.base {
            _ if halves => self.part.strategy.start,
            Base::NearlyShared => Start::Lossless,
            Base::Lossless => Start::Original,
            Base::Original(_) => return false,
        };
        self.part.close(self.page, self.goals.drain(..).map(|goal| goal.disjunct));
        self.part.strategy.start = start;
        match halves {
            true => self.waiting.extend(self.part.halves(&self.system)),
            false => self.waiting.push(self.part.clone()),
        }
        self.take_next_part();
        true
    }

    /// `graph`, folded, shared and merged for `case`, as an ordinary network with constants of the
    /// same float type. Its free choices are further inputs after the graph's own: for every input
    /// in the region, some values of those in `[-1, 1]` give the graph's output exactly.
    ///
    /// `None` if a bound or a constant overflows.
    pub fn standalone(graph: &'a Graph, case: &'a Case, merging: Merging) -> Option<Graph> {
        let strategy = Strategy { merging, ..Start::Shared.into() };
        let mut abstractor = Self::new(graph, case, strategy, &Deadline::default());
        abstractor.plan = Some(abstractor.merged_plan());
        standalone(&abstractor.planned()?, graph.precision())
    }
}
