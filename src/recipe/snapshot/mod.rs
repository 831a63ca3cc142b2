//! A project's files at one moment: those that git would see, and those that are named besides.

mod ignored;
mod survey;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use cap_std::fs::Dir;
use rayon::prelude::*;

pub(crate) use self::ignored::{Unsaved, is_dependency_folder, is_within};
use self::survey::{About, Item};
pub(crate) use self::survey::{Difference, WorktreeSnapshot};
use super::git::Checkout;
use super::worktree::{File, ancestors};
use crate::folder::scan::scan;
use crate::folder::{Content, STATE_FOLDER, is_excluded};
use crate::object::{Name, Node, TreePath};
use crate::platform::files::{open_file, read_symlink, set_mode};
use crate::platform::names::path_to_bytes;
use crate::platform::{FileKind, FileMode, FileStat, RacyCutoff};
use crate::store::durable::{Place, open_folder};
use crate::store::{Cache, Hashing, Sink, Store};
use crate::util::diff::Diff;
use crate::util::document::Versioned;
use crate::util::error::{IoContext as _, Result, if_found};
use crate::util::path::RealPath;

const REPOSITORY_FOLDERS: [&[u8]; 4] = [b".git", b".hg", b".jj", b".svn"];

/// Which of the files that differ from a snapshot are meant.
pub(crate) enum Scope {
    Everything,
    Only(BTreeSet<TreePath>),
}

impl Scope {
    fn includes(&self, path: &TreePath) -> bool {
        match self {
            Self::Everything => true,
            Self::Only(paths) => paths.contains(path),
        }
    }
}

pub(crate) struct Snapshotter<'a> {
    store: &'a Store,
    root: RealPath,
    folder: Dir,
    git: Option<Checkout>,
    saves_cache: bool,
}

/// A digest of a file's stamp.
type Key = [u8; 16];

/// What files held when they had these stats.
type CachedItems = Vec<(Key, Item)>;

impl<'a> Snapshotter<'a> {
    pub(crate) fn new(store: &'a Store, root: &RealPath) -> Result<Self> {
        Ok(Self {
            store,
            root: root.clone(),
            folder: open_folder(root).with_path("open", root)?,
            git: Checkout::around(root, true, false),
            saves_cache: true,
        })
    }

    /// For a folder that is about to be deleted.
    pub(crate) fn without_cache(self) -> Self {
        Self { saves_cache: false, ..self }
    }

    fn cache_name(&self) -> String {
        format!("worktree-v1-{:.32}", blake3::hash(path_to_bytes(&*self.root)).to_hex())
    }

    /// It hashes only what has been touched since the last time, and stores nothing.
    pub(crate) fn survey(&self, named: &BTreeSet<TreePath>) -> Result<WorktreeSnapshot> {
        self.survey_with(named, [])
    }

    /// What is there now of all that `earlier` covers. A change to what git ignores adds and drops nothing.
    pub(crate) fn survey_after(&self, earlier: &WorktreeSnapshot) -> Result<WorktreeSnapshot> {
        let mut now = self.survey_with(
            &earlier.about.named,
            earlier.files.iter().map(|(path, _)| path.clone()),
        )?;
        let is_rule = |path: &TreePath| path.as_ref().ends_with(".gitignore");
        let changes = earlier.differences(&now);
        if let Some(git) =
            self.git.as_ref().filter(|_| changes.iter().any(|(path, _)| is_rule(path)))
        {
            let is_named =
                |path: &TreePath| earlier.about.named.iter().any(|named| named.contains(path));
            let new: Vec<_> = changes
                .into_iter()
                .filter(|(path, [before, _])| before.is_none() && !is_named(path))
                .map(|(path, _)| path)
                .collect();
            let rules =
                earlier.files.iter().filter(|(path, _)| is_rule(path)).map(|(path, item)| {
                    Ok((path.clone(), File::stored(self.store, item.node, None)?))
                });
            let ignored = git.ignored_by(rules.collect::<Result<_>>()?, &new)?;
            now.files.retain(|(path, _)| !ignored.contains(path));
        }
        Ok(now)
    }

