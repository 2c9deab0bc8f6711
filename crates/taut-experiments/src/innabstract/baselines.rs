//! The two methods that the paper compares itself with, each with a random selection.

use rand::Rng;
use rand::seq::SliceRandom;
use taut_abstract::{IntervalError, IntervalLayer, IntervalNetwork, NodeFunction, Size};
use taut_core::Interval;

const ZERO: Interval = Interval::point(0.0);

fn hull(weights: impl Iterator<Item = Interval>) -> Interval {
    weights.reduce(Interval::hull).unwrap_or(ZERO)
}

/// Prabhakar and Afzal: a group takes the hull of its incoming weights, and the hull of its
/// outgoing weights times its size. Each layer gets one group, as in the paper's random selection.
pub fn interval_hull(
    network: &IntervalNetwork,
    size: Size,
    random: &mut impl Rng,
) -> Result<IntervalNetwork, IntervalError> {
    let singles = |nodes: &[usize]| Vec::from_iter(nodes.iter().map(|&node| vec![node]));
    let (mut before, mut layers) = (singles(&Vec::from_iter(0..network.inputs())), Vec::new());
    for (index, layer) in network.layers().iter().enumerate() {
        let mut nodes = Vec::from_iter(0..layer.size());
        let mut groups = Vec::new();
        if index + 1 < network.layers().len() {
            nodes.shuffle(random);
            groups.push(nodes.split_off(size.of(layer.size()) - 1));
        }
        groups.extend(singles(&nodes));
        let (bias, mut weights) = (vec![layer.sources.len()], Vec::new());
        for group in &groups {
            weights.extend(before.iter().chain([&bias]).map(|sources| {
                let all = group
                    .iter()
                    .flat_map(|&node| sources.iter().map(move |&at| layer.row(node)[at]));
                let (hull, count) = (hull(all), sources.len() as f64);
                Interval::new(count * hull.lower, count * hull.upper)
            }));
        }
        layers.push(IntervalLayer::dense(before.len(), weights, layer.functions[0]));
        before = groups;
    }
    IntervalNetwork::new(network.inputs(), layers)
}

/// The copies of a neuron in Elboher et al.: whether its outgoing weights are positive, and
/// whether raising it raises the output.
const CLASSES: [(bool, bool); 4] = [(true, true), (true, false), (false, true), (false, false)];

/// Copies of one class that are merged.
struct Copies {
    positive: bool,
    raises: bool,
    members: Vec<usize>,
}

/// Elboher et al.: a network whose one output bounds `output` from above, or from below if `above`
/// is false. Each class gets its share of `size`, and its copies are dealt out evenly.
pub fn four_classes(
    network: &IntervalNetwork,
    (output, above): (usize, bool),
    size: Size,
    random: &mut impl Rng,
) -> Result<IntervalNetwork, IntervalError> {
    let layers = network.layers();
    // A copy keeps the edges of its sign to the readers on which that sign has its effect.
    let keeps = |(positive, raises): (bool, bool), weight: Interval, reader_raises: bool| {
        weight != ZERO
            && (weight.centre() > 0.0) == positive
            && (positive == reader_raises) == raises
    };
    let mut groups = vec![vec![Copies { positive: true, raises: above, members: vec![output] }]];
    for next in layers[1..].iter().rev() {
        let readers = &groups[groups.len() - 1];
        let classes = CLASSES.map(|class| {
            let is_read = |&node: &usize| {
                readers.iter().any(|it| {
                    it.members.iter().any(|&at| keeps(class, next.row(at)[node], it.raises))
                })
            };
            Vec::from_iter((0..next.sources.len()).filter(is_read))
        });
        let mut shares = classes.each_ref().map(|copies| copies.len().min(1));
        while shares.iter().sum::<usize>() < size.of(next.sources.len()) {
            let crowded = (0..4).filter(|&class| shares[class] < classes[class].len());
            let Some(class) = crowded.max_by_key(|&at| 1024 * classes[at].len() / shares[at])
            else {
                break;
            };
            shares[class] += 1;
        }
        let mut own = Vec::new();
        for (((positive, raises), mut copies), share) in
            CLASSES.into_iter().zip(classes).zip(shares)
        {
            copies.shuffle(random);
            let dealt = |first| copies.iter().copied().skip(first).step_by(share).collect();
            own.extend((0..share).map(|first| Copies { positive, raises, members: dealt(first) }));
        }
        groups.push(own);
    }
    groups.reverse();

    let mut merged = Vec::new();
    for (index, layer) in layers.iter().enumerate() {
        let mut weights = Vec::new();
        for group in &groups[index] {
            let rows = || group.members.iter().map(|&node| layer.row(node));
            let Some(before) = index.checked_sub(1).map(|before| &groups[before]) else {
                // Inputs may be negative, so the first layer keeps both ends of its hulls.
                weights.extend((0..=layer.sources.len()).map(|at| hull(rows().map(|row| row[at]))));
                continue;
            };
            let extreme =
                |all: Interval| Interval::point(if group.raises { all.upper } else { all.lower });
            for sources in before {
                let class = (sources.positive, sources.raises);
                let sum = |row: &[Interval]| {
                    let kept =
                        sources.members.iter().filter(|&&at| keeps(class, row[at], group.raises));
                    Interval::point(kept.map(|&at| row[at].centre()).sum())
                };
                weights.push(extreme(hull(rows().map(sum))));
            }
            weights.push(extreme(hull(rows().map(|row| row[layer.sources.len()]))));
        }
        let sources = index.checked_sub(1).map_or(network.inputs(), |before| groups[before].len());
        let function =
            if index + 1 < layers.len() { NodeFunction::RELU } else { NodeFunction::Identity };
        merged.push(IntervalLayer::dense(sources, weights, function));
    }
    IntervalNetwork::new(network.inputs(), merged)
}
