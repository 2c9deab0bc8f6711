//! What is left of a file when writing it goes well, fails or is cut short.
#![cfg(target_os = "linux")]

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, thread};

use taut_io::AtomicFile;
use tempfile::TempDir;

fn old_file() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("result");
    fs::write(&path, "old").unwrap();
    (folder, path)
}

fn save_new(path: impl AsRef<Path>) -> io::Result<()> {
    AtomicFile::save(path, |out| out.write_all(b"new"))
}

fn text(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

fn entries(folder: &TempDir) -> usize {
    fs::read_dir(folder).unwrap().count()
}

#[test]
fn the_old_contents_stay_until_the_commit() {
    let (folder, path) = old_file();
    for (commit, left) in [(false, "old"), (true, "new")] {
        let mut file = AtomicFile::create(&path).unwrap();
        file.write_all(b"new").and_then(|()| file.flush()).unwrap();
        assert_eq!(text(&path), "old");
        thread::spawn(move || commit.then(|| file.commit().unwrap())).join().unwrap();
        assert_eq!((text(&path).as_str(), entries(&folder)), (left, 1));
    }
}

#[test]
fn permissions_are_those_of_an_ordinary_write() {
    let (folder, path) = old_file();
    let mode = |path: &Path| fs::metadata(path).unwrap().mode() & 0o777;
    let fresh = folder.path().join("n".repeat(255));
    save_new(&fresh).unwrap();
    assert_eq!(mode(&fresh), mode(&path));
    fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
    save_new(&path).unwrap();
    assert_eq!(mode(&path), 0o640);
}

#[test]
fn a_link_stays_and_its_target_is_replaced() {
    let (folder, path) = old_file();
    let [link, dangling, circle] = ["a", "b", "c"].map(|name| folder.path().join(name));
    for (target, link) in [("result", &link), ("absent", &dangling), ("c", &circle)] {
        symlink(target, link).unwrap();
    }
    AtomicFile::save(&link, |out| out.write_all(b"half").and(Err(ErrorKind::Other.into())))
        .unwrap_err();
    assert_eq!(text(&path), "old");
    for link in [&link, &dangling] {
        save_new(link).unwrap();
        assert!(link.is_symlink() && text(link) == "new");
    }
    save_new(&circle).unwrap_err();
}

#[test]
fn an_open_descriptor_is_written_through() {
    let (_folder, path) = old_file();
    let mut open = File::open(&path).unwrap();
    save_new(format!("/dev/fd/{}", open.as_raw_fd())).unwrap();
    assert_eq!(io::read_to_string(&mut open).unwrap(), "new");
}

#[test]
fn a_full_device_and_a_closed_pipe_are_errors() {
    assert_eq!(save_new("/dev/full").unwrap_err().kind(), ErrorKind::StorageFull);

    let (mut reader, writer) = io::pipe().unwrap();
    let mut file = AtomicFile::create(format!("/dev/fd/{}", writer.as_raw_fd())).unwrap();
    file.write_all(b"a").and_then(|()| file.flush()).unwrap();
    reader.read_exact(&mut [0]).unwrap();
    drop(reader);
    // More than a pipe holds, in case a child of another test has the reader for a moment.
    assert_eq!(file.write_all(&vec![0; 1 << 21]).unwrap_err().kind(), ErrorKind::BrokenPipe);
    assert_eq!(file.commit().unwrap_err().kind(), ErrorKind::BrokenPipe);
}

/// The test runs itself under a limit on file size: once the write fails, and once it is killed.
#[test]
fn a_full_disk_or_a_kill_leaves_the_old_file() {
    const VARIABLE: &str = "TAUT_TEST_OVERFLOWING_FILE";
    if let Some(path) = env::var_os(VARIABLE) {
        let mut file = AtomicFile::create(path).unwrap();
        file.write_all(&vec![0; 1 << 20]).unwrap_err();
        assert_eq!(file.commit().unwrap_err().kind(), ErrorKind::FileTooLarge);
        return;
    }
    let (folder, path) = old_file();
    for (signal, survives, files) in [("trap '' XFSZ", true, 1), ("ulimit -c 0", false, 2)] {
        let child = Command::new("sh")
            .args(["-c", &format!("{signal}; ulimit -f 8; exec \"$0\" a_full_disk_or_a_kill")])
            .arg(env::current_exe().unwrap())
            .env(VARIABLE, &path)
            .output()
            .unwrap();
        assert_eq!(child.status.success(), survives, "{child:?}");
        assert_eq!((text(&path).as_str(), entries(&folder)), ("old", files));
    }
    let left = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(Vec::from_iter(left.filter(|path| !AtomicFile::is_partial(path))), [path]);
}
