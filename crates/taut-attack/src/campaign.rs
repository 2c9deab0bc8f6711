//! Batch after batch of descents on all threads, for as long as a budget lasts.

use rayon::prelude::*;
use taut_core::{Conjunction, Graph, Search};

use crate::{Attack, Target};

/// The steps of the first descents, and of the longest. They lengthen as the campaign goes on.
const FEWEST_STEPS: usize = 8;
const MOST_STEPS: usize = 100;

/// An attack that can be paused and taken up again.
pub struct Campaign<'a> {
    graph: &'a Graph,
    disjuncts: &'a [Conjunction],
    whole: Target,
    /// One for each thread that has joined in.
    attacks: Vec<Attack<'a>>,
    batches: usize,
    steps: usize,
}

impl<'a> Campaign<'a> {
    /// A campaign against `disjuncts` within `whole`.
    pub fn new(graph: &'a Graph, disjuncts: &'a [Conjunction], whole: Target) -> Self {
        Self { graph, disjuncts, whole, attacks: Vec::new(), batches: 0, steps: 0 }
    }

    /// Attacks until `steps` steps have been taken in all, and returns the first input that `search`
    /// accepts. Every other batch goes to `suspect`, if there is one.
    pub fn catch_up(
        &mut self,
        steps: usize,
        suspect: Option<&Target>,
        search: &Search,
    ) -> Option<Vec<f64>> {
        while self.steps < steps && !search.deadline.expired() {
            let threads = if self.batches == 0 { 1 } else { search.threads.max(1) };
            while self.attacks.len() < threads {
                let seed = search.seed.wrapping_add(1 + self.attacks.len() as u64);
                self.attacks.push(Attack::new(self.graph, self.disjuncts, seed));
            }
            // With few inputs a descent ends soon, and more starts find more than more steps.
            let longest = (2 * self.graph.inputs()).clamp(FEWEST_STEPS, MOST_STEPS);
            let length = (FEWEST_STEPS + 4 * self.batches).min(longest);
            let until_found = &search.deadline.child(None);
            let found = self.attacks.par_iter_mut().enumerate().find_map_any(|(thread, attack)| {
                let inside = (self.batches / threads + thread) % 2 == 1;
                let target = suspect.filter(|_| inside).unwrap_or(&self.whole);
                let found =
                    attack.descend(target, length, &Search { deadline: until_found, ..*search });
                found.inspect(|_| until_found.cancel())
            });
            if found.is_some() {
                return found;
            }
            self.batches += threads;
            self.steps += threads * length;
        }
        None
    }
}
