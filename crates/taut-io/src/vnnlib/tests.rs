use std::fmt::Write;

use taut_core::{Atom, Cases, Variable};

use super::claim::DEPTH_LIMIT;
use super::expression::NESTING_LIMIT;
use super::*;

const DECLARATIONS: &str =
    "(declare-const X_0 Real)\n(declare-const X_1 Real)\n(declare-const Y_0 Real)\n";

fn asserting(condition: &str) -> Result<Property, PropertyError> {
    let text = format!("{DECLARATIONS}(assert {condition})\n");
    crate::seeds::keep("vnnlib", text.as_bytes());
    parse_property(&text)
}

fn holds(formula: &Formula, [a, b, y]: [f64; 3]) -> bool {
    formula.holds(&|atom| atom.holds(&[a, b], &[y]))
}

/// Compares `condition`, and its negation, with `meaning` on a grid that is rich in ties.
#[track_caller]
fn means(condition: &str, meaning: fn(f64, f64, f64) -> bool) {
    let plain = asserting(condition).unwrap().formula;
    let negated = asserting(&format!("(not {condition})")).unwrap().formula;
    for index in 0..125 {
        let point @ [a, b, y] = [1, 5, 25].map(|stride| f64::from(index / stride % 5 - 2));
        assert_eq!(holds(&plain, point), meaning(a, b, y), "at {point:?}");
        assert_ne!(holds(&negated, point), meaning(a, b, y), "negated, at {point:?}");
    }
}

#[track_caller]
fn refused(result: Result<Property, PropertyError>, line: usize, cause: &str) {
    let error = result.unwrap_err();
    assert!(error.line == line && error.message.contains(cause), "{error}");
}

fn nested(open: &str, core: &str, levels: usize) -> String {
    let unclosed = open.matches('(').count() - open.matches(')').count();
    format!("{}{core}{}", open.repeat(levels), ")".repeat(unclosed * levels))
}

#[test]
fn comparisons_keep_their_strictness_and_chain() {
    means("(<= X_0 1)", |a, _, _| a <= 1.0);
    means("(< -1 X_0)", |a, _, _| -1.0 < a);
    means("(>= Y_0 X_1)", |_, b, y| y >= b);
    means("(> X_0 X_1 Y_0)", |a, b, y| a > b && b > y);
    means("(<= -1 X_0 Y_0 1)", |a, _, y| -1.0 <= a && a <= y && y <= 1.0);
    means("(= X_0 X_1 Y_0)", |a, b, y| a == b && b == y);
    means("(distinct X_0 X_1 Y_0)", |a, b, y| a != b && b != y && a != y);
}

#[test]
fn connectives_nest_freely() {
    means("(or (and (< X_0 0) (or (> X_1 0) (= Y_0 1))) (or (> Y_0 1)))", |a, b, y| {
        (a < 0.0 && (b > 0.0 || y == 1.0)) || y > 1.0
    });
    means("(and (not (and (< X_0 0) (< X_1 0))) (and (< Y_0 0)))", |a, b, y| {
        !(a < 0.0 && b < 0.0) && y < 0.0
    });
    means("(=> (< X_0 0) (< X_1 0) (< Y_0 0))", |a, b, y| a >= 0.0 || b >= 0.0 || y < 0.0);
}

#[test]
fn constant_conditions_are_folded() {
    means("(or false (and true (< X_0 0) (<= 1 1)) (< 1 1))", |a, _, _| a < 0.0);
    means("(or (< X_0 0) (< 1e-400 2e-400))", |_, _, _| true);
    means("(and (< X_0 0) (< Y_0 Y_0))", |_, _, _| false);
    means("(= (+ 0.1 0.2) 0.3)", |_, _, _| true);
}

#[test]
fn linear_terms_follow_smt_lib() {
    means("(<= (- X_0 X_1 1) (- Y_0))", |a, b, y| a - b - 1.0 <= -y);
    means("(< (* 2 (+ X_0 1) (- 0.5)) (/ Y_0 4 0.5))", |a, _, y| -(a + 1.0) < y / 2.0);
    means("(>= (+ X_0 Y_0 X_0 (* 0 X_1)) (+ Y_0 X_1 X_0 X_0 X_0))", |a, b, _| 0.0 >= a + b);
}

