//! `taut verify --report`: the outcome, with ranges and pictures that show why.

use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use taut_report::{Layout, Perturbation, Range, Ranges, Verification};

use crate::cli::failure::Failure;
use crate::cli::inputs::Inputs;
use crate::cli::outcome::Outcome;
use crate::cli::output;
use crate::cli::watchdog::{Interrupt, TICK};
use crate::io::layers::read_input_shape;
use crate::io::{Role, Tensor};
use crate::{
    Atom, Cases, Form, Graph, Interval, Number, Problem, Propagation, Property, Round, Variable,
    Verdict, Witness, output_ranges,
};

/// The most bars in one figure.
const MOST_BARS: usize = 24;
/// The most terms of an inequality that are spelt out.
const MOST_TERMS: usize = 3;
/// How long the figures may take, unless the verdict took longer.
const PATIENCE: Duration = Duration::from_secs(10);

/// Writes the page on `outcome` to `path`. The figures need the files and their bounds once more.
pub fn save(
    path: &Path,
    inputs: &Inputs,
    outcome: &Outcome,
    interrupt: &Interrupt,
) -> Result<(), Failure> {
    let witness = if let Verdict::Sat(it) = &outcome.verdict { Some(it.clone()) } else { None };
    let ((sender, results), own) = (mpsc::channel(), inputs.clone());
    rayon::spawn(move || drop(sender.send(figures(&own, witness.as_ref()))));
    let end = Instant::now() + PATIENCE.max(Duration::from_secs_f64(outcome.seconds));
    let figures = loop {
        match results.recv_timeout(TICK) {
            Ok(figures) => break figures.map_err(|failure| failure.to_string()),
            Err(mpsc::RecvTimeoutError::Timeout)
                if Instant::now() < end && !interrupt.happened() => {}
            Err(_) => break Err("the bounds were not finished".into()),
        }
    };
    let models = Vec::from_iter(inputs.models().map(|model| name_of(&model.path)));
    let page = Verification {
        title: name_of(&inputs.query),
        verdict: taut_report::Verdict { word: outcome.word().into(), meaning: outcome.meaning() },
        facts: vec![
            ("Model", models.join(", ")),
            ("Backend", outcome.backend.clone()),
            ("Domains", outcome.domains.to_string()),
            ("Time", format!("{:.3} s", outcome.seconds)),
        ],
        rounds: outcome.reduction.iter().flat_map(|it| &it.rounds).map(round).collect(),
        neurons: outcome.reduction.as_ref().map_or(0, |reduction| reduction.original_neurons),
        ..figures
            .unwrap_or_else(|cause| Verification { omission: Some(cause), ..Default::default() })
    };
    write(path, &page.page())
}

fn round(&Round { neurons, bound, seconds }: &Round) -> taut_report::Round {
    taut_report::Round { neurons, bound, seconds }
}

/// Writes a page of any command.
pub fn write(path: &Path, page: &str) -> Result<(), Failure> {
    output::save(path, |out| out.write_all(page.as_bytes()))?;
    output::note(format_args!("wrote {}", path.display()));
    Ok(())
}

/// The last part of `path`. A page is passed around, and the folders are the user's own affair.
pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

fn figures(inputs: &Inputs, witness: Option<&Witness>) -> Result<Verification, Failure> {
    let problem = inputs.read_problem()?;
    let tensors = tensors(&problem, inputs);
    let (graph, property) = problem.into_parts().map_err(|error| inputs.blame(error))?;
    let mut page = Verification::default();
    if let Some(witness) = witness {
        let sides = box_around(&property, witness);
        add_inputs(&mut page, &tensors, witness, &sides);
    }
    if let Err(error) = add_outputs(&mut page, &tensors, witness, &graph, property) {
        page.omission = Some(error.to_string());
    }
    Ok(page)
}

/// The declared tensors. A 1.0 query's are flat, with its input's shape beside them.
struct Tensors {
    all: Vec<Tensor>,
    flat_input: Option<Vec<usize>>,
}

fn tensors(problem: &Problem, inputs: &Inputs) -> Tensors {
    let (networks, model) = (&problem.specification().networks, &problem.models()[0]);
    let shape = || inputs.models().find_map(|it| read_input_shape(&it.path));
    Tensors {
        all: Tensor::all(networks, model.inputs(), model.outputs()),
        flat_input: networks.is_empty().then(|| shape().unwrap_or(vec![model.inputs()])),
    }
}

impl Tensors {
    fn name(&self, variable: Variable) -> String {
        let (Variable::Input(index) | Variable::Output(index)) = variable;
        let is_input = variable == Variable::Input(index);
        let holds =
            |it: &&Tensor| (it.role == Role::Input) == is_input && it.range().contains(&index);
        match self.all.iter().find(holds) {
            Some(tensor) if self.flat_input.is_some() => format!("{}_{index}", tensor.name),
            Some(tensor) => tensor.element_name(index - tensor.start),
            None => format!("product {}", index + 1 - self.outputs()),
        }
    }

    /// How many hidden values and outputs there are.
    fn outputs(&self) -> usize {
        self.all.last().map_or(0, |tensor| tensor.range().end)
    }
}

