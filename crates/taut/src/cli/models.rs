//! The values of `--network`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

/// A model's file, perhaps with the name of its network.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Model {
    pub name: Option<String>,
    pub path: PathBuf,
}

impl Model {
    /// Reads `NAME=MODEL` or `MODEL`. If the whole is the name of a file, it is that file.
    pub fn new(text: &str) -> Self {
        let is_name =
            |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
        match text.split_once('=') {
            Some((name, path)) if is_name(name) && !Path::new(text).exists() => {
                Self { name: Some(name.into()), path: path.into() }
            }
            _ => Self { name: None, path: text.into() },
        }
    }
}

/// One value of `--network`, or the first cell of a row in `instances.csv`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Models {
    One(Model),
    /// VNN-COMP's `[('f', 'a.onnx'), ('g', 'b.onnx')]`, which also lists `equal-to` networks.
    List(Vec<Model>),
}

impl Models {
    pub fn all(&self) -> &[Model] {
        match self {
            Self::One(model) => std::slice::from_ref(model),
            Self::List(models) => models,
        }
    }

    /// Reads a list, or else gives `text` to `one`.
    pub fn parse(text: &str, one: impl FnOnce(&str) -> Model) -> Result<Self, &'static str> {
        let list = text.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let Some(mut rest) = list else { return Ok(Self::One(one(text))) };
        let mut models = Vec::new();
        while !rest.trim().is_empty() || models.is_empty() {
            let pair =
                pair(&mut rest).ok_or("expected a list like [('f', 'a.onnx'), ('g', 'b.onnx')]");
            models.push(pair?);
        }
        Ok(Self::List(models))
    }

    /// The same networks with other paths.
    pub fn map(&self, change: impl Fn(&Path) -> PathBuf) -> Self {
        let changed = |it: &Model| Model { name: it.name.clone(), path: change(&it.path) };
        match self {
            Self::One(model) => Self::One(changed(model)),
            Self::List(models) => Self::List(models.iter().map(changed).collect()),
        }
    }
}

/// Takes `('name', 'path')`, and any comma after it, from the start of `rest`.
fn pair(rest: &mut &str) -> Option<Model> {
    let mut string = |before: char| {
        let text = rest.trim_start().strip_prefix(before)?.trim_start();
        let quote = text.chars().next().filter(|quote| matches!(quote, '\'' | '"'))?;
        let (inside, after) = text[1..].split_once(quote)?;
        *rest = after;
        Some(inside.to_owned())
    };
    let (name, path) = (string('(')?, string(',')?);
    let after = rest.trim_start().strip_prefix(')')?.trim_start();
    *rest = after.strip_prefix(',').unwrap_or(after);
    Some(Model { name: Some(name), path: path.into() })
}

impl FromStr for Models {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text, Model::new)
    }
}

/// The path alone, or the list.
impl fmt::Display for Models {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let quoted = |text: &str| match text.contains('\'') {
            true => format!("\"{text}\""),
            false => format!("'{text}'"),
        };
        let pair = |Model { name, path }: &Model| {
            let name = name.as_deref().unwrap_or_default();
            format!("({}, {})", quoted(name), quoted(&path.to_string_lossy()))
        };
        match self {
            Self::One(model) => model.path.display().fmt(formatter),
            Self::List(all) => {
                write!(formatter, "[{}]", Vec::from_iter(all.iter().map(pair)).join(", "))
            }
        }
    }
}
