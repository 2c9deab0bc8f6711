//! The attack's turns: on the whole region, and inside the open domains of a search.

use rayon::prelude::*;
use taut_attack::{Attack, Target};
use taut_core::Answer;

use crate::problem::Problem;

/// The steps of the first descents, and of the longest. They lengthen as the search goes on.
const FEWEST_STEPS: usize = 8;
const MOST_STEPS: usize = 100;

pub(crate) struct Attacker<'a> {
    problem: &'a Problem<'a>,
    /// One for each thread that has joined in.
    attacks: Vec<Attack<'a>>,
    whole: Target,
    batches: usize,
    spent: u64,
}

impl<'a> Attacker<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let whole = Target {
            sides: problem.query.region.hull().to_vec(),
            disjuncts: problem.open.iter().map(|goal| goal.disjunct).collect(),
            start: None,
        };
        Self { problem, attacks: Vec::new(), whole, batches: 0, spent: 0 }
    }

    /// Attacks until about `due` processor cycles have been spent in all. Every other batch goes to
    /// `suspect`, if there is one.
    pub fn catch_up(&mut self, due: u64, suspect: Option<Target>) -> Result<(), Answer> {
        let Problem { query, search, .. } = self.problem;
        while self.spent < due && !search.deadline.expired() {
            let threads = if self.batches == 0 { 1 } else { search.threads };
            while self.attacks.len() < threads {
                let seed = search.seed.wrapping_add(self.attacks.len() as u64);
                self.attacks.push(Attack::new(query.graph, query.disjuncts, seed));
            }
            let steps = (FEWEST_STEPS + 4 * self.batches).min(MOST_STEPS);
            let found = self.attacks.par_iter_mut().enumerate().find_map_any(|(thread, attack)| {
                let inside = (self.batches / threads + thread) % 2 == 1;
                attack.descend(
                    suspect.as_ref().filter(|_| inside).unwrap_or(&self.whole),
                    steps,
                    search,
                )
            });
            if let Some(input) = found {
                return Err(Answer::Candidate(input));
            }
            self.batches += threads;
            self.spent += (threads * steps) as u64 * self.attacks[0].step_cost();
        }
        Ok(())
    }
}
