//! The second example in specs/: a ReLU and a PReLU network that read a noisy seven-segment display.

use std::fs;
use std::path::Path;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::process::{Error, run};

const SIDE: usize = 8;
/// The rows and the columns of each segment, clockwise from the top, and then the middle one.
const SEGMENTS: [([usize; 2], [usize; 2]); 7] = [
    ([0, 0], [0, 3]),
    ([0, 3], [3, 3]),
    ([3, 6], [3, 3]),
    ([6, 6], [0, 3]),
    ([3, 6], [0, 0]),
    ([0, 3], [0, 0]),
    ([3, 3], [0, 3]),
];
/// A bit for each lit segment of each digit.
const DIGITS: [u8; 10] = [0x3f, 0x06, 0x5b, 0x4f, 0x66, 0x6d, 0x7d, 0x07, 0x7f, 0x6f];
const NOISE: f64 = 0.25;
/// The test samples and radii that become properties.
const QUERIES: [(usize, &str); 3] = [(0, "0.1"), (1, "0.08"), (6, "0.12")];

/// Trains both networks and writes them and their properties into `folder`.
pub fn write(folder: &Path, scratch: &Path) -> Result<(), Error> {
    let failed = |path: &Path| {
        let path = path.to_owned();
        move |source| Error::Write { path, source }
    };
    fs::create_dir_all(scratch).map_err(failed(scratch))?;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    for (name, samples) in [("train.csv", 20_000), ("test.csv", 2000)] {
        let rows = String::from_iter((0..samples).map(|index| row(index % 10, &mut random)));
        let header = String::from_iter((0..SIDE * SIDE).map(|at| format!(",pixel{at}")));
        fs::write(scratch.join(name), format!("label{header}\n{rows}")).map_err(failed(scratch))?;
    }
    let taut = |line: &str| {
        let mut command = crate::cargo("run");
        command.args(["--quiet", "--"]).args(line.split(' ')).arg("--data").arg(scratch);
        command
    };
    let network = |activation: &str| folder.join(format!("digits-{activation}.onnx"));
    for activation in ["relu", "prelu"] {
        let line = format!(
            "train --arch 48,32,32 --adversarial fgsm --epsilon 0.05 --activation {activation}"
        );
        run(taut(&line).arg("--output").arg(network(activation)))?;
    }
    for (sample, epsilon) in QUERIES {
        let line = format!("robust --samples {} --epsilon {epsilon}", sample + 1);
        run(taut(&line).arg("--network").arg(network("prelu")).arg("--write-specs").arg(scratch))?;
        let written = scratch.join(format!("vnnlib/sample-{sample}-epsilon-{epsilon}.vnnlib"));
        let kept = folder.join(format!("digit-{sample}-within-{epsilon}.vnnlib"));
        fs::copy(written, &kept).map_err(failed(&kept))?;
    }
    Ok(())
}

/// The label and the pixels of `digit`, at a random place and brightness, under noise.
fn row(digit: usize, random: &mut Xoshiro256PlusPlus) -> String {
    let (top, left) = (random.random_range(0..2usize), random.random_range(1..4usize));
    let mut pixels = [[0.0; SIDE]; SIDE];
    for (bit, (rows, columns)) in SEGMENTS.into_iter().enumerate() {
        let brightness = random.random_range(0.5..1.0);
        if DIGITS[digit] >> bit & 1 == 1 {
            for row in &mut pixels[top + rows[0]..=top + rows[1]] {
                row[left + columns[0]..=left + columns[1]].fill(brightness);
            }
        }
    }
    let noisy = |pixel: &f64| (pixel + random.random_range(-NOISE..NOISE)).clamp(0.0, 1.0);
    let cells = pixels.as_flattened().iter().map(noisy).map(|pixel| format!(",{pixel:.2}"));
    format!("{digit}{}\n", String::from_iter(cells))
}
