//! Deals with the files that git does not list, and that a command may still change.
//!
//! Small ones, such as `.env`, go into the snapshot. The rest, such as `node_modules`, are only
//! fingerprinted, so that a rollback can name what it did not bring back.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::snapshotter::{MAX_TOTAL_BYTES, Snapshotter};
use super::{Difference, WorktreeSnapshot};
use crate::folder::is_excluded;
use crate::object::{Name, Node, TreePath};
use crate::platform::files::open_file;
use crate::platform::other_processes::OpenFiles;
use crate::platform::{FileKind, FileStat, is_executable};
use crate::recipe::paths::{ancestors, is_dependency_folder, is_within};
use crate::util::error::Result;

/// The most that one ignored file, or one ignored folder with all in it, may hold to be saved.
const MAX_ENTRY_BYTES: u64 = 4 << 20;

const MAX_ENTRY_FILES: usize = 256;

/// A fingerprint of each file or folder of the project that a snapshot does not hold.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unsaved(BTreeMap<TreePath, String>);

impl Unsaved {
    /// Returns the files and folders that have been changed, made or deleted since.
    pub(crate) fn differences(&self, now: &Self) -> BTreeSet<TreePath> {
        let paths = self.0.keys().chain(now.0.keys());
        paths
            .filter(|path| self.0.get(path) != now.0.get(path))
            .cloned()
            .collect()
    }
}

/// How a project differs from a snapshot.
pub(crate) struct Changes {
    /// The differences that a restore can take back.
    pub(crate) restorable: Vec<Difference>,
    /// The small ignored files and live data that have changed, and that a program is still using.
    /// Replacing one would leave that program writing to a deleted file.
    pub(crate) in_use: BTreeSet<TreePath>,
}

