use std::time::Duration;

use taut_core::{Activation, Graph, Precision, Witness};
use taut_io::parse_specification;

use super::text::{Piece, Text};
use super::{SplitError, split};
use crate::Problem;

const DECLARED: &str = "(declare-const X_0 Real) (declare-const X_1 Real)
    (declare-const Y_0 Real) (declare-const Y_1 Real)";

/// Queries with the names of their two inputs.
fn queries() -> [(String, [&'static str; 2]); 4] {
    let square = format!("{DECLARED} (assert (<= -1 X_0 1)) (assert (<= -1 X_1 1))");
    let flat = ["X_0", "X_1"];
    [
        (format!("{square} (assert (>= Y_0 0.1)) ; (assert (or"), flat),
        (
            format!(
                "\u{feff}(set-info :source |(assert (or a b))|) {square}\r\n\
                 (assert (not (or (> Y_0 0.9) (> Y_1 0.9) (> X_1 0.8) (< X_1 -0.8) (< X_0 -0.9))))\r\
                 (ASSERT (OR ; (>= Y_0 0)\r(AND ; )\n (>= Y_0 0.5)) (>= Y_1 0.7) false\
                 (and (<= Y_0 0) (<= Y_1 0))))(check-sat)(exit)"
            ),
            flat,
        ),
        (
            format!(
                "{square} (assert (or (>= Y_0 0.25) (>= Y_1 0.5) (<= Y_1 0))) (assert (or \
                 (and (<= X_0 0) (<= X_1 0)) (and (>= X_0 0.5)) (< 0.25 X_1 0.75)))"
            ),
            flat,
        ),
        (
            "(vnnlib-version <2.0>)
             (declare-network f (declare-input U float32 [1, 2]) (declare-output V float32 [1,2]))
             (assert (and (>= U[0,0] -1.0) (<= U[0,0] 1.0) (>= U[0,1] -1.0) (<= U[0,1] 1.0)
               (or (> (* V[0,0] V[0, 1]) 0.1) (== V[0,0] 0.25) (> V[0,1] (+ V[0,0] 0.7)))))"
                .into(),
            ["U[0,0]", "U[0,1]"],
        ),
    ]
}

/// Which points of a grid, with the cuts' own values among them, violate `text` on y = relu(x).
fn violations(text: &str) -> Vec<bool> {
    let specification = parse_specification(text).unwrap();
    let steps = || (-9..=9).map(|step| f64::from(step) / 8.0);
    let violates = |inputs: [f64; 2]| {
        let point = Witness { inputs: inputs.into(), outputs: inputs.map(|it| it.max(0.0)).into() };
        specification.holds_in_floats(&point).unwrap_or_else(|| {
            specification.property.formula.holds(&|atom| atom.holds(&point.inputs, &point.outputs))
        })
    };
    steps().flat_map(|a| steps().map(move |b| [a, b])).map(violates).collect()
}

fn union(texts: impl Iterator<Item = String>) -> Vec<bool> {
    let either = |a: Vec<bool>, b: Vec<bool>| a.iter().zip(b).map(|(a, b)| a | b).collect();
    texts.map(|text| violations(&text)).reduce(either).unwrap()
}

fn problem(text: &str) -> Problem {
    let mut graph = Graph::new(2, Precision::Single);
    graph.push_activation(Graph::INPUT, Activation::RELU);
    Problem::new(parse_specification(text).unwrap(), vec![graph]).unwrap()
}

#[test]
fn however_pieces_are_grouped_their_union_is_the_query() {
    for (query, [first, second]) in queries() {
        let expected = violations(&query);
        assert!(expected.contains(&true) && expected.contains(&false));
        let text = Text::new(&query, |word| word.starts_with(['X', 'U']));
        let [left, right] = text.whole().bisected(first, -0.25);
        let mut pieces = Vec::from(left.bisected(second, 0.0));
        match right.options.len() {
            0 => pieces.push(right),
            _ => pieces.extend(right.halved().iter().flat_map(|it| it.bisected(second, 0.625))),
        }
        let alone = |piece: &Piece| text.of(std::slice::from_ref(piece));
        assert_ne!(violations(&alone(&pieces[0])), expected);
        for size in 1..=pieces.len() {
            assert_eq!(union(pieces.chunks(size).map(|it| text.of(it))), expected, "{query}");
            for group in pieces.chunks(size) {
                assert_eq!(violations(&text.of(group)), union(group.iter().map(alone)), "{query}");
            }
        }
    }
}

#[test]
fn the_parts_of_a_split_cover_the_query() {
    for (query, _) in queries() {
        for most in [1, 3, 8] {
            let parts = split(&problem(&query), &query, most, Duration::ZERO).unwrap();
            assert!(parts.len() <= most);
            assert!((parts.iter().map(|part| part.share).sum::<f64>() - 1.0).abs() < 1e-9);
            assert_eq!(union(parts.into_iter().map(|part| part.text)), violations(&query));
        }
    }
}

#[test]
fn a_cut_is_written_exactly_and_without_an_exponent() {
    let whole = Piece { options: 0..0, bounds: Vec::new() };
    for (at, digits) in [(-100.0, "-100.0"), (0.1, "0.100000001490116119384765625")] {
        assert_eq!(whole.bisected("x", at)[1].bounds, [format!("(>= x {digits})")]);
    }
}

#[test]
fn another_querys_text_is_refused() {
    let [(first, _), (second, _), ..] = queries();
    let result = split(&problem(&first), &second, 2, Duration::ZERO);
    assert!(matches!(result, Err(SplitError::OtherText)));
}
