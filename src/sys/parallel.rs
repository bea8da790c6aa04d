//! Spreading work on many files over the cores.

use std::sync::atomic::{AtomicUsize, Ordering};

/// Starting threads takes longer than this many items do.
const FEW: usize = 16;

/// Does the work for each item. The results have no order.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let share = || -> Vec<R> {
        std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed))).map(&work).collect()
    };
    if items.len() < FEW {
        return share();
    }
    std::thread::scope(|scope| {
        let helpers: Vec<_> = (1..cores()).map(|_| scope.spawn(share)).collect();
        share().into_iter().chain(helpers.into_iter().flat_map(joined)).collect()
    })
}

/// Frees a list of `count` files. A long one takes milliseconds, so that is left to another thread.
pub fn free(list: impl Send + 'static, count: usize) {
    if count > 10_000 {
        // If no thread can be started, the list is freed here.
        let _ = std::thread::Builder::new().spawn(move || drop(list));
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(8)
}

/// The thread's result. If it has panicked, so does the caller.
pub fn joined<T>(thread: std::thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
