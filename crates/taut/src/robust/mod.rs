//! Local robustness of a classifier on the samples of a data set.
//!
//! A sample is robust at ε if its label alone has the largest output on every input that differs
//! from the sample by at most ε in each value.

mod radius;
mod range;
mod totals;
mod workers;

use taut_core::{
    Atom, Formula, Graph, Interval, Number, Property, Rigor, Variable, Verdict, Witness,
};
use taut_io::data::{DataSet, Normalise};

pub use self::radius::{Radius, largest_radius};
pub use self::range::{Outside, clipping_range};
pub use self::totals::Totals;
pub use self::workers::map_in_parallel;
use crate::{Auto, Error, Options, verify};

/// A network and samples that fit it: see [`DataSet::fit`].
///
/// ```
/// use taut::io::data::DataSet;
/// use taut::robust::{Classifier, Robustness, clipping_range};
/// use taut::{Graph, Options, Precision};
///
/// // The identity prefers the class of its larger input.
/// let network = Graph::new(2, Precision::Single);
/// let data = DataSet::new(vec![2], vec![0.75, 0.25], vec![0]);
/// let range = clipping_range(&data, None)?;
/// let classifier = Classifier { network: &network, data: &data, normalise: None, range };
/// assert_eq!(classifier.decide(0, 0.2, &Options::default())?.0, Robustness::Robust);
/// assert_eq!(classifier.decide(0, 0.3, &Options::default())?.0, Robustness::NotRobust);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
pub struct Classifier<'a> {
    /// The network.
    pub network: &'a Graph,
    /// The samples. Radii are in their units.
    pub data: &'a DataSet,
    /// What is done to a sample before the network sees it.
    pub normalise: Option<&'a Normalise>,
    /// The values that a perturbed sample may take. It holds the samples themselves.
    pub range: Interval,
}

/// What is known of a sample at a radius.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Robustness {
    /// Proved in exact arithmetic.
    Robust,
    /// The sample is misclassified, or a counterexample has been replayed.
    NotRobust,
    /// The time ran out.
    TimedOut,
    /// The verifier gave up sooner.
    Unknown,
}

/// A perturbed sample that the network takes for another class.
#[derive(Clone, Debug, PartialEq)]
pub struct Counterexample {
    /// Its values, in the units of the samples.
    pub values: Vec<f64>,
    /// The class that the network prefers.
    pub class: usize,
}

impl Classifier<'_> {
    /// Whether the label of `sample` alone has the largest output.
    pub fn is_correct(&self, sample: usize) -> bool {
        let values = self.data.sample(sample).iter().enumerate();
        let input =
            values.map(|(at, &value)| self.seen(at, Interval::point(value.into())).centre());
        let outputs = self.network.evaluate(&Vec::from_iter(input));
        let label = self.label(sample);
        self.rivals(sample).all(|rival| outputs[rival] < outputs[label])
    }

    /// The query: `unsat` just if `sample` is robust at the finite radius `epsilon`.
    ///
    /// The box is never too small. Each end is moved outward by a float after every rounding, and
    /// once more because the shortest decimal of a float is up to half a step away from it.
    pub fn property(&self, sample: usize, epsilon: f64) -> Property {
        let decimal = |end: f64| -> Number {
            if f64::from(end as f32) == end && end.is_finite() {
                // Such as an end of the range, which is not moved outward.
                return end.into();
            }
            format!("{:e}", end.clamp(f64::MIN, f64::MAX)).parse().expect("a float prints as one")
        };
        let at_most = |terms: &[(Variable, f64)], bound| {
            let terms = terms.iter().map(|&(variable, factor)| (variable, factor.into())).collect();
            Formula::Atom(Atom { terms, bound, strict: false })
        };
        let mut parts = Vec::new();
        for (at, &value) in self.data.sample(sample).iter().enumerate() {
            let (value, reach) = (f64::from(value), epsilon.next_up());
            let around = Interval::new(value - reach, value + reach).widened().widened();
            let side = self.seen(at, around.intersect(self.range));
            parts.push(at_most(&[(Variable::Input(at), -1.0)], -&decimal(side.lower)));
            parts.push(at_most(&[(Variable::Input(at), 1.0)], decimal(side.upper)));
        }
        let label = Variable::Output(self.label(sample));
        let wins = |rival| at_most(&[(label, 1.0), (Variable::Output(rival), -1.0)], 0.0.into());
        parts.push(Formula::Or(self.rivals(sample).map(wins).collect()));
        let (inputs, outputs) = (self.network.inputs(), self.network.outputs());
        Property { inputs, outputs, formula: Formula::And(parts) }
    }

    /// Decides `sample` at `epsilon`. A misclassified sample comes without a counterexample.
    pub fn decide(
        &self,
        sample: usize,
        epsilon: f64,
        options: &Options,
    ) -> Result<(Robustness, Option<Counterexample>), Error> {
        if !self.is_correct(sample) {
            return Ok((Robustness::NotRobust, None));
        }
        let property = self.property(sample, epsilon);
        Ok(match verify(self.network, &property, &Auto::default(), options)?.verdict {
            Verdict::Unsat(Rigor::Exact) => (Robustness::Robust, None),
            Verdict::Sat(witness) => (Robustness::NotRobust, self.counterexample(sample, witness)),
            Verdict::TimedOut => (Robustness::TimedOut, None),
            Verdict::Unsat(Rigor::Tolerance) | Verdict::Unknown(_) => (Robustness::Unknown, None),
        })
    }

    fn counterexample(&self, sample: usize, witness: Witness) -> Option<Counterexample> {
        let Witness { inputs: mut values, outputs } = witness;
        if let Some(Normalise { mean, deviation }) = self.normalise {
            for (at, value) in values.iter_mut().enumerate() {
                *value = *value * deviation[at] + mean[at];
            }
        }
        let class = self.rivals(sample).max_by(|&a, &b| outputs[a].total_cmp(&outputs[b]))?;
        Some(Counterexample { values, class })
    }

    /// A range that holds what the network sees of `side` at input `at`.
    fn seen(&self, at: usize, side: Interval) -> Interval {
        let Some(Normalise { mean, deviation }) = self.normalise else { return side };
        let centred = Interval::new(side.lower - mean[at], side.upper - mean[at]).widened();
        let [lower, upper] = [centred.lower, centred.upper].map(|end| end / deviation[at]);
        Interval::new(lower, upper).widened().widened()
    }

    fn label(&self, sample: usize) -> usize {
        self.data.labels()[sample] as usize
    }

    fn rivals(&self, sample: usize) -> impl Iterator<Item = usize> {
        let label = self.label(sample);
        (0..self.network.outputs()).filter(move |&class| class != label)
    }
}
