//! The declared variables: `X_i` and `Y_j` in VNN-LIB 1.0, and elements of tensors in 2.0.

use std::collections::BTreeMap;

use taut_core::Variable;

use super::PropertyError;
use super::lexer::{Lexer, Place, quoted};
use super::networks::{Network, Role, Tensor};

#[derive(Default)]
pub struct Variables {
    inputs: Indices,
    outputs: Indices,
    /// The tensors by name.
    tensors: BTreeMap<String, Tensor>,
}

/// The indices declared for one tensor, in any order.
#[derive(Default)]
struct Indices {
    /// All indices below this are declared.
    gapless: usize,
    /// The other declared indices.
    beyond: BTreeMap<usize, Place>,
}

impl Variables {
    pub fn declare(&mut self, name: &str, place: Place) -> Result<(), String> {
        let (indices, index) = match variable_named(name) {
            Some(Variable::Input(index)) => (&mut self.inputs, index),
            Some(Variable::Output(index)) => (&mut self.outputs, index),
            None => {
                let name = quoted(name);
                return Err(format!("{name} is neither an input `X_i` nor an output `Y_j`"));
            }
        };
        if indices.contains(index) {
            return Err(format!("{} is declared twice", quoted(name)));
        }
        indices.insert(index, place);
        Ok(())
    }

    /// The elements of the tensors of `networks`.
    pub fn of(networks: &[Network]) -> Self {
        let mut all = Self::default();
        for tensor in networks.iter().flat_map(|network| &network.tensors) {
            let indices =
                if tensor.role == Role::Input { &mut all.inputs } else { &mut all.outputs };
            indices.gapless = tensor.range().end;
            all.tensors.insert(tensor.name.clone(), tensor.clone());
        }
        all
    }

    /// The declared variable that starts with `name`, the latest word. Its indices are read too.
    #[inline(always)]
    pub fn read(&self, name: &str, lexer: &mut Lexer) -> Result<Option<Variable>, PropertyError> {
        if self.tensors.is_empty() {
            return Ok(self.numbered(name));
        }
        let Some(tensor) = self.tensors.get(name) else { return Ok(None) };
        let (mut sizes, mut offset) = (tensor.shape.iter(), Some(0));
        lexer.list(|index| {
            let size = sizes.next().filter(|&&size| index < size);
            offset = offset.zip(size).map(|(offset, size)| offset * size + index);
        })?;
        match (offset, sizes.next(), tensor.role) {
            (Some(offset), None, Role::Input) => Ok(Some(Variable::Input(tensor.start + offset))),
            (Some(offset), None, _) => Ok(Some(Variable::Output(tensor.start + offset))),
            _ => Err(lexer.error(format!(
                "{} has the shape {:?}, so it takes one index for each of those sizes, \
                 from 0 to below the size",
                quoted(name),
                tensor.shape
            ))),
        }
    }

    #[inline(always)]
    fn numbered(&self, name: &str) -> Option<Variable> {
        variable_named(name).filter(|variable| match *variable {
            Variable::Input(index) => self.inputs.contains(index),
            Variable::Output(index) => self.outputs.contains(index),
        })
    }

    /// The numbers of inputs and of outputs, once the whole text has been read.
    pub fn count(&self, lexer: &Lexer) -> Result<(usize, usize), PropertyError> {
        for (tensor, Indices { gapless, beyond }) in [('X', &self.inputs), ('Y', &self.outputs)] {
            if let Some((index, &place)) = beyond.first_key_value() {
                let message = format!(
                    "`{tensor}_{index}` is declared but `{tensor}_{gapless}` is not; \
                     variables are numbered from 0 without gaps"
                );
                return Err(lexer.error_at(place, message));
            }
        }
        match (self.inputs.gapless, self.outputs.gapless) {
            (0, 0) => Err(lexer.error("the file declares no variables")),
            counts => Ok(counts),
        }
    }
}

impl Indices {
    fn contains(&self, index: usize) -> bool {
        index < self.gapless || self.beyond.contains_key(&index)
    }

    fn insert(&mut self, index: usize, place: Place) {
        if index > self.gapless {
            self.beyond.insert(index, place);
            return;
        }
        self.gapless += 1;
        while self.beyond.remove(&self.gapless).is_some() {
            self.gapless += 1;
        }
    }
}

#[inline(always)]
fn variable_named(name: &str) -> Option<Variable> {
    match name.as_bytes() {
        [b'X' | b'x', b'_', b'0'..=b'9', ..] => name[2..].parse().ok().map(Variable::Input),
        [b'Y' | b'y', b'_', b'0'..=b'9', ..] => name[2..].parse().ok().map(Variable::Output),
        _ => None,
    }
}
