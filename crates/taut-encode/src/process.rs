//! Work in a forked child, which the parent polls and kills.
//!
//! The child has only the forking thread, and a lock that another thread held stays locked in it
//! for good. That can stall it, which it notices, but not make it answer wrongly: it reads only the
//! query, which nobody may change while it is borrowed, and an answer counts only once the whole of
//! it has arrived. The solvers never run in the parent, and whatever needs the parent's state, as
//! replay does, is sent back to it.

#![allow(unsafe_code)]

mod child;
mod message;

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use taut_core::{Answer, Search};

use crate::Accepts;
use message::Message;

/// How often the parent looks at the deadline.
const POLL: Duration = Duration::from_millis(4);

/// Why a child gave no answer. Reads as the rest of a sentence about the solver.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("could not be run: {0}")]
    Io(#[from] io::Error),
    #[error("crashed or ran out of memory{}", .0.map_or(String::new(), |how| format!(" ({how})")))]
    Died(Option<ExitStatus>),
    #[error("stalled on a lock that another thread held when it was started")]
    Stalled,
}

/// The result of `work` in a child process, or [`Answer::Stopped`] once the deadline expires.
pub fn run(search: &Search, work: impl FnOnce(Accepts) -> Answer) -> Result<Answer, Failure> {
    let (mut channel, far_end) = UnixStream::pair()?;
    channel.set_read_timeout(Some(POLL))?;
    // SAFETY: the child never returns from `serve`, and the module's comment covers what it does.
    let mut child = match unsafe { (libc::getpid(), libc::fork()) } {
        (_, -1) => return Err(io::Error::last_os_error().into()),
        (parent, 0) => child::serve(parent, &far_end, work),
        (_, pid) => Child { pid, ended: None },
    };
    drop(far_end);

    let (mut received, mut chunk) = (Vec::new(), [0; 8192]);
    while !search.deadline.expired() {
        // Asked before reading, so that no last words are missed. The end of the stream is no
        // sure sign: a process that another thread forked may hold a copy of the far end.
        let had_ended = child.has_ended(libc::WNOHANG);
        match channel.read(&mut chunk) {
            Ok(0) => return Err(child.failure()),
            Ok(length) => received.extend(&chunk[..length]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(_) if had_ended => return Err(child.failure()),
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

    fn failure(&mut self) -> Failure {
        match self.end() {
            Some(status) if status.code() == Some(child::STALLED) => Failure::Stalled,
            status => Failure::Died(status),
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end();
    }
}
