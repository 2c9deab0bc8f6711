//! Which rows of a batch the windows of a convolution or a pool read.

use candle_core::{Device, Tensor};
use taut_io::layers::Window;

use crate::error::{Result, TrainError};

/// A table of this many rows makes a matrix of 4 GiB out of 16 samples.
const MOST_TAPS: usize = 1 << 26;

/// For each channel, each element of the kernel and each place of the output, the element of the
/// input that meets it there; none in the padding.
pub struct Patches {
    taps: Vec<Option<usize>>,
    kernel: usize,
    places: usize,
}

impl Patches {
    /// The patches of `window` between images of the shapes `input` and `output`.
    pub fn new(window: &Window, input: &[usize], output: &[usize]) -> Result<Self> {
        let (kernel, places) = (window.kernel[0] * window.kernel[1], output[1] * output[2]);
        let count = (input[0] * kernel).saturating_mul(places);
        if count > MOST_TAPS {
            return Err(TrainError::TooLarge {
                what: "inputs to one layer's windows",
                limit: MOST_TAPS,
            });
        }
        let along = |axis: usize, element: usize, place: usize| {
            let padded = place * window.strides[axis] + element * window.dilations[axis];
            padded.checked_sub(window.pads[0][axis]).filter(|&at| at < input[1 + axis])
        };
        let tap = |at: usize| {
            let (channel, element, place) =
                (at / places / kernel, at / places % kernel, at % places);
            let row = along(0, element / window.kernel[1], place / output[2])?;
            let column = along(1, element % window.kernel[1], place % output[2])?;
            Some((channel * input[1] + row) * input[2] + column)
        };
        Ok(Self { taps: (0..count).map(tap).collect(), kernel, places })
    }

    /// The rows in the order of a convolution's weights.
    pub fn by_channel(&self) -> Result<Tensor> {
        rows(self.taps.iter().copied())
    }

    /// The window of each output element of a pool.
    pub fn windows(&self) -> Vec<Vec<Option<usize>>> {
        let of_channel = |taps: &[Option<usize>]| {
            let window = |place| taps.iter().skip(place).step_by(self.places).copied().collect();
            Vec::from_iter((0..self.places).map(window))
        };
        self.taps.chunks(self.kernel * self.places).flat_map(of_channel).collect()
    }
}

/// An index for `Tensor::index_select`, which takes the largest number to mean a row of zeros.
pub fn rows(places: impl IntoIterator<Item = Option<usize>>) -> Result<Tensor> {
    let rows = places.into_iter().map(|place| place.map_or(u32::MAX, |place| place as u32));
    Ok(Tensor::from_iter(rows, &Device::Cpu)?)
}
