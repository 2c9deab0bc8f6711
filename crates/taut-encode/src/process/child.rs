//! The child's side of the fork.

use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32};

use taut_core::Answer;

use super::message::Message;
use crate::Accepts;

/// The exit status of a child that found itself waiting for something other than its parent.
pub const STALLED: i32 = 75;

/// The microseconds between two calls of [`watch`].
const TICK: libc::suseconds_t = 50_000;

/// A child that uses less than [`TICK`] of processor time in this many ticks has stalled. One that
/// merely gets little processor time has few ticks too.
const PATIENCE: u32 = 60;

static PARENT: AtomicI32 = AtomicI32::new(0);
static TALKING: AtomicBool = AtomicBool::new(false);

/// The whole life of the child.
pub fn serve(parent: libc::pid_t, channel: &UnixStream, work: impl FnOnce(Accepts) -> Answer) -> ! {
    let ask = |message: Message| {
        let (bytes, mut channel, mut reply) = (message.encode(), channel, [0]);
        TALKING.store(true, Relaxed);
        let sent = channel.write_all(&bytes).and_then(|()| channel.read_exact(&mut reply));
        TALKING.store(false, Relaxed);
        sent.is_ok() && reply == [1]
    };
    // The parent's reply to an answer is to kill the child, so getting past this is a failure.
    let _ = catch_unwind(AssertUnwindSafe(|| {
        detach(parent, channel);
        ask(Message::Done(work(&|point| ask(Message::Offer(point.to_vec())))))
    }));
    // SAFETY: leaves without running the parent's destructors or flushing its buffers.
    unsafe { libc::_exit(1) }
}

/// Gives up what the child inherited but must not use, and starts to [`watch`].
fn detach(parent: libc::pid_t, channel: &UnixStream) {
    // Solver bindings log, and the host's logger may be locked.
    log::set_max_level(log::LevelFilter::Off);
    PARENT.store(parent, Relaxed);
    let period = libc::timeval { tv_sec: 0, tv_usec: TICK };
    let timer = libc::itimerval { it_interval: period, it_value: period };
    // SAFETY: every pointer is to a live local or null where that is allowed, and the objects
    // that own the closed descriptors are never used or dropped in the child.
    unsafe {
        // Ctrl-C reaches the whole process group, and what it means is for the parent to say.
        let mut blocked = std::mem::zeroed();
        libc::sigemptyset(&mut blocked);
        libc::sigaddset(&mut blocked, libc::SIGINT);
        libc::sigprocmask(libc::SIG_SETMASK, &blocked, null_mut());
        libc::signal(libc::SIGTERM, libc::SIG_DFL);
        libc::signal(libc::SIGHUP, libc::SIG_DFL);
        libc::signal(libc::SIGALRM, watch as *const () as libc::sighandler_t);
        libc::setitimer(libc::ITIMER_REAL, &timer, null_mut());

        // A copy of a descriptor would keep the host's pipes, sockets and file locks open.
        let kept = channel.as_raw_fd().unsigned_abs();
        for (first, last) in [(3, kept.saturating_sub(1)), (kept.max(2) + 1, u32::MAX)] {
            #[cfg(target_os = "linux")]
            if libc::syscall(libc::SYS_close_range, first, last, 0) == 0 {
                continue;
            }
            (first..=last.min(1023)).for_each(|descriptor| _ = libc::close(descriptor as i32));
        }
    }
}

/// Ends the process if its parent has died or it has stalled.
extern "C" fn watch(_: libc::c_int) {
    static USED_TICKS: AtomicU32 = AtomicU32::new(0);
    static IDLE_TICKS: AtomicU32 = AtomicU32::new(0);
    // SAFETY: these calls are allowed in a signal handler, and `used` outlives its pointer.
    unsafe {
        if libc::getppid() != PARENT.load(Relaxed) {
            libc::_exit(1);
        }
        let mut used: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut used);
        let ticks = ((used.tv_sec as f64 * 1e6 + used.tv_nsec as f64 / 1e3) / TICK as f64) as u32;
        if USED_TICKS.swap(ticks, Relaxed) != ticks || TALKING.load(Relaxed) {
            IDLE_TICKS.store(0, Relaxed);
        } else if IDLE_TICKS.fetch_add(1, Relaxed) == PATIENCE {
            libc::_exit(STALLED);
        }
    }
}
