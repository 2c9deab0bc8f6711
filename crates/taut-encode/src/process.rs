//! Work in a forked child, which the parent polls and kills.
//!
//! The child has only the forking thread, and a lock that another thread held stays locked in it
//! for good. That can make it wait until the deadline, but not answer wrongly: it reads only the
//! query, which nobody may change while it is borrowed, and an answer counts only once the whole of
//! it has arrived. The allocator is prepared for forks by the C library, the solvers never run in
//! the parent, and whatever needs the parent's state, as replay does, is sent back to it.

#![allow(unsafe_code)]

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use taut_core::{Answer, Rigor, Search};

use crate::Accepts;

/// How often the parent looks at the deadline.
const POLL: Duration = Duration::from_millis(4);

/// How often the child looks whether its parent is alive, in microseconds.
const ORPHAN_POLL: libc::suseconds_t = 50_000;

/// In a child, the process that forked it.
static PARENT: AtomicI32 = AtomicI32::new(0);

/// Why a child gave no answer. Reads as the rest of a sentence about the solver.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("could not be run: {0}")]
    Io(#[from] io::Error),
    #[error("crashed or ran out of memory{}", .0.map_or(String::new(), |how| format!(" ({how})")))]
    Died(Option<ExitStatus>),
}

/// The result of `work` in a child process, or [`Answer::Stopped`] once the deadline expires.
pub fn run(search: &Search, work: impl FnOnce(Accepts) -> Answer) -> Result<Answer, Failure> {
    let (mut channel, far_end) = UnixStream::pair()?;
    channel.set_read_timeout(Some(POLL))?;
    // SAFETY: the child never returns from `serve`, and the module's comment covers what it does.
    let mut child = match unsafe { (libc::getpid(), libc::fork()) } {
        (_, -1) => return Err(io::Error::last_os_error().into()),
        (parent, 0) => serve(parent, &far_end, work),
        (_, pid) => Child { pid, ended: None },
    };
    drop(far_end);

    let (mut received, mut chunk) = (Vec::new(), [0; 8192]);
    while !search.deadline.expired() {
        // Asked before reading, so that no last words are missed. The end of the stream is no
        // sure sign: a process that another thread forked may hold a copy of the far end.
        let had_ended = child.has_ended(libc::WNOHANG);
        match channel.read(&mut chunk) {
            Ok(0) => return Err(Failure::Died(child.end())),
            Ok(length) => received.extend(&chunk[..length]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(_) if had_ended => return Err(Failure::Died(child.end())),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => return Err(error.into()),
        }
        match Message::decode(&received) {
            None => {}
            Some(Message::Done(answer)) => return Ok(answer),
            Some(Message::Offer(point)) => {
                received.clear();
                channel.write_all(&[u8::from((search.accepts)(&point))])?;
            }
        }
    }
    Ok(Answer::Stopped)
}

/// A process that is killed and collected when this is dropped.
struct Child {
    pid: libc::pid_t,
    /// The inner `None`: the host program collects children itself.
    ended: Option<Option<ExitStatus>>,
}

impl Child {
    fn has_ended(&mut self, options: libc::c_int) -> bool {
        while self.ended.is_none() {
            let mut status = 0;
            // SAFETY: `status` outlives the call.
            match unsafe { libc::waitpid(self.pid, &mut status, options) } {
                0 => break,
                -1 if io::Error::last_os_error().kind() == ErrorKind::Interrupted => {}
                -1 => self.ended = Some(None),
                _ => self.ended = Some(Some(ExitStatus::from_raw(status))),
            }
        }
        self.ended.is_some()
    }

    fn end(&mut self) -> Option<ExitStatus> {
        if !self.has_ended(libc::WNOHANG) {
            // SAFETY: the child has not been collected, so the id is still its own.
            unsafe { libc::kill(self.pid, libc::SIGKILL) };
            self.has_ended(0);
        }
        self.ended.flatten()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end();
    }
}

/// The whole life of the child.
fn serve(parent: libc::pid_t, channel: &UnixStream, work: impl FnOnce(Accepts) -> Answer) -> ! {
    let send = |message: Message| { channel }.write_all(&message.encode());
    let accepts = |point: &[f64]| {
        let mut reply = [0];
        let sent = send(Message::Offer(point.to_vec()));
        sent.and_then(|()| { channel }.read_exact(&mut reply)).is_ok() && reply == [1]
    };
    let result = catch_unwind(AssertUnwindSafe(|| {
        detach(parent, channel);
        send(Message::Done(work(&accepts)))
    }));
    // SAFETY: leaves without running the parent's destructors or flushing its buffers.
    unsafe { libc::_exit(i32::from(!matches!(result, Ok(Ok(()))))) }
}

/// Gives up what the child inherited but must not use, and ties its life to the parent's.
fn detach(parent: libc::pid_t, channel: &UnixStream) {
    extern "C" fn exit_if_orphaned(_: libc::c_int) {
        // SAFETY: both calls are allowed in a signal handler.
        unsafe {
            if libc::getppid() != PARENT.load(Ordering::Relaxed) {
                libc::_exit(1);
            }
        }
    }
    // Solver bindings log, and the host's logger may be locked.
    log::set_max_level(log::LevelFilter::Off);
    PARENT.store(parent, Ordering::Relaxed);
    let period = libc::timeval { tv_sec: 0, tv_usec: ORPHAN_POLL };
    let timer = libc::itimerval { it_interval: period, it_value: period };
    // SAFETY: every pointer is to a live local or null where that is allowed, and the objects
    // that own the closed descriptors are never used or dropped in the child.
    unsafe {
        // Ctrl-C reaches the whole process group, and what it means is for the parent to say.
        let mut blocked = std::mem::zeroed();
        libc::sigemptyset(&mut blocked);
        libc::sigaddset(&mut blocked, libc::SIGINT);
        libc::sigprocmask(libc::SIG_SETMASK, &blocked, std::ptr::null_mut());
        libc::signal(libc::SIGTERM, libc::SIG_DFL);
        libc::signal(libc::SIGHUP, libc::SIG_DFL);
        libc::signal(libc::SIGALRM, exit_if_orphaned as *const () as libc::sighandler_t);
        libc::setitimer(libc::ITIMER_REAL, &timer, std::ptr::null_mut());

        // A copy of a descriptor would keep the host's pipes, sockets and file locks open.
        let kept = channel.as_raw_fd().unsigned_abs();
        for (first, last) in [(3, kept.saturating_sub(1)), (kept.max(2) + 1, u32::MAX)] {
            #[cfg(target_os = "linux")]
            if first > last || libc::syscall(libc::SYS_close_range, first, last, 0) == 0 {
                continue;
            }
            (first..=last.min(1023)).for_each(|descriptor| _ = libc::close(descriptor as i32));
        }
    }
}

/// What the child says. On the wire: a tag, the length of the body, the body.
enum Message {
    /// Asks [`Search::accepts`], and waits for one byte.
    Offer(Vec<f64>),
    Done(Answer),
}

impl Message {
    fn encode(&self) -> Vec<u8> {
        let bytes = |point: &[f64]| point.iter().flat_map(|value| value.to_ne_bytes()).collect();
        let (tag, body): (u8, Vec<u8>) = match self {
            Self::Offer(point) => (b'o', bytes(point)),
            Self::Done(Answer::Candidate(point)) => (b'c', bytes(point)),
            Self::Done(Answer::Unknown(reason)) => (b'u', reason.clone().into()),
            Self::Done(Answer::Proved(Rigor::Exact)) => (b'e', Vec::new()),
            Self::Done(Answer::Proved(Rigor::Tolerance)) => (b't', Vec::new()),
            Self::Done(Answer::Stopped) => (b's', Vec::new()),
        };
        [&[tag][..], &body.len().to_ne_bytes(), &body].concat()
    }

    /// The message in `bytes`, once all of it is there.
    fn decode(bytes: &[u8]) -> Option<Self> {
        let (tag, rest) = bytes.split_first()?;
        let (length, body) = rest.split_first_chunk()?;
        let body = body.get(..usize::from_ne_bytes(*length))?;
        let point = || body.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect();
        Some(Self::Done(match tag {
            b'o' => return Some(Self::Offer(point())),
            b'c' => Answer::Candidate(point()),
            b'u' => Answer::Unknown(String::from_utf8_lossy(body).into_owned()),
            b'e' => Answer::Proved(Rigor::Exact),
            b't' => Answer::Proved(Rigor::Tolerance),
            _ => Answer::Stopped,
        }))
    }
}
