//! Which network of a query each model is for.

use taut_io::Network;

use super::ModelSource;

/// A model, perhaps with the name of its network.
#[derive(Clone, Debug)]
pub struct NamedModel {
    /// It may be left out if the query needs one model, and is free in VNN-LIB 1.0.
    pub name: Option<String>,
    /// The model.
    pub source: ModelSource,
    /// Whether it may be for an `equal-to` network, as in VNN-COMP's lists. It must then be the
    /// same as the model of the other network.
    pub may_repeat: bool,
}

/// Models that do not pair up with a query's networks.
#[derive(Clone, Debug, thiserror::Error)]
pub enum AssignError {
    /// A VNN-LIB 1.0 query was given this many models.
    #[error("a VNN-LIB 1.0 query takes one model, not {0}")]
    Count(usize),
    /// A model is missing, or has no place.
    #[error("{cause}; the query takes a model for `{}`", wanted.join("`, `"))]
    Names {
        /// What is wrong.
        cause: String,
        /// The networks that need a model.
        wanted: Vec<String>,
    },
    /// An `equal-to` network was given a model of its own.
    #[error("`{name}` is equal-to a network whose model is not {model}")]
    Unequal {
        /// The network.
        name: String,
        /// Its model.
        model: String,
    },
}

/// The model of each of `networks`. With none, as in VNN-LIB 1.0, the only model, under any name.
pub fn assign<'a>(
    given: &'a [NamedModel],
    networks: &[Network],
) -> Result<Vec<&'a ModelSource>, AssignError> {
    if networks.is_empty() {
        return match given {
            [model] => Ok(vec![&model.source]),
            _ => Err(AssignError::Count(given.len())),
        };
    }
    let originals = networks.iter().filter(|network| network.equal_to.is_none());
    let wanted = Vec::from_iter(originals.map(|network| network.name.clone()));
    let advised = |cause| AssignError::Names { cause, wanted: wanted.clone() };
    let refuse = |cause| Err(advised(cause));
    let mut sources: Vec<Option<&ModelSource>> = vec![None; networks.len()];
    for NamedModel { name, source, may_repeat } in given {
        let name = match (name, &wanted[..]) {
            (Some(name), _) | (None, [name]) => name,
            (None, _) => {
                return refuse(format!("{} has no network's name", source.label().display()));
            }
        };
        let Some(at) = networks.iter().position(|network| network.name == *name) else {
            return refuse(format!("no network is called `{name}`"));
        };
        if networks[at].equal_to.is_some() && !may_repeat {
            return refuse(format!("`{name}` is equal-to another network, whose model it uses"));
        }
        if sources[at].replace(source).is_some() {
            return refuse(format!("`{name}` is given two models"));
        }
    }
    let source = |(at, network): (usize, &Network)| {
        let name = network.name.clone();
        match (sources[network.equal_to.unwrap_or(at)], sources[at]) {
            (None, _) => Err(advised(format!("`{name}` has no model"))),
            (Some(source), Some(own)) if !source.is_same(own) => {
                Err(AssignError::Unequal { name, model: own.label().display().to_string() })
            }
            (Some(source), _) => Ok(source),
        }
    };
    networks.iter().enumerate().map(source).collect()
}
