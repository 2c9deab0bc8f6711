//! Sections V-A to V-D of "INNAbstract: An INN-Based Abstraction Method for Large-Scale Neural
//! Network Verification" (Boudardara, Boussif, Meyer and Ghazel, 2023).

mod baselines;
mod measure;
mod report;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use taut_abstract::{IntervalNetwork, NodeFunction, Size};
use taut_core::Interval;
use taut_io::data::{DataFiles, Hints, Split};
use taut_io::{Normalisation, read_network};

use self::measure::{Source, Study};
use crate::error::{Error, Result, save};
use crate::region::first_box;

/// How far each pixel, from 0 to 255, may move. The paper does not give its own radius.
const PIXEL_RADIUS: f64 = 1.0;

#[derive(Args)]
pub struct Arguments {
    /// The tanh network for MNIST, which reads pixels from 0 to 255, and the data set
    #[arg(long, num_args = 2, value_names = ["NETWORK", "DATA"], action = clap::ArgAction::Set)]
    mnist: Vec<PathBuf>,
    /// ACAS Xu network 1_1, and property 5 in VNN-LIB
    #[arg(long, num_args = 2, value_names = ["NETWORK", "PROPERTY"], action = clap::ArgAction::Set)]
    acasxu: Vec<PathBuf>,
    /// The runs behind each figure
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u64).range(1..))]
    runs: u64,
    /// Where the tables and the charts go
    #[arg(long, value_name = "FOLDER", default_value = "results/innabstract")]
    output: PathBuf,
}

/// Prints the tables, and saves them with the charts.
pub fn main(arguments: &Arguments) -> Result<()> {
    let counts = |most: usize, step: usize| {
        Vec::from_iter(
            (10..=most).rev().step_by(step).filter_map(NonZeroUsize::new).map(Size::Neurons),
        )
    };
    let random = |stem: &str, layers, width, function| {
        let source = Source::Random { layers, width, function };
        let name = format!("Random {stem}, {layers} layers of {width}");
        (format!("{}-{layers}x{width}", stem.to_lowercase()), name, source, counts(width - 5, 5))
    };
    let mut subjects = vec![
        random("tanh", 20, 30, NodeFunction::Tanh),
        random("ReLU", 20, 30, NodeFunction::RELU),
        random("ReLU", 40, 30, NodeFunction::RELU),
        random("ReLU", 20, 40, NodeFunction::RELU),
    ];
    match &arguments.mnist[..] {
        [network, data] => {
            let sizes = [90.0, 70.0, 50.0, 30.0, 10.0].map(Size::Percent).into();
            let source = given(network, around_first_image(data)?)?;
            subjects.push(("mnist".into(), "MNIST, tanh".into(), source, sizes));
        }
        _ => eprintln!("Without --mnist, the MNIST experiment is left out."),
    }
    match &arguments.acasxu[..] {
        [network, property] => {
            let source = given(network, first_box(property)?)?;
            subjects.push(("acasxu".into(), "ACAS Xu".into(), source, counts(45, 5)));
        }
        _ => eprintln!("Without --acasxu, the ACAS Xu experiment is left out."),
    }
    let mut tables = String::new();
    for (stem, name, source, sizes) in subjects {
        let study = Study::new(&name, &source, sizes, arguments.runs)?;
        study.save_charts(&arguments.output, &stem)?;
        tables += &study.tables();
    }
    print!("{tables}");
    save(&arguments.output.join("tables.md"), tables)
}

fn given(path: &Path, sides: Vec<Interval>) -> Result<Source> {
    let graph = read_network(path, Normalisation::Skip)?;
    if graph.inputs() != sides.len() {
        return Err(Error::at(path)(format!(
            "it has {} inputs, not {}",
            graph.inputs(),
            sides.len()
        )));
    }
    Ok(Source::Given(IntervalNetwork::from_graph(&graph).map_err(Error::at(path))?, sides))
}

fn around_first_image(path: &Path) -> Result<Vec<Interval>> {
    let data = DataFiles::find(path)?
        .read(Split::Test, &Hints { scale: Some(1.0), ..Hints::default() })?;
    let pixels = data.values().iter().take(data.sample_size()).map(|&pixel| f64::from(pixel));
    Ok(pixels.map(|pixel| Interval::new(pixel - PIXEL_RADIUS, pixel + PIXEL_RADIUS)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A study fails if any method loses the run at the centre of its box.
    #[test]
    fn all_methods_are_sound_and_ours_is_narrowest() {
        let source = Source::Random { layers: 4, width: 12, function: NodeFunction::RELU };
        let study = Study::new("small", &source, vec![Size::Percent(50.0)], 10).unwrap();
        let width = |runs: &[measure::Run]| runs.iter().map(|run| run.width).sum::<f64>();
        let ours = width(&study.runs(measure::BEST).unwrap()[0]);
        assert_eq!(study.results.iter().filter(|it| width(&it.2[0]) > ours).count(), 5);
    }
}
