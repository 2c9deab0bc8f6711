//! The certificate of a true property, changed at random and offered for a slightly stronger one
//! that is violated. The hashes are left out, so only the checker's reasoning can reject it.

use rand::RngExt;
use rand::seq::{IndexedMutRandom, IndexedRandom};
use taut::{Arithmetic, Cases, Deadline};
use taut_certificate::{Branch, Certificate, Multipliers, NodeId, Plane, Record, Step, Writer};
use taut_testkit::{TestRng, at_least, on_box, rng};

use crate::{Sample, records};

const MUTANTS: usize = 10_000;

/// The numbers of a step.
#[derive(Default)]
struct Numbers<'a> {
    floats: Vec<&'a mut f64>,
    wholes: Vec<&'a mut u32>,
}

impl<'a> Numbers<'a> {
    fn of(step: &'a mut Step) -> Self {
        let mut all = Self::default();
        match step {
            Step::Case { index, node } => all.wholes.extend([index, node]),
            Step::Delegate { goals, node } => all.wholes.extend(goals.iter_mut().chain([node])),
            Step::Split { name, at, nodes } => all.add(nodes.iter_mut().chain([name]), [at]),
            Step::Bound(layer) => {
                layer.iter_mut().for_each(|it| all.add([&mut it.name], &mut it.slopes))
            }
            Step::Share(copies) => {
                copies
                    .iter_mut()
                    .for_each(|it| all.add([&mut it.name, &mut it.leader], [&mut it.factor]));
            }
            Step::Assume(arguments) => {
                for argument in arguments {
                    all.wholes.push(&mut argument.goal);
                    argument.planes.iter_mut().for_each(|plane| all.add_plane(plane));
                }
            }
            Step::Tighten(layer) => {
                for entry in layer {
                    all.add([&mut entry.name], &mut entry.slopes);
                    for branch in entry.trees.iter_mut().flatten() {
                        match branch {
                            Branch::Split(name) => all.wholes.push(name),
                            Branch::Leaf(multipliers) => all.add_pairs(multipliers),
                        }
                    }
                }
            }
        }
        all
    }

    fn add(
        &mut self,
        wholes: impl IntoIterator<Item = &'a mut u32>,
        floats: impl IntoIterator<Item = &'a mut f64>,
    ) {
        self.wholes.extend(wholes);
        self.floats.extend(floats);
    }

    fn add_pairs(&mut self, pairs: &'a mut Multipliers) {
        pairs.iter_mut().for_each(|(whole, float)| self.add([whole], [float]));
    }

    fn add_plane(&mut self, Plane { mix, multipliers, narrowings }: &'a mut Plane) {
        self.add_pairs(mix);
        self.add_pairs(multipliers);
        for it in narrowings.iter_mut().flatten() {
            self.add([&mut it.name], it.weights.iter_mut().chain(&mut it.slopes));
        }
    }
}

fn mutate(records: &mut Vec<(NodeId, Step)>, rng: &mut TestRng) {
    const FACTORS: [f64; 9] = [-1.0, 0.0, 0.5, 1.01, 1e8, 1e-300, 1e300, f64::INFINITY, f64::NAN];
    let [at, other] = [(); 2].map(|()| rng.random_range(0..records.len()));
    let factor = *FACTORS.choose(rng).unwrap();
    match rng.random_range(0..8) {
        0 if records.len() > 1 => drop(records.remove(at)),
        1 => records.insert(other, (records[other].0, records[at].1.clone())),
        2 => records.swap(at, other),
        3 => Numbers::of(&mut records[at].1).floats.into_iter().for_each(|it| *it *= factor),
        4 | 5 => {
            let mut floats = Numbers::of(&mut records[at].1).floats;
            floats.choose_mut(rng).into_iter().for_each(|it| **it = (**it + 0.1) * factor);
        }
        _ => {
            let change = *[1, 2, u32::MAX, 1 << 20].choose(rng).unwrap();
            let mut wholes = Numbers::of(&mut records[at].1).wholes;
            wholes.choose_mut(rng).into_iter().for_each(|it| **it = it.wrapping_add(change));
        }
    }
}

fn mutant(original: &[u8], records: &[(NodeId, Step)], rng: &mut TestRng) -> Vec<u8> {
    let (mut records, mut bytes) = (records.to_vec(), Vec::new());
    (0..rng.random_range(1..4)).for_each(|_| mutate(&mut records, rng));
    let writer = Writer::new(&mut bytes, &Certificate::parse(original).unwrap().header);
    records.iter().for_each(|(node, step)| writer.record(*node, step));
    writer.finish().unwrap();
    if rng.random_bool(0.1) {
        *bytes.choose_mut(rng).unwrap() ^= 1 << rng.random_range(0..8);
    }
    bytes
}

fn passes(sample: &Sample, threshold: f64, bytes: &[u8]) -> bool {
    let property = on_box(&sample.graph, &sample.region, &[at_least(0, threshold)]);
    let (cases, deadline) = (Cases::new(&property).unwrap(), Deadline::default());
    Certificate::parse(bytes).is_ok_and(|certificate| {
        taut_check::check(&sample.graph, &cases, &certificate, None, &deadline).is_ok()
    })
}

#[test]
fn no_mutant_proves_a_violated_property() {
    let samples = Vec::from_iter(Sample::all(Arithmetic::Real));
    let (rng, mut harmless) = (&mut rng(0), 0);
    for sample in &samples {
        let records = records(&sample.certificate);
        for round in 0..MUTANTS.div_ceil(samples.len()) {
            let bytes = mutant(&sample.certificate, &records, rng);
            assert!(!passes(sample, sample.reached, &bytes));
            harmless += usize::from(round < 20 && passes(sample, sample.proved, &bytes));
        }
    }
    // Mutants do get as far as the bounds: many still prove the true property, and many do not.
    assert!((samples.len()..19 * samples.len()).contains(&harmless), "{harmless}");
}
