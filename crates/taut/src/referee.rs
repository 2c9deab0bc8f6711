//! The judge of candidates: nothing becomes a witness without being replayed here.

use std::sync::OnceLock;

use taut_core::{Case, Counts, Graph, Interval, Replay, Witness, replay};

pub(crate) struct Referee<'a> {
    graph: &'a Graph,
    case: &'a Case,
    counts: &'a Counts,
    firm: OnceLock<Witness>,
    thin: OnceLock<Witness>,
}

impl<'a> Referee<'a> {
    pub fn new(graph: &'a Graph, case: &'a Case, counts: &'a Counts) -> Self {
        Self { graph, case, counts, firm: OnceLock::new(), thin: OnceLock::new() }
    }

    /// Whether `input` is a witness with a margin. The first such witness is kept.
    pub fn confirms(&self, input: &[f64]) -> bool {
        self.counts.add_candidate();
        if input.len() != self.graph.inputs() {
            return false;
        }
        let (slot, witness) = match replay(self.graph, self.case, input) {
            Replay::Firm(witness) => (&self.firm, witness),
            Replay::Thin(witness) => (&self.thin, witness),
            Replay::Spurious => return false,
        };
        slot.get_or_init(|| witness);
        self.firm.get().is_some()
    }

    /// Replays the region's centre and two corners. This comes before any proof, so that a model
    /// whose float run departs from its meaning in the reals gets `sat`.
    pub fn confirms_a_landmark(&self) -> bool {
        let landmarks: [fn(&Interval) -> f64; 3] =
            [|side| side.centre(), |side| side.lower, |side| side.upper];
        landmarks
            .iter()
            .any(|pick| self.confirms(&Vec::from_iter(self.case.region.hull().iter().map(pick))))
    }

    /// The witness with a margin.
    pub fn firm(&self) -> Option<Witness> {
        self.firm.get().cloned()
    }

    /// A witness that replayed, but with next to no margin: the answer if nothing better comes.
    pub fn thin(&self) -> Option<Witness> {
        self.thin.get().cloned()
    }
}
