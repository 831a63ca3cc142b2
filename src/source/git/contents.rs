//! Reads the files of one commit of a mirror, whose blobs are fetched on demand.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{self, Read as _};
use std::sync::Arc;

use parking_lot::RwLock;

use crate::folder::{Contents, Item, OpenListing, SourceFile};
use crate::git::tree::{self, EntryKind};
use crate::git::{CommitId, GitId, Mirror, Readers};
use crate::object::TreePath;
use crate::platform::is_executable;
use crate::util::error::Result;

/// The most bytes of a link's text that are read. No path is longer.
const MAX_LINK_TEXT: u64 = 4096;

struct Blob {
    id: GitId,
    executable: bool,
}

/// The files of one commit.
pub(super) struct CommitContents {
    // This comes before the mirror, so that its processes end before a temporary folder is removed.
    readers: Readers,
    pub(super) mirror: Arc<Mirror>,
    commit: CommitId,
    /// Where the commit's root is in the source. That is the source's root, except for a submodule.
    pub(super) root: TreePath,
    blobs: HashMap<TreePath, Blob>,
    /// The commit that each submodule is at.
    pub(super) submodules: HashMap<TreePath, GitId>,
    /// The ids of the blobs that the mirror lacks.
    missing: RwLock<HashSet<String>>,
    /// The size of each blob that has been prefetched, by its id.
    sizes: RwLock<HashMap<String, u64>>,
}

impl CommitContents {
    /// Opens a `commit` whose trees the mirror has already. Its files are added to `listing` beneath
    /// `root`, and are read by those paths.
    pub(super) fn open_at(
        mirror: Arc<Mirror>,
        commit: &CommitId,
        root: &TreePath,
        listing: &mut OpenListing,
    ) -> Result<Self> {
        let list = ["ls-tree", "-r", "-t", "-z", commit.as_str()];
        let rows = mirror
            .git
            .run(&list, b"")
            .inspect_err(|_| mirror.mark_damaged())?;

        let mut blobs = HashMap::new();
        let mut submodules = HashMap::new();
        let mut links = Vec::new();
        for entry in tree::entries(&rows) {
            // Git refuses to check out names such as `..`, and so no skill has them.
            let Ok(path) = TreePath::parse(entry.path) else {
                continue;
            };
            if path.as_bytes() != entry.path {
                continue;
            }
            let path = root.join_path(&path);
            let Some((folder, name)) = path.split_last() else {
                continue;
            };
            let Some(id) = GitId::parse(entry.id) else {
                continue;
            };
            if entry.kind() == EntryKind::Link {
                links.push(path.clone());
            }
            let item = match entry.kind() {
                EntryKind::Folder => Item::Folder,
                EntryKind::Submodule => {
                    submodules.insert(path, id);
                    Item::Submodule
                }
                EntryKind::File | EntryKind::Link => {
                    let executable = is_executable(entry.mode);
                    blobs.insert(path, Blob { id, executable });
                    Item::File
                }
            };
            listing.entry(folder).or_default().insert(name, item);
        }
        let missing = mirror
            .missing_blobs(commit)
            .inspect_err(|_| mirror.mark_damaged())?;
        let contents = Self {
            readers: Readers::default(),
            mirror,
            commit: commit.clone(),
            root: root.clone(),
            blobs,
            submodules,
            missing: missing.into(),
            sizes: RwLock::default(),
        };

        // A link's text is in a blob, so links are listed as files until those have been fetched.
        contents.prefetch(&mut links.iter())?;
        for path in &links {
            if let Some((folder, name)) = path.split_last() {
                listing
                    .entry(folder)
                    .or_default()
                    .insert(name, contents.read_link(path));
            }
        }
        Ok(contents)
    }

    /// Returns the id of the file at `path`, or `None` if this commit has no such file.
    pub(super) fn blob_id(&self, path: &TreePath) -> Option<&GitId> {
        Some(&self.blobs.get(path)?.id)
    }

    fn blob(&self, path: &TreePath) -> io::Result<&Blob> {
        self.blobs
            .get(path)
            .ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn read_link(&self, path: &TreePath) -> Item {
        let mut text = Vec::new();
        match self
            .open(path)
            .and_then(|file| file.reader.take(MAX_LINK_TEXT).read_to_end(&mut text))
        {
            Ok(_) => Item::Link(text.into()),
            Err(error) => Item::Unreadable(error.to_string().into()),
        }
    }
}

impl Contents for CommitContents {
    fn prefetch(&self, files: &mut dyn Iterator<Item = &TreePath>) -> Result<()> {
        let wanted: BTreeSet<_> = files.filter_map(|path| self.blob_id(path)).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let mut missing = self.missing.write();
        let to_fetch: Vec<_> = wanted
            .iter()
            .copied()
            .filter(|id| missing.contains(id.as_str()))
            .cloned()
            .collect();
        if !to_fetch.is_empty() {
            self.mirror.fetch_blobs(&self.commit, &to_fetch)?;
            for id in &to_fetch {
                missing.remove(id.as_str());
            }
        }

        let input: String = wanted.iter().flat_map(|id| [id.as_str(), "\n"]).collect();
        let list_sizes = [
            "cat-file",
            "--buffer",
            "--batch-check=%(objectname) %(objectsize)",
        ];
        let rows = self
            .mirror
            .git
            .run(&list_sizes, input.as_bytes())
            .inspect_err(|_| self.mirror.mark_damaged())?;
        let mut sizes = self.sizes.write();
        for row in String::from_utf8_lossy(&rows).lines() {
            if let Some((id, size)) = row.split_once(' ')
                && let Ok(size) = size.parse()
            {
                sizes.insert(id.into(), size);
            }
        }
        Ok(())
    }

    fn mirror(&self) -> Option<&Arc<Mirror>> {
        Some(&self.mirror)
    }

    fn size(&self, file: &TreePath) -> io::Result<u64> {
        let size = self.sizes.read().get(self.blob(file)?.id.as_str()).copied();
        size.ok_or_else(|| io::Error::other("the remote did not send it"))
    }

    fn open(&self, file: &TreePath) -> io::Result<SourceFile<'_>> {
        let blob = self.blob(file)?;
        let (reader, size) = self
            .readers
            .open(&self.mirror.git, blob.id.as_str())
            .inspect_err(|_| self.mirror.mark_damaged())?;
        Ok(SourceFile {
            reader: Box::new(reader),
            size,
            executable: blob.executable,
            mode: None,
        })
    }
}
