//! The search in which Z3 sees only the inputs, the phases and lemmas about them.

use taut_core::{Answer, Interval, Query, Rigor, Search};
use taut_encode::{Accepts, EncodeError, Row, System};
use z3::ast::{Bool, Real};

use crate::circuit::{Circuit, at_most};
use crate::lemma::{Lemma, Point, learn};
use crate::solver::{Failure, Solver, real_value};

/// A row that is missed by less than this counts as met.
const TOLERANCE: f64 = 1e-9;

/// How deep in the unsafe set to look for a witness, as powers of two.
const MARGINS: [i32; 3] = [-4, -10, -16];

/// How many of the most violated rows compete to give the next lemma.
const RIVALS: usize = 6;

/// Z3 can take a system with at most this many terms as it is. Such a one gets only a few lemmas.
const SMALL_SYSTEM: usize = 200;
const LEMMAS_IF_SMALL: usize = 40;

/// The answer for a query of one disjunct, unless it is better left to the exact encoding.
///
/// The system holds every run and implies every lemma, so a refutation is exact.
pub fn decide(query: &Query, search: &Search, accepts: Accepts) -> Result<Option<Answer>, Failure> {
    let system = match System::new(query) {
        Err(EncodeError::Overflow) => return Ok(None),
        system => system?,
    };
    let Some(goal) = system.disjuncts.first() else {
        return Ok(Some(Answer::Proved(Rigor::Exact)));
    };
    let circuit = Circuit::new(&system);
    let candidate = |solution: Vec<f64>| Some(system.input(&solution)).filter(|x| accepts(x));
    let terms: usize = system.rows.iter().map(|row| row.terms.len()).sum();
    let most = if terms <= SMALL_SYSTEM { LEMMAS_IF_SMALL } else { usize::MAX };
    let Some(solution) = solve(&circuit, goal, 0.0, most, search)? else {
        return Ok(Some(Answer::Proved(Rigor::Exact)));
    };
    let mut found = candidate(solution);
    // Lemmas close in on the unsafe set from outside, so a solution tends to lie on its edge.
    for power in MARGINS {
        if found.is_none() {
            found = solve(&circuit, goal, 2f64.powi(power), most, search)?.and_then(candidate);
        }
    }
    Ok(found.map(Answer::Candidate))
}

/// A point that meets all rows up to rounding and `goal` by `margin`, or the one reached after
/// `most` lemmas. `None` if there is no such point.
fn solve(
    circuit: &Circuit,
    goal: &[Row],
    margin: f64,
    mut most: usize,
    search: &Search,
) -> Result<Option<Vec<f64>>, Failure> {
    let mut demands: Vec<_> = goal.iter().flat_map(|row| upper_bounds(row, margin)).collect();
    demands.extend(circuit.demands.iter().flat_map(|row| upper_bounds(row, 0.0)));
    for gate in circuit.gates.iter().filter(|gate| gate.negative.is_some()) {
        demands.extend([true, false].map(|active| at_most(&[(gate.part(active), -1.0)], 0.0)));
    }

    let mut theory = Theory::new(circuit, search);
    while let Some(point) = theory.propose(circuit)? {
        let mut violated: Vec<_> = (demands.iter())
            .map(|row| (row.value(&point.values) - row.range.upper, row))
            .filter(|(excess, _)| *excess > TOLERANCE)
            .collect();
        violated.sort_by(|a, b| b.0.total_cmp(&a.0));
        let lemmas = (violated.iter().take(RIVALS))
            .take_while(|(excess, _)| 16.0 * excess >= violated[0].0)
            .filter_map(|(_, row)| learn(circuit, row, &point));
        let best = lemmas.min_by_key(|lemma| lemma.conditions.len());
        match best {
            Some(lemma) if most > 0 => theory.add(&lemma),
            _ => return Ok(Some(point.values)),
        }
        most -= 1;
    }
    Ok(None)
}

/// The finite ends of `row`, moved inward by `margin`, each as a row with only an upper end.
fn upper_bounds(row: &Row, margin: f64) -> impl Iterator<Item = Row> {
    let Interval { lower, upper } = row.range;
    [(1.0, upper), (-1.0, -lower)].into_iter().filter(|end| end.1.is_finite()).map(
        move |(sign, end)| {
            let terms: Vec<_> =
                row.terms.iter().map(|&(variable, a)| (variable, sign * a)).collect();
            at_most(&terms, end - margin)
        },
    )
}

/// What Z3 knows.
struct Theory {
    solver: Solver,
    /// The variables that some lemma reads.
    reals: Vec<Option<Real>>,
    /// Whether each gate is active, for those that some lemma reads.
    phases: Vec<Option<Bool>>,
}

impl Theory {
    fn new(circuit: &Circuit, search: &Search) -> Self {
        let (reals, phases) = (vec![None; circuit.is_free.len()], vec![None; circuit.gates.len()]);
        Self { solver: Solver::new(search), reals, phases }
    }

    /// A point that no lemma excludes.
    fn propose(&self, circuit: &Circuit) -> Result<Option<Point>, Failure> {
        let Some(model) = self.solver.check()? else {
            return Ok(None);
        };
        let mut values = (self.reals.iter())
            .map(|real| real.as_ref().map_or(Ok(0.5), |real| real_value(&model, real, 20)))
            .collect::<Result<Vec<_>, _>>()?;
        let chosen: Vec<_> = (self.phases.iter())
            .map(|phase| model.eval(phase.as_ref()?, false)?.as_bool())
            .collect();
        let phases = circuit.evaluate(&mut values, &chosen);
        Ok(Some(Point { values, phases }))
    }

    fn add(&mut self, Lemma { conditions, terms, bound }: &Lemma) {
        let whole = |value: f64| {
            Real::from_rational_str(&format!("{value:.0}"), "1").expect("digits are a numeral")
        };
        let mut products = vec![whole(0.0)];
        for &(variable, coefficient) in terms {
            let real = self.reals[variable].get_or_insert_with(|| {
                let real = Real::fresh_const("v");
                self.solver.assert(&(real.ge(whole(0.0)) & real.le(whole(1.0))));
                real
            });
            products.push(whole(coefficient) * &*real);
        }
        let mut clause = vec![Real::add(&products).le(whole(*bound))];
        for &(gate, active) in conditions {
            let phase = self.phases[gate].get_or_insert_with(|| Bool::fresh_const("a"));
            clause.push(if active { phase.not() } else { phase.clone() });
        }
        self.solver.assert(&Bool::or(&clause));
    }
}
