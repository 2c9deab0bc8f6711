//! Tensors as they are known while a model is read.
//!
//! Each element is a [`Cell`]: a constant, or a reference to an element of a graph node. An
//! operator that only rearranges moves cells about, so it folds constants and makes views alike.

use std::borrow::Cow;
use std::rc::Rc;

use ndarray::{ArrayD, ArrayViewD, CowArray, IxDyn};
use taut_core::{NodeId, Precision};

use super::fault::{Problem, Result, ensure, invalid, unsupported};
use super::half::Half;
use super::shape;
use super::weights::Packed;

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Float16,
    BFloat16,
    Float32,
    Float64,
    Int32,
    Int64,
    Bool,
}

impl Type {
    /// The type with this number in the ONNX standard.
    pub fn from_code(code: i64) -> Result<Self> {
        let name = match code {
            1 => return Ok(Self::Float32),
            6 => return Ok(Self::Int32),
            7 => return Ok(Self::Int64),
            9 => return Ok(Self::Bool),
            11 => return Ok(Self::Float64),
            10 => return Ok(Self::Float16),
            16 => return Ok(Self::BFloat16),
            2 => "uint8",
            3 => "int8",
            4 => "uint16",
            5 => "int16",
            8 => "string",
            12 => "uint32",
            13 => "uint64",
            17..=20 | 24 => "float8",
            _ => &code.to_string(),
        };
        Err(unsupported!("the element type {name}"))
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Int32 | Self::Int64)
    }

    /// The bytes of a stored element.
    pub fn width(self) -> usize {
        match self {
            Self::Bool => 1,
            Self::Float16 | Self::BFloat16 => 2,
            Self::Float32 | Self::Int32 => 4,
            Self::Float64 | Self::Int64 => 8,
        }
    }

    /// The format of a float type of 16 bits.
    pub fn half(self) -> Option<Half> {
        match self {
            Self::Float16 => Some(Half::FLOAT16),
            Self::BFloat16 => Some(Half::BFLOAT16),
            _ => None,
        }
    }

    /// The least precision that holds every number of a float type.
    pub fn precision(self) -> Result<Precision> {
        match self {
            Self::Float16 | Self::BFloat16 | Self::Float32 => Ok(Precision::Single),
            Self::Float64 => Ok(Precision::Double),
            _ => Err(unsupported!("{self:?} in place of a float type")),
        }
    }

    /// `value` rounded to this float type.
    pub fn real(self, value: f64) -> Result<Cell> {
        let precision = self.precision()?;
        let value = self.half().map_or(precision.round(value), |half| half.round(value));
        ensure!(value.is_finite(), Problem::NotFinite);
        Ok(Cell::Real(value))
    }

    /// `value` in this type, which must be able to hold it.
    pub fn integer(self, value: i128) -> Result<Cell> {
        let held = match self {
            Self::Float32 => return self.real((value as f32).into()),
            Self::Float16 | Self::BFloat16 | Self::Float64 => return self.real(value as f64),
            Self::Int32 => i32::try_from(value).map(i64::from),
            Self::Int64 => i64::try_from(value),
            Self::Bool => Ok((value != 0).into()),
        };
        held.map(Cell::Integer).map_err(|_| invalid!("{value} overflows {self:?}"))
    }
}

/// An element of a tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    /// A finite float constant.
    Real(f64),
    /// An integer constant; 0 or 1 for a boolean.
    Integer(i64),
    /// The element of a graph node at this index.
    Variable(NodeId, u32),
}

/// A shape and its elements in row-major order. Cloning copies no elements.
#[derive(Clone, Debug)]
pub struct Tensor {
    pub kind: Type,
    shape: Vec<usize>,
    data: Data,
}

#[derive(Clone, Debug)]
enum Data {
    /// Floats as the file stores them, so that large weights never become cells.
    Packed(Packed),
    Cells(Rc<Vec<Cell>>),
}

impl Tensor {
    /// The tensor of `cells`, which must fill `shape`.
    pub fn new(kind: Type, shape: Vec<usize>, cells: Vec<Cell>) -> Result<Self> {
        let found = cells.len();
        ensure!(shape::count(&shape)? == found, invalid!("{found} elements cannot fill {shape:?}"));
        Ok(Self { kind, shape, data: Data::Cells(Rc::new(cells)) })
    }

    /// The tensor of stored floats, which must fill `shape`.
    pub fn from_packed(kind: Type, shape: Vec<usize>, packed: Packed) -> Result<Self> {
        let found = packed.len();
        if found == 0 || shape.len() > shape::MAX_RANK {
            return Self::new(kind, shape, Vec::new());
        }
        let fills = shape::product(shape.iter().copied()) == found;
        ensure!(fills, invalid!("{found} elements cannot fill {shape:?}"));
        Ok(Self { kind, shape, data: Data::Packed(packed) })
    }

