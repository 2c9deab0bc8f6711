//! Time limits and cancellation.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// The processor cycles that count as a second.
const CYCLES_PER_SECOND: f64 = 3e9;

/// When to stop working. Clones are cancelled together. The default never expires by itself.
#[derive(Clone, Debug, Default)]
pub struct Deadline {
    at: Option<Instant>,
    cancelled: Arc<AtomicBool>,
    /// The processor cycles left, if it has a limit on work.
    work: Option<Arc<AtomicU64>>,
    parent: Option<Arc<Deadline>>,
}

impl Deadline {
    /// Expires `limit` from now.
    pub fn after(limit: Duration) -> Self {
        Self { at: Instant::now().checked_add(limit), ..Self::default() }
    }

    /// Expires with `self` or after `limit`, and can be cancelled without cancelling `self`.
    pub fn child(&self, limit: Option<Duration>) -> Self {
        let own = limit.and_then(|limit| Instant::now().checked_add(limit));
        Self {
            at: self.at.into_iter().chain(own).min(),
            cancelled: Arc::default(),
            work: None,
            parent: Some(Arc::new(self.clone())),
        }
    }

    /// A [child](Self::child) for one share of some work on `threads` threads. On one thread the
    /// limit goes by the work that is [reported](Self::spend), so that runs repeat exactly.
    pub fn slice(&self, limit: Option<Duration>, threads: usize) -> Self {
        match limit.filter(|_| threads == 1) {
            None => self.child(limit),
            Some(limit) => {
                let cycles = (limit.as_secs_f64() * CYCLES_PER_SECOND) as u64;
                Self { work: Some(Arc::new(cycles.into())), ..self.child(None) }
            }
        }
    }

    /// Reports work of about this many processor cycles.
    pub fn spend(&self, cycles: u64) {
        let less = |left: u64| left.checked_sub(cycles);
        let is_used_up = |left: &Arc<AtomicU64>| {
            left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, less).is_err()
        };
        if self.work.as_ref().is_some_and(is_used_up) {
            self.cancel();
        }
        self.parent.iter().for_each(|parent| parent.spend(cycles));
    }

    /// Expires now, for every clone and child.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether work must stop.
    pub fn expired(&self) -> bool {
        self.is_cancelled() || self.at.is_some_and(|at| Instant::now() >= at)
    }

    /// The time left, or `None` without a limit.
    pub fn remaining(&self) -> Option<Duration> {
        if self.is_cancelled() {
            return Some(Duration::ZERO);
        }
        Some(self.at?.saturating_duration_since(Instant::now()))
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
            || self.parent.as_deref().is_some_and(Self::is_cancelled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cancellation_reaches_children_but_not_parents() {
        let parent = Deadline::default();
        let (first, second) = (parent.child(None), parent.child(None));
        first.cancel();
        assert!(first.expired() && !parent.expired() && !second.expired());
        parent.cancel();
        assert!(second.expired());
        assert!(Deadline::after(Duration::ZERO).child(Some(Duration::MAX)).expired());
    }
}
