//! A network's own rounding, as interval biases.
//!
//! The error of an operation grows with its operands, so the nodes are taken in order: the ranges of
//! each hold for all float runs up to it, and give the radii of the next. `docs/guarantees.md`
//! states what is assumed of a runtime.

mod operations;

use std::sync::Arc;

use taut_core::{Affine, Deadline, Graph, Interval, Matrix, NodeId, Op, Precision};

use self::operations::{Element, Floats, LIBRARY_UNITS, QUOTIENT_ROUNDINGS};
use crate::propagate::by_intervals;
use crate::relaxation::Shape;
use crate::{Image, Propagation, Propagator, System};

/// A softmax keeps the order of logits that are within this of the greatest. Further down, its
/// results may underflow and tie.
const SOFTMAX_SPAN: f64 = 60.0;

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
            Op::Affine(Affine { matrix, bias, radius, .. }) => {
                let sum = |row| {
                    floats.sum(matrix.row(row).entries(), [bias[row], radius[row]], 0.0, &read)
                };
                (0..values.count()).map(sum).collect()
            }
            Op::Divide { divisors, .. } => {
                let quotient = |(at, divisor): (usize, &f64)| {
                    let sum = floats.sum(
                        [(at, divisor.recip())].into_iter(),
                        [0.0; 2],
                        QUOTIENT_ROUNDINGS,
                        &read,
                    );
                    Element { radius: floats.checked(sum.radius, 8.0 * divisor.abs()), ..sum }
                };
                divisors.iter().enumerate().map(quotient).collect()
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
            Op::Product { sources, pairs } => {
                let factor =
                    |side: usize| self.nodes[sources[side].index()][pairs[at][side] as usize];
                floats.error(1.0, size, factor(0).range.magnitude() + factor(1).range.magnitude())
            }
            Op::Activation { kinds, .. } => floats.of_activation(kinds[at], read[at].range),
            Op::Affine(_) | Op::Divide { .. } => unreachable!("sums have their own rule"),
        }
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
