//! `taut train`: a new network, or a ReLU network turned into a PReLU one.

use std::path::PathBuf;

use crate::io::data::{DataFiles, DataSet, Split};
use crate::io::layers::{Model, read_layers, write_layers};
use crate::train::{
    Adversary, Architecture, Checkpoints, Event, Recipe, Rectifier, Stability, Trainer,
};
use clap::builder::RangedU64ValueParser;
use clap::{ArgGroup, Args, ValueEnum};
use indicatif::ProgressBar;
use serde_json::json;

use crate::cli::data::{self, Data, not_negative, positive};
use crate::cli::failure::{Failure, Status};
use crate::cli::output;

/// A round of fine-tuning is this much shorter and gentler than a training from scratch.
const FINE_TUNING: usize = 4;
/// Without a test split, fine-tuning is judged on one sample in this many.
const HELD_OUT: usize = 10;
const PGD_STEPS: usize = 7;

#[derive(Args)]
#[command(group = ArgGroup::new("start").args(["arch", "from"]).required(true))]
#[command(group = ArgGroup::new("perturbed").args(["adversarial", "stability"]).multiple(true))]
pub struct Arguments {
    /// The hidden layers, such as 256,256 or conv16k4s2,res32s2,avgpool
    #[arg(long, value_name = "LAYERS")]
    arch: Option<Architecture>,
    /// Turn this ReLU network into a PReLU one, raising beta as far as the budget allows
    #[arg(long, value_name = "MODEL.onnx", conflicts_with_all = ["activation", "leak", "prune"])]
    from: Option<PathBuf>,
    /// With --from: the points of accuracy that may be lost [default: 0.5]
    #[arg(long, alias = "budget", value_name = "POINTS", value_parser = not_negative, conflicts_with = "arch")]
    accuracy_budget: Option<f64>,
    /// Where to write the network
    #[arg(long, short, value_name = "MODEL.onnx")]
    output: PathBuf,
    /// The activation of the hidden layers
    #[arg(long, value_enum, default_value = "prelu", ignore_case = true)]
    activation: Activation,
    /// The slope of a leaky ReLU [default: 0.01]
    #[arg(long, value_name = "A", value_parser = share)]
    leak: Option<f64>,
    /// The reward for steep PReLU slopes: more is quicker to verify and less accurate
    #[arg(long, value_name = "B", value_parser = not_negative, default_value_t = Recipe::default().beta)]
    beta: f64,
    /// The passes over the data [default: 10; with --from, 2 for each beta]
    #[arg(long, value_name = "N", value_parser = count())]
    epochs: Option<usize>,
    /// The samples in a step
    #[arg(long, value_name = "N", value_parser = count(), default_value_t = Recipe::default().batch_size)]
    batch_size: usize,
    /// Adam's largest step [default: 0.002; with --from, 0.0005]
    #[arg(long, value_name = "R", value_parser = positive)]
    learning_rate: Option<f64>,
    /// Attack half of each batch
    #[arg(long, value_enum, ignore_case = true, requires = "epsilon")]
    adversarial: Option<Attack>,
    /// The weight of the ReLU-stability loss, such as 0.1
    #[arg(long, value_name = "W", value_parser = positive, requires = "epsilon")]
    stability: Option<f64>,
    /// The radius for --adversarial and --stability
    #[arg(long, value_name = "E", value_parser = positive, requires = "perturbed")]
    epsilon: Option<f64>,
    /// Remove this share of each layer's neurons halfway through, such as 0.5
    #[arg(long, value_name = "SHARE", value_parser = share)]
    prune: Option<f64>,
    /// The seed of all random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    data: Data,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Activation {
    Relu,
    #[value(alias = "leaky", alias = "leakyrelu", alias = "leaky_relu")]
    LeakyRelu,
    Prelu,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Attack {
    /// One step of the whole radius
    Fgsm,
    /// Seven steps from a random start
    Pgd,
}

/// Trains the network and writes it.
pub fn main(arguments: &Arguments) -> Result<Status, Failure> {
    let Arguments { data, output: path, .. } = arguments;
    let (rectifier, recipe) = (arguments.rectifier()?, arguments.recipe());
    if path.is_dir() {
        return Err(Failure::Usage(format!("--output {} is a folder", path.display())));
    }
    let (mut samples, mut test) = arguments.splits()?;
    let start = match (&arguments.arch, &arguments.from) {
        (Some(layers), _) => {
            layers.build(samples.shape(), samples.classes().max(2), rectifier, recipe.seed)?
        }
        (None, from) => read_layers(from.as_ref().expect("one of the two is required"))?,
    };
    for set in [&mut samples].into_iter().chain(&mut test) {
        set.fit(&start.input, start.outputs()).map_err(|mismatch| data.blame(mismatch))?;
    }
    let (normalise, range) = (data.normalise(&samples)?, data.range(&samples)?);
    output::note(format_args!("training on {}", data::describe(&samples, range)));

    let checkpoints = Checkpoints::open(&path.with_added_extension("checkpoint"))?;
    let bar = data::progress_bar(0);
    let trainer = Trainer {
        data: &samples,
        normalise: normalise.as_ref(),
        range,
        checkpoints: Some(&checkpoints),
        observe: &|event| show(event, &bar),
    };
    let measured = test.as_ref().unwrap_or(&samples);
    let (model, beta, before) = if arguments.from.is_some() {
        let budget = arguments.accuracy_budget.unwrap_or(0.5) / 100.0;
        let softened = trainer.soften(&start, &recipe, measured, budget)?;
        (softened.model, softened.beta, Some(softened.accuracy_before))
    } else {
        let beta = (rectifier == Rectifier::Prelu).then_some(recipe.beta);
        (trainer.train(&start, &recipe)?, beta, None)
    };
    bar.finish_and_clear();
    output::save(path, |out| write_layers(&model, out))?;
    let accuracy = trainer.accuracy(&model, measured)?;
    checkpoints.remove()?;
    if before.is_some() && beta.is_none() {
        output::note("no beta kept to the budget, so the network computes what it did before");
    }
    let split = if test.is_some() { "test" } else { "training" };
    report(arguments, &model, beta, (split, accuracy, before))?;
    Ok(Status::Done)
}

impl Arguments {
    /// The samples to learn from, and those to measure on.
    fn splits(&self) -> Result<(DataSet, Option<DataSet>), Failure> {
        let files = DataFiles::find(&self.data.path)?;
        let samples = self.data.read(&files, Split::Train)?;
        if files.has_both_splits() {
            return Ok((samples, Some(self.data.read(&files, Split::Test)?)));
        }
        if self.from.is_none() || samples.len() < HELD_OUT {
            return Ok((samples, None));
        }
        // One from each run of ten, at a place that moves on, as classes often take turns.
        let is_held = |index: &usize| (index + index / HELD_OUT).is_multiple_of(HELD_OUT);
        let (held, rest): (Vec<_>, Vec<_>) = (0..samples.len()).partition(is_held);
        output::note(format_args!(
            "there is no test split, so {} samples serve as one",
            held.len()
        ));
        Ok((samples.select(&rest), Some(samples.select(&held))))
    }

