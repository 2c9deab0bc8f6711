//! Consequences of a system that speak only of its free variables.
//!
//! A lemma is a sum of multiples of rows, of the hulls of neurons, and of assumed phases. Floats
//! choose the multiples so that the gates' variables cancel, but any choice is sound: the sum is
//! rounded outward, and whatever fails to cancel is replaced by its range.

use taut_encode::Row;

use crate::circuit::{Circuit, Gate, at_most};

/// A lemma assumes phases until it excludes the point by this share of the violation.
const DEPTH: f64 = 0.1;

/// The steps in which the slopes of the lower lines are tuned.
const SLOPE_STEPS: [f64; 7] = [0.5, 0.35, 0.25, 0.17, 0.12, 0.08, 0.05];

/// The binary places that a coefficient may get, fewest first.
const PLACES: [i32; 6] = [6, 9, 12, 18, 26, 40];

/// If each listed gate is in the phase beside it, `Σ coefficient * variable <= bound`.
pub struct Lemma {
    pub conditions: Vec<(usize, bool)>,
    /// Whole numbers, as is the bound.
    pub terms: Vec<(usize, f64)>,
    pub bound: f64,
}

/// A value for every variable and a phase for every gate, which satisfy the gates' rows.
pub struct Point {
    pub values: Vec<f64>,
    pub phases: Vec<bool>,
}

/// What stands in for a gate.
#[derive(Clone, Copy, PartialEq)]
enum Line {
    /// This share of the argument is put into the positive variable. Needs no assumption.
    Tangent(f64),
    /// The far side of the hull.
    Chord,
    /// The point's phase, assumed.
    Phase,
}

/// A line for each gate, and the multiple of its row that goes with it.
#[derive(Clone)]
struct Plan {
    lines: Vec<Line>,
    multiples: Vec<f64>,
    /// What remains of the coefficients, by variable.
    remainder: Vec<f64>,
    /// How far the resulting inequality is missed at the point.
    depth: f64,
}

/// A lemma with few conditions that excludes `point`, where `target` is too large. `None` if the
/// violation is lost in the rounding.
pub fn learn(circuit: &Circuit, target: &Row, point: &Point) -> Option<Lemma> {
    let wanted = DEPTH * (target.value(&point.values) - target.range.upper);
    let mut assumed = vec![false; circuit.gates.len()];
    loop {
        let plan = best_plan(circuit, target, point, &assumed);
        // What a chord gives away at the point. With no chord left, the plan is exact there.
        let loss = |index: usize| {
            let parts = [true, false].map(|active| circuit.gates[index].part(active));
            plan.remainder[parts[0]] * (point.values[parts[0]] + point.values[parts[1]] - 1.0)
        };
        let chords = (0..assumed.len()).filter(|&index| plan.lines[index] == Line::Chord);
        match chords.max_by(|&a, &b| loss(a).total_cmp(&loss(b))) {
            Some(worst) if plan.depth < wanted => assumed[worst] = true,
            _ => return derive(circuit, target, point, &plan),
        }
    }
}

/// The deepest plan that a few steps of ascent on the slopes find.
fn best_plan(circuit: &Circuit, target: &Row, point: &Point, assumed: &[bool]) -> Plan {
    let mut slopes: Vec<f64> = point.phases.iter().map(|&active| f64::from(active)).collect();
    let mut best = plan(circuit, target, point, assumed, &slopes);
    let (mut latest, mut values) = (best.clone(), point.values.clone());
    for step in SLOPE_STEPS {
        // The gradient in a slope has the sign of the argument, when all gates follow their lines.
        for (index, gate) in circuit.gates.iter().enumerate() {
            let argument = gate.argument(&values);
            let share = match (latest.lines[index], gate.negative) {
                (Line::Chord, Some((_, down))) => {
                    (argument + down) * gate.positive.1 / (gate.positive.1 - down)
                }
                (Line::Tangent(slope), _) => slope * argument,
                _ => f64::from(point.phases[index]) * argument,
            };
            gate.set(&mut values, argument, share);
            slopes[index] = (slopes[index] + step.copysign(argument)).clamp(0.0, 1.0);
        }
        latest = plan(circuit, target, point, assumed, &slopes);
        if latest.depth > best.depth {
            best = latest.clone();
        }
    }
    best
}

