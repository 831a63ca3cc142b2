//! Takes snapshots of a project's folder, with a cache that spares hashing unchanged files.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use cap_std::fs::Dir;
use rayon::prelude::*;

use super::contents::{Difference, Entry, Metadata, WorktreeSnapshot, read};
use crate::folder::is_excluded;
use crate::object::{Name, TreePath};
use crate::platform::names::path_to_bytes;
use crate::platform::{FileKind, FileStat, RacyCutoff};
use crate::recipe::file::File;
use crate::recipe::git::Checkout;
use crate::recipe::paths::ancestors;
use crate::store::durable::open_folder;
use crate::store::{Cache, Hashing, Store};
use crate::util::document::Versioned;
use crate::util::error::{IoContext as _, Result, if_found};
use crate::util::path::RealPath;

const REPOSITORY_FOLDERS: [&[u8]; 4] = [b".git", b".hg", b".jj", b".svn"];

/// Takes snapshots of one project, and compares the project with them.
pub(crate) struct Snapshotter<'a> {
    pub(super) store: &'a Store,
    pub(super) root: RealPath,
    pub(super) folder: Dir,
    pub(super) git: Option<Checkout>,
    saves_cache: bool,
}

/// What a walk through folders is for, which decides what it skips.
#[derive(Clone, Copy)]
enum Walk {
    /// The whole of a project that has no git repository. It skips `node_modules`, the largest
    /// folder that anyone would ignore.
    Project,
    /// A named path. A repository within declared data is data too.
    Named,
}

/// The entry for one file, as [`Snapshotter::hash_file`] finds it.
struct Hashed {
    entry: Entry,
    /// The key to cache it under. It is `None` if the file's stat cannot be trusted.
    key: Option<Key>,
}

impl<'a> Snapshotter<'a> {
    pub(crate) fn new(store: &'a Store, root: &RealPath) -> Result<Self> {
        Ok(Self {
            store,
            root: root.clone(),
            folder: open_folder(root).with_path("open", root)?,
            git: Checkout::around(root),
            saves_cache: true,
        })
    }

    /// Keeps the cache from being saved, for a folder that is about to be deleted.
    pub(crate) fn without_cache(self) -> Self {
        Self {
            saves_cache: false,
            ..self
        }
    }

    fn cache_name(&self) -> String {
        format!(
            "worktree-v1-{:.32}",
            blake3::hash(&path_to_bytes(&*self.root)).to_hex()
        )
    }

    /// Takes a snapshot of the files that git lists and of the `named` paths. It hashes only the
    /// files that have been touched since the last one, and stores no content.
    pub(crate) fn snapshot(&self, named: &BTreeSet<TreePath>) -> Result<WorktreeSnapshot> {
        self.snapshot_with(named, [])
    }

    /// Takes a new snapshot of all that `earlier` covers. A change to what git ignores adds and
    /// drops nothing.
    pub(crate) fn snapshot_again(&self, earlier: &WorktreeSnapshot) -> Result<WorktreeSnapshot> {
        let mut now = self.snapshot_with(&earlier.metadata.named, earlier.paths().cloned())?;
        let Some(git) = &self.git else { return Ok(now) };
        let is_ignore_file = |path: &TreePath| path.as_ref().ends_with(".gitignore");
        let changes = earlier.differences(&now);
        if !changes.iter().any(|change| is_ignore_file(&change.path)) {
            return Ok(now);
        }

        // A file that the earlier rules ignored may have been there all along.
        let mut new_paths = Vec::new();
        for Difference { path, before, .. } in changes {
            if before.is_none()
                && !earlier
                    .metadata
                    .named
                    .iter()
                    .any(|named| named.contains(&path))
            {
                new_paths.push(path);
            }
        }
        let mut earlier_rules = BTreeMap::new();
        for (path, entry) in earlier
            .files
            .iter()
            .filter(|(path, _)| is_ignore_file(path))
        {
            earlier_rules.insert(path.clone(), File::stored(self.store, entry.node, None)?);
        }
        let ignored = git.ignored_by(earlier_rules, &new_paths)?;
        now.files.retain(|(path, _)| !ignored.contains(path));
        Ok(now)
    }

    pub(super) fn is_folder(&self, path: &TreePath) -> bool {
        self.folder
            .symlink_metadata(path)
            .is_ok_and(|found| found.is_dir())
    }

    /// Like [`Self::snapshot`], and also covers the files `more`.
    fn snapshot_with(
        &self,
        named: &BTreeSet<TreePath>,
        more: impl IntoIterator<Item = TreePath>,
    ) -> Result<WorktreeSnapshot> {
        let cutoff = RacyCutoff::from_system_clock();
        let (listed, known) = rayon::join(
            || {
                self.git
                    .as_ref()
                    .map(|git| git.files(&self.root))
                    .transpose()
            },
            || self.load_cache(),
        );
        let mut metadata = Metadata {
            version: Metadata::VERSION,
            named: named.clone(),
            ..Metadata::default()
        };
        let mut paths = Vec::from_iter(more);
        if let Some(listed) = listed? {
            let listed = listed.split(|byte| *byte == 0).filter_map(TreePath::of_git);
            paths.extend(listed.filter(|path| !path.as_bytes().starts_with(b".skillstow/")));
        } else {
            self.walk(
                TreePath::default(),
                Walk::Project,
                &mut paths,
                &mut BTreeSet::new(),
            )?;
        }
        for path in named {
            metadata
                .folders
                .extend(ancestors(path).take_while(|above| self.is_folder(above)));
            if ancestors(path).all(|above| self.is_folder(&above)) {
                self.walk(path.clone(), Walk::Named, &mut paths, &mut metadata.folders)?;
            }
        }
        for folder in &metadata.folders {
            if let Ok(stat) = FileStat::at(&self.folder, folder) {
                metadata
                    .folder_modes
                    .insert(folder.clone(), stat.mode.bits());
            }
        }

        // Git's order is nearly ours, which this sort makes use of.
        paths.sort();
        paths.dedup();
        Ok(WorktreeSnapshot {
            files: self.hash_files(paths, &known, cutoff)?,
            metadata,
        })
    }

