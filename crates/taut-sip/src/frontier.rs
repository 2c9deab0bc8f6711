//! The open domains of a search, and the threads that work them off.

use std::cmp::Ordering;
use std::collections::{BTreeSet, BinaryHeap};
use std::sync::{Mutex, MutexGuard};

use rayon::Scope;
use taut_core::{Answer, Rigor, Search};

/// A part of the search space that is still to be refuted.
pub(crate) trait Domain: Send {
    /// A lower bound on the excess in it. The lowest is taken first.
    fn bound(&self) -> f64;

    /// The number of splits that led to it.
    fn depth(&self) -> u32;

    /// About the memory that it holds.
    fn bytes(&self) -> usize;
}

struct Ranked<D>(f64, D);

impl<D> Ord for Ranked<D> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.total_cmp(&self.0)
    }
}

impl<D> PartialOrd for Ranked<D> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<D> PartialEq for Ranked<D> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<D> Eq for Ranked<D> {}

struct State<D, W> {
    heap: BinaryHeap<Ranked<D>>,
    /// Domains that came while the heap was full. They go first and last in, first out, so the
    /// search is then depth-first and its memory stops growing.
    stack: Vec<D>,
    heap_bytes: usize,
    /// The working memory of the threads that are not running.
    idle: Vec<W>,
    running: usize,
    spent: u64,
    answer: Option<Answer>,
    undecided: Option<&'static str>,
}

/// Open domains `D`, worked on by threads with working memory `W`.
pub(crate) struct Frontier<D, W> {
    state: Mutex<State<D, W>>,
    /// The bytes that the heap may hold.
    capacity: usize,
}

/// What came of the domains that a thread took.
pub(crate) struct Yield<D> {
    /// The parts that are still open.
    pub open: Vec<D>,
    /// The processor cycles spent, about.
    pub spent: u64,
    /// Why a part was given up, if one was.
    pub undecided: Option<&'static str>,
}

impl<D> Default for Yield<D> {
    fn default() -> Self {
        Self { open: Vec::new(), spent: 0, undecided: None }
    }
}

struct Turn<'a, F> {
    search: &'a Search<'a>,
    budget: u64,
    batch: usize,
    work: F,
}

impl<D: Domain, W: Default + Send> Frontier<D, W> {
    pub fn new(roots: Yield<D>, capacity: usize) -> Self {
        let mut state = State {
            heap: BinaryHeap::new(),
            stack: Vec::new(),
            heap_bytes: 0,
            idle: Vec::new(),
            running: 0,
            spent: 0,
            answer: None,
            undecided: roots.undecided,
        };
        roots.open.into_iter().for_each(|root| state.push(root, capacity));
        Self { state: Mutex::new(state), capacity }
    }

    fn lock(&self) -> MutexGuard<'_, State<D, W>> {
        self.state.lock().expect("no thread panics while it holds the frontier")
    }

    /// Hands up to `batch` domains at a time to `work`, on all threads, until `budget` is spent.
    /// Returns what was spent, or the answer once there is one.
    pub fn explore<F>(
        &mut self,
        search: &Search,
        budget: u64,
        batch: usize,
        work: F,
    ) -> Result<u64, Answer>
    where
        F: Fn(&mut W, Vec<D>, &mut Yield<D>) -> Result<(), Answer> + Sync,
    {
        let turn = Turn { search, budget, batch, work };
        let mut state = self.lock();
        (state.running, state.spent) = (1, 0);
        drop(state);
        rayon::in_place_scope(|scope| self.run(scope, &turn));
        let mut state = self.lock();
        let lowest =
            state.stack.iter().chain(state.heap.peek().map(|ranked| &ranked.1)).map(D::bound);
        search.counts.set_frontier(state.count(), lowest.fold(0.0, f64::min));
        match (state.answer.take(), state.undecided) {
            (Some(answer), _) => Err(answer),
            _ if state.count() > 0 => Ok(state.spent),
            (None, Some(reason)) => Err(Answer::Unknown(reason.into())),
            (None, None) => Err(Answer::Proved(Rigor::Exact)),
        }
    }

    /// One thread's part of a turn. It leaves when it finds no work, and calls in another thread
    /// when there is work to spare, so no thread ever waits for another.
    fn run<'s, F>(&'s self, scope: &Scope<'s>, turn: &'s Turn<F>)
    where
        F: Fn(&mut W, Vec<D>, &mut Yield<D>) -> Result<(), Answer> + Sync,
    {
        let mut memory = self.lock().idle.pop().unwrap_or_default();
        let (mut result, mut answer) = (Yield::default(), None);
        loop {
            let expired = turn.search.deadline.expired();
            let mut state = self.lock();
            result.open.drain(..).for_each(|domain| state.push(domain, self.capacity));
            state.spent += std::mem::take(&mut result.spent);
            state.undecided = state.undecided.or(result.undecided);
            state.answer = state.answer.take().or(answer.take());
            if expired || state.answer.is_some() || state.spent >= turn.budget || state.count() == 0
            {
                state.running -= 1;
                return state.idle.push(memory);
            }
            let taken: Vec<D> = std::iter::from_fn(|| state.pop()).take(turn.batch).collect();
            let needs_help = state.count() > 0 && state.running < turn.search.threads;
            state.running += usize::from(needs_help);
            drop(state);
            if needs_help {
                scope.spawn(move |scope| self.run(scope, turn));
            }
            answer = (turn.work)(&mut memory, taken, &mut result).err();
        }
    }

    /// Looks at the domain with the lowest bound.
    pub fn worst<R>(&self, look: impl FnOnce(&D) -> R) -> Option<R> {
        let state = self.lock();
        state.stack.last().or(state.heap.peek().map(|ranked| &ranked.1)).map(look)
    }

    /// The different values of `tree` among the open domains, or `None` if one was given up.
    pub fn survivors(&self, tree: impl Fn(&D) -> usize) -> Option<Vec<usize>> {
        let state = self.lock();
        let trees: BTreeSet<usize> = state.domains().map(tree).collect();
        state.undecided.is_none().then(|| trees.into_iter().collect())
    }

    /// The sum of `measure` over the open domains, each weighted by its share of its tree.
    pub fn mean(&self, measure: impl Fn(&D) -> f64) -> f64 {
        let state = self.lock();
        state.domains().map(|domain| 0.5f64.powi(domain.depth() as i32) * measure(domain)).sum()
    }
}

impl<D: Domain, W> State<D, W> {
    fn domains(&self) -> impl Iterator<Item = &D> {
        self.heap.iter().map(|ranked| &ranked.1).chain(&self.stack)
    }

    fn count(&self) -> usize {
        self.heap.len() + self.stack.len()
    }

    fn push(&mut self, domain: D, capacity: usize) {
        if self.heap_bytes >= capacity || !self.stack.is_empty() {
            return self.stack.push(domain);
        }
        self.heap_bytes += domain.bytes();
        self.heap.push(Ranked(domain.bound(), domain));
    }

    fn pop(&mut self) -> Option<D> {
        self.stack.pop().or_else(|| {
            let Ranked(_, domain) = self.heap.pop()?;
            self.heap_bytes -= domain.bytes();
            Some(domain)
        })
    }
}
