//! Running a solver that can neither be trusted to stop nor to survive.

use std::panic::{AssertUnwindSafe, catch_unwind};

use taut_core::{Answer, Rigor, Search};

/// Stands in for [`Search::accepts`] inside [`supervise`].
pub type Accepts<'a> = &'a dyn Fn(&[f64]) -> bool;

/// Runs `work` and turns its crash into [`Answer::Unknown`], naming `solver`.
///
/// On Unix, `work` runs in a forked process that is killed as soon as the deadline expires or the
/// calling process dies. Nothing that it changes is seen outside, and it must not wait for a lock
/// or a pool that other threads use. Elsewhere it runs in place and has to watch the time itself.
pub fn supervise(solver: &str, search: &Search, work: impl FnOnce(Accepts) -> Answer) -> Answer {
    if search.deadline.expired() {
        return Answer::Stopped;
    }
    let guarded = |accepts: Accepts| {
        catch_unwind(AssertUnwindSafe(|| work(accepts))).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
            Answer::Unknown(format!("{solver} failed: {text}"))
        })
    };
    #[cfg(unix)]
    let answer = crate::process::run(search, guarded)
        .unwrap_or_else(|failure| Answer::Unknown(format!("{solver} {failure}")));
    #[cfg(not(unix))]
    let answer = guarded(search.accepts);
    match answer {
        Answer::Unknown(_) if search.deadline.expired() => Answer::Stopped,
        answer => answer,
    }
}

/// The answer for a disjunction, from those for its parts. Reads no further than a candidate.
pub fn any_of(rigor: Rigor, answers: impl Iterator<Item = Answer>) -> Answer {
    let mut result = Answer::Proved(rigor);
    for answer in answers {
        match answer {
            Answer::Proved(_) => {}
            Answer::Unknown(_) => result = answer,
            Answer::Candidate(_) | Answer::Stopped => return answer,
        }
    }
    result
}
