//! Reading a pool out of git commits, without a checkout.

use std::collections::{BTreeMap, HashMap};
use std::io::Read as _;

use super::omitted::{OMITTED, Omitted};
use super::{
    MAX_SNAPSHOT_FILE, Pool, SNAPSHOTS, TOP_LEVEL, load_history, read_snapshots, snapshot_id,
    with_units,
};
use crate::catalog::Catalog;
use crate::catalog::layout::CatalogDir;
use crate::folder::is_excluded;
use crate::git::{Git, Readers};
use crate::object::{Name, Node, ObjectId, SnapshotId, Tree, TreeId, TreePath};
use crate::platform::files::is_executable;
use crate::store::{Batch, MAX_DEPTH, Sink as _, Store};
use crate::util::error::{Error, ErrorKind, Result};

#[derive(Clone, PartialEq, Eq, Hash)]
struct GitEntry {
    mode: u32,
    id: String,
}

/// The history of one branch. Each git object is converted once, however many commits have it.
pub(crate) struct Commits<'a, 'g> {
    store: &'a Store,
    git: &'g Git,
    /// The pool's folder in the repository, with a final slash unless it is empty.
    prefix: &'g str,
    tip: &'g str,
    max_blob: u64,
    readers: Readers,
    converted: HashMap<GitEntry, Node>,
    /// The commit read last, from which the next usually differs little.
    last: (BTreeMap<TreePath, GitEntry>, Catalog<'a>),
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
        let last = (BTreeMap::new(), Catalog::blank(store));
        Self {
            store,
            git,
            prefix,
            tip,
            max_blob,
            readers: Readers::default(),
            converted: HashMap::new(),
            last,
            additions: None,
        }
    }

