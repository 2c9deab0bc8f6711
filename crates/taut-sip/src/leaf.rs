//! Deciding a domain by linear programming, where gradient steps would only come close.
//!
//! The program minimises the largest excess over the relaxation of the domain. Its point is a
//! candidate, and its multipliers refute the domain only if a sweep confirms their bound.

use std::sync::Arc;

use taut_bounds::relaxation::Shape;
use taut_bounds::{Goal, Image, Neuron, Split, System};
use taut_certificate::Page;
use taut_core::{Answer, Matrix};

use crate::branch::halves;
use crate::evidence;
use crate::problem::{Problem, pass_cost};
use crate::program::{LOOSENESS, Program};
use crate::simplex::Status;

const TOO_CLOSE: &str = "the property holds or fails by less than the rounding error";
const EXACT_ONLY: &str = "violated in exact arithmetic only";
const STALLED: &str = "a linear program could not be solved accurately";

/// What the linear program found out about a domain.
pub(crate) enum Leaf {
    Refuted,
    /// Splitting this neuron of the system would tighten the program most.
    Open(usize),
    /// No split can help, for this reason.
    Undecided(&'static str),
}

/// Decides a domain by linear programs alone, splitting as many neurons as that takes.
pub(crate) fn exhaust(
    problem: &Problem,
    system: &System,
    goal: &Goal,
    (page, splits): (Page, &[Split]),
    spent: &mut u64,
) -> Result<Leaf, Answer> {
    let own = page.fresh();
    let (mut open, mut outcome) = (vec![(own, splits.to_vec())], Leaf::Refuted);
    while let Some((page, splits)) = open.pop() {
        match decide(problem, system, goal, (page, &splits), spent)? {
            Leaf::Refuted => {}
            Leaf::Open(neuron) => {
                let whole = Split { neuron, range: system.neurons()[neuron].range, beta: 0.0 };
                let (own, others): (Vec<Split>, Vec<_>) =
                    splits.iter().partition(|split| split.neuron == neuron);
                let halves = halves(system, own.first().copied().unwrap_or(whole));
                let pages = page.split(system.neurons()[neuron].name, halves[0].range.upper);
                open.extend(
                    pages.into_iter().zip(halves.map(|half| [&others[..], &[half]].concat())),
                );
            }
            undecided @ Leaf::Undecided(_) => outcome = undecided,
        }
    }
    page.delegate([problem.trail.goal(goal.disjunct)], own);
    Ok(outcome)
}

/// Solves the linear program of `goal` on the runs of `system` that obey `splits`.
pub(crate) fn decide(
    problem: &Problem,
    system: &System,
    goal: &Goal,
    (page, splits): (Page, &[Split]),
    spent: &mut u64,
) -> Result<Leaf, Answer> {
    let Flat { system: flat, origins, ends } = flatten(system, goal, splits);
    if !flat.is_finite() {
        return Ok(Leaf::Undecided(crate::problem::OVERFLOW));
    }
    let mut program = Program::new(&flat, goal.rows.len());
    let (status, refuted) = program.solve(problem.search.deadline);
    *spent += 10 * pass_cost(system) + 4 * pass_cost(&flat) + program.work();
    if let Some(dual) = refuted {
        page.write(|| {
            let plane =
                evidence::unflattened((system, splits), goal, (&flat, &origins, &ends), &dual);
            problem.trail.step(goal, vec![plane])
        });
        return Ok(Leaf::Refuted);
    }
    if problem.search.deadline.expired() {
        return Err(Answer::Stopped);
    }
    let point = program.point();
    if status == Status::Optimal {
        problem.offer(flat.input(point.iter().copied()))?;
    }
    let slack = |(index, neuron): (usize, &Neuron)| {
        neuron.kind.cut(neuron.range)?;
        let (layer, row) = flat.row_of(index);
        let z = layer.rows.row(row).dot(&point[layer.rows.columns()]) + layer.rows.bias()[row];
        let slack = (point[neuron.variable] - neuron.kind.apply(z)).abs();
        Some((slack / flat.magnitudes()[neuron.variable], origins[index]))
    };
    let loosest =
        flat.neurons().iter().enumerate().filter_map(slack).max_by(|a, b| a.0.total_cmp(&b.0));
    let is_close = status != Status::Stalled && program.optimum() > -100.0 * LOOSENESS;
    Ok(match loosest {
        // An exact run that just touches the unsafe set is in some part of every split.
        Some((slack, _)) if is_close && slack < 100.0 * LOOSENESS => Leaf::Undecided(TOO_CLOSE),
        Some((_, neuron)) => Leaf::Open(neuron),
        None if is_close => Leaf::Undecided(TOO_CLOSE),
        None if status == Status::Stalled => Leaf::Undecided(STALLED),
        None => Leaf::Undecided(EXACT_ONLY),
    })
}

/// A domain with all stable neurons folded.
struct Flat {
    /// Its outputs are the goal's, then one for each end that a split has moved: all are at most
    /// zero on an unsafe run in the domain.
    system: System,
    /// The old position of each neuron that is left.
    origins: Vec<usize>,
    /// For each such end, the neuron and the sign of its argument in that output.
    ends: Vec<(usize, f64)>,
}

fn flatten(system: &System, goal: &Goal, splits: &[Split]) -> Flat {
    let mut image = Image::from(system.outputs().clone());
    let mut rows: Vec<(usize, f64, f64)> = goal.rows.clone().map(|row| (row, 1.0, 0.0)).collect();
    let (mut narrowed, mut ends) = (system.clone(), Vec::new());
    for split in splits {
        let ((layer, row), whole) =
            (system.row_of(split.neuron), system.neurons()[split.neuron].range);
        if split.range.lower > whole.lower {
            rows.push((image.count(), -1.0, split.range.lower));
            ends.push((split.neuron, -1.0));
        }
        if split.range.upper < whole.upper {
            rows.push((image.count(), 1.0, -split.range.upper));
            ends.push((split.neuron, 1.0));
        }
        image.append(&layer.rows.select(&[row]).into());
        narrowed.tighten(split.neuron, split.range);
    }
    let matrix =
        Arc::new(Matrix::from_rows(image.count(), rows.iter().map(|row| [(row.0, row.1)])));
    let bias: Vec<f64> = rows.iter().map(|row| row.2).collect();
    narrowed.set_outputs(image.apply(system, &matrix, 0, &bias, &vec![0.0; bias.len()]));
    let mut is_left = vec![false; system.sides().len()];
    let flat = narrowed.rebuild(system.sides(), |flat, _, layer, image| {
        let stays = |row| layer.stable(row).is_none() && layer.constant(row).is_none();
        is_left.extend((0..layer.kinds.len()).map(stays));
        flat.add_layer(&layer, |_| true, image);
        Some(())
    });
    let neurons = narrowed.neurons().iter().enumerate();
    let origins = neurons.filter(|(_, neuron)| is_left[neuron.variable]);
    let origins = origins.map(|(index, _)| index).collect();
    Flat { system: flat.expect("every layer was added"), origins, ends }
}
