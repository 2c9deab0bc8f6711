//! Sweeps, with `μ` taken from the neurons' slopes or from a certificate's multipliers.

use rayon::prelude::*;
use taut_certificate::Multipliers;
use taut_core::Interval;

use crate::Invalid;
use crate::network::Sum;
use crate::state::State;
use crate::sweep::{Forms, Kink, each, sweep};

/// The forms of one sweep: some variables, each as it is and negated.
pub(crate) const LANES: usize = 16;
pub(crate) type Lanes = [f64; LANES];

/// How far a sweep goes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    /// To the nearest neurons that are not folded.
    Near,
    /// To the inputs.
    Far,
}

impl State {
    /// The ranges of `sums` of refreshed variables, by the neurons' own slopes.
    pub fn ranges_of(&self, sums: &[Sum], depth: Depth) -> Vec<Interval> {
        let bound = |batch: &[Sum]| {
            let forms = self.both_ends(batch, |kink, lambda| {
                let mu = self.by_slopes(kink, lambda, depth);
                (mu, each(|k| kink.least(lambda[k], mu[k])))
            });
            ends(&forms).into_iter().take(batch.len())
        };
        sums.par_chunks(LANES / 2).with_min_len(4).flat_map_iter(bound).collect()
    }

    /// Sweeps up to `LANES / 2` sums without radii, each as it is and negated.
    pub fn both_ends(
        &self,
        sums: &[Sum],
        relax: impl FnMut(Kink, Lanes) -> (Lanes, Lanes),
    ) -> Forms<LANES> {
        let (mut forms, mut terms) = (Forms::ZERO, Vec::new());
        for (at, sum) in sums.iter().enumerate() {
            let signs: Lanes = each(|k| if k / 2 == at { [1.0, -1.0][k % 2] } else { 0.0 });
            forms.constant[2 * at..][..2].copy_from_slice(&[sum.bias, -sum.bias]);
            forms.size[2 * at..][..2].fill(self.range_of(sum, 0.0).1);
            terms.extend(sum.terms.iter().map(|term| (term.0, each(|k| signs[k] * term.1))));
        }
        sweep((self, &self.ranges), forms, &terms, relax)
    }

    /// Sweeps one form with the given `multipliers`, and shows each bracket to `note`.
    pub fn by_multipliers(
        &self,
        ranges: &[Interval],
        forms: Forms<1>,
        mut terms: Vec<(usize, [f64; 1])>,
        multipliers: &Multipliers,
        mut note: impl FnMut(usize, [f64; 3]),
    ) -> Result<Forms<1>, Invalid> {
        let own = terms.len();
        for &(name, _) in multipliers {
            terms.push((self.network.find(name)?.0, [0.0]));
        }
        // They ascend, and the sweep descends. One that is out of order is merely not used.
        let mut given = terms[own..].iter().zip(multipliers).rev().peekable();
        Ok(sweep((self, ranges), forms, &terms, |kink, [lambda]| {
            let mu = match given.next_if(|(term, _)| term.0 == kink.variable) {
                Some((_, &(_, mu))) if !kink.is_input => mu,
                _ => self.by_slopes(kink, [lambda], Depth::Far)[0],
            };
            let least = kink.least(lambda, mu);
            note(kink.variable, [lambda, mu, least]);
            ([mu], [least])
        }))
    }

    /// The `μ` that the slopes of `kink` suggest.
    #[inline(always)]
    pub fn by_slopes<const N: usize>(
        &self,
        kink: Kink,
        lambda: [f64; N],
        depth: Depth,
    ) -> [f64; N] {
        let facts = &self.facts[kink.variable];
        let goes_on = !kink.is_input && (depth == Depth::Far || facts.is_folded);
        let [below, above] = if goes_on { facts.slopes } else { [0.0; 2] };
        each(|k| lambda[k] * if lambda[k] >= 0.0 { below } else { above })
    }
}

/// The ranges that [`State::both_ends`] has found.
pub(crate) fn ends(forms: &Forms<LANES>) -> [Interval; LANES / 2] {
    std::array::from_fn(|at| Interval::new(forms.bound(2 * at), -forms.bound(2 * at + 1)))
}
