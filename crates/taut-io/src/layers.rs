//! Networks as layers with shared weights: the form in which they are trained.
//!
//! A [`Graph`](taut_core::Graph) spells a convolution out as a matrix, so it cannot serve for that.
//! Shapes here leave out the batch, and an image is `[channels, height, width]`.

use taut_core::Head;

pub use crate::onnx::layers::{read_input_shape, read_layers};
pub use crate::write::layers::write_layers;

/// A network with one input. Its output is that of the last layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// The shape of the input.
    pub input: Vec<usize>,
    /// Each layer after those that it reads.
    pub layers: Vec<Layer>,
    /// What turns the last layer's logits into probabilities.
    pub head: Option<Head>,
    /// What a file calls the input and the output.
    pub names: [String; 2],
}

/// A layer. Value 0 is the model's input, and value `i + 1` is the result of layer `i`.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// What it computes.
    pub op: LayerOp,
    /// The value that it reads.
    pub source: usize,
    /// The shape of its result.
    pub shape: Vec<usize>,
}

/// What a layer computes.
#[derive(Clone, Debug, PartialEq)]
pub enum LayerOp {
    /// A dense layer or a convolution.
    Linear(Linear),
    /// `z` for `z >= 0`, and a slope times `z` below.
    Rectify(Slopes),
    /// The sum with this value, which has the same shape.
    Add(usize),
    /// A fixed factor and then a fixed shift for each element.
    Scale(Vec<f32>, Vec<f32>),
    /// The largest element in each window of each channel.
    MaxPool(Window),
    /// The mean of each window of each channel, and whether the padding counts in it.
    AveragePool(Window, bool),
    /// The same elements in another shape.
    Reshape,
    /// The elements at these positions; zero where there is none.
    Select(Vec<Option<usize>>),
}

/// The weights of a dense layer or a convolution.
#[derive(Clone, Debug, PartialEq)]
pub struct Linear {
    /// A row for each output channel. Each output of a dense layer is a channel.
    pub weights: Vec<f32>,
    /// An entry for each output channel.
    pub bias: Vec<f32>,
    /// How a convolution moves.
    pub window: Option<Window>,
    /// The number of groups of channels that are convolved apart; otherwise 1.
    pub groups: usize,
}

/// The slopes of a rectifier left of zero.
#[derive(Clone, Debug, PartialEq)]
pub enum Slopes {
    /// One for all: 0 in a ReLU, and more in a leaky ReLU.
    Fixed(f32),
    /// One for each neuron: a PReLU.
    Learned(Vec<f32>),
}

/// A window that slides over an image. Each pair is for the height and the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are ONNX's attributes")]
pub struct Window {
    pub kernel: [usize; 2],
    pub strides: [usize; 2],
    pub dilations: [usize; 2],
    /// The padding before and after.
    pub pads: [[usize; 2]; 2],
}

impl Window {
    /// A square window with the same padding all round.
    pub fn square(kernel: usize, stride: usize, pad: usize) -> Self {
        Self { kernel: [kernel; 2], strides: [stride; 2], dilations: [1; 2], pads: [[pad; 2]; 2] }
    }

    /// The length that the dilated kernel covers along `axis`.
    pub fn reach(&self, axis: usize) -> usize {
        (self.kernel[axis] - 1) * self.dilations[axis] + 1
    }

    /// The number of steps along `axis` of an image that is `size` long, unless the kernel is longer.
    pub fn steps(&self, axis: usize, size: usize) -> Option<usize> {
        let padded = self.pads[0][axis] + size + self.pads[1][axis];
        Some(padded.checked_sub(self.reach(axis))? / self.strides[axis] + 1)
    }
}

impl Model {
    /// The identity on inputs of this shape.
    pub fn new(input: Vec<usize>) -> Self {
        Self { input, layers: Vec::new(), head: None, names: ["X".into(), "Y".into()] }
    }

    /// Appends a layer, and returns the number of its value.
    pub fn push(&mut self, op: LayerOp, source: usize, shape: Vec<usize>) -> usize {
        self.layers.push(Layer { op, source, shape });
        self.layers.len()
    }

    /// The shape of `value`.
    pub fn shape(&self, value: usize) -> &[usize] {
        value.checked_sub(1).map_or(&self.input, |layer| &self.layers[layer].shape)
    }

    /// The number of elements of `value`.
    pub fn size(&self, value: usize) -> usize {
        self.shape(value).iter().product()
    }

    /// The number of outputs.
    pub fn outputs(&self) -> usize {
        self.size(self.layers.len())
    }

    /// The slope of every rectified neuron.
    pub fn slopes(&self) -> Vec<f32> {
        let slopes = |layer: &Layer| match &layer.op {
            LayerOp::Rectify(Slopes::Fixed(slope)) => vec![*slope; layer.shape.iter().product()],
            LayerOp::Rectify(Slopes::Learned(slopes)) => slopes.clone(),
            _ => Vec::new(),
        };
        self.layers.iter().flat_map(slopes).collect()
    }
}
