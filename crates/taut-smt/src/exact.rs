//! The query itself, with every number and every strict inequality as it is.

use std::slice;

use taut_core::{Answer, Atom, Conjunction, Number, Query, Rigor, Search};
use taut_encode::{Accepts, write_assertions};
use z3::ast::Real;

use crate::solver::{Failure, Solver, real_value};

/// Enough decimal places to tell the smallest floats apart.
const PLACES: usize = 350;

/// The margins to ask of an inequality, as powers of two times the size of its terms.
const MARGINS: [i32; 6] = [-2, -8, -14, -20, -32, -44];

/// The answer for a query of one disjunct.
pub fn decide(query: &Query, search: &Search, accepts: Accepts) -> Result<Answer, Failure> {
    let solve = |atoms: &Conjunction| {
        let mut text = Vec::new();
        write_assertions(&Query { disjuncts: slice::from_ref(atoms), ..*query }, &mut text)?;
        let solver = Solver::new(search);
        solver.read(text);
        let input = |model| {
            let value = |index| real_value(&model, &Real::new_const(format!("X_{index}")), PLACES);
            (0..query.graph.inputs()).map(value).collect::<Result<Vec<_>, _>>()
        };
        solver.check()?.map(input).transpose()
    };
    let mut atoms = query.disjuncts[0].clone();
    let Some(input) = solve(&atoms)? else {
        return Ok(Answer::Proved(Rigor::Exact));
    };
    if accepts(&input) {
        return Ok(Answer::Candidate(input));
    }
    // Each inequality in turn gets the widest margin it can have, since some may have none.
    for index in 0..atoms.len() {
        let size = size(&atoms[index]);
        for power in MARGINS {
            let mut deeper = atoms.clone();
            deeper[index].bound = &atoms[index].bound + &Number::from(-size * 2f64.powi(power));
            match solve(&deeper)? {
                Some(input) if accepts(&input) => return Ok(Answer::Candidate(input)),
                Some(_) => atoms = deeper,
                None => continue,
            }
            break;
        }
    }
    Ok(Answer::Unknown("violated in exact arithmetic only".to_owned()))
}

/// A guess at how large the two sides of `atom` are.
fn size(atom: &Atom) -> f64 {
    let sizes = atom.terms.iter().map(|term| &term.1).chain([&atom.bound]);
    sizes.map(|number| number.nearest().abs()).sum::<f64>().min(f64::MAX)
}
