//! A project's files at other times and in other places.

pub mod copy;
pub mod listing;
pub mod snapshot;
#[cfg(test)]
#[cfg(unix)]
mod testing;
pub mod worktree;

use std::sync::atomic::{AtomicUsize, Ordering};

pub use copy::Workspace;

/// Does the work for each item, on several cores if there is enough. The results have no order.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let share = || -> Vec<R> {
        std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed))).map(&work).collect()
    };
    if items.len() < 16 {
        return share();
    }
    std::thread::scope(|scope| {
        let helpers: Vec<_> = (1..cores()).map(|_| scope.spawn(share)).collect();
        share().into_iter().chain(helpers.into_iter().flat_map(joined)).collect()
    })
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(8)
}

fn joined<T>(thread: std::thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
