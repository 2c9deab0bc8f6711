//! The columns of an affine node that reads the elements of several nodes.

use std::collections::BTreeMap;

use taut_core::{Graph, Matrix, NodeId, SparseRows};

use crate::onnx::tensor::Cell;

/// `matrix` with each column moved to its place in `columns`, or dropped if it has none.
pub fn renumber(matrix: &Matrix, columns: &[Option<usize>], width: usize) -> Matrix {
    let mut result = SparseRows::new(width);
    let mut entries = Vec::new();
    for row in 0..matrix.rows() {
        let moved = |(column, weight): (usize, f64)| Some((columns[column]?, weight));
        entries.extend(matrix.row(row).entries().filter_map(moved));
        entries.sort_unstable_by_key(|entry| entry.0);
        result.push(entries.drain(..));
    }
    result.finish()
}

/// The nodes to which some cells refer, laid end to end in the order of their first use.
pub struct Sources {
    /// The first column of each node.
    starts: BTreeMap<NodeId, usize>,
    pub width: usize,
}

impl Sources {
    pub fn of<'a>(graph: &Graph, cells: impl Iterator<Item = &'a Cell>) -> Self {
        let mut sources = Self { starts: BTreeMap::new(), width: 0 };
        for cell in cells {
            if let Cell::Variable(node, _) = *cell
                && !sources.starts.contains_key(&node)
            {
                sources.starts.insert(node, sources.width);
                sources.width += graph.size(node);
            }
        }
        sources
    }

    pub fn nodes(&self) -> Vec<NodeId> {
        let mut nodes: Vec<NodeId> = self.starts.keys().copied().collect();
        nodes.sort_by_key(|node| self.starts[node]);
        nodes
    }

    /// The column of `cell`, unless it is a constant.
    pub fn column(&self, cell: Cell) -> Option<usize> {
        match cell {
            Cell::Variable(node, index) => Some(self.starts[&node] + index as usize),
            _ => None,
        }
    }

    /// Whether `cells` are all the columns in order.
    pub fn are_exactly(&self, cells: &[Cell]) -> bool {
        cells.iter().map(|&cell| self.column(cell)).eq((0..self.width).map(Some))
    }

    /// The column of each cell, if none occurs twice and every constant is zero. Otherwise weights
    /// would have to be added up or multiplied out, which rounds.
    pub fn distinct_columns(&self, cells: &[Cell]) -> Option<Vec<Option<usize>>> {
        let mut used = vec![false; self.width];
        let column = |&cell: &Cell| match self.column(cell) {
            Some(column) => (!std::mem::replace(&mut used[column], true)).then_some(Some(column)),
            None => (cell == Cell::Real(0.0)).then_some(None),
        };
        cells.iter().map(column).collect()
    }
}
