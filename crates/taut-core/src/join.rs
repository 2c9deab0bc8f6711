//! Several networks as parts of one graph.

use std::collections::BTreeMap;

use crate::{Graph, NodeId, Op};

/// A network that is being copied into another graph.
struct Guest<'a> {
    graph: &'a Graph,
    /// What has become of its nodes so far.
    renamed: Vec<NodeId>,
}

impl Graph {
    /// Appends each network, fed by the node beside it, and returns the nodes of their outputs.
    /// Heads are left out.
    ///
    /// Networks whose activation nodes agree in number and size share those nodes: of `k` such
    /// networks, the `j`-th has its neuron `i` at `j * size / k + i`. Alike neurons thus meet in one
    /// layer, where they can be relaxed together. All that this adds are copies, which change no
    /// value in the reals or in floats.
    ///
    /// # Panics
    /// If a node does not have the size of its network's input.
    pub fn push_side_by_side(&mut self, networks: &[(&Self, NodeId)]) -> Vec<NodeId> {
        let mut families: BTreeMap<Vec<usize>, Vec<(usize, Guest)>> = BTreeMap::new();
        for (place, &(graph, input)) in networks.iter().enumerate() {
            assert_eq!(self.size(input), graph.inputs(), "the number of inputs");
            let layers = graph.nodes().filter(|(_, op)| matches!(op, Op::Activation { .. }));
            let sizes = layers.map(|(node, _)| graph.size(node)).collect();
            families.entry(sizes).or_default().push((place, Guest { graph, renamed: vec![input] }));
        }
        let mut outputs = vec![Self::INPUT; networks.len()];
        for mut family in families.into_values() {
            loop {
                let (mut arguments, mut kinds, mut ends) = (Vec::new(), Vec::new(), vec![0]);
                for (_, guest) in &mut family {
                    if let Some(Op::Activation { source, kinds: own }) = self.admit(guest) {
                        arguments.extend(self.elements(source));
                        kinds.extend(own);
                        ends.push(kinds.len());
                    }
                }
                if ends.len() == 1 {
                    break;
                }
                let source = self.gather(&arguments);
                let layer = self.push(Op::Activation { source, kinds });
                for ((_, guest), ends) in family.iter_mut().zip(ends.windows(2)) {
                    let own = Vec::from_iter((ends[0]..ends[1]).map(|index| (layer, index)));
                    let values = self.gather(&own);
                    self.adopt(guest, values);
                }
            }
            for (place, guest) in family {
                outputs[place] = guest.renamed[guest.graph.output().index()];
            }
        }
        outputs
    }

    /// Copies the nodes of `guest` up to its next activation, which is returned instead.
    fn admit(&mut self, guest: &mut Guest) -> Option<Op> {
        for (_, op) in guest.graph.nodes().skip(guest.renamed.len()) {
            let mut op = op.clone();
            op.sources_mut().iter_mut().for_each(|source| *source = guest.renamed[source.index()]);
            if matches!(op, Op::Activation { .. }) {
                return Some(op);
            }
            let node = self.push(op);
            self.adopt(guest, node);
        }
        None
    }

    /// Records that `node` stands for the next node of `guest`, with the shortcut that this has.
    fn adopt(&mut self, Guest { graph, renamed }: &mut Guest, node: NodeId) {
        let own = graph.shortcut(NodeId(renamed.len()));
        if let Some((source, shortcut)) = own {
            self.set_output(node);
            self.shorten(renamed[source.index()], shortcut.clone());
        }
        renamed.push(node);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Activation, Matrix, Precision};

    fn network(weight: f64) -> Graph {
        let mut graph = Graph::new(2, Precision::Double);
        let scaled =
            graph.push_affine(&[Graph::INPUT], Matrix::diagonal(&[1.0, weight]), vec![0.0; 2]);
        graph.push_maximum(scaled, vec![vec![0, 1]]);
        graph
    }

    #[test]
    fn alike_networks_share_layers_and_keep_their_exact_maxima() {
        let mut other = Graph::new(2, Precision::Double);
        other.push_activation(Graph::INPUT, Activation::RELU);
        let mut all = Graph::new(2, Precision::Double);
        let networks = [&network(1.0), &other, &network(2.0)].map(|it| (it.clone(), Graph::INPUT));
        let outputs = all.push_side_by_side(&networks.each_ref().map(|it| (&it.0, it.1)));
        let elements = Vec::from_iter(outputs.into_iter().flat_map(|node| all.elements(node)));
        all.gather(&elements);
        assert_eq!(all.evaluate(&[-1e30, 0.1]), [0.1, 0.0, 0.1, 0.2]);
        let layers = all.nodes().filter(|(_, op)| matches!(op, Op::Activation { .. }));
        assert_eq!(Vec::from_iter(layers.map(|(node, _)| all.size(node))), [2, 2]);
    }
}
