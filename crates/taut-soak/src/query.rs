//! A query, with what is known of it by other means than taut.

use taut::{Graph, Precision, Problem, Property};

/// A question and its truth.
#[derive(Clone)]
pub struct Query {
    pub subject: Subject,
    pub truth: Truth,
    /// How the unsafe set was chosen, for a report.
    pub question: String,
    /// Whether `truth` speaks of the runs in the models' floats, and so only holds for such a proof.
    pub needs_floats: bool,
    /// Inputs in the region that come closest to violating the property, as far as is known.
    pub suspects: Vec<Vec<f64>>,
}

/// What taut is given.
#[derive(Clone)]
pub enum Subject {
    Single(Graph, Property),
    Several(Problem),
}

/// What holds in exact arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truth {
    /// Some input violates the property, by far more than a solver's tolerances.
    ClearlyViolated,
    /// Some input violates it.
    Violated,
    /// None does.
    Holds,
    /// No violation is known.
    Open,
}

impl Subject {
    /// The networks, whose inputs and outputs lie end to end in the property.
    pub fn models(&self) -> &[Graph] {
        match self {
            Self::Single(graph, _) => std::slice::from_ref(graph),
            Self::Several(problem) => problem.models(),
        }
    }

    /// The coarsest float type of the networks.
    pub fn precision(&self) -> Precision {
        let is_single = self.models().iter().any(|model| model.precision() == Precision::Single);
        if is_single { Precision::Single } else { Precision::Double }
    }

    pub fn property(&self) -> &Property {
        match self {
            Self::Single(_, property) => property,
            Self::Several(problem) => &problem.specification().property,
        }
    }
}
