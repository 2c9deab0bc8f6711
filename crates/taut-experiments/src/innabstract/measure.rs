//! Every method at every size, on one kind of network.

use std::time::Instant;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use taut_abstract::{IntervalLayer, IntervalNetwork, Merging, NodeFunction, Rule, Selection, Size};
use taut_core::Interval;

use super::baselines::{four_classes, interval_hull};
use crate::error::{Error, Result};

/// The inputs of the paper's random networks.
const INPUTS: usize = 5;

/// The paper does not say how it draws weights. A uniform draw up to this size gives the
/// saturated bound of about 7.6 that its Table I approaches.
const LARGEST_WEIGHT: f64 = 0.5;

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Original,
    Merge(Option<Rule>, Selection),
    IntervalHull,
    FourClasses,
}

pub const PAPER_RANDOM: Method = Method::Merge(Some(Rule::Signs), Selection::Random);
pub const PAPER_SIGNS: Method = Method::Merge(Some(Rule::Signs), Selection::Signs);
pub const HULL_RANDOM: Method = Method::Merge(Some(Rule::Hull), Selection::Random);
pub const BEST: Method = Method::Merge(None, Selection::Similar);

/// The baselines come last, as they are for ReLU networks only.
const METHODS: [(Method, &str); 7] = [
    (Method::Original, "original"),
    (BEST, "taut, similar"),
    (HULL_RANDOM, "hull rule, random"),
    (PAPER_RANDOM, "sign rule, random"),
    (PAPER_SIGNS, "sign rule, signs"),
    (Method::IntervalHull, "Prabhakar and Afzal"),
    (Method::FourClasses, "Elboher et al."),
];

/// Where each run gets its network and its box of inputs.
pub enum Source {
    Random { layers: usize, width: usize, function: NodeFunction },
    Given(IntervalNetwork, Vec<Interval>),
}

/// One run of one method. The ends are means over the outputs, and the times are milliseconds.
#[derive(Clone, Copy)]
pub struct Run {
    pub upper: f64,
    pub width: f64,
    pub abstraction: f64,
    pub propagation: f64,
}

/// All runs on one kind of network.
pub struct Study {
    pub name: String,
    pub sizes: Vec<Size>,
    /// Each method with its name, and for each size its runs.
    pub results: Vec<(Method, &'static str, Vec<Vec<Run>>)>,
}

impl Source {
    fn draw(&self, random: &mut Xoshiro256PlusPlus) -> Result<(IntervalNetwork, Vec<Interval>)> {
        let (layers, width, function) = match *self {
            Self::Given(ref network, ref sides) => return Ok((network.clone(), sides.clone())),
            Self::Random { layers, width, function } => (layers, width, function),
        };
        let widths = [vec![INPUTS], vec![width; layers], vec![1]].concat();
        let layers = widths.windows(2).enumerate().map(|(index, pair)| {
            let weight = |_| Interval::point(random.random_range(-LARGEST_WEIGHT..LARGEST_WEIGHT));
            let weights = (0..pair[1] * (pair[0] + 1)).map(weight).collect();
            IntervalLayer::dense(
                pair[0],
                weights,
                if index < layers { function } else { NodeFunction::Identity },
            )
        });
        let network = IntervalNetwork::new(INPUTS, layers.collect())?;
        let radius: f64 = random.random_range(0.01..0.1);
        let centres = (0..INPUTS).map(|_| random.random_range(-1.0..1.0));
        Ok((network, centres.map(|x: f64| Interval::new(x - radius, x + radius)).collect()))
    }
}

impl Study {
    /// Makes `runs` runs. Within a run, all methods and sizes get the same network and box.
    pub fn new(name: &str, source: &Source, sizes: Vec<Size>, runs: u64) -> Result<Self> {
        let mut results =
            Vec::from(METHODS.map(|(method, name)| (method, name, vec![Vec::new(); sizes.len()])));
        for seed in 0..runs {
            let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
            let (network, sides) = source.draw(&mut random)?;
            let hidden = network.layers().iter().rev().skip(1);
            if hidden
                .flat_map(|layer| &layer.functions)
                .any(|function| *function != NodeFunction::RELU)
            {
                results.retain(|it| !matches!(it.0, Method::IntervalHull | Method::FourClasses));
            }
            let centre = Vec::from_iter(sides.iter().map(|side| Interval::point(side.centre())));
            let truth = network.propagate(&centre);
            for (method, label, by_size) in &mut results {
                for (&size, runs) in sizes.iter().zip(by_size) {
                    let (run, ranges) = method.run(&network, &sides, size, &mut random)?;
                    if !ranges
                        .iter()
                        .zip(&truth)
                        .all(|(range, value)| range.contains(value.centre()))
                    {
                        return Err(Error::Unsound { method: label, subject: name.into() });
                    }
                    runs.push(run);
                }
            }
        }
        Ok(Self { name: name.into(), sizes, results })
    }

    /// The runs of `method` at each size, if it applies.
    pub fn runs(&self, method: Method) -> Option<&[Vec<Run>]> {
        self.results.iter().find(|result| result.0 == method).map(|result| &result.2[..])
    }
}

/// The result of `work`, whose milliseconds are added to `total`.
fn timed<T>(total: &mut f64, work: impl FnOnce() -> T) -> T {
    let (start, result) = (Instant::now(), work());
    *total += 1e3 * start.elapsed().as_secs_f64();
    result
}

impl Method {
    fn run(
        self,
        network: &IntervalNetwork,
        sides: &[Interval],
        size: Size,
        random: &mut Xoshiro256PlusPlus,
    ) -> Result<(Run, Vec<Interval>)> {
        let (mut abstraction, mut propagation) = (0.0, 0.0);
        let mut bound =
            |network: &IntervalNetwork| timed(&mut propagation, || network.propagate(sides));
        let ranges = match self {
            Self::Original => bound(network),
            Self::Merge(rule, selection) => {
                let merging = Merging { size, selection, seed: random.random() };
                bound(&timed(&mut abstraction, || network.reduced(merging, rule, sides))?)
            }
            Self::IntervalHull => {
                bound(&timed(&mut abstraction, || interval_hull(network, size, random))?)
            }
            Self::FourClasses => {
                let outputs = network.layers().last().map_or(0, IntervalLayer::size);
                let mut end = |end| {
                    Ok::<_, Error>(
                        bound(&timed(&mut abstraction, || {
                            four_classes(network, end, size, random)
                        })?)[0],
                    )
                };
                let range = |at| Ok(Interval::new(end((at, false))?.lower, end((at, true))?.upper));
                let ranges = (0..outputs).map(range).collect::<Result<_>>()?;
                // The times are those of one end of one output, which is all that the method gives.
                [abstraction, propagation] =
                    [abstraction, propagation].map(|it| it / (2 * outputs) as f64);
                ranges
            }
        };
        let mean =
            |pick: fn(&Interval) -> f64| ranges.iter().map(pick).sum::<f64>() / ranges.len() as f64;
        let (upper, width) = (mean(|range| range.upper), mean(|range| range.width()));
        Ok((Run { upper, width, abstraction, propagation }, ranges))
    }
}
