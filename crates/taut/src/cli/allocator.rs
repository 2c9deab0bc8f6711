//! An allocator that stops a search before the system would kill it.
//!
//! The watchdog only looks at the process now and then, and one large allocation can outrun it.
//! So large ones are counted here. A search thread that would pass the budget, or that the system
//! refuses, sleeps for good, and the watchdog answers `unknown` in its place.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::time::Duration;
use std::{process, ptr, thread};

/// Smaller allocations are left to the watchdog, as counting them would cost time.
const COUNTED_FROM: usize = 1 << 18;

static BUDGET: AtomicUsize = AtomicUsize::new(usize::MAX);
static HELD: AtomicUsize = AtomicUsize::new(0);
static IS_EXHAUSTED: AtomicBool = AtomicBool::new(false);
/// The process that has the watchdog. A solver's child process has none.
static WATCHED: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static IS_WATCHED: Cell<bool> = const { Cell::new(false) };
}

/// Marks the calling thread as one that a watchdog answers for.
pub(super) fn watch_this_thread() {
    IS_WATCHED.set(true);
    WATCHED.store(process::id(), Relaxed);
}

pub(super) fn set_budget(bytes: u64) {
    BUDGET.store(bytes.try_into().unwrap_or(usize::MAX), Relaxed);
}

/// Whether a watched thread has been stopped.
pub(super) fn is_exhausted() -> bool {
    IS_EXHAUSTED.load(Relaxed)
}

/// The allocator `A` within the budget of `taut verify`.
pub struct Budgeted<A>(pub A);

#[inline(always)]
fn counted(size: usize) -> usize {
    if size >= COUNTED_FROM { size } else { 0 }
}

/// Runs `allocate`, which turns `old` bytes into `new` ones.
#[inline(always)]
fn within_budget(old: usize, new: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    let change = counted(new).wrapping_sub(counted(old));
    if change != 0 {
        let held = HELD.fetch_add(change, Relaxed).wrapping_add(change);
        if new > old && held > BUDGET.load(Relaxed) && IS_WATCHED.get() {
            return give_up(change);
        }
    }
    let block = allocate();
    if block.is_null() { give_up(change) } else { block }
}

#[cold]
fn give_up(change: usize) -> *mut u8 {
    HELD.fetch_sub(change, Relaxed);
    while IS_WATCHED.get() && WATCHED.load(Relaxed) == process::id() {
        IS_EXHAUSTED.store(true, Relaxed);
        thread::sleep(Duration::from_secs(3600));
    }
    ptr::null_mut()
}

#[allow(unsafe_code, reason = "an allocator cannot be written without")]
// SAFETY: every block comes from `A` and goes back to it, with the caller's own arguments.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Budgeted<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        within_budget(0, layout.size(), || unsafe { self.0.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        within_budget(0, layout.size(), || unsafe { self.0.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        within_budget(layout.size(), size, || unsafe { self.0.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if layout.size() >= COUNTED_FROM {
            HELD.fetch_sub(layout.size(), Relaxed);
        }
        // SAFETY: as above.
        unsafe { self.0.dealloc(block, layout) }
    }
}
