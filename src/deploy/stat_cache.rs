//! The stat cache remembers what each copy in a target holds, so that a copy which nothing has
//! touched need not be hashed again.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};
use tracing::debug;

use crate::folder::FileStats;
use crate::object::{Node, TreePath};
use crate::platform::names::path_from_bytes;
use crate::platform::{FileStat, FileTime, RacyCutoff};
use crate::store::Cache;

pub(super) const FILE: &str = "stat-cache-v1";
/// The file that is written to read the file system's clock.
pub(super) const CLOCK: &str = "clock";

/// The stat cache of one target. Each entry holds by itself, so the cache needs no lock.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct StatCache {
    pub(super) entries: BTreeMap<TreePath, StatCacheEntry>,
}

impl StatCache {
    /// Reads the cache in a target's state folder. One that is absent or damaged is empty.
    pub(super) fn load(state: &Dir) -> Self {
        Cache::in_folder(state, FILE).load().unwrap_or_default()
    }

    pub(super) fn save(&self, state: &Dir) {
        Cache::in_folder(state, FILE).save(self);
    }
}

/// Says that a copy holds `content` for as long as its files and folders keep their stats.
///
/// Adding or removing a file changes its folder's stat, so checking an entry lists no folder.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct StatCacheEntry {
    pub(super) content: Node,
    pub(super) litter: Vec<TreePath>,
    /// The paths of everything beneath the copy's root, each ended by NUL.
    #[serde(with = "serde_bytes")]
    paths: Box<[u8]>,
    /// The digest of the stats of the root and of `paths`.
    digest: [u8; 32],
}

impl StatCacheEntry {
    /// Whether everything in the copy at `root` in `target` still has the stat that it had.
    pub(super) fn is_current(&self, target: &Dir, root: &TreePath) -> bool {
        let mut stats = Vec::with_capacity(1024);
        let mut path = Vec::with_capacity(256);
        path.extend(root.as_bytes());
        path.push(b'/');
        let prefix_length = path.len();
        for relative in self
            .paths
            .split(|byte| *byte == 0)
            .filter(|path| !path.is_empty())
        {
            path.truncate(prefix_length);
            path.extend(relative);
            let Ok(stat) = FileStat::at(target, path_from_bytes(&path)) else {
                return false;
            };
            stat.digest_into(&mut stats);
        }
        FileStat::at(target, root)
            .is_ok_and(|root| digest(&root, blake3::hash(&stats)) == self.digest)
    }
}

/// The stats of one copy, in a form that takes little memory.
pub(super) struct TreeStats {
    /// The root's stat is kept whole, since renaming the copy changes it.
    pub(super) root: FileStat,
    /// The latest change time of anything in the copy.
    newest: FileTime,
    /// The paths of everything beneath the root, each ended by NUL.
    paths: Arc<[u8]>,
    /// The digest of the stats of `paths`.
    beneath: blake3::Hash,
}

impl TreeStats {
    /// Returns `None` if `stats` is empty.
    pub(super) fn new(stats: &FileStats) -> Option<Self> {
        let ((_, root), beneath) = stats.split_first()?;
        let mut newest = root.changed;
        let mut paths = Vec::new();
        let mut bytes = Vec::new();
        for (path, stat) in beneath {
            newest = newest.max(stat.changed);
            paths.extend(path.as_bytes());
            paths.push(0);
            stat.digest_into(&mut bytes);
        }
        Some(Self {
            root: *root,
            newest,
            paths: paths[..].into(),
            beneath: blake3::hash(&bytes),
        })
    }

    /// Shares the list of paths with `other`, if they have the same one. Copies of one skill do.
    pub(super) fn share_paths_with(&mut self, other: &Self) {
        if self.paths == other.paths {
            self.paths = Arc::clone(&other.paths);
        }
    }

    /// Yields the path of everything beneath the root, and then the root as an empty path.
    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.paths.split(|byte| *byte == 0).map(path_from_bytes)
    }

    /// Whether the stats are old enough to be cached. Without a cutoff, none are.
    pub(super) fn is_trusted_by(&self, cutoff: Option<RacyCutoff>) -> bool {
        cutoff.is_some_and(|cutoff| cutoff.trusts(self.newest))
    }

    /// Makes a cache entry. The caller must have checked [`Self::is_trusted_by`].
    pub(super) fn into_entry(self, content: Node, litter: Vec<TreePath>) -> StatCacheEntry {
        let digest = digest(&self.root, self.beneath);
        StatCacheEntry {
            content,
            litter,
            paths: self.paths[..].into(),
            digest,
        }
    }
}

fn digest(root: &FileStat, beneath: blake3::Hash) -> [u8; 32] {
    let mut bytes = Vec::with_capacity(128);
    root.digest_into(&mut bytes);
    bytes.extend(beneath.as_bytes());
    blake3::hash(&bytes).into()
}

/// Reads the clock of the file system that `state` is on. Returns `None` if that is not writable.
pub(super) fn racy_cutoff(state: &Dir) -> Option<RacyCutoff> {
    RacyCutoff::from_clock_file(state, CLOCK)
        .inspect_err(|error| debug!(%error, "could not read a target's clock"))
        .ok()
}

/// Removes the half-written caches of dead processes. A live one merely fails to save its own.
pub(super) fn sweep(state: &Dir) {
    let Ok(entries) = state.entries() else { return };
    let prefix = format!("{FILE}.");
    for entry in entries.flatten() {
        if entry.file_name().to_string_lossy().starts_with(&prefix)
            && let Err(error) = entry.remove_file()
        {
            debug!(%error, "could not remove a half-written stat cache");
        }
    }
}
