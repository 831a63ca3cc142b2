//! Work that waits on others, and so is bounded by what they can take and not by our cores.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

/// Maps `items`, at most `jobs` at once, beginning them in order.
pub(crate) fn map_bounded<I: Sync, T: Send>(
    items: &[I],
    jobs: usize,
    map: impl Fn(&I) -> T + Sync,
) -> Vec<T> {
    let (next, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let work = || {
        let take = || {
            let at = next.fetch_add(1, Ordering::Relaxed);
            items.get(at).map(|item| (at, map(item)))
        };
        std::iter::from_fn(take).for_each(|result| done.lock().push(result));
    };
    std::thread::scope(|scope| {
        // This thread works too, so a system that gives no more is only slower.
        (1..jobs.min(items.len()))
            .for_each(|_| _ = std::thread::Builder::new().spawn_scoped(scope, work));
        work();
    });
    let mut done = done.into_inner();
    done.sort_unstable_by_key(|(at, _)| *at);
    done.into_iter().map(|(_, result)| result).collect()
}