impl Snapshotter<'_> {
    /// Compares the project with `snapshot`.
    pub(crate) fn compare(&self, snapshot: &WorktreeSnapshot) -> Result<Changes> {
        let mut restorable = snapshot.differences(&self.snapshot_again(snapshot)?);
        let mut in_use = BTreeSet::new();
        let mut open_files = None;
        for difference in &restorable {
            let path = &difference.path;
            let ignored = snapshot
                .metadata
                .ignored
                .iter()
                .find(|entry| entry.contains(path));
            let data = snapshot
                .metadata
                .live_data
                .iter()
                .find(|entry| entry.contains(path));
            let Some(entry) = data.or(ignored) else {
                continue;
            };
            let open_files = open_files.get_or_insert_with(|| OpenFiles::beneath(&self.root));
            let is_open = open_files.contains(path.as_ref());
            if is_open || (data.is_none() && is_grown_log(difference)) {
                in_use.insert(entry.clone());
            }
        }
        restorable.retain(|difference| !is_within(&in_use, &difference.path));
        Ok(Changes { restorable, in_use })
    }

    /// Like [`Self::snapshot`], with the small ignored files and folders too. A folder is taken
    /// whole or not at all, since half of a database's files are worse than none.
    pub(crate) fn snapshot_with_small_ignored(
        &self,
        named: &BTreeSet<TreePath>,
    ) -> Result<WorktreeSnapshot> {
        let mut candidates = Vec::new();
        for entry in self.ignored_entries()? {
            if !named.iter().any(|named| named.contains(&entry))
                && !is_dependency_folder(&self.root.join(&entry))
                && let Some(size) = self.size_if_small(&entry)
            {
                candidates.push((size, entry));
            }
        }
        candidates.sort();

        let mut small = BTreeSet::new();
        let mut total = 0;
        for (size, entry) in candidates {
            total += size;
            if total <= MAX_TOTAL_BYTES {
                small.insert(entry);
            }
        }
        let mut snapshot = self.snapshot(&named.union(&small).cloned().collect())?;
        // A log may be growing all the time, so each file is hashed and kept from a single read.
        for (path, file) in &mut snapshot.files {
            if file.node.as_file().is_some()
                && !self.store.lists(file.node)
                && is_within(&small, path)
                && let Ok(bytes) = self.folder.read(&*path)
            {
                let blob = self.store.draft_blob(&bytes);
                file.node = Node::file(blob, bytes.len() as u64, is_executable(file.mode));
            }
        }
        snapshot.metadata.ignored = small;
        Ok(snapshot)
    }

    /// Fingerprints all that `snapshot` does not hold. It reads no file's content.
    pub(crate) fn unsaved(&self, snapshot: &WorktreeSnapshot) -> Result<Unsaved> {
        let mut fingerprints = BTreeMap::new();
        for entry in self
            .ignored_entries()?
            .into_iter()
            .chain(self.nested_repositories()?)
        {
            let mut stat_bytes = Vec::new();
            let mut hasher = blake3::Hasher::new();
            let mut pending = vec![entry.clone()];
            while let Some(path) = pending.pop() {
                if snapshot.has(&path) || is_within(&snapshot.metadata.named, &path) {
                    continue;
                }
                let Ok(stat) = FileStat::at(&self.folder, &path) else {
                    continue;
                };
                if stat.kind == FileKind::Folder {
                    pending.extend(self.children(&path).unwrap_or_default());
                } else {
                    stat_bytes.clear();
                    stat.digest_into(&mut stat_bytes);
                    hasher.update(path.as_bytes()).update(&stat_bytes);
                }
            }
            if hasher.count() > 0 {
                fingerprints.insert(entry, format!("{:.32}", hasher.finalize().to_hex()));
            }
        }
        Ok(Unsaved(fingerprints))
    }

    /// Returns the ignored files, and the ignored folders in place of what is in them.
    fn ignored_entries(&self) -> Result<BTreeSet<TreePath>> {
        let Some(git) = &self.git else {
            return Ok([TreePath::parse("node_modules")?].into());
        };
        let mut entries = git.ignored(&self.root)?;
        // Git also lists a folder that merely holds nothing but ignored files, beside those files.
        for path in entries.clone() {
            for above in ancestors(&path) {
                entries.remove(&above);
            }
        }
        let home = self.store.layout().root();
        entries.retain(|entry| {
            let place = self.root.join(entry);
            let overlaps_home = home.starts_with(&place) || place.starts_with(home);
            !overlaps_home && !entry.names().any(|name| is_excluded(&name))
        });
        Ok(entries)
    }

    /// Returns the submodules and other repositories within the project, which git lists by name
    /// only.
    fn nested_repositories(&self) -> Result<Vec<TreePath>> {
        let Some(git) = &self.git else {
            return Ok(Vec::new());
        };
        let listing = git.files(&self.root)?;
        let paths = listing
            .split(|byte| *byte == 0)
            .filter_map(|path| TreePath::parse(path).ok());
        Ok(paths
            .filter(|path| !path.is_root() && self.is_folder(path))
            .collect())
    }

    /// Returns the size of a file or folder, unless it is too large to save or cannot be read
    /// whole.
    fn size_if_small(&self, entry: &TreePath) -> Option<u64> {
        let mut size = 0;
        let mut count = 0;
        let mut pending = vec![entry.clone()];
        while let Some(path) = pending.pop() {
            let stat = FileStat::at(&self.folder, &path).ok()?;
            match stat.kind {
                FileKind::Folder => pending.extend(self.children(&path)?),
                FileKind::File => {
                    open_file(&self.folder, path.as_ref()).ok()?;
                    size += stat.size;
                }
                FileKind::Symlink => {}
                _ => return None,
            }
            count += 1;
            if size > MAX_ENTRY_BYTES || count > MAX_ENTRY_FILES {
                return None;
            }
        }
        Some(size)
    }

    /// Returns the paths in a folder in order of name, or `None` if it cannot be read.
    fn children(&self, folder: &TreePath) -> Option<Vec<TreePath>> {
        let mut children = Vec::new();
        for entry in self.folder.read_dir(folder).ok()? {
            children.push(folder.join(&Name::from_os_str(&entry.ok()?.file_name()).ok()?));
        }
        children.sort();
        Some(children)
    }
}

fn is_grown_log(difference: &Difference) -> bool {
    let sizes = difference
        .nodes()
        .map(|node| node?.as_file().map(|(_, size)| size));
    difference.path.as_bytes().ends_with(b".log") && sizes.after > sizes.before
}
