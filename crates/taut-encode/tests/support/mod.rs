//! Queries with known answers, for the tests of every backend that uses this crate.

use std::sync::Arc;

use taut_core::Variable::{Input, Output};
use taut_core::{
    Activation, Affine, Answer, Atom, Backend, Case, Cases, Counts, Deadline, Graph, Interval,
    KnownBounds, Matrix, NodeId, Op, Precision, Property, Query, Region, Replay, Rigor, Search,
    Variable, replay,
};
use taut_testkit::{Shape, is_violated, planted, random_graph, random_property};

/// What is true of a [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truth {
    Violated,
    Holds,
    /// It holds, but by less than floats can tell.
    BarelyHolds,
    /// It is violated, but by no input in the model's floats.
    ViolatedInReals,
}

/// A query that owns its parts.
pub struct Problem {
    pub graph: Graph,
    pub case: Case,
    pub bounds: KnownBounds,
}

impl Problem {
    pub fn query(&self) -> Query<'_> {
        let Self { graph, case, bounds } = self;
        Query { graph, region: &case.region, disjuncts: &case.disjuncts, bounds }
    }

    pub fn solve(&self, backend: &dyn Backend) -> Answer {
        // The candidates of an abstraction cannot be replayed on it.
        let is_abstract = self.graph.nodes().any(|(_, op)| match op {
            Op::Affine(affine) => affine.radius.iter().any(|&radius| radius > 0.0),
            Op::Activation { kinds, .. } => kinds.contains(&Activation::Spread),
            _ => false,
        });
        let accepts = &|input: &[f64]| {
            is_abstract || replay(&self.graph, &self.case, input) != Replay::Spurious
        };
        let (deadline, counts) = (&Deadline::default(), &Counts::default());
        let search = Search {
            deadline,
            threads: 1,
            memory: usize::MAX,
            seed: 0,
            attack: false,
            accepts,
            counts,
        };
        backend.solve(&self.query(), &search)
    }
}

/// Bounds from interval arithmetic, a little wider than rounding can account for.
pub fn interval_bounds(graph: &Graph, region: &Region) -> KnownBounds {
    let between = |a: f64, b: f64| Interval::point(a).hull(Interval::point(b));
    let (mut values, mut bounds) = (Vec::<Vec<Interval>>::new(), KnownBounds::default());
    for (node, op) in graph.nodes() {
        let read: Vec<_> = op.sources().iter().flat_map(|s| &values[s.index()]).copied().collect();
        values.push(match op {
            Op::Input => region.hull().to_vec(),
            Op::Affine(Affine { matrix, bias, radius, .. }) => (0..bias.len())
                .map(|row| {
                    let (mut centre, mut reach) =
                        (bias[row], radius[row] + 1e-13 * bias[row].abs());
                    for (column, weight) in matrix.row(row).entries() {
                        let side = read[column];
                        centre += weight * side.centre();
                        reach += weight.abs() * (side.width() / 2.0 + 1e-13 * side.magnitude());
                    }
                    Interval::new(centre - reach, centre + reach)
                })
                .collect(),
            Op::Product { .. } => unreachable!("the tests are piecewise linear"),
            Op::Divide { divisors, .. } => (read.iter().zip(divisors))
                .map(|(z, divisor)| between(z.lower / divisor, z.upper / divisor).widened())
                .collect(),
            Op::Activation { kinds, .. } => {
                bounds.set(node, read.clone());
                let image = |(z, kind): (&Interval, &Activation)| match kind {
                    Activation::Spread => between(-z.upper, z.upper),
                    _ => between(kind.apply(z.lower), kind.apply(z.upper))
                        .hull(Interval::point(kind.apply(z.clamp(0.0))))
                        .widened(),
                };
                read.iter().zip(kinds).map(image).collect()
            }
        });
    }
    bounds
}

pub fn at_most(terms: &[(Variable, f64)], bound: &str) -> Atom {
    let terms = terms.iter().map(|&(variable, factor)| (variable, factor.into())).collect();
    Atom { terms, bound: bound.parse().unwrap(), strict: false }
}

fn below(bound: &str) -> Atom {
    at_most(&[(Output(0), 1.0)], bound)
}

fn above(bound: &str) -> Atom {
    Atom { strict: false, ..below(bound).negated() }
}