    /// Returns an entry for each of `paths` that is a file or a link, and updates the cache.
    fn hash_files(
        &self,
        paths: Vec<TreePath>,
        known: &HashMap<Key, Entry>,
        cutoff: RacyCutoff,
    ) -> Result<Vec<(TreePath, Entry)>> {
        let chunks: Vec<Vec<_>> = paths
            .par_chunks(256)
            .map(|paths| {
                let mut buffer = Vec::new();
                paths
                    .iter()
                    .map(|path| self.hash_file(path, known, cutoff, &mut buffer))
                    .collect()
            })
            .collect();

        let mut files = Vec::with_capacity(paths.len());
        let mut cache = CachedEntries::new();
        let mut is_stale = false;
        for (hashed, path) in chunks.into_iter().flatten().zip(paths) {
            let Some(Hashed { entry, key }) = hashed.with_path("read", self.root.join(&path))?
            else {
                continue;
            };
            if let Some(key) = key {
                is_stale |= !known.contains_key(&key);
                cache.push((key, entry));
            }
            files.push((path, entry));
        }
        if is_stale && self.saves_cache {
            Cache::in_home(self.store.layout(), &self.cache_name()).save(&cache);
        }
        Ok(files)
    }

    /// Hashes the file or link at `path`, unless `known` has its stat. Returns `None` if there is
    /// neither. `buffer` is only scratch space.
    fn hash_file(
        &self,
        path: &TreePath,
        known: &HashMap<Key, Entry>,
        cutoff: RacyCutoff,
        buffer: &mut Vec<u8>,
    ) -> io::Result<Option<Hashed>> {
        let stat = match FileStat::at(&self.folder, path) {
            Ok(stat) if matches!(stat.kind, FileKind::File | FileKind::Symlink) => stat,
            Ok(_) => return Ok(None),
            Err(error) => match error.kind() {
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => return Ok(None),
                _ => return Err(error),
            },
        };
        buffer.clear();
        stat.digest_into(buffer);
        let key = if cutoff.trusts(stat.changed) {
            blake3::hash(buffer).as_bytes().first_chunk().copied()
        } else {
            None
        };
        if let Some(&entry) = key.and_then(|key| known.get(&key)) {
            return Ok(Some(Hashed { entry, key }));
        }

        let mode = stat.mode.bits();
        match read(&self.folder, path, stat, &mut Hashing) {
            Ok(node) => Ok(Some(Hashed {
                entry: Entry { node, mode },
                key,
            })),
            Err(error) if stat.size > MAX_TOTAL_BYTES => Err(io::Error::other(error)),
            // The file is being written, as a log is. Take what one read gives, and do not cache
            // that.
            Err(_) => {
                let Some(bytes) = if_found(self.folder.read(path))? else {
                    return Ok(None);
                };
                let node = File {
                    bytes,
                    mode: Some(mode),
                }
                .node();
                Ok(Some(Hashed {
                    entry: Entry { node, mode },
                    key: None,
                }))
            }
        }
    }

    /// Adds all that is at or beneath `path` to `files` and `folders`.
    fn walk(
        &self,
        path: TreePath,
        walk: Walk,
        files: &mut Vec<TreePath>,
        folders: &mut BTreeSet<TreePath>,
    ) -> Result<()> {
        let mut pending = vec![path];
        while let Some(path) = pending.pop() {
            if !self.is_folder(&path) {
                files.push(path);
                continue;
            }
            for entry in self
                .folder
                .read_dir(&path)
                .with_path("read", self.root.join(&path))?
            {
                let name = Name::from_os_str(&entry?.file_name())?;
                let is_wanted = match walk {
                    Walk::Project => !is_excluded(&name) && name.as_bytes() != b"node_modules",
                    Walk::Named => {
                        !is_excluded(&name) || REPOSITORY_FOLDERS.contains(&name.as_bytes())
                    }
                };
                if is_wanted {
                    pending.push(path.join(&name));
                }
            }
            folders.insert(path);
        }
        Ok(())
    }

    /// Reads the stat cache. One that is absent or damaged is empty.
    fn load_cache(&self) -> HashMap<Key, Entry> {
        let items = Cache::<CachedEntries>::in_home(self.store.layout(), &self.cache_name()).load();
        items.unwrap_or_default().into_iter().collect()
    }
}

/// A digest of a file's stat.
type Key = [u8; 16];

/// What files held when they had these stats.
type CachedEntries = Vec<(Key, Entry)>;

/// The most that is saved of all ignored files together.
pub(super) const MAX_TOTAL_BYTES: u64 = 64 << 20;
