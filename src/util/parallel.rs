//! A parallel map with a limit, for work such as network requests, where the limit is what a server
//! accepts and not the number of cores.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

/// Maps `items` on at most `jobs` threads. Items start in order, and results keep that order.
pub(crate) fn map_bounded<I: Sync, T: Send>(
    items: &[I],
    jobs: usize,
    map: impl Fn(&I) -> T + Sync,
) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let done = Mutex::new(Vec::new());
    let work = || loop {
        let index = next.fetch_add(1, Ordering::Relaxed);
        let Some(item) = items.get(index) else { break };
        let result = map(item);
        done.lock().push((index, result));
    };
    std::thread::scope(|scope| {
        for _ in 1..jobs.min(items.len()) {
            // This thread works too, so failing to start another only makes the map slower.
            let _ = std::thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    let mut done = done.into_inner();
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Like [`map_bounded`], with `jobs` threads for each group of items that have the same `key`.
pub(crate) fn map_bounded_by_key<I: Sync, K: Ord, T: Send>(
    items: &[I],
    jobs: usize,
    key: impl Fn(&I) -> K,
    map: impl Fn(&I) -> T + Sync,
) -> Vec<T> {
    /// The most groups that are worked on at once.
    const MAX_GROUPS: usize = 4;

    let mut groups = BTreeMap::<K, Vec<_>>::new();
    for (index, item) in items.iter().enumerate() {
        groups.entry(key(item)).or_default().push((index, item));
    }
    let groups: Vec<_> = groups.into_values().collect();
    // Small groups need few threads, so more of them can run.
    let largest = groups.iter().map(Vec::len).max().unwrap_or(1).min(jobs);
    let done = map_bounded(&groups, MAX_GROUPS * jobs / largest, |group| {
        map_bounded(group, jobs, |(index, item)| (*index, map(item)))
    });
    let mut done: Vec<_> = done.into_iter().flatten().collect();
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}
