//! `taut robust`: certified accuracy on a data set, without property files.

mod cluster;
mod journal;
mod page;
mod pictures;
mod report;
mod specs;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::io::data::{DataFiles, Split};
use crate::io::layers::read_input_shape;
use crate::io::{Normalisation, read_network};
use crate::robust::{Classifier, Radius, Robustness, Totals, largest_radius, map_in_parallel};
use crate::{Deadline, Options};
use clap::Args;
use clap::builder::RangedU64ValueParser;

use self::journal::{Journal, Record};
use self::pictures::Pictures;
use crate::cli::arguments::seconds;
use crate::cli::data::{self, Data, not_negative};
use crate::cli::failure::{Failure, Status};
use crate::cli::launcher::Invocation;
use crate::cli::output;
use crate::cli::slurm::Cluster;

#[derive(Args)]
pub struct Arguments {
    /// The classifier: an ONNX or NNet file, gzipped or not
    #[arg(long, value_name = "MODEL")]
    network: PathBuf,
    /// How far each value may move, such as 0.01 or 2/255; with --radius, the largest to try
    #[arg(long, value_name = "E", num_args = 1.., value_delimiter = ',', value_parser = not_negative)]
    #[arg(required_unless_present = "radius", allow_negative_numbers = true)]
    epsilon: Vec<f64>,
    /// Find each sample's largest certified radius
    #[arg(long, conflicts_with = "write_specs")]
    radius: bool,
    /// Take the first N samples [default: all]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    samples: Option<usize>,
    /// The time limit of each query
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "10")]
    timeout: Duration,
    /// Add each query's result to this file, and skip the queries that it already settles
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    /// Save each counterexample here, as a picture beside its original
    #[arg(long, value_name = "DIR")]
    counterexamples: Option<PathBuf>,
    /// Also save the queries here, as a VNN-COMP benchmark
    #[arg(long, value_name = "DIR")]
    write_specs: Option<PathBuf>,
    /// How many samples to work on at once [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=crate::cli::arguments::MOST_THREADS))]
    threads: Option<u16>,
    /// The seed of all random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print a JSON object for each radius, or with --radius for each sample
    #[arg(long)]
    json: bool,
    /// Also write a web page with the accuracies, some counterexamples and all samples
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    cluster: Cluster,
}

/// The first `count` samples, and where their results go.
struct Job<'a> {
    arguments: &'a Arguments,
    classifier: Classifier<'a>,
    count: usize,
    /// With `--radius`, the largest to try.
    limit: Option<f64>,
    journal: Journal,
    pictures: Option<Pictures>,
}

/// Certifies the samples and prints the totals.
pub fn main(arguments: &Arguments, invocation: &Invocation) -> Result<Status, Failure> {
    let Arguments { data, network: path, .. } = arguments;
    let network = read_network(path, Normalisation::Skip)?;
    let mut set = data.read(&DataFiles::find(&data.path)?, Split::Test)?;
    let input = read_input_shape(path).unwrap_or(vec![network.inputs()]);
    set.fit(&input, network.outputs()).map_err(|mismatch| data.blame(mismatch))?;
    let (normalise, range) = (data.normalise(&set)?, data.range(&set)?);
    let classifier =
        Classifier { network: &network, data: &set, normalise: normalise.as_ref(), range };
    let count = arguments.samples.unwrap_or(usize::MAX).min(set.len());
    let queue = arguments.cluster.slurm_queue.as_deref();
    if queue.is_none() {
        output::note(format_args!("certifying {count} of {}", data::describe(&set, range)));
        if let Some(folder) = &arguments.write_specs {
            specs::write(folder, &classifier, count, arguments)?;
        }
    }
    let journal = Journal::open(arguments.results.as_deref(), queue.is_none(), &classifier, count)?;
    let pictures = arguments.counterexamples.as_deref().map(Pictures::create).transpose()?;
    let named = arguments.epsilon.iter().copied().reduce(f64::max);
    let limit = arguments.radius.then(|| named.unwrap_or_else(|| widest_radius(&classifier)));
    let job = Job { arguments, classifier, count, limit, journal, pictures };
    if let Some(queue) = queue {
        return job.serve(queue);
    }
    let status = if arguments.cluster.slurm { job.gather(invocation)? } else { Status::Done };
    match limit {
        _ if status == Status::Interrupted => {}
        Some(limit) => job.find_radii(limit)?,
        None => job.certify()?,
    }
    Ok(status)
}

