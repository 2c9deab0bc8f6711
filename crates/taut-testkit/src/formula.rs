//! Building and adjusting formulas.

use taut_core::{Atom, Formula, Interval, Number, Property, Variable};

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
