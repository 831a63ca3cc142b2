//! Reads what a target holds, without a lock, and through the stat cache where that is allowed.

use std::path::Path;
use std::sync::OnceLock;

use cap_std::fs::Dir;
use parking_lot::Mutex;

use super::receipt::Receipt;
use super::stat_cache::{self, StatCache, StatCacheEntry, TreeStats};
use crate::folder::local::{LocalFile, LocalRules};
use crate::folder::scan::{Local, Scan, scan_copy, scan_except};
use crate::folder::{ExecuteBits, IgnoreFiles, STATE_FOLDER};
use crate::object::{Node, Tree, TreeId, TreePath};
use crate::platform::conventions::HAS_EXECUTE_BIT;
use crate::platform::{FileKind, FileMode, FileStat, RacyCutoff};
use crate::skill::secrets;
use crate::store::durable::{Place, open_folder};
use crate::store::{Hashing, Store};
use crate::util::error::{IoContext as _, Result, if_found};
use crate::util::path::RealPath;

/// How often a copy is read again because it was swapped during the read.
const REREADS: usize = 3;

/// How far the stat cache is used.
#[derive(Clone, Copy)]
pub(crate) struct Caching {
    /// Whether a copy whose stats are unchanged is taken to be unchanged, without hashing it.
    pub(crate) trust: bool,
    /// Whether the results of hashing are saved in the cache.
    pub(crate) refresh: bool,
}

/// What stands at a path.
#[derive(Clone, Debug)]
pub(super) struct OnDisk {
    /// The content without litter and local files.
    pub(super) content: Node,
    pub(super) litter: Vec<TreePath>,
    pub(super) local: Vec<LocalFile>,
    /// A socket, pipe, device or mount in it, which makes it differ from any tree.
    pub(super) special: Option<TreePath>,
    /// The execute bits that it was read with. Reading it again needs the same.
    pub(super) bits: ExecuteBits,
}

impl OnDisk {
    /// Whether this is all that is left of a copy whose own files are gone, as git leaves one.
    pub(super) fn has_only_local_files(&self) -> bool {
        !self.local.is_empty() && self.is(Node::Folder(Tree::default().id()))
    }

    pub(super) fn is(&self, content: Node) -> bool {
        self.content == content && self.special.is_none()
    }
}

/// A read-only look at one folder, which threads share.
pub(super) struct View {
    pub(super) root: RealPath,
    pub(super) receipt: Receipt,
    pub(super) receipt_digest: blake3::Hash,
    /// `None` if the folder does not exist.
    folder: Option<Dir>,
    /// The state folder, or `None` if the cache may not be refreshed.
    state: Option<Dir>,
    cache: StatCache,
    new_entries: Mutex<Vec<(TreePath, StatCacheEntry)>>,
    /// The cutoff for new cache entries, which is taken before the first copy is hashed.
    cutoff: OnceLock<Option<RacyCutoff>>,
    ignore_files: IgnoreFiles,
}

impl View {
    pub(super) fn open(root: &RealPath, caching: Caching) -> Result<Self> {
        let folder = if_found(open_folder(root)).with_path("open", root)?;
        let state = folder
            .as_ref()
            .and_then(|folder| folder.open_dir(STATE_FOLDER).ok());
        let (receipt, cache) = rayon::join(
            || Receipt::load(root),
            || match &state {
                Some(state) if caching.trust => StatCache::load(state),
                _ => StatCache::default(),
            },
        );
        let (receipt, receipt_digest) = receipt?;
        Ok(Self {
            root: root.clone(),
            receipt,
            receipt_digest,
            folder,
            state: if caching.refresh { state } else { None },
            cache,
            new_entries: Mutex::default(),
            cutoff: OnceLock::new(),
            ignore_files: IgnoreFiles::default(),
        })
    }

    /// Reads all that is at `path`, which should hold `expected` if that is known.
    pub(super) fn see(
        &self,
        store: &Store,
        path: &TreePath,
        expected: Option<Node>,
    ) -> Result<Option<OnDisk>> {
        match self.cached(store, path) {
            Some(seen) => Ok(Some(seen)),
            None => self.read(
                path,
                Local::Listed(&[]),
                self.bits_of(store, path, expected)?,
            ),
        }
    }

