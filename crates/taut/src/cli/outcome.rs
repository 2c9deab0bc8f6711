//! The result of `taut verify` in its four forms: for programs, people, JSON and VNN-COMP.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use crate::io::{Network, Tensor, write_assignment, write_counterexample, write_tensor};
use crate::{Arithmetic, Graph, Options, Precision, Problem, Rigor, Round, Verdict};
use serde_json::json;

use crate::cli::failure::Failure;
use crate::cli::output;

/// How a verification ended.
pub struct Outcome {
    pub verdict: Verdict,
    pub declared: Declared,
    pub backend: String,
    /// Missing when the search was cut off before it could report.
    pub reduction: Option<Reduction>,
    pub domains: u64,
    pub candidates: u64,
    pub seconds: f64,
}

/// The variables of the query. Empty when the search was cut off before it could report.
#[derive(Default)]
pub struct Declared {
    /// None in VNN-LIB 1.0.
    networks: Vec<Network>,
    /// Each tensor, with the float type of its model.
    tensors: Vec<(Tensor, Precision)>,
    /// The runs that a proof covers.
    arithmetic: Option<Arithmetic>,
}

impl Declared {
    pub fn of(problem: &Problem, options: &Options) -> Self {
        let networks = problem.specification().networks.clone();
        let tensors_of = |(at, model): (usize, &Graph)| {
            let own = networks.get(at..=at).unwrap_or_default();
            let precision = model.precision();
            let tensors = Tensor::all(own, model.inputs(), model.outputs());
            tensors.into_iter().map(move |tensor| (tensor, precision))
        };
        let tensors = problem.models().iter().enumerate().flat_map(tensors_of).collect();
        Self { networks, tensors, arithmetic: Some(problem.arithmetic(options)) }
    }

    fn type_name(&self) -> Option<&'static str> {
        self.tensors.first().map(|(tensor, _)| tensor.type_name())
    }
}

/// What the abstraction made of the network.
pub struct Reduction {
    pub original_neurons: usize,
    pub abstract_neurons: usize,
    pub refinements: usize,
    pub rounds: Vec<Round>,
}

