//! Counterexamples beside their originals: pictures for images, and otherwise rows of numbers.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::io::data::{DataSet, write_png};
use crate::robust::{Classifier, Counterexample};

use crate::cli::failure::Failure;
use crate::cli::output;

/// Small images are enlarged to about this many pixels a side.
const SIDE: usize = 256;
const GAP: usize = 8;

/// A folder of counterexamples.
pub struct Pictures(PathBuf);

impl Pictures {
    pub fn create(folder: &Path) -> Result<Self, Failure> {
        fs::create_dir_all(folder).map_err(Failure::at(folder))?;
        Ok(Self(folder.to_owned()))
    }

    pub fn has(&self, classifier: &Classifier, sample: usize, epsilon: f64) -> bool {
        self.path(classifier.data, sample, epsilon).exists()
    }

    pub fn save(
        &self,
        &Classifier { data, .. }: &Classifier,
        sample: usize,
        epsilon: f64,
        Counterexample { values, class }: &Counterexample,
    ) -> Result<(), Failure> {
        let original = Vec::from_iter(data.sample(sample).iter().map(|&value| f64::from(value)));
        output::save(&self.path(data, sample, epsilon), |out| {
            if is_image(data) {
                return draw(data, &original, values, out);
            }
            let label = data.labels()[sample] as usize;
            [(label, &original), (*class, values)].into_iter().try_for_each(|(class, values)| {
                writeln!(
                    out,
                    "{class},{}",
                    Vec::from_iter(values.iter().map(f64::to_string)).join(",")
                )
            })
        })
    }

    fn path(&self, data: &DataSet, sample: usize, epsilon: f64) -> PathBuf {
        let extension = if is_image(data) { "png" } else { "csv" };
        self.0.join(format!("sample-{sample}-epsilon-{epsilon:?}.{extension}"))
    }
}

fn is_image(data: &DataSet) -> bool {
    matches!(data.shape(), [1 | 3, _, _])
}

/// Three panels: the original, the counterexample, and their difference at full contrast.
fn draw(data: &DataSet, original: &[f64], moved: &[f64], out: &mut dyn Write) -> io::Result<()> {
    let [channels, height, width] = [0, 1, 2].map(|axis| data.shape()[axis]);
    let difference = Vec::from_iter(moved.iter().zip(original).map(|(new, old)| new - old));
    let most = difference.iter().fold(f64::MIN_POSITIVE, |most, it| it.abs().max(most));
    let brightness =
        original.iter().fold([0.0, 1.0], |[low, high], it| [it.min(low), it.max(high)]);
    let panels = [(original, brightness), (moved, brightness), (&difference, [-most, most])];

    let zoom = (SIDE / height.max(width)).max(1);
    let (step, rows) = (width * zoom + GAP, height * zoom);
    let columns = panels.len() * step - GAP;
    let pixel = |at: usize| {
        let (row, column) = (at / columns / zoom, at % columns % step / zoom);
        let (values, [low, high]) = panels[at % columns / step];
        [0, 1, 2].map(|channel| match column < width {
            true => {
                let value = values[data.place(channel % channels, row * width + column)];
                (255.0 * (value - low) / (high - low)).round() as u8
            }
            false => u8::MAX,
        })
    };
    write_png(&Vec::from_iter((0..rows * columns).map(pixel)), columns, out)
}
