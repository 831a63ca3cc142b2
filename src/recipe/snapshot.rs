//! A project's files at one moment: those that git would see, and those that are named besides.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::os::unix::ffi::OsStrExt as _;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use cap_std::fs::{Dir, Permissions, PermissionsExt as _};
use rayon::prelude::*;
use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

use super::git::Checkout;
use super::record::Records;
use super::worktree::{File, Worktree, ancestors};
use crate::base::document::{Versioned, read_json, write_json};
use crate::base::error::{Error, IoContext as _, Result};
use crate::base::path::RealPath;
use crate::folder::disk::open_file;
use crate::folder::scan::{Content, scan};
use crate::folder::{STATE_FOLDER, Stamp, is_excluded};
use crate::object::{Name, Node, Tree, TreeId, TreePath};
use crate::store::durable::{Place, open_folder};
use crate::store::{Hashing, Sink, Store};

/// A file that is younger may yet change within one tick of a coarse clock, and keep its stamp.
const SETTLED: Duration = Duration::from_secs(2);
const FILES: &str = "files";
const KEPT: &str = "kept";
const ABOUT: &str = "about.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Item {
    pub(crate) node: Node,
    pub(crate) mode: u32,
}

#[derive(Clone, Default)]
pub(crate) struct Survey {
    /// In order of path.
    files: Vec<(TreePath, Item)>,
    pub(crate) about: About,
}

/// What a tree cannot say.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct About {
    version: u32,
    /// Covered even if git ignores them, and with all that is in them.
    pub(crate) named: BTreeSet<TreePath>,
    /// Those among and above the named, which may be empty.
    pub(crate) folders: BTreeSet<TreePath>,
    /// The unusual ones.
    modes: BTreeMap<TreePath, u32>,
}

impl Versioned for About {
    fn version(&self) -> u32 {
        self.version
    }
}

pub(crate) struct Surveyor<'a> {
    store: &'a Store,
    root: RealPath,
    folder: Dir,
    git: Option<Checkout>,
    saves_cache: bool,
}

/// A digest of a file's stamp.
type Key = [u8; 16];

/// What files held when they had these stamps.
#[derive(Default, Serialize, Deserialize)]
struct Cache(Vec<(Key, Item)>);

impl<'a> Surveyor<'a> {
    pub(crate) fn new(store: &'a Store, root: &RealPath) -> Result<Self> {
        Ok(Self {
            store,
            root: root.clone(),
            folder: open_folder(root).at("open", root)?,
            git: Checkout::around(root, true, false),
            saves_cache: true,
        })
    }

    /// For a folder that is about to be deleted.
    pub(crate) fn without_cache(self) -> Self {
        Self { saves_cache: false, ..self }
    }

    fn cache_path(&self) -> PathBuf {
        self.store.layout().cache(&format!(
            "worktree-v1-{:.32}",
            blake3::hash(self.root.as_os_str().as_bytes()).to_hex()
        ))
    }

    /// It hashes only what has been touched since the last time, and stores nothing.
    pub(crate) fn survey(&self, named: &BTreeSet<TreePath>) -> Result<Survey> {
        self.survey_with(named, [])
    }

