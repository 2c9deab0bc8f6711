//! An image, a perturbed copy of it, and their difference.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, html};

use crate::axis::short;

/// The least side of something that is taken for an image.
const LEAST_SIDE: usize = 5;
/// The colours of a value that fell and of one that rose.
const DIVERGING: [[f64; 3]; 2] = [[37.0, 99.0, 201.0], [210.0, 60.0, 40.0]];

/// Where the pixels of a grey or colour image are in a list of values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    height: usize,
    width: usize,
    channels: usize,
    is_channels_last: bool,
}

impl Layout {
    /// The image that a tensor of `shape` looks like. A flat one must be a square of side 8 or more.
    pub fn of(shape: &[usize]) -> Option<Self> {
        let sizes = Vec::from_iter(shape.iter().copied().filter(|&size| size != 1));
        let side =
            |size: usize| Some(size.isqrt()).filter(|side| *side >= 8 && side * side == size);
        let (height, width, channels, is_channels_last) = match sizes[..] {
            [3, height, width] => (height, width, 3, false),
            [height, width, 3] => (height, width, 3, true),
            [height, width] => (height, width, 1, false),
            [size] => {
                let channels = if side(size).is_none() && size % 3 == 0 { 3 } else { 1 };
                let side = side(size / channels)?;
                (side, side, channels, false)
            }
            _ => return None,
        };
        (height.min(width) >= LEAST_SIDE).then_some(Self {
            height,
            width,
            channels,
            is_channels_last,
        })
    }

    /// Each pixel's red, green and blue, which are alike in a grey image.
    fn pixels(self, values: &[f64]) -> impl Iterator<Item = [f64; 3]> {
        let area = self.height * self.width;
        let place = move |pixel: usize, channel: usize| match self.is_channels_last {
            true => pixel * self.channels + channel % self.channels,
            false => channel % self.channels * area + pixel,
        };
        (0..area).map(move |pixel| {
            [0, 1, 2].map(|channel| values.get(place(pixel, channel)).copied().unwrap_or(0.0))
        })
    }
}

/// A counterexample that is an image.
#[derive(Clone, Debug)]
pub struct Perturbation {
    /// The shape of both images.
    pub layout: Layout,
    /// The caption and the values of the image that was perturbed.
    pub original: (String, Vec<f64>),
    /// Those of the counterexample.
    pub moved: (String, Vec<f64>),
}

impl Perturbation {
    pub(crate) fn draw(&self) -> Markup {
        let Self { layout, original, moved } = self;
        let all = original.1.iter().chain(&moved.1);
        let [low, high] = all.fold([0.0, 1.0], |[low, high], it| [it.min(low), it.max(high)]);
        let plain = |values| {
            let bright = |value: f64| 255.0 * (value - low) / (high - low);
            png(*layout, layout.pixels(values).map(|pixel| pixel.map(bright)))
        };
        let difference =
            Vec::from_iter(moved.1.iter().zip(&original.1).map(|(new, old)| new - old));
        let most = difference.iter().fold(0.0, |most, it| it.abs().max(most));
        let shade = |pixel: [f64; 3]| {
            let shares = pixel.map(|it| if most > 0.0 { it / most } else { 0.0 });
            match layout.channels {
                1 => DIVERGING[usize::from(shares[0] > 0.0)]
                    .map(|it| 255.0 + shares[0].abs() * (it - 255.0)),
                _ => shares.map(|share| 127.5 * (1.0 + share)),
            }
        };
        let key = if layout.channels == 1 { ", red is up" } else { "" };
        let panels = [
            (original.0.clone(), plain(&original.1)),
            (moved.0.clone(), plain(&moved.1)),
            (
                format!("Difference: ±{}{key}", short(most)),
                png(*layout, layout.pixels(&difference).map(shade)),
            ),
        ];
        html! { div.pictures { @for (caption, source) in panels {
            figure { img src=(source) alt=(caption); figcaption { (caption) } }
        } } }
    }
}

/// A `data:` address.
fn png(layout: Layout, pixels: impl Iterator<Item = [f64; 3]>) -> String {
    let values = Vec::from_iter(pixels.flatten().map(|value| value.round() as u8));
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, layout.width as u32, layout.height as u32);
    encoder.set_color(png::ColorType::Rgb);
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(&values));
    written.expect("a layout has pixels, and memory takes any write");
    format!("data:image/png;base64,{}", BASE64_STANDARD.encode(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn images_are_told_from_other_tensors() {
        let second_pixel = |shape: &[usize]| {
            let values = Vec::from_iter((0..shape.iter().product()).map(|it: usize| it as f64));
            Layout::of(shape).and_then(|layout| layout.pixels(&values).nth(1))
        };
        assert_eq!(second_pixel(&[1, 784, 1]), Some([1.0; 3]));
        assert_eq!(second_pixel(&[1, 3, 5, 6]), Some([1.0, 31.0, 61.0]));
        assert_eq!(second_pixel(&[1, 5, 6, 3]), Some([3.0, 4.0, 5.0]));
        assert_eq!(second_pixel(&[3072]), Some([1.0, 1025.0, 2049.0]));
        for other in [&[][..], &[25], &[30], &[2, 40], &[4, 8, 8]] {
            assert_eq!(second_pixel(other), None);
        }
    }
}
