//! Reductions along axes. A mean is a sum and then a division, as `1 / n` is seldom a float.

use taut_core::{Function, Matrix};

use super::activation::{self, mapped};
use super::{arithmetic, extremum};
use crate::onnx::builder::Builder;
use crate::onnx::call::Call;
use crate::onnx::fault::{Result, ensure, unsupported};
use crate::onnx::shape;
use crate::onnx::tensor::{self, Tensor};

pub const ATTRIBUTES: &[&str] = &["axes", "keepdims", "noop_with_empty_axes"];

pub fn sum(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    Reduction::of(call)?.sum(builder, call.input(0)?)
}

pub fn mean(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    Reduction::of(call)?.mean(builder, call.input(0)?)
}

pub fn max(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let (groups, shape) = Reduction::of(call)?.groups(call.input(0)?)?;
    builder.maximum(call.input(0)?, groups, shape)
}

pub fn min(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let (groups, shape) = Reduction::of(call)?.groups(call.input(0)?)?;
    extremum::minimum(builder, call.input(0)?, groups, shape)
}

pub fn l1(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let magnitudes = activation::abs(builder, call)?;
    Reduction::of(call)?.sum(builder, &magnitudes)
}

pub fn sum_square(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let squares = mapped(builder, call.input(0)?, Function::SQUARE)?;
    Reduction::of(call)?.sum(builder, &squares)
}

pub fn l2(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let sums = sum_square(builder, call)?;
    mapped(builder, &sums, Function::Power(0.5))
}

pub fn log_sum_exp(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    let (groups, shape) = Reduction::of(call)?.groups(input)?;
    let cells = input.cells()?;
    let runs = groups.iter().flatten().map(|&at| cells[at]).collect();
    builder.log_sum_exp(&Tensor::new(input.kind, vec![cells.len()], runs)?, groups[0].len(), shape)
}

/// Each round multiplies the first half of the factors left by the second.
pub fn product(builder: &mut Builder, call: &Call) -> Result<Tensor> {
    let input = call.input(0)?;
    let (groups, shape) = Reduction::of(call)?.groups(input)?;
    let (cells, count) = (input.cells()?, groups.len());
    let nth = |nth: usize| groups.iter().map(move |group| group[nth]);
    let mut factors: Vec<_> = (0..groups[0].len()).flat_map(nth).map(|at| cells[at]).collect();
    while factors.len() > count {
        let half = factors.len() / count / 2 * count;
        let mut last_half =
            || Tensor::new(input.kind, vec![half], factors.split_off(factors.len() - half));
        let products = arithmetic::product(builder, &last_half()?, &last_half()?)?;
        factors.extend_from_slice(&products.cells()?);
    }
    Tensor::new(input.kind, shape, factors)
}

/// The axes along which a tensor is reduced.
pub struct Reduction {
    /// Ascending.
    axes: Vec<usize>,
    keeps_axes: bool,
}

impl Reduction {
    fn of(call: &Call) -> Result<Self> {
        let rank = call.input(0)?.rank();
        let mut axes = shape::axes(&call.list("axes", 1)?.unwrap_or_default(), rank)?;
        if axes.is_empty() && !call.flag("noop_with_empty_axes", false)? {
            axes.extend(0..rank);
        }
        axes.sort_unstable();
        Ok(Self { axes, keeps_axes: call.flag("keepdims", true)? })
    }

    /// The axes of `input` from `first` on, which are kept with a size of 1.
    pub fn from_axis(first: usize, input: &Tensor) -> Self {
        Self { axes: (first..input.rank()).collect(), keeps_axes: true }
    }

    /// The number of terms in each result.
    fn terms(&self, input: &Tensor) -> usize {
        self.axes.iter().map(|&axis| input.shape()[axis]).product()
    }

    /// The ascending positions of each result's terms, and the shape of the results.
    fn groups(&self, input: &Tensor) -> Result<(Vec<Vec<usize>>, Vec<usize>)> {
        let Self { axes, keeps_axes } = self;
        ensure!(shape::count(input.shape())? > 0, unsupported!("a reduction of an empty tensor"));
        let size =
            |(axis, &size)| if axes.contains(&axis) { keeps_axes.then_some(1) } else { Some(size) };
        let shape = input.shape().iter().enumerate().filter_map(size).collect();
        // With the reduced axes last, the terms of each result are neighbours and still ascend.
        let kept = (0..input.rank()).filter(|axis| !axes.contains(axis));
        let order: Vec<usize> = kept.chain(axes.iter().copied()).collect();
        let positions =
            tensor::flatten(tensor::positions(input.shape()).permuted_axes(order).view());
        Ok((positions.chunks(self.terms(input)).map(<[usize]>::to_vec).collect(), shape))
    }

    fn sum(&self, builder: &mut Builder, input: &Tensor) -> Result<Tensor> {
        let (groups, shape) = self.groups(input)?;
        if groups.len() == input.len() {
            return input.reshaped(shape);
        }
        builder.spend(input.len())?;
        let rows = groups.iter().map(|terms| terms.iter().map(|&at| (at, 1.0)));
        builder.affine(input, Matrix::from_rows(input.len(), rows), vec![0.0; groups.len()], shape)
    }

    pub fn mean(&self, builder: &mut Builder, input: &Tensor) -> Result<Tensor> {
        let sums = self.sum(builder, input)?;
        builder.divide(&sums, vec![self.terms(input) as f64; sums.len()])
    }
}
