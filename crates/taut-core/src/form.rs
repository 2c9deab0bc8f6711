//! Linear forms with exact coefficients, and nodes that compute them without error.
//!
//! A graph's weights are floats, and a decimal such as 0.1 is none. So a form is first multiplied
//! by the odd part of its denominators. That makes each coefficient a sum of a few floats, which
//! an affine node adds up, and divisions undo the multiplication.

use std::collections::BTreeMap;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, ToPrimitive, Zero};

use crate::{Graph, Matrix, NodeId, Number, Op, Variable};

/// A position in a node.
pub type Element = (NodeId, usize);

/// `Σ coefficient * variable + constant`, with each variable at most once.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Form<V = Variable> {
    /// The variables and their coefficients.
    pub terms: Vec<(V, Number)>,
    /// What is added to them.
    pub constant: Number,
}

/// A form as floats: each number is the sum of its list, divided by all of `divisors`.
struct Spelling {
    coefficients: Vec<Vec<f64>>,
    constant: Vec<f64>,
    divisors: Vec<f64>,
}

impl<V: Copy> Form<V> {
    /// The same form of other variables. Terms that get the same one are added up.
    pub fn renamed<W: Ord>(&self, rename: impl Fn(V) -> W) -> Form<W> {
        let mut sums = BTreeMap::new();
        for (variable, coefficient) in &self.terms {
            let sum = sums.entry(rename(*variable)).or_insert(Number::from(0.0));
            *sum = &*sum + coefficient;
        }
        let terms = sums.into_iter().filter(|term| !term.1.is_zero()).collect();
        Form { terms, constant: self.constant.clone() }
    }

    /// The exact value.
    pub fn value(&self, of: impl Fn(V) -> Number) -> Number {
        (self.terms.iter()).fold(self.constant.clone(), |sum, term| &sum + &(&term.1 * &of(term.0)))
    }

    /// Whether [`Graph::push_forms`] takes the form. It takes all decimals of a sensible size.
    pub fn fits_floats(&self) -> bool {
        self.spelling().is_some()
    }

    fn spelling(&self) -> Option<Spelling> {
        let numbers = || self.terms.iter().map(|term| &term.1).chain([&self.constant]);
        let mut odd = BigInt::one();
        for number in numbers().filter(|number| number.as_float().is_none()) {
            let denominator = number.rational().denom().clone();
            let twos = denominator.trailing_zeros()?;
            // A fraction in lowest terms keeps just the factors that `odd` still lacks.
            odd *= BigRational::new(denominator >> twos, odd.clone()).numer();
        }
        let divisors = factors(odd)?;
        let scale = (divisors.iter()).fold(Number::from(1.0), |all, &one| &all * &one.into());
        let mut coefficients: Vec<_> =
            numbers().map(|number| summands(number * &scale)).collect::<Option<_>>()?;
        Some(Spelling { constant: coefficients.pop()?, coefficients, divisors })
    }
}

/// Floats from 1 to 2 whose product is `odd` over a power of two.
fn factors(mut odd: BigInt) -> Option<Vec<f64>> {
    /// The greatest power of five that is a float.
    const FIVES: u64 = 5u64.pow(22);
    let mut factors = Vec::new();
    while odd.bits() > u64::from(f64::MANTISSA_DIGITS) {
        let factor = [FIVES, 5].into_iter().find(|&factor| (&odd % factor).is_zero())?;
        odd /= factor;
        factors.push(factor);
    }
    factors.extend(odd.to_u64().filter(|&rest| rest > 1));
    Some(factors.iter().map(|&factor| factor as f64 / (1u64 << factor.ilog2()) as f64).collect())
}

/// Floats that add up to `number`, whose denominator is a power of two.
fn summands(mut number: Number) -> Option<Vec<f64>> {
    let mut parts = Vec::new();
    while !number.is_zero() {
        let part = Some(number.nearest()).filter(|part| part.is_normal())?;
        number = &number + &Number::from(-part);
        parts.push(part);
    }
    Some(parts)
}

impl Graph {
    /// A node that holds just `elements`: an existing one if possible, or else a copy.
    pub fn gather(&mut self, elements: &[Element]) -> NodeId {
        match elements.first() {
            Some(&(node, _)) if self.elements(node).eq(elements.iter().copied()) => node,
            _ => {
                let rows = Vec::from_iter(elements.iter().map(|&it| vec![(0, it, 1.0)]));
                self.push_rows(&rows, vec![0.0; rows.len()])
            }
        }
    }

    /// The elements of `node`, in order.
    pub fn elements(&self, node: NodeId) -> impl Iterator<Item = Element> + use<> {
        (0..self.size(node)).map(move |index| (node, index))
    }

