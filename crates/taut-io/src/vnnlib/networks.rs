//! The header of a VNN-LIB 2.0 query: its version, and its networks with their tensors.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use taut_core::{Precision, Witness};

use super::PropertyError;
use super::lexer::{Lexer, Token, keyword, quoted};
use crate::limits::{MAX_ELEMENTS, MAX_RANK, MOST_LAYERS};

const TYPES: &[(&str, Option<Precision>)] =
    &[("real", None), ("float32", Some(Precision::Single)), ("float64", Some(Precision::Double))];

const ROLES: &[(&str, Role)] = &[
    ("declare-input", Role::Input),
    ("declare-hidden", Role::Hidden),
    ("declare-output", Role::Output),
];

/// A declared network.
#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    /// The name by which the command line gives it a model.
    pub name: String,
    /// The position of the earlier network whose model it uses, if it is `equal-to` one.
    pub equal_to: Option<usize>,
    /// Its inputs, then its hidden tensors, then its outputs.
    pub tensors: Vec<Tensor>,
}

/// Where in a network a tensor is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// An input of the model.
    Input,
    /// The result of one of its nodes.
    Hidden,
    /// An output of the model.
    Output,
}

/// A declared tensor of variables.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    /// Its name in the query.
    pub name: String,
    /// Where in the network it is.
    pub role: Role,
    /// Its float type, or `None` if it is real.
    pub precision: Option<Precision>,
    /// Its sizes; none for a scalar.
    pub shape: Vec<usize>,
    /// A hidden tensor's name in the model.
    pub onnx_name: Option<String>,
    /// Its first element's index among the query's inputs or, if it is no input, its outputs.
    pub start: usize,
}

impl Network {
    /// The indices of the network's inputs or, for any other role, of all its other variables.
    pub fn range(&self, role: Role) -> Range<usize> {
        let alike =
            self.tensors.iter().filter(|it| (it.role == Role::Input) == (role == Role::Input));
        alike.map(Tensor::range).reduce(|all, next| all.start..next.end).unwrap_or_default()
    }
}

impl Tensor {
    /// The tensors of `networks`. With none, as in VNN-LIB 1.0, `X` and `Y` of the given sizes.
    pub fn all(networks: &[Network], inputs: usize, outputs: usize) -> Vec<Self> {
        let flat = |name: &str, role, size| {
            let (name, shape) = (name.into(), vec![size]);
            Self { name, role, precision: None, shape, onnx_name: None, start: 0 }
        };
        match networks {
            [] => vec![flat("X", Role::Input, inputs), flat("Y", Role::Output, outputs)],
            _ => networks.iter().flat_map(|network| network.tensors.clone()).collect(),
        }
    }

    /// The indices of its elements, in row-major order.
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.shape.iter().product::<usize>()
    }

    /// Its part of `witness`.
    pub fn values<'a>(&self, witness: &'a Witness) -> &'a [f64] {
        &(if self.role == Role::Input { &witness.inputs } else { &witness.outputs })[self.range()]
    }

    /// The standard's name for its type.
    pub fn type_name(&self) -> &'static str {
        type_name(self.precision)
    }

    /// How the query spells the element that is `offset` from the first, such as `X[0,2]`.
    pub fn element_name(&self, mut offset: usize) -> String {
        let mut indices = Vec::new();
        for size in self.shape.iter().rev() {
            indices.insert(0, (offset % size).to_string());
            offset /= size;
        }
        match indices.is_empty() {
            true => self.name.clone(),
            false => format!("{}[{}]", self.name, indices.join(",")),
        }
    }
}

pub(crate) fn type_name(precision: Option<Precision>) -> &'static str {
    TYPES.iter().find(|entry| entry.1 == precision).map_or("", |entry| entry.0)
}

/// The type that all tensors of `networks` share.
pub fn precision(networks: &[Network]) -> Option<Precision> {
    networks.first()?.tensors.first()?.precision
}

/// Empty for VNN-LIB 1.0.
#[derive(Default)]
pub struct Header {
    pub networks: Vec<Network>,
    pub minor_version: u32,
}

impl Header {
    /// Reads as many commands as belong to a header.
    pub fn read(lexer: &mut Lexer) -> Result<Self, PropertyError> {
        let version = starts(lexer, "vnnlib-version").then(|| minor_version(lexer)).transpose()?;
        let mut reader = Reader::default();
        while starts(lexer, "declare-network") {
            reader.network(lexer)?;
        }
        if version.is_some() && reader.networks.is_empty() {
            return Err(lexer.error("in VNN-LIB 2.0, `declare-network` must follow the version"));
        }
        Ok(Self { networks: reader.networks, minor_version: version.unwrap_or(0) })
    }
}

/// Reads the start of the next command, if that is `command`.
fn starts(lexer: &mut Lexer, command: &str) -> bool {
    let mut ahead = lexer.clone();
    let found =
        ahead.begin_command() == Ok(true) && ahead.plain_word().eq_ignore_ascii_case(command);
    if found {
        *lexer = ahead;
    }
    found
}

fn minor_version(lexer: &mut Lexer) -> Result<u32, PropertyError> {
    let mut version = String::new();
    while !lexer.skip_byte(b')') {
        version += lexer.word("a version such as `<2.0>`")?;
    }
    let minor = version.trim_matches(['<', '>']).strip_prefix("2.").and_then(|it| it.parse().ok());
    minor.ok_or_else(|| {
        let version = quoted(&version);
        lexer.error(format!("the version must be `<2.0>`, not {version}; 1.0 states no version"))
    })
}

