//! Reading a pool out of git commits, without a checkout.

use std::collections::{BTreeMap, HashMap};
use std::io::Read as _;

use super::Pool;
use super::omitted::{OMITTED, Omitted};
use super::snapshots::{MAX_SNAPSHOT_FILE, SNAPSHOTS, read_history, snapshot_id};
use super::units::{catalog_dir_at, is_top_level, with_units};
use crate::catalog::Catalog;
use crate::folder::is_excluded;
use crate::git::tree::EntryKind;
use crate::git::{Git, Readers};
use crate::object::{Name, Node, ObjectId, SnapshotId, Tree, TreeId, TreePath};
use crate::platform::is_executable;
use crate::store::{Batch, MAX_DEPTH, Sink as _, Store};
use crate::util::error::{Error, ErrorKind, Result};

/// An entry of a git tree.
#[derive(Clone, PartialEq, Eq, Hash)]
struct GitEntry {
    mode: u32,
    id: String,
}

impl GitEntry {
    fn kind(&self) -> EntryKind {
        EntryKind::of_mode(self.mode)
    }
}

/// Reads a pool from the history of one branch. Each git object is converted once, however many
/// commits have it.
pub(crate) struct Commits<'a, 'g> {
    store: &'a Store,
    git: &'g Git,
    /// The pool's folder in the repository, with a final slash unless it is empty.
    prefix: &'g str,
    tip: &'g str,
    max_blob: u64,
    /// How many bytes an object's id has.
    id_size: usize,
    readers: Readers,
    converted: HashMap<GitEntry, Node>,
    /// The units of the commit that was read last, from which the next usually differs little.
    last_units: BTreeMap<TreePath, GitEntry>,
    /// The catalog that `last_units` make up.
    last_catalog: Catalog<'a>,
    /// The commits that added each snapshot's file, oldest first.
    additions: Option<HashMap<SnapshotId, Vec<String>>>,
}

impl<'a, 'g> Commits<'a, 'g> {
    pub(crate) fn new(
        store: &'a Store,
        git: &'g Git,
        prefix: &'g str,
        tip: &'g str,
        max_blob: u64,
    ) -> Self {
        Self {
            store,
            git,
            prefix,
            tip,
            max_blob,
            id_size: git.object_format().id_size(),
            readers: Readers::default(),
            converted: HashMap::new(),
            last_units: BTreeMap::new(),
            last_catalog: Catalog::blank(store),
            additions: None,
        }
    }

