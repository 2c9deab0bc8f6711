//! Options and value parsers that several commands share.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::{BackendKind, Size};
use clap::{Args, ValueEnum};

use crate::cli::failure::Failure;

/// More threads than any machine has cores; a larger count is a slip.
pub const MOST_THREADS: i64 = 4096;

/// How the search is run, whatever the backend.
#[derive(Args, Clone)]
pub struct Strategy {
    /// How the network is reduced first [default: auto, or inn with --size or --selection]
    #[arg(long, value_enum, ignore_case = true)]
    abstraction: Option<Abstraction>,
    #[command(flatten)]
    pub merging: Merging,
    /// The runs that unsat covers [default: the type that the query declares, or real]
    #[arg(long, value_enum, ignore_case = true)]
    pub arithmetic: Option<Arithmetic>,
    /// How many threads to use [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MOST_THREADS))]
    pub threads: Option<u16>,
    /// Answer unknown rather than hold more memory than this [default: 80% of what is free]
    #[arg(long, value_name = "SIZE", value_parser = crate::cli::memory::bytes)]
    pub memory: Option<u64>,
    /// The seed of all random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Leave counterexamples to the complete search
    #[arg(long)]
    pub no_attack: bool,
}

impl Strategy {
    /// The abstraction that was named, or that the options for merging imply.
    pub fn abstraction(&self) -> Result<crate::Abstraction, Failure> {
        let merges = self.merging.size.is_some() || self.merging.selection.is_some();
        match (self.abstraction, merges) {
            (None | Some(Abstraction::Inn), true) => Ok(crate::Abstraction::Inn),
            (_, true) => {
                Err(Failure::Usage("--size and --selection need --abstraction inn".into()))
            }
            (named, false) => Ok(named.unwrap_or(Abstraction::Auto).into()),
        }
    }

    /// The words that give another `taut` process the same strategy.
    pub fn to_words(&self) -> Vec<String> {
        let Self { abstraction, merging, arithmetic, threads, memory, seed, no_attack } = self;
        let abstraction = abstraction.and_then(|value| value.to_possible_value());
        let selection = merging.selection.and_then(|value| value.to_possible_value());
        let words = [
            abstraction.map(|value| format!("--abstraction={}", value.get_name())),
            merging.size.map(|size| format!("--size={size}")),
            selection.map(|value| format!("--selection={}", value.get_name())),
            arithmetic.map(|it| format!("--arithmetic={}", crate::Arithmetic::from(it))),
            threads.map(|threads| format!("--threads={threads}")),
            memory.map(|bytes| format!("--memory={bytes}B")),
            Some(format!("--seed={seed}")),
            no_attack.then(|| "--no-attack".to_owned()),
        ];
        words.into_iter().flatten().collect()
    }
}

/// Which neurons are merged.
#[derive(Args, Clone)]
pub struct Merging {
    /// What merging leaves of each layer: a number of neurons, or a share such as 25% [default: 50%]
    #[arg(long, value_name = "N[%]")]
    size: Option<Size>,
    /// How the neurons to merge are chosen [default: similar]
    #[arg(long, value_enum, ignore_case = true)]
    selection: Option<Selection>,
}

impl Merging {
    /// The library's form, with the defaults filled in.
    pub fn with_seed(&self, seed: u64) -> crate::Merging {
        let selection = match self.selection {
            Some(Selection::Random) => crate::Selection::Random,
            Some(Selection::Signs) => crate::Selection::Signs,
            Some(Selection::Similar) | None => crate::Selection::Similar,
        };
        crate::Merging {
            size: self.size.unwrap_or(crate::Merging::default().size),
            selection,
            seed,
        }
    }
}

/// The command line's names for [`crate::Selection`].
#[derive(Clone, Copy, ValueEnum)]
enum Selection {
    /// Groups of neurons that are alike or have little influence
    Similar,
    /// One group of those with the most positive outgoing weights
    Signs,
    /// One group, drawn by --seed
    Random,
}

/// One backend, or several that race.
#[derive(Clone)]
pub struct Backends(pub Vec<BackendKind>);

impl Default for Backends {
    fn default() -> Self {
        Self(vec![BackendKind::Auto])
    }
}

impl FromStr for Backends {
    type Err = <BackendKind as FromStr>::Err;

    fn from_str(list: &str) -> Result<Self, Self::Err> {
        let kinds = list.split(',').map(str::parse);
        kinds.collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for Backends {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let names: Vec<_> = self.0.iter().map(ToString::to_string).collect();
        formatter.write_str(&names.join(","))
    }
}

/// The command line's names for [`crate::Abstraction`].
#[derive(Clone, Copy, ValueEnum)]
pub enum Abstraction {
    /// The lossless reductions, and lossy ones where they pay
    Auto,
    /// Start from merged groups of neurons and refine them
    Inn,
    /// Only fold stable neurons and share proportional ones
    Lossless,
    /// The network as read
    None,
}

impl From<Abstraction> for crate::Abstraction {
    fn from(abstraction: Abstraction) -> Self {
        match abstraction {
            Abstraction::Auto => Self::Auto,
            Abstraction::Inn => Self::Inn,
            Abstraction::Lossless => Self::Lossless,
            Abstraction::None => Self::None,
        }
    }
}

/// The command line's names for [`crate::Arithmetic`].
#[derive(Clone, Copy, ValueEnum)]
pub enum Arithmetic {
    /// Exact arithmetic on the model's weights, as in VNN-COMP
    Real,
    /// Also every run in float32, in any order of summation
    Float32,
    /// Also every run in float64
    Float64,
}

impl From<Arithmetic> for crate::Arithmetic {
    fn from(arithmetic: Arithmetic) -> Self {
        match arithmetic {
            Arithmetic::Real => Self::Real,
            Arithmetic::Float32 => Self::Float32,
            Arithmetic::Float64 => Self::Float64,
        }
    }
}

/// Parses a time limit in seconds.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit
        .filter(|limit| !limit.is_zero())
        .ok_or("expected a positive number of seconds, such as 30 or 0.5")
}
