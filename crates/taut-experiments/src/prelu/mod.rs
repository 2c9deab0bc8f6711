//! The PReLU paper's Tables 1 to 3 on one data set: train each kind of network from several seeds,
//! and time the same robustness queries on all of them.

mod measure;
mod report;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use clap::Args;
use clap::builder::RangedU64ValueParser;
use taut_core::Interval;
use taut_io::data::{DataFiles, DataSet, Hints, Split};
use taut_io::layers::{read_layers, write_layers};
use taut_train::{Adversary, Architecture, Recipe, Rectifier, Stability, Trainer};

use self::measure::Query;
use crate::error::{Error, Result, save};

const PIXELS: Interval = Interval::new(0.0, 1.0);

/// The defaults are those for MNIST.
#[derive(Args)]
pub struct Arguments {
    /// A folder of images with a training and a test split
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Where the networks, the times, the tables and the plot go. Finished work there is reused
    #[arg(long, value_name = "DIR", default_value = "results/prelu")]
    output: PathBuf,
    /// The hidden layers
    #[arg(long, default_value = "256,256")]
    arch: Architecture,
    /// The passes over the training split
    #[arg(long, default_value_t = Recipe::default().epochs)]
    epochs: usize,
    /// Each network is trained from each of these
    #[arg(long, value_delimiter = ',', default_value = "0,1,2")]
    seeds: Vec<u64>,
    /// The larger beta; the smaller is half of it
    #[arg(long, default_value_t = Recipe::default().beta)]
    beta: f64,
    /// The radius of adversarial and of stability training
    #[arg(long, default_value_t = 0.05)]
    train_epsilon: f64,
    /// The weight of the stability loss
    #[arg(long, default_value_t = 0.1)]
    stability: f64,
    /// The share of neurons that pruning removes
    #[arg(long, default_value_t = 0.5)]
    prune: f64,
    /// The radii of the queries
    #[arg(long, value_delimiter = ',', default_value = "0.004,0.008,0.02,0.04,0.06")]
    radii: Vec<f64>,
    /// The radii of the queries on adversarially trained networks
    #[arg(long, value_delimiter = ',', default_value = "0.02,0.03,0.04,0.05,0.06")]
    adversarial_radii: Vec<f64>,
    /// How many test images are asked about at each radius
    #[arg(long, default_value_t = 25, value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    samples: usize,
    /// The processor seconds that a query may take
    #[arg(long, default_value_t = 1.0)]
    timeout: f64,
}

/// A way to train.
struct Method {
    name: String,
    rectifier: Rectifier,
    recipe: Recipe,
}

/// One trained network's results.
struct Run {
    accuracy: f64,
    queries: Vec<Query>,
}

/// A line of a table: a method, with a run for each seed.
struct Row {
    name: String,
    runs: Vec<Run>,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let files = DataFiles::find(&arguments.data)?;
    if !files.has_both_splits() {
        return Err(Error::at(&arguments.data)("a training and a test split are needed"));
    }
    let read = |split| files.read(split, &Hints::default());
    let (train, test) = (read(Split::Train)?, read(Split::Test)?);
    let mut text = String::new();
    for (index, (title, methods)) in arguments.tables().into_iter().enumerate() {
        let row = |method: Method| {
            let runs =
                arguments.seeds.iter().map(|&seed| arguments.run(&method, seed, &train, &test));
            Ok(Row { runs: runs.collect::<Result<_>>()?, name: method.name })
        };
        let rows = methods.into_iter().map(row).collect::<Result<Vec<_>>>()?;
        text += &report::table(title, &rows, arguments.timeout);
        report::plot(title, &rows, &arguments.output.join(format!("table-{}.svg", index + 1)))?;
    }
    print!("{text}");
    save(&arguments.output.join("tables.md"), text)
}

impl Arguments {
    /// The methods of each table. The first is the ReLU network, against which speed is measured.
    fn tables(&self) -> [(&'static str, Vec<Method>); 3] {
        let (epsilon, larger) = (self.train_epsilon, self.beta);
        let plain = Recipe { epochs: self.epochs, beta: 0.0, ..Recipe::default() };
        let method =
            |name: &str, rectifier, recipe| Method { name: name.into(), rectifier, recipe };
        let leaky =
            |slope| method(&format!("Leaky ReLU {slope}"), Rectifier::Leaky(slope), plain.clone());
        let prelu = |beta: f64, base: &Recipe| {
            method(
                &format!("PReLU β = {}", beta as f32),
                Rectifier::Prelu,
                Recipe { beta, ..base.clone() },
            )
        };
        let rivals = |base: &Recipe| {
            let stability = Some(Stability { epsilon, weight: self.stability });
            vec![
                method("ReLU", Rectifier::Relu, base.clone()),
                method(
                    "ReLU pruning",
                    Rectifier::Relu,
                    Recipe { prune: Some(self.prune), ..base.clone() },
                ),
                method("ReLU stability", Rectifier::Relu, Recipe { stability, ..base.clone() }),
                prelu(larger, base),
            ]
        };
        let mut activations =
            vec![method("ReLU", Rectifier::Relu, plain.clone()), leaky(0.01), leaky(0.2)];
        activations.extend([0.0, larger / 2.0, larger].map(|beta| prelu(beta, &plain)));
        let attacked = Recipe { adversary: Some(Adversary { epsilon, steps: 1 }), ..plain.clone() };
        [
            ("Activations", activations),
            ("Other methods", rivals(&plain)),
            ("With FGSM training", rivals(&attacked)),
        ]
    }

    /// Trains one network and times its queries, unless the output folder has either already.
    fn run(&self, method: &Method, seed: u64, train: &DataSet, test: &DataSet) -> Result<Run> {
        let recipe = Recipe { seed, ..method.recipe.clone() };
        let trainer = Trainer { range: PIXELS, ..Trainer::new(train) };
        let training = format!("{:?}", (&self.data, &self.arch, method.rectifier, &recipe));
        let network = self.output.join(format!("networks/{}.onnx", digest(&training)));
        if !network.exists() {
            eprintln!("training {}, seed {seed}, as {}", method.name, network.display());
            let start = self.arch.build(train.shape(), train.classes(), method.rectifier, seed)?;
            let mut bytes = Vec::new();
            write_layers(&trainer.train(&start, &recipe)?, &mut bytes)
                .map_err(Error::at(&network))?;
            save(&network, bytes)?;
        }
        let (model, mut test) = (read_layers(&network)?, test.clone());
        test.fit(&model.input, model.outputs()).map_err(Error::at(&self.data))?;

        let radii = if recipe.adversary.is_some() { &self.adversarial_radii } else { &self.radii };
        let asking = digest(&format!("{:?}", (radii, self.samples, self.timeout)));
        let times = self.output.join(format!("times/{}-{asking}.csv", digest(&training)));
        if !times.exists() {
            eprintln!("verifying {}, seed {seed}", method.name);
            save(&times, measure::write(&measure::queries(&network, &test, radii, self)?))?;
        }
        Ok(Run { accuracy: trainer.accuracy(&model, &test)?, queries: measure::read(&times)? })
    }
}

fn digest(settings: &str) -> String {
    let mut hasher = DefaultHasher::new();
    settings.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
