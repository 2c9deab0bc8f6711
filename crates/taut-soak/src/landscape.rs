//! A network whose highest output is known or nearly so, and the questions to ask of it.
//!
//! A threshold near that height leaves few violating inputs, so a bound that is only a little too
//! tight excludes them all.

use num_rational::BigRational;
use num_traits::ToPrimitive;
use rand::RngExt;
use taut::{Atom, Formula, Graph, Interval, Number, Precision, Property, Region};
use taut_testkit::{
    TestRng, at_least, equal_to, exact_output, maximum, on_box, output_enclosure, sample,
    shuffled_run, summit, within,
};

use crate::query::{Query, Subject, Truth};
use crate::setup::pick;

/// A violation by this much is clear, if the network's numbers are of the order of 1.
const CLEAR: f64 = 1e-4;

pub struct Landscape {
    graph: Graph,
    region: Region,
    /// The bounds on the inputs: `region`, or decimals that it holds.
    inputs: Formula,
    /// A value that the first output reaches or exceeds, if there is a finite one.
    height: Option<BigRational>,
    /// Whether no output is higher. The graph is then small and piecewise linear.
    is_exact: bool,
    /// The highest input that a climb found.
    summit: Option<Vec<f64>>,
    /// Whether the network's numbers are of the order of 1.
    is_tame: bool,
}

impl Landscape {
    /// A small piecewise-linear network, with its exact maximum.
    pub fn exact(graph: Graph, region: Region) -> Self {
        let inputs = within(region.hull(), Number::from);
        Self::exact_within(graph, region, inputs)
    }

    /// The same on the box that `inputs` describes, which is about `region`.
    pub fn exact_within(graph: Graph, region: Region, inputs: Formula) -> Self {
        let height = Some(maximum(&graph, &inputs));
        Self { graph, region, inputs, height, is_exact: true, summit: None, is_tame: true }
    }

    /// Any network, with the height that a climb reaches.
    pub fn climbed(seed: u64, graph: Graph, region: Region) -> Self {
        let (summit, inputs) = (summit(seed, &graph, &region), within(region.hull(), Number::from));
        let outputs = output_enclosure(&graph, &summit, Precision::Double);
        let height = outputs.and_then(|outputs| BigRational::from_float(outputs[0].lower));
        Self { graph, region, inputs, height, is_exact: false, summit: Some(summit), is_tame: true }
    }

    /// The landscape of another network and region with the same maximum.
    pub fn moved(self, (graph, region): (Graph, Region)) -> Self {
        Self { inputs: within(region.hull(), Number::from), graph, region, summit: None, ..self }
    }

    /// Notes that the network's numbers differ widely, so that no violation is clear to a solver.
    pub fn wild(self) -> Self {
        Self { is_tame: false, ..self }
    }

    pub fn ask(&self, rng: &mut TestRng) -> Query {
        let point = sample(&self.region, rng);
        if let Some(query) = rng.random_bool(0.1).then(|| self.pin_float_run(&point, rng)).flatten()
        {
            return query;
        }
        let can_pin = self.inputs == within(self.region.hull(), Number::from);
        let pinned = (can_pin && rng.random_bool(0.15)).then(|| self.pin(&point, rng)).flatten();
        let (atoms, truth, question) = pinned.unwrap_or_else(|| self.threshold(rng));
        let atoms = atoms.into_iter().map(Formula::Atom);
        let formula = Formula::And(atoms.chain([self.inputs.clone()]).collect());
        let (inputs, outputs) = (self.graph.inputs(), self.graph.outputs());
        let subject = Subject::Single(self.graph.clone(), Property { inputs, outputs, formula });
        let suspects = self.summit.iter().cloned().chain([point]).collect();
        Query { needs_floats: false, subject, truth, question, suspects }
    }

