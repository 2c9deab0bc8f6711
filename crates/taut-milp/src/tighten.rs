//! Narrowing unstable neurons with linear programs.

use taut_core::Search;
use taut_encode::{Program, Row, Switch, System};

use crate::SLACK;
use crate::solver::{self, Aim, Failure};

/// What an optimum is moved outward by. The solver may stop short of it by its tolerance for each
/// column, so this is far more than the slack of a row.
const SAFETY: f64 = 1e-4;

/// Lowers the `caps` of the switches, first to last, to what the linear relaxation allows inside
/// `goal`. A neuron with a cap of zero is stable.
pub fn tighten(
    system: &System,
    goal: &[Vec<Row>],
    caps: &mut [f64],
    search: &Search,
) -> Result<(), Failure> {
    for Switch { parts: [positive, negative], row } in &system.switches {
        let weight = |part: usize| {
            system.rows[*row].terms.iter().find(|term| term.0 == part).map_or(0.0, |t| t.1.abs())
        };
        for (part, other) in [(*positive, *negative), (*negative, *positive)] {
            if weight(part) <= SAFETY || caps[other] == 0.0 {
                continue;
            }
            let mut program = Program::new(system, goal, caps, SLACK);
            program.columns.iter_mut().for_each(|column| column.binary = false);
            // The argument, or its negative. Where `part` is not zero, `other` is.
            let objective = [(part, weight(part)), (other, -weight(other))];
            let Some(best) = solver::maximise(&program, &objective, Aim::Best, search)? else {
                return Ok(());
            };
            let most = weight(part) * best[part] - weight(other) * best[other] + SAFETY;
            let cap = if most > 0.0 { (most / weight(part)).max(SAFETY) } else { 0.0 };
            caps[part] = caps[part].min(cap);
        }
    }
    Ok(())
}