    /// Each path that differs from `earlier`, with both sides. A new folder stands for all that is in it,
    /// so that it goes when they are reverted.
    pub(crate) fn changes_since(
        &self,
        earlier: &WorktreeSnapshot,
        scope: &Scope,
    ) -> Result<BTreeMap<TreePath, Diff<Option<Content>>>> {
        let content = |item: Item| Content::replacing(item.node, Some(item.mode));
        let differences = self.compare(earlier)?.restorable.into_iter();
        let differences = differences.filter(|(path, _)| scope.includes(path));
        let mut changes: BTreeMap<_, _> = differences
            .map(|(path, [before, after])| {
                (path, Diff::new(before.map(content), after.map(content)))
            })
            .collect();
        if changes.is_empty() {
            return Ok(changes);
        }
        let old: BTreeSet<_> = earlier
            .files
            .iter()
            .flat_map(|(path, _)| ancestors(path))
            .chain(earlier.about.folders.clone())
            .chain([TreePath::parse(STATE_FOLDER)?])
            .collect();
        let new: BTreeSet<_> = changes
            .keys()
            .filter_map(|path| ancestors(path).find(|above| !old.contains(above)))
            .collect();
        for folder in new {
            let found = scan(
                Place { folder: &self.folder, name: folder.as_ref() },
                &self.root.join(&folder),
                &mut Hashing,
            )?;
            // It may have been there all along, with files that git ignores.
            if let Some(found) = found.filter(|found| {
                found.special.is_empty()
                    && found.files.keys().all(|path| changes.contains_key(&folder.join_path(path)))
            }) {
                let before = changes.remove(&folder).and_then(|change| change.before);
                changes.retain(|path, _| !folder.contains(path));
                changes.insert(folder, Diff::new(before, Some(found.content)));
            }
        }
        Ok(changes)
    }

    /// Brings back what is no file's content: permissions, and which named folders there are.
    pub(crate) fn restore_layout(&self, earlier: &WorktreeSnapshot, scope: &Scope) -> Result<()> {
        let now = self.survey_after(earlier)?;
        for (path, sides) in earlier.differences(&now) {
            if let [Some(old), Some(new)] = sides
                && old.node == new.node
                && scope.includes(&path)
            {
                set_mode(&self.folder, &path, FileMode::from_bits(old.mode))
                    .with_path("write", self.root.join(&path))?;
            }
        }
        let (old, new) = (&earlier.about.folders, &now.about.folders);
        // One that is not empty has nothing of ours.
        Vec::from_iter(new.difference(old))
            .into_iter()
            .rev()
            .for_each(|folder| _ = self.folder.remove_dir(folder));
        for folder in old.difference(new) {
            self.folder.create_dir_all(folder).with_path("create", self.root.join(folder))?;
        }
        for (folder, mode) in earlier.about.folder_modes.iter().rev() {
            let now = FileStat::at(&self.folder, folder)
                .with_path("read", self.root.join(folder))?
                .mode
                .bits();
            // Among later work, a folder that has been made private stays so.
            let mode = if matches!(scope, Scope::Everything) { *mode } else { mode & now };
            if self.is_folder(folder) && now != mode {
                set_mode(&self.folder, folder, FileMode::from_bits(mode))
                    .with_path("write", self.root.join(folder))?;
            }
        }
        Ok(())
    }

    fn is_folder(&self, path: &TreePath) -> bool {
        self.folder.symlink_metadata(path).is_ok_and(|found| found.is_dir())
    }

    fn survey_with(
        &self,
        named: &BTreeSet<TreePath>,
        more: impl IntoIterator<Item = TreePath>,
    ) -> Result<WorktreeSnapshot> {
        let cutoff = RacyCutoff::from_system_clock();
        let (listed, known) = rayon::join(
            || self.git.as_ref().map(|git| git.files(&self.root)).transpose(),
            || self.load_cache(),
        );
        let mut about = About { version: About::VERSION, named: named.clone(), ..About::default() };
        let mut paths = Vec::from_iter(more);
        match listed? {
            Some(listed) => paths.extend(
                listed
                    .split(|byte| *byte == 0)
                    .filter_map(TreePath::of_git)
                    .filter(|path| !path.as_bytes().starts_with(b".skillstow/")),
            ),
            None => self.walk(TreePath::default(), &mut paths, &mut BTreeSet::new(), false)?,
        }
        for path in named {
            about.folders.extend(ancestors(path).take_while(|above| self.is_folder(above)));
            if ancestors(path).all(|above| self.is_folder(&above)) {
                self.walk(path.clone(), &mut paths, &mut about.folders, true)?;
            }
        }
        for folder in &about.folders {
            if let Ok(stat) = FileStat::at(&self.folder, folder) {
                about.folder_modes.insert(folder.clone(), stat.mode.bits());
            }
        }
        // Git's order is nearly ours, which this sort makes use of.
        paths.sort();
        paths.dedup();

        let chunks = paths.par_chunks(256).map(|paths| {
            let mut bytes = Vec::new();
            Vec::from_iter(paths.iter().map(|path| self.look(path, &known, cutoff, &mut bytes)))
        });
        let (mut files, mut cache, mut is_stale) =
            (Vec::with_capacity(paths.len()), CachedItems::new(), false);
        for (found, path) in chunks.collect::<Vec<_>>().into_iter().flatten().zip(paths) {
            let Some((item, key)) = found.with_path("read", self.root.join(&path))? else {
                continue;
            };
            is_stale |= key.is_some_and(|key| !known.contains_key(&key));
            if let Some(key) = key {
                cache.push((key, item));
            }
            files.push((path, item));
        }
        if is_stale && self.saves_cache {
            Cache::in_home(self.store.layout(), &self.cache_name()).save(&cache);
        }
        Ok(WorktreeSnapshot { files, about })
    }

