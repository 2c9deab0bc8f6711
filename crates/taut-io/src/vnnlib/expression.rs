//! A stack machine that evaluates one expression as its tokens arrive.

use std::collections::HashMap;

use taut_core::Formula;

use super::PropertyError;
use super::budget::Budget;
use super::claim::Claim;
use super::lexer::{Lexer, Place, Token, keyword, quoted};
use super::operator::{OPERATORS, Operator, Value};
use super::sum::Sum;
use super::variables::Variables;

/// The most parentheses that may be open at once in an expression.
pub const NESTING_LIMIT: usize = 1_000_000;

const BINDING_FORM: &str = "a binding of `let` has the form `(name expression)`";

/// The machine. Its stacks are empty between expressions and keep their memory.
pub struct Evaluator<'a> {
    /// The open parentheses, outermost first.
    frames: Vec<Frame<'a>>,
    /// The finished arguments of all frames.
    values: Vec<Value>,
    /// The names of all open `let`s, in the order of the text.
    names: Vec<&'a str>,
    /// What each name in force stands for; the last entry hides the others.
    scope: HashMap<&'a str, Vec<Value>>,
    budget: Budget,
}

#[derive(Clone, Copy)]
struct Frame<'a> {
    head: Head<'a>,
    /// Where the frame's arguments start in `values`.
    base: usize,
    place: Place,
}

/// What an open parenthesis began.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Head<'a> {
    Apply(Operator),
    /// The list of bindings of a `let`.
    Bindings,
    /// One entry of that list.
    Binding(&'a str),
    /// The rest of a `let` that has this many names.
    Body(usize),
}

impl<'a> Evaluator<'a> {
    pub fn new(text_length: usize) -> Self {
        Self {
            frames: Vec::new(),
            values: Vec::new(),
            names: Vec::new(),
            scope: HashMap::new(),
            budget: Budget::new(text_length),
        }
    }

    /// Reads one expression, which must be a condition.
    pub fn formula(
        &mut self,
        lexer: &mut Lexer<'a>,
        variables: &Variables,
    ) -> Result<Formula, PropertyError> {
        loop {
            match lexer.token()? {
                Token::Open => self.open(lexer)?,
                Token::Word(word) => {
                    self.push_word(word, variables).map_err(|cause| lexer.error(cause))?;
                }
                Token::Close => {
                    let frame = self.frames.pop();
                    let frame = frame.ok_or_else(|| lexer.error("`assert` lacks a condition"))?;
                    self.close(frame).map_err(|cause| lexer.error_at(frame.place, cause))?;
                }
            }
            if self.frames.is_empty()
                && let Some(value) = self.values.pop()
            {
                return Ok(value.into_claim().map_err(|cause| lexer.error(cause))?.formula);
            }
        }
    }

    fn is_inside(&self, head: Head) -> bool {
        self.frames.last().is_some_and(|frame| frame.head == head)
    }

    fn open(&mut self, lexer: &mut Lexer<'a>) -> Result<(), PropertyError> {
        if self.frames.len() == NESTING_LIMIT {
            let message = format!("parentheses nest past the limit of {NESTING_LIMIT} levels");
            return Err(lexer.error(message));
        }
        let place = lexer.place();
        let head = if self.is_inside(Head::Bindings) {
            Head::Binding(lexer.word("a name")?)
        } else {
            let word = lexer.word("an operator")?;
            match keyword(OPERATORS, word) {
                Some(operator) => Head::Apply(operator),
                None if word.eq_ignore_ascii_case("let") => {
                    lexer.expect(Token::Open)?;
                    Head::Bindings
                }
                None => return Err(lexer.error(format!("unsupported operator {}", quoted(word)))),
            }
        };
        self.frames.push(Frame { head, base: self.values.len(), place });
        Ok(())
    }

    fn push_word(&mut self, word: &str, variables: &Variables) -> Result<(), String> {
        if self.is_inside(Head::Bindings) {
            return Err(BINDING_FORM.into());
        }
        let value = if let Some(bound) = self.scope.get(word).and_then(|values| values.last()) {
            bound.copy(&mut self.budget)?
        } else if is_numeral(word) {
            let number = word.parse().map_err(|cause| format!("{} is {cause}", quoted(word)))?;
            Value::Sum(Sum::constant(number))
        } else if let Some(variable) = variables.get(word) {
            Value::Sum(Sum::variable(variable))
        } else if let Some(truth) = keyword(&[("true", true), ("false", false)], word) {
            Value::Claim(Claim::constant(truth))
        } else {
            return Err(format!("{} is not declared", quoted(word)));
        };
        self.values.push(value);
        Ok(())
    }

    fn close(&mut self, frame: Frame<'a>) -> Result<(), String> {
        let count = self.values.len() - frame.base;
        match frame.head {
            Head::Apply(operator) => {
                operator.check_arity(count)?;
                // The arguments of an `and` within an `and` simply become those of the outer one.
                if !(matches!(operator, Operator::Join(_)) && self.is_inside(frame.head)) {
                    let value =
                        operator.apply(self.values.drain(frame.base..), &mut self.budget)?;
                    self.values.push(value);
                }
            }
            Head::Binding(_) if count != 1 => return Err(BINDING_FORM.into()),
            Head::Binding(name) if is_numeral(name) => return Err(BINDING_FORM.into()),
            Head::Binding(name) => self.names.push(name),
            Head::Bindings => {
                self.bind(count)?;
                self.frames.push(Frame { head: Head::Body(count), ..frame });
            }
            Head::Body(_) if count != 1 => {
                return Err(format!("`let` takes one expression after its bindings, not {count}"));
            }
            Head::Body(names) => {
                for name in self.names.drain(self.names.len() - names..) {
                    self.scope.get_mut(name).and_then(Vec::pop);
                }
            }
        }
        Ok(())
    }

    /// Gives the last `count` values to the last `count` names. The bindings of one `let` take
    /// effect together, so none of them sees another.
    fn bind(&mut self, count: usize) -> Result<(), String> {
        let names = &self.names[self.names.len() - count..];
        let mut sorted = names.to_vec();
        sorted.sort_unstable();
        if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(format!("one `let` binds {} twice", quoted(pair[0])));
        }
        for (name, mut value) in names.iter().zip(self.values.drain(self.values.len() - count..)) {
            if let Value::Sum(sum) = &mut value {
                sum.collect(&mut self.budget)?;
            }
            self.scope.entry(name).or_default().push(value);
        }
        Ok(())
    }
}

/// Whether `word` starts as a number does. Names such as `.def_1` do not.
fn is_numeral(word: &str) -> bool {
    let unsigned = match word.as_bytes() {
        [b'+' | b'-', rest @ ..] | rest => rest,
    };
    matches!(unsigned, [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..])
}
