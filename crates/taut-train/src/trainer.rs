//! The training loop.

use std::time::{Duration, Instant};

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use taut_core::Interval;
use taut_io::data::{DataSet, Normalise};
use taut_io::layers::Model;

use crate::checkpoint::Checkpoints;
use crate::error::{Result, TrainError};
use crate::loss::{Batch, losses};
use crate::network::{Network, Role};
use crate::optimiser::Adam;
use crate::prune;
use crate::recipe::Recipe;

/// The share of the steps over which the learning rate rises from zero.
const WARM_UP: f64 = 0.03;
const EVALUATION_BATCH: usize = 128;

/// What a [`Trainer`] reports as it goes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields are named in full")]
pub enum Event {
    /// A checkpoint held this many epochs.
    Resumed { epochs: usize },
    /// A step is done.
    Step { done: usize, steps: usize },
    /// An epoch, counted from 1, is done and saved. The loss is the mean cross-entropy.
    Epoch { epoch: usize, epochs: usize, loss: f64, time: Duration },
    /// A network has been fine-tuned with this β, and measured.
    Tried { beta: f64, accuracy: f64, is_within_budget: bool },
}

/// The data to learn from, and where progress goes. Models must fit the data: see [`DataSet::fit`].
#[derive(Clone, Copy)]
pub struct Trainer<'a> {
    /// The samples.
    pub data: &'a DataSet,
    /// What is done to a sample before the model sees it. It does not become part of the model.
    pub normalise: Option<&'a Normalise>,
    /// The values that a perturbed sample may take.
    pub range: Interval,
    /// Where each epoch is saved, and an interrupted run is picked up.
    pub checkpoints: Option<&'a Checkpoints>,
    /// Hears of the progress.
    pub observe: &'a dyn Fn(Event),
}

impl<'a> Trainer<'a> {
    /// A silent trainer without normalisation, clipping or checkpoints.
    pub fn new(data: &'a DataSet) -> Self {
        Self { data, normalise: None, range: Interval::ALL, checkpoints: None, observe: &|_| {} }
    }

    /// `model` after training. The same recipe gives the same weights, interrupted or not.
    pub fn train(&self, model: &Model, recipe: &Recipe) -> Result<Model> {
        let Some(share) = recipe.prune else { return self.fit(model, recipe, &[])?.model() };
        let prunable = prune::prunable(model);
        if prunable.is_empty() {
            return Err(TrainError::NothingToPrune);
        }
        let [first, second] = [recipe.epochs / 2, recipe.epochs.div_ceil(2)]
            .map(|epochs| Recipe { epochs: epochs.max(1), ..recipe.clone() });
        let gated = self.fit(model, &first, &prunable)?;
        let mut pruned = gated.model()?;
        for (&layer, gates) in prunable.iter().zip(gated.variables_of(Role::Gate)) {
            prune::remove_weakest(&mut pruned, layer, &gates.flatten_all()?.to_vec1()?, share);
        }
        self.fit(&pruned, &second, &[])?.model()
    }

    fn fit(&self, model: &Model, recipe: &Recipe, gated: &[usize]) -> Result<Network> {
        let network = Network::new(model, self.normalise, gated)?;
        let mut adam = Adam::new(network.variables());
        let slot = self.checkpoints.map(|all| all.slot(self, model, recipe, gated)).transpose()?;
        let saved = slot.as_ref().map_or(Ok(0), |slot| slot.restore(&network, &mut adam))?;
        if saved > 0 {
            (self.observe)(Event::Resumed { epochs: saved });
        }
        let batches = self.data.len().div_ceil(recipe.batch_size);
        let (epochs, steps) = (recipe.epochs, recipe.epochs.saturating_mul(batches));
        for epoch in saved..epochs {
            let (start, mut loss) = (Instant::now(), 0.0);
            let seed = recipe.seed.rotate_left(32) ^ !(epoch as u64);
            let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
            let mut order = Vec::from_iter(0..self.data.len());
            order.shuffle(&mut random);
            for (step, indices) in (epoch * batches..).zip(order.chunks(recipe.batch_size)) {
                let mut batch = Batch::new(self.data, indices)?;
                if let Some(adversary) = recipe.adversary {
                    batch = batch.attacked(&network, adversary, self.range, &mut random)?;
                }
                let (error, total) = losses(&network, &batch, recipe, self.range)?;
                if !error.is_finite() {
                    return Err(TrainError::Diverged(epoch + 1));
                }
                let done = (step as f64 + 0.5) / steps as f64;
                let rate = recipe.learning_rate * (done / WARM_UP).min(1.0 - done);
                adam.descend(network.variables(), &total.backward()?, rate, step)?;
                loss += f64::from(error) / batches as f64;
                (self.observe)(Event::Step { done: step + 1, steps });
            }
            if let Some(slot) = &slot {
                slot.save(&network, &adam, epoch + 1)?;
            }
            (self.observe)(Event::Epoch { epoch: epoch + 1, epochs, loss, time: start.elapsed() });
        }
        Ok(network)
    }

    /// The share of `samples` that `model` gives their own label.
    pub fn accuracy(&self, model: &Model, samples: &DataSet) -> Result<f64> {
        let network = Network::new(model, self.normalise, &[])?;
        let mut right = 0;
        for indices in Vec::from_iter(0..samples.len()).chunks(EVALUATION_BATCH) {
            let batch = Batch::new(samples, indices)?;
            let answers: Vec<u32> = network.forward(&batch.inputs, false)?.argmax(0)?.to_vec1()?;
            right += answers.iter().zip(&batch.labels).filter(|(a, b)| a == b).count();
        }
        Ok(right as f64 / samples.len() as f64)
    }
}
