//! The licences of everything that the packages hold.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::Value;

use super::{PACKAGES, capture};
use crate::process::Error;
use crate::{FULL, cargo};

/// What the packages call the collection.
pub const FILE: &str = "LICENSE-THIRD-PARTY";

/// How the name of a licence's file starts, in lower case.
const NAMES: [&str; 6] = ["licen", "unlicen", "copying", "copyright", "notice", "third_party"];

/// Where distributions keep the licence of their Z3.
const Z3_FOLDERS: [&str; 3] =
    ["/usr/share/doc/libz3-4", "/usr/share/licenses/z3-libs", "/usr/share/licenses/z3"];

/// A list of the components, and then each distinct text with the files that have it. The sources
/// of HiGHS and mimalloc, and so their licences, lie inside their crates.
pub fn third_party() -> Result<String, Error> {
    let z3 = Z3_FOLDERS.into_iter().map(Path::new).find(|folder| folder.is_dir());
    let z3 =
        z3.ok_or_else(|| Error::Usage(format!("Z3's licence is in none of {Z3_FOLDERS:?}")))?;
    let mut components = crates()?;
    components.push(Component { name: "Z3".into(), licence: "MIT".into(), folder: z3.into() });

    let mut all = String::from("taut's packages hold these components:\n\n");
    let mut texts: BTreeMap<String, String> = BTreeMap::new();
    for Component { name, licence, folder } in components {
        all += &format!("{name}: {licence}\n");
        let found =
            licences_in(&folder).map_err(|source| Error::Write { path: folder.clone(), source });
        for (path, text) in found? {
            let file = path.strip_prefix(&folder).unwrap_or(&path).display();
            *texts.entry(text).or_default() += &format!("{name}, {file}\n");
        }
    }
    let rule = "=".repeat(80);
    all.extend(texts.iter().map(|(text, files)| format!("\n{rule}\n{files}{rule}\n\n{text}")));
    Ok(all)
}

struct Component {
    name: String,
    licence: String,
    folder: PathBuf,
}

/// The crates of others that are linked in.
fn crates() -> Result<Vec<Component>, Error> {
    let edges = ["--locked", "--edges", "normal,no-proc-macro", "--prefix", "none"];
    let tree = capture(cargo("tree").args(PACKAGES).args(FULL).args(edges))?;
    let linked: HashSet<_> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    let options = ["--locked", "--format-version", "1", "--filter-platform", "host-tuple"];
    let metadata: Value =
        serde_json::from_str(&capture(cargo("metadata").args(FULL).args(options))?)
            .map_err(|error| Error::Usage(format!("cargo metadata: {error}")))?;
    let component = |package: &Value| {
        let field = |key: &str| package[key].as_str().unwrap_or_default();
        let name = format!("{} v{}", field("name"), field("version"));
        let folder = Path::new(field("manifest_path")).with_file_name("");
        // The tree prints taut's own crates with their paths, so they do not match.
        linked.contains(&*name).then(|| Component {
            name,
            licence: field("license").into(),
            folder,
        })
    };
    Ok(metadata["packages"].as_array().into_iter().flatten().filter_map(component).collect())
}

/// The path and the text of each licence at any depth in `folder`.
fn licences_in(folder: &Path) -> io::Result<BTreeMap<PathBuf, String>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().to_lowercase());
        if path.is_dir() {
            found.extend(licences_in(&path)?);
        } else if NAMES.iter().any(|start| name.starts_with(start)) {
            let text = String::from_utf8_lossy(&fs::read(&path)?).into_owned();
            found.insert(path, text);
        }
    }
    Ok(found)
}
