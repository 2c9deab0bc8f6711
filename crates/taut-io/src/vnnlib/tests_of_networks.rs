//! What VNN-LIB 2.0 adds.

use taut_core::Variable;

use super::*;

const HEADER: &str = "(vnnlib-version <2.0>)
    (declare-network f (declare-input A real [2,3]) (declare-hidden H real [2] \"h\")
        (declare-output B real []))
    (declare-network g (equal-to f) (declare-input C real [2,3]) (declare-output D real []))\n";

fn asserting(condition: &str) -> Result<Specification, PropertyError> {
    let text = format!("{HEADER}(assert {condition})");
    crate::seeds::keep("vnnlib", text.as_bytes());
    parse_specification(&text)
}

#[test]
fn tensors_are_laid_end_to_end_in_row_major_order() {
    let found = asserting("(and (<= A[1,0] 1.0) (== C[0,2] H[1]) (!= B (- D 0.5)))").unwrap();
    let declare =
        |name, count| (0..count).map(move |at| format!("(declare-const {name}_{at} Real)"));
    let flat = declare('X', 12).chain(declare('Y', 4)).collect::<String>()
        + "(assert (and (<= X_3 1) (= X_8 Y_1) (distinct Y_2 (- Y_3 0.5))))";
    assert_eq!(found.property, parse_property(&flat).unwrap());
    assert_eq!(found.networks[1].equal_to, Some(0));
    assert_eq!(found.networks[1].tensors[0].element_name(5), "C[1,2]");
}

#[test]
fn spacing_and_letter_case_do_not_matter() {
    let text = format!("{HEADER}(assert (< A[1,2] B))");
    let loose = (text.replace("<2.0>", "< 2.0 >").replace(" real [", " Real[").replace(',', " , "))
        .replace("A[", "A [ ")
        .replace("declare", "DECLARE")
        .replace('\n', "; remark\r\n");
    assert_eq!(parse_specification(&format!("\u{feff}{loose}")), parse_specification(&text));
}

#[test]
fn a_product_is_one_further_output_however_it_is_written() {
    let found = asserting("(< (+ (* B D) (* D B) (* B D (- B B)) (* B D B)) 1.0)").unwrap();
    let [b, d, bd] = [2, 3, 4]
        .map(|at| Form { terms: vec![(Variable::Output(at), 1.0.into())], constant: 0.0.into() });
    assert_eq!(found.products, [[b.clone(), d], [b, bd]]);
    let terms = [(Variable::Output(4), 2.0.into()), (Variable::Output(5), 1.0.into())];
    assert_eq!(found.property.formula.atoms().next().unwrap().terms, terms);
    assert_eq!(found.property.outputs, 6);
}

#[test]
fn a_float_query_rounds_its_constants_and_every_operation() {
    let holds = |kind: &str, condition: &str, x: f32| {
        let text = format!(
            "(declare-network f (declare-input X {kind} []) (declare-output Y {kind} []))
             (assert {condition})"
        );
        let point = Witness { inputs: vec![x.into()], outputs: vec![1.0] };
        parse_specification(&text).unwrap().holds_in_floats(&point)
    };
    assert_eq!(holds("float32", "(== X 0.1)", 0.1), Some(true));
    assert_eq!(holds("float64", "(== X 0.1)", 0.1), Some(false));
    assert_eq!(holds("real", "(== X 0.1)", 0.1), None);
    assert_eq!(holds("float32", "(> (- (+ X Y) Y) 0.0)", 1e-9), Some(false));
    assert_eq!(holds("float32", "(> (+ (- Y Y) X) 0.0)", 1e-9), Some(true));
    assert_eq!(holds("float32", "(> (* X X) 0.0)", 1e30), Some(false));
}

#[test]
fn mistakes_are_refused_with_their_line() {
    let text = format!("{HEADER}(assert (<= A[1,2] 1.0))");
    for (right, wrong, line, cause) in [
        ("<2.0>", "<3.0>", 1, "must be `<2.0>`"),
        ("A real", "A int32", 2, "not `int32`"),
        ("A real [2,3]", "A real [2,0]", 2, "positive sizes"),
        ("A real [2,3]", "A real [99999,99999]", 2, "limit"),
        ("H real", "A real", 2, "declared twice"),
        ("H real", "../H real", 2, "is no name"),
        ("B real", "B float32", 3, "mixed"),
        ("(declare-output B real [])", "", 2, "one output"),
        ("(declare-output B", "(declare-input B", 3, "out of place"),
        ("equal-to f", "equal-to g", 4, "not an earlier network"),
        ("C real [2,3]", "C real [3,2]", 4, "the shapes in `f`"),
        ("A[1,2]", "A[2,2]", 5, "has the shape [2, 3]"),
        ("A[1,2]", "A[1]", 5, "has the shape"),
        ("A[1,2]", "A[1,2,0]", 5, "has the shape"),
        ("A[1,2]", "A", 5, "has the shape"),
        ("A[1,2]", "A[-1,2]", 5, "whole numbers"),
        ("A[1,2]", "A[1 2]", 5, "whole numbers"),
        ("A[1,2]", "X_0", 5, "not declared"),
        ("(assert", "(declare-const X_0 Real) (assert", 5, "belongs to VNN-LIB 1.0"),
    ] {
        let error = parse_specification(&text.replace(right, wrong)).unwrap_err();
        assert!(error.line == line && error.message.contains(cause), "{wrong}: {error}");
    }
    for end in (1..text.len()).filter(|&end| !text[..end].trim_end().ends_with("]))")) {
        assert!(parse_specification(&text[..end]).is_err(), "{}", &text[..end]);
    }
}

#[test]
fn shapes_that_no_model_may_have_are_refused() {
    let many_axes = format!("[{}1]", "1,".repeat(32));
    for (shape, cause) in [("[8192,8192]", "33554432 elements"), (&many_axes, "32 axes")] {
        let error = parse_specification(&HEADER.replace("[2,3]", shape)).unwrap_err();
        assert!(error.message.ends_with(cause), "{error}");
    }
}