/// The box of the property that is nearest to `witness`, or failing that the witness itself.
fn box_around(property: &Property, witness: &Witness) -> Vec<Interval> {
    let distance = |sides: &Vec<Interval>| {
        sides
            .iter()
            .zip(&witness.inputs)
            .map(|(side, &it)| (side.clamp(it) - it).abs())
            .sum::<f64>()
    };
    let cases = Cases::new(property).ok();
    let boxes = cases.iter().flat_map(|cases| {
        (0..cases.count()).filter_map(|at| Some(cases.get(at).ok()??.region.hull().to_vec()))
    });
    let nearest = boxes.min_by(|a, b| distance(a).total_cmp(&distance(b)));
    nearest.unwrap_or_else(|| witness.inputs.iter().map(|&it| Interval::point(it)).collect())
}

fn add_inputs(page: &mut Verification, tensors: &Tensors, witness: &Witness, sides: &[Interval]) {
    let mut others = Vec::new();
    for tensor in tensors.all.iter().filter(|tensor| tensor.role == Role::Input) {
        let Some(layout) = Layout::of(tensors.flat_input.as_ref().unwrap_or(&tensor.shape)) else {
            others.extend(tensor.range());
            continue;
        };
        let centre = sides[tensor.range()].iter().map(|side| side.centre()).collect();
        page.pictures.push(Perturbation {
            layout,
            original: ("Centre of the box".into(), centre),
            moved: (format!("Counterexample {}", tensor.name), tensor.values(witness).to_vec()),
        });
    }
    let bar = |&at: &usize| Range {
        name: tensors.name(Variable::Input(at)),
        ends: [sides[at].lower, sides[at].upper],
        unsafe_ends: None,
        point: Some(witness.inputs[at]),
    };
    let shown = Vec::from_iter(others.iter().take(MOST_BARS).map(bar));
    page.inputs = Ranges { omitted: others.len() - shown.len(), shown };
}

/// Bounds the outputs and the left sides of the inequalities on them, in one pass.
fn add_outputs(
    page: &mut Verification,
    tensors: &Tensors,
    witness: Option<&Witness>,
    graph: &Graph,
    property: Property,
) -> Result<(), crate::Error> {
    let is_output = |term: &(Variable, Number)| matches!(term.0, Variable::Output(_));
    let (mut atoms, mut omitted) = (Vec::<Atom>::new(), 0);
    for atom in property.formula.atoms().filter(|atom| atom.terms.iter().any(is_output)) {
        match atoms.contains(atom) {
            true => {}
            false if atoms.len() < MOST_BARS => atoms.push(atom.clone()),
            false => omitted += 1,
        }
    }
    let mut graph = graph.with_head_spelt_out();
    let inputs = Vec::from_iter(graph.elements(Graph::INPUT));
    let mut elements = Vec::from_iter(graph.elements(graph.output()));
    let left = |atom: &Atom| {
        let form = Form { terms: atom.terms.clone(), constant: 0.0.into() };
        form.renamed(|variable| *variable.pick(&inputs, &elements))
    };
    let (forms, first) = (Vec::from_iter(atoms.iter().map(left)), elements.len());
    let sums = graph.push_forms(&forms).ok_or(crate::Error::Overflow)?;
    elements.extend(graph.elements(sums));
    let output = graph.gather(&elements);
    graph.set_output(output);
    let property = Property { outputs: elements.len(), ..property };
    let ranges = output_ranges(&graph, &property, Propagation::Symbolic)?;
    let sums = ranges.get(first..).ok_or(crate::Error::EmptyRegion)?;

    let bar = |(at, range): (usize, &Interval)| Range {
        name: tensors.name(Variable::Output(at)),
        ends: [range.lower, range.upper],
        unsafe_ends: None,
        point: witness.map(|witness| witness.outputs[at]),
    };
    let count = tensors.outputs().min(first);
    let shown = Vec::from_iter(ranges[..count].iter().enumerate().take(MOST_BARS).map(bar));
    page.outputs = Ranges { omitted: count - shown.len(), shown };
    let shown = atoms.iter().zip(sums).map(|(atom, &sum)| condition(atom, sum, tensors, witness));
    page.conditions = Ranges { shown: shown.collect(), omitted };
    Ok(())
}

/// The bar of `atom`, whose left side lies in `sum`. It is turned to start with a positive term.
fn condition(atom: &Atom, sum: Interval, tensors: &Tensors, witness: Option<&Witness>) -> Range {
    let sign = atom.terms[0].1.nearest().signum();
    let mut name = String::new();
    for (index, (variable, factor)) in atom.terms.iter().enumerate().take(MOST_TERMS) {
        let factor = sign * factor.nearest();
        name += if index == 0 { "" } else { [" + ", " − "][usize::from(factor < 0.0)] };
        name.extend((factor.abs() != 1.0).then(|| format!("{} ", factor.abs() as f32)));
        name += &tensors.name(*variable);
    }
    let rest = if atom.terms.len() > MOST_TERMS { " …" } else { "" };
    let relation = [["≤", "<"], ["≥", ">"]][usize::from(sign < 0.0)][usize::from(atom.strict)];
    let bound = atom.bound.nearest();
    let turned = |[low, high]: [f64; 2]| if sign < 0.0 { [-high, -low] } else { [low, high] };
    let value = |point: &Witness| {
        let is_known = |term: &(Variable, Number)| !matches!(term.0, Variable::Output(at) if at >= point.outputs.len());
        atom.terms
            .iter()
            .all(is_known)
            .then(|| sign * (atom.excess(&point.inputs, &point.outputs) + bound))
    };
    Range {
        name: format!("{name}{rest} {relation} {}", (sign * bound + 0.0) as f32),
        ends: turned([sum.lower, sum.upper]),
        unsafe_ends: Some(turned([f64::NEG_INFINITY, bound])),
        point: witness.and_then(value),
    }
}
