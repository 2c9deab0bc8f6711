//! Turning a trained ReLU network into a PReLU one, as nearly linear as its accuracy allows.

use taut_io::data::DataSet;
use taut_io::layers::{LayerOp, Model, Slopes};

use crate::error::{Result, TrainError};
use crate::{Event, Recipe, Trainer};

/// The reward for a slope has no gradient at zero, so fine-tuning starts from at least this.
const LEAST_SLOPE: f32 = 0.1;
/// The factor between the values of β that are tried, until one has passed and one has failed.
const GROWTH: f64 = 3.0;
/// The search ends once the two are within this factor.
const CLOSE_ENOUGH: f64 = 2.0;
const MOST_ROUNDS: usize = 8;

/// The result of [`Trainer::soften`].
#[derive(Clone, Debug)]
pub struct Softened {
    /// The PReLU network.
    pub model: Model,
    /// The largest β that kept to the budget. With none, the model computes what it did before.
    pub beta: Option<f64>,
    /// The accuracy of the given network.
    pub accuracy_before: f64,
}

impl Trainer<'_> {
    /// Gives `model` learned slopes and fine-tunes it by `recipe` in rounds. β starts at the
    /// recipe's, and rises while the accuracy on `held_out` has lost no more than `budget`.
    pub fn soften(
        &self,
        model: &Model,
        recipe: &Recipe,
        held_out: &DataSet,
        budget: f64,
    ) -> Result<Softened> {
        if model.slopes().is_empty() {
            return Err(TrainError::NoRectifier);
        }
        let accuracy_before = self.accuracy(model, held_out)?;
        let mut best =
            Softened { model: with_slopes(model, f32::MIN), beta: None, accuracy_before };
        let (mut beta, mut failed) = (recipe.beta, None);
        for _ in 0..MOST_ROUNDS {
            let start = with_slopes(&best.model, LEAST_SLOPE);
            let tuned = self.train(&start, &Recipe { beta, ..recipe.clone() })?;
            let accuracy = self.accuracy(&tuned, held_out)?;
            // The slack keeps a loss of exactly the budget from hanging on rounding.
            let is_within_budget = accuracy_before - accuracy <= budget + 1e-12;
            (self.observe)(Event::Tried { beta, accuracy, is_within_budget });
            if is_within_budget {
                (best.model, best.beta) = (tuned, Some(beta));
            } else {
                failed = Some(beta);
            }
            beta = match (best.beta, failed) {
                _ if beta == 0.0 => break,
                (Some(passed), Some(failed)) if failed <= CLOSE_ENOUGH * passed => break,
                (Some(passed), Some(failed)) => (passed * failed).sqrt(),
                (Some(_), None) => beta * GROWTH,
                (None, _) => beta / GROWTH,
            };
        }
        Ok(best)
    }
}

/// `model` with a learned slope of at least `least` for each rectified neuron.
fn with_slopes(model: &Model, least: f32) -> Model {
    let mut model = model.clone();
    for layer in &mut model.layers {
        let LayerOp::Rectify(slopes) = &mut layer.op else { continue };
        *slopes = Slopes::Learned(match slopes {
            Slopes::Fixed(slope) => vec![slope.max(least); layer.shape.iter().product()],
            Slopes::Learned(slopes) => slopes.iter().map(|slope| slope.max(least)).collect(),
        });
    }
    model
}
