//! Running a candidate counterexample on the original model, in the model's own float type.

use crate::{Atom, Case, Graph, Interval, Number, Precision, Row, Variable};

/// A witness is firm if it clears each inequality by this many times the largest difference that
/// the order of summation made to it.
const FIRM_MARGIN: f64 = 4.0;

/// An input that violates a property, with the model's output for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Witness {
    /// The flattened input; each value is a number of the model's float type.
    pub inputs: Vec<f64>,
    /// The flattened output.
    pub outputs: Vec<f64>,
}

/// What a candidate turned out to be.
#[derive(Clone, Debug, PartialEq)]
pub enum Replay {
    /// A violation that another runtime's order of summation will not undo.
    Firm(Witness),
    /// A violation in every order tried, but by about as little as the orders differ.
    Thin(Witness),
    /// No violation.
    Spurious,
}

/// Rounds `candidate` into the region of `case` and runs `graph` on it in three summation orders.
pub fn replay(graph: &Graph, case: &Case, candidate: &[f64]) -> Replay {
    let precision = graph.precision();
    // Where no float lies in an input's range, as with x = 0.1, the model gets the nearest one.
    let snap = |(index, &value): (usize, &f64)| case.region.snap(index, value, precision);
    let snapped: Vec<Option<f64>> = candidate.iter().enumerate().map(snap).collect();
    let nearest =
        |(value, side): (&Option<f64>, &Interval)| value.unwrap_or(precision.round(side.centre()));
    let inputs: Vec<f64> = snapped.iter().zip(case.region.hull()).map(nearest).collect();
    let outputs = graph.evaluate_with(&inputs, precision, |row, values| row.dot(values));

    let mut violated: Vec<&[Atom]> = case.disjuncts.iter().map(Vec::as_slice).collect();
    keep_violated(&mut violated, &inputs, &outputs);
    if snapped.contains(&None) && !violated.is_empty() {
        // Leaving the region must not be what causes the violation.
        // The exact value lies between the ends of the hull.
        for end in [|side: Interval| side.lower, |side: Interval| side.upper] {
            let point = |(index, value): (usize, &Option<f64>)| {
                value.unwrap_or(end(case.region.hull()[index]))
            };
            let point: Vec<f64> = snapped.iter().enumerate().map(point).collect();
            keep_violated(&mut violated, &point, &graph.evaluate(&point));
        }
    }
    if violated.is_empty() {
        return Replay::Spurious;
    }
    let others = sequential_runs(graph, &inputs);
    for other in &others {
        keep_violated(&mut violated, &inputs, other);
    }
    let unrounded = graph.evaluate(&inputs);
    let is_firm = |atom: &Atom| {
        let excess = atom.excess(&inputs, &outputs);
        let difference = |other: &Vec<f64>| (atom.excess(&inputs, other) - excess).abs();
        // Orders can agree by chance. Unless nothing was rounded at all, allow for a last place.
        let last_place = |(variable, coefficient): &(Variable, Number)| match *variable {
            Variable::Output(index) if outputs[index] != unrounded[index] => {
                coefficient.nearest().abs() * precision.neighbours(outputs[index]).width()
            }
            _ => 0.0,
        };
        let doubt =
            others.iter().map(difference).fold(atom.terms.iter().map(last_place).sum(), f64::max);
        doubt == 0.0 || FIRM_MARGIN * doubt <= -excess
    };
    if violated.iter().any(|atoms| atoms.iter().all(is_firm)) {
        Replay::Firm(Witness { inputs, outputs })
    } else if violated.is_empty() {
        Replay::Spurious
    } else {
        Replay::Thin(Witness { inputs, outputs })
    }
}

/// The output of `graph` in its own float type, in the three summation orders of [`replay`].
pub fn runs(graph: &Graph, inputs: &[f64]) -> [Vec<f64>; 3] {
    let [forwards, backwards] = sequential_runs(graph, inputs);
    let first = graph.evaluate_with(inputs, graph.precision(), |row, values| row.dot(values));
    [first, forwards, backwards]
}