#[test]
fn atoms_are_exact_and_name_each_variable_once() {
    let found = asserting("(< (+ (* 0.1 Y_0) X_1 (/ Y_0 5) X_0 0.7) (+ X_1 1))").unwrap();
    let tenths = || "0.3".parse().unwrap();
    let terms = vec![(Variable::Input(0), 1.0.into()), (Variable::Output(0), tenths())];
    let atom = Formula::Atom(Atom { terms, bound: tenths(), strict: true });
    assert_eq!(found, Property { inputs: 2, outputs: 1, formula: Formula::And(vec![atom]) });
}

#[test]
fn let_binds_in_parallel_and_only_within_its_body() {
    means("(let ((X_0 X_1) (X_1 X_0)) (< X_0 X_1))", |a, b, _| b < a);
    means("(let ((a X_0)) (< (let ((a (+ a 1))) a) (- a)))", |a, _, _| a + 1.0 < -a);
    means("(let ((.p (let ((s Y_0)) (< s 0))) (|a b| 1)) (and .p (< X_0 |a b|)))", |a, _, y| {
        y < 0.0 && a < 1.0
    });
    means("(and (let ((p (and (< X_0 0) (< X_1 0)))) (not p)) (< Y_0 0))", |a, b, y| {
        !(a < 0.0 && b < 0.0) && y < 0.0
    });
    refused(asserting("(and (let ((a 1)) (< a X_0)) (< a X_1))"), 4, "`a` is not declared");
}

#[test]
fn spelling_and_harmless_commands_do_not_matter() {
    let text = "\u{feff}; (assert false)\r(set-logic QF_LRA)(set-info :source |a ; (|)\r\n\
        (set-option :a (\"b \"\" )\" c))(DECLARE-CONST x_1 real)\t(declare-fun |X_0| () Real)\n\
        (declare-const y_0 REAL);\n\n(Assert(AND(<= x_0 +.5)(>= Y_0 -2.5E-1)))\
        (check-sat)(get-model)(exit); end";
    assert_eq!(parse_property(text), asserting("(and (<= X_0 0.5) (>= Y_0 (- 0.25)))"));
}

#[test]
fn a_file_may_have_any_bytes_in_comments_and_its_errors_name_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("limits.vnnlib");
    let text = [b"; caf\xe9\n", DECLARATIONS.as_bytes(), b"(assert (< X_0 1))"].concat();
    std::fs::write(&path, &text).unwrap();
    assert_eq!(read_property(&path).unwrap(), asserting("(< X_0 1)").unwrap());
    std::fs::write(&path, &text[..text.len() - 1]).unwrap();
    let message = read_property(&path).unwrap_err().to_string();
    assert!(message.contains("limits.vnnlib") && message.contains("line 5"), "{message}");
}

#[test]
fn bad_conditions_are_refused() {
    for (condition, cause) in [
        ("(< (* X_0 X_1) 1)", "not linear"),
        ("(< (/ 1 X_0) 1)", "not linear"),
        ("(< (/ X_0 (- 1 1)) 1)", "division by zero"),
        ("(< Y_0b 1)", "`Y_0b` is not declared"),
        ("(or true (< Y_1 1))", "`Y_1` is not declared"),
        ("(< X_0 1,5)", "`1,5` is not a decimal"),
        ("(< X_0 1e400)", "outside the range"),
        ("(< (* 1e200 1e200 X_0) 1)", "coefficient is outside"),
        ("(< (* 1e-400 X_0) 1)", "coefficient is outside"),
        ("(< X_0 (* 1e200 1e200))", "bound is outside"),
        ("(< (abs X_0) 1)", "unsupported operator `abs`"),
        ("(< X_0)", "at least two"),
        ("(not true true)", "exactly one"),
        ("(or (or) true)", "at least one"),
        ("(or true X_0)", "expected a condition"),
        ("X_0", "expected a condition"),
        ("(= true false)", "found a condition"),
        ("", "lacks a condition"),
        ("true true", "expected `)`"),
        ("((< X_0 1))", "expected an operator"),
        ("(let (a 1) true)", "has the form"),
        ("(let ((1 2)) true)", "has the form"),
        ("(let ((a 1) (a 2)) true)", "binds `a` twice"),
        ("(let ((a 1)))", "one expression"),
    ] {
        refused(asserting(condition), 4, cause);
    }
}

