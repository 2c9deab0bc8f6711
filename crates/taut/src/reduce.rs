//! Smaller networks that have every run of a model: for one query, or for all inputs.

use serde_json::json;
use taut_abstract::{
    Abstractor, IntervalError, IntervalLayer, IntervalNetwork, Merging, NodeFunction,
};
use taut_bounds::Propagation;
use taut_core::{Atom, Case, Formula, Graph, Interval, Property, Region, Variable};

use crate::error::{Error, cases_of};
use crate::output_ranges;

/// The size and the precision of a network, before or after it is reduced.
#[derive(Clone, Debug, PartialEq)]
pub struct Outline {
    /// The number of non-linear neurons.
    pub neurons: usize,
    /// The number of inputs.
    pub inputs: usize,
    /// A range for each output.
    pub ranges: Vec<Interval>,
}

impl Outline {
    /// That of `graph` on the inputs of `property`.
    pub fn new(graph: &Graph, property: &Property) -> Result<Self, Error> {
        let ranges = output_ranges(graph, property, Propagation::Symbolic)?;
        Ok(Self { neurons: graph.neurons(), inputs: graph.inputs(), ranges })
    }
}

/// An ordinary network that abstracts `graph` on the inputs of `property`, and that property for
/// it. If the new property holds, so does the old; a counterexample may be spurious.
///
/// The abstraction's free choices are further inputs, which the new property keeps in `[-1, 1]`.
///
/// ```
/// use taut::io::{Normalisation, read_network, read_property};
/// use taut::{Merging, Outline};
/// # std::env::set_current_dir("../..")?;
///
/// let graph = read_network("specs/cruise.nnet".as_ref(), Normalisation::Skip)?;
/// let property = read_property("specs/brakes-within-20m.vnnlib".as_ref())?;
/// let merging = Merging { size: "8".parse()?, ..Merging::default() };
/// let (smaller, its_property) = taut::reduce(&graph, &property, merging)?;
/// assert!(Outline::new(&smaller, &its_property)?.neurons < graph.neurons());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn reduce(
    graph: &Graph,
    property: &Property,
    merging: Merging,
) -> Result<(Graph, Property), Error> {
    let (graph, cases) = cases_of(graph, property)?;
    let graph = &*graph;
    let (mut sides, mut disjuncts) = (None::<Vec<Interval>>, Vec::new());
    for index in 0..cases.count() {
        let Some(case) = cases.get(index)? else { continue };
        let hull = sides.get_or_insert_with(|| case.region.hull().to_vec());
        hull.iter_mut().zip(case.region.hull()).for_each(|(hull, side)| *hull = hull.hull(*side));
        disjuncts.extend(case.disjuncts);
    }
    let case = Case { region: Region::new(&sides.ok_or(Error::EmptyRegion)?), disjuncts };
    let mut reduced = Abstractor::standalone(graph, &case, merging).ok_or(Error::Overflow)?;
    if let Some(head) = graph.head() {
        reduced.set_head(head);
    }
    let limit = |input: usize, sign: f64| {
        let terms = vec![(Variable::Input(input), sign.into())];
        Formula::Atom(Atom { terms, bound: 1.0.into(), strict: false })
    };
    let limits =
        (graph.inputs()..reduced.inputs()).flat_map(|at| [limit(at, -1.0), limit(at, 1.0)]);
    let formula = Formula::And(limits.chain([property.formula.clone()]).collect());
    let property = Property { inputs: reduced.inputs(), outputs: property.outputs, formula };
    Ok((reduced, property))
}

/// An interval network that has every run of a model, on any input. A final softmax is left off.
///
/// ```
/// use taut::io::{Normalisation, read_network};
/// use taut::{IntervalReduction, Merging};
/// # std::env::set_current_dir("../..")?;
///
/// let graph = read_network("specs/cruise.nnet".as_ref(), Normalisation::Skip)?;
/// let IntervalReduction { before, after, .. } = IntervalReduction::new(&graph, Merging::default())?;
/// assert!(after.neurons < before.neurons);
/// assert!(after.ranges[0].contains(graph.evaluate(&[1.0, 0.5, 0.0])[0]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct IntervalReduction {
    /// The reduced network.
    pub network: IntervalNetwork,
    /// The model, on inputs from -1 to 1.
    pub before: Outline,
    /// The reduced network, on the same.
    pub after: Outline,
}

impl IntervalReduction {
    /// With no region at hand, the box from -1 to 1 guides the selection and gives the ranges.
    pub fn new(graph: &Graph, merging: Merging) -> Result<Self, IntervalError> {
        let original = IntervalNetwork::from_graph(graph)?;
        let guide = vec![Interval::new(-1.0, 1.0); graph.inputs()];
        let network = original.reduced(merging, None, &guide)?;
        let [before, after] = [&original, &network].map(|network| Outline {
            neurons: network.neurons(),
            inputs: network.inputs(),
            ranges: network.propagate(&guide),
        });
        Ok(Self { network, before, after })
    }

    /// The reduced network in the form that docs/abstraction.md describes.
    pub fn to_json(&self) -> String {
        let function = |function: &NodeFunction| match function {
            NodeFunction::Relu(slopes) => {
                json!({"name": "relu", "slopes": [slopes.lower, slopes.upper]})
            }
            other => json!({"name": format!("{other:?}").to_lowercase()}),
        };
        let layer = |layer: &IntervalLayer| {
            let row = |row: &[Interval]| Vec::from_iter(row.iter().map(|it| [it.lower, it.upper]));
            json!({
                "sources": layer.sources,
                "rows": Vec::from_iter(layer.rows().map(row)),
                "functions": Vec::from_iter(layer.functions.iter().map(function)),
            })
        };
        let layers = Vec::from_iter(self.network.layers().iter().map(layer));
        json!({"inputs": self.network.inputs(), "layers": layers}).to_string()
    }
}
