//! Which nodes the outputs need, and in what order.

use std::collections::{HashMap, HashSet};

use super::fault::{Faults, invalid};
use super::proto;

/// The positions of the nodes that the outputs depend on, each after those that it reads.
pub fn needed_nodes(graph: &proto::Graph) -> Result<Vec<usize>, Faults> {
    let producers = producers(graph)?;
    let producer = |name: &String| producers.get(name.as_str()).copied();

    #[derive(Clone, Copy)]
    enum State {
        Unseen,
        Open,
        Done,
    }
    let mut states = vec![State::Unseen; graph.nodes.len()];
    let mut order = Vec::new();
    // Depth first on a stack of its own, as a model may be deeper than the call stack.
    let roots = graph.outputs.iter().rev().filter_map(|output| producer(&output.name));
    let mut stack: Vec<(usize, bool)> = roots.map(|node| (node, false)).collect();
    while let Some((node, leaving)) = stack.pop() {
        match states[node] {
            State::Unseen => {
                states[node] = State::Open;
                stack.push((node, true));
                let read = graph.nodes[node].inputs.iter().rev().filter_map(producer);
                stack.extend(read.map(|node| (node, false)));
            }
            State::Open if leaving => {
                states[node] = State::Done;
                order.push(node);
            }
            State::Open => {
                return Err(Faults::one(describe(graph, node), invalid!("it depends on itself")));
            }
            State::Done => {}
        }
    }
    Ok(order)
}

/// The node that computes each tensor. No name may be given two values.
fn producers(graph: &proto::Graph) -> Result<HashMap<&str, usize>, Faults> {
    let twice = |name: &str| Faults::one(format!("tensor {name:?}"), invalid!("defined twice"));
    let mut given = HashSet::new();
    let mut inputs = HashSet::new();
    for initializer in &graph.initializers {
        if !given.insert(&initializer.name) {
            return Err(twice(&initializer.name));
        }
    }
    for input in &graph.inputs {
        if !inputs.insert(&input.name) {
            return Err(twice(&input.name));
        }
    }
    let mut producers = HashMap::with_capacity(graph.nodes.len());
    for (index, node) in graph.nodes.iter().enumerate() {
        for name in node.outputs.iter().filter(|name| !name.is_empty()) {
            let repeated = producers.insert(name.as_str(), index).is_some();
            if repeated || given.contains(name) || inputs.contains(name) {
                return Err(twice(name));
            }
        }
    }
    Ok(producers)
}

/// The node at `index`, in the words by which a user can find it.
pub fn describe(graph: &proto::Graph, index: usize) -> String {
    let node = &graph.nodes[index];
    let operator = node.operator.escape_debug();
    match (node.name.as_str(), node.outputs.first()) {
        ("", Some(output)) => format!("node {index} ({operator}, with output {output:?})"),
        (name, _) => format!("node {name:?} ({operator})"),
    }
}
