//! The exact encoding, as SMT-LIB 2 text.

use std::io::{BufWriter, Write};

use taut_core::{Interval, Limit, Number, Query};

use crate::union::with_union;
use crate::walk::{Condition, Encoding, Result, walk};

const ZERO: &str = "0.0";

/// Writes a script in the logic `QF_LRA` that is satisfiable iff one of `queries` is.
///
/// The queries share one graph. `X_i` is input `i` and `Y_j` is output `j`. All numbers are exact.
pub fn write_smtlib(queries: &[Query], out: impl Write) -> Result<()> {
    let mut out = BufWriter::new(out);
    writeln!(out, "; Satisfiable iff the property is violated. X_i are inputs, Y_j outputs.")?;
    writeln!(out, "(set-option :produce-models true)\n(set-logic QF_LRA)")?;
    with_union(queries, |query| match query {
        Some(query) => write_assertions(query, &mut out),
        None => Ok(writeln!(out, "(assert false)")?),
    })?;
    writeln!(out, "(check-sat)")?;
    Ok(out.flush()?)
}

/// Writes the declarations and assertions of [`write_smtlib`], and no other commands.
pub fn write_assertions(query: &Query, out: impl Write) -> Result<()> {
    let mut script = Script { out, inputs: 0, names: 0 };
    let goal = walk(query, &mut script)?;
    for (index, output) in goal.outputs.iter().enumerate() {
        writeln!(script.out, "(define-fun Y_{index} () Real {output})")?;
    }
    let inequality =
        |each: &Condition<String>| format!("({} {} {ZERO})", below(each.strict), each.excess);
    let disjuncts = (goal.disjuncts.iter())
        .map(|conditions| apply("and", conditions.iter().map(inequality).collect(), "true"));
    Ok(writeln!(script.out, "(assert {})", apply("or", disjuncts.collect(), "false"))?)
}

struct Script<W> {
    out: W,
    inputs: usize,
    names: usize,
}

impl<W: Write> Script<W> {
    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn variable(&mut self, lower: f64, upper: f64) -> Result<String> {
        let (name, lower, upper) = (self.name(), numeral(&lower.into()), numeral(&upper.into()));
        writeln!(self.out, "(declare-const {name} Real)\n(assert (<= {lower} {name} {upper}))")?;
        Ok(name)
    }
}

impl<W: Write> Encoding for Script<W> {
    /// A name or a numeral.
    type Value = String;

    fn input(&mut self, [lower, upper]: &[Limit; 2], _: Interval) -> Result<String> {
        let name = format!("X_{}", self.inputs);
        self.inputs += 1;
        writeln!(self.out, "(declare-const {name} Real)")?;
        writeln!(self.out, "(assert ({} {} {name}))", below(lower.strict), numeral(&lower.value))?;
        writeln!(self.out, "(assert ({} {name} {}))", below(upper.strict), numeral(&upper.value))?;
        Ok(name)
    }

    fn sum<'a>(
        &mut self,
        terms: impl Iterator<Item = (Number, &'a String)>,
        constant: Number,
        radius: f64,
    ) -> Result<String> {
        let one = Number::from(1.0);
        let product = |(factor, value): (Number, &String)| {
            if factor == one { value.clone() } else { format!("(* {} {value})", numeral(&factor)) }
        };
        let mut parts: Vec<_> = terms.filter(|term| term.1 != ZERO).map(product).collect();
        if !constant.is_zero() {
            parts.push(numeral(&constant));
        }
        if radius > 0.0 {
            parts.push(self.variable(-radius, radius)?);
        }
        let sum = apply("+", parts, ZERO);
        if !sum.starts_with('(') {
            return Ok(sum);
        }
        let name = self.name();
        writeln!(self.out, "(define-fun {name} () Real {sum})")?;
        Ok(name)
    }

    fn require(&mut self, value: &String) -> Result<()> {
        Ok(writeln!(self.out, "(assert (<= {value} {ZERO}))")?)
    }

    fn confine(&mut self, value: &String, range: Interval) -> Result<String> {
        let relation = if range.lower >= 0.0 { ">=" } else { "<=" };
        writeln!(self.out, "(assert ({relation} {value} {ZERO}))")?;
        Ok(value.clone())
    }

    fn split(&mut self, value: &String, range: Interval) -> Result<[String; 2]> {
        let (above, below) = (Number::from(range.upper), Number::from(-range.lower));
        let [positive, negative] =
            [self.variable(0.0, range.upper)?, self.variable(0.0, -range.lower)?];
        writeln!(self.out, "(assert (= {value} (- {positive} {negative})))")?;
        writeln!(self.out, "(assert (or (<= {positive} {ZERO}) (<= {negative} {ZERO})))")?;
        // The convex hull is implied, but prunes before the solver has chosen a side.
        let [area, above, below] = [&(&above * &below), &above, &below].map(numeral);
        writeln!(
            self.out,
            "(assert (<= (+ (* {below} {positive}) (* {above} {negative})) {area}))"
        )?;
        Ok([positive, negative])
    }
}

fn below(strict: bool) -> &'static str {
    if strict { "<" } else { "<=" }
}

/// An associative operator applied to any number of operands; the standard wants at least two.
fn apply(operator: &str, mut operands: Vec<String>, neutral: &str) -> String {
    match operands.len() {
        0 | 1 => operands.pop().unwrap_or_else(|| neutral.to_owned()),
        _ => format!("({operator} {})", operands.join(" ")),
    }
}

fn numeral(number: &Number) -> String {
    let ratio = number.rational();
    let numerator = ratio.numer().magnitude();
    let is_negative = *number < Number::from(0.0);
    let signed = if is_negative { format!("(- {numerator}.0)") } else { format!("{numerator}.0") };
    if ratio.is_integer() { signed } else { format!("(/ {signed} {}.0)", ratio.denom()) }
}