/// Appends a layer whose rows end in their bias.
fn layer(graph: &mut Graph, sources: &[NodeId], rows: &[&[f64]], radius: f64) -> NodeId {
    let columns = rows[0].len() - 1;
    let weights = rows.iter().flat_map(|row| &row[..columns]).copied().collect();
    graph.push(Op::Affine(Affine {
        sources: sources.to_vec(),
        matrix: Arc::new(Matrix::dense(rows.len(), columns, weights)),
        bias: rows.iter().map(|row| row[columns]).collect(),
        radius: vec![radius; rows.len()],
    }))
}

/// Layers with ReLUs of `slope` between them.
pub fn chain(slope: f64, layers: &[&[&[f64]]]) -> Graph {
    let mut graph = Graph::new(layers[0][0].len() - 1, Precision::Single);
    for (index, rows) in layers.iter().enumerate() {
        if index > 0 {
            graph.push_activation(graph.output(), Activation::Relu { slope });
        }
        let source = graph.output();
        layer(&mut graph, &[source], rows, 0.0);
    }
    graph
}

fn cases_of(graph: &Graph, property: &Property) -> Vec<Problem> {
    let cases = Cases::new(property).unwrap();
    let problem = |case: Case| Problem {
        graph: graph.clone(),
        bounds: interval_bounds(graph, &case.region),
        case,
    };
    (0..cases.count()).filter_map(|index| cases.get(index).unwrap()).map(problem).collect()
}

/// The cases of a random property, and whether the exact oracle finds it violated.
pub fn random_cases(seed: u64) -> (Vec<Problem>, bool) {
    let graph = random_graph(seed, &Shape::SMALL);
    let property = random_property(seed, &graph);
    (cases_of(&graph, &property), is_violated(&graph, &property))
}

/// Checks `backend` against the exact oracle on random queries, and on planted violations.
pub fn check_random_queries(backend: &dyn Backend, seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let known = planted(seed);
        let known = (cases_of(&known.graph, &known.property), true);
        for (kind, (cases, violated)) in [("random", random_cases(seed)), ("planted", known)] {
            let answers = cases.iter().map(|problem| problem.solve(backend));
            let answer = taut_encode::any_of(Rigor::Exact, answers);
            let fits = match answer {
                Answer::Candidate(_) => violated,
                Answer::Proved(_) => !violated,
                _ => false,
            };
            assert!(fits, "{kind} query {seed}: {answer:?}, but violated is {violated}");
        }
    }
}

