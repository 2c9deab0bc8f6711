//! Which files make a data set. Extensions give the format, and words in a name give its split
//! and tell samples from labels.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::{fs, mem};

use super::error::{DataError, DataProblem, Result};
use super::{Split, numpy};

const TRAIN: &[&str] = &["train", "training"];
const TEST: &[&str] = &["test", "testing", "t10k"];
const VALIDATION: &[&str] = &["val", "valid", "validation"];
const SAMPLES: &[&str] =
    &["x", "images", "image", "imgs", "data", "inputs", "features", "samples", "idx3", "idx2"];
const LABELS: &[&str] = &["y", "labels", "label", "targets", "target", "idx1"];

/// Samples with their labels.
pub(super) struct Source {
    pub path: PathBuf,
    pub format: Format,
    pub split: Option<Split>,
    /// Whether the name says validation. Such samples serve as the test split if there is no other.
    is_validation: bool,
}

pub(super) enum Format {
    Idx { labels: PathBuf },
    Cifar,
    Npy { labels: PathBuf },
    Npz { samples: String, labels: String },
    Table,
    Images { classes: Vec<String> },
}

impl Source {
    fn new(path: &Path, name: &str, format: Format) -> Self {
        let says = |list: &[&str]| words(name).iter().any(|word| list.contains(&word.as_str()));
        let is_validation = says(VALIDATION) && !says(TRAIN) && !says(TEST);
        let split = if says(TEST) || is_validation {
            Some(Split::Test)
        } else {
            says(TRAIN).then_some(Split::Train)
        };
        Self { path: path.to_owned(), format, split, is_validation }
    }
}

/// The parts of the data set at `path`; at least one.
pub(super) fn sources(path: &Path) -> std::result::Result<Vec<Source>, DataError> {
    let search = || {
        let mut found = if fs::metadata(path)?.is_dir() {
            in_folder(path)?
        } else {
            let folder = path.parent().filter(|it| it != &Path::new("")).unwrap_or(Path::new("."));
            in_file(path, &Partners::among_files(&entries(folder)?), true)?
        };
        if found.iter().any(|it| it.split == Some(Split::Test) && !it.is_validation) {
            found.retain(|it| !it.is_validation);
        }
        if found.iter().any(|it| it.split == Some(Split::Train)) {
            found.retain(|it| it.split.is_some());
        }
        check_is_one_set(&found)?;
        Ok(found)
    };
    search().map_err(DataError::at(path))
}

/// Only CIFAR's batches add up. Any other two files of one split would be a guess.
fn check_is_one_set(found: &[Source]) -> Result<()> {
    let first = found.first().ok_or(DataProblem::NotFound)?;
    let several = |a: &Source, b: &Source| Err(DataProblem::Several(name(&a.path), name(&b.path)));
    for (at, source) in found.iter().enumerate() {
        if mem::discriminant(&source.format) != mem::discriminant(&first.format) {
            return several(first, source);
        }
        let is_batch = matches!(source.format, Format::Cifar);
        if !is_batch && let Some(rival) = found[..at].iter().find(|it| it.split == source.split) {
            return several(rival, source);
        }
    }
    Ok(())
}

fn in_folder(folder: &Path) -> Result<Vec<Source>> {
    let all = entries(folder)?;
    let (folders, files): (Vec<_>, Vec<_>) = all.iter().cloned().partition(|path| path.is_dir());
    let mut found = Vec::new();
    // An archive that lies beside its unpacked contents is the same data.
    let is_unpacked = |path: &Path| {
        path.extension().is_some_and(|end| end == "gz") && path.with_extension("").is_file()
    };
    let partners = Partners::among_files(&files);
    for file in files.iter().filter(|file| !is_unpacked(file)) {
        found.extend(in_file(file, &partners, false)?);
    }
    if !found.is_empty() {
        return Ok(found);
    }
    let is_split = |path: &&PathBuf| {
        [TRAIN, TEST, VALIDATION].concat().contains(&name(path).to_lowercase().as_str())
    };
    let mut roots: Vec<&Path> = folders.iter().filter(is_split).map(PathBuf::as_path).collect();
    if let ([only], []) = (&folders[..], &roots[..]) {
        // Archives unpack into one folder. A link there could lead in a circle.
        return if only.is_symlink() { Ok(found) } else { in_folder(only) };
    }
    if roots.is_empty() && !folders.is_empty() {
        roots.push(folder);
    }
    let mut classes = BTreeSet::new();
    for root in &roots {
        classes.extend(entries(root)?.iter().filter(|path| path.is_dir()).map(|path| name(path)));
    }
    let images = |root: &&Path| {
        Source::new(
            root,
            &name(root),
            Format::Images { classes: classes.iter().cloned().collect() },
        )
    };
    Ok(if classes.is_empty() { found } else { roots.iter().map(images).collect() })
}

