//! What VNN-LIB 2.0 needs to know of ONNX: what is read, and a model's inputs and outputs.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::ops::table::TABLE;
use super::{Scope, proto};
use crate::{Network, Role};

/// The ONNX operator sets whose definitions the reader follows.
pub const ONNX_OPSETS: RangeInclusive<u32> = 7..=29;

/// The ONNX operators that are read, in alphabetical order.
pub fn onnx_operators() -> Vec<&'static str> {
    let mut names = Vec::from_iter(TABLE.iter().flat_map(|group| group.1).map(|entry| entry.0));
    names.sort_unstable();
    names
}

/// The shapes of a model's inputs and then of its outputs.
pub struct Interface {
    pub inputs: Vec<Vec<usize>>,
    pub outputs: Vec<Vec<usize>>,
}

impl Scope<'_> {
    /// The shapes that the inputs and outputs of `graph` have turned out to have.
    pub(super) fn interface(&self, graph: &proto::Graph) -> Interface {
        let shape = |info: &proto::ValueInfo| Some(self.get(&info.name).ok()??.shape().to_vec());
        let given = given(graph);
        let inputs = graph.inputs.iter().filter(|input| !given.contains(&input.name));
        Interface {
            inputs: inputs.filter_map(shape).collect(),
            outputs: graph.outputs.iter().filter_map(shape).collect(),
        }
    }
}

/// Gives the dynamic dimensions of the inputs their sizes in `network`, and puts its hidden
/// tensors before the outputs.
pub fn adapt(graph: &mut proto::Graph, network: &Network) -> Result<(), String> {
    let given = given(graph);
    let inputs = graph.inputs.iter_mut().filter(|input| !given.contains(&input.name));
    for (input, declared) in inputs.zip(network.tensors.iter().filter(|it| it.role == Role::Input))
    {
        let shape = input.kind.as_mut().and_then(|kind| kind.tensor.as_mut()?.shape.as_mut());
        if let Some(shape) = shape.filter(|shape| shape.dimensions.len() == declared.shape.len()) {
            let sizes = shape.dimensions.iter_mut().zip(&declared.shape);
            sizes
                .filter(|it| it.0.size <= 0)
                .for_each(|(dynamic, &size)| dynamic.size = size as i64);
        }
    }
    let results: HashSet<&String> = graph.nodes.iter().flat_map(|node| &node.outputs).collect();
    let mut outputs = Vec::new();
    for name in network.tensors.iter().filter_map(|tensor| tensor.onnx_name.clone()) {
        if !results.contains(&name) {
            return Err(format!("no node of the model has an output called {name:?}"));
        }
        outputs.push(proto::ValueInfo { name, ..Default::default() });
    }
    graph.outputs.splice(..0, outputs);
    Ok(())
}

/// The names of the initializers, which old models also list as inputs.
fn given(graph: &proto::Graph) -> HashSet<String> {
    graph.initializers.iter().map(|initializer| initializer.name.clone()).collect()
}