/// A radius that reaches every value from every other.
fn widest_radius(Classifier { data, range, .. }: &Classifier) -> f64 {
    let values = data.values().iter().map(|&value| f64::from(value));
    match range.is_finite() {
        true => range.width(),
        false => values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min),
    }
}

impl Job<'_> {
    fn certify(&self) -> Result<(), Failure> {
        let correct = self.map(|sample| Ok(self.classifier.is_correct(sample)))?;
        let mut levels = Vec::new();
        for (index, &epsilon) in self.arguments.epsilon.iter().enumerate() {
            let start = Instant::now();
            let results = self.map(|sample| self.decide(sample, epsilon))?;
            let records = (0..self.count).filter_map(|sample| self.record(sample, epsilon));
            let seconds = match self.arguments.cluster.slurm {
                true => records.fold(0.0, |sum, record| sum + record.seconds),
                false => start.elapsed().as_secs_f64(),
            };
            let totals = Totals::new(&correct, &results);
            let row = report::Row { epsilon, totals, seconds };
            output::print(|out| match self.arguments.json {
                true => row.write_json(out),
                false => row.write_text(index == 0, out),
            })?;
            levels.push((row, results));
        }
        self.report(|| self.page_of_levels(&levels))
    }

    fn find_radii(&self, limit: f64) -> Result<(), Failure> {
        let data = self.classifier.data;
        let radii = self.map(|sample| match self.classifier.is_correct(sample) {
            true => largest_radius(limit, |epsilon| self.decide(sample, epsilon)),
            false => Ok(Radius { certified: 0.0, broken: Some(0.0) }),
        })?;
        output::print(|out| report::write_radii(&radii, data.labels(), self.arguments.json, out))?;
        self.report(|| self.page_of_radii(&radii))
    }

    fn report(&self, page: impl FnOnce() -> String) -> Result<(), Failure> {
        self.arguments
            .report
            .as_ref()
            .map_or(Ok(()), |path| crate::cli::report::write(path, &page()))
    }

    /// The answer that follows from the journal.
    fn recall(&self, sample: usize, epsilon: f64) -> Option<Robustness> {
        let lacks_picture = |record: &Record| {
            let is_missing =
                |pictures: &Pictures| !pictures.has(&self.classifier, sample, record.epsilon);
            record.taken_for.is_some() && self.pictures.as_ref().is_some_and(is_missing)
        };
        let timeout = self.arguments.timeout;
        let settles = |record: &Record| record.settles(epsilon, timeout) && !lacks_picture(record);
        self.journal.find(sample, settles).map(|record| record.result)
    }

    /// The record of just this query.
    fn record(&self, sample: usize, epsilon: f64) -> Option<Record> {
        self.journal.find(sample, |record| record.epsilon == epsilon)
    }

    /// The answer that follows from the journal, or else the verifier's.
    fn decide(&self, sample: usize, epsilon: f64) -> Result<Robustness, Failure> {
        let Arguments { timeout, seed, network, data, cluster, .. } = self.arguments;
        if let Some(result) = self.recall(sample, epsilon) {
            return Ok(result);
        }
        // What the jobs have left open is not tried again on the machine that submitted them.
        if cluster.slurm && cluster.slurm_queue.is_none() && self.classifier.is_correct(sample) {
            return Ok(self.record(sample, epsilon).map_or(Robustness::Unknown, |it| it.result));
        }
        let start = Instant::now();
        let options =
            Options { seed: *seed, deadline: Deadline::after(*timeout), ..Options::default() };
        let blame = |source: crate::Error| Failure::Query {
            query: data.path.clone(),
            model: network.clone(),
            source: source.into(),
        };
        let (result, counterexample) =
            self.classifier.decide(sample, epsilon, &options).map_err(blame)?;
        let seconds = start.elapsed().as_secs_f64();
        if let (Some(pictures), Some(counterexample)) = (&self.pictures, &counterexample) {
            pictures.save(&self.classifier, sample, epsilon, counterexample)?;
        }
        let taken_for = counterexample.map(|it| it.class);
        self.journal.add(sample, Record { epsilon, result, seconds, taken_for })?;
        Ok(result)
    }

    fn threads(&self) -> usize {
        self.arguments.threads.map_or_else(rayon::current_num_threads, usize::from)
    }

    /// `work` of each sample, under a progress bar.
    fn map<T: Send>(
        &self,
        work: impl Fn(usize) -> Result<T, Failure> + Sync,
    ) -> Result<Vec<T>, Failure> {
        let bar = data::progress_bar(self.count);
        let results =
            map_in_parallel(self.count, self.threads(), |at| work(at).inspect(|_| bar.inc(1)));
        bar.finish_and_clear();
        results
    }
}