    /// The pool at the tip, with as much of its history as commits hold.
    pub(crate) fn read(mut self) -> Result<Pool<'a>> {
        let files = self.folder(self.tip, SNAPSHOTS)?;
        let names: Vec<_> = files.keys().map(Name::to_string).collect();
        let read = |name: &str| {
            self.bytes(
                files.get(&Name::new(name)?).map_or("", |entry| &entry.id),
                MAX_SNAPSHOT_FILE,
            )
        };
        let history = load_history(self.store, read_snapshots(self.store, &names, read)?)?;
        Pool::assemble(history, self.catalog_at(self.tip)?, |id, catalog| {
            self.recover(id, catalog)
        })
    }

    /// Reads the commits that added snapshot `id`, until one has its `catalog`. Returns the ids of
    /// the skills and records which that commit leaves out.
    pub(super) fn recover(&mut self, id: SnapshotId, catalog: TreeId) -> Result<Vec<ObjectId>> {
        if self.additions.is_none() {
            // A repository without commits has no log.
            self.additions = Some(self.list_additions().unwrap_or_default());
        }
        for commit in self
            .additions
            .as_mut()
            .and_then(|additions| additions.remove(&id))
            .unwrap_or_default()
        {
            match self.catalog_at(&commit) {
                Ok(found) if found.root() == catalog => break,
                Ok(found) => {
                    let omitted = self.omitted_at(&commit)?;
                    if omitted
                        .put_into(&found)
                        .is_ok_and(|whole| whole.root() == catalog)
                    {
                        return Ok(omitted.ids());
                    }
                }
                // A commit with a faulty hand edit is not that revision either.
                Err(error) if error.kind() != ErrorKind::InvalidInput => return Err(error),
                Err(_) => {}
            }
        }
        Ok(Vec::new())
    }

    fn omitted_at(&self, commit: &str) -> Result<Omitted> {
        match self.folder(commit, SNAPSHOTS)?.get(&Name::new(OMITTED)?) {
            Some(entry) => Ok(Omitted::decode(&self.bytes(&entry.id, MAX_SNAPSHOT_FILE)?)),
            None => Ok(Omitted::default()),
        }
    }

    fn list_additions(&self) -> Result<HashMap<SnapshotId, Vec<String>>> {
        let (options, folder) = (
            "--format=%H --name-only --diff-filter=A -m --root --no-renames --full-history --reverse",
            format!(":(top,literal){}{SNAPSHOTS}", self.prefix),
        );
        let arguments: Vec<_> = ["log", "--no-show-signature"]
            .into_iter()
            .chain(options.split(' '))
            .chain([self.tip, "--", &folder])
            .collect();
        let (mut additions, mut commit) = (HashMap::<_, Vec<_>>::new(), "");
        let log = self.git.line(&arguments)?;
        for line in log.lines().filter(|line| !line.is_empty()) {
            match line.trim_end_matches('"').rsplit_once('/') {
                Some((_, name)) => snapshot_id(name)
                    .into_iter()
                    .for_each(|id| additions.entry(id).or_default().push(commit.to_owned())),
                None => commit = line,
            }
        }
        Ok(additions)
    }

    fn catalog_at(&mut self, commit: &str) -> Result<Catalog<'a>> {
        let mut units = BTreeMap::new();
        for (name, entry) in self.folder(commit, "")? {
            let path = TreePath::default().join(&name);
            if TOP_LEVEL.map(str::as_bytes).contains(&name.as_bytes()) {
                units.insert(path, entry);
            } else if entry.mode == FOLDER
                && CatalogDir::ALL.iter().any(|shelf| shelf.folder() == path)
            {
                units.extend(
                    self.entries(&entry.id)?
                        .into_iter()
                        .map(|(name, entry)| (path.join(&name), entry)),
                );
            }
        }
        let mut changed: Vec<_> = self
            .last
            .0
            .keys()
            .filter(|unit| !units.contains_key(unit))
            .map(|unit| (unit.clone(), None))
            .collect();
        let mut batch = self.store.batch();
        let mut convert = || {
            for (unit, entry) in &units {
                if self.last.0.get(unit) != Some(entry) {
                    changed.push((
                        unit.clone(),
                        Some(self.convert(entry, unit, 0, &mut batch)?),
                    ));
                }
            }
            Ok::<_, Error>(())
        };
        // What was converted before a fault is remembered, so it must be stored.
        convert().and(batch.finish())?;
        self.last = (units, with_units(&self.last.1, changed)?);
        Ok(self.last.1.clone())
    }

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
        let node = match entry.mode & 0o170_000 {
            FOLDER if depth < MAX_DEPTH => {
                let mut tree = Tree::default();
                for (name, child) in self.entries(&entry.id)? {
                    tree.entries
                        .insert(name, self.convert(&child, unit, depth + 1, batch)?);
                }
                Node::Folder(batch.put_tree(&tree)?)
            }
            0o100_000 => {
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

    /// The entries of a folder of the pool at `commit`, which are none if it is not there.
    fn folder(&self, commit: &str, path: &str) -> Result<BTreeMap<Name, GitEntry>> {
        let mut entries = self.entries(&format!("{commit}^{{tree}}"))?;
        for name in TreePath::parse(format!("{}{path}", self.prefix))?.names() {
            let child = entries.get(&name).filter(|entry| entry.mode == FOLDER);
            entries = child
                .map(|child| self.entries(&child.id))
                .transpose()?
                .unwrap_or_default();
        }
        Ok(entries)
    }

    /// A git tree is rows of an octal mode, a space, a name, NUL, and 20 bytes of id.
    fn entries(&self, tree: &str) -> Result<BTreeMap<Name, GitEntry>> {
        let bytes = self.bytes(tree, self.max_blob)?;
        let (mut rest, mut entries) = (&bytes[..], BTreeMap::new());
        while !rest.is_empty() {
            let row = || {
                let (head, tail) = rest.split_at(rest.iter().position(|byte| *byte == 0)?);
                let (mode, name) = head.split_at(head.iter().position(|byte| *byte == b' ')?);
                let (id, tail) = tail[1..].split_first_chunk::<20>()?;
                let entry = GitEntry {
                    mode: u32::from_str_radix(std::str::from_utf8(mode).ok()?, 8).ok()?,
                    id: base16ct::lower::encode_string(id),
                };
                Some((Name::new(&name[1..]).ok()?, entry, tail))
            };
            let (name, entry, tail) = row().ok_or_else(|| {
                Error::invalid(
                    format!("git tree {tree} cannot be read"),
                    "a pool needs a sound SHA-1 repository",
                )
            })?;
            entries.extend((!is_excluded(&name)).then_some((name, entry)));
            rest = tail;
        }
        Ok(entries)
    }

    fn bytes(&self, id: &str, limit: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.readers
            .open(self.git, id)?
            .0
            .take(limit)
            .read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

const FOLDER: u32 = 0o040_000;
