//! What becomes of each tensor, for the operators whose lowering depends on that.

use std::collections::HashMap;

use super::proto;

/// The operators that give their first input's elements unchanged and in order.
const RESHAPES: &[&str] = &["Dropout", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"];

/// Who reads the tensors of a graph.
pub struct Usage<'a> {
    reads: HashMap<&'a str, usize>,
    /// The tensor that is the whole output but for reshapes.
    last: Option<&'a String>,
}

impl<'a> Usage<'a> {
    /// The usage by the outputs of `graph` and by the nodes in `order`, which runs forwards.
    pub fn of(graph: &'a proto::Graph, order: &[usize]) -> Self {
        let nodes = order.iter().map(|&index| &graph.nodes[index]);
        let outputs = graph.outputs.iter().map(|output| &output.name);
        let mut reads = HashMap::new();
        for name in nodes.clone().flat_map(|node| &node.inputs).chain(outputs) {
            *reads.entry(name.as_str()).or_default() += usize::from(!name.is_empty());
        }
        let mut last = if let [output] = &graph.outputs[..] { Some(&output.name) } else { None };
        for node in nodes.rev() {
            if last.is_some() && node.outputs.first() == last && RESHAPES.contains(&&*node.operator)
            {
                last = node.inputs.first();
            }
        }
        Self { reads, last }
    }

    /// How often the tensor `name` is an output or is read by a node that the outputs need.
    pub fn reads(&self, name: &str) -> usize {
        self.reads.get(name).copied().unwrap_or(0)
    }

    /// Whether the result of `node` is the model's whole output, but for reshapes.
    pub fn is_last(&self, node: &proto::Node) -> bool {
        self.last.is_some() && node.outputs.first() == self.last
    }
}
