//! The reader of VNN-LIB 1.0 and 2.0, which differ only in their declarations and in products.
//!
//! It makes one pass over the text and builds no syntax tree: each operator is applied as its
//! parenthesis closes. Nothing recurses on the nesting of the text.

mod arithmetic;
mod budget;
mod claim;
mod expression;
mod lexer;
mod networks;
mod operator;
mod sum;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod tests_of_networks;
mod variables;

use std::path::Path;

use taut_core::{Form, Formula, Precision, Property, Witness};

use self::arithmetic::Arithmetic;
use self::expression::Evaluator;
use self::lexer::{Lexer, Token, keyword, quoted};
use self::networks::Header;
pub(crate) use self::networks::type_name;
pub use self::networks::{Network, Role, Tensor};
use self::variables::Variables;
use crate::{Error, ErrorKind, source};

/// Why a text is no VNN-LIB query.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct PropertyError {
    /// The line at fault, counted from 1.
    pub line: usize,
    /// The cause.
    pub message: String,
}

impl PropertyError {
    fn in_file(self, path: &Path) -> Error {
        Error::new(path, ErrorKind::Syntax { line: self.line, message: self.message })
    }
}

/// A query in either version of VNN-LIB.
#[derive(Clone, Debug, PartialEq)]
pub struct Specification {
    /// The declared networks. VNN-LIB 1.0 declares none.
    pub networks: Vec<Network>,
    /// The digits after the point in the version of a 2.x query; 0 if it has none.
    pub minor_version: u32,
    /// The unsafe set. Its inputs are those of all networks, end to end. Its outputs are their
    /// hidden tensors and outputs, and then the `products`.
    pub property: Property,
    /// The two factors of each product of variables. They may use earlier products.
    pub products: Vec<[Form; 2]>,
    /// The text of a query with a float type, in which the order of its arithmetic matters.
    float_text: Option<String>,
    /// Whether an assertion has arithmetic on variables.
    computes: bool,
}

impl Specification {
    /// The float type of the variables, or `None` if they are real.
    pub fn precision(&self) -> Option<Precision> {
        networks::precision(&self.networks)
    }

    /// The query with a variable for the result of each operation, as a product with 1.
    /// `None` if there is no such operation in a float type.
    pub fn stepwise(&self) -> Option<Result<Self, PropertyError>> {
        let text = self.float_text.as_ref().filter(|_| self.computes)?;
        Some(Script::new(text, None).and_then(|mut script| {
            script.evaluator.arithmetic.is_stepwise = true;
            script.finish()
        }))
    }

    /// Whether the assertions hold at `point` when each operation rounds to the variables' float
    /// type, or `None` if the variables are real.
    ///
    /// # Panics
    /// If `point` lacks a finite value for a variable.
    pub fn holds_in_floats(&self, point: &Witness) -> Option<bool> {
        let text = self.float_text.as_ref()?;
        // The only error that the values can cause is an overflow.
        let result = Script::new(text, Some(point)).and_then(Script::finish);
        Some(result.is_ok_and(|it| it.property.formula.holds(&|_| false)))
    }
}

/// A VNN-LIB 1.0 query is nothing but its property.
impl From<Property> for Specification {
    fn from(property: Property) -> Self {
        let (networks, products) = (Vec::new(), Vec::new());
        Self { networks, minor_version: 0, property, products, float_text: None, computes: false }
    }
}

/// Reads the VNN-LIB file at `path`, which may be gzipped.
///
/// As soon as its networks are known, `meanwhile` is run on them in the current rayon pool, so
/// that their models can be read beside the assertions.
pub fn read_specification<T: Send>(
    path: &Path,
    meanwhile: impl FnOnce(&[Network]) -> T + Send,
) -> Result<(Specification, T), Error> {
    let bytes = source::read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    let script = Script::new(&text, None).map_err(|error| error.in_file(path))?;
    let networks = script.header.networks.clone();
    let (specification, result) = rayon::join(|| script.finish(), || meanwhile(&networks));
    Ok((specification.map_err(|error| error.in_file(path))?, result))
}

