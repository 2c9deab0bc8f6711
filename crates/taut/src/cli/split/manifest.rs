//! `split.json`: the files that make up a split query, each with a hash of its contents.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use crate::cli::failure::Failure;
use crate::cli::output;

pub const NAME: &str = "split.json";

/// A file, by its path from the manifest's folder.
pub struct Hashed {
    pub path: String,
    pub hash: String,
}

impl Hashed {
    pub fn new(path: String, contents: &[u8]) -> Self {
        Self { path, hash: hash(contents) }
    }

    /// What is wrong with the file in `folder`, if it is not the one that was written.
    pub fn fault(&self, folder: &Path) -> Option<String> {
        match fs::read(folder.join(&self.path)) {
            Ok(contents) if hash(&contents) == self.hash => None,
            Ok(_) => Some(format!("{} has changed since the split", self.path)),
            Err(error) => Some(format!("{} cannot be read: {error}", self.path)),
        }
    }
}

pub struct Manifest {
    /// The name of the whole query, for people.
    pub query: String,
    /// The first cell of every row of `instances.csv`.
    pub networks: String,
    pub normalise: bool,
    pub models: Vec<Hashed>,
    pub parts: Vec<Hashed>,
}

impl Manifest {
    pub fn write(&self, folder: &Path) -> Result<(), Failure> {
        let mut fields = self.fields();
        fields["hash"] = hash(fields.to_string().as_bytes()).into();
        output::save(&folder.join(NAME), |out| writeln!(out, "{fields:#}"))
    }

    /// The manifest of `folder`, if it has one. Its own hash shows that it lists every part.
    pub fn read(folder: &Path) -> Result<Option<Self>, Failure> {
        let path: PathBuf = folder.join(NAME);
        let bytes = match fs::read(&path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            result => result.map_err(Failure::at(&path))?,
        };
        let damaged = || io::Error::other("this is not as `taut split` wrote it; split again");
        Self::parse(&bytes).map(Some).ok_or_else(damaged).map_err(Failure::at(&path))
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let fields: Value = serde_json::from_slice(bytes).ok()?;
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let file = |it: &Value| Some(Hashed { path: text(&it["path"])?, hash: text(&it["hash"])? });
        let files = |name: &str| fields[name].as_array()?.iter().map(file).collect::<Option<_>>();
        let manifest = Self {
            query: text(&fields["query"])?,
            networks: text(&fields["networks"])?,
            normalise: fields["normalise"].as_bool()?,
            models: files("models")?,
            parts: files("parts")?,
        };
        let is_intact = fields["hash"] == hash(manifest.fields().to_string().as_bytes());
        (is_intact && !manifest.parts.is_empty()).then_some(manifest)
    }

    fn fields(&self) -> Value {
        let files = |files: &[Hashed]| {
            Vec::from_iter(files.iter().map(|it| json!({"path": it.path, "hash": it.hash})))
        };
        json!({
            "query": self.query, "networks": self.networks, "normalise": self.normalise,
            "models": files(&self.models), "parts": files(&self.parts),
        })
    }
}

fn hash(contents: &[u8]) -> String {
    format!("{:032x}", xxh3_128(contents))
}
