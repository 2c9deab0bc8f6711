//! The declared inputs `X_i` and outputs `Y_j`.

use std::collections::BTreeMap;

use taut_core::Variable;

use super::PropertyError;
use super::lexer::{Lexer, Place, quoted};

#[derive(Default)]
pub struct Variables {
    inputs: Indices,
    outputs: Indices,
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

    /// The declared variable called `name`.
    pub fn get(&self, name: &str) -> Option<Variable> {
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

fn variable_named(name: &str) -> Option<Variable> {
    match name.as_bytes() {
        [b'X' | b'x', b'_', b'0'..=b'9', ..] => name[2..].parse().ok().map(Variable::Input),
        [b'Y' | b'y', b'_', b'0'..=b'9', ..] => name[2..].parse().ok().map(Variable::Output),
        _ => None,
    }
}
