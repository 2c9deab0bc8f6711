//! What training minimises, and the adversary that maximises it.

use candle_core::{Device, Tensor, Var};
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use taut_core::Interval;
use taut_io::data::DataSet;

use crate::error::Result;
use crate::network::{Network, Role};
use crate::recipe::{Adversary, Recipe};

/// The factor of pruning's penalty, the mean of the gates.
const SPARSITY: f64 = 0.05;
/// The stability loss triples the work for a sample, so it looks at this many of each batch.
const STABILITY_SAMPLES: usize = 32;
/// The steps of PGD add up to this many radii.
const PGD_PATH: f64 = 2.5;

/// Samples and their labels. `inputs` has a column per sample.
pub struct Batch {
    pub inputs: Tensor,
    pub labels: Vec<u32>,
}

impl Batch {
    pub fn new(data: &DataSet, indices: &[usize]) -> Result<Self> {
        // Turning a few samples at a time writes whole cache lines.
        const BLOCK: usize = 16;
        let mut values = vec![0.0; data.sample_size() * indices.len()];
        for (block, chosen) in indices.chunks(BLOCK).enumerate() {
            let samples = Vec::from_iter(chosen.iter().map(|&index| data.sample(index)));
            for (input, row) in values.chunks_mut(indices.len()).enumerate() {
                let cells = row[block * BLOCK..].iter_mut().zip(&samples);
                cells.for_each(|(cell, sample)| *cell = sample[input]);
            }
        }
        let inputs = Tensor::from_vec(values, (data.sample_size(), indices.len()), &Device::Cpu)?;
        Ok(Self { inputs, labels: indices.iter().map(|&index| data.labels()[index]).collect() })
    }

    /// The batch with its first half attacked, and kept within `range`.
    pub fn attacked(
        self,
        network: &Network,
        Adversary { epsilon, steps }: Adversary,
        range: Interval,
        random: &mut Xoshiro256PlusPlus,
    ) -> Result<Self> {
        let half = self.labels.len().div_ceil(2);
        let clean = self.inputs.narrow(1, 0, half)?.contiguous()?;
        let (lower, upper) = around(&clean, epsilon, range)?;
        let (mut point, mut length) = (clean, epsilon);
        if steps > 1 {
            let noise = (0..point.elem_count()).map(|_| random.random::<f32>());
            let noise = Tensor::from_iter(noise, &Device::Cpu)?.reshape(point.shape())?;
            point = (&lower + (&upper - &lower)? * noise)?;
            length *= PGD_PATH / steps as f64;
        }
        for _ in 0..steps {
            let variable = Var::from_tensor(&point)?;
            let loss = cross_entropy(&network.forward(&variable, false)?, &self.labels[..half])?;
            if let Some(gradient) = loss.backward()?.get(&variable) {
                point = (point + gradient.sign()? * length)?.maximum(&lower)?.minimum(&upper)?;
            }
        }
        self.inputs.slice_set(&point, 1, 0)?;
        Ok(self)
    }
}

/// The cross-entropy of `network` on `batch`, and that plus all the penalties of `recipe`.
pub fn losses(
    network: &Network,
    batch: &Batch,
    recipe: &Recipe,
    range: Interval,
) -> Result<(f32, Tensor)> {
    let error = cross_entropy(&network.forward(&batch.inputs, true)?, &batch.labels)?;
    let gates = network.variables_of(Role::Gate).map(|gate| Ok(gate.as_tensor().clone()));
    let mut penalties = vec![slope_penalty(network, recipe.beta)?, weighted_mean(gates, SPARSITY)?];
    if let Some(stability) = recipe.stability {
        let few = batch.inputs.narrow(1, 0, STABILITY_SAMPLES.min(batch.labels.len()))?;
        let (lower, upper) = around(&few.contiguous()?, stability.epsilon, range)?;
        let boxes = (((&upper + &lower)? * 0.5)?, ((upper - lower)? * 0.5)?);
        // l·u is the square of the centre less that of the radius.
        let term =
            |(centre, radius): (Tensor, Tensor)| ((centre.sqr()? - radius.sqr()?)? + 1.0)?.tanh();
        let terms = network.rectified_boxes(&boxes)?.into_iter().map(term);
        penalties.push(weighted_mean(terms, -stability.weight)?);
    }
    let total = penalties.into_iter().flatten().try_fold(error.clone(), |sum, term| sum + term)?;
    Ok((error.to_scalar()?, total))
}

/// `-beta * mean(α²)` over all learned slopes, if that is anything.
pub fn slope_penalty(network: &Network, beta: f64) -> Result<Option<Tensor>> {
    let slopes = network.variables_of(Role::Slope).filter(|_| beta != 0.0);
    weighted_mean(slopes.map(|slopes| slopes.sqr()), -beta)
}

/// `weight` times the mean of all the elements of `terms`, if there are any.
fn weighted_mean(
    terms: impl Iterator<Item = candle_core::Result<Tensor>>,
    weight: f64,
) -> Result<Option<Tensor>> {
    let (mut sum, mut count) = (None::<Tensor>, 0);
    for term in terms {
        let term = term?;
        count += term.elem_count();
        sum = Some(sum.map_or(term.sum_all(), |sum| sum + term.sum_all())?);
    }
    Ok(sum.map(|sum| sum * (weight / count as f64)).transpose()?)
}

fn cross_entropy(logits: &Tensor, labels: &[u32]) -> Result<Tensor> {
    let shifted = logits.broadcast_sub(&logits.detach().max_keepdim(0)?)?;
    let labels = Tensor::from_slice(labels, (1, labels.len()), &Device::Cpu)?;
    Ok((shifted.exp()?.sum_keepdim(0)?.log()? - shifted.gather(&labels, 0)?)?.mean_all()?)
}

/// The lower and the upper corners of the boxes of radius `epsilon` about `inputs`, within `range`.
fn around(inputs: &Tensor, epsilon: f64, range: Interval) -> Result<(Tensor, Tensor)> {
    let values: Vec<f32> = inputs.flatten_all()?.to_vec1()?;
    let corner = |shift: f64| {
        let moved = values.iter().map(|&value| range.clamp(f64::from(value) + shift) as f32);
        Tensor::from_vec(moved.collect(), inputs.shape(), &Device::Cpu)
    };
    Ok((corner(-epsilon)?, corner(epsilon)?))
}
