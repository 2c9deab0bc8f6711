//! Reads an ONNX model and lowers it to the core operators.
//!
//! The model is run once on tensors of symbols. Constants fold, rearrangements only move symbols
//! about, and each operator that does arithmetic on the input appends nodes with its own weights.

mod budget;
mod builder;
mod call;
mod decode;
mod fault;
mod half;
pub(crate) mod interface;
#[cfg(feature = "data")]
pub(crate) mod layers;
mod ops;
mod order;
pub(crate) mod proto;
mod shape;
mod stored;
mod tensor;
#[cfg(test)]
mod tests;
mod usage;
mod weights;
mod window;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use bytes::Bytes;
use taut_core::{Graph, Precision};

use self::budget::READS_PER_ENTRY;
use self::builder::Builder;
use self::call::Call;
pub use self::fault::{Fault, Faults, Problem};
use self::fault::{ensure, invalid, unsupported};
use self::interface::Interface;
use self::stored::Store;
pub use self::stored::external_files;
use self::tensor::{Cell, Tensor, Type};
use self::usage::Usage;
use crate::ErrorKind;

/// After this many nodes have failed, the rest are only looked up, as each failure may be slow.
const MOST_ATTEMPTS: usize = 20;

/// The network in `bytes`, which were read from `path`.
pub(crate) fn parse(bytes: Bytes, path: &Path) -> Result<Graph, ErrorKind> {
    Ok(parse_adapted(bytes, path, |_| Ok(()))?.0)
}

/// The same once `adapt` has changed the graph, with the shapes of its inputs and outputs.
pub(crate) fn parse_adapted(
    bytes: Bytes,
    path: &Path,
    adapt: impl FnOnce(&mut proto::Graph) -> Result<(), ErrorKind>,
) -> Result<(Graph, Interface), ErrorKind> {
    let mut model = decode::model(bytes)?;
    // A file that is cut off between two fields still decodes.
    let lacks = |part| ErrorKind::NotOnnx(format!("it has no {part}"));
    let graph = model.graph.as_mut().ok_or_else(|| lacks("graph"))?;
    adapt(graph)?;
    let standard = model.operator_sets.iter().filter(|set| proto::is_standard(&set.domain));
    let opset = standard.map(|set| set.version).max().ok_or_else(|| lacks("operator set"))?;
    Ok(lower(graph, opset, Store::new(path))?)
}

fn lower(graph: &proto::Graph, opset: i64, store: Store) -> Result<(Graph, Interface), Faults> {
    let order = order::needed_nodes(graph)?;
    let mut scope =
        Scope { tensors: HashMap::new(), opset, store, usage: Usage::of(graph, &order) };
    let mut builder = scope.declare_inputs(graph)?;
    let mut faults = scope.declare_initializers(graph);
    for index in order {
        if scope.store.budget.is_exhausted() {
            break;
        }
        let node = &graph.nodes[index];
        let results = match faults.len() < MOST_ATTEMPTS {
            true => scope.run(&mut builder, node),
            false => ops::find(node).map(|_| None),
        };
        let results = results.unwrap_or_else(|problem| {
            faults.push(Fault { place: order::describe(graph, index), problem });
            None
        });
        let results = match results {
            Some(results) => results.into_iter().map(Some).collect(),
            None => vec![None; node.outputs.len()],
        };
        scope.tensors.extend(node.outputs.iter().map(String::as_str).zip(results));
    }
    ensure!(faults.is_empty(), Faults(faults));
    Ok((builder.finish(&scope.outputs(graph)?), scope.interface(graph)))
}

/// What the names of a model stand for.
struct Scope<'a> {
    /// `None` for a tensor that is lost to a fault, which has been reported.
    tensors: HashMap<&'a str, Option<Tensor>>,
    opset: i64,
    store: Store<'a>,
    usage: Usage<'a>,
}

