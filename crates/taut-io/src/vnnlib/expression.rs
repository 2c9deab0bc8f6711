//! A stack machine that evaluates one expression as its tokens arrive.

use std::collections::HashMap;

use taut_core::{Atom, Formula, Witness};

use super::PropertyError;
use super::arithmetic::Arithmetic;
use super::claim::Claim;
use super::lexer::{Lexer, Place, Token, keyword, quoted};
use super::operator::{OPERATORS, Operator, Relation, Value};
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
    pub arithmetic: Arithmetic,
    /// Values to put in place of the variables, which makes every condition true or false.
    point: Option<&'a Witness>,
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
    pub fn new(arithmetic: Arithmetic, point: Option<&'a Witness>) -> Self {
        Self {
            frames: Vec::new(),
            values: Vec::new(),
            names: Vec::new(),
            scope: HashMap::new(),
            arithmetic,
            point,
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
                Token::Open => self.open(lexer, variables)?,
                Token::Word(word) => self.push_word(word, lexer, variables)?,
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

    fn open(&mut self, lexer: &mut Lexer<'a>, variables: &Variables) -> Result<(), PropertyError> {
        if self.frames.len() == NESTING_LIMIT {
            let message = format!("parentheses nest past the limit of {NESTING_LIMIT} levels");
            return Err(lexer.error(message));
        }
        let place = lexer.place();
        let head = if self.is_inside(Head::Bindings) {
            Head::Binding(lexer.word("a name")?)
        } else {
            let word = lexer.word("an operator")?;
            let operator = keyword(OPERATORS, word);
            if let Some(Operator::Compare(relation)) = operator
                && let Some(atom) = self.plain_bound(relation, lexer, variables)
            {
                self.values.push(Value::Claim(Claim::atom(atom)));
                return Ok(());
            }
            match operator {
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

    /// Reads the rest of a comparison such as `(<= X_0 0.5)`, of which large files consist, without
    /// the stacks. Anything else, and any mistake, is left unread for the general path.
    #[inline(always)]
    fn plain_bound(
        &mut self,
        relation: Relation,
        lexer: &mut Lexer<'a>,
        variables: &Variables,
    ) -> Option<Atom> {
        let (sign, strict) = match relation {
            _ if !self.names.is_empty() || self.point.is_some() => return None,
            Relation::Below { strict } => (1.0, strict),
            Relation::Above { strict } => (-1.0, strict),
            Relation::Equal => return None,
        };
        let mut ahead = lexer.clone();
        let variable = variables.read(ahead.plain_word(), &mut ahead).ok()??;
        let word = Some(ahead.plain_word()).filter(|word| is_numeral(word))?;
        let bound = self.arithmetic.constant(word).ok().filter(|_| ahead.skip_byte(b')'))?;
        self.arithmetic.budget.spend(2).ok()?;
        *lexer = ahead;
        let bound = if sign < 0.0 { -&bound } else { bound };
        Some(Atom { terms: vec![(variable, sign.into())], bound, strict })
    }

    fn push_word(
        &mut self,
        word: &str,
        lexer: &mut Lexer,
        variables: &Variables,
    ) -> Result<(), PropertyError> {
        self.arithmetic.budget.spend(1).map_err(|cause| lexer.error(cause))?;
        let value = if self.is_inside(Head::Bindings) {
            Err(BINDING_FORM.into())
        } else if let Some(bound) = self.scope.get(word).and_then(|values| values.last()) {
            bound.copy(&mut self.arithmetic.budget)
        } else if is_numeral(word) {
            self.arithmetic.constant(word).map(Sum::constant).map(Value::Sum)
        } else if let Some(variable) = variables.read(word, lexer)? {
            Ok(Value::Sum(match self.point {
                Some(it) => Sum::constant((*variable.pick(&it.inputs, &it.outputs)).into()),
                None => Sum::variable(variable),
            }))
        } else if let Some(truth) = keyword(&[("true", true), ("false", false)], word) {
            Ok(Value::Claim(Claim::constant(truth)))
        } else {
            Err(format!("{} is not declared", quoted(word)))
        };
        self.values.push(value.map_err(|cause| lexer.error(cause))?);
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
                        operator.apply(self.values.drain(frame.base..), &mut self.arithmetic)?;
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
                sum.collect(&mut self.arithmetic.budget)?;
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
