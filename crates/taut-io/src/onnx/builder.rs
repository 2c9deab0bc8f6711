//! Appends nodes to the graph, for operators that think in tensors.
//!
//! Nothing here changes a weight. Views are resolved by renumbering columns, or by a node that
//! copies, and both are exact in the reals and in floats.

mod patterns;
mod products;
mod sources;

use std::collections::BTreeMap;

use taut_core::{Activation, Graph, Head, Interval, Matrix, NodeId, Op, Precision, SparseRows};

pub use self::patterns::Comparison;
use self::sources::{Sources, renumber};
use super::budget::{Budget, NODE_COST};
use super::fault::{Problem, Result, ensure, invalid, unsupported};
use super::shape;
use super::tensor::{Cell, Tensor, Type};

/// About the matrix entries and elements that a maximum, a clip or a softmax takes for each operand.
const LOWERED_COST: usize = 8;

/// A graph under construction.
pub struct Builder {
    graph: Graph,
    budget: Budget,
    /// What each element of a node that stands for comparisons says.
    comparisons: BTreeMap<NodeId, Vec<Comparison>>,
}

impl Builder {
    pub fn new(graph: Graph, budget: Budget) -> Self {
        Self { graph, budget, comparisons: BTreeMap::new() }
    }

    /// Accounts for `entries` more matrix entries or elements, before they are made.
    pub fn spend(&mut self, entries: usize) -> Result<()> {
        self.budget.spend(entries)
    }

    /// Accounts for the elements of a node, or of the constant that it folds to.
    fn spend_on_node(&mut self, shape: &[usize]) -> Result<()> {
        shape::count(shape)?;
        self.spend(NODE_COST * shape::span(shape))
    }

    /// Refuses a value that depends on the input unless it has the one type in which a run rounds.
    pub fn check_operand(&self, operand: &Tensor) -> Result<()> {
        match (operand.kind, self.graph.precision()) {
            (Type::Float32, Precision::Single) | (Type::Float64, Precision::Double) => Ok(()),
            _ if operand.is_constant() => Ok(()),
            (kind, _) => Err(foreign(kind)),
        }
    }

    /// The tensor `matrix * input + bias`, where `input` is flattened.
    pub fn affine(
        &mut self,
        input: &Tensor,
        matrix: Matrix,
        bias: Vec<f64>,
        shape: Vec<usize>,
    ) -> Result<Tensor> {
        self.spend_on_node(&shape)?;
        if input.is_constant() {
            let values = input.reals("operand")?;
            let fold = |(row, bias)| input.kind.real(matrix.row(row).dot(&values) + bias);
            let cells = bias.iter().enumerate().map(fold).collect::<Result<_>>()?;
            return Tensor::new(input.kind, shape, cells);
        }
        let cells = input.cells()?;
        let sources = Sources::of(&self.graph, cells.iter());
        let node = if sources.are_exactly(&cells) {
            self.graph.push_affine(&sources.nodes(), matrix, bias)
        } else if let Some(columns) = sources.distinct_columns(&cells) {
            let matrix = renumber(&matrix, &columns, sources.width);
            self.graph.push_affine(&sources.nodes(), matrix, bias)
        } else {
            let source = self.materialise(&cells);
            self.graph.push_affine(&[source], matrix, bias)
        };
        view(node, 0, input.kind, shape)
    }

    /// The tensor whose element `i` is the sum of `factor * cell` over `rows[i]`.
    ///
    /// For this to be exact, a row may hold one constant with a factor of ±1, and may repeat a
    /// variable only with factors of ±1. If no row computes anything, no node is made.
    pub fn sums<const N: usize>(
        &mut self,
        kind: Type,
        shape: Vec<usize>,
        rows: &[[(f64, Cell); N]],
    ) -> Result<Tensor> {
        self.spend_on_node(&shape)?;
        let only_term = |row: &[(f64, Cell); N]| {
            let mut terms = row.iter().filter(|term| term.0 != 0.0 && term.1 != Cell::Real(0.0));
            match (terms.next(), terms.next()) {
                (None, _) => Some(Cell::Real(0.0)),
                (Some(&(1.0, cell)), None) => Some(cell),
                _ => None,
            }
        };
        match rows.iter().map(only_term).collect() {
            Some(cells) => Tensor::new(kind, shape, cells),
            None => view(self.push_sums(rows), 0, kind, shape),
        }
    }

    fn push_sums<const N: usize>(&mut self, rows: &[[(f64, Cell); N]]) -> NodeId {
        let sources = Sources::of(&self.graph, rows.as_flattened().iter().map(|term| &term.1));
        let mut matrix = SparseRows::new(sources.width);
        let mut bias = vec![0.0; rows.len()];
        let mut entries: Vec<(usize, f64)> = Vec::with_capacity(N);
        for (row, bias) in rows.iter().zip(&mut bias) {
            for &(factor, cell) in row {
                if let Cell::Real(value) = cell {
                    *bias += factor * value;
                } else if let Some(column) = sources.column(cell) {
                    match entries.binary_search_by_key(&column, |entry| entry.0) {
                        Ok(at) => entries[at].1 += factor,
                        Err(at) => entries.insert(at, (column, factor)),
                    }
                }
            }
            matrix.push(entries.drain(..));
        }
        self.graph.push_affine(&sources.nodes(), matrix.finish(), bias)
    }