    fn rectifier(&self) -> Result<Rectifier, Failure> {
        match (self.activation, self.leak) {
            (Activation::LeakyRelu, leak) => Ok(Rectifier::Leaky(leak.unwrap_or(0.01) as f32)),
            (_, Some(_)) => Err(Failure::Usage("--leak needs --activation leaky-relu".into())),
            (Activation::Relu, None) => Ok(Rectifier::Relu),
            (Activation::Prelu, None) => Ok(Rectifier::Prelu),
        }
    }

    fn recipe(&self) -> Recipe {
        let (usual, divisor) =
            (Recipe::default(), if self.from.is_some() { FINE_TUNING } else { 1 });
        let steps =
            self.adversarial.map(|attack| if attack == Attack::Pgd { PGD_STEPS } else { 1 });
        Recipe {
            epochs: self.epochs.unwrap_or(usual.epochs / divisor),
            batch_size: self.batch_size,
            learning_rate: self.learning_rate.unwrap_or(usual.learning_rate / divisor as f64),
            beta: self.beta,
            adversary: self.epsilon.zip(steps).map(|(epsilon, steps)| Adversary { epsilon, steps }),
            stability: (self.epsilon.zip(self.stability))
                .map(|(epsilon, weight)| Stability { epsilon, weight }),
            prune: self.prune,
            seed: self.seed,
        }
    }
}

fn show(event: Event, bar: &ProgressBar) {
    let line = match event {
        Event::Step { done, steps } => {
            bar.set_length(steps as u64);
            return bar.set_position(done as u64);
        }
        Event::Resumed { epochs } => format!("resuming after epoch {epochs}"),
        Event::Epoch { epoch, epochs, loss, time } => {
            format!("epoch {epoch}/{epochs}: loss {loss:.4}, {:.2} s", time.as_secs_f64())
        }
        Event::Tried { beta, accuracy, is_within_budget } => {
            let side = if is_within_budget { "within" } else { "over" };
            format!("beta {beta:.4}: accuracy {:.2}%, {side} the budget", 100.0 * accuracy)
        }
    };
    bar.suspend(|| output::note(line));
}

/// Prints the result. `before` is the accuracy of the network that was fine-tuned.
fn report(
    arguments: &Arguments,
    model: &Model,
    beta: Option<f64>,
    (split, accuracy, before): (&str, f64, Option<f64>),
) -> Result<(), Failure> {
    let slopes = model.slopes();
    let neurons = slopes.len();
    let mean_slope = slopes.into_iter().map(f64::from).sum::<f64>() / neurons.max(1) as f64;
    output::print(|out| {
        if arguments.json {
            let result = json!({
                "accuracy": accuracy, "split": split, "accuracy_before": before,
                "beta": beta, "neurons": neurons, "mean_slope": mean_slope,
            });
            return writeln!(out, "{result}");
        }
        write!(out, "{}: {split} accuracy {:.2}%", arguments.output.display(), 100.0 * accuracy)?;
        before.map_or(Ok(()), |before| write!(out, " ({:.2}% before)", 100.0 * before))?;
        beta.map_or(Ok(()), |beta| write!(out, ", beta {beta:.4}"))?;
        writeln!(out, ", {neurons} neurons with a mean slope of {mean_slope:.3}")
    })
}

fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=u32::MAX.into())
}

fn share(text: &str) -> Result<f64, &'static str> {
    Some(not_negative(text)?).filter(|value| *value < 1.0).ok_or("expected less than 1")
}
