//! A network's own rounding, as interval biases.
//!
//! The error of an operation grows with its operands, so the nodes are taken in order: the ranges of
//! each hold for all float runs up to it, and give the radii of the next. `docs/guarantees.md`
//! states what is assumed of a runtime.

use std::sync::Arc;

use taut_core::{
    Activation, Affine, Deadline, Function, Graph, Interval, Matrix, NodeId, Op, Precision,
};

use crate::propagate::by_intervals;
use crate::relaxation::Shape;
use crate::rounding::{gamma, lower_bound};
use crate::{Image, Propagation, Propagator, System};

/// What a library function may err by, in units of rounding of its scale.
const LIBRARY_UNITS: f64 = 64.0;

/// The roundings of a division: by way of a reciprocal, and of a divisor that is a root of a sum.
const QUOTIENT_ROUNDINGS: f64 = 5.0;

/// A softmax keeps the order of logits that are within this of the greatest. Further down, its
/// results may underflow and tie.
const SOFTMAX_SPAN: f64 = 60.0;

/// Covers the rounding of the radii themselves, and leaves a checker room for its own ranges.
const SURPLUS: f64 = 1.001;

/// A graph whose exact runs on the box `sides` include every run of `graph` in the floats of
/// `precision`. `whole` is the box that `sides` was cut from. If those floats may overflow, the
/// outputs have infinite radii.
///
/// Its activation nodes are those of `graph`. If there is a softmax head, the outputs are logits
/// that compare as the rounded results do.
pub fn with_rounding(
    graph: &Graph,
    [sides, whole]: [&[Interval]; 2],
    precision: Precision,
    deadline: &Deadline,
) -> Graph {
    let mut propagator = Propagator::new(Propagation::Symbolic, deadline).thorough();
    let mut errors =
        Errors { graph, floats: Floats::of(precision), sides, whole, nodes: Vec::new() };
    let place = |system: &mut System, _, mut layer| {
        propagator.bound_layer(system, &mut layer);
        system.place(&layer)
    };
    System::compile_with(graph, sides, place, |system, node, values| {
        errors.amend(system, node, values)
    });
    errors.into_graph()
}

/// The constants of a float type.
#[derive(Clone, Copy)]
struct Floats {
    precision: Precision,
    /// The relative error of one rounding.
    unit: f64,
    /// The least normal number: the error of one underflow, even if that flushes to zero.
    normal: f64,
    largest: f64,
}

impl Floats {
    fn of(precision: Precision) -> Self {
        let (epsilon, normal, largest) = match precision {
            Precision::Single => (f32::EPSILON.into(), f32::MIN_POSITIVE.into(), f32::MAX.into()),
            Precision::Double => (f64::EPSILON, f64::MIN_POSITIVE, f64::MAX),
        };
        Self { precision, unit: epsilon / 2.0, normal, largest }
    }

    /// The roundings of a constant on its way into this type.
    fn conversions(self, constant: f64) -> f64 {
        f64::from(self.precision.round(constant) != constant)
    }

    /// The error of `roundings` of a result of this `size`, whose operands have the size `operands`.
    fn error(self, roundings: f64, size: f64, operands: f64) -> f64 {
        let error = roundings * self.unit * size + self.normal * (4.0 + operands);
        self.checked(error, size.max(operands))
    }

    fn checked(self, error: f64, size: f64) -> f64 {
        if (size + error) * SURPLUS <= self.largest { error * SURPLUS } else { f64::INFINITY }
    }

    /// The error of an activation on `range`.
    fn of_activation(self, kind: Activation, range: Interval) -> f64 {
        let (size, reach) = (kind.image(range).magnitude(), range.magnitude());
        // These are often computed by way of a sum with 1, or of the argument times a factor.
        let scale = match kind {
            Activation::Relu { slope: 0.0 | 1.0 } | Activation::Spread => return 0.0,
            Activation::Function(function) if function.is_step() => return 0.0,
            Activation::Relu { slope } => return self.error(2.0, size, reach + slope.abs()),
            Activation::Function(Function::SQUARE) => return self.error(1.0, size, reach),
            Activation::Function(Function::Power(_) | Function::Exp) => size,
            Activation::Function(Function::Elu(factor)) => size + factor.abs(),
            Activation::Sigmoid | Activation::Tanh | Activation::Function(Function::Erf) => 1.0,
            Activation::Function(Function::Log) => size + 1.0,
            Activation::Function(_) => size + reach + 1.0,
        };
        self.error(LIBRARY_UNITS, scale, reach)
    }
}

/// The terms of a sum, which a runtime may mix with those of a sum that it is added to.
#[derive(Clone, Copy, Default)]
struct Terms {
    count: f64,
    /// The most that the positive ones add up to, and the negative ones.
    reach: [f64; 2],
    /// The magnitudes of the products, each times its roundings.
    rounded: f64,
    /// The part of the error that the radii so far allow for.
    covered: f64,
}