    /// What is there now of all that `earlier` covers. A change to what git ignores adds and drops nothing.
    pub(crate) fn survey_after(&self, earlier: &Survey) -> Result<Survey> {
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
        earlier: &Survey,
    ) -> Result<BTreeMap<TreePath, [Option<Content>; 2]>> {
        let content = |item: Item| Content::replacing(item.node, Some(item.mode));
        let differences = earlier.differences(&self.survey_after(earlier)?).into_iter();
        let mut changes: BTreeMap<_, _> =
            differences.map(|(path, sides)| (path, sides.map(|item| item.map(content)))).collect();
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
                let before = changes.remove(&folder).and_then(|[before, _]| before);
                changes.retain(|path, _| !folder.contains(path));
                changes.insert(folder, [before, Some(found.content)]);
            }
        }
        Ok(changes)
    }

    /// Brings back what is no file's content: permissions, and which named folders there are.
    pub(crate) fn restore_layout(&self, earlier: &Survey) -> Result<()> {
        let now = self.survey_after(earlier)?;
        for (path, sides) in earlier.differences(&now) {
            if let [Some(old), Some(new)] = sides
                && old.node == new.node
            {
                self.folder
                    .set_permissions(&path, Permissions::from_mode(old.mode))
                    .at("write", self.root.join(&path))?;
            }
        }
        let (old, new) = (&earlier.about.folders, &now.about.folders);
        // One that is not empty has nothing of ours.
        Vec::from_iter(new.difference(old))
            .into_iter()
            .rev()
            .for_each(|folder| _ = self.folder.remove_dir(folder));
        old.difference(new).try_for_each(|folder| {
            self.folder.create_dir_all(folder).at("create", self.root.join(folder))
        })
    }

    fn survey_with(
        &self,
        named: &BTreeSet<TreePath>,
        more: impl IntoIterator<Item = TreePath>,
    ) -> Result<Survey> {
        let settled = SystemTime::now() - SETTLED;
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
            let is_folder = |path: &TreePath| {
                self.folder.symlink_metadata(path).is_ok_and(|found| found.is_dir())
            };
            about.folders.extend(ancestors(path).take_while(is_folder));
            if ancestors(path).all(|above| is_folder(&above)) {
                self.walk(path.clone(), &mut paths, &mut about.folders, true)?;
            }
        }
        // Git's order is nearly ours, which this sort makes use of.
        paths.sort();
        paths.dedup();

        let chunks = paths.par_chunks(256).map(|paths| {
            let mut bytes = Vec::new();
            Vec::from_iter(paths.iter().map(|path| self.look(path, &known, settled, &mut bytes)))
        });
        let (mut files, mut cache, mut is_stale) =
            (Vec::with_capacity(paths.len()), Cache::default(), false);
        for (found, path) in chunks.collect::<Vec<_>>().into_iter().flatten().zip(paths) {
            let Some((item, key)) = found.at("read", self.root.join(&path))? else { continue };
            is_stale |= key.is_some_and(|key| !known.contains_key(&key));
            cache.0.extend(key.map(|key| (key, item)));
            files.push((path, item));
        }
        if is_stale && self.saves_cache {
            self.save_cache(&cache);
        }
        Ok(Survey { files, about })
    }

    /// What is at `path`, if a file or link is, and its key in the cache if it may have one.
    fn look(
        &self,
        path: &TreePath,
        known: &HashMap<Key, Item>,
        settled: SystemTime,
        bytes: &mut Vec<u8>,
    ) -> io::Result<Option<(Item, Option<Key>)>> {
        let stamp = match Stamp::at(&self.folder, path) {
            Ok(stamp) if matches!(stamp.kind(), FileType::RegularFile | FileType::Symlink) => stamp,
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
        stamp.digest_into(bytes);
        let key = blake3::hash(bytes)
            .as_bytes()
            .first_chunk()
            .copied()
            .filter(|_| stamp.changed < settled.into());
        let item = match key.and_then(|key| known.get(&key)) {
            Some(item) => *item,
            None => Item {
                node: read(&self.folder, path, stamp, &mut Hashing).map_err(io::Error::other)?,
                mode: stamp.mode & 0o7777,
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
            if !self.folder.symlink_metadata(&path).is_ok_and(|found| found.is_dir()) {
                files.push(path);
                continue;
            }
            for entry in self.folder.read_dir(&path).at("read", self.root.join(&path))? {
                let name = Name::new(entry?.file_name().as_bytes())?;
                pending.extend(
                    (!is_excluded(&name) && (is_named || name.as_bytes() != b"node_modules"))
                        .then(|| path.join(&name)),
                );
            }
            folders.insert(path);
        }
        Ok(())
    }

    /// One that is absent, torn or unreadable is empty.
    fn load_cache(&self) -> HashMap<Key, Item> {
        let bytes = fs_err::read(self.cache_path()).unwrap_or_default();
        let intact =
            bytes.split_first_chunk::<32>().filter(|(digest, body)| blake3::hash(body) == **digest);
        intact
            .and_then(|(_, body)| postcard::from_bytes::<Cache>(body).ok())
            .unwrap_or_default()
            .0
            .into_iter()
            .collect()
    }

    fn save_cache(&self, cache: &Cache) {
        if let (Ok(body), Ok(())) = (postcard::to_stdvec(cache), self.store.layout().create_cache())
        {
            let _ = fs_err::write(
                self.cache_path(),
                [blake3::hash(&body).as_bytes(), &body[..]].concat(),
            );
        }
    }
}

fn read(folder: &Dir, path: &TreePath, stamp: Stamp, sink: &mut dyn Sink) -> Result<Node> {
    if stamp.kind() == FileType::Symlink {
        return sink
            .put_blob(folder.read_link_contents(path)?.as_os_str().as_bytes())
            .map(Node::Link);
    }
    let blob = sink.put_file(&mut open_file(folder, path.as_ref())?, stamp.size)??;
    Ok(Node::file(blob, stamp.size, stamp.mode & 0o100 != 0))
}

fn usual_mode(node: Node) -> u32 {
    match node {
        Node::File { .. } => 0o644,
        Node::Link(_) => 0o777,
        _ => 0o755,
    }
}

impl Survey {
    pub(crate) fn paths(&self) -> impl Iterator<Item = &TreePath> {
        self.files.iter().map(|(path, _)| path)
    }

    pub(crate) fn len(&self) -> usize {
        self.files.len()
    }

    /// Each path that differs, with both sides.
    pub(crate) fn differences(&self, after: &Self) -> Vec<(TreePath, [Option<Item>; 2])> {
        let mut sides = BTreeMap::<_, [Option<Item>; 2]>::new();
        for (side, survey) in [self, after].into_iter().enumerate() {
            survey
                .files
                .iter()
                .for_each(|(path, item)| sides.entry(path).or_default()[side] = Some(*item));
        }
        sides
            .into_iter()
            .filter(|(_, [before, after])| before != after)
            .map(|(path, sides)| (path.clone(), sides))
            .collect()
    }

    /// Puts the `wanted` files that the store lacks among its new objects.
    pub(super) fn keep(
        &self,
        store: &Store,
        root: &RealPath,
        wanted: impl Fn(&TreePath) -> bool + Sync,
    ) -> Result<()> {
        let folder = open_folder(root).at("open", root)?;
        self.files.par_chunks(512).try_for_each(|files| {
            let mut batch = store.batch();
            for (path, item) in
                files.iter().filter(|(path, item)| !store.lists(item.node) && wanted(path))
            {
                let stamp = Stamp::at(&folder, path).at("read", root.join(path))?;
                if read(&folder, path, stamp, &mut batch)? != item.node {
                    return Err(Error::invalid(
                        format!("`{path}` changed while it was being saved"),
                        "stop whatever writes to it, then run the command again",
                    ));
                }
            }
            batch.finish()
        })
    }

    /// The id that it has in a store, where its folders are then among the new objects.
    fn id(&self, store: &Store, root: &RealPath) -> Result<TreeId> {
        let unusual = self.files.iter().filter(|(_, item)| item.mode != usual_mode(item.node));
        let about = About {
            modes: unusual.map(|(path, item)| (path.clone(), item.mode)).collect(),
            ..self.about.clone()
        };
        let files =
            store.draft_files(self.files.iter().map(|(path, item)| (path.clone(), item.node)));
        // Its records are of no use without what they name.
        let records = Records::load(&Worktree::open(root)?).unwrap_or_default();
        let named = records.stored().filter(|node| store.lists(*node)).zip(0..);
        let kept =
            named.map(|(node, number): (_, usize)| Ok((Name::new(number.to_string())?, node)));
        let kept = store.draft_tree(&Tree { entries: kept.collect::<Result<_>>()? });
        let entries = [
            (Name::new(ABOUT)?, store.draft_file(&write_json(&about)?)),
            (Name::new(FILES)?, Node::Folder(files)),
            (Name::new(KEPT)?, Node::Folder(kept)),
        ];
        Ok(store.draft_tree(&Tree { entries: entries.into() }))
    }

    /// Its id, and whether the store had it whole already.
    pub(crate) fn store(&self, store: &Store, root: &RealPath) -> Result<(TreeId, bool)> {
        let id = self.id(store, root)?;
        if store.has_published(id) {
            return Ok((id, true));
        }
        self.keep(store, root, |_| true).map(|()| (id, false))
    }

    pub(crate) fn load(store: &Store, id: TreeId) -> Result<Self> {
        let entries = store.tree(id)?.entries;
        let parts = entries
            .get(&Name::new(ABOUT)?)
            .and_then(|node| node.as_file())
            .zip(entries.get(&Name::new(FILES)?).and_then(|node| node.as_folder()));
        let ((about, _), files) = parts.ok_or_else(|| {
            Error::invalid(
                format!("tree {id:.12} is no snapshot of a project"),
                "`skillstow recipe snapshot` prints the id of one",
            )
        })?;
        let about: About = read_json("the snapshot", &store.blob(about)?)?;
        let item = |(path, node)| {
            let mode = about.modes.get(&path).copied().unwrap_or(usual_mode(node));
            (path, Item { node, mode })
        };
        Ok(Self { files: store.files(files)?.into_iter().map(item).collect(), about })
    }
}
