//! The families of queries. Each aims at some part of the way to a proof.

mod networks;
mod several;

use rand::RngExt;
use taut::Graph;
use taut_testkit::{
    Planted, Puzzle, Shape, TestRng, is_violated, on_box, planted, random_graph, random_property,
};

use crate::landscape::Landscape;
use crate::query::{Query, Subject, Truth};

/// Makes the queries of one group of seeds.
pub type Source = Box<dyn Fn(&mut TestRng) -> Query>;

pub struct Family {
    pub name: &'static str,
    /// The groups that it gets in each round.
    share: u64,
    /// Whether its queries are small and piecewise linear, as MILP and SMT solvers need them.
    pub suits_solvers: bool,
    /// The source for the group of this number.
    pub source: fn(u64) -> Source,
}

const SMALL: bool = true;
const NATIVE: bool = false;

const FAMILIES: &[Family] = &[
    family("optimum", 3, SMALL, |seed| asking(networks::small(seed))),
    family("scaled", 4, SMALL, |seed| asking(networks::scaled(seed))),
    family("point", 3, SMALL, |seed| asking(networks::on_a_point(seed))),
    family("copies", 3, SMALL, |seed| asking(networks::copies(seed))),
    family("wide", 3, NATIVE, |seed| asking(networks::wide(seed))),
    family("deep", 2, NATIVE, |seed| asking(networks::deep(seed))),
    family("thin", 1, NATIVE, |seed| asking(networks::thin(seed))),
    family("curved", 4, NATIVE, |seed| asking(networks::curved(seed))),
    family("softmax", 1, NATIVE, |seed| asking(networks::softmax(seed))),
    family("formula", 2, SMALL, formula),
    family("needle", 2, SMALL, |_| Box::new(needle)),
    family("puzzle", 2, NATIVE, |_| Box::new(puzzle)),
    family("several", 2, SMALL, |_| Box::new(several::query)),
];

const fn family(
    name: &'static str,
    share: u64,
    suits_solvers: bool,
    source: fn(u64) -> Source,
) -> Family {
    Family { name, share, suits_solvers, source }
}

impl Family {
    /// The family of the group of this number.
    pub fn of(group: u64) -> &'static Self {
        let round = || FAMILIES.iter().flat_map(|it| (0..it.share).map(move |_| it));
        round().nth((group % round().count() as u64) as usize).expect("a round has that many")
    }
}

fn asking(landscape: Landscape) -> Source {
    Box::new(move |rng| landscape.ask(rng))
}

/// A nest of `and` and `or` over several boxes, close to where its verdict turns.
fn formula(seed: u64) -> Source {
    let graph = random_graph(seed, &Shape { inputs: 1..=3, neurons: 8, ..Shape::SMALL });
    let property = random_property(seed, &graph);
    let truth = if is_violated(&graph, &property) { Truth::ClearlyViolated } else { Truth::Holds };
    let query = single(graph, property, truth, "a random formula");
    Box::new(move |_| query.clone())
}

/// A spike or a narrow window that no gradient leads to.
fn needle(rng: &mut TestRng) -> Query {
    let Planted { graph, property, input } = planted(rng.random());
    let query = single(graph, property, Truth::ClearlyViolated, "a planted input");
    Query { suspects: vec![input], ..query }
}

/// A propositional formula with enough variables for clause learning to lead.
fn puzzle(rng: &mut TestRng) -> Query {
    let puzzle = Puzzle::random(rng.random(), rng.random_range(17..=30));
    let (graph, region, atoms) = puzzle.query();
    let property = on_box(&graph, &region, &atoms);
    let truth = if puzzle.is_satisfiable() { Truth::Violated } else { Truth::Holds };
    single(graph, property, truth, "a solution")
}

fn single(graph: Graph, property: taut::Property, truth: Truth, question: &str) -> Query {
    let subject = Subject::Single(graph, property);
    Query { needs_floats: false, subject, truth, question: question.into(), suspects: Vec::new() }
}
