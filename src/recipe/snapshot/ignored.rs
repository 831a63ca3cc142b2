//! The files that git does not list, and that a command may still change.
//!
//! Small ones, such as `.env`, go into the snapshot. The rest, such as `node_modules`, are only
//! fingerprinted, so that a rollback can name what it did not bring back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Difference, Snapshotter, WorktreeSnapshot};
use crate::folder::{is_excluded, local};
use crate::object::{Name, Node, TreePath};
use crate::platform::files::{is_executable, open_file};
use crate::platform::process::open_files_in;
use crate::platform::{FileKind, FileStat};
use crate::util::error::Result;

/// The most that one ignored file, or one ignored folder with all in it, may hold to be saved.
const MAX_ENTRY_BYTES: u64 = 4 << 20;
const MAX_ENTRY_FILES: usize = 256;
/// The most that is saved of all ignored files together.
pub(super) const MAX_TOTAL_BYTES: u64 = 64 << 20;

/// A fingerprint of each file or folder of the project that a snapshot does not hold.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unsaved(BTreeMap<TreePath, String>);

impl Unsaved {
    /// Returns the files and folders that have been changed, made or deleted since.
    pub(crate) fn differences(&self, now: &Self) -> BTreeSet<TreePath> {
        let paths = self.0.keys().chain(now.0.keys());
        paths.filter(|path| self.0.get(path) != now.0.get(path)).cloned().collect()
    }
}

/// How a project differs from a snapshot.
pub(crate) struct Changes {
    pub(crate) restorable: Vec<Difference>,
    /// The small ignored files and live data that have changed, and that a program is still using.
    /// Replacing one would leave that program writing to a deleted file.
    pub(crate) in_use: BTreeSet<TreePath>,
}

impl Snapshotter<'_> {
    /// Compares the project with `snapshot`.
    pub(crate) fn compare(&self, snapshot: &WorktreeSnapshot) -> Result<Changes> {
        let mut restorable = snapshot.differences(&self.survey_after(snapshot)?);
        let mut in_use = BTreeSet::new();
        let mut open_files = None;
        for difference in &restorable {
            let (path, _) = difference;
            let ignored = snapshot.about.ignored.iter().find(|entry| entry.contains(path));
            let data = snapshot.about.live_data.iter().find(|entry| entry.contains(path));
            let Some(entry) = data.or(ignored) else { continue };
            let open_files = open_files.get_or_insert_with(|| open_files_in(&self.root));
            let is_open = open_files.iter().any(|file| file == path.as_ref());
            if is_open || (data.is_none() && is_grown_log(difference)) {
                in_use.insert(entry.clone());
            }
        }
        restorable.retain(|(path, _)| !is_within(&in_use, path));
        Ok(Changes { restorable, in_use })
    }

    /// Like [`Self::survey`], with the small ignored files and folders too. A folder is taken whole
    /// or not at all, since half of a database's files are worse than none.
    pub(crate) fn survey_with_small_ignored(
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
        let mut survey = self.survey(&(named | &small))?;
        // A log may be growing all the time, so each file is hashed and kept from a single read.
        for (path, item) in &mut survey.files {
            if item.node.as_file().is_some()
                && !self.store.lists(item.node)
                && is_within(&small, path)
                && let Ok(bytes) = self.folder.read(&*path)
            {
                let blob = self.store.draft_blob(&bytes);
                item.node = Node::file(blob, bytes.len() as u64, is_executable(item.mode));
            }
        }
        survey.about.ignored = small;
        Ok(survey)
    }

    /// Fingerprints all that `snapshot` does not hold. It reads no file's content.
    pub(crate) fn unsaved(&self, snapshot: &WorktreeSnapshot) -> Result<Unsaved> {
        let mut fingerprints = BTreeMap::new();
        for entry in self.ignored_entries()?.into_iter().chain(self.nested_repositories()?) {
            let mut stamps = Vec::new();
            let mut hasher = blake3::Hasher::new();
            let mut pending = vec![entry.clone()];
            while let Some(path) = pending.pop() {
                if snapshot.has(&path) || is_within(&snapshot.about.named, &path) {
                    continue;
                }
                let Ok(stamp) = FileStat::at(&self.folder, &path) else { continue };
                if stamp.kind == FileKind::Folder {
                    pending.extend(self.children(&path).unwrap_or_default());
                } else {
                    stamps.clear();
                    stamp.digest_into(&mut stamps);
                    hasher.update(path.as_bytes()).update(&stamps);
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
            for above in super::ancestors(&path) {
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

    /// Returns the submodules and other repositories within the project, which git lists by name only.
    fn nested_repositories(&self) -> Result<Vec<TreePath>> {
        let Some(git) = &self.git else { return Ok(Vec::new()) };
        let listing = git.files(&self.root)?;
        let paths = listing.split(|byte| *byte == 0).filter_map(|path| TreePath::parse(path).ok());
        Ok(paths.filter(|path| !path.is_root() && self.is_folder(path)).collect())
    }

    /// Returns the size of a file or folder, unless it is too large to save or cannot be read whole.
    fn size_if_small(&self, entry: &TreePath) -> Option<u64> {
        let mut size = 0;
        let mut count = 0;
        let mut pending = vec![entry.clone()];
        while let Some(path) = pending.pop() {
            let stamp = FileStat::at(&self.folder, &path).ok()?;
            match stamp.kind {
                FileKind::Folder => pending.extend(self.children(&path)?),
                FileKind::File => {
                    open_file(&self.folder, path.as_ref()).ok()?;
                    size += stamp.size;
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

fn is_grown_log((path, sides): &Difference) -> bool {
    let [before, after] = sides.map(|item| Some(item?.node.as_file()?.1));
    path.as_bytes().ends_with(b".log") && after > before
}

/// Whether `path` is one of `roots`, or is beneath one.
pub(crate) fn is_within(roots: &BTreeSet<TreePath>, path: &TreePath) -> bool {
    roots.contains(path) || super::ancestors(path).any(|above| roots.contains(&above))
}

/// Whether a package manager installs into `folder`. Such a folder does not stay small.
pub(crate) fn is_dependency_folder(folder: &Path) -> bool {
    let Ok(entries) = fs_err::read_dir(folder) else { return false };
    let names: Vec<_> = entries.flatten().map(|entry| entry.file_name()).collect();
    let own_name = folder.file_name().unwrap_or_default();
    local::is_dependency_folder(
        own_name.as_encoded_bytes(),
        names.iter().map(|name| name.as_encoded_bytes()),
    )
}
