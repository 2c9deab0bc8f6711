//! Work on other threads, while the caller waits without the GIL and looks for Ctrl-C.
//!
//! Each call has a rayon pool to itself, so calls from several Python threads do not take up each
//! other's work. Pools are kept between calls. The global pool is never used: a forked process
//! would wait for its threads for ever.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use taut::Deadline;

use crate::error::Failure;

/// How often a wait looks for signals.
const TICK: Duration = Duration::from_millis(20);
/// How long work that has run out of time may take to hand in its own report.
const GRACE: Duration = Duration::from_millis(100);
/// The stack of each thread. Only the part in use takes memory.
const STACK_BYTES: usize = 64 << 20;
/// The most pools that are kept while no call needs them.
const MOST_IDLE: usize = 16;

/// The terms of one call.
#[derive(Clone, Copy, Default)]
pub struct Worker {
    /// One for each core, if none are given.
    pub threads: Option<usize>,
}

impl Worker {
    /// The result of `work`, whose deadline is cancelled if a signal handler raises an exception.
    pub fn run<T: Send + 'static>(
        self,
        py: Python<'_>,
        work: impl FnOnce(Deadline) -> Result<T, Failure> + Send + 'static,
    ) -> PyResult<T> {
        Ok(self.run_within(py, None, work)?.expect("without a limit the wait goes on"))
    }

    /// The same, or `None` if `work` overruns `limit`, as reading a huge file may. Work that does
    /// not watch its deadline goes on to its end, and its pool ends with it.
    pub fn run_within<T: Send + 'static>(
        self,
        py: Python<'_>,
        limit: Option<Duration>,
        work: impl FnOnce(Deadline) -> Result<T, Failure> + Send + 'static,
    ) -> PyResult<Option<T>> {
        let (start, deadline) = (Instant::now(), Deadline::default().child(limit));
        let (pool, (sender, mut results)) = (self.take_pool(py)?, mpsc::channel());
        let own = deadline.clone();
        pool.spawn(move || {
            let result = catch_unwind(AssertUnwindSafe(|| work(own)));
            drop(sender.send(result.unwrap_or_else(|panic| Err(describe(&*panic)))));
        });
        loop {
            let waiting = &mut results;
            match py.detach(move || waiting.recv_timeout(TICK)) {
                Ok(result) => {
                    self.keep_pool(py, pool);
                    return Ok(Some(result?));
                }
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Failure::Panic("the work was lost".into()).into());
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            py.check_signals().inspect_err(|_| deadline.cancel())?;
            if limit.is_some_and(|limit| start.elapsed().saturating_sub(GRACE) >= limit) {
                return Ok(None);
            }
        }
    }

    fn take_pool(self, py: Python<'_>) -> Result<ThreadPool, Failure> {
        let mut idle = Idle::lock(py);
        if let Some(at) = idle.pools.iter().rposition(|pool| pool.0 == self.threads) {
            return Ok(idle.pools.remove(at).1);
        }
        let builder = ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0));
        // Without a handler, a panic that no caller waits for would abort the interpreter.
        Ok(builder.stack_size(STACK_BYTES).panic_handler(drop).build()?)
    }

    fn keep_pool(self, py: Python<'_>, pool: ThreadPool) {
        let mut idle = Idle::lock(py);
        if idle.pools.len() == MOST_IDLE {
            idle.pools.remove(0);
        }
        idle.pools.push((self.threads, pool));
    }
}

/// The pools that no call is using, and the process that has their threads.
struct Idle {
    process: u32,
    pools: Vec<(Option<usize>, ThreadPool)>,
}

impl Idle {
    /// Only a thread with the GIL takes the lock, so a fork from Python never finds it taken.
    fn lock(_: Python<'_>) -> MutexGuard<'static, Self> {
        static IDLE: Mutex<Idle> = Mutex::new(Idle { process: 0, pools: Vec::new() });
        let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
        let process = std::process::id();
        if std::mem::replace(&mut idle.process, process) != process {
            // Their threads stayed in the parent, and may have held locks that a drop would take.
            std::mem::forget(std::mem::take(&mut idle.pools));
        }
        idle
    }
}

fn describe(panic: &(dyn Any + Send)) -> Failure {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    Failure::Panic(text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic").into())
}
