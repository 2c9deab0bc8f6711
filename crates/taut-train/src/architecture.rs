//! From a description such as `conv16k4s2,res32s2,100` to a model with random weights.

use std::str::FromStr;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use taut_io::layers::{LayerOp, Linear, Model, Slopes, Window};

use crate::error::{Result, TrainError};

const MOST_BLOCKS: usize = 1000;
/// The limit on weights and on neurons, which also keeps every product of sizes in range.
const MOST_NUMBERS: usize = 1 << 27;
const FIRST_SLOPE: f32 = 0.25;
/// Without batch normalisation, a deep residual network trains only if its branches start small.
const BRANCH_GAIN: f32 = 0.25;

/// The activation of all hidden layers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rectifier {
    /// A slope of zero.
    Relu,
    /// This fixed slope.
    Leaky(f32),
    /// A learned slope for each neuron.
    Prelu,
}

/// The hidden layers of a classifier. A dense layer with an output per class follows them.
#[derive(Clone, Debug, PartialEq)]
pub struct Architecture(Vec<Block>);

#[derive(Clone, Debug, PartialEq)]
struct Block {
    text: String,
    kind: Kind,
    /// The neurons or channels, or the side of a pool. A pool without one takes the whole image.
    size: Option<usize>,
    kernel: usize,
    stride: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Dense,
    Convolution,
    Residual,
    MaxPool,
    AveragePool,
}

impl FromStr for Architecture {
    type Err = TrainError;

    fn from_str(text: &str) -> Result<Self> {
        let mut blocks = Vec::new();
        for word in text.split([',', ';', ' ']).filter(|word| !word.is_empty()) {
            let (block, repeats) =
                Block::parse(word).ok_or_else(|| TrainError::UnknownLayer(word.to_owned()))?;
            if blocks.len() + repeats > MOST_BLOCKS {
                return Err(TrainError::TooLarge { what: "layers", limit: MOST_BLOCKS });
            }
            blocks.extend(vec![block; repeats]);
        }
        if blocks.is_empty() {
            Err(TrainError::UnknownLayer(text.into()))
        } else {
            Ok(Self(blocks))
        }
    }
}

impl Block {
    /// The block and how often it is repeated.
    fn parse(word: &str) -> Option<(Self, usize)> {
        let lower = word.to_ascii_lowercase();
        let names = [
            ("conv", Kind::Convolution),
            ("res", Kind::Residual),
            ("maxpool", Kind::MaxPool),
            ("avgpool", Kind::AveragePool),
            ("", Kind::Dense),
        ];
        let (mut rest, kind) =
            names.into_iter().find_map(|(name, kind)| Some((lower.strip_prefix(name)?, kind)))?;
        let mut number = |letter: &str| {
            let digits = rest.strip_prefix(letter)?;
            let end = digits.find(|c: char| !c.is_ascii_digit()).unwrap_or(digits.len());
            let value = digits[..end].parse::<u32>().ok().filter(|&value| value > 0)?;
            rest = &digits[end..];
            Some(value as usize)
        };
        let [size, kernel, stride, repeats] = ["", "k", "s", "x"].map(&mut number);
        let is_plain = kernel.is_none() && stride.is_none();
        let fits = match kind {
            Kind::Dense => size.is_some() && is_plain,
            Kind::Convolution | Kind::Residual => size.is_some(),
            Kind::MaxPool | Kind::AveragePool => is_plain,
        };
        let (kernel, stride) = (kernel.unwrap_or(3), stride.unwrap_or(1));
        let block = Self { text: word.to_owned(), kind, size, kernel, stride };
        (fits && rest.is_empty()).then_some((block, repeats.unwrap_or(1)))
    }
}

impl Architecture {
    /// A model from samples of the shape `input` to `classes` logits, with weights drawn from `seed`.
    pub fn build(
        &self,
        input: &[usize],
        classes: usize,
        rectifier: Rectifier,
        seed: u64,
    ) -> Result<Model> {
        let (model, random) = (Model::new(input.to_vec()), Xoshiro256PlusPlus::seed_from_u64(seed));
        let mut builder = Builder { model, random, rectifier, numbers: 0, layer: "" };
        let mut value = 0;
        for block in &self.0 {
            builder.layer = &block.text;
            value = builder.block(block, value)?;
        }
        builder.linear(value, classes, None, 0.5)?;
        Ok(builder.model)
    }
}

