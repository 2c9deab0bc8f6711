//! What a value was made from, for the operators that are spelt as several.

use taut_core::{Activation, Op};

use super::{Builder, view};
use crate::onnx::fault::Result;
use crate::onnx::tensor::{Cell, Tensor, Type};

/// The statement that the first of `sides` is the greater.
#[derive(Clone, Copy)]
pub struct Comparison {
    pub sides: (Cell, Cell),
    pub holds_at_ties: bool,
}

impl Builder {
    /// The tensor of which `input` is the plain ReLU, if there is one.
    pub fn before_relu(&self, input: &Tensor) -> Result<Option<Tensor>> {
        let argument = |&cell: &Cell| self.argument(cell, Activation::RELU);
        let cells: Option<Vec<Cell>> = input.cells()?.iter().map(argument).collect();
        cells.map(|cells| Tensor::new(input.kind, input.shape().to_vec(), cells)).transpose()
    }

    /// The value that gives `cell` through the activation `kind`, if there is one.
    pub fn argument(&self, cell: Cell, kind: Activation) -> Option<Cell> {
        let Cell::Variable(node, index) = cell else { return None };
        let Op::Activation { source, kinds } = self.graph.op(node) else { return None };
        (kinds[index as usize] == kind).then_some(Cell::Variable(*source, index))
    }

    /// The constant `factor` with `cell = factor * base`, if they are the same or one node says so.
    pub fn ratio(&self, cell: Cell, base: Cell) -> Option<f64> {
        if cell == base {
            return Some(1.0);
        }
        let Cell::Variable(node, index) = cell else {
            return (cell == Cell::Real(0.0)).then_some(0.0);
        };
        let Op::Affine(affine) = self.graph.op(node) else { return None };
        let mut terms = affine.matrix.row(index as usize).entries().filter(|term| term.1 != 0.0);
        let (mut column, factor) = terms.next()?;
        if terms.next().is_some() || affine.bias[index as usize] != 0.0 {
            return None;
        }
        for &source in &affine.sources {
            match column.checked_sub(self.graph.size(source)) {
                Some(rest) => column = rest,
                None => return (Cell::Variable(source, column as u32) == base).then_some(factor),
            }
        }
        None
    }

    /// Booleans that stand for `comparisons`.
    ///
    /// They refer to a node that only gives them a name. No arithmetic takes a boolean that depends
    /// on the input, and no output is one, so that node is always pruned.
    pub fn compare(&mut self, comparisons: Vec<Comparison>, shape: Vec<usize>) -> Result<Tensor> {
        self.spend_on_node(&shape)?;
        let node = self.push_sums(&vec![[]; comparisons.len()]);
        self.comparisons.insert(node, comparisons);
        view(node, 0, Type::Bool, shape)
    }

    /// What the boolean `cell` stands for, unless it is constant.
    pub fn compared(&self, cell: Cell) -> Option<Comparison> {
        let Cell::Variable(node, index) = cell else { return None };
        Some(self.comparisons.get(&node)?[index as usize])
    }
}
