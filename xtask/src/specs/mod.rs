//! The example in specs/: a cruise controller, trained to imitate a car-following law.

mod digits;
mod network;

use std::fs;
use std::path::Path;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use self::network::Network;
use crate::process::Error;

/// The largest gap (m), own speed and leader's speed (m/s). Each input starts at 0.
const LIMITS: [f64; 3] = [100.0, 30.0, 30.0];
const WIDTHS: [usize; 5] = [3, 24, 24, 24, 1];
const STEPS: usize = 8000;
const BATCH: usize = 32;
const LEARNING_RATE: f64 = 0.01;
const TEST_SAMPLES: usize = 10_000;
const PRUNED_SHARE: f64 = 0.1;

/// Trains all the example networks, and writes them into `folder`.
pub fn write(folder: &Path) -> Result<(), Error> {
    write_cruise(folder)?;
    digits::write(folder, &crate::root().join("target/digits"))
}

/// Trains the controller and writes it, a pruned and a quantised copy into `folder`.
fn write_cruise(folder: &Path) -> Result<(), Error> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut network = Network::random(&WIDTHS, &mut random);
    for step in 0..STEPS {
        for _ in 0..BATCH {
            let (input, target) = sample(&mut random);
            network.accumulate_gradient(&input, target);
        }
        network.descend(LEARNING_RATE * (1.0 - step as f64 / STEPS as f64));
    }
    let errors = (0..TEST_SAMPLES).map(|_| {
        let (input, target) = sample(&mut random);
        (network.output(&input) - target).abs()
    });
    let mean_error = errors.sum::<f64>() / TEST_SAMPLES as f64;

    println!("the cruise controller: mean error {mean_error:.3} m/s² on fresh samples");
    let header = "// A cruise controller, written by `cargo xtask specs`.\n\
                  // In: gap (m), own speed (m/s), leader's speed (m/s). Out: acceleration (m/s^2).\n";
    let variants = [
        ("cruise-pruned.nnet", network.clone().pruned(PRUNED_SHARE)),
        ("cruise-int8.nnet", network.clone().quantised()),
        ("cruise.nnet", network),
    ];
    variants.into_iter().try_for_each(|(name, network)| {
        let path = folder.join(name);
        fs::write(&path, header.to_owned() + &network.into_nnet(&LIMITS))
            .map_err(|source| Error::Write { path, source })
    })
}

/// A random situation, scaled to [-1, 1], and what the law does in it.
fn sample(random: &mut Xoshiro256PlusPlus) -> ([f64; 3], f64) {
    let scaled: [f64; 3] = std::array::from_fn(|_| random.random_range(-1.0..1.0));
    let situation = std::array::from_fn(|index| (scaled[index] + 1.0) / 2.0 * LIMITS[index]);
    (scaled, acceleration(situation))
}

/// The intelligent driver model, with the brakes limited to what tyres can give.
fn acceleration([gap, speed, leader_speed]: [f64; 3]) -> f64 {
    const FULL_THROTTLE: f64 = 2.0;
    const GENTLE_BRAKING: f64 = 2.0;
    const FULL_BRAKING: f64 = 8.0;
    const STANDSTILL_GAP: f64 = 2.0;
    const HEADWAY_SECONDS: f64 = 1.5;
    const CRUISING_SPEED: f64 = 30.0;

    let square = |value: f64| value * value;
    let closing = speed * (speed - leader_speed) / (2.0 * (FULL_THROTTLE * GENTLE_BRAKING).sqrt());
    let wanted_gap = STANDSTILL_GAP + (speed * HEADWAY_SECONDS + closing).max(0.0);
    let urge = 1.0 - square(square(speed / CRUISING_SPEED)) - square(wanted_gap / gap);
    (FULL_THROTTLE * urge).max(-FULL_BRAKING)
}
