//! A property as VNN-LIB 1.0, in the forms that VNN-COMP's benchmarks use wherever it fits them.

use std::io::{self, BufWriter, Write};

use taut_core::{Atom, Formula, Number, Property, Variable};

use crate::witness::Decimal;

/// Writes `property` with all its constants exact.
pub fn write_property(property: &Property, out: impl Write) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    let inputs = (0..property.inputs).map(Variable::Input);
    for variable in inputs.chain((0..property.outputs).map(Variable::Output)) {
        writeln!(out, "(declare-const {} Real)", name(variable))?;
    }
    write_asserts(&mut out, &property.formula)?;
    out.flush()
}

fn write_asserts(out: &mut impl Write, formula: &Formula) -> io::Result<()> {
    match formula {
        Formula::And(parts) => parts.iter().try_for_each(|part| write_asserts(out, part)),
        _ => writeln!(out, "(assert {})", text(formula)),
    }
}

fn text(formula: &Formula) -> String {
    // Many readers want every option of a disjunction to be a conjunction.
    let option = |part: &Formula| match part {
        Formula::And(_) => text(part),
        _ => format!("(and {})", text(part)),
    };
    match formula {
        Formula::Atom(atom) => inequality(atom),
        Formula::And(parts) if parts.is_empty() => "(<= 0.0 1.0)".into(),
        Formula::Or(parts) if parts.is_empty() => "(<= 1.0 0.0)".into(),
        Formula::And(parts) => {
            format!("(and {})", Vec::from_iter(parts.iter().map(text)).join(" "))
        }
        Formula::Or(parts) => {
            format!("(or\n  {})", Vec::from_iter(parts.iter().map(option)).join("\n  "))
        }
    }
}

fn inequality(Atom { terms, bound, strict }: &Atom) -> String {
    let (below, above) = if *strict { ("<", ">") } else { ("<=", ">=") };
    let is = |number: &Number, value: f64| *number == Number::from(value);
    let term = |(variable, factor): &(Variable, Number)| match is(factor, 1.0) {
        true => name(*variable),
        false => format!("(* {} {})", numeral(factor), name(*variable)),
    };
    let left = match &terms[..] {
        [(variable, factor)] if is(factor, -1.0) => {
            return format!("({above} {} {})", name(*variable), numeral(&-bound));
        }
        [(first, a), (second, b)] if bound.is_zero() && *a == -b && (is(a, 1.0) || is(b, 1.0)) => {
            let relation = if is(a, 1.0) { below } else { above };
            return format!("({relation} {} {})", name(*first), name(*second));
        }
        [] => "0.0".into(),
        [only] => term(only),
        _ => format!("(+ {})", Vec::from_iter(terms.iter().map(term)).join(" ")),
    };
    format!("({below} {left} {})", numeral(bound))
}

fn name(variable: Variable) -> String {
    match variable {
        Variable::Input(index) => format!("X_{index}"),
        Variable::Output(index) => format!("Y_{index}"),
    }
}

/// A decimal if the number has one, and otherwise a quotient.
fn numeral(number: &Number) -> String {
    let shortest = Decimal(number.nearest() + 0.0).to_string();
    if shortest.parse().is_ok_and(|read: Number| read == *number) {
        return shortest;
    }
    // A denominator that divides a power of ten divides the one with as many zeros as it has bits.
    let ratio = number.rational();
    let places = ratio.denom().bits() as usize;
    let shifted = &ratio * Number::from(10.0).rational().pow(places as i32);
    if !shifted.is_integer() {
        return format!("(/ {}.0 {}.0)", ratio.numer(), ratio.denom());
    }
    let digits = format!("{:0>1$}", shifted.numer().magnitude().to_string(), places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    let sign = if *number < Number::from(0.0) { "-" } else { "" };
    format!("{sign}{whole}.{:0<1}", fraction.trim_end_matches('0'))
}
