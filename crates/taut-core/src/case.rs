//! A property as a list of cases: one box of inputs each, with a disjunction of conjunctions.

use std::collections::HashMap;

use crate::region::Ends;
use crate::{Atom, Formula, Property, Region, Variable};

/// The most inequalities that the disjunctive normal form of a property may hold.
const EXPANSION_LIMIT: usize = 20_000_000;

/// Inequalities that hold together. With none, it holds everywhere.
pub type Conjunction = Vec<Atom>;

/// The part of a property that concerns one box of inputs.
#[derive(Clone, Debug)]
pub struct Case {
    /// The inputs to consider.
    pub region: Region,
    /// A point is unsafe if it satisfies one of these.
    pub disjuncts: Vec<Conjunction>,
}

/// Why a property cannot be taken apart into cases.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CaseError {
    /// An input's range lacks an end.
    #[error("X_{index} has no {side} bound; every input needs a finite range")]
    Unbounded {
        /// The input.
        index: usize,
        /// `lower` or `upper`.
        side: &'static str,
    },
    /// The formula multiplies out to too many inequalities.
    #[error(
        "the property multiplies out to more than {EXPANSION_LIMIT} inequalities, or twice as many terms"
    )]
    TooLarge,
}

/// The cases of a property, each built on demand. The property is violated if any case is.
#[derive(Debug)]
pub struct Cases<'a> {
    /// The box that the unconditional bounds give.
    ends: Ends,
    /// The other unconditional inequalities.
    shared: Vec<&'a Atom>,
    groups: Vec<Group<'a>>,
}

/// The disjuncts that bound the inputs alike.
#[derive(Debug)]
struct Group<'a> {
    bounds: Vec<&'a Atom>,
    disjuncts: Vec<Vec<&'a Atom>>,
}

impl<'a> Cases<'a> {
    /// Multiplies `property` out and groups the disjuncts by their box.
    pub fn new(property: &'a Property) -> Result<Self, CaseError> {
        let (mut atoms, choices) = flatten(&property.formula);
        let mut ends = Ends::unbounded(property.inputs);
        let shared = Vec::from_iter(atoms.extract_if(.., |atom| !atom.bounds_an_input()));
        atoms.into_iter().for_each(|atom| ends.restrict(atom));

        let disjuncts = product(&choices)?;
        if disjuncts.len().saturating_mul(shared.len()) > EXPANSION_LIMIT {
            return Err(CaseError::TooLarge);
        }
        let mut groups: Vec<Group> = Vec::new();
        let mut latest = HashMap::with_capacity(disjuncts.len());
        for mut bounds in disjuncts {
            let rest = Vec::from_iter(bounds.extract_if(.., |atom| !atom.bounds_an_input()));
            // Boxes with one key are compared in full, so a clash only costs some sharing.
            let key = bounds.iter().fold(0u64, |key, atom| {
                let input = if let Variable::Input(index) = atom.terms[0].0 { index } else { 0 };
                let mixed = key.rotate_left(29) ^ atom.bound.nearest().to_bits() ^ input as u64;
                mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15)
            });
            let index = latest.entry(key).or_insert(groups.len());
            match groups.get_mut(*index) {
                Some(group) if group.bounds == bounds => group.disjuncts.push(rest),
                _ => {
                    *index = groups.len();
                    let disjuncts = vec![rest];
                    groups.push(Group { bounds, disjuncts });
                }
            }
        }
        Ok(Self { ends, shared, groups })
    }

    /// The number of cases, those with an empty box included.
    pub fn count(&self) -> usize {
        self.groups.len()
    }

    /// Case `index`, or `None` if its box is empty.
    pub fn get(&self, index: usize) -> Result<Option<Case>, CaseError> {
        let group = &self.groups[index];
        let mut ends = self.ends.clone();
        group.bounds.iter().for_each(|atom| ends.restrict(atom));
        let in_all = (group.disjuncts[0].iter())
            .filter(|atom| group.disjuncts[1..].iter().all(|other| other.contains(atom)));
        ends.complete_from(self.shared.iter().chain(in_all).copied());
        if ends.is_empty() {
            return Ok(None);
        }
        let region =
            (ends.finish()).map_err(|(index, side)| CaseError::Unbounded { index, side })?;
        // Each disjunct gets its own copy of its inequalities, and one may have many terms.
        let size = |atoms: &Vec<&Atom>| atoms.iter().map(|atom| atom.terms.len()).sum::<usize>();
        let own: usize = group.disjuncts.iter().map(size).sum();
        if own + size(&self.shared) * group.disjuncts.len() > 2 * EXPANSION_LIMIT {
            return Err(CaseError::TooLarge);
        }
        let conjunction =
            |own: &Vec<&Atom>| (self.shared.iter().chain(own)).map(|&atom| atom.clone()).collect();
        let disjuncts = group.disjuncts.iter().map(conjunction).collect();
        Ok(Some(Case { region, disjuncts }))
    }
}

