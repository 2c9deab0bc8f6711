//! Files that appear under their name only when they are whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

const PREFIX: &str = "taut-";
const SUFFIX: &str = ".partial";

/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

/// A buffered writer that replaces a file at [`commit`](Self::commit), so that a reader sees either
/// the old contents or all of the new.
///
/// Until then the bytes go to `taut-XXXXXX.partial` in the same folder. Dropping the writer removes
/// that file; a kill leaves it. Links are followed and kept, and so are the old file's permissions.
/// Pipes and devices cannot be replaced, and are written to directly. Nothing waits for the disk,
/// so a power cut is not covered.
#[derive(Debug)]
pub struct AtomicFile {
    sink: BufWriter<File>,
    /// The partial file, and the name that it will take.
    rename: Option<(TempPath, PathBuf)>,
    /// The first write that failed, after which the contents have a gap.
    failure: Option<ErrorKind>,
}

impl AtomicFile {
    /// Starts the new contents of the file at `path`, whose folder must exist.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let Some(target) = replaceable(path)? else {
            return Ok(Self::new(File::create(path)?, None));
        };
        let folder = target.parent().unwrap_or(Path::new(""));
        let mut names = Builder::new();
        names.prefix(PREFIX).suffix(SUFFIX);
        let (file, partial) = names.make_in(folder, |name| File::create_new(name))?.into_parts();
        if let Ok(old) = fs::metadata(&target) {
            // A file system without permissions refuses this, and has none to lose.
            let _ = file.set_permissions(old.permissions());
        }
        Ok(Self::new(file, Some((partial, target))))
    }

    /// Replaces the file at `path` by what `write` writes, unless that fails.
    pub fn save(
        path: impl AsRef<Path>,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut file = Self::create(path)?;
        write(&mut file)?;
        file.commit()
    }

    /// Puts the file in place. If any write has failed, this fails too and the old file stays.
    pub fn commit(self) -> io::Result<()> {
        if let Some(failure) = self.failure {
            return Err(failure.into());
        }
        close(self.sink.into_inner()?)?;
        self.rename.map_or(Ok(()), |(partial, target)| Ok(partial.persist(target)?))
    }

    /// Whether `path` is named as an unfinished file is.
    pub fn is_partial(path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with(PREFIX) && name.ends_with(SUFFIX)
    }

    fn new(file: File, rename: Option<(TempPath, PathBuf)>) -> Self {
        Self { sink: BufWriter::with_capacity(1 << 16, file), rename, failure: None }
    }

    fn watch<T>(&mut self, result: io::Result<T>) -> io::Result<T> {
        let kind = result.as_ref().err().map(io::Error::kind);
        self.failure = self.failure.or(kind.filter(|&kind| kind != ErrorKind::Interrupted));
        result
    }
}

impl Write for AtomicFile {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let result = self.sink.write(bytes);
        self.watch(result)
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = self.sink.flush();
        self.watch(result)
    }
}

/// Where `path` leads, if that is a regular file or nothing yet.
fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        // `/dev/stdout` leads here. A new file under the old name would not be the open one.
        if path.starts_with("/dev/fd") || path.starts_with("/proc") {
            break;
        }
        match fs::symlink_metadata(&path) {
            Ok(entry) if entry.is_symlink() => path = path.with_file_name(fs::read_link(&path)?),
            Ok(entry) => return Ok(entry.is_file().then_some(path)),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Some(path)),
            Err(error) => return Err(error),
        }
    }
    Ok(None)
}

/// A network file system may report a full disk only now, and dropping a file hides that.
#[cfg(unix)]
#[allow(unsafe_code)]
fn close(file: File) -> io::Result<()> {
    use std::os::fd::IntoRawFd;
    // SAFETY: `into_raw_fd` gives up the descriptor, so it is open and is closed only here.
    match unsafe { libc::close(file.into_raw_fd()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(not(unix))]
fn close(_: File) -> io::Result<()> {
    Ok(())
}