    /// The first output reaches the height, a float next to it, or a value some way off.
    fn threshold(&self, rng: &mut TestRng) -> (Vec<Atom>, Truth, String) {
        let nearest = self.height.as_ref().and_then(ToPrimitive::to_f64);
        let (Some(height), Some(nearest)) = (&self.height, nearest.filter(|it| it.abs() < 1e300))
        else {
            return (vec![at_least(0, 0.0)], Truth::Open, "Y_0 >= 0".into());
        };
        let threshold = match rng.random_range(0..10) {
            0 | 1 => Number::from(height.clone()),
            2 | 3 => {
                let step = pick(rng, &[f64::next_down, f64::next_down, f64::next_up]);
                (0..rng.random_range(0..5)).fold(nearest, |value, _| step(value)).into()
            }
            kind => {
                let centre = Vec::from_iter(self.region.hull().iter().map(|side| side.centre()));
                let relief = (nearest - self.graph.evaluate(&centre)[0]).abs();
                let scale =
                    if relief.is_normal() && relief < 1e300 { relief } else { nearest.abs() };
                let digits = if kind < 8 { 0.3..5.0 } else { 5.0..15.0 };
                let offset = scale * 10f64.powf(-rng.random_range(digits));
                (nearest + pick(rng, &[-offset, -offset, offset])).into()
            }
        };
        let (strict, room) = (rng.random_bool(0.3), height - threshold.rational());
        let (sign, room) = (room.cmp(&BigRational::default()), room.to_f64().unwrap_or(0.0));
        let truth = match sign.is_gt() || (sign.is_eq() && !strict) {
            true if self.is_tame && room > CLEAR => Truth::ClearlyViolated,
            true => Truth::Violated,
            false if self.is_exact => Truth::Holds,
            false => Truth::Open,
        };
        let relation = if strict { ">" } else { ">=" };
        let question = format!("Y_0 {relation} the height {nearest:e} less {room:e}");
        (vec![Atom { strict, ..at_least(0, threshold) }], truth, question)
    }

    /// The input is `point`, or a box at it, and the outputs are exactly those of one float run there.
    fn pin_float_run(&self, point: &[f64], rng: &mut TestRng) -> Option<Query> {
        let precision = self.graph.precision();
        let point = Vec::from_iter(point.iter().map(|value| precision.round(*value)));
        let outputs = shuffled_run(&self.graph, &point, rng);
        let outputs =
            outputs.into_iter().map(BigRational::from_float).collect::<Option<Vec<_>>>()?;
        output_enclosure(&self.graph, &point, precision).filter(|_| self.graph.head().is_none())?;
        let share = pick(rng, &[0.0, 0.0, 1e-9, 1e-3]);
        let sides =
            Vec::from_iter(point.iter().map(|&it| Interval::new(it, it + share * it.abs())));
        let property = on_box(&self.graph, &Region::new(&sides), &equal_to(&outputs));
        Some(Query {
            subject: Subject::Single(self.graph.clone(), property),
            truth: Truth::Violated,
            question: format!("the outputs are those of a float run at {point:?}"),
            needs_floats: true,
            suspects: Vec::new(),
        })
    }

    /// All outputs equal those at `point`, or lie close to them.
    fn pin(&self, point: &[f64], rng: &mut TestRng) -> Option<(Vec<Atom>, Truth, String)> {
        let ranges = output_enclosure(&self.graph, point, Precision::Double)?;
        let question = |how: &str| format!("the outputs are {how} those at {point:?}");
        if self.is_exact && rng.random() {
            let atoms = equal_to(&exact_output(&self.graph, point));
            return Some((atoms, Truth::Violated, question("exactly")));
        }
        let share = 10f64.powf(-rng.random_range(3.0..17.0));
        let sides = |(index, range): (usize, &Interval)| {
            let slack = share * range.magnitude();
            [at_least(index, range.lower - slack), at_least(index, range.upper + slack).negated()]
        };
        let atoms = ranges.iter().enumerate().flat_map(sides).collect();
        Some((atoms, Truth::Violated, question(&format!("within {share:e} of"))))
    }
}
