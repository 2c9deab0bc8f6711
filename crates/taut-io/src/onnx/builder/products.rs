//! Products of two values that depend on the input.

use std::collections::HashMap;

use taut_core::{Activation, Function, NodeId, Op};

use super::Builder;
use crate::onnx::fault::Result;
use crate::onnx::tensor::Cell;

/// An element of a node.
pub type Element = (NodeId, u32);

impl Builder {
    /// The product of each pair. One that is a function of a single value becomes that function,
    /// which has the tighter relaxation.
    pub fn products(&mut self, pairs: &[[Element; 2]]) -> Result<Vec<Cell>> {
        self.spend(2 * pairs.len())?;
        let functions: Vec<_> = pairs.iter().map(|&pair| self.as_function(pair)).collect();
        let (arguments, kinds): (Vec<Cell>, Vec<Activation>) = (functions.iter().flatten())
            .map(|&((node, at), function)| {
                (Cell::Variable(node, at), Activation::Function(function))
            })
            .unzip();
        let general = || pairs.iter().zip(&functions).filter(|it| it.1.is_none()).map(|it| it.0);
        let [(left, lefts), (right, rights)] =
            [0, 1].map(|side| self.gather(general().map(|pair| pair[side]).collect()));
        let pairs = lefts.into_iter().zip(rights).map(<[u32; 2]>::from).collect();
        // Either node may be empty. Nothing reads it then, so it is pruned.
        let products = self.graph.push(Op::Product { sources: [left, right], pairs });
        let source = self.materialise(&arguments);
        let mut next = [(products, 0), (self.graph.push(Op::Activation { source, kinds }), 0)];
        let result = |function: &Option<_>| {
            let (node, taken) = &mut next[usize::from(function.is_some())];
            *taken += 1;
            Cell::Variable(*node, *taken - 1)
        };
        Ok(functions.iter().map(result).collect())
    }

    /// The product of `a` and `b` as a function of one element, if it has a known form.
    fn as_function(&self, [a, b]: [Element; 2]) -> Option<(Element, Function)> {
        let cell = |(node, at): Element| Cell::Variable(node, at);
        let gates = |gate: Element, value: Element| {
            self.argument(cell(gate), Activation::Sigmoid)
                .and_then(|it| self.ratio(it, cell(value)))
                == Some(1.0)
        };
        if a == b {
            return Some((a, Function::SQUARE));
        }
        let gated = [(a, b), (b, a)].into_iter().find(|&(value, gate)| gates(gate, value));
        gated.map(|(value, _)| (value, Function::Silu))
    }

    /// A node that holds all `elements`, and their positions in it.
    fn gather(&mut self, elements: Vec<Element>) -> (NodeId, Vec<u32>) {
        if let Some(&(node, _)) = elements.first()
            && elements.iter().all(|element| element.0 == node)
        {
            return (node, elements.into_iter().map(|element| element.1).collect());
        }
        let (mut cells, mut places) = (Vec::new(), HashMap::new());
        let place = |(node, at): Element| {
            *places.entry((node, at)).or_insert_with(|| {
                cells.push(Cell::Variable(node, at));
                cells.len() as u32 - 1
            })
        };
        let positions = elements.into_iter().map(place).collect();
        (self.materialise(&cells), positions)
    }
}