fn sequential_runs(graph: &Graph, inputs: &[f64]) -> [Vec<f64>; 2] {
    let precision = graph.precision();
    [false, true].map(|backwards| {
        graph.evaluate_with(inputs, precision, |row, values| {
            sequential_dot(row, values, precision, backwards)
        })
    })
}

fn keep_violated(conjunctions: &mut Vec<&[Atom]>, inputs: &[f64], outputs: &[f64]) {
    let finite = inputs.iter().chain(outputs).all(|value| value.is_finite());
    // Exact arithmetic is slow, so floats first drop what misses by far more than they can err.
    let largest = (inputs.iter().chain(outputs)).fold(0.0, |most, value| value.abs().max(most));
    let may_hold = |atom: &Atom| {
        let weight: f64 = atom.terms.iter().map(|term| term.1.nearest().abs()).sum();
        atom.excess(inputs, outputs) <= 1e-9 * weight * largest
    };
    conjunctions.retain(|atoms| {
        finite && atoms.iter().all(may_hold) && atoms.iter().all(|atom| atom.holds(inputs, outputs))
    });
}

/// A dot product that rounds every product and partial sum to `precision`.
fn sequential_dot(row: Row, values: &[f64], precision: Precision, backwards: bool) -> f64 {
    fn sum(products: impl Iterator<Item = f64>, precision: Precision) -> f64 {
        match precision {
            Precision::Single => products.map(|product| product as f32).sum::<f32>().into(),
            Precision::Double => products.sum(),
        }
    }
    let products = row.entries().map(|(column, weight)| weight * values[column]);
    if backwards { sum(products.rev(), precision) } else { sum(products, precision) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Cases, Formula, Matrix, Property, Region};

    fn at_most(variable: Variable, coefficient: f64, bound: &str) -> Atom {
        Atom {
            terms: vec![(variable, coefficient.into())],
            bound: bound.parse().unwrap(),
            strict: false,
        }
    }

    fn sum_is_at_most(input: &[f64], bound: &str) -> Replay {
        let mut graph = Graph::new(input.len(), Precision::Single);
        let ones = Matrix::dense(1, input.len(), vec![1.0; input.len()]);
        graph.push_affine(&[Graph::INPUT], ones, vec![0.0]);
        let sides: Vec<_> = input.iter().map(|&value| Interval::point(value)).collect();
        let case = Case {
            region: Region::new(&sides),
            disjuncts: vec![vec![at_most(Variable::Output(0), 1.0, bound)]],
        };
        replay(&graph, &case, input)
    }

    #[test]
    fn the_margin_is_judged_against_the_order_of_summation() {
        // In float32 these add up to 0, 1 or 1, depending on the order.
        let cancelling = [1.0, 2f64.powi(25), -(2f64.powi(25))];
        assert_eq!(sum_is_at_most(&cancelling, "0.5"), Replay::Spurious);
        assert!(matches!(sum_is_at_most(&cancelling, "1.5"), Replay::Thin(_)));
        assert!(matches!(sum_is_at_most(&cancelling, "9"), Replay::Firm(_)));
        assert!(matches!(sum_is_at_most(&[1.0, 2.0], "3"), Replay::Firm(_)));
    }

    #[test]
    fn rounding_a_fixed_input_makes_no_violation() {
        let replay_at_least = |minus_bound| {
            let atoms = [
                at_most(Variable::Input(0), 1.0, "0.1"),
                at_most(Variable::Input(0), -1.0, "-0.1"),
                at_most(Variable::Output(0), -1.0, minus_bound),
            ];
            let formula = Formula::And(atoms.map(Formula::Atom).into());
            let property = Property { inputs: 1, outputs: 1, formula };
            let case = Cases::new(&property).unwrap().get(0).unwrap().unwrap();
            replay(&Graph::new(1, Precision::Single), &case, &[0.1])
        };
        assert!(matches!(replay_at_least("-0.05"), Replay::Firm(_)));
        assert_eq!(replay_at_least("-0.100000001"), Replay::Spurious);
    }
}
