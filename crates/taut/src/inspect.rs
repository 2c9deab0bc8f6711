//! A network's layers, and how much its relaxation loses in each.

use rayon::prelude::*;
use taut_bounds::relaxation::Shape;
use taut_bounds::{Propagation, Propagator};
use taut_core::{Activation, Deadline, Graph, Interval, KnownBounds, Op, Property};

use crate::error::{Error, cases_of};

/// A node of a graph.
#[derive(Clone, Debug, PartialEq)]
pub struct LayerReport {
    /// Such as `dense`, `sparse`, `relu` or `prelu`.
    pub kind: &'static str,
    /// The layers that it reads, by position.
    pub sources: Vec<usize>,
    /// Its number of elements.
    pub size: usize,
    /// The entries of its matrix, with a convolution's counted at each place.
    pub weights: usize,
    /// The least, the mean and the greatest slope left of zero, if it holds rectifiers.
    pub slopes: Option<[f64; 3]>,
    /// What is lost on a property's inputs, if it is an activation.
    pub looseness: Option<Looseness>,
}

/// How loosely symbolic propagation holds a layer of activations.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Looseness {
    /// The neurons that are not linear between their bounds.
    pub unstable: usize,
    /// The summed areas of their relaxations: a triangle for a rectifier, and the band between two
    /// parallel lines for a curve.
    pub area: f64,
}

/// Describes each node of `graph`. Of a property with several boxes, the loosest box is taken.
pub fn inspect(graph: &Graph, property: Option<&Property>) -> Result<Vec<LayerReport>, Error> {
    let mut looseness = vec![None; graph.nodes().len()];
    if let Some(property) = property {
        let (_, cases) = cases_of(graph, property)?;
        let on_box = |index| {
            let Some(case) = cases.get(index)? else { return Ok(Vec::new()) };
            let mut propagator = Propagator::new(Propagation::Symbolic, &Deadline::default());
            Ok(loosenesses(graph, &propagator.bound_graph(graph, case.region.hull()).1))
        };
        let area = |all: &[Option<Looseness>]| all.iter().flatten().map(|it| it.area).sum::<f64>();
        let looser = |a: Vec<_>, b: Vec<_>| {
            Ok::<_, Error>(if b.is_empty() || (!a.is_empty() && area(&a) >= area(&b)) {
                a
            } else {
                b
            })
        };
        looseness = (0..cases.count()).into_par_iter().map(on_box).try_reduce(Vec::new, looser)?;
    }
    let report = graph.nodes().map(|(node, op)| LayerReport {
        kind: kind(op),
        sources: op.sources().iter().map(|source| source.index()).collect(),
        size: graph.size(node),
        weights: if let Op::Affine(affine) = op { affine.matrix.stored() } else { 0 },
        slopes: slopes(op),
        looseness: looseness.get(node.index()).copied().flatten(),
    });
    Ok(report.collect())
}

fn loosenesses(graph: &Graph, bounds: &KnownBounds) -> Vec<Option<Looseness>> {
    let of_node = |(node, op): (_, &Op)| {
        let Op::Activation { kinds, .. } = op else { return None };
        let neurons = kinds.iter().zip(bounds.of(node)?);
        let unstable = neurons.filter(|(kind, range)| kind.stable(**range).is_none());
        Some(unstable.fold(Looseness::default(), |sum, (kind, range)| Looseness {
            unstable: sum.unstable + 1,
            area: sum.area + area(*kind, *range),
        }))
    };
    graph.nodes().map(of_node).collect()
}

/// A rectifier's triangle fills half of its band, which makes it `|1 - slope| * -lower * upper / 2`.
fn area(kind: Activation, range: Interval) -> f64 {
    let band = kind.band(range).width() * range.width();
    if matches!(kind, Activation::Relu { .. }) { band / 2.0 } else { band }
}

fn slopes(op: &Op) -> Option<[f64; 3]> {
    let Op::Activation { kinds, .. } = op else { return None };
    let slopes = kinds.iter().filter_map(|kind| match kind {
        Activation::Relu { slope } => Some(*slope),
        _ => None,
    });
    let mean = slopes.clone().sum::<f64>() / slopes.clone().count() as f64;
    Some([slopes.clone().reduce(f64::min)?, mean, slopes.reduce(f64::max)?])
}

fn kind(op: &Op) -> &'static str {
    match op {
        Op::Input => "input",
        Op::Affine(affine) if affine.matrix.as_dense().is_some() => "dense",
        Op::Affine(_) => "sparse",
        Op::Divide { .. } => "divide",
        Op::Product { .. } => "product",
        Op::Activation { kinds, .. } => match (slopes(op), kinds.first()) {
            (Some([0.0, _, 0.0]), _) => "relu",
            (Some([least, _, greatest]), _) if least == greatest => "leaky relu",
            (Some(_), _) => "prelu",
            (None, Some(Activation::Sigmoid)) => "sigmoid",
            (None, Some(Activation::Tanh)) => "tanh",
            (None, Some(Activation::Function(function))) => function.name(),
            (None, _) => "activation",
        },
    }
}

#[cfg(test)]
mod tests {
    use taut_core::Precision;

    use super::*;

    /// Proposition 3.1 of the PReLU paper.
    #[test]
    fn the_relaxation_area_falls_with_one_minus_the_slope() {
        let property = taut_io::parse_property(
            "(declare-const X_0 Real) (declare-const Y_0 Real)
             (assert (<= -2 X_0 3)) (assert (>= Y_0 9))",
        )
        .unwrap();
        for slope in [0.0, 0.25, 0.9, 1.0] {
            let mut graph = Graph::new(1, Precision::Single);
            graph.push_activation(Graph::INPUT, Activation::Relu { slope });
            let found = inspect(&graph, Some(&property)).unwrap()[1].looseness.unwrap_or_default();
            assert!((found.area - 3.0 * (1.0 - slope)).abs() < 1e-9, "{slope}: {found:?}");
            assert_eq!(found.unstable, usize::from(slope < 1.0));
        }
    }
}
