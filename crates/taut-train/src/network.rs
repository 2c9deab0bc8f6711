//! A model as tensors that candle can differentiate.

use candle_core::{Device, Tensor, Var};
use taut_io::data::Normalise;
use taut_io::layers::{Layer, LayerOp, Model, Slopes};

use crate::error::Result;
use crate::kernels::{linear, rectify};
use crate::patches::{Patches, rows};

/// What a variable is for, which decides how it may move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Weight,
    /// Stays in `[0, 1]`, so that the activation is monotone and convex.
    Slope,
    /// Pruning's scale of a channel. Stays non-negative, so that it commutes with a rectifier.
    Gate,
}

/// A layer's tensors. Those that are learned are variables.
enum Step {
    Linear {
        weights: Tensor,
        bias: Tensor,
        patches: Option<Tensor>,
        gate: Option<Tensor>,
    },
    Rectify(Tensor),
    Add(usize),
    Scale(Tensor, Tensor),
    /// The rows of each element of the window, and for a mean the factor of their sum.
    Pool(Vec<Tensor>, Option<Tensor>),
    Select(Tensor),
    Same,
}

/// A model under training. Its batches have a row per input and a column per sample.
pub struct Network {
    model: Model,
    normalise: Step,
    steps: Vec<Step>,
    variables: Vec<(Var, Role)>,
}

/// The centres and the radii of a batch of boxes.
type Boxes = (Tensor, Tensor);

impl Network {
    /// The network of `model`, with a gate on each channel of the layers in `gated`.
    pub fn new(model: &Model, normalise: Option<&Normalise>, gated: &[usize]) -> Result<Self> {
        let normalise = match normalise {
            None => Step::Same,
            Some(Normalise { mean, deviation }) => Step::Scale(
                column(deviation.iter().map(|deviation| deviation.recip() as f32))?,
                column(mean.iter().zip(deviation).map(|(mean, it)| (-mean / it) as f32))?,
            ),
        };
        let mut network =
            Self { model: model.clone(), normalise, steps: vec![], variables: vec![] };
        for (index, layer) in model.layers.iter().enumerate() {
            let step = network.step(layer, model.shape(layer.source), gated.contains(&index))?;
            network.steps.push(step);
        }
        Ok(network)
    }

    fn step(&mut self, layer: &Layer, read: &[usize], is_gated: bool) -> Result<Step> {
        let mut variable = |values: &[f32], shape: &[usize], role| -> Result<Tensor> {
            let variable = Var::from_slice(values, shape, &Device::Cpu)?;
            self.variables.push((variable.clone(), role));
            Ok(variable.into_inner())
        };
        let (size, patches) =
            (layer.shape.iter().product(), |window| Patches::new(window, read, &layer.shape));
        Ok(match &layer.op {
            LayerOp::Linear(linear) => {
                let channels = linear.bias.len();
                let shape =
                    [linear.groups, channels / linear.groups, linear.weights.len() / channels];
                Step::Linear {
                    weights: variable(&linear.weights, &shape, Role::Weight)?,
                    bias: variable(&linear.bias, &[channels], Role::Weight)?,
                    patches: linear
                        .window
                        .as_ref()
                        .map(|it| patches(it)?.by_channel())
                        .transpose()?,
                    gate: is_gated
                        .then(|| variable(&vec![1.0; channels], &[channels, 1], Role::Gate))
                        .transpose()?,
                }
            }
            LayerOp::Rectify(Slopes::Fixed(slope)) => {
                Step::Rectify(Tensor::from_vec(vec![*slope; size], size, &Device::Cpu)?)
            }
            LayerOp::Rectify(Slopes::Learned(slopes)) => {
                Step::Rectify(variable(slopes, &[size], Role::Slope)?)
            }
            LayerOp::Add(other) => Step::Add(*other),
            LayerOp::Scale(factors, shifts) => {
                Step::Scale(column(factors.iter().copied())?, column(shifts.iter().copied())?)
            }
            LayerOp::MaxPool(window) => {
                let mut windows = patches(window)?.windows();
                // In the padding, another element of the window leaves the maximum as it is.
                for window in &mut windows {
                    let inside = window.iter().find_map(|tap| *tap);
                    window.iter_mut().for_each(|tap| *tap = tap.or(inside));
                }
                Step::Pool(elements(&windows)?, None)
            }
            LayerOp::AveragePool(window, counts_padding) => {
                let windows = patches(window)?.windows();
                let counted = |tap: &&Option<usize>| *counts_padding || tap.is_some();
                let factors =
                    windows.iter().map(|it| 1.0 / it.iter().filter(counted).count() as f32);
                Step::Pool(elements(&windows)?, Some(column(factors)?))
            }
            LayerOp::Reshape => Step::Same,
            LayerOp::Select(places) => Step::Select(rows(places.iter().copied())?),
        })
    }

    /// All that is learned.
    pub fn variables(&self) -> &[(Var, Role)] {
        &self.variables
    }

    /// The variables of one role.
    pub fn variables_of(&self, role: Role) -> impl Iterator<Item = &Var> {
        self.variables.iter().filter(move |it| it.1 == role).map(|it| &it.0)
    }

