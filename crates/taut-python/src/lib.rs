//! `taut._native`, the compiled half of the Python package.
//!
//! The Python half checks arrays and builds the result objects. This half converts to the
//! library's types and calls it through [`worker`].
//!
//! Unlike the binary it keeps the system's allocator. A fork can catch mimalloc with a lock taken,
//! and the child's new threads then wait for that lock for ever.

mod check;
mod error;
mod model;
mod query;
mod reduce;
mod robust;
mod values;
mod verify;
mod worker;

use pyo3::prelude::*;

/// Forks are safe because they take the GIL, as does every use of the idle thread pools.
#[pymodule(gil_used = true)]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pyo3::prelude::*;
    use taut::cli::Launcher;

    #[pymodule_export]
    use crate::{
        check::{check, replay},
        error::{InputError, InternalError},
        model::Model,
        reduce::{reduce, reduce_for_all_inputs},
        robust::robust,
        verify::{bounds, verify},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `taut` command and ends the process. `code` is the file of this module.
    #[pyfunction]
    fn main(py: Python<'_>, words: Vec<OsString>, interpreter: PathBuf, code: PathBuf) {
        let launcher =
            Launcher { program: interpreter, words: vec!["-m".into(), "taut".into()], code };
        py.detach(|| taut::cli::main(words, Some(launcher)))
    }
}
