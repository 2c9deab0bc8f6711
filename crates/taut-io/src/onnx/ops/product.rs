//! Matrix products.

use taut_core::{Matrix, SparseRows};

use super::arithmetic::{self, Pairs};
use crate::onnx::builder::Builder;
use crate::onnx::call::Call;
use crate::onnx::fault::{Result, ensure, invalid};
use crate::onnx::shape;
use crate::onnx::tensor::{self, Tensor};
use crate::onnx::weights::Layout;

/// The entries that take as much memory as an empty matrix.
const MATRIX_COST: usize = 16;

pub fn matmul(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let product =
        Product::new(Side::new(call.input(0)?, true)?, Side::new(call.input(1)?, false)?)?;
    product.lower(builder, None)
}

/// `alpha * A * B + beta * C`. With a factor other than 1 it takes two nodes, as the product of a
/// factor and a weight need not be a float.
pub fn gemm(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let (a, b) = (call.input(0)?, call.input(1)?);
    let (alpha, beta) = (call.float("alpha", 1.0)?, call.float("beta", 1.0)?);
    ensure!(b.rank() == 2, invalid!("the shape {:?} is not that of a matrix", b.shape()));
    let left = Side::new(a, !call.flag("transA", false)?)?;
    let product = Product::new(left, Side::new(b, call.flag("transB", false)?)?)?;
    let c = match call.optional(2).filter(|_| beta != 0.0) {
        Some(c) => c.clone(),
        None => Tensor::scalar(a.kind, 0.0)?,
    };
    a.common_type(&c)?;
    let c = c.broadcast(&product.shape)?;
    let c_is_bias = c.is_constant() && (beta == 1.0 || c.reals("bias")?.iter().all(|c| *c == 0.0));
    if alpha == 1.0 && c_is_bias {
        return product.lower(builder, Some(c.reals("bias")?));
    }
    let product = product.lower(builder, None)?;
    let product = builder.pinned(&product)?;
    let c = if c_is_bias { c } else { builder.pinned(&c)? };
    let Pairs { kind, shape, cells } = Pairs::of(&product, &c)?;
    let rows: Vec<_> =
        cells.into_iter().map(|(product, c)| [(alpha, product), (beta, c)]).collect();
    builder.sums(kind, shape, &rows)
}

/// A factor, seen as a batch of groups of vectors. The product takes their dot products.
struct Side<'a> {
    tensor: &'a Tensor,
    batch: &'a [usize],
    /// A row for each vector of a group.
    layout: Layout,
}

impl<'a> Side<'a> {
    /// The vectors run along the last axis if `along_last`, and else along the one before it.
    fn new(tensor: &'a Tensor, along_last: bool) -> Result<Self> {
        let (batch, rows, columns) = match *tensor.shape() {
            [] => return Err(invalid!("a factor is a scalar")),
            [length] => (&[][..], 1, length),
            [.., rows, columns] if along_last => {
                (&tensor.shape()[..tensor.rank() - 2], rows, columns)
            }
            [.., columns, rows] => (&tensor.shape()[..tensor.rank() - 2], rows, columns),
        };
        Ok(Self { tensor, batch, layout: Layout { rows, columns, by_columns: !along_last } })
    }

    /// The number of elements in a group.
    fn group_size(&self) -> usize {
        self.layout.rows * self.layout.columns
    }

    /// The group that serves each position of `batch`.
    fn groups(&self, batch: &[usize]) -> Vec<usize> {
        let own = tensor::positions(self.batch);
        tensor::flatten(own.broadcast(batch).expect("the batch is a broadcast of both sides"))
    }

    /// The position in the tensor of element `at` of a vector.
    fn position(&self, group: usize, vector: usize, at: usize) -> usize {
        let Layout { rows, columns, by_columns } = self.layout;
        let inside = if by_columns { at * rows + vector } else { vector * columns + at };
        group * self.group_size() + inside
    }

    /// A matrix for each group of a constant.
    fn matrices(&self) -> Result<Vec<Matrix>> {
        let (packed, size) = (self.tensor.packed()?, self.group_size());
        let matrix = |group| packed.part(group * size..(group + 1) * size).matrix(self.layout);
        (0..shape::count(self.batch)?).map(matrix).collect()
    }
}