/// Problems that each catch one way to get an encoding wrong.
pub fn problems() -> Vec<(&'static str, Problem, Truth)> {
    use Truth::*;
    let mut all = Vec::new();
    let mut add = |name, graph: &Graph, [lower, upper]: [f64; 2], disjuncts: &[&[Atom]], truth| {
        let region = Region::new(&vec![Interval::new(lower, upper); graph.inputs()]);
        let bounds = interval_bounds(graph, &region);
        let case = Case { region, disjuncts: disjuncts.iter().map(|d| d.to_vec()).collect() };
        all.push((name, Problem { graph: graph.clone(), case, bounds }, truth));
    };
    let unit = [-1.0, 1.0];

    let relu = chain(0.0, &[&[&[1.0, 0.0]], &[&[1.0, 0.0]]]);
    add("corner", &relu, unit, &[&[above("1")]], Violated);
    add("past the corner", &relu, unit, &[&[below("1").negated()]], BarelyHolds);
    add("plateau", &relu, unit, &[&[below("0")]], Violated);
    add("under the plateau", &relu, unit, &[&[above("0").negated()]], BarelyHolds);
    let left = at_most(&[(Input(0), 1.0)], "-0.3");
    add("plateau and margin", &relu, unit, &[&[below("0"), left.clone()]], Violated);
    add("input and output", &relu, unit, &[&[above("0.01"), left]], Holds);
    add("no disjunct", &relu, unit, &[], Holds);
    add("empty conjunction", &relu, unit, &[&[]], Violated);
    add("true constant", &relu, unit, &[&[at_most(&[], "0")]], Violated);
    add("false constant", &relu, unit, &[&[at_most(&[], "0").negated()]], Holds);
    let gap = [above("0.6"), below("0.4")];
    add("no disjunct fits", &relu, unit, &[&gap, &[above("1.1")]], Holds);
    add("last disjunct fits", &relu, unit, &[&gap, &[above("0.31"), below("0.32")]], Violated);
    add("no float fits", &relu, unit, &[&[above("0.1"), below("0.1")]], ViolatedInReals);
    add("one point", &relu, [0.5, 0.5], &[&[above("0.5")]], Violated);
    add("not that point", &relu, [0.5, 0.5], &[&[above("0.51")]], Holds);

    for slope in [-2.0, 0.25, 3.0] {
        // (f(x) + f(-x)) / (1 - slope) is |x|, and only branching tells it from its hull.
        let mut graph = chain(slope, &[&[&[1.0, 0.0], &[-1.0, 0.0]], &[&[1.0, 1.0, 0.0]]]);
        graph.push(Op::Divide { source: graph.output(), divisors: vec![1.0 - slope] });
        let near = [1.0, -1.0].map(|sign| at_most(&[(Input(0), sign)], "0.3"));
        add("slope, reached", &graph, unit, &[&[&near[..], &[above("0.29")]].concat()], Violated);
        add("slope, missed", &graph, unit, &[&[&near[..], &[above("0.31")]].concat()], Holds);
    }

    let scaled = chain(0.0, &[&[&[2f64.powi(-40), 0.0]], &[&[2f64.powi(40), 0.0]]]);
    add("tiny times huge, reached", &scaled, unit, &[&[above("0.99")]], Violated);
    add("tiny times huge, missed", &scaled, [1.0, 2.0], &[&[below("0.99")]], Holds);

    let (centre, steep) = (1_296_079.0 / 2f64.powi(22), -(2f64.powi(21)));
    let sides: &[&[f64]] = &[&[1.0, -centre], &[-1.0, centre]];
    let needle = chain(0.0, &[sides, &[&[steep, steep, 1.0]], &[&[1.0, 0.0]]]);
    add("needle, reached", &needle, [0.0, 1.0], &[&[above("0.5")]], Violated);
    add("needle, missed", &needle, [0.0, 1.0], &[&[above("1.01")]], Holds);

    let huge = 2f64.powi(60);
    let copies: &[&[f64]] = &[&[huge, 0.0], &[huge, 0.0], &[1.0, 0.0]];
    let mut folded = chain(0.0, &[copies, &[&[1.0, -1.0, 0.0, 0.0], &[0.0, 0.0, 1.0, 0.0]]]);
    let last = folded.output();
    layer(&mut folded, &[last], &[&[1.0, 1.0, 0.0]], 0.0);
    add("cancellation, reached", &folded, [1.0, 2.0], &[&[above("1.99")]], Violated);
    add("cancellation, missed", &folded, [1.0, 2.0], &[&[below("0.99")]], Holds);

    let absorbing = chain(0.0, &[&[&[1.0, 2f64.powi(25)]], &[&[1.0, -(2f64.powi(25))]]]);
    add("absorbed input", &absorbing, [0.5, 1.0], &[&[above("0.25")]], ViolatedInReals);

    // Sums of more inputs than are ever copied: the second layer gives 0 and their mean.
    let mean = [vec![1.0 / 256.0; 256], vec![0.0]].concat();
    let wide = chain(0.0, &[&[&mean, &mean], &[&[1.0, -1.0, 0.0], &[1.0, 0.0, 0.0]]]);
    add("wide, reached", &wide, [1.0, 2.0], &[&[at_most(&[(Output(1), 1.0)], "1.1")]], Violated);
    add("wide, missed", &wide, [1.0, 2.0], &[&[above("0.01")]], Holds);

    // y = x + spread(x / 2) + (e - e) + e with one |e| <= 1/4, so y - 3x/2 is at most 1/4.
    let mut loose = Graph::new(1, Precision::Single);
    let half = layer(&mut loose, &[Graph::INPUT], &[&[0.5, 0.0]], 0.0);
    let spread = loose.push_activation(half, Activation::Spread);
    let noise = layer(&mut loose, &[Graph::INPUT], &[&[0.0, 0.0]], 0.25);
    let sources = [Graph::INPUT, spread, noise, noise, noise];
    layer(&mut loose, &sources, &[&[1.0, 1.0, 1.0, -1.0, 1.0, 0.0]], 0.0);
    let over = |by| at_most(&[(Input(0), 1.5), (Output(0), -1.0)], by);
    add("spread, reached", &loose, [1.0, 2.0], &[&[over("-0.24")]], Violated);
    add("spread, missed", &loose, [1.0, 2.0], &[&[over("-0.26")]], Holds);

    // Bounds that hold only for some runs must not make the neuron linear for the others.
    add("partial bounds", &relu, unit, &[&[below("-0.1")]], Holds);
    let (_, partial, _) = all.last_mut().unwrap();
    partial.bounds = interval_bounds(&relu, &Region::new(&[Interval::new(0.5, 1.0)]));
    all
}
