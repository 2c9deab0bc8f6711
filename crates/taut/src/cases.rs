//! A whole property: its cases in parallel, and their reports as one.

use std::time::Duration;

use rayon::prelude::*;
use taut_certificate::{Page, Step};
use taut_core::{Backend, Graph, Property, Rigor, Variable, Verdict};

use crate::error::{Error, cases_of};
use crate::refine::verify_case;
use crate::{Options, Report};

/// While more cases are open than there are threads, each gets this long, then this many times
/// as long, and so on. A hard proof then cannot hide an easy counterexample in another case.
const FIRST_SLICE: Duration = Duration::from_secs(2);
const SLICE_GROWTH: u32 = 8;

/// Decides whether `graph` violates `property`.
pub fn verify(
    graph: &Graph,
    property: &Property,
    backend: &dyn Backend,
    options: &Options,
) -> Result<Report, Error> {
    verify_recording(graph, property, backend, options, Page::default())
}

/// The same. If `root` is kept, the backend is the native search and the evidence goes there.
pub(crate) fn verify_recording(
    graph: &Graph,
    property: &Property,
    backend: &dyn Backend,
    options: &Options,
    root: Page,
) -> Result<Report, Error> {
    let (graph, cases) = cases_of(graph, property)?;
    let outputs =
        property.formula.atoms().flat_map(|atom| &atom.terms).filter_map(|term| match term.0 {
            Variable::Output(index) => Some(index),
            Variable::Input(_) => None,
        });
    let (graph, cone) = (&*graph, graph.cone_of(outputs));
    let graphs = [graph, cone.as_ref().unwrap_or(graph)];
    let until_violated = options.deadline.child(None);
    let blank = Report::new(graph, backend, options);
    let mut total =
        Report { verdict: Verdict::Unsat(Rigor::Exact), abstract_neurons: 0, ..blank.clone() };
    let (mut open, mut slice) = (Vec::from_iter(0..cases.count()), FIRST_SLICE);
    while !open.is_empty() {
        let threads = rayon::current_num_threads();
        let limit = (open.len() > threads).then_some(slice);
        let decide = |&index: &usize| -> Result<Option<Report>, Error> {
            if until_violated.expired() {
                return Ok(Some(Report { abstract_neurons: 0, ..blank.clone() }));
            }
            let Some(case) = cases.get(index)? else { return Ok(None) };
            let (deadline, page) = (until_violated.slice(limit, threads), root.fresh());
            let report = verify_case(graphs, &case, backend, options, &deadline, page);
            match report.verdict {
                Verdict::Sat(_) => until_violated.cancel(),
                Verdict::Unsat(_) => {
                    root.write(|| Step::Case { index: index as u32, node: page.node })
                }
                Verdict::Unknown(_) | Verdict::TimedOut => {}
            }
            Ok(Some(report))
        };
        let reports: Vec<_> = open.par_iter().map(decide).collect::<Result<_, _>>()?;
        for (index, report) in std::mem::take(&mut open).into_iter().zip(reports) {
            match report {
                Some(Report { verdict: Verdict::TimedOut, .. }) if !until_violated.expired() => {
                    open.push(index)
                }
                Some(report) => total.absorb(report),
                None => {}
            }
        }
        slice = slice.saturating_mul(SLICE_GROWTH);
    }
    total.backend = options.counts.stand_in().map_or(total.backend, str::to_owned);
    Ok(total)
}
