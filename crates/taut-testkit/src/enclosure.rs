//! All runs of an abstraction on one input, in exact interval arithmetic.

use num_rational::BigRational;
use num_traits::Zero;
use taut_core::{Activation, Graph, KnownBounds, Op};

use crate::exact::activate;
use crate::form::exact;

/// The least and the greatest value of an element.
type Ends = [BigRational; 2];

/// False if surely no run of `graph` on `input` that keeps within `bounds` yields `output`.
///
/// Each element's range is taken by itself, so this is much quicker than [`crate::is_violated`]
/// but blind to ties between elements.
pub fn may_yield(
    graph: &Graph,
    bounds: &KnownBounds,
    input: &[f64],
    output: &[BigRational],
) -> bool {
    let mut nodes: Vec<Vec<Ends>> = Vec::new();
    for (node, op) in graph.nodes() {
        let read: Vec<_> = op.sources().iter().flat_map(|source| &nodes[source.index()]).collect();
        let element = |index: usize| match op {
            Op::Input => Some([exact(input[index]), exact(input[index])]),
            Op::Affine(affine) => {
                let (bias, radius) = (exact(affine.bias[index]), exact(affine.radius[index]));
                let entries = affine.matrix.row(index).entries().filter(|entry| entry.1 != 0.0);
                let terms = entries.map(|(column, weight)| times(read[column], &exact(weight)));
                Some(terms.fold([&bias - &radius, bias + radius], |[a, b], [c, d]| [a + c, b + d]))
            }
            Op::Product { sources, pairs } => {
                let [x, y] =
                    [pairs[index][0] as usize, graph.size(sources[0]) + pairs[index][1] as usize];
                let ends = || read[x].iter().flat_map(|x| read[y].iter().map(move |y| x * y));
                Some([ends().min()?, ends().max()?])
            }
            Op::Divide { divisors, .. } => {
                Some(times(read[index], &exact(divisors[index]).recip()))
            }
            Op::Activation { kinds, .. } => {
                let [mut lower, mut upper] = read[index].clone();
                if let Some(known) = bounds.of(node) {
                    lower = lower.max(exact(known[index].lower));
                    upper = upper.min(exact(known[index].upper));
                }
                (lower <= upper).then(|| image(kinds[index], [lower, upper]))
            }
        };
        let Some(values) = (0..graph.size(node)).map(element).collect() else { return false };
        nodes.push(values);
    }
    let found = &nodes[graph.output().index()];
    found.len() == output.len()
        && found.iter().zip(output).all(|([lower, upper], value)| lower <= value && value <= upper)
}

fn times(ends: &Ends, factor: &BigRational) -> Ends {
    let mut products = ends.each_ref().map(|end| end * factor);
    if *factor < BigRational::zero() {
        products.reverse();
    }
    products
}

fn image(kind: Activation, [lower, upper]: Ends) -> Ends {
    if kind == Activation::Spread {
        return [-&upper, upper];
    }
    let kink = BigRational::zero().clamp(lower.clone(), upper.clone());
    let mut values = [lower, kink, upper].map(|z| activate(kind, z));
    values.sort();
    let [least, _, greatest] = values;
    [least, greatest]
}
