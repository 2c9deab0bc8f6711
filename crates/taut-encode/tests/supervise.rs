//! A supervised solver may do its worst.

#![cfg(unix)]

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Barrier, Mutex};
use std::thread;

use taut_core::{Answer, Counts, Deadline, Rigor, Search};
use taut_encode::{Accepts, supervise};

fn run(
    deadline: &Deadline,
    accepts: &(dyn Fn(&[f64]) -> bool + Sync),
    work: impl FnOnce(Accepts) -> Answer,
) -> Answer {
    let counts = &Counts::default();
    supervise(
        "it",
        &Search {
            deadline,
            threads: 1,
            memory: usize::MAX,
            seed: 0,
            attack: false,
            accepts,
            counts,
        },
        work,
    )
}

fn reason(work: impl FnOnce(Accepts) -> Answer) -> String {
    match run(&Deadline::default(), &|_| true, work) {
        Answer::Unknown(reason) => reason,
        answer => panic!("{answer:?}"),
    }
}

#[test]
fn candidates_are_judged_in_the_parent() {
    let asked = AtomicUsize::new(0);
    let third = |_: &[f64]| asked.fetch_add(1, Ordering::Relaxed) == 2;
    let answer = run(&Deadline::default(), &third, |accepts| {
        let mut points = (0..5).map(|step| vec![f64::from(step); 100_000]);
        points.find(|point| accepts(point)).map_or(Answer::Stopped, Answer::Candidate)
    });
    assert!(answer == Answer::Candidate(vec![2.0; 100_000]));
    assert_eq!(asked.into_inner(), 3);
}

#[test]
fn a_crash_is_unknown() {
    assert!(reason(|_| std::process::abort()).starts_with("it crashed or ran out of memory"));
    assert_eq!(reason(|_| std::panic::resume_unwind(Box::new("no pivot"))), "it failed: no pivot");
}

#[test]
fn cancelling_stops_a_solver_that_never_looks() {
    let deadline = Deadline::default();
    let cancel = |_: &[f64]| {
        deadline.cancel();
        false
    };
    let answer = run(&deadline, &cancel, |accepts| {
        accepts(&[]);
        loop {
            std::hint::spin_loop();
        }
    });
    assert_eq!(answer, Answer::Stopped);
}

#[test]
fn a_lock_held_at_the_fork_is_unknown() {
    let (lock, turn) = (Mutex::new(Rigor::Exact), Barrier::new(2));
    let found = thread::scope(|scope| {
        scope.spawn(|| {
            let _held = lock.lock();
            turn.wait();
            turn.wait();
        });
        turn.wait();
        let found = reason(|_| Answer::Proved(*lock.lock().unwrap()));
        turn.wait();
        found
    });
    assert!(found.starts_with("it stalled"), "{found}");
}
