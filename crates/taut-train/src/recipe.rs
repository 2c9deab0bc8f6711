//! The settings of a training run.

/// How to train.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    /// The passes over the data.
    pub epochs: usize,
    /// The samples in a step; not zero.
    pub batch_size: usize,
    /// Adam's largest step. It falls to zero over the run.
    pub learning_rate: f64,
    /// The loss is lowered by this times the mean square of the PReLU slopes.
    pub beta: f64,
    /// Replaces half of each batch by adversarial examples.
    pub adversary: Option<Adversary>,
    /// Rewards neurons that keep their sign near a sample.
    pub stability: Option<Stability>,
    /// The share of each layer's neurons or channels to remove halfway; below 1.
    pub prune: Option<f64>,
    /// The seed of the order of the samples and of the adversary.
    pub seed: u64,
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            epochs: 10,
            batch_size: 128,
            learning_rate: 0.002,
            beta: 0.2,
            adversary: None,
            stability: None,
            prune: None,
            seed: 0,
        }
    }
}

/// Signed gradient ascent on the inputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Adversary {
    /// How far each input may move.
    pub epsilon: f64,
    /// One step is FGSM. More are PGD, from a random start.
    pub steps: usize,
}

/// The ReLU-stability loss of Xiao et al.: `-tanh(1 + l·u)` for a neuron with the interval bounds
/// `l` and `u`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stability {
    /// The radius for which the bounds are taken.
    pub epsilon: f64,
    /// The factor of the mean over all neurons.
    pub weight: f64,
}
