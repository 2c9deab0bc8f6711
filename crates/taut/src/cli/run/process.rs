//! A child process under a time limit, which holds for whatever it starts as well.

use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::cli::watchdog::Interrupt;

/// The longest wait between two looks at the process.
const GLANCE: Duration = Duration::from_millis(10);
/// How long the streams may stay open after the end, held by a process that left the group.
const LINGER: Duration = Duration::from_secs(1);
/// What is kept of each stream: room for an assignment of ten million values.
const MOST_BYTES: u64 = 256 << 20;

/// What a process left.
pub struct Ended {
    pub status: ExitStatus,
    pub elapsed: Duration,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `command` until it ends, `limit` has passed or the user interrupts.
pub fn supervise(
    mut command: Command,
    limit: Duration,
    interrupt: &Interrupt,
) -> io::Result<Ended> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let start = Instant::now();
    let mut child = command.spawn()?;
    let (open, closed) = mpsc::channel();
    let streams = [read(child.stdout.take(), open.clone()), read(child.stderr.take(), open)];

    // The streams close as the process ends, which times it more finely than a glance.
    let mut pause = Duration::from_micros(20);
    let status = loop {
        if closed.recv_timeout(GLANCE) == Err(RecvTimeoutError::Disconnected) {
            thread::sleep(pause);
            pause = (pause + pause / 2).min(GLANCE);
        }
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if interrupt.happened() || start.elapsed() > limit {
            kill_group(&mut child);
        }
    };
    let elapsed = start.elapsed();
    // What it left running would slow the next instance down.
    kill_group(&mut child);
    let [stdout, stderr] = streams.map(|stream| {
        let mut bytes = Vec::new();
        while let Ok(piece) = stream.recv_timeout(LINGER) {
            bytes.extend(piece);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    });
    Ok(Ended { status, elapsed, stdout, stderr })
}

/// The pieces of `stream`. `open` is dropped at its end.
fn read(stream: Option<impl Read + Send + 'static>, open: mpsc::Sender<()>) -> Receiver<Vec<u8>> {
    let (sender, pieces) = mpsc::channel();
    thread::spawn(move || {
        let (mut kept, mut buffer) = (stream?.take(MOST_BYTES), vec![0; 1 << 16]);
        while let length @ 1.. = kept.read(&mut buffer).ok()? {
            sender.send(buffer[..length].to_vec()).ok()?;
        }
        drop(sender);
        io::copy(&mut kept.into_inner(), &mut io::sink()).ok()?;
        drop(open);
        Some(())
    });
    pieces
}

/// Either call fails only where nothing is left to end.
fn kill_group(child: &mut Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    let _ = child.kill();
}