/// The sources that start at the file `path`. Labels are among `partners`. A file that the user
/// named is a table, unless it is something else.
fn in_file(path: &Path, partners: &Partners, is_named: bool) -> Result<Vec<Source>> {
    let own = name(path);
    let lower = own.to_lowercase();
    let extension = lower.trim_end_matches(".gz").rsplit('.').next().unwrap_or_default();
    let paired = |format: fn(PathBuf) -> Format| {
        if is_labels(&own) && !is_named {
            return Ok(Vec::new());
        }
        let labels = path.with_file_name(partners.labels_of(&own)?);
        Ok(vec![Source::new(path, &own, format(labels))])
    };
    match extension {
        "npy" => paired(|labels| Format::Npy { labels }),
        "npz" => {
            let names = numpy::members(path)?;
            let partners = Partners::among(names.iter().cloned());
            let source = |samples: &String| {
                let labels = partners.labels_of(samples)?.to_owned();
                let format = Format::Npz { samples: samples.clone(), labels };
                Ok(Source::new(path, &format!("{own} {samples}"), format))
            };
            let (found, unpaired): (Vec<_>, Vec<_>) =
                names.iter().filter(|it| !is_labels(it)).map(source).partition(Result::is_ok);
            if found.is_empty() { unpaired } else { found }.into_iter().collect()
        }
        "bin" => Ok(vec![Source::new(path, &own, Format::Cifar)]),
        end if end.ends_with("ubyte") || end.starts_with("idx") => {
            paired(|labels| Format::Idx { labels })
        }
        end if is_named || ["csv", "tsv"].contains(&end) => {
            Ok(vec![Source::new(path, &own, Format::Table)])
        }
        _ => Ok(Vec::new()),
    }
}

/// `numpy.savez(file, x, y)` calls the labels `arr_1`.
fn is_labels(name: &str) -> bool {
    name == "arr_1.npy" || words(name).iter().any(|word| LABELS.contains(&word.as_str()))
}

/// The names that say labels, by the rest of their words.
struct Partners(HashMap<Vec<String>, String>);

impl Partners {
    fn among(names: impl DoubleEndedIterator<Item = String>) -> Self {
        // Of two with the same words, the first stays.
        Self(names.rev().filter(|name| is_labels(name)).map(|it| (Self::rest(&it), it)).collect())
    }

    fn among_files(paths: &[PathBuf]) -> Self {
        Self::among(paths.iter().map(|path| name(path)))
    }

    /// The name that differs from `samples` only in saying labels.
    fn labels_of(&self, samples: &str) -> Result<&str> {
        let partner = self.0.get(&Self::rest(samples)).filter(|_| !is_labels(samples));
        partner.map(String::as_str).ok_or_else(|| DataProblem::Unpaired(samples.to_owned()))
    }

    fn rest(name: &str) -> Vec<String> {
        let mut words = words(&name.replace("arr_0.", ".").replace("arr_1.", "."));
        words.retain(|word| ![SAMPLES, LABELS, &["gz"]].iter().any(|it| it.contains(&&**word)));
        words
    }
}

/// The words of a name, in lower case. `trainX` has two.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// What `folder` holds, by name and without hidden entries.
pub(super) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let all = fs::read_dir(folder)?.map(|entry| entry.map(|entry| entry.path()));
    let mut paths = all.collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| !name(path).starts_with('.') && name(path) != "__MACOSX");
    paths.sort();
    Ok(paths)
}
