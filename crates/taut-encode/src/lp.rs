//! The LP file format, which mixed-integer solvers read.

use std::io::{self, BufWriter, Write};

use taut_core::{Interval, Query};

use crate::union::with_union;
use crate::{Constraint, EncodeError, Program, Relation, System};

/// Some readers refuse lines of more than 255 characters.
const TERMS_PER_LINE: usize = 5;

/// Writes a mixed-integer program that is feasible iff one of `queries` is satisfiable.
///
/// The queries share one graph. The column `X_i` is input `i`. The format has only floats and
/// closed inequalities, so it cannot tell a property that holds with no margin from a violated one.
pub fn write_lp(queries: &[Query], out: impl Write) -> Result<(), EncodeError> {
    let system =
        with_union(queries, |query| query.map(System::new)).transpose()?.unwrap_or_default();
    let mut program = Program::new(&system, &system.disjuncts, &vec![1.0; system.variables], 0.0);
    system.guards.iter().for_each(|guard| program.demand(guard, 0.0));
    // The format has no empty sums.
    let zero = program.column(Interval::point(0.0));
    Ok(write_program(&program, &system.sides, zero, &mut BufWriter::new(out))?)
}

fn write_program(
    program: &Program,
    sides: &[Interval],
    zero: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    writeln!(out, "\\ Feasible iff the property is violated. X_i is input i of the network.")?;
    writeln!(out, "Minimize\n obj: v{zero}\nSubject To")?;
    for (index, side) in sides.iter().enumerate() {
        writeln!(out, " x{index}: X_{index} - {:e} v{index} = {:e}", side.width(), side.lower)?;
    }
    for (index, Constraint { terms, relation, bound }) in program.constraints.iter().enumerate() {
        write!(out, " c{index}:")?;
        if terms.is_empty() {
            write!(out, " v{zero}")?;
        }
        for (position, (column, coefficient)) in terms.iter().enumerate() {
            let gap = if position > 0 && position % TERMS_PER_LINE == 0 { "\n  " } else { " " };
            let sign = if *coefficient < 0.0 { '-' } else { '+' };
            write!(out, "{gap}{sign} {:e} v{column}", coefficient.abs())?;
        }
        let relation = match relation {
            Relation::AtMost => "<=",
            Relation::Equal => "=",
        };
        writeln!(out, " {relation} {bound:e}")?;
    }
    writeln!(out, "Bounds")?;
    (0..sides.len()).try_for_each(|index| writeln!(out, " X_{index} free"))?;
    let columns = || program.columns.iter().enumerate();
    for (index, column) in columns().filter(|(_, column)| !column.binary) {
        writeln!(out, " {:e} <= v{index} <= {:e}", column.range.lower, column.range.upper)?;
    }
    writeln!(out, "Binaries")?;
    for (index, _) in columns().filter(|(_, column)| column.binary) {
        writeln!(out, " v{index}")?;
    }
    writeln!(out, "End")?;
    out.flush()
}
