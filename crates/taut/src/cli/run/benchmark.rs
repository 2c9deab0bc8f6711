//! A benchmark folder: its instances and the verdicts that are known for them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::attempt::Answer;
use super::sheet::{self, Row, fault};
use crate::cli::arguments::{Backends, seconds};
use crate::cli::failure::Failure;
use crate::cli::models::{Model, Models};

const MODEL: &[&str] = &["onnx", "model", "network"];
const QUERY: &[&str] = &["vnnlib", "property", "spec", "query"];

/// The instances of one category.
pub struct Benchmark {
    pub category: String,
    pub instances: Vec<Instance>,
}

/// One row of `instances.csv`.
pub struct Instance {
    pub category: String,
    /// `MODEL_PROPERTY`, unique in the benchmark.
    pub name: String,
    /// The paths as listed, under the benchmark's folder. The files may be gzipped.
    pub models: Models,
    pub query: PathBuf,
    pub timeout: Duration,
    pub backend: Option<Backends>,
    pub expected: Option<Answer>,
}

type Verdicts = HashMap<(String, String), Answer>;

impl Benchmark {
    /// Reads a folder that holds `instances.csv`, or such a list under any name.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let lists = ["instances.csv", "1.0/instances.csv", "2.0/instances.csv"];
        let lists = lists.map(|name| path.join(name));
        let list = match path.is_dir() {
            true => lists.iter().find(|list| list.exists()).unwrap_or(&lists[0]).clone(),
            false => path.to_owned(),
        };
        let folder = list.parent().unwrap_or(path);
        let rows = sheet::read(&list, [MODEL, QUERY, &["timeout", "seconds"], &["backend"]])?;
        let verdicts = read_verdicts(&folder.join("expected.csv"))?;

        let category = category(&list)?;
        let mut names = HashSet::new();
        let instances =
            rows.into_iter().map(|Row { line, cells: [model, query, limit, backend] }| {
                if model.is_empty() || query.is_empty() || limit.is_empty() {
                    return Err(fault(&list, line, "expected a model, a property and a timeout"));
                }
                let timeout = parse_timeout(&limit).map_err(|problem| {
                    fault(&list, line, format!("timeout `{limit}`: {problem}"))
                })?;
                let backend =
                    (!backend.is_empty()).then(|| backend.parse::<Backends>()).transpose();
                let models = parse_models(&model).map_err(|problem| fault(&list, line, problem))?;
                let paths = models.all().iter().map(|model| model.path.to_string_lossy());
                let mut stems = Vec::from_iter(paths.map(|path| stem(&path)));
                stems.dedup();
                let mut name = format!("{}_{}", stems.join("_"), stem(&query));
                while !names.insert(name.to_lowercase()) {
                    name += &format!("_line{line}");
                }
                Ok(Instance {
                    category: category.clone(),
                    name,
                    models: models.map(|path| folder.join(path)),
                    query: folder.join(portable(&query)),
                    timeout,
                    backend: backend.map_err(|problem| fault(&list, line, problem))?,
                    expected: verdicts.get(&key(&models, &query)).copied(),
                })
            });
        Ok(Self { instances: instances.collect::<Result<_, _>>()?, category })
    }
}

/// The file that a list means by `path`, whichever of them says `.gz`.
pub fn on_disk(path: &Path) -> PathBuf {
    let is_packed = path.extension().is_some_and(|extension| extension == "gz");
    let twin = if is_packed { path.with_extension("") } else { path.with_added_extension("gz") };
    if !path.exists() && twin.exists() { twin } else { path.to_owned() }
}

/// The name of the list's folder, or of the one above where that only gives a VNN-LIB version.
fn category(list: &Path) -> Result<String, Failure> {
    let whole = std::path::absolute(list.with_file_name("."))
        .and_then(|folder| folder.canonicalize())
        .map_err(Failure::at(list))?;
    let name = whole.iter().rfind(|name| *name != "1.0" && *name != "2.0" && *name != "/");
    Ok(name.map_or_else(|| "benchmark".into(), |name| name.to_string_lossy().into_owned()))
}

fn read_verdicts(path: &Path) -> Result<Verdicts, Failure> {
    let mut verdicts = Verdicts::new();
    if !path.exists() {
        return Ok(verdicts);
    }
    let rows = sheet::read(path, [MODEL, QUERY, &["verdict", "result", "expected"]])?;
    for Row { line, cells: [model, query, word] } in rows {
        let verdict = match word.to_ascii_lowercase().as_str() {
            "sat" | "violated" => Answer::Sat,
            "unsat" | "holds" => Answer::Unsat,
            "open" | "unknown" | "timeout" => continue,
            _ => return Err(fault(path, line, format!("`{word}` is not sat, unsat or open"))),
        };
        let models = parse_models(&model).map_err(|problem| fault(path, line, problem))?;
        let earlier = verdicts.insert(key(&models, &query), verdict);
        if earlier.is_some_and(|earlier| earlier != verdict) {
            return Err(fault(path, line, "an earlier row gives the opposite verdict"));
        }
    }
    Ok(verdicts)
}

/// A path, or VNN-COMP's list of networks and paths.
pub fn parse_models(cell: &str) -> Result<Models, &'static str> {
    let models = Models::parse(cell, |path| Model { name: None, path: path.into() })?;
    Ok(models.map(|path| portable(&path.to_string_lossy()).into()))
}

/// What identifies an instance in both lists.
fn key(models: &Models, query: &str) -> (String, String) {
    (models.map(|path| unpacked(&path.to_string_lossy()).into()).to_string(), unpacked(query))
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    match text.split_once(',') {
        Some((_, digits)) if digits.len() == 3 => {
            Err("the comma may mark decimals or thousands; write the number without it")
        }
        _ => seconds(&text.replace(',', ".")),
    }
}

/// A listed path with forward slashes and no leading `./`.
fn portable(path: &str) -> String {
    path.replace('\\', "/").trim_start_matches("./").to_owned()
}

fn unpacked(path: &str) -> String {
    portable(path).trim_end_matches(".gz").to_owned()
}

fn stem(path: &str) -> String {
    Path::new(&unpacked(path)).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
