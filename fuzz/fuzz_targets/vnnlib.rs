//! Queries in VNN-LIB 1.0 and 2.0, up to their first case.
#![no_main]

use libfuzzer_sys::fuzz_target;
use taut_core::{Cases, Formula, Witness};
use taut_fuzz::{accepted, file};
use taut_io::read_specification;

/// A formula that multiplies out to more is within the limits, but too slow to expand every time.
const MOST_DISJUNCTS: f64 = 256.0;

fuzz_target!(|bytes: &[u8]| {
    let read = read_specification(&file("query.vnnlib", bytes), |_| ());
    let Some((specification, ())) = accepted(read) else { return };
    let property = &specification.property;
    let point =
        Witness { inputs: vec![0.5; property.inputs], outputs: vec![-2.0; property.outputs] };
    specification.holds_in_floats(&point);
    property.formula.holds(&|atom| atom.excess(&point.inputs, &point.outputs) <= 0.0);
    if disjuncts(&property.formula) <= MOST_DISJUNCTS
        && let Some(cases) = accepted(Cases::new(property))
        && cases.count() > 0
    {
        accepted(cases.get(0));
    }
});

fn disjuncts(formula: &Formula) -> f64 {
    match formula {
        Formula::Atom(_) => 1.0,
        Formula::And(parts) => parts.iter().map(disjuncts).product(),
        Formula::Or(parts) => parts.iter().map(disjuncts).sum::<f64>().max(1.0),
    }
}
