//! The inputs that a property file speaks of.

use std::path::Path;

use taut_core::{Cases, Interval};
use taut_io::read_property;

use crate::error::{Error, Result};

/// The first box of the property at `path`.
pub fn first_box(path: &Path) -> Result<Vec<Interval>> {
    let property = read_property(path)?;
    let cases = Cases::new(&property).map_err(Error::at(path))?;
    let first = (0..cases.count()).find_map(|index| cases.get(index).transpose());
    let case = first.ok_or_else(|| Error::at(path)("no input meets its bounds"))?;
    Ok(case.map_err(Error::at(path))?.region.hull().to_vec())
}