    /// Returns the pool at the tip, with as much of its history as the commits hold.
    pub(crate) fn read(mut self) -> Result<Pool<'a>> {
        let files = self.folder(self.tip, SNAPSHOTS)?;
        let names: Vec<_> = files.keys().map(Name::to_string).collect();
        let history = read_history(self.store, &names, |name| {
            let id = files.get(&Name::new(name)?).map_or("", |entry| &entry.id);
            self.bytes(id, MAX_SNAPSHOT_FILE)
        })?;
        let catalog = self.catalog_at(self.tip)?;
        Pool::assemble(history, catalog, |id, catalog| self.recover(id, catalog))
    }

    /// Reads the commits that added snapshot `id`, until one has its `catalog`. Returns the ids of
    /// the skills and records which that commit leaves out.
    pub(super) fn recover(&mut self, id: SnapshotId, catalog: TreeId) -> Result<Vec<ObjectId>> {
        for commit in self.take_commits_adding(id) {
            let found = match self.catalog_at(&commit) {
                Ok(found) => found,
                // A commit with a faulty hand edit is not that revision.
                Err(error) if error.kind() == ErrorKind::InvalidInput => continue,
                Err(error) => return Err(error),
            };
            if found.root() == catalog {
                break;
            }
            let omitted = self.omitted_at(&commit)?;
            if let Ok(whole) = omitted.put_into(&found)
                && whole.root() == catalog
            {
                return Ok(omitted.ids());
            }
        }
        Ok(Vec::new())
    }

    /// Returns the commits that added the file of snapshot `id`. The first call reads git's log.
    fn take_commits_adding(&mut self, id: SnapshotId) -> Vec<String> {
        let mut additions = match self.additions.take() {
            Some(additions) => additions,
            // A repository without commits has no log.
            None => self.list_additions().unwrap_or_default(),
        };
        let commits = additions.remove(&id).unwrap_or_default();
        self.additions = Some(additions);
        commits
    }

    fn omitted_at(&self, commit: &str) -> Result<Omitted> {
        match self.folder(commit, SNAPSHOTS)?.get(&Name::new(OMITTED)?) {
            Some(entry) => Ok(Omitted::decode(&self.bytes(&entry.id, MAX_SNAPSHOT_FILE)?)),
            None => Ok(Omitted::default()),
        }
    }

    fn list_additions(&self) -> Result<HashMap<SnapshotId, Vec<String>>> {
        let pathspec = format!(":(top,literal){}{SNAPSHOTS}", self.prefix);
        let log = self.git.line(&[
            "log",
            "--no-show-signature",
            "--format=%H",
            "--name-only",
            "--diff-filter=A",
            "-m",
            "--root",
            "--no-renames",
            "--full-history",
            "--reverse",
            self.tip,
            "--",
            &pathspec,
        ])?;

        // The log has a line for each commit's id, followed by a line for each added path.
        let mut additions: HashMap<SnapshotId, Vec<String>> = HashMap::new();
        let mut commit = "";
        for line in log.lines().filter(|line| !line.is_empty()) {
            let Some((_, name)) = line.trim_end_matches('"').rsplit_once('/') else {
                commit = line;
                continue;
            };
            if let Some(id) = snapshot_id(name) {
                additions.entry(id).or_default().push(commit.to_owned());
            }
        }
        Ok(additions)
    }

    /// Returns the catalog that the pool's files make up at `commit`.
    fn catalog_at(&mut self, commit: &str) -> Result<Catalog<'a>> {
        let units = self.units_at(commit)?;
        let mut batch = self.store.batch();
        let changed = self.convert_changed(&units, &mut batch);
        // What was converted before a fault is remembered, so it must be stored in any case.
        let stored = batch.finish();
        let changed = changed?;
        stored?;
        self.last_catalog = with_units(&self.last_catalog, changed)?;
        self.last_units = units;
        Ok(self.last_catalog.clone())
    }

    fn units_at(&self, commit: &str) -> Result<BTreeMap<TreePath, GitEntry>> {
        let mut units = BTreeMap::new();
        for (name, entry) in self.folder(commit, "")? {
            let path = TreePath::default().join(&name);
            if is_top_level(&path) {
                units.insert(path, entry);
            } else if entry.kind() == EntryKind::Folder && catalog_dir_at(&path).is_some() {
                for (name, child) in self.entries(&entry.id)? {
                    units.insert(path.join(&name), child);
                }
            }
        }
        Ok(units)
    }

    /// Converts the units that differ from those of the last commit. A deleted unit has no node.
    fn convert_changed(
        &mut self,
        units: &BTreeMap<TreePath, GitEntry>,
        batch: &mut Batch<'_>,
    ) -> Result<Vec<(TreePath, Option<Node>)>> {
        let mut changed = Vec::new();
        for unit in self.last_units.keys() {
            if !units.contains_key(unit) {
                changed.push((unit.clone(), None));
            }
        }
        for (unit, entry) in units {
            if self.last_units.get(unit) != Some(entry) {
                let node = self.convert(entry, unit, 0, batch)?;
                changed.push((unit.clone(), Some(node)));
            }
        }
        Ok(changed)
    }

    /// Copies a git object, which lies `depth` folders deep in `unit`, into the store.
    fn convert(
        &mut self,
        entry: &GitEntry,
        unit: &TreePath,
        depth: usize,
        batch: &mut Batch<'_>,
    ) -> Result<Node> {
        if let Some(node) = self.converted.get(entry) {
            return Ok(*node);
        }
        let refuse = |what: &str| {
            Error::invalid(
                format!("`{unit}` in the pool holds {what}"),
                "remove that from the pool's repository",
            )
        };
        let node = match entry.kind() {
            EntryKind::Folder if depth < MAX_DEPTH => {
                let mut tree = Tree::default();
                for (name, child) in self.entries(&entry.id)? {
                    tree.entries
                        .insert(name, self.convert(&child, unit, depth + 1, batch)?);
                }
                Node::Folder(batch.put_tree(&tree)?)
            }
            EntryKind::File => {
                let (mut reader, size) = self.readers.open(self.git, &entry.id)?;
                if size > self.max_blob {
                    return Err(refuse("a file over the limit `file-size`"));
                }
                Node::file(
                    batch.put_file(&mut reader, size)??,
                    size,
                    is_executable(entry.mode),
                )
            }
            _ => return Err(refuse("a link, a submodule, or folders nested too deeply")),
        };
        self.converted.insert(entry.clone(), node);
        Ok(node)
    }

    /// Lists a folder of the pool at `commit`. A folder that is not there has no entries.
    fn folder(&self, commit: &str, path: &str) -> Result<BTreeMap<Name, GitEntry>> {
        let mut entries = self.entries(&format!("{commit}^{{tree}}"))?;
        for name in TreePath::parse(format!("{}{path}", self.prefix))?.names() {
            entries = match entries.get(&name) {
                Some(child) if child.kind() == EntryKind::Folder => self.entries(&child.id)?,
                _ => BTreeMap::new(),
            };
        }
        Ok(entries)
    }

    /// Reads a git tree, without excluded names such as `.git`.
    fn entries(&self, tree: &str) -> Result<BTreeMap<Name, GitEntry>> {
        let bytes = self.bytes(tree, self.max_blob)?;
        let mut rest = &bytes[..];
        let mut entries = BTreeMap::new();
        while !rest.is_empty() {
            let Some((name, entry)) = take_tree_entry(&mut rest, self.id_size) else {
                return Err(Error::invalid(
                    format!("git tree {tree} cannot be read"),
                    "check the pool's repository with `git fsck`",
                ));
            };
            if !is_excluded(&name) {
                entries.insert(name, entry);
            }
        }
        Ok(entries)
    }

    /// Reads up to `limit` bytes of a git object.
    fn bytes(&self, id: &str, limit: u64) -> Result<Vec<u8>> {
        let (reader, _) = self.readers.open(self.git, id)?;
        let mut bytes = Vec::new();
        reader.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// Parses one entry off the front of a git tree: an octal mode, a space, a name, NUL, and `id_size`
/// bytes of id. Returns `None` if it is malformed.
fn take_tree_entry(bytes: &mut &[u8], id_size: usize) -> Option<(Name, GitEntry)> {
    let nul = memchr::memchr(0, bytes)?;
    let space = memchr::memchr(b' ', &bytes[..nul])?;
    let mode = std::str::from_utf8(&bytes[..space]).ok()?;
    let name = Name::new(&bytes[space + 1..nul]).ok()?;
    let (id, rest) = bytes[nul + 1..].split_at_checked(id_size)?;
    let entry = GitEntry {
        mode: u32::from_str_radix(mode, 8).ok()?,
        id: base16ct::lower::encode_string(id),
    };
    *bytes = rest;
    Some((name, entry))
}