/// Its methods take the value to read, and return the one that they made.
struct Builder<'a> {
    model: Model,
    random: Xoshiro256PlusPlus,
    rectifier: Rectifier,
    /// The weights and neurons so far.
    numbers: usize,
    /// The description of the layer being built.
    layer: &'a str,
}

impl Builder<'_> {
    fn block(&mut self, block: &Block, source: usize) -> Result<usize> {
        let shape = self.model.shape(source).to_vec();
        let window = |kernel, stride| Window::square(kernel, stride, (kernel - 1) / 2);
        let (size, own) = (block.size.unwrap_or(0), window(block.kernel, block.stride));
        let sum = match block.kind {
            Kind::Dense => self.linear(source, size, None, 1.0)?,
            Kind::Convolution => self.linear(source, size, Some(own), 1.0)?,
            Kind::Residual => {
                let if_image = |window| (shape.len() == 3).then_some(window);
                let first = self.linear(source, size, if_image(own), 1.0)?;
                let first = self.rectify(first);
                let branch = self.linear(first, size, if_image(window(3, 1)), BRANCH_GAIN)?;
                let shortcut = match self.model.shape(branch) == shape {
                    true => source,
                    false => self.linear(source, size, if_image(window(1, block.stride)), 0.7)?,
                };
                let shape = self.model.shape(branch).to_vec();
                if self.model.shape(shortcut) != shape {
                    return Err(self.misfit(source));
                }
                self.model.push(LayerOp::Add(shortcut), branch, shape)
            }
            Kind::MaxPool | Kind::AveragePool => {
                let &[channels, height, width] = &shape[..] else {
                    return Err(self.misfit(source));
                };
                let kernel = block.size.map_or([height, width], |side| [side; 2]);
                let window = Window { kernel, strides: kernel, ..Window::square(1, 1, 0) };
                let shape = self.slide(source, channels, &window)?;
                let op = match block.kind {
                    Kind::MaxPool => LayerOp::MaxPool(window),
                    _ => LayerOp::AveragePool(window, true),
                };
                return Ok(self.model.push(op, source, shape));
            }
        };
        Ok(self.rectify(sum))
    }

    /// A dense layer or a convolution, with He's initialisation times `gain`.
    fn linear(
        &mut self,
        source: usize,
        channels: usize,
        window: Option<Window>,
        gain: f32,
    ) -> Result<usize> {
        let (shape, read) = match &window {
            None => (vec![channels], self.model.shape(source).to_vec()),
            Some(window) => {
                let read = [&self.model.shape(source)[..1], &window.kernel].concat();
                (self.slide(source, channels, window)?, read)
            }
        };
        let product = |sizes: &[usize]| sizes.iter().fold(1, |a: usize, &b| a.saturating_mul(b));
        let (fan_in, weights) = (product(&read), product(&read).saturating_mul(channels));
        self.numbers = self.numbers.saturating_add(weights).saturating_add(product(&shape));
        if self.numbers > MOST_NUMBERS {
            return Err(TrainError::TooLarge { what: "weights and neurons", limit: MOST_NUMBERS });
        }
        let limit = gain * (6.0 / fan_in as f32).sqrt();
        let weights = (0..weights).map(|_| self.random.random_range(-limit..limit)).collect();
        let linear = Linear { weights, bias: vec![0.0; channels], window, groups: 1 };
        Ok(self.model.push(LayerOp::Linear(linear), source, shape))
    }

    fn rectify(&mut self, source: usize) -> usize {
        let slopes = match self.rectifier {
            Rectifier::Relu => Slopes::Fixed(0.0),
            Rectifier::Leaky(slope) => Slopes::Fixed(slope),
            Rectifier::Prelu => Slopes::Learned(vec![FIRST_SLOPE; self.model.size(source)]),
        };
        self.model.push(LayerOp::Rectify(slopes), source, self.model.shape(source).to_vec())
    }

    /// The shape that `window` makes of the image `source`.
    fn slide(&self, source: usize, channels: usize, window: &Window) -> Result<Vec<usize>> {
        let shape = match *self.model.shape(source) {
            [_, height, width] => window.steps(0, height).zip(window.steps(1, width)),
            _ => None,
        };
        shape
            .map(|(rows, columns)| vec![channels, rows, columns])
            .ok_or_else(|| self.misfit(source))
    }

    fn misfit(&self, source: usize) -> TrainError {
        TrainError::Misfit { layer: self.layer.into(), shape: self.model.shape(source).to_vec() }
    }
}