#[test]
fn bad_commands_are_refused() {
    for (command, cause) in [
        ("(declare-const x_1 Real)", "declared twice"),
        ("(declare-const X_99999999999 Real)", "`X_2` is not"),
        ("(declare-const Y_2 Real)", "`Y_1` is not"),
        ("(declare-const Z Real)", "neither an input"),
        ("(declare-const X_2 Int)", "must be `Real`"),
        ("(declare-fun X_2 (Real) Real)", "with arguments"),
        ("(push 1)", "unsupported command `push`"),
        ("(vnnlib-version <2.0>)", "VNN-LIB 2.0"),
        ("(check-sat) (assert false)", "follows `check-sat`"),
        ("(set-info :a \"b)", "closing `\"`"),
        (")", "closes nothing"),
        ("title\u{1b}", "found `title\\u{1b}`"),
    ] {
        for ending in ["\n", "\r\n", "\r"] {
            refused(parse_property(&(DECLARATIONS.replace('\n', ending) + command)), 4, cause);
        }
    }
    refused(parse_property("; nothing\n"), 1, "declares no variables");
}

#[test]
fn every_cut_inside_a_command_is_noticed() {
    let command = "(assert (let ((a 0.25))\n  (or (<= X_0 a) ; why\n (>= Y_0 1e-3))))";
    for end in 1..command.len() {
        refused(parse_property(&format!("{DECLARATIONS}{}", &command[..end])), 4, "truncated");
    }
}

#[test]
fn deep_nesting_needs_no_deep_stack() {
    let work = || {
        let alternating = |levels| nested("(or (< Y_0 0) (and (< Y_0 1) ", "(< Y_0 2)", levels);
        let deepest = asserting(&format!("(not {})", alternating(DEPTH_LIMIT / 2))).unwrap();
        assert_eq!(deepest.clone(), deepest);
        assert_eq!(Cases::new(&deepest).unwrap().count(), 1);
        refused(asserting(&alternating(DEPTH_LIMIT / 2 + 1)), 4, "alternate past the limit");

        let conjunction = asserting(&nested("(and (< X_0 1) ", "true", 20_000)).unwrap();
        assert!(matches!(conjunction.formula, Formula::And(parts) if parts.len() == 20_000));
        let sum = format!("(< {} 1)", nested("(+ X_0 ", "0", 20_000));
        assert_eq!(asserting(&sum), asserting("(< (* 20000 X_0) 1)"));
        refused(asserting(&nested("(not ", "true", NESTING_LIMIT + 1)), 4, "nest past the limit");
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn blow_up_is_refused() {
    let repeated = |start: &str, step: &str, end: &str| {
        let steps = nested(&format!("(let ((a {step})) "), end, 100);
        asserting(&format!("(let ((a {start})) {steps})"))
    };
    refused(repeated("(< X_0 1)", "(or a a)", "a"), 4, "expands past the limit");
    refused(repeated("1.1", "(* a a)", "(< X_0 a)"), 4, "grows past the limit");
    let doubled = format!("(< (* {} X_0) 1)", 1u128 << 100);
    assert_eq!(repeated("X_0", "(+ a a)", "(< a 1)"), asserting(&doubled));

    let mut many = String::new();
    (0..3_000).for_each(|number| write!(many, " {number}").unwrap());
    refused(asserting(&format!("(distinct{many})")), 4, "expands past the limit");
}

#[test]
fn long_fractions_count_by_their_length() {
    let tiny: String = (1..200).map(|digits| format!(" {digits}e-2000")).collect();
    refused(asserting(&format!("(distinct{tiny})")), 4, "expands past the limit");
    // Each negation would copy the fraction in all 2^17 inequalities.
    let copies = nested("(let ((a (or a a))) ", "(not a)", 17);
    let long = format!("(let ((a (< X_0 (+ 1 1e-2000)))) {copies})");
    refused(asserting(&long), 4, "expands past the limit");
    assert!(asserting(&long.replace("1e-2000", "1e-20")).is_ok());
}

#[test]
fn a_long_text_earns_no_terms_past_the_limit() {
    let mut budget = budget::Budget::new(1 << 30);
    assert_eq!(budget.spend(1 << 26), Ok(()));
    assert!(budget.spend(1).unwrap_err().ends_with("the limit of 67108864 terms"));
}
