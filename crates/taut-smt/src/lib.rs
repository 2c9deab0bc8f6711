//! The exact SMT backend of taut. Without the feature `z3` this crate is empty.

#![cfg(feature = "z3")]

mod circuit;
mod exact;
mod lazy;
mod lemma;
mod solver;

use std::slice;

use taut_core::{Answer, Backend, Query, Rigor, Search};
use taut_encode::{any_of, supervise};

/// Decides a query with Z3, in rational arithmetic. Its proofs are of [`Rigor::Exact`].
///
/// An exact simplex cannot handle more than a few dense rows of a network. So Z3 first searches
/// only the inputs and the phases of neurons, and each point that it proposes is answered with a
/// lemma in short whole numbers. It gets the query itself if the margin is too small for that.
#[derive(Clone, Copy, Debug, Default)]
pub struct Smt;

impl Backend for Smt {
    fn name(&self) -> String {
        "smt (Z3)".to_owned()
    }

    fn first_neurons(&self) -> Option<usize> {
        Some(12)
    }

    fn solve(&self, query: &Query, search: &Search) -> Answer {
        supervise("Z3", search, |accepts| {
            let answers = query.disjuncts.iter().map(|atoms| {
                let query = Query { disjuncts: slice::from_ref(atoms), ..*query };
                let decided = lazy::decide(&query, search, accepts)
                    .transpose()
                    .unwrap_or_else(|| exact::decide(&query, search, accepts));
                decided.unwrap_or_else(|failure| Answer::Unknown(failure.to_string()))
            });
            any_of(Rigor::Exact, answers)
        })
    }
}
