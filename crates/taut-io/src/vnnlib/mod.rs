//! The reader of VNN-LIB 1.0 properties.
//!
//! It makes one pass over the text and builds no syntax tree: each operator is applied as its
//! parenthesis closes. Nothing recurses on the nesting of the text.

mod budget;
mod claim;
mod expression;
mod lexer;
mod operator;
mod sum;
#[cfg(test)]
mod tests;
mod variables;

use std::path::Path;

use taut_core::{Formula, Property};

use self::expression::Evaluator;
use self::lexer::{Lexer, Token, keyword, quoted};
use self::variables::Variables;
use crate::{Error, ErrorKind, source};

/// Why a text is no VNN-LIB 1.0 property.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct PropertyError {
    /// The line at fault, counted from 1.
    pub line: usize,
    /// The cause.
    pub message: String,
}

/// Reads the VNN-LIB 1.0 file at `path`, which may be gzipped.
pub fn read_property(path: &Path) -> Result<Property, Error> {
    let bytes = source::read(path)?;
    parse_property(&String::from_utf8_lossy(&bytes)).map_err(|PropertyError { line, message }| {
        Error::new(path, ErrorKind::Syntax { line, message })
    })
}

/// Reads a property from VNN-LIB 1.0 text.
///
/// Every coefficient and bound of the result lies within the range of `f64`, and every atom has
/// at least one term.
pub fn parse_property(text: &str) -> Result<Property, PropertyError> {
    let mut script = Script {
        lexer: Lexer::new(text),
        variables: Variables::default(),
        evaluator: Evaluator::new(text.len()),
        assertions: Vec::new(),
        concluded: false,
    };
    while script.lexer.begin_command()? {
        script.command()?;
    }
    let (inputs, outputs) = script.variables.count(&script.lexer)?;
    Ok(Property { inputs, outputs, formula: Formula::And(script.assertions) })
}

#[derive(Clone, Copy)]
enum Command {
    Assert,
    DeclareConst,
    DeclareFun,
    /// Has no bearing on the question.
    Remark,
    /// Ends the question.
    Conclude,
    /// Belongs to VNN-LIB 2.0.
    Newer,
}

const COMMANDS: &[(&str, Command)] = &[
    ("assert", Command::Assert),
    ("declare-const", Command::DeclareConst),
    ("declare-fun", Command::DeclareFun),
    ("set-logic", Command::Remark),
    ("set-info", Command::Remark),
    ("set-option", Command::Remark),
    ("get-model", Command::Remark),
    ("check-sat", Command::Conclude),
    ("exit", Command::Conclude),
    ("vnnlib-version", Command::Newer),
    ("declare-network", Command::Newer),
];

/// What the commands so far have said.
struct Script<'a> {
    lexer: Lexer<'a>,
    variables: Variables,
    evaluator: Evaluator<'a>,
    assertions: Vec<Formula>,
    concluded: bool,
}

impl Script<'_> {
    /// Runs one command, whose opening parenthesis has been read.
    fn command(&mut self) -> Result<(), PropertyError> {
        let name = self.lexer.word("a command")?;
        match keyword(COMMANDS, name) {
            // SMT-LIB leaves a late assertion out of the question, yet its author may mean it.
            Some(Command::Assert) if self.concluded => {
                Err(self.lexer.error("an assertion follows `check-sat` or `exit`; put it first"))
            }
            Some(Command::Assert) => self.assert(),
            Some(Command::DeclareConst) => self.declare(false),
            Some(Command::DeclareFun) => self.declare(true),
            Some(Command::Remark) => self.lexer.skip_arguments(),
            Some(Command::Conclude) => {
                self.concluded = true;
                self.lexer.expect(Token::Close)
            }
            Some(Command::Newer) => Err(self.lexer.error(format!(
                "{} belongs to VNN-LIB 2.0, and only VNN-LIB 1.0 is supported",
                quoted(name)
            ))),
            None => Err(self.lexer.error(format!("unsupported command {}", quoted(name)))),
        }
    }

    fn assert(&mut self) -> Result<(), PropertyError> {
        match self.evaluator.formula(&mut self.lexer, &self.variables)? {
            Formula::And(parts) => self.assertions.extend(parts),
            formula => self.assertions.push(formula),
        }
        self.lexer.expect(Token::Close)
    }

    fn declare(&mut self, as_function: bool) -> Result<(), PropertyError> {
        let lexer = &mut self.lexer;
        let name = lexer.word("a variable")?;
        self.variables.declare(name, lexer.place()).map_err(|cause| lexer.error(cause))?;
        if as_function {
            lexer.expect(Token::Open)?;
            if lexer.token()? != Token::Close {
                return Err(lexer.error("a function with arguments is not supported"));
            }
        }
        let sort = lexer.word("the sort `Real`")?;
        if !sort.eq_ignore_ascii_case("Real") {
            return Err(lexer.error(format!("the sort must be `Real`, not {}", quoted(sort))));
        }
        lexer.expect(Token::Close)
    }
}