struct Product<'a> {
    left: Side<'a>,
    right: Side<'a>,
    batch: Vec<usize>,
    shape: Vec<usize>,
}

impl<'a> Product<'a> {
    fn new(left: Side<'a>, right: Side<'a>) -> Result<Self> {
        left.tensor.common_type(right.tensor)?;
        let (a, b) = (left.tensor.shape(), right.tensor.shape());
        let fit = left.layout.columns == right.layout.columns;
        ensure!(fit, invalid!("the shapes {a:?} and {b:?} cannot be multiplied"));
        let batch = shape::broadcast(left.batch, right.batch)?;
        let matrices = [&left, &right].into_iter().filter(|side| side.tensor.rank() > 1);
        let shape: Vec<usize> =
            batch.iter().copied().chain(matrices.map(|side| side.layout.rows)).collect();
        shape::count(&shape)?;
        Ok(Self { left, right, batch, shape })
    }

    fn lower(self, builder: &mut Builder, bias: Option<Vec<f64>>) -> Result<Tensor> {
        let weights_right = self.right.tensor.is_constant();
        let (weights, input) =
            if weights_right { (&self.right, &self.left) } else { (&self.left, &self.right) };
        if !weights.tensor.is_constant() {
            return self.lower_bilinear(builder, bias);
        }
        shape::count(input.tensor.shape())?;
        builder.spend(MATRIX_COST * shape::count(weights.batch)?)?;
        let mut matrices = weights.matrices()?;
        let pairs = weights.groups(&self.batch).into_iter().zip(input.groups(&self.batch));
        let pairs: Vec<(usize, usize)> = pairs.collect();
        let stored: usize = pairs.iter().map(|pair| matrices[pair.0].stored()).sum();
        builder.spend(stored.saturating_mul(input.layout.rows))?;

        let matrix = if pairs.len() == 1 && input.layout.rows == 1 {
            matrices.swap_remove(0)
        } else {
            let mut rows = SparseRows::new(input.tensor.len());
            for (matrix, group) in pairs {
                for i in 0..self.left.layout.rows {
                    for j in 0..self.right.layout.rows {
                        let (row, vector) = if weights_right { (j, i) } else { (i, j) };
                        let entries = matrices[matrix].row(row).entries();
                        rows.push(entries.map(|(at, w)| (input.position(group, vector, at), w)));
                    }
                }
            }
            rows.finish()
        };
        let bias = bias.unwrap_or_else(|| vec![0.0; matrix.rows()]);
        builder.affine(input.tensor, matrix, bias, self.shape)
    }

    /// Where neither side is constant: every product of two elements, and then their sums.
    fn lower_bilinear(self, builder: &mut Builder, bias: Option<Vec<f64>>) -> Result<Tensor> {
        let Self { left, right, batch, shape } = self;
        let (sums, length) = (shape::count(&shape)?, left.layout.columns);
        let terms = shape::count(&[sums, length])?;
        let (left_cells, right_cells) = (left.tensor.cells()?, right.tensor.cells()?);
        let (mut lefts, mut rights) = (Vec::with_capacity(terms), Vec::with_capacity(terms));
        for (g, h) in left.groups(&batch).into_iter().zip(right.groups(&batch)) {
            for i in 0..left.layout.rows {
                for j in 0..right.layout.rows {
                    lefts.extend((0..length).map(|at| left_cells[left.position(g, i, at)]));
                    rights.extend((0..length).map(|at| right_cells[right.position(h, j, at)]));
                }
            }
        }
        let list = |cells| Tensor::new(left.tensor.kind, vec![terms], cells);
        let products = arithmetic::product(builder, &list(lefts)?, &list(rights)?)?;
        let rows = (0..sums).map(|sum| (sum * length..(sum + 1) * length).map(|at| (at, 1.0)));
        let bias = bias.unwrap_or_else(|| vec![0.0; sums]);
        builder.affine(&products, Matrix::from_rows(terms, rows), bias, shape)
    }
}
