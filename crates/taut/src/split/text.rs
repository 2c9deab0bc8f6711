//! The text of a query, and of its parts.
//!
//! A part is the query's own text with two changes: one `or` keeps only some of its options, and
//! bounds on inputs are added. No constant is read and written again, so this is exact in either
//! version of VNN-LIB and for any type. The `or` lies under `assert` and `and` alone, so
//! `A ∧ (B ∨ C)` is `(A ∧ B) ∨ (A ∧ C)`; and every value meets `x <= c` or `x >= c`. Hence the two
//! halves of a [`Piece`] hold just the violations that it does.

use std::ops::Range;

/// Some options of the query's choice, within some bounds.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub options: Range<usize>,
    /// Each as text, such as `(<= X_0 0.5)`.
    pub bounds: Vec<String>,
}

impl Piece {
    /// Each half of the options.
    pub fn halved(&self) -> [Self; 2] {
        let Range { start, end } = self.options;
        let middle = start.midpoint(end);
        [start..middle, middle..end].map(|options| Self { options, ..self.clone() })
    }

    /// How often `input` has been cut.
    pub fn cuts_of(&self, input: &str) -> usize {
        self.bounds.iter().filter(|bound| bound.split(' ').nth(1) == Some(input)).count()
    }

    /// Each side of `input = at`.
    pub fn bisected(&self, input: &str, at: f32) -> [Self; 2] {
        // No float32 has more places, and both versions want a point and no exponent.
        let digits = format!("{at:.149}");
        let digits = digits.trim_end_matches('0');
        let zero = if digits.ends_with('.') { "0" } else { "" };
        ["<=", ">="].map(|relation| {
            let mut half = self.clone();
            half.bounds.push(format!("({relation} {input} {digits}{zero})"));
            half
        })
    }
}

/// A query that has been read without error, and the places where it may be changed.
pub(super) struct Text<'a> {
    text: &'a str,
    /// Where assertions may be added: the end, or else `check-sat` or `exit`.
    end: usize,
    choice: Choice,
}

/// The `or` whose options are shared out. Empty if the query has none.
#[derive(Default)]
struct Choice {
    span: Range<usize>,
    options: Vec<Range<usize>>,
    has_boxes: bool,
}

impl<'a> Text<'a> {
    /// Chooses the longest `or` of those that speak of inputs, or failing that of all.
    pub fn new(text: &'a str, is_input: impl Fn(&str) -> bool) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let mut this = Self { text, end: text.len(), choice: Choice::default() };
        let mut tokens = tokens(text).peekable();
        // What is open here is `assert` and `and`; any other list is passed over whole.
        while let Some(token) = tokens.next() {
            let Some(head) = tokens.peek().filter(|_| &text[token.clone()] == "(") else {
                continue;
            };
            let head = text[head.clone()].to_ascii_lowercase();
            if head == "assert" || head == "and" {
                continue;
            } else if head == "check-sat" || head == "exit" {
                this.end = token.start;
                break;
            }
            let (terms, end) = rest_of_list(text, &mut tokens);
            if head == "or" && terms.len() > 2 {
                let span = token.start..end;
                let inside = &text[span.clone()];
                let has_boxes = self::tokens(inside).any(|word| is_input(&inside[word]));
                let choice = Choice { span, options: terms[1..].to_vec(), has_boxes };
                let rank = |choice: &Choice| (choice.has_boxes, choice.options.len());
                this.choice = std::cmp::max_by_key(choice, this.choice, rank);
            }
        }
        this
    }

    pub fn whole(&self) -> Piece {
        Piece { options: 0..self.choice.options.len(), bounds: Vec::new() }
    }

    /// Whether the options speak of inputs, and so are mostly searched apart anyway.
    pub fn has_boxes(&self) -> bool {
        self.choice.has_boxes
    }

    /// The query that is violated just where one of `pieces` is. There is at least one.
    pub fn of(&self, pieces: &[Piece]) -> String {
        let option = |index: usize| &self.text[self.choice.options[index].clone()];
        let first = &pieces[0];
        let (options, assertions): (Vec<String>, Vec<String>) = if pieces.len() == 1 {
            (first.options.clone().map(|it| option(it).into()).collect(), first.bounds.clone())
        } else if pieces.iter().all(|piece| piece.options == first.options) {
            let boxes = pieces.iter().map(|piece| joined("and", " ", &piece.bounds));
            let boxes = joined("or", "\n  ", &Vec::from_iter(boxes));
            (first.options.clone().map(|it| option(it).into()).collect(), vec![boxes])
        } else {
            let own = |piece: &Piece| {
                Vec::from_iter(piece.options.clone().map(|it| within(&piece.bounds, option(it))))
            };
            (pieces.iter().flat_map(own).collect(), Vec::new())
        };
        let Range { start, end } = self.choice.span;
        let choice =
            if options.is_empty() { String::new() } else { joined("or", "\n  ", &options) };
        let assertions = String::from_iter(assertions.iter().map(|it| format!("(assert {it})\n")));
        let Self { text, end: last, .. } = *self;
        // The line break ends any comment.
        [&text[..start], &choice, &text[end..last], "\n", &assertions, &text[last..]].concat()
    }
}

/// VNN-LIB 2.0 wants two terms or more after a connective.
fn joined(connective: &str, separator: &str, terms: &[String]) -> String {
    match terms {
        [only] => only.clone(),
        _ => format!("({connective}{separator}{})", terms.join(separator)),
    }
}

/// `bounds` and `option`, in one `and`: many readers take no deeper nesting.
fn within(bounds: &[String], option: &str) -> String {
    let bounds = bounds.join(" ");
    match tokens(option).nth(1) {
        _ if bounds.is_empty() => option.into(),
        Some(head) if option[head.clone()].eq_ignore_ascii_case("and") => {
            format!("(and {bounds} {}", option[head.end..].trim_start())
        }
        _ => format!("(and {bounds} {option})"),
    }
}

/// The terms of the list whose `(` has been taken, and the place after its `)`.
fn rest_of_list(
    text: &str,
    tokens: &mut impl Iterator<Item = Range<usize>>,
) -> (Vec<Range<usize>>, usize) {
    let (mut terms, mut depth) = (Vec::<Range<usize>>::new(), 0);
    for token in tokens {
        match (&text[token.clone()], depth, terms.last_mut()) {
            (")", 0, _) => return (terms, token.end),
            (_, 1.., Some(open)) => open.end = token.end,
            _ => terms.push(token.clone()),
        }
        depth += i64::from(&text[token.clone()] == "(") - i64::from(&text[token] == ")");
    }
    (terms, text.len())
}

/// The places of the parentheses, words, strings and quoted symbols of `text`.
fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let (start, first) = (at, *text.as_bytes().get(at)?);
            let until = |stop: &dyn Fn(&u8) -> bool| {
                let rest = &text.as_bytes()[start + 1..];
                start + 1 + rest.iter().position(stop).unwrap_or(rest.len())
            };
            at = match first {
                b';' => until(&|byte| b"\r\n".contains(byte)),
                b'"' | b'|' => text.len().min(until(&|&byte| byte == first) + 1),
                _ if first.is_ascii_whitespace() || b"()".contains(&first) => start + 1,
                _ => until(&|byte| byte.is_ascii_whitespace() || b"();\"|".contains(byte)),
            };
            if first != b';' && !first.is_ascii_whitespace() {
                return Some(start..at);
            }
        }
    })
}