impl<'a> Scope<'a> {
    /// Lays the inputs that have no initializer end to end, as the input of a new graph.
    fn declare_inputs(&mut self, graph: &'a proto::Graph) -> Result<Builder, Faults> {
        let whole = |problem| Faults::one("the graph", problem);
        ensure!(graph.sparse_initializers.is_empty(), whole(unsupported!("a sparse initializer")));
        let given: HashSet<&str> = graph.initializers.iter().map(|it| it.name.as_str()).collect();
        let (mut total, mut shared) = (0, None);
        for input in graph.inputs.iter().filter(|input| !given.contains(input.name.as_str())) {
            let mut declare = || {
                let (kind, shape) = signature(input)?;
                ensure!(kind.half().is_none(), builder::foreign(kind));
                let precision = kind.precision()?;
                let uniform = *shared.get_or_insert(precision) == precision;
                ensure!(uniform, unsupported!("a mix of float types"));
                let tensor = builder::view(Graph::INPUT, total, kind, shape)?;
                total = shape::count(&[total + tensor.len()])?;
                Ok(tensor)
            };
            let tensor =
                declare().map_err(|p| Faults::one(format!("input {:?}", input.name), p))?;
            self.tensors.insert(&input.name, Some(tensor));
        }
        let precision = shared.ok_or_else(|| whole(invalid!("it has no input")))?;
        // A model that first of all narrows its inputs runs in `float32`.
        let reads_input = |node: &&proto::Node| {
            node.inputs.iter().any(|name| self.tensors.contains_key(name.as_str()))
        };
        let narrows = |node: &proto::Node| {
            let to_single = |it: &proto::Attribute| {
                matches!(Type::from_code(it.integer), Ok(Type::Float32)) && it.name == "to"
            };
            node.operator == "Cast" && node.attributes.iter().any(to_single)
        };
        let mut readers =
            graph.nodes.iter().filter(reads_input).filter(|it| it.operator != "Shape").peekable();
        let narrowed = readers.peek().is_some() && readers.all(narrows);
        let graph = Graph::new(total, if narrowed { Precision::Single } else { precision });
        Ok(Builder::new(graph, self.store.budget.clone()))
    }

    /// Decodes the initializers that are read.
    fn declare_initializers(&mut self, graph: &'a proto::Graph) -> Vec<Fault> {
        let mut faults = Vec::new();
        for stored in graph.initializers.iter().filter(|it| self.usage.reads(&it.name) > 0) {
            let tensor = self.store.decode(stored).map_err(|problem| {
                faults.push(Fault { place: format!("initializer {:?}", stored.name), problem });
            });
            self.tensors.insert(&stored.name, tensor.ok());
            if self.store.budget.is_exhausted() {
                break;
            }
        }
        faults
    }

    /// The tensor called `name`, unless it is lost.
    fn get(&self, name: &str) -> fault::Result<Option<&Tensor>> {
        let tensor = self.tensors.get(name).map(Option::as_ref);
        tensor.ok_or_else(|| invalid!("the tensor {name:?} has no value that taut can compute"))
    }

    /// The results of `node`. If an input is lost there are none, but the operator is still looked
    /// up, so that one run names every unsupported node.
    fn run(&self, builder: &mut Builder, node: &proto::Node) -> fault::Result<Option<Vec<Tensor>>> {
        let operator = ops::find(node)?;
        let mut inputs = Vec::with_capacity(node.inputs.len());
        for name in &node.inputs {
            if name.is_empty() {
                inputs.push(None);
            } else if let Some(tensor) = self.get(name)? {
                inputs.push(Some(tensor));
            } else {
                return Ok(None);
            }
        }
        for input in inputs.iter().flatten() {
            builder.spend(shape::span(input.shape()) / READS_PER_ENTRY)?;
        }
        let call = Call { node, inputs, opset: self.opset, store: &self.store, usage: &self.usage };
        let results = operator.lower(builder, &call)?;
        // Widening is exact, and a comparison is checked where it is used.
        for result in results.iter().filter(|it| !matches!(it.kind, Type::Float64 | Type::Bool)) {
            builder.check_operand(result)?;
        }
        builder.spend(results.iter().map(|result| shape::span(result.shape())).sum())?;
        Ok(Some(results))
    }

    /// The elements of all outputs, end to end.
    fn outputs(&self, graph: &proto::Graph) -> Result<Vec<Cell>, Faults> {
        let mut cells = Vec::new();
        for output in &graph.outputs {
            let mut append = || {
                let tensor = self.get(&output.name)?.expect("without faults nothing is lost");
                tensor.kind.precision()?;
                shape::count(&[cells.len() + tensor.len()])?;
                cells.extend_from_slice(&tensor.cells()?);
                Ok(())
            };
            append()
                .map_err(|problem| Faults::one(format!("output {:?}", output.name), problem))?;
        }
        ensure!(!cells.is_empty(), Faults::one("the graph", invalid!("it has no output")));
        Ok(cells)
    }
}

/// The declared type and shape of `input`. A dimension without a positive size counts as 1.
fn signature(input: &proto::ValueInfo) -> fault::Result<(Type, Vec<usize>)> {
    let tensor = input.kind.as_ref().and_then(|kind| kind.tensor.as_ref());
    let tensor = tensor.ok_or_else(|| unsupported!("an input that is no tensor"))?;
    let shape = tensor.shape.as_ref().ok_or_else(|| unsupported!("an input without a shape"))?;
    let sizes: Vec<i64> = shape.dimensions.iter().map(|dimension| dimension.size.max(1)).collect();
    Ok((Type::from_code(tensor.element_type.into())?, shape::sizes(&sizes)?))
}