#[derive(Default)]
struct Reader<'a> {
    networks: Vec<Network>,
    /// The position of each network that others may refer to.
    originals: HashMap<&'a str, usize>,
    network_names: HashSet<&'a str>,
    tensor_names: HashSet<&'a str>,
    /// The elements so far: of inputs, and of other tensors.
    elements: [usize; 2],
    /// The type of the first tensor.
    precision: Option<Option<Precision>>,
}

impl<'a> Reader<'a> {
    fn network(&mut self, lexer: &mut Lexer<'a>) -> Result<(), PropertyError> {
        let name = new_name(lexer, &mut self.network_names)?;
        let place = lexer.place();
        let mut network = Network { name: name.into(), equal_to: None, tensors: Vec::new() };
        let mut original = None;
        while !lexer.skip_byte(b')') {
            lexer.expect(Token::Open)?;
            let word = lexer.word("a declaration")?;
            let relation = keyword(&[("equal-to", true), ("isomorphic-to", false)], word);
            match (keyword(ROLES, word), relation, network.tensors.last()) {
                (Some(role), _, last) if last.is_none_or(|last| last.role <= role) => {
                    network.tensors.push(self.tensor(role, lexer)?);
                }
                (_, Some(is_equal), None) if original.is_none() => {
                    original = Some(self.original(lexer)?);
                    network.equal_to = original.filter(|_| is_equal);
                }
                _ => {
                    return Err(lexer.error(format!(
                        "{} is out of place; a network has `equal-to` or `isomorphic-to` if any, \
                         then `declare-input`, `declare-hidden` and `declare-output`",
                        quoted(word)
                    )));
                }
            }
            lexer.expect(Token::Close)?;
        }
        let fault = |cause: &str| Err(lexer.error_at(place, format!("{} {cause}", quoted(name))));
        let has = |role| network.tensors.iter().any(|tensor| tensor.role == role);
        if !has(Role::Input) || !has(Role::Output) {
            return fault("needs at least one input and one output");
        }
        match original.map(|position| &self.networks[position]) {
            Some(other) if !interface(other).eq(interface(&network)) => {
                let other = quoted(&other.name);
                return fault(&format!("must have inputs and outputs of the shapes in {other}"));
            }
            Some(_) => {}
            None => drop(self.originals.insert(name, self.networks.len())),
        }
        self.networks.push(network);
        Ok(())
    }

    fn original(&self, lexer: &mut Lexer) -> Result<usize, PropertyError> {
        let name = lexer.word("a network")?;
        self.originals.get(name).copied().ok_or_else(|| {
            let name = quoted(name);
            lexer.error(format!("{name} is not an earlier network without a relation of its own"))
        })
    }

    fn tensor(&mut self, role: Role, lexer: &mut Lexer<'a>) -> Result<Tensor, PropertyError> {
        let name = new_name(lexer, &mut self.tensor_names)?.into();
        if self.tensor_names.len() > MOST_LAYERS {
            return Err(lexer.error(format!("the query passes the limit of {MOST_LAYERS} tensors")));
        }
        let word = lexer.word("a type")?;
        let precision = keyword(TYPES, word).ok_or_else(|| {
            lexer.error(format!("the type must be real, float32 or float64, not {}", quoted(word)))
        })?;
        let first = *self.precision.get_or_insert(precision);
        if first != precision {
            let (own, first) = (type_name(precision), type_name(first));
            let advice = "give all variables one type; `real` suits models of any type";
            return Err(lexer.error(format!("{own} is mixed with {first}; {advice}")));
        }
        let mut shape = Vec::new();
        let push = |size| shape.extend((shape.len() <= MAX_RANK).then_some(size));
        if !lexer.list(push)? || shape.contains(&0) {
            return Err(lexer.error("expected a shape of positive sizes, such as `[1,5]` or `[]`"));
        }
        if shape.len() > MAX_RANK {
            return Err(lexer.error(format!("the shape passes the limit of {MAX_RANK} axes")));
        }
        let elements = &mut self.elements[usize::from(role != Role::Input)];
        let start = *elements;
        let count = shape.iter().fold(1usize, |count, &size| count.saturating_mul(size));
        *elements = start.saturating_add(count);
        if *elements > MAX_ELEMENTS {
            let message = format!("the tensors pass the limit of {MAX_ELEMENTS} elements");
            return Err(lexer.error(message));
        }
        let onnx_name = (role == Role::Hidden)
            .then(|| lexer.word("the tensor's name in the model"))
            .transpose()?
            .map(|word| word.trim_matches('"').into());
        Ok(Tensor { name, role, precision, shape, onnx_name, start })
    }
}

fn interface(network: &Network) -> impl Iterator<Item = (Role, &[usize])> {
    let visible = network.tensors.iter().filter(|tensor| tensor.role != Role::Hidden);
    visible.map(|tensor| (tensor.role, &tensor.shape[..]))
}

/// Reads a name that is not yet `taken`. Its alphabet makes it safe as the name of a file.
fn new_name<'a>(
    lexer: &mut Lexer<'a>,
    taken: &mut HashSet<&'a str>,
) -> Result<&'a str, PropertyError> {
    let name = lexer.word("a name")?;
    let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let cause = match is_name {
        true if taken.insert(name) => return Ok(name),
        true => "is declared twice",
        false => "is no name: a letter, then letters, digits or `_`",
    };
    Err(lexer.error(format!("{} {cause}", quoted(name))))
}
