//! Building and adjusting formulas.

use num_rational::BigRational;
use taut_core::{Atom, Conjunction, Formula, Graph, Interval, Number, Property, Region, Variable};

use crate::oracle::reads_an_output;

/// `property` with `amount` added to the bound of every inequality that reads an output. The unsafe
/// set grows with `amount`, which is taken to seven decimal places.
pub fn loosened(property: &Property, amount: f64) -> Property {
    fn loosen(formula: &mut Formula, amount: &Number) {
        match formula {
            Formula::Atom(atom) if reads_an_output(atom) => atom.bound = &atom.bound + amount,
            Formula::Atom(_) => {}
            Formula::And(parts) | Formula::Or(parts) => {
                parts.iter_mut().for_each(|part| loosen(part, amount));
            }
        }
    }
    let mut property = property.clone();
    loosen(&mut property.formula, &decimal(amount));
    property
}

/// `value` to seven decimal places. As in a file, that is seldom a float.
pub fn decimal(value: f64) -> Number {
    format!("{value:.7}").parse().expect("the value is finite")
}

/// `Σ coefficient * variable <= bound`, or `<` if `strict`.
pub fn inequality(terms: &[(Variable, f64)], bound: Number, strict: bool) -> Formula {
    let terms = terms.iter().map(|&(variable, weight)| (variable, decimal(weight))).collect();
    Formula::Atom(Atom { terms, bound, strict })
}

/// The inputs lie in the closed box with these sides, whose ends `number` spells.
pub fn within(sides: &[Interval], number: fn(f64) -> Number) -> Formula {
    let ends = |(index, side): (usize, &Interval)| {
        [(-1.0, -side.lower), (1.0, side.upper)]
            .map(|(sign, end)| inequality(&[(Variable::Input(index), sign)], number(end), false))
    };
    Formula::And(sides.iter().enumerate().flat_map(ends).collect())
}

/// Output `index` is at least `value`.
pub fn at_least(index: usize, value: impl Into<Number>) -> Atom {
    let terms = vec![(Variable::Output(index), Number::from(-1.0))];
    Atom { terms, bound: -&value.into(), strict: false }
}

/// The outputs are exactly `values`.
pub fn equal_to(values: &[BigRational]) -> Conjunction {
    let both_ways = |(index, value): (usize, &BigRational)| {
        let above = at_least(index, value.clone());
        [Atom { strict: false, ..above.negated() }, above]
    };
    values.iter().enumerate().flat_map(both_ways).collect()
}

/// The property of `graph` that no input in the hull of `region` satisfies all of `atoms`.
pub fn on_box(graph: &Graph, region: &Region, atoms: &[Atom]) -> Property {
    let atoms = atoms.iter().cloned().map(Formula::Atom);
    let formula = Formula::And(atoms.chain([within(region.hull(), Number::from)]).collect());
    Property { inputs: graph.inputs(), outputs: graph.outputs(), formula }
}