/// The conjuncts of `formula`, sorted into inequalities and real disjunctions.
fn flatten(formula: &Formula) -> (Vec<&Atom>, Vec<&[Formula]>) {
    let length = if let Formula::And(parts) = formula { parts.len() } else { 1 };
    let (mut atoms, mut choices) = (Vec::with_capacity(length), Vec::new());
    for conjunct in formula.conjuncts() {
        match conjunct {
            Formula::Atom(atom) => atoms.push(atom),
            Formula::And(parts) | Formula::Or(parts) => choices.push(&parts[..]),
        }
    }
    (atoms, choices)
}

/// The disjunctive normal form of a conjunction of disjunctions.
fn product<'a>(choices: &[&'a [Formula]]) -> Result<Vec<Vec<&'a Atom>>, CaseError> {
    let size = |terms: &[Vec<&Atom>]| terms.iter().map(|term| term.len() + 1).sum::<usize>();
    let mut terms: Vec<Vec<&Atom>> = vec![Vec::new()];
    for choice in choices {
        let (mut options, mut options_size) = (Vec::new(), 0);
        for part in *choice {
            let (atoms, inner) = flatten(part);
            let mut add = |option: Vec<&'a Atom>| {
                options_size += option.len() + 1;
                options.push(option);
                if options_size > EXPANSION_LIMIT { Err(CaseError::TooLarge) } else { Ok(()) }
            };
            if inner.is_empty() {
                add(atoms)?;
                continue;
            }
            for mut option in product(&inner)? {
                option.extend(&atoms);
                add(option)?;
            }
        }
        if matches!(&terms[..], [only] if only.is_empty()) {
            terms = options;
            continue;
        }
        if size(&terms) * options.len() + options_size * terms.len() > 2 * EXPANSION_LIMIT {
            return Err(CaseError::TooLarge);
        }
        terms = (terms.iter())
            .flat_map(|term| options.iter().map(move |option| [&term[..], option].concat()))
            .collect();
    }
    Ok(terms)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Variable::{Input, Output};
    use crate::{Interval, Precision};

    fn at_most(terms: &[(Variable, f64)], bound: &str) -> Formula {
        Formula::Atom(Atom {
            terms: terms.iter().map(|&(v, c)| (v, c.into())).collect(),
            bound: bound.parse().unwrap(),
            strict: false,
        })
    }

    fn within(index: usize, lower: f64, upper: f64) -> Formula {
        Formula::And(vec![
            at_most(&[(Input(index), -1.0)], &(-lower).to_string()),
            at_most(&[(Input(index), 1.0)], &upper.to_string()),
        ])
    }

    fn cases(inputs: usize, parts: Vec<Formula>) -> Result<Vec<Case>, CaseError> {
        let formula = Formula::And(parts);
        let property = Property { inputs, outputs: 2, formula };
        let cases = Cases::new(&property)?;
        (0..cases.count()).filter_map(|index| cases.get(index).transpose()).collect()
    }

    fn either_output() -> Formula {
        Formula::Or((0..2).map(|j| at_most(&[(Output(j), 1.0)], "0")).collect())
    }

    #[test]
    fn disjuncts_with_one_box_share_a_case_and_empty_boxes_vanish() {
        let boxes =
            Formula::Or(vec![within(0, 0.0, 1.0), within(0, 3.0, 2.0), within(0, 4.0, 9.0)]);
        let found = cases(1, vec![within(0, 0.0, 5.0), either_output(), boxes]).unwrap();
        let sides: Vec<_> = found.iter().map(|case| case.region.hull()[0]).collect();
        assert_eq!(sides, [Interval::new(0.0, 1.0), Interval::new(4.0, 5.0)]);
        assert!(found.iter().all(|case| case.disjuncts.len() == 2));
    }

    #[test]
    fn a_simplex_is_bounded_and_a_half_line_is_not() {
        let positive = || (0..2).map(|i| at_most(&[(Input(i), -1.0)], "0"));
        let sum = at_most(&[(Input(0), 2.0), (Input(1), 1.0)], "1");
        let found = cases(2, positive().chain([sum]).collect()).unwrap();
        assert_eq!(found[0].region.hull(), [Interval::new(0.0, 0.5), Interval::new(0.0, 1.0)]);
        let error = cases(2, positive().collect()).unwrap_err();
        assert_eq!(error, CaseError::Unbounded { index: 0, side: "upper" });
    }

    #[test]
    fn an_exponential_formula_is_refused() {
        let parts = (0..64).map(|_| either_output()).collect();
        assert_eq!(cases(0, parts).unwrap_err(), CaseError::TooLarge);
    }

    #[test]
    fn long_inequalities_count_by_their_terms() {
        let terms: Vec<_> = (0..5_000).map(|i| (Input(i), 1.0)).collect();
        let parts = (0..5_000).map(|i| within(i, 0.0, 1.0)).chain([at_most(&terms, "1")]);
        let parts = parts.chain((0..14).map(|_| either_output())).collect();
        assert_eq!(cases(5_000, parts).unwrap_err(), CaseError::TooLarge);
    }

    #[test]
    fn snapping_stays_inside_decimal_ends() {
        let found = cases(2, vec![within(0, 0.0, 0.1), within(1, 0.1, 0.1)]).unwrap();
        let snap = |index| found[0].region.snap(index, 1.0, Precision::Single);
        assert_eq!(snap(0), Some(f64::from(0.1f32.next_down())));
        assert_eq!(snap(1), None);
    }
}
