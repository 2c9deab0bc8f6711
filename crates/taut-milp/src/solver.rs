//! The call into the solver that is compiled in.

use good_lp::solvers::{SolutionStatus, WithTimeLimit};
use good_lp::{
    Expression, ProblemVariables, ResolutionError, Solution, SolverModel, WithMipGap, variable,
};
use taut_core::Search;
use taut_encode::{Constraint, Program, Relation};

/// The solver's name.
pub const NAME: &str = if cfg!(feature = "highs") { "HiGHS" } else { "microlp" };

/// How far the solver lets a constraint be missed.
pub const TOLERANCE: f64 = 1e-7;

/// Which solution to stop at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// Any. The objective only guides the search.
    First,
    /// One with about half of the best objective, or more.
    Good,
    /// The optimum.
    Best,
}

/// The solver gave up.
#[derive(Debug, thiserror::Error)]
#[error("{NAME} failed: {0}")]
pub struct Failure(ResolutionError);

/// A value for each column of `program`, or `None` if it is infeasible.
pub fn maximise(
    program: &Program,
    objective: &[(usize, f64)],
    aim: Aim,
    search: &Search,
) -> Result<Option<Vec<f64>>, Failure> {
    let mut variables = ProblemVariables::new();
    let columns: Vec<_> = (program.columns.iter())
        .map(|column| {
            let real = variable().min(column.range.lower).max(column.range.upper);
            variables.add(if column.binary { real.integer() } else { real })
        })
        .collect();
    let sum = |terms: &[(usize, f64)]| {
        let mut sum = Expression::with_capacity(terms.len());
        terms.iter().for_each(|&(column, coefficient)| sum.add_mul(coefficient, columns[column]));
        sum
    };
    let gap = match aim {
        Aim::First => f32::MAX,
        Aim::Good => 0.5,
        Aim::Best => 0.0,
    };
    let mut model = configure(variables.maximise(sum(objective)), aim, search)
        .with_mip_gap(gap)
        .expect("the gap is finite and not negative");
    if let Some(remaining) = search.deadline.remaining() {
        model = model.with_time_limit(remaining.as_secs_f64());
    }
    for Constraint { terms, relation, bound } in &program.constraints {
        model.add_constraint(match relation {
            Relation::AtMost => sum(terms).leq(*bound),
            Relation::Equal => sum(terms).eq(*bound),
        });
    }
    match model.solve() {
        Ok(solution)
            if aim == Aim::Best && !matches!(solution.status(), SolutionStatus::Optimal) =>
        {
            Err(Failure(ResolutionError::Other("it stopped before the optimum")))
        }
        Ok(solution) => Ok(Some(columns.iter().map(|&column| solution.value(column)).collect())),
        // Every column is bounded, so HiGHS's "unbounded or infeasible" rightly ends up here.
        Err(ResolutionError::Infeasible) => Ok(None),
        Err(error) => Err(Failure(error)),
    }
}

#[cfg(feature = "highs")]
fn configure(
    problem: good_lp::variable::UnsolvedProblem,
    aim: Aim,
    search: &Search,
) -> good_lp::solvers::highs::HighsProblem {
    // Sub-MIP heuristics, restarts and cuts below the root cost more on networks than they gain.
    const OFF: [&str; 6] = [
        "mip_heuristic_run_feasibility_jump",
        "mip_heuristic_run_rens",
        "mip_heuristic_run_rins",
        "mip_heuristic_run_root_reduced_cost",
        "mip_allow_restart",
        "mip_allow_cut_separation_at_nodes",
    ];
    let model = (problem.using(good_lp::highs))
        .set_threads(1)
        .set_option("random_seed", (search.seed % i32::MAX as u64) as i32)
        .set_option("mip_feasibility_tolerance", TOLERANCE)
        .set_option("primal_feasibility_tolerance", TOLERANCE)
        .set_option("mip_max_improving_sols", if aim == Aim::First { 1 } else { i32::MAX });
    OFF.into_iter().fold(model, |model, option| model.set_option(option, false))
}

#[cfg(not(feature = "highs"))]
fn configure(
    problem: good_lp::variable::UnsolvedProblem,
    _: Aim,
    _: &Search,
) -> good_lp::solvers::microlp::MicroLpProblem {
    problem.using(good_lp::microlp)
}