    fn bits_of(
        &self,
        store: &Store,
        path: &TreePath,
        expected: Option<Node>,
    ) -> Result<ExecuteBits> {
        if HAS_EXECUTE_BIT {
            return Ok(ExecuteBits::default());
        }
        ExecuteBits::expected_at(store, expected, &self.root.join(path))
    }

    /// Reads the copy of a skill at `path`, and sets its local files apart. `expected` are the
    /// trees that it may have been deployed as, the likeliest first.
    pub(super) fn see_copy(
        &self,
        store: &Store,
        path: &TreePath,
        expected: &[TreeId],
    ) -> Result<Option<OnDisk>> {
        let is_expected = |seen: &OnDisk| expected.iter().any(|tree| seen.is(Node::Folder(*tree)));
        // The cache knows nothing of ignore rules. They do not matter if every file was deployed.
        if let Some(seen) = self.cached(store, path).filter(is_expected) {
            return Ok(Some(seen));
        }
        let Some(folder) = &self.folder else {
            return Ok(None);
        };
        let copy = self.root.join(path);
        if !(Place {
            folder,
            name: path.as_ref(),
        })
        .is_taken()
        .with_path("read", &copy)?
        {
            return Ok(None);
        }
        let read_as = |tree: Option<&TreeId>| {
            let deployed = tree
                .and_then(|tree| store.files(*tree).ok())
                .unwrap_or_default();
            self.read(
                path,
                Local::Find(&LocalRules::for_copy(&self.ignore_files, &copy, &deployed)),
                self.bits_of(store, path, tree.copied().map(Node::Folder))?,
            )
        };
        let Some(likeliest) = read_as(expected.first())? else {
            return Ok(None);
        };
        if is_expected(&likeliest) || (likeliest.local.is_empty() && HAS_EXECUTE_BIT) {
            return Ok(Some(likeliest));
        }
        // What seemed local may be part of another version, or of one that the store lacks. Another
        // version may have other execute bits too.
        for (index, tree) in expected.iter().enumerate() {
            let seen = if !store.has_tree(*tree) {
                self.read_as_unknown_tree(path, *tree, &likeliest.local)?
            } else if index > 0 {
                read_as(Some(tree))?
            } else {
                continue;
            };
            if seen.as_ref().is_some_and(is_expected) {
                return Ok(seen);
            }
        }
        Ok(Some(likeliest))
    }

    /// Reads a copy of `tree`, which the store lacks, as after a purge. Any of the files that seem
    /// `local` may be the tree's own, and only its hash can tell. Returns `None` if no guess fits.
    fn read_as_unknown_tree(
        &self,
        path: &TreePath,
        tree: TreeId,
        local: &[LocalFile],
    ) -> Result<Option<OnDisk>> {
        /// Each choice among the credentials files is tried, and each try reads the copy.
        const MAX_GUESSED: usize = 4;
        let (credentials, others): (Vec<_>, Vec<_>) = local
            .iter()
            .cloned()
            .partition(|file| secrets::may_be_credentials_file(&file.path));
        let mut guesses = vec![others];
        for file in credentials.iter().take(MAX_GUESSED) {
            for mut guess in guesses.clone() {
                guess.push(file.clone());
                guesses.push(guess);
            }
        }
        if !guesses[0].is_empty() {
            guesses.insert(0, Vec::new());
        }
        let bits = ExecuteBits::recorded_for(&self.root.join(path))?;
        for guess in guesses {
            let seen = self.read(path, Local::Listed(&guess), bits.clone())?;
            if seen
                .as_ref()
                .is_some_and(|seen| seen.is(Node::Folder(tree)))
            {
                return Ok(seen);
            }
        }
        Ok(None)
    }

    /// Finds the local files of the folder that the link at `path` leads to.
    pub(super) fn local_files_behind(
        &self,
        store: &Store,
        path: &TreePath,
    ) -> Result<Vec<LocalFile>> {
        let real = RealPath::resolve(&self.root.join(path))?;
        let folder = open_folder(&real).with_path("open", &real)?;
        let place = Place {
            folder: &folder,
            name: ".".as_ref(),
        };
        Ok(scan_copy(store, place, &real, None, &mut Hashing)?
            .map(|found| found.local)
            .unwrap_or_default())
    }

