//! `taut.verify` and `taut.bounds`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pyo3::prelude::*;
use taut::io::{AtomicFile, Role, Tensor};
use taut::{
    Abstraction, BackendKind, Labels, ModelSource, Options, Precision, Problem, Propagation,
    Proved, Report, Rigor, Sources, Verdict, Witness,
};

use crate::error::Failure;
use crate::query::Task;
use crate::values::{self, Floats, choose, ends};
use crate::worker::Worker;

/// `_native.Settings`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings {
    timeout: Option<f64>,
    backend: String,
    arithmetic: Option<String>,
    proof: Option<PathBuf>,
    abstraction: Option<String>,
    size: Option<String>,
    selection: Option<String>,
    threads: Option<i64>,
    seed: u64,
    attack: bool,
}

impl Settings {
    fn options(&self) -> Result<Options, Failure> {
        use Abstraction::{Auto, Inn, Lossless};
        let names =
            [("auto", Auto), ("inn", Inn), ("lossless", Lossless), ("none", Abstraction::None)];
        let named = self.abstraction.as_ref().map(|name| choose("abstraction", name, &names));
        let abstraction =
            match (named.transpose()?, self.size.is_some() || self.selection.is_some()) {
                (None | Some(Inn), true) => Inn,
                (_, true) => {
                    return Err(Failure::input("size and selection need abstraction=\"inn\""));
                }
                (named, false) => named.unwrap_or_default(),
            };
        let merging = values::merging(self.size.as_deref(), self.selection.as_deref(), self.seed)?;
        let arithmetic = values::arithmetic(self.arithmetic.as_deref())?;
        let (seed, attack) = (self.seed, self.attack);
        Ok(Options { abstraction, merging, arithmetic, seed, attack, ..Options::default() })
    }

    fn backends(&self) -> Result<Vec<BackendKind>, Failure> {
        let kinds: Result<Vec<_>, _> = self.backend.split(',').map(str::parse).collect();
        let kinds = kinds.map_err(Failure::Input)?;
        if self.proof.is_some() && !matches!(kinds[..], [BackendKind::Auto | BackendKind::Sip]) {
            return Err(Failure::input(format!(
                "proof needs the sip backend, not {}",
                self.backend
            )));
        }
        Ok(kinds)
    }
}

/// `_native.Outcome`.
#[derive(Default, IntoPyObject)]
pub struct Outcome {
    verdict: &'static str,
    reason: Option<String>,
    rigor: Option<&'static str>,
    arithmetic: Option<String>,
    /// The name, the role, the shape and the values of each tensor of a witness.
    tensors: Vec<(String, &'static str, Vec<usize>, Floats)>,
    is_single: bool,
    backend: String,
    refinements: usize,
    domains: u64,
    warning: Option<String>,
}

/// Decides a query.
#[pyfunction]
pub fn verify(py: Python<'_>, task: Task, settings: Settings) -> PyResult<Outcome> {
    let (sources, options) = (Sources::from(task), settings.options()?);
    let (kinds, proof) = (settings.backends()?, settings.proof);
    let counts = Arc::clone(&options.counts);
    let worker = Worker { threads: values::threads(settings.threads)? };
    let outcome = worker.run_within(py, values::limit(settings.timeout)?, move |deadline| {
        let backend = taut::backend(&kinds).map_err(Failure::input)?;
        let (labels, model) = (sources.labels(), sources.models.first().cloned());
        sources.spare(&proof)?;
        let problem = sources.read()?;
        let options = &Options { deadline, ..options };
        let report = match proof {
            Some(path) => prove(&problem, &labels, options, &path)?,
            None => problem.verify(&*backend, options).map_err(|error| labels.blame(error))?,
        };
        Ok(Outcome::new(report, &problem, model.map(|it| it.source)))
    })?;
    let cut_off =
        || Outcome { verdict: "timed-out", backend: settings.backend, ..Outcome::default() };
    Ok(Outcome { domains: counts.domains(), ..outcome.unwrap_or_else(cut_off) })
}

/// Decides `problem`. Only `unsat` replaces the file at `path`, by a certificate.
fn prove(
    problem: &Problem,
    labels: &Labels,
    options: &Options,
    path: &Path,
) -> Result<Report, Failure> {
    let at_path = |error| taut::io::Error::new(path, error);
    let mut file = AtomicFile::create(path).map_err(at_path)?;
    let Proved { report, written } =
        problem.prove(options, &mut file).map_err(|error| labels.blame(error))?;
    if matches!(report.verdict, Verdict::Unsat(_)) {
        written.and_then(|()| file.commit()).map_err(at_path)?;
    }
    Ok(report)
}

impl Outcome {
    fn new(report: Report, problem: &Problem, model: Option<ModelSource>) -> Self {
        let blank = Self {
            is_single: problem.models().iter().all(|it| it.precision() == Precision::Single),
            backend: report.backend,
            refinements: report.refinements,
            warning: problem.warning(),
            ..Self::default()
        };
        match report.verdict {
            Verdict::Sat(witness) => {
                Self { verdict: "sat", tensors: tensors(&witness, problem, model), ..blank }
            }
            Verdict::Unsat(rigor) => {
                let rigor = if rigor == Rigor::Exact { "exact" } else { "tolerance" };
                let arithmetic = Some(report.arithmetic.to_string());
                Self { verdict: "unsat", rigor: Some(rigor), arithmetic, ..blank }
            }
            Verdict::Unknown(reason) => Self { verdict: "unknown", reason: Some(reason), ..blank },
            Verdict::TimedOut => Self { verdict: "timed-out", ..blank },
        }
    }
}

/// VNN-LIB 1.0 declares no shapes, so its input takes that of `model`.
fn tensors(
    witness: &Witness,
    problem: &Problem,
    model: Option<ModelSource>,
) -> Vec<(String, &'static str, Vec<usize>, Floats)> {
    let networks = &problem.specification().networks;
    let mut tensors = Tensor::all(networks, witness.inputs.len(), witness.outputs.len());
    if let Some(shape) = model.filter(|_| networks.is_empty()).and_then(|it| it.input_shape()) {
        tensors[0].shape = shape;
    }
    let entry = |tensor: Tensor| {
        let role = match tensor.role {
            Role::Input => "input",
            Role::Hidden => "hidden",
            Role::Output => "output",
        };
        let values = Floats(tensor.values(witness).to_vec());
        (tensor.name, role, tensor.shape, values)
    };
    tensors.into_iter().map(entry).collect()
}

/// The names of the outputs, the ends of their ranges, and any warning.
type Ranges = (Vec<String>, (Floats, Floats), Option<String>);

/// Bounds the outputs over the inputs of a query.
#[pyfunction]
pub fn bounds(py: Python<'_>, task: Task, method: &str) -> PyResult<Ranges> {
    let methods = [("symbolic", Propagation::Symbolic), ("interval", Propagation::Interval)];
    let (sources, method) = (Sources::from(task), choose("method", method, &methods)?);
    Worker::default().run(py, move |_| {
        let (labels, problem) = (sources.labels(), sources.read()?);
        let found = problem.output_ranges(method).map_err(|error| labels.blame(error))?;
        let (names, ranges): (_, Vec<_>) = found.into_iter().unzip();
        Ok((names, ends(&ranges), problem.warning()))
    })
}