    /// What is at `path`, if a file or link is, and its key in the cache if it may have one.
    fn look(
        &self,
        path: &TreePath,
        known: &HashMap<Key, Item>,
        cutoff: RacyCutoff,
        bytes: &mut Vec<u8>,
    ) -> io::Result<Option<(Item, Option<Key>)>> {
        let stat = match FileStat::at(&self.folder, path) {
            Ok(stat) if matches!(stat.kind, FileKind::File | FileKind::Symlink) => stat,
            Err(error)
                if !matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                return Err(error);
            }
            _ => return Ok(None),
        };
        bytes.clear();
        stat.digest_into(bytes);
        let key = if cutoff.trusts(stat.changed) {
            blake3::hash(bytes).as_bytes().first_chunk().copied()
        } else {
            None
        };
        let item = match key.and_then(|key| known.get(&key)) {
            Some(item) => *item,
            None => match read(&self.folder, path, stat, &mut Hashing) {
                Ok(node) => Item { node, mode: stat.mode.bits() },
                Err(error) if stat.size > ignored::MAX_TOTAL_BYTES => {
                    return Err(io::Error::other(error));
                }
                // It is being written, as a log is. Take what one read gives, and do not cache that.
                Err(_) => {
                    let Some(content) = if_found(self.folder.read(path))? else { return Ok(None) };
                    let mode = stat.mode.bits();
                    let node = File { bytes: content, mode: Some(mode) }.node();
                    return Ok(Some((Item { node, mode }, None)));
                }
            },
        };
        Ok(Some((item, key)))
    }

    /// Without git, what is not named is spared the largest folder that anyone would ignore.
    fn walk(
        &self,
        path: TreePath,
        files: &mut Vec<TreePath>,
        folders: &mut BTreeSet<TreePath>,
        is_named: bool,
    ) -> Result<()> {
        let mut pending = vec![path];
        while let Some(path) = pending.pop() {
            if !self.is_folder(&path) {
                files.push(path);
                continue;
            }
            for entry in self.folder.read_dir(&path).with_path("read", self.root.join(&path))? {
                let name = Name::from_os_str(&entry?.file_name())?;
                let is_wanted = if is_named {
                    // A repository within the declared data is data too.
                    !is_excluded(&name) || REPOSITORY_FOLDERS.contains(&name.as_bytes())
                } else {
                    !is_excluded(&name) && name.as_bytes() != b"node_modules"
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
    fn load_cache(&self) -> HashMap<Key, Item> {
        let items = Cache::<CachedItems>::in_home(self.store.layout(), &self.cache_name()).load();
        items.unwrap_or_default().into_iter().collect()
    }
}

fn read(folder: &Dir, path: &TreePath, stat: FileStat, sink: &mut dyn Sink) -> Result<Node> {
    if stat.kind == FileKind::Symlink {
        return sink.put_blob(&read_symlink(folder, path.as_ref())?).map(Node::Link);
    }
    let blob = sink.put_file(&mut open_file(folder, path.as_ref())?, stat.size)??;
    Ok(Node::file(blob, stat.size, stat.mode.is_executable()))
}

fn usual_mode(node: Node) -> u32 {
    match node {
        Node::File { .. } => 0o644,
        Node::Link(_) => 0o777,
        _ => 0o755,
    }
}
