//! The one walk from a query to linear constraints and two-way splits.

use taut_core::{Activation, Affine, Atom, Interval, Limit, Number, Op, Query};

use crate::EncodeError;

pub type Result<T> = std::result::Result<T, EncodeError>;

/// The few things an encoding must be able to say.
pub trait Encoding {
    /// A real that depends on the run.
    type Value: Clone;

    /// The next input, between `limits`, which `hull` encloses.
    fn input(&mut self, limits: &[Limit; 2], hull: Interval) -> Result<Self::Value>;

    /// `Σ coefficient * value + constant`, freely off by up to `radius`.
    fn sum<'a>(
        &mut self,
        terms: impl Iterator<Item = (Number, &'a Self::Value)>,
        constant: Number,
        radius: f64,
    ) -> Result<Self::Value>
    where
        Self::Value: 'a;

    /// Announces that many sums are about to read `value`.
    fn share(&mut self, _value: &mut Self::Value) -> Result<()> {
        Ok(())
    }

    /// Demands `value <= 0`.
    fn require(&mut self, value: &Self::Value) -> Result<()>;

    /// Demands that `value` has the one sign that `range` allows. May demand all of `range`.
    fn confine(&mut self, value: &Self::Value, range: Interval) -> Result<Self::Value>;

    /// `[max(value, 0), max(-value, 0)]`. Demands that `value` lies in `range`, which straddles 0.
    fn split(&mut self, value: &Self::Value, range: Interval) -> Result<[Self::Value; 2]>;
}

/// The inequality `excess <= 0`, or `<` if strict.
pub struct Condition<V> {
    pub excess: V,
    pub strict: bool,
}

/// What is left to say after the network has been encoded.
pub struct Goal<V> {
    pub outputs: Vec<V>,
    /// The unsafe set. Inequalities between constants have been decided.
    pub disjuncts: Vec<Vec<Condition<V>>>,
}

/// Encodes every run of the graph that keeps to the known bounds, and nothing but runs.
pub fn walk<E: Encoding>(query: &Query, encoding: &mut E) -> Result<Goal<E::Value>> {
    let mut values: Vec<Vec<E::Value>> = Vec::new();
    for (node, op) in query.graph.nodes() {
        let elements: Result<_> = match op {
            Op::Input => (query.region.limits().iter().zip(query.region.hull()))
                .map(|(limits, hull)| encoding.input(limits, *hull))
                .collect(),
            Op::Affine(map) => affine(encoding, map, &mut values),
            Op::Product { .. } => Err(EncodeError::NotPiecewiseLinear("Mul")),
            Op::Divide { source, divisors } => (values[source.index()].iter().zip(divisors))
                .map(|(value, &divisor)| {
                    let factor = Number::from(divisor).reciprocal().expect("no divisor is zero");
                    encoding.sum([(factor, value)].into_iter(), 0.0.into(), 0.0)
                })
                .collect(),
            Op::Activation { source, kinds } => {
                let ranges = query.bounds.of(node).unwrap_or_default();
                if ranges.len() != kinds.len() || !ranges.iter().all(|range| range.is_finite()) {
                    return Err(EncodeError::Unbounded { node: node.index() });
                }
                (values[source.index()].iter().zip(kinds).zip(ranges))
                    .map(|((argument, kind), range)| activation(encoding, *kind, argument, *range))
                    .collect()
            }
        };
        values.push(elements?);
    }

    let (inputs, outputs) = (&values[0], &values[query.graph.output().index()]);
    let mut condition = |atom: &Atom| {
        let terms = (atom.terms.iter())
            .map(|(variable, coefficient)| (coefficient.clone(), variable.pick(inputs, outputs)));
        Ok(Condition { excess: encoding.sum(terms, -&atom.bound, 0.0)?, strict: atom.strict })
    };
    let is_false = |atom: &Atom| atom.terms.is_empty() && !atom.holds(&[], &[]);
    let disjuncts = (query.disjuncts.iter())
        .filter(|atoms| !atoms.iter().any(is_false))
        .map(|atoms| atoms.iter().filter(|a| !a.terms.is_empty()).map(&mut condition).collect())
        .collect::<Result<_>>()?;
    Ok(Goal { outputs: outputs.clone(), disjuncts })
}

fn affine<E: Encoding>(
    encoding: &mut E,
    Affine { sources, matrix, bias, radius }: &Affine,
    values: &mut [Vec<E::Value>],
) -> Result<Vec<E::Value>> {
    // Scalings, additions and rearrangements read each value about once.
    if matrix.stored() > 2 * matrix.columns() {
        for source in sources {
            values[source.index()].iter_mut().try_for_each(|value| encoding.share(value))?;
        }
    }
    let read: Vec<_> = sources.iter().flat_map(|source| &values[source.index()]).collect();
    (0..matrix.rows())
        .map(|row| {
            let terms = (matrix.row(row).entries())
                .filter(|entry| entry.1 != 0.0)
                .map(|(column, weight)| (weight.into(), read[column]));
            encoding.sum(terms, bias[row].into(), radius[row])
        })
        .collect()
}

/// The value of one neuron.
fn activation<E: Encoding>(
    encoding: &mut E,
    kind: Activation,
    argument: &E::Value,
    range: Interval,
) -> Result<E::Value> {
    let combine = |encoding: &mut E, terms: &[(f64, &E::Value)]| {
        let terms = terms.iter().filter(|term| term.0 != 0.0);
        encoding.sum(terms.map(|&(factor, value)| (factor.into(), value)), 0.0.into(), 0.0)
    };
    match kind {
        Activation::Relu { slope: 1.0 } => Ok(argument.clone()),
        Activation::Relu { .. } if range.lower >= 0.0 => encoding.confine(argument, range),
        Activation::Relu { slope } if range.upper <= 0.0 => {
            let argument = encoding.confine(argument, range)?;
            combine(encoding, &[(slope, &argument)])
        }
        Activation::Relu { slope } => {
            let [positive, negative] = encoding.split(argument, range)?;
            combine(encoding, &[(1.0, &positive), (-slope, &negative)])
        }
        Activation::Spread => {
            let choice = encoding.sum(std::iter::empty(), 0.0.into(), range.upper.max(0.0))?;
            for sign in [1.0, -1.0] {
                let excess = combine(encoding, &[(sign, &choice), (-1.0, argument)])?;
                encoding.require(&excess)?;
            }
            Ok(choice)
        }
        Activation::Sigmoid => Err(EncodeError::NotPiecewiseLinear("Sigmoid")),
        Activation::Function(function) => Err(EncodeError::NotPiecewiseLinear(function.name())),
        Activation::Tanh => Err(EncodeError::NotPiecewiseLinear("Tanh")),
    }
}
