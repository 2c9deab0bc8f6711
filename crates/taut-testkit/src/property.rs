//! Random properties whose thresholds lie close to where the verdict turns.

use rand::RngExt;
use taut_core::{Formula, Graph, Interval, Property, Region, Variable};

use crate::formula::{decimal, inequality, loosened, within};
use crate::oracle::{pieces, reads_an_output};
use crate::region::{random_sides, sample};
use crate::{TestRng, stream};

/// On a small graph, a [`random_property`] keeps its verdict when [`loosened`] by this much either
/// way.
pub const MARGIN: f64 = 5e-4;

/// The most inputs and neurons for which the oracle places the thresholds.
const ORACLE_REACH: (usize, usize) = (6, 12);

/// The points drawn from each box.
const SAMPLES: usize = 40;

/// A property for `graph`: one box or several, at times a linear constraint on the inputs, and a
/// nest of `and` and `or` over inequalities that may be strict and may mix inputs with outputs.
///
/// With at most 6 inputs and 12 neurons, the thresholds lie between [`MARGIN`] and about 0.3 from
/// where the verdict turns, on either side with equal chance. On a larger graph they are placed
/// around the best of some samples, so most are violated and no margin is promised.
pub fn random_property(seed: u64, graph: &Graph) -> Property {
    let mut builder = Builder { graph, rng: stream(seed, b"property"), points: Vec::new() };
    let formula = builder.formula();
    let Builder { mut rng, points, .. } = builder;
    let property = Property { inputs: graph.inputs(), outputs: graph.outputs(), formula };

    let needed = points.iter().map(|point| loosening_to_reach(&property.formula, point));
    let sampled = needed.fold(f64::INFINITY, f64::min);
    let gap = 2.0 * MARGIN * 300f64.powf(rng.random::<f64>().powi(2));
    let turn = if graph.inputs() <= ORACLE_REACH.0 && graph.neurons() <= ORACLE_REACH.1 {
        turning_point(graph, &property, sampled, gap)
    } else {
        Interval::point(sampled)
    };
    loosened(&property, if rng.random() { turn.upper + gap } else { turn.lower - gap })
}

/// Two amounts of loosening at most `width` apart: the property holds with the lower and is violated
/// with the upper. A sample violates it with about `sampled`.
fn turning_point(graph: &Graph, property: &Property, sampled: f64, width: f64) -> Interval {
    let mut suspects = pieces(graph, &property.formula);
    let mut turn = Interval::new(f64::NEG_INFINITY, sampled + width / 4.0);
    let mut step = width / 2.0;
    while turn.width() > width {
        let amount = if turn.is_finite() { turn.centre() } else { turn.upper - step };
        step *= 4.0;
        let formula = loosened(property, amount).formula;
        match suspects.iter().position(|piece| piece.meets(&formula)) {
            Some(first) => {
                // What is safe now stays safe with less loosening.
                suspects.drain(..first);
                turn.upper = amount;
            }
            None => turn.lower = amount,
        }
    }
    turn
}

/// An input with its output.
struct Point {
    inputs: Vec<f64>,
    outputs: Vec<f64>,
}

/// About the least loosening with which `formula` holds at `point`.
fn loosening_to_reach(formula: &Formula, point: &Point) -> f64 {
    let each = |part| loosening_to_reach(part, point);
    match formula {
        Formula::Atom(atom) => match atom.excess(&point.inputs, &point.outputs) {
            excess if reads_an_output(atom) => excess,
            // The ends of a box are decimals, a little off the floats that were sampled.
            ..=1e-7 => f64::NEG_INFINITY,
            _ => f64::INFINITY,
        },
        Formula::And(parts) => parts.iter().map(each).fold(f64::NEG_INFINITY, f64::max),
        Formula::Or(parts) => parts.iter().map(each).fold(f64::INFINITY, f64::min),
    }
}

struct Builder<'a> {
    graph: &'a Graph,
    rng: TestRng,
    /// Samples of all boxes so far. The first is the centre of the first box.
    points: Vec<Point>,
}

impl Builder<'_> {
    fn formula(&mut self) -> Formula {
        let mut parts = match self.rng.random_range(0..8) {
            0 => vec![self.either(2, Self::input_box), self.condition()],
            1 => vec![self.either(2, |own| Formula::And(vec![own.input_box(), own.condition()]))],
            _ => vec![self.input_box(), self.condition()],
        };
        if self.graph.inputs() > 1 && self.rng.random_bool(0.2) {
            parts.push(self.input_constraint());
        }
        Formula::And(parts)
    }

    fn input_box(&mut self) -> Formula {
        let sides = random_sides(&mut self.rng, self.graph.inputs());
        let region = Region::new(&sides);
        let centre = sides.iter().map(|side| side.centre()).collect();
        let samples = (0..SAMPLES).map(|_| sample(&region, &mut self.rng));
        let point = |inputs: Vec<f64>| Point { outputs: self.graph.evaluate(&inputs), inputs };
        self.points.extend([centre].into_iter().chain(samples).map(point));
        within(&sides, decimal)
    }

    /// A half-space that holds the centre of the first box with room to spare.
    fn input_constraint(&mut self) -> Formula {
        let terms = self.terms(Variable::Input, self.graph.inputs(), 2);
        let bound = value(&terms, &self.points[0]) + self.rng.random_range(0.05..0.4);
        inequality(&terms, decimal(bound), self.rng.random_bool(0.25))
    }

    fn condition(&mut self) -> Formula {
        match self.rng.random_range(0..8) {
            0..3 => self.atom(),
            3 | 4 => self.conjunction(),
            5 => self.either(3, Self::atom),
            6 => self.either(2, Self::conjunction),
            _ => Formula::And(vec![self.either(2, Self::atom), self.either(2, Self::atom)]),
        }
    }

    fn conjunction(&mut self) -> Formula {
        Formula::And((0..self.rng.random_range(2..=3)).map(|_| self.atom()).collect())
    }

    fn either(&mut self, count: usize, part: fn(&mut Self) -> Formula) -> Formula {
        Formula::Or((0..count).map(|_| part(self)).collect())
    }

    /// An inequality that the best sample just meets.
    fn atom(&mut self) -> Formula {
        let count = self.rng.random_range(1..=2);
        let mut terms = self.terms(Variable::Output, self.graph.outputs(), count);
        if self.rng.random_bool(0.2) {
            terms.extend(self.terms(Variable::Input, self.graph.inputs(), 1));
        }
        terms.sort_by_key(|term| term.0);
        let values = self.points.iter().map(|point| value(&terms, point));
        let least = values.fold(f64::INFINITY, f64::min);
        inequality(&terms, decimal(least), self.rng.random_bool(0.25))
    }

    /// Up to `count` different variables among the first `size`, with coefficients.
    fn terms(
        &mut self,
        variable: fn(usize) -> Variable,
        size: usize,
        count: usize,
    ) -> Vec<(Variable, f64)> {
        let chosen = rand::seq::index::sample(&mut self.rng, size, count.min(size));
        let term = |index| {
            let magnitude = [1.0, 1.0, 1.0, 0.3, 2.0][self.rng.random_range(0..5)];
            (variable(index), if self.rng.random() { magnitude } else { -magnitude })
        };
        chosen.into_iter().map(term).collect()
    }
}

fn value(terms: &[(Variable, f64)], point: &Point) -> f64 {
    let product = |(variable, coefficient): &(Variable, f64)| {
        coefficient * variable.pick(&point.inputs, &point.outputs)
    };
    terms.iter().map(product).sum()
}
