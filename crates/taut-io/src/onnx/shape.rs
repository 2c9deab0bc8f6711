//! Arithmetic on shapes and axes, and the limits on size.

use super::fault::{Problem, Result, ensure, invalid, unsupported};
pub use crate::limits::{MAX_ELEMENTS, MAX_ENTRIES, MAX_RANK};

/// The product of `sizes`, or `usize::MAX` if that is less.
pub fn product(sizes: impl IntoIterator<Item = usize>) -> usize {
    sizes.into_iter().fold(1, usize::saturating_mul)
}

/// The number of elements in `shape` if no axis were empty, which is what a walk over it may cost.
pub fn span(shape: &[usize]) -> usize {
    product(shape.iter().map(|&size| size.max(1)))
}

/// The number of elements in `shape`, if it is within the limits.
///
/// An empty axis does not excuse the others, so no part of a checked shape can overflow.
pub fn count(shape: &[usize]) -> Result<usize> {
    ensure!(shape.len() <= MAX_RANK, unsupported!("a tensor of more than {MAX_RANK} axes"));
    ensure!(span(shape) <= MAX_ELEMENTS, Problem::TensorTooLarge(shape.to_vec()));
    Ok(shape.iter().product())
}

/// `values` as sizes, none of which may be negative.
pub fn sizes(values: &[i64]) -> Result<Vec<usize>> {
    let size = |&value| usize::try_from(value).map_err(|_| invalid!("a size is {value}"));
    values.iter().map(size).collect()
}

/// A position among `size` things; a negative `index` counts from the end.
pub fn position(index: i64, size: usize, what: &str) -> Result<usize> {
    let from_start = if index < 0 { index + size as i64 } else { index };
    let position = usize::try_from(from_start).ok().filter(|&position| position < size);
    position.ok_or_else(|| invalid!("{what} {index} is out of range, as there are {size}"))
}

/// Distinct axes of a tensor of `rank` axes.
pub fn axes(indices: &[i64], rank: usize) -> Result<Vec<usize>> {
    let mut axes = Vec::new();
    for &index in indices {
        let axis = position(index, rank, "axis")?;
        ensure!(!axes.contains(&axis), invalid!("axis {index} is named twice"));
        axes.push(axis);
    }
    Ok(axes)
}

/// The shape to which `a` and `b` broadcast together.
pub fn broadcast(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = long.to_vec();
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        }
        ensure!(other == 1 || other == *size, invalid!("the shapes {a:?} and {b:?} do not match"));
    }
    count(&shape)?;
    Ok(shape)
}