    /// The tensor with the shape and elements of `array`.
    pub fn from_array(kind: Type, array: ArrayViewD<Cell>) -> Result<Self> {
        shape::count(array.shape())?;
        Self::new(kind, array.shape().to_vec(), flatten(array))
    }

    /// The float `value` as a tensor without axes.
    pub fn scalar(kind: Type, value: f64) -> Result<Self> {
        Self::new(kind, vec![], vec![kind.real(value)?])
    }

    /// A list of `int64`.
    pub fn from_integers(values: impl IntoIterator<Item = i64>) -> Result<Self> {
        let cells: Vec<Cell> = values.into_iter().map(Cell::Integer).collect();
        Self::new(Type::Int64, vec![cells.len()], cells)
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The same elements in another shape.
    pub fn reshaped(&self, shape: Vec<usize>) -> Result<Self> {
        let fits = shape::count(&shape)? == self.len();
        ensure!(fits, invalid!("the shape {:?} cannot become {shape:?}", self.shape));
        Ok(Self { kind: self.kind, shape, data: self.data.clone() })
    }

    /// The elements in row-major order.
    pub fn cells(&self) -> Result<Cow<'_, [Cell]>> {
        match &self.data {
            Data::Cells(cells) => Ok(Cow::Borrowed(cells)),
            Data::Packed(packed) => {
                shape::count(&self.shape)?;
                Ok(packed.values()?.into_iter().map(Cell::Real).collect())
            }
        }
    }

    /// The elements as an array.
    pub fn array(&self) -> Result<CowArray<'_, Cell, IxDyn>> {
        let array = match self.cells()? {
            Cow::Borrowed(cells) => ArrayViewD::from_shape(self.shape(), cells).map(Into::into),
            Cow::Owned(cells) => ArrayD::from_shape_vec(self.shape(), cells).map(Into::into),
        };
        Ok(array.expect("a tensor's elements fill its shape"))
    }

    /// The tensor repeated to fill `shape`.
    pub fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        let mismatch = || invalid!("the shape {:?} does not match {shape:?}", self.shape);
        ensure!(shape::broadcast(&self.shape, shape)? == shape, mismatch());
        if shape::count(shape)? == self.len() {
            return self.reshaped(shape.to_vec());
        }
        Self::from_array(self.kind, self.array()?.broadcast(shape).ok_or_else(mismatch)?)
    }

    /// Whether no element depends on the network's input.
    pub fn is_constant(&self) -> bool {
        match &self.data {
            Data::Packed(_) => true,
            Data::Cells(cells) => !cells.iter().any(|cell| matches!(cell, Cell::Variable(..))),
        }
    }

    /// The elements of a float constant, which the operator takes as `what`.
    pub fn reals(&self, what: &str) -> Result<Vec<f64>> {
        let real = |cell: &Cell| match *cell {
            Cell::Real(value) => Ok(value),
            Cell::Integer(_) => Err(unsupported!("an integer {what}")),
            Cell::Variable(..) => Err(unsupported!("a {what} that depends on the input")),
        };
        self.cells()?.iter().map(real).collect()
    }

    /// The elements of a float constant, which as stored may be infinite or NaN.
    pub fn limits(&self) -> Result<Vec<f64>> {
        match &self.data {
            Data::Packed(packed) => Ok(packed.unchecked()),
            Data::Cells(_) => self.reals("limit"),
        }
    }

    /// The elements of an integer or boolean constant.
    pub fn integers(&self) -> Result<Vec<i64>> {
        let integer = |cell: &Cell| match *cell {
            Cell::Integer(value) => Ok(value),
            _ => Err(invalid!("expected integers, found {:?}", self.kind)),
        };
        self.cells()?.iter().map(integer).collect()
    }

    /// The elements of a float constant, in the form from which matrices are made.
    pub fn packed(&self) -> Result<Packed> {
        match &self.data {
            Data::Packed(packed) => Ok(packed.clone()),
            Data::Cells(_) => Ok(Packed::from_doubles(&self.reals("weight")?)),
        }
    }

    /// The type that this tensor and `other` must share.
    pub fn common_type(&self, other: &Self) -> Result<Type> {
        let (own, other) = (self.kind, other.kind);
        ensure!(own == other, invalid!("the types {own:?} and {other:?} do not match"));
        Ok(own)
    }
}

/// The row-major position of each element of `shape`, which is within the limits.
pub fn positions(shape: &[usize]) -> ArrayD<usize> {
    let positions = ArrayD::from_shape_vec(shape, (0..shape.iter().product()).collect());
    positions.expect("there is a position for each element")
}

/// The elements of `array` in row-major order.
pub fn flatten<T: Copy>(array: ArrayViewD<T>) -> Vec<T> {
    let mut elements = Vec::with_capacity(array.len());
    // Unlike `collect`, this runs a tight loop along the last axis.
    array.iter().for_each(|element| elements.push(*element));
    elements
}