/// Substitutes the gates back into `target`, last to first.
fn plan(circuit: &Circuit, target: &Row, point: &Point, assumed: &[bool], slopes: &[f64]) -> Plan {
    let mut remainder = vec![0.0; point.values.len()];
    target.terms.iter().for_each(|&(variable, a)| remainder[variable] = a);
    let (mut lines, mut multiples) = (Vec::new(), Vec::new());
    let mut bound = target.range.upper;
    for (index, Gate { row, positive, negative }) in circuit.gates.iter().enumerate().rev() {
        // The multiples that cancel the positive variable, and the negative one.
        let on = -remainder[positive.0] / positive.1;
        let (line, multiple) = match negative.map(|(part, down)| (-remainder[part] / down, down)) {
            None => (Line::Tangent(1.0), on),
            Some((off, _)) if on >= off => {
                (Line::Tangent(slopes[index]), off + slopes[index] * (on - off))
            }
            Some((off, _)) if assumed[index] => {
                (Line::Phase, if point.phases[index] { on } else { off })
            }
            Some((off, down)) => (Line::Chord, off + (on - off) * positive.1 / (positive.1 - down)),
        };
        if multiple != 0.0 {
            row.terms.iter().for_each(|&(variable, a)| remainder[variable] += multiple * a);
        }
        bound += multiple * row.range.centre();
        if line == Line::Chord {
            bound -= remainder[positive.0];
        }
        lines.push(line);
        multiples.push(multiple);
    }
    lines.reverse();
    multiples.reverse();
    let free = (0..remainder.len()).filter(|&variable| circuit.is_free[variable]);
    let depth = free.map(|variable| remainder[variable] * point.values[variable]).sum::<f64>();
    Plan { lines, multiples, remainder, depth: depth - bound }
}

/// Carries `plan` out with outward rounding, to the shortest numbers that keep most of its depth.
fn derive(circuit: &Circuit, target: &Row, point: &Point, plan: &Plan) -> Option<Lemma> {
    let (mut conditions, mut facts) = (Vec::new(), Vec::new());
    for (index, gate) in circuit.gates.iter().enumerate() {
        let active = point.phases[index];
        let (used, unused) = (gate.part(active), gate.part(!active));
        let fact = match plan.lines[index] {
            Line::Tangent(_) => continue,
            Line::Chord => at_most(&[(used, 1.0), (unused, 1.0)], 1.0),
            Line::Phase => {
                conditions.push((index, active));
                at_most(&[(unused, 1.0)], 0.0)
            }
        };
        facts.push(((-plan.remainder[unused]).max(0.0), fact));
    }
    let rows = plan.multiples.iter().copied().zip(circuit.gates.iter().map(|gate| gate.row));
    let facts = facts.iter().map(|(factor, fact)| (*factor, fact));
    let sum = Row::combination(rows.chain(facts).chain([(1.0, target)]))?;
    let free =
        sum.rounded(|variable, a| if circuit.is_free[variable] { a } else { 0.0 }).rescaled();

    let depth = |row: &Row| row.value(&point.values) - row.range.upper;
    // The scales are powers of two, so these products are exact.
    PLACES.into_iter().map(|places| 2f64.powi(places)).find_map(|scale| {
        let mut short = free.rounded(|_, a| (a * scale).round() / scale);
        let bound = (short.range.upper * scale).ceil();
        short.range.upper = bound / scale;
        let terms = short.terms.iter().map(|&(variable, a)| (variable, a * scale)).collect();
        let is_deep = depth(&short) > 0.8 * depth(&free) && depth(&short) > 1.0 / scale;
        is_deep.then(|| Lemma { conditions: conditions.clone(), terms, bound })
    })
}