    /// What the stat cache says is at `path`, if nothing there has been touched since.
    fn cached(&self, store: &Store, path: &TreePath) -> Option<OnDisk> {
        let entry = self.cache.entries.get(path)?;
        if !entry.is_current(self.folder.as_ref()?, path) {
            return None;
        }
        // Without execute bits on disk, the entry is of use only if its tree can tell them.
        let is_stored = |tree| store.has_tree(tree);
        if !HAS_EXECUTE_BIT && !entry.content.as_folder().is_none_or(is_stored) {
            return None;
        }
        let litter = entry.litter.clone();
        Some(OnDisk {
            content: entry.content,
            litter,
            local: Vec::new(),
            special: None,
            bits: self.bits_of(store, path, Some(entry.content)).ok()?,
        })
    }

    /// Hashes what is at `path`, and notes the result for the cache.
    fn read(&self, path: &TreePath, local: Local<'_>, bits: ExecuteBits) -> Result<Option<OnDisk>> {
        let Some(folder) = &self.folder else {
            return Ok(None);
        };
        let place = Place {
            folder,
            name: path.as_ref(),
        };
        let shown = self.root.join(path);
        if !place.is_taken().with_path("read", &shown)? {
            return Ok(None);
        }
        let cutoff = *self
            .cutoff
            .get_or_init(|| stat_cache::racy_cutoff(self.state.as_ref()?));
        let Some(found) = scan_whole(place, &shown, local, &bits)? else {
            return Ok(None);
        };
        let content = found.content.significant();
        if cutoff.is_some()
            && found.special.is_empty()
            && found.local.is_empty()
            && let Some(stats) = TreeStats::new(&found.stats)
            && stats.is_trusted_by(cutoff)
        {
            self.new_entries.lock().push((
                path.clone(),
                stats.into_entry(content, found.litter.clone()),
            ));
        }
        let special = found.special.into_iter().next();
        Ok(Some(OnDisk {
            content,
            litter: found.litter,
            local: found.local,
            special,
            bits,
        }))
    }

    /// Returns the permissions of `path`, if that is a file.
    pub(super) fn mode_of_file(&self, path: &TreePath) -> Option<FileMode> {
        let stat = FileStat::at(self.folder.as_ref()?, path).ok()?;
        (stat.kind == FileKind::File).then_some(stat.mode)
    }

    /// The names of the folders and links that an agent could take for skills.
    pub(super) fn folder_names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        let Some(folder) = &self.folder else {
            return Ok(names);
        };
        for entry in folder.entries().with_path("read", &self.root)? {
            let entry = entry.with_path("read", &self.root)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if !name.starts_with('.') && !entry.file_type().is_ok_and(|kind| kind.is_file()) {
                names.push(name);
            }
        }
        Ok(names)
    }

    /// Keeps what hashing has found for the next run.
    pub(super) fn save_stat_cache(&mut self) {
        let new_entries = std::mem::take(self.new_entries.get_mut());
        if !new_entries.is_empty()
            && let Some(state) = &self.state
        {
            let mut cache = StatCache::load(state);
            cache.entries.extend(new_entries);
            cache.save(state);
        }
    }
}

/// Scans one version of the copy at `place`. A writer may swap the copy and delete the old one
/// while it is being read. What was read is then neither version, so the path is read again.
fn scan_whole(
    place: Place<'_>,
    shown: &Path,
    local: Local<'_>,
    bits: &ExecuteBits,
) -> Result<Option<Scan>> {
    let file_id = || {
        FileStat::at(place.folder, place.name)
            .ok()
            .map(|stat| stat.id)
    };
    for _ in 0..REREADS {
        let before = file_id();
        let scanned = scan_except(place, shown, local, bits, &mut Hashing);
        if scanned.is_ok() && file_id() == before {
            return scanned;
        }
    }
    scan_except(place, shown, local, bits, &mut Hashing)
}
