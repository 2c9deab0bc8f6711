//! Choosing, racing and combining backends.

use std::fmt;
use std::str::FromStr;

use taut_core::{Answer, Backend, Query, Search};
use taut_sip::Sip;

/// A backend that a user can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackendKind {
    /// [`Auto`].
    Auto,
    /// Branch and bound over symbolic interval propagation.
    Sip,
    /// Mixed-integer linear programming.
    Milp,
    /// Exact satisfiability modulo linear arithmetic.
    Smt,
}

impl BackendKind {
    const ALL: [Self; 4] = [Self::Auto, Self::Sip, Self::Milp, Self::Smt];

    fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Sip => "sip",
            Self::Milp => "milp",
            Self::Smt => "smt",
        }
    }

    fn build(self) -> Result<Box<dyn Backend>, MissingBackend> {
        match self {
            Self::Auto => Ok(Box::new(Auto::default())),
            Self::Sip => Ok(Box::new(Sip)),
            Self::Milp => Ok(Box::new(taut_milp::Milp::default())),
            #[cfg(feature = "z3")]
            Self::Smt => Ok(Box::new(taut_smt::Smt)),
            #[cfg(not(feature = "z3"))]
            Self::Smt => Err(MissingBackend(self)),
        }
    }
}

impl fmt::Display for BackendKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for BackendKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known =
            Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text.trim()));
        known.ok_or_else(|| {
            format!("no backend is called {text:?}; there are auto, sip, milp and smt")
        })
    }
}

/// A backend that this build leaves out.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error(
    "this build has no {0} backend; `cargo xtask build` in taut's repository makes one that has"
)]
pub struct MissingBackend(BackendKind);

/// The backend for a list of names: [`Auto`] for none, and a [`Race`] for several.
pub fn backend(kinds: &[BackendKind]) -> Result<Box<dyn Backend>, MissingBackend> {
    match kinds {
        [] => BackendKind::Auto.build(),
        [kind] => kind.build(),
        _ => Ok(Box::new(Race(kinds.iter().map(|kind| kind.build()).collect::<Result<_, _>>()?))),
    }
}

/// The native search, and for what it leaves to rounding the exact solver, if the build has one.
pub struct Auto {
    exact: Option<Box<dyn Backend>>,
}

impl Default for Auto {
    fn default() -> Self {
        Self { exact: BackendKind::Smt.build().ok() }
    }
}

impl Backend for Auto {
    fn name(&self) -> String {
        Sip.name()
    }

    fn solve(&self, query: &Query, search: &Search) -> Answer {
        match (Sip.solve(query, search), &self.exact) {
            (Answer::Unknown(_), Some(exact)) if query.graph.is_exact() => {
                search.counts.set_stand_in(exact.name());
                exact.solve(query, search)
            }
            (answer, _) => answer,
        }
    }
}

/// Backends that work on a query at the same time. The first to decide it stops the others.
pub struct Race(pub Vec<Box<dyn Backend>>);

impl Backend for Race {
    fn name(&self) -> String {
        Vec::from_iter(self.0.iter().map(|backend| backend.name())).join(", ")
    }

    /// Racers share one query, so it is linearised only if all of them gain.
    fn first_neurons(&self) -> Option<usize> {
        self.0.iter().map(|backend| backend.first_neurons()).min().flatten()
    }

    fn solve(&self, query: &Query, search: &Search) -> Answer {
        let deadline = &search.deadline.child(None);
        let search =
            &Search { deadline, threads: (search.threads / self.0.len().max(1)).max(1), ..*search };
        let run = |backend: &dyn Backend| {
            // A pool of its own keeps a racer from waiting for the threads that wait for the race.
            let answer = match rayon::ThreadPoolBuilder::new().num_threads(search.threads).build() {
                Ok(pool) => pool.install(|| backend.solve(query, search)),
                Err(error) => Answer::Unknown(error.to_string()),
            };
            if matches!(answer, Answer::Proved(_) | Answer::Candidate(_)) {
                deadline.cancel();
            }
            answer
        };
        let answers: Vec<Answer> = std::thread::scope(|scope| {
            let racers: Vec<_> =
                self.0.iter().map(|backend| scope.spawn(|| run(&**backend))).collect();
            let crashed = |_| Answer::Unknown("a backend crashed".into());
            racers.into_iter().map(|racer| racer.join().unwrap_or_else(crashed)).collect()
        });
        let rank = |answer: &Answer| match answer {
            Answer::Unknown(_) => (0, None),
            Answer::Stopped => (1, None),
            Answer::Proved(rigor) => (2, Some(*rigor)),
            Answer::Candidate(_) => (3, None),
        };
        answers
            .into_iter()
            .max_by_key(rank)
            .unwrap_or_else(|| Answer::Unknown("no backend was given".into()))
    }
}
