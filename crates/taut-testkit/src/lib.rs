//! Seeded random queries and an exact oracle, for the tests of taut.
//!
//! Nothing here uses the code that bounds, relaxes or replays, so it shares no mistake with that.
//!
//! ```
//! use taut_testkit::{Shape, is_violated, planted, random_graph, random_property, violates};
//!
//! let graph = random_graph(7, &Shape::SMALL);
//! let expected: bool = is_violated(&graph, &random_property(7, &graph));
//!
//! let query = planted(7);
//! assert!(violates(&query.graph, &query.property, &query.input));
//! ```

mod curved;
mod enclosure;
mod exact;
mod form;
mod formula;
mod graph;
mod oracle;
mod planted;
mod polyhedron;
mod property;
mod puzzle;
mod region;
mod rounded;
mod twins;
mod variants;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

pub use curved::curved_graph;
pub use enclosure::may_yield;
pub use exact::{encloses, exact_output, exact_values, violates};
pub use formula::{at_least, decimal, equal_to, loosened, on_box, within};
pub use graph::{Shape, random_graph};
pub use oracle::{is_violated, maximum};
pub use planted::{Planted, planted, summit};
pub use property::{MARGIN, random_property};
pub use puzzle::Puzzle;
pub use region::{random_region, sample, shrunk};
pub use rounded::{output_enclosure, shuffled_run};
pub use twins::{mirrored, redundant, rescaled, shifted, widened};
pub use variants::{convolutional, perceptron, pooled, scattered, smoothed};

/// The generator behind [`rng`], whose output is the same on every platform.
pub type TestRng = Xoshiro256PlusPlus;

/// A random number generator for `seed`.
pub fn rng(seed: u64) -> TestRng {
    TestRng::seed_from_u64(seed)
}

/// A generator for one `purpose`, so that a graph and a property of one seed are unrelated.
fn stream(seed: u64, purpose: &[u8; 8]) -> TestRng {
    rng(seed ^ u64::from_le_bytes(*purpose))
}
