//! How a system's input variables relate to the inputs of its graph.

use crate::System;

impl System {
    /// For each input variable, its position in the graph's input. The other inputs are constant.
    pub fn varying(&self) -> &[usize] {
        &self.origin.0
    }
}