impl Terms {
    fn of(term: Interval, roundings: f64) -> Self {
        let reach = [term.upper.max(0.0), (-term.lower).max(0.0)];
        Self { count: 1.0, reach, rounded: roundings * term.magnitude(), covered: 0.0 }
    }

    fn join(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            reach: [0, 1].map(|side| self.reach[side] + other.reach[side]),
            rounded: self.rounded + other.rounded,
            covered: self.covered + other.covered,
        }
    }

    /// The error in any order. A partial sum is at most the greater reach plus the error so far,
    /// and each of the `count - 1` additions errs by one unit of its result.
    fn error(self, unit: f64) -> f64 {
        let room = (1.0 - 4.0 * (self.count + 5.0) * unit).max(0.0);
        unit * (self.rounded + (self.count - 1.0).max(0.0) * self.reach[0].max(self.reach[1]))
            / room
    }
}

/// What is known of one element in float runs.
#[derive(Clone, Copy)]
struct Element {
    range: Interval,
    radius: f64,
    /// `None` unless it is a sum.
    terms: Option<Terms>,
}

struct Errors<'a> {
    graph: &'a Graph,
    floats: Floats,
    sides: &'a [Interval],
    whole: &'a [Interval],
    nodes: Vec<Vec<Element>>,
}

impl Errors<'_> {
    /// Finds the radii of `node`, whose exact `values` are over `system`, and adds them.
    fn amend(&mut self, system: &System, node: NodeId, values: Image) -> Image {
        let (op, floats) = (self.graph.op(node), self.floats);
        let sources = op.sources().iter().flat_map(|source| &self.nodes[source.index()]);
        let read = Vec::from_iter(sources.copied());
        let mut elements: Vec<Element> = match op {
            Op::Affine(affine) => {
                (0..values.count()).map(|row| self.sum(affine, row, &read)).collect()
            }
            _ => {
                let mut ranges = vec![Interval::ALL; values.count()];
                by_intervals(system, &values.rows(system), &mut ranges);
                let element = |(at, range): (usize, Interval)| {
                    let range = self.exact_range(op, at, &read).intersect(range);
                    Element { range, radius: self.radius(op, at, range, &read), terms: None }
                };
                ranges.into_iter().enumerate().map(element).collect()
            }
        };
        // A runtime's softmax takes other steps than the nodes do. It subtracts the greatest logit.
        if let Some((source, size)) = self.graph.softmax_at(node) {
            let logits = self.nodes[source.index()].iter().map(|it| it.range.magnitude());
            let units = 3.0 * LIBRARY_UNITS + 2.0 * size as f64 + 8.0 * logits.fold(0.0, f64::max);
            for element in &mut elements {
                element.radius += floats.error(units, 1.0, 1.0);
                element.terms = None;
            }
        }
        for Element { range, radius, .. } in elements.iter_mut().filter(|it| it.radius != 0.0) {
            *range = Interval::new(range.lower - *radius, range.upper + *radius).widened();
        }
        let amended = values.mix((0..).zip(&elements).map(|(at, it)| ([(at, 1.0)], it.radius)));
        self.nodes.push(elements);
        amended
    }

    /// A range for element `at` of a node that is no sum, which needs no rounding of a system.
    fn exact_range(&self, op: &Op, at: usize, read: &[Element]) -> Interval {
        match op {
            Op::Input => self.sides[at],
            Op::Activation { kinds, .. } => kinds[at].image(read[at].range),
            _ => Interval::ALL,
        }
    }

    /// The error of element `at` of a node that is no sum. Without the error it lies in `range`.
    fn radius(&self, op: &Op, at: usize, range: Interval, read: &[Element]) -> f64 {
        let (floats, size) = (self.floats, range.magnitude());
        match op {
            // Rounding keeps an input within a range whose ends are floats.
            Op::Input => match [self.whole[at].lower, self.whole[at].upper]
                .map(|it| floats.conversions(it))
            {
                [0.0, 0.0] => 0.0,
                _ => floats.error(1.0, size, size + 1.0),
            },
            Op::Divide { divisors, .. } => {
                let operands = read[at].range.magnitude() + divisors[at].recip().abs();
                let error = floats.error(QUOTIENT_ROUNDINGS, size, operands);
                floats.checked(error, divisors[at].abs() * 8.0)
            }
            Op::Product { sources, pairs } => {
                let factor =
                    |side: usize| self.nodes[sources[side].index()][pairs[at][side] as usize];
                floats.error(1.0, size, factor(0).range.magnitude() + factor(1).range.magnitude())
            }
            Op::Activation { kinds, .. } => floats.of_activation(kinds[at], read[at].range),
            Op::Affine(_) => unreachable!("sums have their own rule"),
        }
    }

    /// Row `row` of `affine`, before its own error.
    fn sum(&self, affine: &Affine, row: usize, read: &[Element]) -> Element {
        let (floats, bias, entries) = (self.floats, affine.bias[row], affine.matrix.row(row));
        match (entries.entries().next(), entries.stored()) {
            (Some((at, 1.0)), 1) if bias == 0.0 && affine.radius[row] == 0.0 => {
                return Element { radius: 0.0, ..read[at] };
            }
            _ => {}
        }
        let mut range = Interval::new(bias - affine.radius[row], bias + affine.radius[row]);
        let (mut size, mut operands) = (range.magnitude(), 0.0);
        let mut terms = match bias {
            0.0 => Terms::default(),
            _ => Terms::of(Interval::point(bias), floats.conversions(bias)),
        };
        for (at, weight) in entries.entries() {
            let Element { range: value, terms: parts, .. } = read[at];
            let term =
                Interval::point(weight * value.lower).hull(Interval::point(weight * value.upper));
            range = Interval::new(range.lower + term.lower, range.upper + term.upper);
            size += term.magnitude();
            operands += 2.0 + weight.abs() + value.magnitude();
            // A value below half of the least float is zero, and adding that is exact.
            if weight != 0.0 && value.magnitude() >= floats.normal * floats.unit {
                let roundings = floats.conversions(weight) + f64::from(weight.abs() != 1.0);
                let parts = parts.filter(|_| weight == 1.0);
                terms = terms.join(parts.unwrap_or_else(|| Terms::of(term, roundings)));
            }
        }
        let rounding = gamma(entries.stored()) * size + f64::MIN_POSITIVE;
        let range =
            Interval::new(lower_bound(range.lower, rounding), -lower_bound(-range.upper, rounding));
        let (error, reach) = (terms.error(floats.unit), terms.reach[0].max(terms.reach[1]));
        let radius = (error - terms.covered).max(0.0) + floats.normal * (2.0 + operands);
        let radius = floats.checked(radius, (reach + error).max(operands));
        Element { range, radius, terms: Some(Terms { covered: error, ..terms }) }
    }

    /// How far each logit must be free to move, to compare as the rounded results of a softmax can.
    fn of_head(&self) -> Vec<f64> {
        let logits = &self.nodes[self.graph.output().index()];
        let greatest = logits.iter().map(|it| it.range.upper).fold(f64::MIN, f64::max);
        let size = logits.iter().map(|it| it.range.magnitude()).fold(0.0, f64::max);
        let units = 2.0 * LIBRARY_UNITS + 2.0 * logits.len() as f64 + 8.0 * size;
        let radius = |logit: &Element| match greatest - logit.range.lower <= SOFTMAX_SPAN {
            true => self.floats.error(units, 1.0, size),
            false => self.floats.checked(2.0 * size, size),
        };
        logits.iter().map(radius).collect()
    }

    fn into_graph(self) -> Graph {
        let mut rounded = Graph::new(self.graph.inputs(), self.graph.precision());
        let blur = |graph: &mut Graph, node: NodeId, radius: Vec<f64>| {
            if radius.iter().all(|radius| *radius == 0.0) {
                return node;
            }
            let matrix = Arc::new(Matrix::diagonal(&vec![1.0; radius.len()]));
            graph.push(Op::Affine(Affine {
                sources: vec![node],
                matrix,
                bias: vec![0.0; radius.len()],
                radius,
            }))
        };
        let mut renamed = Vec::new();
        for ((_, op), elements) in self.graph.nodes().zip(&self.nodes) {
            let radii = Vec::from_iter(elements.iter().map(|it| it.radius));
            let mut op = op.clone();
            op.sources_mut().iter_mut().for_each(|source| *source = renamed[source.index()]);
            renamed.push(match op {
                Op::Input => blur(&mut rounded, Graph::INPUT, radii),
                Op::Affine(mut affine) => {
                    for (own, radius) in
                        affine.radius.iter_mut().zip(radii).filter(|it| it.1 != 0.0)
                    {
                        *own = (*own + radius).next_up();
                    }
                    rounded.push(Op::Affine(affine))
                }
                other => {
                    let node = rounded.push(other);
                    blur(&mut rounded, node, radii)
                }
            });
        }
        let mut output = renamed[self.graph.output().index()];
        // An infinity spoils even what multiplies it by zero.
        if !self.nodes.iter().flatten().all(|it| it.radius.is_finite()) {
            output = blur(&mut rounded, output, vec![f64::INFINITY; self.graph.outputs()]);
        } else if self.graph.head().is_some() {
            output = blur(&mut rounded, output, self.of_head());
        }
        rounded.set_output(output);
        rounded
    }
}
