//! Agglomerative clustering by what a merge costs the outputs.
//!
//! A neuron's argument is a sum of terms, and a group's is the sum of the hulls of its members'
//! terms. A group costs its members' influence times the width of its value.

use taut_core::Interval;
use taut_core::kernel::{max, vectorized};

/// Terms that are compared in one instruction or two.
type Chunk = [f32; 8];

/// The terms and the influence of some neurons.
pub(crate) struct Profiles {
    chunks: usize,
    /// The terms are stored in this unit, which keeps them within the range of `f32`.
    unit: f64,
    /// For each neuron, its terms' upper ends and then their negated lower ends.
    ends: Vec<Chunk>,
    influences: Vec<f64>,
}

impl Profiles {
    /// Neurons of `terms` terms each, all zero so far, and none larger than about `unit`.
    pub fn new(influences: Vec<f64>, terms: usize, unit: f64) -> Self {
        let chunks = terms.div_ceil(8);
        let unit = if unit.is_normal() { unit } else { 1.0 };
        Self { chunks, unit, ends: vec![[0.0; 8]; 2 * chunks * influences.len()], influences }
    }

    /// Sets the `(position, range)` terms of `neuron`.
    #[inline(always)]
    pub fn set(&mut self, neuron: usize, terms: impl Iterator<Item = (usize, Interval)>) {
        let own = self.ends[2 * self.chunks * neuron..][..2 * self.chunks].as_flattened_mut();
        let ((uppers, lowers), factor) = (own.split_at_mut(8 * self.chunks), self.unit.recip());
        for (at, term) in terms {
            (uppers[at], lowers[at]) =
                ((factor * term.upper) as f32, (-factor * term.lower) as f32);
        }
    }

    /// The ends of the argument that `a` and `b` would have as a group.
    #[inline(always)]
    fn joint(&self, a: usize, b: usize) -> (f64, f64) {
        let [mut uppers, mut lowers] = [[0.0; 8]; 2];
        for (half, sums) in [&mut uppers, &mut lowers].into_iter().enumerate() {
            let ends =
                |neuron: usize| &self.ends[(2 * neuron + half) * self.chunks..][..self.chunks];
            for (a, b) in ends(a).iter().zip(ends(b)) {
                (0..8).for_each(|k| sums[k] += if a[k] > b[k] { a[k] } else { b[k] });
            }
        }
        let total = |s: Chunk| ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
        (-self.unit * f64::from(total(lowers)), self.unit * f64::from(total(uppers)))
    }

    fn absorb(&mut self, a: usize, b: usize) {
        let ranges = [a, b].map(|neuron| 2 * self.chunks * neuron..2 * self.chunks * (neuron + 1));
        let [own, other] = self.ends.get_disjoint_mut(ranges).expect("the neurons differ");
        let pairs = own.as_flattened_mut().iter_mut().zip(other.as_flattened());
        pairs.for_each(|(own, other)| *own = own.max(*other));
        self.influences[a] += self.influences[b];
    }
}

/// Joins the cheapest pair of groups until `size` neurons are left, a group counting as
/// `group_cost`. Returns the groups; `width` is as in [`crate::select::Pool`].
pub(crate) fn cluster(
    mut profiles: Profiles,
    size: usize,
    group_cost: usize,
    width: impl Fn(f64, f64) -> f64,
) -> Vec<Vec<usize>> {
    let count = profiles.influences.len();
    let mut leaders = Vec::from_iter(0..count);
    vectorized(
        #[inline(always)]
        || {
            let (mut own, mut members) = (vec![0.0; count], vec![1; count]);
            // What joining each pair adds to the cost, with the larger index first. Costs are not
            // negative, so their bits are in their order, and integers make the search vectorise.
            let mut rises = vec![u32::MAX; count * (count - 1) / 2];
            let slot = |a: usize, b: usize| a.max(b) * (a.max(b) - 1) / 2 + a.min(b);
            let unit =
                profiles.influences.iter().sum::<f64>() * width(-profiles.unit, profiles.unit);
            let per_unit = if unit.is_normal() { unit.recip() } else { 1.0 };
            let mut open = Vec::with_capacity(count);
            let (mut changed, mut left) = (Vec::from_iter(0..count), count);
            loop {
                for a in changed.drain(..) {
                    let (lower, upper) = profiles.joint(a, a);
                    own[a] = profiles.influences[a] * width(lower, upper);
                    for &b in &open {
                        let (lower, upper) = profiles.joint(a, b);
                        let influence = profiles.influences[a] + profiles.influences[b];
                        let rise = influence * width(lower, upper) - own[a] - own[b];
                        rises[slot(a, b)] = (max(rise * per_unit, 0.0) as f32).to_bits();
                    }
                    open.push(a);
                }
                let least = rises.iter().fold(u32::MAX, |least, &rise| least.min(rise));
                let at = rises.iter().position(|&rise| rise == least).expect("there is a pair");
                let b = (8 * at + 1).isqrt().div_ceil(2);
                let a = at - slot(b, 0);
                let cost = |members: usize| group_cost.min(members);
                left -= cost(members[a]) + cost(members[b]) - cost(members[a] + members[b]);
                members[a] += members[b];
                leaders
                    .iter_mut()
                    .for_each(|leader| *leader = if *leader == b { a } else { *leader });
                if left <= size {
                    break;
                }
                profiles.absorb(a, b);
                open.retain(|&other| other != b);
                open.iter().for_each(|&other| rises[slot(b, other)] = u32::MAX);
                open.retain(|&other| other != a);
                changed.push(a);
            }
        },
    );
    let mut order = Vec::from_iter(0..count);
    order.sort_by_key(|&neuron| leaders[neuron]);
    let groups = order.chunk_by(|&a, &b| leaders[a] == leaders[b]);
    groups.filter(|group| group.len() > 1).map(<[usize]>::to_vec).collect()
}
