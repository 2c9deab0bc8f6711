//! Runs in floats: one in a random order, and ranges that hold them all.

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use taut_core::{Activation, Graph, Head, Interval, Op, Precision};

/// A function that is not monotone is enclosed only on a range narrower than this.
const NARROW: f64 = 0.1;

/// Ranges that hold the exact outputs of `graph` on `input`, after its head, and those of every run
/// in `precision`. `None` if a value may be undefined, overflow, or be too uncertain.
///
/// Library functions are trusted to four units in the last place of their scale.
pub fn output_enclosure(
    graph: &Graph,
    input: &[f64],
    precision: Precision,
) -> Option<Vec<Interval>> {
    let (unit, tiny) = match precision {
        Precision::Single => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        Precision::Double => (f64::EPSILON, f64::MIN_POSITIVE),
    };
    // The hull of `values`, widened by a unit in the last place of `scale` and of their own.
    let around = |values: &[f64], scale: f64| {
        let hull = values.iter().map(|&it| Interval::point(it)).reduce(Interval::hull)?;
        let error = unit * (scale + hull.magnitude()) + tiny;
        let is_finite = values.iter().chain([&scale]).all(|&it| precision.round(it).is_finite());
        is_finite.then(|| Interval::new(hull.lower - error, hull.upper + error).widened())
    };
    let mut nodes: Vec<Vec<Interval>> = Vec::new();
    for (node, op) in graph.nodes() {
        let read = Vec::from_iter(op.sources().iter().flat_map(|it| &nodes[it.index()]).copied());
        let element = |index: usize| match op {
            Op::Input => Some(Interval::point(input[index])),
            Op::Affine(affine) => {
                let (row, bias) = (affine.matrix.row(index), affine.bias[index]);
                let (mut lower, mut upper, mut mass) = (bias, bias, bias.abs());
                for (column, weight) in row.entries() {
                    let [a, b] = ends(read[column]).map(|end| weight * end);
                    (lower, upper) = (lower + a.min(b), upper + a.max(b));
                    mass += a.abs().max(b.abs());
                }
                around(&[lower, upper], (row.stored() + 1) as f64 * mass)
            }
            Op::Divide { divisors, .. } => {
                around(&ends(read[index]).map(|end| end / divisors[index]), 0.0)
            }
            Op::Product { sources, pairs } => {
                let [x, y] = [0, 1].map(|side| pairs[index][side] as usize);
                let (x, y) = (ends(read[x]), ends(read[graph.size(sources[0]) + y]));
                around(x.map(|x| y.map(|y| x * y)).as_flattened(), 0.0)
            }
            Op::Activation { kinds, .. } => {
                let (values, scale) = extremes(kinds[index], read[index])?;
                around(&values, scale)
            }
        };
        nodes.push((0..graph.size(node)).map(element).collect::<Option<_>>()?);
    }
    let logits = nodes.swap_remove(graph.output().index());
    let Some(head) = graph.head() else { return Some(logits) };
    // A probability rises with its own logit and falls with all others.
    let after_head = |own: usize| {
        let values = [0, 1].map(|side| {
            let gap = |other: usize| ends(logits[other])[1 - side] - ends(logits[own])[side];
            let others = (0..logits.len()).filter(|&other| other != own);
            let total = 1.0 + others.map(|other| gap(other).exp()).sum::<f64>();
            if head == Head::Softmax { total.recip() } else { -total.ln() }
        });
        around(&values, 4.0 * logits.iter().map(|logit| 1.0 + logit.magnitude()).sum::<f64>())
    };
    (0..logits.len()).map(after_head).collect()
}

fn ends(range: Interval) -> [f64; 2] {
    [range.lower, range.upper]
}

/// Values between which `kind` stays on `range`, and the scale of their error.
fn extremes(kind: Activation, range: Interval) -> Option<([f64; 3], f64)> {
    let values = [range.lower, range.clamp(0.0), range.upper].map(|z| value(kind, z));
    let size = values.iter().fold(0.0, |most, value| value.abs().max(most));
    match kind {
        Activation::Relu { .. } => Some((values, 0.0)),
        Activation::Sigmoid | Activation::Tanh => Some((values, 4.0 * size)),
        Activation::Function(function) if function.is_step() => Some((values, 0.0)),
        Activation::Function(function) if range.width() < NARROW => {
            // Around an extremum, the slope is steepest at an end.
            let slopes = ends(range).map(|z| function.derivative(z).abs());
            let reach = range.width() * (slopes[0] + slopes[1]);
            let values = [values[0] - reach, values[1], values[0] + reach];
            Some((values, 4.0 * (size + 1.0 + range.magnitude())))
        }
        Activation::Function(_) | Activation::Spread => None,
    }
}

/// The value at `z`, by the standard library where that has it.
pub fn value(kind: Activation, z: f64) -> f64 {
    match kind {
        Activation::Sigmoid => 1.0 / (1.0 + (-z).exp()),
        Activation::Tanh => z.tanh(),
        _ => kind.apply(z),
    }
}

/// The output node of `graph` in its own float type. Each sum takes its terms in a random order,
/// with or without fused multiply-add. Maxima, clips and softmaxes run as the nodes that spell them.
pub fn shuffled_run(graph: &Graph, input: &[f64], rng: &mut impl Rng) -> Vec<f64> {
    let (precision, fused) = (graph.precision(), rng.random::<bool>());
    let add = |sum: f64, (a, b): (f64, f64)| match precision {
        Precision::Single if fused => (a as f32).mul_add(b as f32, sum as f32).into(),
        Precision::Double if fused => a.mul_add(b, sum),
        _ => precision.round(sum + precision.round(a * b)),
    };
    let mut nodes: Vec<Vec<f64>> = Vec::new();
    for (node, op) in graph.nodes() {
        let read = Vec::from_iter(op.sources().iter().flat_map(|it| &nodes[it.index()]).copied());
        let element = |index: usize| match op {
            Op::Input => input[index],
            Op::Affine(affine) => {
                let products = affine.matrix.row(index).entries().map(|(at, it)| (it, read[at]));
                let mut terms = Vec::from_iter(products.chain([(affine.bias[index], 1.0)]));
                terms.shuffle(rng);
                terms.into_iter().fold(0.0, add)
            }
            Op::Divide { divisors, .. } => read[index] / divisors[index],
            Op::Product { sources, pairs } => {
                let [x, y] = pairs[index].map(|at| at as usize);
                read[x] * read[graph.size(sources[0]) + y]
            }
            Op::Activation { kinds, .. } => value(kinds[index], read[index]),
        };
        nodes.push((0..graph.size(node)).map(element).map(|it| precision.round(it)).collect());
    }
    nodes.swap_remove(graph.output().index())
}