    /// Appends nodes whose last holds the value of each of `forms`, exactly so in the reals.
    /// `None` unless every form [fits floats](Form::fits_floats).
    pub fn push_forms(&mut self, forms: &[Form<Element>]) -> Option<NodeId> {
        let spellings: Vec<_> = forms.iter().map(Form::spelling).collect::<Option<_>>()?;
        let one = (spellings.iter().any(|spelling| spelling.constant.len() > 1))
            .then(|| (self.push_affine(&[], Matrix::dense(1, 0, Vec::new()), vec![1.0]), 0));
        let row = |(form, spelling): (&Form<Element>, &Spelling)| {
            let terms = form.terms.iter().map(|term| term.0);
            let lists = terms.zip(spelling.coefficients.iter().map(Vec::as_slice));
            let rest = one.zip(spelling.constant.get(1..));
            let entries = lists.chain(rest).flat_map(|(element, parts)| {
                parts.iter().enumerate().map(move |(copy, &part)| (copy, element, part))
            });
            entries.collect()
        };
        let rows: Vec<_> = forms.iter().zip(&spellings).map(row).collect();
        let bias = spellings.iter().map(|it| it.constant.first().copied().unwrap_or(0.0));
        let mut source = self.push_rows(&rows, bias.collect());
        for round in 0..spellings.iter().map(|it| it.divisors.len()).max().unwrap_or(0) {
            let divisors = spellings.iter().map(|it| it.divisors.get(round).map_or(1.0, |d| *d));
            source = self.push(Op::Divide { source, divisors: divisors.collect() });
        }
        Some(source)
    }

    /// Appends an affine node. An entry names a copy of its element, so that a row can hold several
    /// weights for one element.
    fn push_rows(&mut self, rows: &[Vec<(usize, Element, f64)>], bias: Vec<f64>) -> NodeId {
        let mut starts: BTreeMap<_, _> =
            rows.iter().flatten().map(|&(copy, (node, _), _)| ((copy, node), 0)).collect();
        let mut width = 0;
        for (&(_, node), start) in &mut starts {
            *start = width;
            width += self.size(node);
        }
        let placed = rows.iter().map(|row| {
            let column = |&(copy, (node, index), weight)| (starts[&(copy, node)] + index, weight);
            let mut row: Vec<(usize, f64)> = row.iter().map(column).collect();
            row.sort_unstable_by_key(|entry| entry.0);
            row
        });
        let sources = Vec::from_iter(starts.keys().map(|key| key.1));
        self.push_affine(&sources, Matrix::from_rows(width, placed), bias)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Precision;

    fn exact_output(graph: &Graph, input: &[f64]) -> Vec<Number> {
        let mut values: Vec<Vec<Number>> = Vec::new();
        for (_, op) in graph.nodes() {
            let read = Vec::from_iter(op.sources().iter().flat_map(|it| &values[it.index()]));
            let result = match op {
                Op::Affine(affine) => Vec::from_iter((0..affine.bias.len()).map(|row| {
                    let terms = affine.matrix.row(row).entries().map(|(at, it)| (at, it.into()));
                    Form { terms: terms.collect(), constant: affine.bias[row].into() }
                        .value(|at| read[at].clone())
                })),
                Op::Divide { divisors, .. } => (read.iter().zip(divisors))
                    .map(|(value, &by)| *value * &Number::from(by).reciprocal().unwrap())
                    .collect(),
                _ => input.iter().map(|&value| value.into()).collect(),
            };
            values.push(result);
        }
        values.swap_remove(graph.output().index())
    }

    fn form([a, b, constant]: [&str; 3]) -> Form<Element> {
        let terms = [a, b].into_iter().enumerate();
        let terms = terms.map(|(at, text)| ((Graph::INPUT, at), text.parse().unwrap())).collect();
        Form { terms, constant: constant.parse().unwrap() }
    }

    #[test]
    fn decimals_are_computed_exactly() {
        let forms = [
            ["1", "-2", "0"],
            ["0.1", "3", "-0.7"],
            ["0.12345678901234567891", "1e-31", "98765432109876543210.123"],
        ]
        .map(form);
        let mut graph = Graph::new(2, Precision::Double);
        graph.push_forms(&forms).unwrap();
        let input = [0.3, -7.0];
        let expected = forms.map(|form| form.value(|(_, at)| input[at].into()));
        assert_eq!(exact_output(&graph, &input), expected);
    }

    #[test]
    fn a_number_below_the_floats_does_not_fit() {
        assert!(!form(["1", "1", "1e-400"]).fits_floats());
    }
}
