//! VNN-LIB 2.0 queries on two networks, with linked inputs, products and folded disjunctions.
//!
//! Each is written as text around a planted input, at which every assertion but one holds by
//! construction. That one is a threshold just below or above its value there.

use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive};
use rand::RngExt;
use taut::io::parse_specification;
use taut::{Head, Number, Problem};
use taut_testkit::{Shape, TestRng, exact_output, random_graph};

use crate::query::{Query, Subject, Truth};
use crate::setup::pick;

/// Two-way disjunctions that are too many to multiply out, over outputs and over inputs.
const FOLDED: usize = 11;
const FOLDED_BOXES: usize = 17;

/// A term of the query, and its exact value at the planted input.
type Term = (String, BigRational);

pub fn query(rng: &mut TestRng) -> Query {
    let inputs = rng.random_range(1..=2);
    let shape = Shape { inputs: inputs..=inputs, outputs: 2..=2, neurons: 5, ..Shape::SMALL };
    let mut models = [0, 1].map(|_| random_graph(rng.random(), &shape));
    if rng.random_bool(0.3) {
        models[1] = models[0].clone();
    }
    // Short binary fractions keep the linked inputs floats.
    let a = Vec::from_iter((0..inputs).map(|_| f64::from(rng.random_range(-64..=64)) / 64.0));
    let (factor, offset) = pick(rng, &[(1.0, 0.0), (-0.75, 0.25), (2.0, -0.5), (1.0, 0.125)]);
    let b = Vec::from_iter(a.iter().map(|a| factor * a + offset));
    let mut assertions = Vec::new();
    for at in 0..inputs {
        assertions.push(format!("(<= -1 A[{at}] 1)"));
        assertions.push(format!("(== B[{at}] (+ (* {factor} A[{at}]) {offset}))"));
    }

    let (p, q) = (exact_output(&models[0], &a), exact_output(&models[1], &b));
    let mut terms: Vec<Term> = vec![("A[0]".into(), Number::from(a[0]).rational())];
    terms.extend([0, 1].map(|at| (format!("P[{at}]"), p[at].clone())));
    if rng.random_bool(0.2) {
        // A head keeps the order of the logits, and nothing else is asked of it.
        models[1].set_head(Head::Softmax);
        assertions.push(format!("({} Q[0] Q[1])", if q[0] <= q[1] { "<=" } else { ">" }));
    } else {
        terms.push((
            "(- Q[0] (* 0.5 P[1]))".into(),
            &q[0] - &p[1] / BigRational::from_integer(2.into()),
        ));
        terms.extend(rng.random_bool(0.3).then(|| ("(* P[0] Q[1])".into(), &p[0] * &q[1])));
    }
    let (count, among) = match rng.random_range(0..10) {
        0 => (FOLDED_BOXES, &terms[..1]),
        1..5 => (FOLDED, &terms[1..]),
        _ => (2, &terms[..]),
    };
    for _ in 0..count {
        let mut options = [true, false].map(|holds| comparison(rng, among, holds));
        options.rotate_left(rng.random_range(0..2));
        assertions.push(format!("(or {})", options.join(" ")));
    }
    assertions.extend([0, 1].map(|_| comparison(rng, &terms, true)));
    let is_violated = rng.random_bool(0.7);
    assertions.push(comparison(rng, &terms, is_violated));

    let network = |name, input, output| {
        format!(
            "(declare-network {name} (declare-input {input} real [{inputs}]) \
             (declare-output {output} real [2]))"
        )
    };
    let question = format!("(assert (and {}))", assertions.join(" "));
    let text = [network("f", "A", "P"), network("g", "B", "Q"), question.clone()].concat();
    let specification = parse_specification(&text).expect("the text is a query");
    let problem = Problem::new(specification, models.into()).expect("the models fit");
    let truth = if is_violated { Truth::Violated } else { Truth::Open };
    Query {
        needs_floats: false,
        subject: Subject::Several(problem),
        truth,
        question,
        suspects: vec![[a, b].concat()],
    }
}

/// An inequality on one of `terms` that just `holds` at the planted input, or fails there.
fn comparison(rng: &mut TestRng, terms: &[Term], holds: bool) -> String {
    let (term, value) = &terms[rng.random_range(0..terms.len())];
    let nearest = value.to_f64().expect("a fraction is a number");
    let gap = pick(rng, if holds { &[0.0, 0.0, 1e-9, 1e-3] } else { &[0.0, 0.01, 0.3, 3.0] });
    let bound = Number::from(nearest + pick(rng, &[-gap, gap])).rational();
    let relation = match (value.cmp(&bound), holds) {
        (order, true) if order.is_eq() => pick(rng, &["<=", ">="]),
        (order, false) if order.is_eq() => pick(rng, &["<", ">"]),
        (order, _) if order.is_lt() == holds => pick(rng, &["<", "<="]),
        _ => pick(rng, &[">", ">="]),
    };
    let size = format!("(/ {} {})", bound.numer().abs(), bound.denom());
    format!(
        "({relation} {term} {})",
        if bound.is_negative() { format!("(- {size})") } else { size }
    )
}
