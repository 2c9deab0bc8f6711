//! Results as HTML pages that need no other file and no network.
//!
//! Each kind of report is plain data with a `page` method. All text is escaped by the template
//! library, and the page's own policy forbids it to load anything.
//!
//! ```
//! use taut_report::{Verdict, Verification};
//!
//! let verdict = Verdict { word: "unsat".into(), meaning: "the property holds".into() };
//! let page = Verification { title: "<b>.vnnlib".into(), verdict, ..Default::default() }.page();
//! assert!(page.contains("&lt;b&gt;.vnnlib"));
//! ```

mod axis;
mod certification;
mod comparison;
mod page;
mod picture;
mod plot;
mod ranges;
mod verification;

pub use certification::{Certification, Level, Sample, SampleResult};
pub use comparison::{Comparison, Instance, Outcome};
pub use page::{Fact, Verdict};
pub use picture::{Layout, Perturbation};
pub use ranges::{Range, Ranges};
pub use verification::{Round, Verification};
