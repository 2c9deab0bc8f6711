//! Timing queries in processor seconds, one at a time, so that a busy machine changes little.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use cpu_time::ProcessTime;
use taut::robust::{Classifier, Robustness};
use taut::{Deadline, Options};
use taut_io::data::DataSet;
use taut_io::{Normalisation, read_network};

use super::{Arguments, PIXELS};
use crate::error::{Error, Result};

const POLL: Duration = Duration::from_millis(20);

/// One query's answer and time.
pub struct Query {
    sample: usize,
    epsilon: f64,
    /// `None` if it was not decided in time.
    pub is_robust: Option<bool>,
    pub seconds: f64,
}

/// Asks about the first samples of `data` at each of `radii`.
pub fn queries(
    path: &Path,
    data: &DataSet,
    radii: &[f64],
    arguments: &Arguments,
) -> Result<Vec<Query>> {
    let network = read_network(path, Normalisation::Skip)?;
    let classifier = Classifier { network: &network, data, normalise: None, range: PIXELS };
    let ask = |(epsilon, sample)| {
        let (answer, seconds) = timed(arguments.timeout, |deadline| {
            classifier.decide(sample, epsilon, &Options { deadline, ..Options::default() })
        });
        let is_robust = match answer.map_err(Error::at(path))?.0 {
            _ if seconds > arguments.timeout => None,
            Robustness::Robust => Some(true),
            Robustness::NotRobust => Some(false),
            Robustness::TimedOut | Robustness::Unknown => None,
        };
        Ok(Query { sample, epsilon, is_robust, seconds })
    };
    let samples = 0..arguments.samples.min(data.len());
    let all = radii.iter().flat_map(|&epsilon| samples.clone().map(move |at| (epsilon, at)));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().map_err(Error::at(path))?;
    pool.install(|| all.map(ask).collect())
}

/// The result of `work` and its processor seconds. Its deadline expires after `limit` of them.
fn timed<T>(limit: f64, work: impl FnOnce(Deadline) -> T) -> (T, f64) {
    let (deadline, (done, finished)) = (&Deadline::default(), mpsc::channel::<()>());
    let start = ProcessTime::now();
    thread::scope(|scope| {
        scope.spawn(move || {
            while finished.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if start.elapsed().as_secs_f64() > limit {
                    deadline.cancel();
                }
            }
        });
        let result = (work(deadline.clone()), start.elapsed().as_secs_f64());
        drop(done);
        result
    })
}

/// The queries as a CSV file.
pub fn write(queries: &[Query]) -> String {
    let rows = queries.iter().map(|Query { sample, epsilon, is_robust, seconds }| {
        let robust = is_robust.map(|it| it.to_string()).unwrap_or_default();
        format!("{sample},{epsilon},{robust},{seconds:.6}\n")
    });
    "sample,epsilon,robust,seconds\n".to_owned() + &String::from_iter(rows)
}

/// The queries in a file that [`write`] made.
pub fn read(path: &Path) -> Result<Vec<Query>> {
    let query =
        |(sample, epsilon, is_robust, seconds)| Query { sample, epsilon, is_robust, seconds };
    let rows = csv::Reader::from_path(path).map_err(Error::at(path))?.into_deserialize();
    rows.map(|row| row.map(query).map_err(Error::at(path))).collect()
}
