//! `taut split`: one query as a benchmark of parts, which `taut run` puts together again.

pub mod manifest;

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use flate2::read::MultiGzDecoder;

use self::manifest::{Hashed, Manifest};
use crate::cli::arguments::seconds;
use crate::cli::failure::{Failure, Status};
use crate::cli::inputs::Inputs;
use crate::cli::models::{Model, Models};
use crate::cli::output;
use crate::io::external_files;
use crate::{Problem, SplitError};

const LIST: &str = "instances.csv";

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// The most parts to make
    #[arg(long, value_name = "N", default_value_t = 16)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=4096))]
    parts: u16,
    /// The folder for the parts, which `taut run` takes
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// The time limit of each part
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "3600")]
    timeout: Duration,
    /// How long each trial search may take; longer ones balance the parts better
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "0.02")]
    probe: Duration,
}

/// Writes the models, the parts, the manifest and last of all the list.
pub fn main(
    Arguments { inputs, parts: most, out, timeout, probe }: &Arguments,
) -> Result<Status, Failure> {
    if out.join(LIST).exists() && !out.join(manifest::NAME).exists() {
        return Err(Failure::Usage(format!("{} holds another benchmark", out.display())));
    }
    let parts = out.join("parts").canonicalize();
    if parts.is_ok_and(|parts| inputs.query.canonicalize().is_ok_and(|it| it.starts_with(parts))) {
        let message = "the query is one part of the split in --out, whose others would be lost";
        return Err(Failure::Usage(message.into()));
    }
    let problem = inputs.read_problem()?;
    let text = read_text(&inputs.query).map_err(Failure::at(&inputs.query))?;
    let parts =
        crate::split(&problem, &text, usize::from(*most), *probe).map_err(|error| match error {
            SplitError::Problem(error) => inputs.blame(error),
            other => Failure::at(&inputs.query)(io::Error::other(other)),
        })?;

    for folder in ["models", "parts"].map(|name| out.join(name)) {
        fs::create_dir_all(&folder).map_err(Failure::at(&folder))?;
    }
    let (networks, models) = copy_models(inputs, &problem, out)?;
    let width = parts.len().to_string().len();
    let files = parts.iter().zip(1..).map(|(part, number)| {
        save(out, format!("parts/part-{number:0width$}.vnnlib"), part.text.as_bytes())
    });
    let manifest = Manifest {
        query: inputs.query.to_string_lossy().into_owned(),
        networks: networks.to_string(),
        normalise: inputs.normalise,
        models,
        parts: files.collect::<Result<_, _>>()?,
    };
    manifest.write(out)?;
    output::save(&out.join(LIST), |out| {
        let (mut rows, timeout) =
            (csv::Writer::from_writer(out), timeout.as_secs_f64().to_string());
        for part in &manifest.parts {
            rows.write_record([&manifest.networks, &part.path, &timeout])?;
        }
        rows.flush()
    })?;

    output::print(|out| {
        (manifest.parts.iter().zip(&parts))
            .try_for_each(|(file, part)| writeln!(out, "{} {:5.1}%", file.path, 100.0 * part.share))
    })?;
    if parts.len() < usize::from(*most) {
        output::note(format_args!("only {} of {most}: more parts would repeat work", parts.len()));
    }
    output::note(format_args!("wrote {0}; `taut run {0}` decides the query", out.display()));
    Ok(Status::Done)
}

/// The text of a file that the reader has accepted, and which is therefore within its limits.
fn read_text(path: &Path) -> io::Result<String> {
    if !path.is_file() {
        return Err(io::Error::other("the query is read twice, so it must be a regular file"));
    }
    let mut bytes = fs::read(path)?;
    if bytes.starts_with(&[0x1f, 0x8b]) {
        MultiGzDecoder::new(&std::mem::take(&mut bytes)[..]).read_to_end(&mut bytes)?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Copies the models into `out`, except those that keep their weights in other files.
fn copy_models(
    inputs: &Inputs,
    problem: &Problem,
    out: &Path,
) -> Result<(Models, Vec<Hashed>), Failure> {
    let declared = &problem.specification().networks;
    let (mut models, mut files) = (Vec::new(), Vec::new());
    for Model { name, path } in inputs.models() {
        let network =
            declared.iter().find(|it| Some(&it.name) == name.as_ref()).or(declared.first());
        if network.is_some_and(|network| network.equal_to.is_some()) {
            continue;
        }
        let contents = fs::read(path).map_err(Failure::at(path))?;
        let lower = path.to_string_lossy().to_ascii_lowercase();
        let ending =
            [".onnx", ".onnx.gz", ".nnet", ".nnet.gz"].into_iter().find(|it| lower.ends_with(it));
        let whole = std::path::absolute(path).map_err(Failure::at(path))?;
        let weights = external_files(&whole);
        let file = match weights.is_empty() {
            true => save(
                out,
                format!("models/model-{}{}", models.len() + 1, ending.unwrap_or_default()),
                &contents,
            )?,
            false => Hashed::new(whole.to_string_lossy().into_owned(), &contents),
        };
        for path in weights.iter().filter(|path| path.is_file()) {
            let contents = fs::read(path).map_err(Failure::at(path))?;
            files.push(Hashed::new(path.to_string_lossy().into_owned(), &contents));
        }
        models.push(Model { name: network.map(|it| it.name.clone()), path: (&file.path).into() });
        files.push(file);
    }
    Ok(match &models[..] {
        [only] => (Models::One(Model { name: None, ..only.clone() }), files),
        _ => (Models::List(models), files),
    })
}

fn save(folder: &Path, path: String, contents: &[u8]) -> Result<Hashed, Failure> {
    output::save(&folder.join(&path), |out| out.write_all(contents))?;
    Ok(Hashed::new(path, contents))
}
