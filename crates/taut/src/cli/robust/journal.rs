//! The result of every query so far, in memory and as a file of JSON lines.
//!
//! Each line has a key: a hash of the network's weights, the sample, its label, the normalisation
//! and the clipping. So no result is ever taken for that of another query.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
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
    /// The key and the label of each sample, if there is a file.
    samples: Vec<(String, u32)>,
    /// The file, if it is written to.
    file: Option<(PathBuf, Mutex<File>)>,
}

impl Journal {
    /// The journal of the first `count` samples, with what the file at `path` knows of them.
    pub fn open(
        path: Option<&Path>,
        writes: bool,
        classifier: &Classifier,
        count: usize,
    ) -> Result<Self, Failure> {
        let Some(path) = path else {
            let records = (0..count).map(|_| Mutex::default()).collect();
            return Ok(Self { records, samples: Vec::new(), file: None });
        };
        let opened = File::options().read(true).append(writes).create(writes).open(path);
        let mut file = opened.map_err(Failure::at(path))?;
        let text = io::read_to_string(&file).map_err(Failure::at(path))?;
        let mut known: HashMap<String, Vec<Record>> = HashMap::new();
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            // A kill may have cut a line short.
            let is_cut = LINE_START.starts_with(line.trim())
                || (line.starts_with(LINE_START) && !line.ends_with('}'));
            match parse(line) {
                Some((_, key, record)) => known.entry(key).or_default().push(record),
                None if is_cut => {}
                None => {
                    let problem = "this is no result of taut robust".into();
                    return Err(Failure::Line { path: path.into(), line: index + 1, problem });
                }
            }
        }
        if writes && !text.is_empty() && !text.ends_with('\n') {
            file.write_all(b"\n").map_err(Failure::at(path))?;
        }
        let keys = keys(classifier, count);
        let records =
            Vec::from_iter(keys.iter().map(|key| known.get(key).cloned().unwrap_or_default()));
        if writes && !known.is_empty() {
            let usable: usize = records.iter().map(Vec::len).sum();
            let path = path.display();
            output::note(format_args!(
                "{path}: resuming with {usable} results for this network and data"
            ));
        }
        let records = records.into_iter().map(Mutex::new).collect();
        let samples = keys.into_iter().zip(classifier.data.labels().iter().copied()).collect();
        Ok(Self { records, samples, file: writes.then(|| (path.into(), file.into())) })
    }

    /// A record of `sample` that is `wanted`; a decided one if there is any.
    pub fn find(&self, sample: usize, wanted: impl Fn(&Record) -> bool) -> Option<Record> {
        let records = self.of(sample);
        records.iter().copied().filter(wanted).min_by_key(|it| it.result == Robustness::TimedOut)
    }

    /// Remembers `record`, and has it in the file before returning.
    pub fn add(&self, sample: usize, record: Record) -> Result<(), Failure> {
        self.of(sample).push(record);
        if self.file.is_some() { self.write(&self.line(sample, record)) } else { Ok(()) }
    }

    /// How many records `sample` has.
    pub fn count(&self, sample: usize) -> usize {
        self.of(sample).len()
    }

    /// The lines of the records of `sample` after the first `count`.
    pub fn lines_after(&self, sample: usize, count: usize) -> String {
        self.of(sample)[count..].iter().map(|&record| self.line(sample, record)).collect()
    }

    /// Takes in the lines of another journal.
    pub fn merge(&self, lines: &str) -> Result<(), Failure> {
        for (sample, key, record) in lines.lines().filter_map(parse) {
            if self.samples.get(sample).is_some_and(|own| own.0 == key) {
                self.of(sample).push(record);
            }
        }
        self.write(lines)
    }

    fn of(&self, sample: usize) -> MutexGuard<'_, Vec<Record>> {
        self.records[sample].lock().expect("no holder panics")
    }

    fn line(
        &self,
        sample: usize,
        Record { epsilon, result, seconds, taken_for }: Record,
    ) -> String {
        let (key, label) = &self.samples[sample];
        let word = WORDS.iter().find(|it| it.0 == result).map(|it| it.1);
        let line = json!({
            "epsilon": epsilon, "key": key, "label": label, "result": word,
            "sample": sample, "seconds": seconds, "taken_for": taken_for,
        });
        format!("{line}\n")
    }

    fn write(&self, lines: &str) -> Result<(), Failure> {
        let Some((path, file)) = &self.file else { return Ok(()) };
        append(&mut file.lock().expect("no holder panics"), lines).map_err(Failure::at(path))
    }
}

/// Adds all of `lines` or nothing: after a full disk, the next line must not join half of one.
fn append(file: &mut File, lines: &str) -> io::Result<()> {
    let length = file.metadata()?.len();
    file.write_all(lines.as_bytes()).inspect_err(|_| drop(file.set_len(length)))
}

/// The sample, the key and the record of a line.
fn parse(line: &str) -> Option<(usize, String, Record)> {
    let fields: Value = serde_json::from_str(line).ok()?;
    let record = Record {
        // serde_json may miss the last bit of a float.
        epsilon: line.strip_prefix(LINE_START)?.split_once(',')?.0.parse().ok()?,
        result: WORDS.iter().find(|it| fields["result"] == it.1)?.0,
        seconds: fields["seconds"].as_f64()?,
        taken_for: fields["taken_for"].as_u64().map(|class| class as usize),
    };
    Some((fields["sample"].as_u64()? as usize, fields["key"].as_str()?.to_owned(), record))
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
