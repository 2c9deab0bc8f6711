//! The sides of a comparison: taut's backends and other tools.

use std::path::PathBuf;

use super::benchmark::Instance;
use super::tool::Tool;
use super::{Arguments, refuse_repeats};
use crate::cli::arguments::Backends;
use crate::cli::failure::Failure;

/// What answers an instance.
#[derive(Clone, Copy)]
pub enum Verifier<'a> {
    Taut(&'a Backends),
    Other(&'a Tool),
}

/// One side of a comparison, or the only one.
pub struct Contender {
    pub name: String,
    /// Where its results go.
    pub folder: PathBuf,
    side: Side,
}

enum Side {
    /// The backend of the rows that name none.
    Fallback(Backends),
    Backend(Backends),
    Tool(Tool),
}

impl Contender {
    /// Those that `arguments` name, once every backend in use is known to be compiled in.
    pub fn all(arguments: &Arguments, instances: &[Instance]) -> Result<Vec<Self>, Failure> {
        let Arguments { backend: named, tool: tools, out, .. } = arguments;
        let of_rows = instances.iter().filter_map(|instance| instance.backend.as_ref());
        for backend in named.iter().chain(of_rows.filter(|_| named.len() <= 1)) {
            crate::backend(&backend.0)?;
        }
        let mut sides = match &named[..] {
            [] if !tools.is_empty() => vec![("taut".into(), Side::Fallback(Backends::default()))],
            [] | [_] => {
                let backend = named.first().cloned().unwrap_or_default();
                vec![(backend.to_string(), Side::Fallback(backend))]
            }
            _ => named.iter().map(|it| (it.to_string(), Side::Backend(it.clone()))).collect(),
        };
        refuse_repeats("backend", sides.iter().map(|side| &side.0), "")?;
        sides.extend(tools.iter().map(|tool| (tool.name.clone(), Side::Tool(tool.clone()))));
        let advice = "; name it, as in --tool NAME=COMMAND";
        refuse_repeats("verifier", sides.iter().map(|side| &side.0), advice)?;
        let is_alone = sides.len() == 1;
        let contender = |(name, side): (String, Side)| Self {
            folder: if is_alone { out.clone() } else { out.join(&name) },
            name,
            side,
        };
        Ok(sides.into_iter().map(contender).collect())
    }

    pub fn verifier_for<'a>(&'a self, instance: &'a Instance) -> Verifier<'a> {
        match &self.side {
            Side::Fallback(backend) => Verifier::Taut(instance.backend.as_ref().unwrap_or(backend)),
            Side::Backend(backend) => Verifier::Taut(backend),
            Side::Tool(tool) => Verifier::Other(tool),
        }
    }

    /// Its name, or that of the row's own backend where that runs.
    pub fn name_on(&self, instance: &Instance) -> String {
        match (&self.side, &instance.backend) {
            (Side::Fallback(_), Some(backend)) => backend.to_string(),
            _ => self.name.clone(),
        }
    }
}
