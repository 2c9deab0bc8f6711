//! Evaluates the model named by the argument on the numbers from standard input, for
//! `cargo xtask conformance`. A refusal goes to standard error, with the exit status 1.

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, io};

use taut_io::{Normalisation, read_network};

fn evaluate() -> Result<Vec<f64>, Box<dyn Error>> {
    let text = io::read_to_string(io::stdin())?;
    let input: Vec<f64> = text.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    let path = PathBuf::from(env::args_os().nth(1).ok_or("no model is named")?);
    let graph = read_network(&path, Normalisation::Skip)?;
    if input.len() != graph.inputs() {
        return Err(format!("the model has {} inputs, not {}", graph.inputs(), input.len()).into());
    }
    Ok(graph.evaluate(&input))
}

fn main() -> ExitCode {
    match evaluate() {
        Ok(output) => {
            println!("{}", output.iter().map(|it| format!("{it:e} ")).collect::<String>());
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
