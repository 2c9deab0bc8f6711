//! One use of an operator: its inputs and attributes.

use std::borrow::Cow;

use super::fault::{Result, ensure, invalid};
use super::proto::{self, Attribute};
use super::shape;
use super::stored::Store;
use super::tensor::Tensor;
use super::usage::Usage;

/// A node whose inputs are known.
pub struct Call<'a> {
    pub node: &'a proto::Node,
    /// `None` where an optional input is left out.
    pub inputs: Vec<Option<&'a Tensor>>,
    /// The version of the standard operator set.
    pub opset: i64,
    pub store: &'a Store<'a>,
    pub usage: &'a Usage<'a>,
}

impl Call<'_> {
    pub fn optional(&self, index: usize) -> Option<&Tensor> {
        self.inputs.get(index).copied().flatten()
    }

    pub fn input(&self, index: usize) -> Result<&Tensor> {
        self.optional(index).ok_or_else(|| invalid!("input {index} is missing"))
    }

    /// The attribute `name`, if present; it must be of `kind`.
    fn attribute(&self, name: &str, kind: i32) -> Result<Option<&Attribute>> {
        let found = self.node.attributes.iter().find(|attribute| attribute.name == name);
        let fits = found.is_none_or(|attribute| attribute.kind == kind);
        ensure!(fits, invalid!("the attribute {name} has the wrong type"));
        Ok(found)
    }

    pub fn integer(&self, name: &str) -> Result<Option<i64>> {
        Ok(self.attribute(name, Attribute::INTEGER)?.map(|attribute| attribute.integer))
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.integer(name)?.map_or(default, |value| value != 0))
    }

    pub fn integers(&self, name: &str) -> Result<Option<Vec<i64>>> {
        Ok(self.attribute(name, Attribute::INTEGERS)?.map(|attribute| attribute.integers.clone()))
    }

    /// A float attribute. These are `float32` in every model, and so are their defaults.
    pub fn float(&self, name: &str, default: f32) -> Result<f64> {
        let value = self.any_float(name)?.unwrap_or(default);
        ensure!(value.is_finite(), invalid!("the attribute {name} is {value}"));
        Ok(value.into())
    }

    /// A float attribute that may be infinite or NaN.
    pub fn any_float(&self, name: &str) -> Result<Option<f32>> {
        Ok(self.attribute(name, Attribute::FLOAT)?.map(|attribute| attribute.float))
    }

    pub fn floats(&self, name: &str) -> Result<Option<&[f32]>> {
        Ok(self.attribute(name, Attribute::FLOATS)?.map(|attribute| &attribute.floats[..]))
    }

    pub fn text(&self, name: &str, default: &'static str) -> Result<Cow<'_, str>> {
        let attribute = self.attribute(name, Attribute::TEXT)?;
        Ok(attribute.map_or(default.into(), |it| String::from_utf8_lossy(&it.text)))
    }

    pub fn tensor(&self, name: &str) -> Result<Option<Tensor>> {
        let stored = self.attribute(name, Attribute::TENSOR)?.and_then(|it| it.tensor.as_ref());
        stored.map(|stored| self.store.decode(stored)).transpose()
    }

    /// Integers that are the attribute `name` in early operator sets and input `index` in later.
    pub fn list(&self, name: &str, index: usize) -> Result<Option<Vec<i64>>> {
        match (self.integers(name)?, self.optional(index)) {
            (Some(_), Some(_)) => Err(invalid!("{name} is both an attribute and an input")),
            (attribute, None) => Ok(attribute),
            (None, Some(input)) => input.integers().map(Some),
        }
    }

    /// The attribute `axis`, for a tensor of `rank` axes.
    pub fn axis(&self, default: i64, rank: usize) -> Result<usize> {
        shape::position(self.integer("axis")?.unwrap_or(default), rank, "axis")
    }
}

/// The value of the parameter `name`, which has no default.
pub fn required<T>(value: Option<T>, name: &str) -> Result<T> {
    value.ok_or_else(|| invalid!("{name} is missing"))
}
