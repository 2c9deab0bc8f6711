//! The limit on what reading a model may make and do. A few bytes can ask for any amount.

use std::cell::Cell;
use std::rc::Rc;

use super::fault::{Problem, Result, ensure};
use crate::limits::MAX_ENTRIES;

/// The matrix entries that take as much memory as a computed element, besides its cell.
pub const NODE_COST: usize = 3;

/// Reading this many elements takes no memory, and counts as making one.
pub const READS_PER_ENTRY: usize = 16;

/// The matrix entries and elements made so far. Clones share the count.
#[derive(Clone, Default)]
pub struct Budget(Rc<Cell<usize>>);

impl Budget {
    /// Accounts for `entries` more matrix entries or elements, before they are made.
    pub fn spend(&self, entries: usize) -> Result<()> {
        self.0.set(self.0.get().saturating_add(entries));
        ensure!(!self.is_exhausted(), Problem::NetworkTooLarge);
        Ok(())
    }

    pub fn is_exhausted(&self) -> bool {
        self.0.get() > MAX_ENTRIES
    }
}