    /// Each element of `input` divided by its divisor.
    pub fn divide(&mut self, input: &Tensor, divisors: Vec<f64>) -> Result<Tensor> {
        ensure!(!divisors.contains(&0.0), invalid!("a divisor is zero"));
        if divisors.iter().all(|&divisor| divisor == 1.0) {
            return Ok(input.clone());
        }
        self.apply(input, input.shape().to_vec(), |graph, source| {
            graph.push(Op::Divide { source, divisors })
        })
    }

    /// Each element of `input` put through its activation.
    pub fn activate(&mut self, input: &Tensor, kinds: Vec<Activation>) -> Result<Tensor> {
        let push = |graph: &mut Graph, source| graph.push(Op::Activation { source, kinds });
        self.apply(input, input.shape().to_vec(), push)
    }

    /// The greatest element of `input` in each of `groups`, none of which is empty.
    pub fn maximum(
        &mut self,
        input: &Tensor,
        groups: Vec<Vec<usize>>,
        shape: Vec<usize>,
    ) -> Result<Tensor> {
        self.spend(shape::product([LOWERED_COST, groups.iter().map(Vec::len).sum()]))?;
        self.apply(input, shape, |graph, source| graph.push_maximum(source, groups))
    }

    /// Each element of `input` moved into its range, which is not empty.
    pub fn clip(&mut self, input: &Tensor, ranges: Vec<Interval>) -> Result<Tensor> {
        ensure!(ranges.iter().all(|range| range.clamp(0.0).is_finite()), Problem::NotFinite);
        if ranges.iter().all(|&range| range == Interval::ALL) {
            return Ok(input.clone());
        }
        self.spend(LOWERED_COST * ranges.len())?;
        self.apply(input, input.shape().to_vec(), |graph, source| graph.push_clip(source, ranges))
    }

    /// `head` of each run of `size` elements of `input`, which the runs fill.
    pub fn softmax(&mut self, input: &Tensor, size: usize, head: Head) -> Result<Tensor> {
        self.spend(LOWERED_COST * shape::count(input.shape())?)?;
        self.apply(input, input.shape().to_vec(), |graph, source| {
            graph.push_softmax(source, size, head)
        })
    }

    /// `ln Σ exp(z)` over each run of `size` elements of `input`, which the runs fill.
    pub fn log_sum_exp(
        &mut self,
        input: &Tensor,
        size: usize,
        shape: Vec<usize>,
    ) -> Result<Tensor> {
        self.spend(LOWERED_COST * shape::count(input.shape())?)?;
        self.apply(input, shape, |graph, source| graph.push_log_sum_exp(source, size))
    }

    /// The node that `push` appends to one that holds `input`. For a constant, its value.
    fn apply(
        &mut self,
        input: &Tensor,
        shape: Vec<usize>,
        push: impl FnOnce(&mut Graph, NodeId) -> NodeId,
    ) -> Result<Tensor> {
        self.spend_on_node(&shape)?;
        if input.is_constant() {
            let values = input.reals("operand")?;
            let mut alone = Graph::new(values.len(), self.graph.precision());
            push(&mut alone, Graph::INPUT);
            let cells = alone.evaluate(&values).into_iter().map(|value| input.kind.real(value));
            return Tensor::new(input.kind, shape, cells.collect::<Result<_>>()?);
        }
        let source = self.materialise(&input.cells()?);
        view(push(&mut self.graph, source), 0, input.kind, shape)
    }

    /// Makes runs apply `head` to the output.
    pub fn set_head(&mut self, head: Head) {
        self.graph.set_head(head);
    }

    /// The float tensor `input` as a node of its own, so that even its constants are not folded.
    pub fn pinned(&mut self, input: &Tensor) -> Result<Tensor> {
        self.spend_on_node(input.shape())?;
        view(self.materialise(&input.cells()?), 0, input.kind, input.shape().to_vec())
    }

    /// A node that holds just the float `cells`: an existing one if possible, else a copy.
    fn materialise(&mut self, cells: &[Cell]) -> NodeId {
        let sources = Sources::of(&self.graph, cells.iter());
        match sources.nodes()[..] {
            [node] if sources.are_exactly(cells) => node,
            _ => self.push_sums(&cells.iter().map(|&cell| [(1.0, cell)]).collect::<Vec<_>>()),
        }
    }

    /// The graph that outputs the float `cells`, without the nodes that they do not need.
    pub fn finish(mut self, cells: &[Cell]) -> Graph {
        let output = self.materialise(cells);
        self.graph.set_output(output);
        self.graph.pruned()
    }
}

/// Why a value of this type may not depend on the input.
pub fn foreign(kind: Type) -> Problem {
    match kind {
        Type::Float16 | Type::BFloat16 => {
            unsupported!("computing in {kind:?}, rather than only storing weights in it,")
        }
        Type::Float32 | Type::Float64 => unsupported!("computing in both Float32 and Float64"),
        _ => unsupported!("this use of a {kind:?} that depends on the input"),
    }
}

/// The elements of `node` from `first` on, as a tensor.
pub fn view(node: NodeId, first: usize, kind: Type, shape: Vec<usize>) -> Result<Tensor> {
    let indices = first..first + shape::count(&shape)?;
    Tensor::new(kind, shape, indices.map(|index| Cell::Variable(node, index as u32)).collect())
}
