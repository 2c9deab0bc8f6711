//! Many queries side by side, each on one thread.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

use rayon::{ThreadPoolBuildError, ThreadPoolBuilder};

/// `work` of each of `0..count`, on `threads` threads; or an error of `work`, which stops the rest.
///
/// Each thread is a rayon pool of its own. In a shared pool, a query that waits for its own tasks
/// could take up another query, and its clock would run on meanwhile.
pub fn map_in_parallel<T: Send, E: Send + From<ThreadPoolBuildError>>(
    count: usize,
    threads: usize,
    work: impl Fn(usize) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let next = AtomicUsize::new(0);
    let worker = || -> Result<Vec<(usize, T)>, E> {
        ThreadPoolBuilder::new().num_threads(1).build()?.install(|| {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let results = indices.take_while(|&index| index < count).map(|at| Ok((at, work(at)?)));
            results.collect::<Result<_, E>>().inspect_err(|_| next.store(count, Ordering::Relaxed))
        })
    };
    let parts = thread::scope(|scope| {
        let workers = Vec::from_iter((0..threads.max(1).min(count)).map(|_| scope.spawn(worker)));
        let parts =
            workers.into_iter().map(|it| it.join().unwrap_or_else(|p| panic::resume_unwind(p)));
        parts.collect::<Result<Vec<_>, E>>()
    })?;
    let mut results = Vec::from_iter(parts.into_iter().flatten());
    results.sort_unstable_by_key(|result| result.0);
    Ok(results.into_iter().map(|result| result.1).collect())
}