    /// The logits for `batch`. Gradients reach the variables only if the network `learns`.
    pub fn forward(&self, batch: &Tensor, learns: bool) -> Result<Tensor> {
        let mut values = vec![self.normalise.apply(batch, &[], learns)?];
        for (step, layer) in self.steps.iter().zip(&self.model.layers) {
            values.push(step.apply(&values[layer.source], &values, learns)?);
        }
        Ok(values.pop().expect("there is an input"))
    }

    /// Interval bounds on the argument of each layer of rectifiers, for a batch of input boxes.
    pub fn rectified_boxes(&self, input: &Boxes) -> Result<Vec<Boxes>> {
        let is_rectifier = |step: &Step| matches!(step, Step::Rectify(_));
        let last = self.steps.iter().rposition(is_rectifier).unwrap_or(0);
        let mut values = vec![self.normalise.bound(input, &[])?];
        for (step, layer) in self.steps[..last].iter().zip(&self.model.layers) {
            values.push(step.bound(&values[layer.source], &values)?);
        }
        let rectifiers = self.steps.iter().zip(&self.model.layers).filter(|it| is_rectifier(it.0));
        Ok(rectifiers.map(|(_, layer)| values[layer.source].clone()).collect())
    }

    /// The model as it is now, with the gates multiplied into the weights.
    pub fn model(&self) -> Result<Model> {
        let mut model = self.model.clone();
        for (step, layer) in self.steps.iter().zip(&mut model.layers) {
            match (step, &mut layer.op) {
                (Step::Linear { weights, bias, gate, .. }, LayerOp::Linear(linear)) => {
                    let values = |all: &Tensor| gated(all, gate.as_ref())?.flatten_all()?.to_vec1();
                    (linear.weights, linear.bias) = (values(weights)?, values(bias)?);
                }
                (Step::Rectify(learned), LayerOp::Rectify(Slopes::Learned(slopes))) => {
                    *slopes = learned.to_vec1()?;
                }
                _ => {}
            }
        }
        Ok(model)
    }
}

impl Step {
    fn apply(&self, input: &Tensor, values: &[Tensor], learns: bool) -> Result<Tensor> {
        let own = |tensor: &Tensor| if learns { tensor.clone() } else { tensor.detach() };
        Ok(match self {
            Self::Linear { weights, bias, patches, gate } => {
                let sums = linear(&own(weights), &own(bias), patches.as_ref(), input)?;
                gated(&sums, gate.as_ref().map(own).as_ref())?
            }
            Self::Rectify(slopes) => rectify(input, &own(slopes))?,
            Self::Add(other) => (input + &values[*other])?,
            Self::Scale(factors, shifts) => input.broadcast_mul(factors)?.broadcast_add(shifts)?,
            Self::Pool(elements, factors) => {
                let mut result = input.index_select(&elements[0], 0)?;
                for rows in &elements[1..] {
                    let next = input.index_select(rows, 0)?;
                    result = if factors.is_some() { result + next } else { result.maximum(&next) }?;
                }
                gated(&result, factors.as_ref())?
            }
            Self::Select(rows) => input.index_select(rows, 0)?,
            Self::Same => input.clone(),
        })
    }

    fn bound(&self, (centre, radius): &Boxes, values: &[Boxes]) -> Result<Boxes> {
        let apply = |input: &Tensor| self.apply(input, &[], true);
        Ok(match self {
            Self::Linear { weights, bias, patches, gate } => {
                // The sign is a constant of the gradient, and this is far quicker than `abs`.
                let sizes = (weights * weights.detach().sign()?)?;
                let spread = linear(&sizes, &bias.zeros_like()?, patches.as_ref(), radius)?;
                (apply(centre)?, gated(&spread, gate.as_ref())?)
            }
            Self::Add(other) => ((centre + &values[*other].0)?, (radius + &values[*other].1)?),
            Self::Scale(factors, _) => (apply(centre)?, radius.broadcast_mul(&factors.abs()?)?),
            Self::Select(_) | Self::Same => (apply(centre)?, apply(radius)?),
            // These are monotone.
            Self::Rectify(_) | Self::Pool(..) => {
                let (lower, upper) = (apply(&(centre - radius)?)?, apply(&(centre + radius)?)?);
                (((&upper + &lower)? * 0.5)?, ((upper - lower)? * 0.5)?)
            }
        })
    }
}

/// `values` in as many equal parts as there are `factors`, each times its own.
fn gated(values: &Tensor, factors: Option<&Tensor>) -> candle_core::Result<Tensor> {
    let Some(factors) = factors else { return Ok(values.clone()) };
    values.reshape((factors.elem_count(), ()))?.broadcast_mul(factors)?.reshape(values.shape())
}

/// For each element of the kernel, its row in each of `windows`.
fn elements(windows: &[Vec<Option<usize>>]) -> Result<Vec<Tensor>> {
    (0..windows[0].len()).map(|at| rows(windows.iter().map(|window| window[at]))).collect()
}

fn column(values: impl Iterator<Item = f32>) -> Result<Tensor> {
    Ok(Tensor::from_iter(values, &Device::Cpu)?.unsqueeze(1)?)
}
