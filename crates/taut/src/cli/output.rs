//! Writing to the standard streams and to files, without panics or half-written results.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use crate::cli::failure::Failure;
use crate::io::AtomicFile;

/// Writes to standard output. A reader that has seen enough, as `head` does, is no failure.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut sink = BufWriter::new(io::stdout().lock());
    match write(&mut sink).and_then(|()| sink.flush()) {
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
    AtomicFile::save(path, write).map_err(Failure::at(path))
}

/// What writes the contents of a file.
pub type Contents<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// Saves files that belong together. None is replaced until all are written, so that a full disk
/// cannot leave a new one beside an old one.
pub fn save_all<const N: usize>(files: [(&Path, Contents); N]) -> Result<(), Failure> {
    let mut written = Vec::new();
    for (path, write) in files {
        let mut file = AtomicFile::create(path).map_err(Failure::at(path))?;
        write(&mut file).and_then(|()| file.flush()).map_err(Failure::at(path))?;
        written.push((path, file));
    }
    written.into_iter().try_for_each(|(path, file)| file.commit().map_err(Failure::at(path)))
}
