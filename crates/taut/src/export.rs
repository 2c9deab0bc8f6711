//! A query as a file for another solver.

use std::io::Write;

use taut_bounds::{Propagation, Propagator};
use taut_core::{Case, Deadline, Graph, Interval, Property, Query};

use crate::error::{Error, cases_of};

/// A file format that other solvers read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportFormat {
    /// A mixed-integer program in the LP format. It has floats and no strict inequalities.
    Lp,
    /// An exact SMT-LIB 2 script in the logic `QF_LRA`.
    SmtLib,
}

/// Writes a problem that has a solution iff `graph` violates `property`. `X_i` names input `i`.
pub fn export(
    graph: &Graph,
    property: &Property,
    format: ExportFormat,
    out: impl Write,
) -> Result<(), Error> {
    let (graph, cases) = cases_of(graph, property)?;
    let graph = &*graph;
    let cases: Vec<Case> = (0..cases.count())
        .filter_map(|index| cases.get(index).transpose())
        .collect::<Result<_, _>>()?;
    // The file holds the network once, so one set of bounds has to serve all boxes.
    let hull = |a: Vec<Interval>, b| a.into_iter().zip(b).map(|(a, b)| a.hull(b)).collect();
    let sides = cases.iter().map(|case| case.region.hull().to_vec()).reduce(hull);
    let mut propagator = Propagator::new(Propagation::Symbolic, &Deadline::default());
    let bounds = &sides.map(|sides| propagator.bound_graph(graph, &sides).1).unwrap_or_default();
    let queries: Vec<_> = (cases.iter())
        .map(|Case { region, disjuncts }| Query { graph, region, disjuncts, bounds })
        .collect();
    Ok(match format {
        ExportFormat::Lp => taut_encode::write_lp(&queries, out),
        ExportFormat::SmtLib => taut_encode::write_smtlib(&queries, out),
    }?)
}
