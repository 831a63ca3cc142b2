//! Works on several sources at once, so that nobody waits for one server after another.

use super::Home;
use crate::git::{MAX_PER_HOST, host_of};
use crate::source::Location;
use crate::util::parallel::map_bounded_by_key;

/// There are more threads than connections, so that the next source is being fetched while the last
/// is still being read.
const THREADS_PER_HOST: usize = 2 * MAX_PER_HOST;

/// Calls `fetch` for all `items` side by side, under one progress display, and returns the results
/// in order. `location_of` tells where an item's source is, if that is known.
pub(crate) fn fetch_side_by_side<I: Sync, T: Send>(
    home: &Home,
    items: &[I],
    location_of: impl Fn(&I) -> Option<Location>,
    fetch: impl Fn(&I) -> T + Sync,
) -> Vec<T> {
    if items.len() < 2 {
        return items.iter().map(fetch).collect();
    }
    let jobs: Vec<_> = items.iter().map(|item| (item, location_of(item))).collect();
    home.shared_progress
        .as_one_task("Fetching sources", jobs.len(), |task| {
            map_bounded_by_key(
                &jobs,
                THREADS_PER_HOST,
                |(_, location)| location.as_ref().map(server_of),
                |(item, location)| {
                    let limit = location.as_ref().and_then(limit_for);
                    let _slot = limit.map(|name| home.connections.slot(&name));
                    let result = fetch(item);
                    task.advance();
                    result
                },
            )
        })
}

/// Names the server that `location` is fetched from. The name is empty for this machine.
fn server_of(location: &Location) -> String {
    match location {
        _ if location.local_path().is_some() => String::new(),
        Location::Git { url, .. } => host_of(&url.to_string()),
        Location::Web(web) => host_of(web.url.as_str()),
        Location::Catalog(address) => host_of(address),
        Location::Plugin { marketplace, .. } => server_of(marketplace),
        // A registry is known by the prefix of its addresses, such as `clawhub:`.
        _ => host_of(&location.to_string()),
    }
}

/// Names the limit that a source counts against for as long as it is being fetched. Returns `None`
/// for git, which counts its connections itself.
fn limit_for(location: &Location) -> Option<String> {
    match location {
        Location::Git { .. } => None,
        Location::Plugin { marketplace, .. } if matches!(**marketplace, Location::Git { .. }) => {
            None
        }
        // These may go on to use git with the same host, and must not then wait for themselves.
        _ => Some(format!("sources at {}", server_of(location))),
    }
}
