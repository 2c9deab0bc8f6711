//! Waiting for work that may not look at the clock: reading a huge file, or an outside solver.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::Counts;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::cli::failure::Failure;
use crate::cli::memory::Budget;
use crate::cli::{allocator, output};

/// The stack of each thread. Only the part in use takes memory.
const STACK_BYTES: usize = 64 << 20;

/// How often a wait looks for Ctrl-C.
pub const TICK: Duration = Duration::from_millis(50);
/// The first ticks are shorter, as memory grows fastest while files are read.
const FIRST_TICK: Duration = Duration::from_millis(10);
/// How long work that has run out of time may take to hand in its own, fuller report.
const GRACE: Duration = Duration::from_millis(100);
/// Work that ends sooner shows no progress line.
const QUIET: Duration = Duration::from_millis(300);
/// Returns the cursor to the start of the line and erases the line.
const CLEAR_LINE: &str = "\r\x1b[K";

/// Whether the user has asked the process to stop.
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Takes over Ctrl-C and the request to terminate.
    pub fn listen() -> Result<Self, Failure> {
        let flag = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&flag)).map_err(Failure::Signals)?;
        }
        Ok(Self(flag))
    }

    /// Whether one of them has come.
    pub fn happened(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Why a wait ended without a result.
pub enum Stop {
    TimedOut,
    Interrupted,
    OutOfMemory(String),
    /// The work dropped its sender, which only a panic does.
    Crashed,
}

/// Starts `work` on a new global pool of `threads`, for a [`Watchdog`] to wait for.
pub fn spawn<T: Send + 'static>(
    threads: Option<u16>,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<Receiver<T>, Failure> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads.map_or(0, usize::from))
        .stack_size(STACK_BYTES)
        .start_handler(|_| allocator::watch_this_thread())
        // The panic has been printed, and the watchdog sees the sender go.
        .panic_handler(drop)
        .build_global()?;
    let (sender, results) = mpsc::channel();
    rayon::spawn(move || drop(sender.send(work())));
    Ok(results)
}

/// The terms of a wait.
pub struct Watchdog<'a> {
    pub start: Instant,
    pub limit: Option<Duration>,
    pub memory: Budget,
    pub interrupt: &'a Interrupt,
    pub counts: &'a Counts,
}

impl Watchdog<'_> {
    /// Waits for the result, with a progress line on a terminal. The work is not stopped: the
    /// caller reports and ends the process.
    pub fn wait<T>(&self, results: &Receiver<T>) -> Result<T, Stop> {
        let mut drawn = false;
        let result = loop {
            let received = results.recv_timeout(self.start.elapsed().clamp(FIRST_TICK, TICK));
            let elapsed = self.start.elapsed();
            match received {
                Ok(result) => break Ok(result),
                Err(RecvTimeoutError::Disconnected) => break Err(Stop::Crashed),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if self.interrupt.happened() {
                break Err(Stop::Interrupted);
            }
            if self.limit.is_some_and(|limit| elapsed.saturating_sub(GRACE) >= limit) {
                break Err(Stop::TimedOut);
            }
            if let Some(reason) = self.memory.exceeded() {
                break Err(Stop::OutOfMemory(reason));
            }
            if elapsed >= QUIET && self.counts.domains() > 0 && io::stderr().is_terminal() {
                let (domains, seconds) = (self.counts.domains(), elapsed.as_secs_f64());
                let rate = domains as f64 / seconds;
                let frontier = self.counts.frontier().map_or(String::new(), |(open, bound)| {
                    format!("bound {bound:.3e}, {open} open, ")
                });
                output::status(format_args!(
                    "{CLEAR_LINE}{frontier}{domains} domains, {rate:.0} a second, {seconds:.1} s"
                ));
                drawn = true;
            }
        };
        if drawn {
            output::status(CLEAR_LINE);
        }
        result
    }
}
