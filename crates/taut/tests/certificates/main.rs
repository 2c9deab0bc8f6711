//! Certificates: true ones pass, and no change makes one pass for a violated property.

mod forgeries;
mod mutations;

use std::path::{Path, PathBuf};

use taut::io::{Normalisation, read_certificate};
use taut::{
    Arithmetic, Deadline, Graph, Interval, ModelSource, Options, Problem, QuerySource, Region,
    Rejection, Rigor, Sources, Verdict,
};
use taut_certificate::{Certificate, NodeId, Step};
use taut_testkit::{
    at_least, convolutional, on_box, perceptron, pooled, redundant, smoothed, summit,
};

/// A network on a box, with a value that its first output reaches and a higher one that it does not.
struct Sample {
    graph: Graph,
    region: Region,
    reached: f64,
    proved: f64,
    certificate: Vec<u8>,
}

impl Sample {
    /// Networks that take every kind of step between them.
    fn all(arithmetic: Arithmetic) -> impl Iterator<Item = Self> {
        let networks = |seed| {
            [
                (perceptron(seed, &[3, 10, 10, 1]), 1.0),
                (perceptron(seed, &[70, 12, 12, 12, 1]), 0.1),
                (redundant(seed, 2, 2, 0.0), 1.0),
                (convolutional(seed, 1), 0.05),
                (pooled(seed, 3), 1.0),
            ]
        };
        (0..2).flat_map(networks).map(move |(graph, radius)| Self::new(graph, radius, arithmetic))
    }

    fn new(graph: Graph, radius: f64, arithmetic: Arithmetic) -> Self {
        let region = Region::new(&vec![Interval::new(-radius, radius); graph.inputs()]);
        let reached = graph.evaluate(&summit(0, &graph, &region))[0] - 1e-9;
        let mut sample = Self { graph, region, reached, proved: reached, certificate: Vec::new() };
        let options = Options { arithmetic: Some(arithmetic), ..Options::default() };
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        for doublings in 0.. {
            sample.proved = reached + 1e-3 * 2f64.powi(doublings);
            sample.certificate.clear();
            let problem = sample.reaching(sample.proved);
            let proved = one_thread.install(|| problem.prove(&options, &mut sample.certificate));
            if proved.unwrap().report.verdict == Verdict::Unsat(Rigor::Exact) {
                break;
            }
        }
        sample
    }

    fn reaching(&self, value: f64) -> Problem {
        let property = on_box(&self.graph, &self.region, &[at_least(0, value)]);
        Problem::new(property.into(), vec![self.graph.clone()]).unwrap()
    }
}

fn records(bytes: &[u8]) -> Vec<(NodeId, Step)> {
    let certificate = Certificate::parse(bytes).unwrap();
    let own = |node| certificate.steps(node).map(move |step| (node, step.unwrap()));
    certificate.nodes().flat_map(own).collect()
}

fn check(
    problem: &Problem,
    bytes: &[u8],
    wanted: Option<Arithmetic>,
) -> Result<Arithmetic, Rejection> {
    problem.check(bytes, wanted, &Deadline::default()).unwrap().map(|checked| checked.arithmetic)
}

#[test]
fn proofs_pass_and_take_every_kind_of_step() {
    for arithmetic in [Arithmetic::Real, Arithmetic::Float32] {
        let mut kinds = std::collections::HashSet::new();
        for sample in Sample::all(arithmetic) {
            let found = check(&sample.reaching(sample.proved), &sample.certificate, None);
            assert_eq!(found.unwrap(), arithmetic);
            let steps = records(&sample.certificate);
            kinds.extend(steps.iter().map(|(_, step)| std::mem::discriminant(step)));
        }
        assert!(arithmetic == Arithmetic::Float32 || kinds.len() == 7, "{kinds:?}");
    }
}

#[test]
fn a_certificate_is_bound_to_its_query_its_model_and_its_arithmetic() {
    let sample = Sample::new(perceptron(0, &[2, 4, 1]), 1.0, Arithmetic::Real);
    let (bytes, own) = (&sample.certificate.clone(), sample.reaching(sample.proved));
    let weaker = check(&own, bytes, Some(Arithmetic::Float32));
    assert!(matches!(weaker, Err(Rejection::Weaker { .. })), "{weaker:?}");
    let easier = check(&sample.reaching(sample.proved + 1.0), bytes, None);
    assert!(matches!(easier, Err(Rejection::Foreign("query"))), "{easier:?}");
    let other = Sample { graph: perceptron(1, &[2, 4, 1]), ..sample };
    let other = check(&other.reaching(other.proved), bytes, None);
    assert!(matches!(other, Err(Rejection::Foreign("model"))), "{other:?}");
    for end in 0..bytes.len() {
        assert!(check(&own, &bytes[..end], None).is_err(), "{end}");
    }
}

#[test]
fn a_smooth_network_is_refused_before_any_search() {
    let sample = Sample::new(perceptron(0, &[2, 4, 4, 1]), 1.0, Arithmetic::Real);
    let smooth = Sample { graph: smoothed(0, &sample.graph), ..sample };
    let (options, mut bytes) = (Options::default(), Vec::new());
    let error = smooth.reaching(9.0).prove(&options, &mut bytes).unwrap_err();
    assert!(error.to_string().contains("piecewise-linear"), "{error}");
    assert_eq!((bytes.len(), options.counts.domains()), (0, 0));
}

/// `stored/VERSION/QUERY+MODEL+ARITHMETIC.proof` was written by a release, and must never change.
#[test]
fn stored_certificates_still_pass() {
    let list =
        |folder: &Path| Vec::from_iter(folder.read_dir().unwrap().map(|it| it.unwrap().path()));
    let stored =
        Vec::from_iter(list("tests/certificates/stored".as_ref()).iter().flat_map(|it| list(it)));
    assert!(stored.len() >= 3);
    for path in stored {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let [query, model, arithmetic] = Vec::from_iter(name.split('+'))[..] else {
            panic!("{name}")
        };
        let example = |name: &str| PathBuf::from("../../specs").join(name);
        let model = ModelSource::File(example(model), Normalisation::Skip);
        let problem = Sources::new(QuerySource::File(example(query)), model).read().unwrap();
        let found = check(&problem, read_certificate(&path).unwrap().as_ref(), None);
        assert_eq!(found.unwrap().to_string(), arithmetic, "{name}");
    }
}
