//! The result of every query so far, in memory and as a file of JSON lines.
//!
//! Each line has a key: a hash of the network's weights, the sample, its label, the normalisation
//! and the clipping. So no result is ever taken for that of another query.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use crate::Op;
use crate::robust::{Classifier, Robustness};
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3;

use crate::cli::failure::Failure;
use crate::cli::output;

const WORDS: [(Robustness, &str); 4] = [
    (Robustness::Robust, "robust"),
    (Robustness::NotRobust, "not_robust"),
    (Robustness::TimedOut, "timed_out"),
    (Robustness::Unknown, "unknown"),
];
/// How each line starts, as the fields are sorted.
const LINE_START: &str = "{\"epsilon\":";

/// One query on a sample.
#[derive(Clone, Copy)]
pub struct Record {
    pub epsilon: f64,
    pub result: Robustness,
    pub seconds: f64,
    /// The class of the counterexample.
    pub taken_for: Option<usize>,
}

impl Record {
    /// Whether the query at `epsilon` needs no run of `timeout` after this one.
    pub fn settles(&self, epsilon: f64, timeout: Duration) -> bool {
        match self.result {
            Robustness::Robust => epsilon <= self.epsilon,
            Robustness::NotRobust => epsilon >= self.epsilon,
            Robustness::TimedOut => {
                epsilon == self.epsilon && self.seconds >= timeout.as_secs_f64()
            }
            Robustness::Unknown => false,
        }
    }
}

pub struct Journal {
    records: Vec<Mutex<Vec<Record>>>,
    /// The file, with the key of each sample.
    file: Option<(PathBuf, Mutex<File>, Vec<String>)>,
}

impl Journal {
    /// The journal of the first `count` samples, with what the file at `path` knows of them.
    pub fn open(
        path: Option<&Path>,
        classifier: &Classifier,
        count: usize,
    ) -> Result<Self, Failure> {
        let Some(path) = path else {
            return Ok(Self {
                records: (0..count).map(|_| Mutex::default()).collect(),
                file: None,
            });
        };
        let opened = File::options().read(true).append(true).create(true).open(path);
        let mut file = opened.map_err(Failure::at(path))?;
        let text = io::read_to_string(&file).map_err(Failure::at(path))?;
        let mut known: HashMap<String, Vec<Record>> = HashMap::new();
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            // A kill may have cut a line short.
            let is_cut = LINE_START.starts_with(line.trim())
                || (line.starts_with(LINE_START) && !line.ends_with('}'));
            match parse(line) {
                Some((key, record)) => known.entry(key).or_default().push(record),
                None if is_cut => {}
                None => {
                    let problem = "this is no result of taut robust".into();
                    return Err(Failure::Line { path: path.into(), line: index + 1, problem });
                }
            }
        }
        if !text.is_empty() && !text.ends_with('\n') {
            file.write_all(b"\n").map_err(Failure::at(path))?;
        }
        let keys = keys(classifier, count);
        let records =
            Vec::from_iter(keys.iter().map(|key| known.get(key).cloned().unwrap_or_default()));
        if !known.is_empty() {
            let usable: usize = records.iter().map(Vec::len).sum();
            let path = path.display();
            output::note(format_args!(
                "{path}: resuming with {usable} results for this network and data"
            ));
        }
        let records = records.into_iter().map(Mutex::new).collect();
        Ok(Self { records, file: Some((path.into(), file.into(), keys)) })
    }

    /// A record of `sample` that is `wanted`; a decided one if there is any.
    pub fn find(&self, sample: usize, wanted: impl Fn(&Record) -> bool) -> Option<Record> {
        let records = self.records[sample].lock().expect("no holder panics");
        records.iter().copied().filter(wanted).min_by_key(|it| it.result == Robustness::TimedOut)
    }

    /// Remembers `record`, and has it in the file before returning.
    pub fn add(&self, sample: usize, label: u32, record: Record) -> Result<(), Failure> {
        self.records[sample].lock().expect("no holder panics").push(record);
        let Some((path, file, keys)) = &self.file else { return Ok(()) };
        let Record { epsilon, result, seconds, taken_for } = record;
        let word = WORDS.iter().find(|it| it.0 == result).map(|it| it.1);
        let line = json!({
            "epsilon": epsilon, "key": keys[sample], "label": label, "result": word,
            "sample": sample, "seconds": seconds, "taken_for": taken_for,
        });
        let mut file = file.lock().expect("no holder panics");
        append(&mut file, &format!("{line}\n")).map_err(Failure::at(path))
    }
}

/// Adds all of `lines` or nothing: after a full disk, the next line must not join half of one.
fn append(file: &mut File, lines: &str) -> io::Result<()> {
    let length = file.metadata()?.len();
    file.write_all(lines.as_bytes()).inspect_err(|_| drop(file.set_len(length)))
}

fn parse(line: &str) -> Option<(String, Record)> {
    let fields: Value = serde_json::from_str(line).ok()?;
    let record = Record {
        // serde_json may miss the last bit of a float.
        epsilon: line.strip_prefix(LINE_START)?.split_once(',')?.0.parse().ok()?,
        result: WORDS.iter().find(|it| fields["result"] == it.1)?.0,
        seconds: fields["seconds"].as_f64()?,
        taken_for: fields["taken_for"].as_u64().map(|class| class as usize),
    };
    Some((fields["key"].as_str()?.to_owned(), record))
}

fn keys(Classifier { network, data, normalise, range }: &Classifier, count: usize) -> Vec<String> {
    let mut common = Xxh3::new();
    let ends = (network.output(), network.head(), network.precision());
    common.update(format!("{ends:?}{normalise:?}{range:?}").as_bytes());
    for (_, op) in network.nodes() {
        let Op::Affine(affine) = op else {
            common.update(format!("{op:?}").as_bytes());
            continue;
        };
        common.update(format!("{:?}{:?}", affine.sources, affine.bias).as_bytes());
        for row in 0..affine.matrix.rows() {
            for (column, weight) in affine.matrix.row(row).entries() {
                let entry = [row as u64, column as u64, weight.to_bits()].map(u64::to_le_bytes);
                common.update(entry.as_flattened());
            }
        }
    }
    let key = |sample: usize| {
        let mut hash = common.clone();
        hash.update(&data.labels()[sample].to_le_bytes());
        data.sample(sample).iter().for_each(|value| hash.update(&value.to_le_bytes()));
        format!("{:032x}", hash.digest128())
    };
    (0..count).map(key).collect()
}
