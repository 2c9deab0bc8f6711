//! Writing to the standard streams and to files, without panics or half-written results.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use crate::cli::failure::Failure;

/// Writes to standard output. A reader that has seen enough, as `head` does, is no failure.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    match buffered(io::stdout().lock(), write) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::Stdout(error)),
        _ => Ok(()),
    }
}

/// Writes a line to standard error.
pub fn note(line: impl Display) {
    status(format_args!("{line}\n"));
}

/// Writes to standard error in one piece. A failure here has nowhere to be reported.
pub fn status(text: impl Display) {
    let _ = io::stderr().write_all(text.to_string().as_bytes());
}

/// Replaces the file at `path`, so that a reader sees either the old content or all of the new.
pub fn save(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    // Renaming over a link, a pipe or a device such as /dev/null would destroy it.
    if fs::symlink_metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return File::create(path)
            .and_then(|file| buffered(file, write))
            .map_err(Failure::at(path));
    }
    let partial = path.with_added_extension(format!("{}.partial", std::process::id()));
    let file = File::create(&partial).map_err(Failure::at(path))?;
    buffered(file, write).and_then(|()| fs::rename(&partial, path)).map_err(|error| {
        let _ = fs::remove_file(&partial);
        Failure::at(path)(error)
    })
}

fn buffered(
    sink: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut sink = BufWriter::new(sink);
    write(&mut sink)?;
    sink.flush()
}
