//! The file behind `--proof`, which the search writes and the main thread keeps or removes.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::cli::failure::Failure;
use crate::io::AtomicFile;

/// Clones write to the same file, until one of them closes it.
#[derive(Clone)]
pub struct ProofFile {
    path: PathBuf,
    file: Arc<Mutex<Option<AtomicFile>>>,
}

impl ProofFile {
    pub fn create(path: &Path) -> Result<Self, Failure> {
        let file = AtomicFile::create(path).map_err(Failure::at(path))?;
        Ok(Self { path: path.to_owned(), file: Arc::new(Mutex::new(Some(file))) })
    }

    /// Gives the file its name if it holds a proof. If not, what was there before stays.
    pub fn close(&self, is_proof: bool) -> Result<(), Failure> {
        let file = self.lock().take().filter(|_| is_proof);
        file.map_or(Ok(()), AtomicFile::commit).map_err(Failure::at(&self.path))
    }

    fn lock(&self) -> MutexGuard<'_, Option<AtomicFile>> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Write for ProofFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.lock().as_mut().ok_or(ErrorKind::BrokenPipe)?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.lock().as_mut().ok_or(ErrorKind::BrokenPipe)?.flush()
    }
}