/// Reads a query from text in either version of VNN-LIB.
///
/// Every coefficient and bound of the result lies within the range of `f64`, and every atom has
/// at least one term. Constants are rounded to the variables' float type, if they have one.
pub fn parse_specification(text: &str) -> Result<Specification, PropertyError> {
    Script::new(text, None)?.finish()
}

/// Reads the VNN-LIB 1.0 file at `path`, which may be gzipped.
pub fn read_property(path: &Path) -> Result<Property, Error> {
    parse_property(&String::from_utf8_lossy(&source::read(path)?)).map_err(|it| it.in_file(path))
}

/// Reads a property from VNN-LIB 1.0 text, as [`parse_specification`] does.
pub fn parse_property(text: &str) -> Result<Property, PropertyError> {
    let script = Script::new(text, None)?;
    if !script.header.networks.is_empty() {
        return Err(script.lexer.error("this is VNN-LIB 2.0, and only 1.0 will do here"));
    }
    Ok(script.finish()?.property)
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
    /// Belongs to the start of a VNN-LIB 2.0 query.
    Header,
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
    ("vnnlib-version", Command::Header),
    ("declare-network", Command::Header),
];

/// What the commands so far have said.
struct Script<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    header: Header,
    variables: Variables,
    evaluator: Evaluator<'a>,
    assertions: Vec<Formula>,
    concluded: bool,
}

impl<'a> Script<'a> {
    /// Reads the header of `text`, if it has one. `point` gives values to the variables.
    fn new(text: &'a str, point: Option<&'a Witness>) -> Result<Self, PropertyError> {
        let mut lexer = Lexer::new(text);
        let header = Header::read(&mut lexer)?;
        Ok(Self {
            text,
            lexer,
            variables: Variables::of(&header.networks),
            evaluator: Evaluator::new(Arithmetic::new(text.len(), &header.networks), point),
            header,
            assertions: Vec::new(),
            concluded: false,
        })
    }

    fn finish(mut self) -> Result<Specification, PropertyError> {
        while self.lexer.begin_command()? {
            self.command()?;
        }
        let Header { networks, minor_version } = self.header;
        let (inputs, declared) = self.variables.count(&self.lexer)?;
        let computes = self.evaluator.arithmetic.has_computed;
        let products = self.evaluator.arithmetic.into_products();
        let (outputs, formula) = (declared + products.len(), Formula::And(self.assertions));
        Ok(Specification {
            float_text: networks::precision(&networks).map(|_| self.text.to_owned()),
            computes,
            networks,
            minor_version,
            property: Property { inputs, outputs, formula },
            products,
        })
    }

    /// Runs one command, whose opening parenthesis has been read.
    fn command(&mut self) -> Result<(), PropertyError> {
        let name = self.lexer.word("a command")?;
        match keyword(COMMANDS, name) {
            // SMT-LIB leaves a late assertion out of the question, yet its author may mean it.
            Some(Command::Assert) if self.concluded => {
                Err(self.lexer.error("an assertion follows `check-sat` or `exit`; put it first"))
            }
            Some(Command::Assert) => self.assert(),
            Some(Command::DeclareConst | Command::DeclareFun)
                if !self.header.networks.is_empty() =>
            {
                let name = quoted(name);
                Err(self.lexer.error(format!("{name} belongs to VNN-LIB 1.0, but this is 2.0")))
            }
            Some(Command::DeclareConst) => self.declare(false),
            Some(Command::DeclareFun) => self.declare(true),
            Some(Command::Remark) => self.lexer.skip_arguments(),
            Some(Command::Conclude) => {
                self.concluded = true;
                self.lexer.expect(Token::Close)
            }
            Some(Command::Header) => Err(self.lexer.error(format!(
                "{} is out of place; VNN-LIB 2.0 has the version, the networks, then the assertions",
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