impl Outcome {
    /// The verdict as the VNN-LIB standard spells it.
    pub fn word(&self) -> &'static str {
        match self.verdict {
            Verdict::Sat(_) => "sat",
            Verdict::Unsat(_) => "unsat",
            Verdict::Unknown(_) => "unknown",
            Verdict::TimedOut => "timed-out",
        }
    }

    /// The standard's form: the verdict, then the assignment after `sat`.
    pub fn write_standard(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", self.word())?;
        match &self.verdict {
            Verdict::Sat(witness) => write_assignment(out, &self.declared.networks, witness),
            _ => Ok(()),
        }
    }

    /// After `sat`, writes each variable to a file of its name in `folder`, as an ONNX tensor.
    pub fn serialise(&self, folder: &Path) -> Result<(), Failure> {
        let Verdict::Sat(witness) = &self.verdict else { return Ok(()) };
        fs::create_dir_all(folder).map_err(Failure::at(folder))?;
        self.declared.tensors.iter().try_for_each(|(tensor, precision)| {
            let path = folder.join(format!("{}.pb", tensor.name));
            output::save(&path, |out| write_tensor(out, tensor, *precision, witness))
        })
    }

    /// VNN-COMP's result file, which for a 2.0 query has the standard's assignment.
    pub fn write_competition(&self, out: &mut dyn Write) -> io::Result<()> {
        match &self.verdict {
            Verdict::Sat(_) if !self.declared.networks.is_empty() => self.write_standard(out),
            Verdict::Sat(witness) => {
                writeln!(out, "sat")?;
                write_counterexample(out, witness)
            }
            Verdict::TimedOut => writeln!(out, "timeout"),
            _ => writeln!(out, "{}", self.word()),
        }
    }

    /// One object on one line. Every key is always there, `null` where it does not apply.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut object = json!({
            "verdict": self.word(),
            "reason": null,
            "witness": null,
            "proof": null,
            "arithmetic": self.declared.arithmetic.map(|it| it.to_string()),
            "declared_type": self.declared.type_name(),
            "backend": self.backend,
            "seconds": self.seconds,
            "refinements": self.reduction.as_ref().map(|reduction| reduction.refinements),
            "neurons": {
                "original": self.reduction.as_ref().map(|reduction| reduction.original_neurons),
                "abstract": self.reduction.as_ref().map(|reduction| reduction.abstract_neurons),
            },
            "domains": self.domains,
            "candidates": self.candidates,
        });
        match &self.verdict {
            Verdict::Sat(witness) => {
                for (tensor, _) in &self.declared.tensors {
                    object["witness"][&tensor.name] = json!(tensor.values(witness));
                }
            }
            Verdict::Unsat(Rigor::Exact) => object["proof"] = json!("exact"),
            Verdict::Unsat(Rigor::Tolerance) => object["proof"] = json!("tolerance"),
            Verdict::Unknown(reason) => object["reason"] = json!(reason),
            Verdict::TimedOut => {}
        }
        object["caveat"] = json!(self.caveat());
        writeln!(out, "{object}")
    }

    /// What a proof leaves out of a query that has a float type.
    fn caveat(&self) -> Option<String> {
        let name = self.declared.type_name().filter(|&name| name != "real")?;
        self.declared.arithmetic.filter(|it| *it == Arithmetic::Real)?;
        matches!(self.verdict, Verdict::Unsat(_)).then(|| {
            format!(
                "the query is {name}, but the proof is in the reals and leaves out its rounding"
            )
        })
    }

    /// What the verdict guarantees, or why there is none.
    pub fn meaning(&self) -> String {
        let arithmetic = self.declared.arithmetic.unwrap_or(Arithmetic::Real);
        let meaning = match &self.verdict {
            Verdict::Sat(_) => "the property is violated, by an input replayed on the model",
            Verdict::Unsat(Rigor::Exact) => guarantee(arithmetic),
            Verdict::Unsat(Rigor::Tolerance) => &format!(
                "the property holds in {arithmetic} arithmetic, but only up to the tolerances of a \
                 floating-point solver"
            ),
            Verdict::Unknown(reason) => reason,
            Verdict::TimedOut => "the time ran out before a proof or a counterexample was found",
        };
        let caveat = self.caveat().map_or_else(String::new, |caveat| format!("; {caveat}"));
        format!("{meaning}{caveat}")
    }

    /// Two lines for people: what the verdict means, and what it took.
    pub fn summary(&self) -> String {
        let reduction = self.reduction.as_ref().map_or_else(String::new, |reduction| {
            format!(
                "{} of {} left, {}, ",
                reduction.abstract_neurons,
                counted(reduction.original_neurons as u64, "neuron"),
                counted(reduction.refinements as u64, "refinement"),
            )
        });
        format!(
            "{}: {}\nbackend {}, {reduction}{}, {:.3} s",
            self.word(),
            self.meaning(),
            self.backend,
            counted(self.domains, "domain"),
            self.seconds,
        )
    }
}

/// What a proof in `arithmetic` means.
pub fn guarantee(arithmetic: Arithmetic) -> &'static str {
    match arithmetic {
        Arithmetic::Real => "the property holds, in exact arithmetic",
        Arithmetic::Float32 => "the property holds, in exact arithmetic and in every float32 run",
        Arithmetic::Float64 => "the property holds, in exact arithmetic and in every float64 run",
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proof_up_to_tolerances_says_so() {
        let outcome = Outcome {
            verdict: Verdict::Unsat(Rigor::Tolerance),
            declared: Declared::default(),
            backend: "milp".into(),
            reduction: None,
            domains: 1,
            candidates: 0,
            seconds: 0.5,
        };
        assert!(outcome.summary().contains("only up to the tolerances"));
        let mut text = Vec::new();
        outcome.write_json(&mut text).unwrap();
        let object: serde_json::Value = serde_json::from_slice(&text).unwrap();
        assert_eq!(object["proof"], "tolerance");
    }
}
