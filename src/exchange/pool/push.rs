//! Writing snapshots as git commits, through `git fast-import`.

use std::collections::BTreeSet;
use std::io::{BufWriter, Seek as _, Write};

use super::omitted::{OMITTED, Omitted};
use super::snapshots::{SNAPSHOTS, snapshot_files};
use super::units::changed_units;
use super::{Pool, rules};
use crate::catalog::Catalog;
use crate::git::Git;
use crate::object::{Node, ObjectId, SnapshotBody, SnapshotId, TreePath};
use crate::store::{History, Store};
use crate::util::error::Result;
use crate::util::text::git_quoted;

/// The commit on top of which new commits go, and the pool that it holds.
pub(crate) struct BaseCommit<'a> {
    pub(crate) commit: &'a str,
    pub(crate) pool: Pool<'a>,
}

/// Commits each snapshot up to `head` that the pool in `base` lacks, on the branch `reference`.
///
/// The pool's snapshots that are not in that history are deleted, and files that are no part of the
/// pool stay as they are. The `withheld` skills and records are left out of every commit but the
/// last.
pub(crate) fn commit_snapshots(
    store: &Store,
    git: &Git,
    reference: &str,
    base: Option<&BaseCommit<'_>>,
    head: SnapshotId,
    withheld: &BTreeSet<ObjectId>,
) -> Result<()> {
    let history = History::load(store, [head])?;
    let absent = store.absent()?;
    let mut import = FastImport::begin(store, git, reference, base)?;
    if let Some(base) = base {
        let theirs = base.pool.history.order.iter().copied();
        import.superseded = theirs.filter(|id| !history.contains(*id)).collect();
    }

    let mut previous = Catalog::blank(store);
    let mut omitted = Omitted::default();
    for (id, snapshot) in history.iter().rev() {
        if base.is_some_and(|base| base.pool.history.contains(id)) {
            continue;
        }
        let body = &snapshot.body;
        import.queued_files.extend(snapshot_files(store, id)?);
        // A snapshot whose content is gone gets no commit. Its files go into the next one.
        if absent.contains(&body.catalog.0) && !store.lists_tree(body.catalog) {
            continue;
        }
        let whole = Catalog::open(store, body.catalog)?;
        let is_left_out = |node: Node| {
            let is_missing = absent.contains(&node.id()) && !store.lists(node);
            id != head && (is_missing || withheld.contains(&node.id()))
        };
        omitted.advance(&previous, &whole, is_left_out)?;
        import.commit(id, body, omitted.take_from(&whole)?, &omitted)?;
        previous = whole;
    }
    import.run(git)
}

/// The input for `git fast-import`, which is collected in a temporary file.
struct FastImport<'a> {
    store: &'a Store,
    reference: &'a str,
    out: BufWriter<std::fs::File>,
    /// The catalog that the files of the latest commit make up.
    committed: Catalog<'a>,
    /// The files other than units that the next commit adds, with their contents.
    queued_files: Vec<(TreePath, Vec<u8>)>,
    /// The snapshots whose files the next commit deletes.
    superseded: Vec<SnapshotId>,
}

impl<'a> FastImport<'a> {
    /// Starts the branch `reference` at `base`, and queues any git rules that are missing there.
    fn begin(
        store: &'a Store,
        git: &Git,
        reference: &'a str,
        base: Option<&BaseCommit<'a>>,
    ) -> Result<Self> {
        let mut out = BufWriter::new(tempfile::tempfile()?);
        let mut committed = Catalog::blank(store);
        writeln!(out, "reset {reference}")?;
        if let Some(base) = base {
            writeln!(out, "from {}", base.commit)?;
            committed = base.pool.files.clone();
        }

        let mut queued_files = Vec::new();
        for name in rules::FILES {
            let mut existing = Vec::new();
            if let Some(base) = base {
                let object = format!("{}:{name}", base.commit);
                existing = git
                    .run(&["cat-file", "blob", &object], b"")
                    .unwrap_or_default();
            }
            if let Some(text) = rules::complete(name, &String::from_utf8_lossy(&existing)) {
                queued_files.push((TreePath::parse(name)?, text.into_bytes()));
            }
        }
        Ok(Self {
            store,
            reference,
            out,
            committed,
            queued_files,
            superseded: Vec::new(),
        })
    }

    /// Writes the commit of snapshot `id`. `catalog` is its revision without the `omitted` entries.
    fn commit(
        &mut self,
        id: SnapshotId,
        body: &SnapshotBody,
        catalog: Catalog<'a>,
        omitted: &Omitted,
    ) -> Result<()> {
        let subject = body.message.replace(char::is_control, " ");
        let message = format!("{subject}\n\nSkillstow-Snapshot: {id}\n");
        writeln!(self.out, "commit {}", self.reference)?;
        writeln!(
            self.out,
            "committer skillstow <> {} +0000",
            body.time.max(0)
        )?;
        write!(self.out, "data {}\n{message}", message.len())?;

        let list = format!("{SNAPSHOTS}/{OMITTED}");
        match omitted.encode()? {
            Some(bytes) => self.queued_files.push((TreePath::parse(list)?, bytes)),
            None => writeln!(self.out, "D {list}")?,
        }
        for unit in changed_units(&self.committed, &catalog)? {
            self.replace_unit(&unit.path, unit.after)?;
        }
        for id in std::mem::take(&mut self.superseded) {
            writeln!(self.out, "D {SNAPSHOTS}/{id}.snapshot")?;
        }
        for (path, bytes) in std::mem::take(&mut self.queued_files) {
            self.write_file(path.as_bytes(), self.store.draft_file(&bytes))?;
        }
        self.committed = catalog;
        Ok(())
    }

    /// Deletes whatever is at `unit`, and writes `node` there if there is one.
    fn replace_unit(&mut self, unit: &TreePath, node: Option<Node>) -> Result<()> {
        writeln!(self.out, "D {}", git_quoted(unit.as_bytes()))?;
        match node {
            Some(Node::Folder(tree)) => {
                for (path, file) in self.store.files(tree)? {
                    self.write_file(&[unit.as_bytes(), path.as_bytes()].join(&b'/'), file)?;
                }
            }
            Some(file) => self.write_file(unit.as_bytes(), file)?,
            None => {}
        }
        Ok(())
    }

    fn write_file(&mut self, path: &[u8], node: Node) -> Result<()> {
        let Some((blob, _)) = node.as_file() else {
            return Ok(());
        };
        let mode = if node.is_executable() { "755" } else { "644" };
        writeln!(self.out, "M {mode} inline {}", git_quoted(path))?;
        writeln!(self.out, "data {}", self.store.blob_size(blob)?)?;
        self.store.copy_blob(blob, &mut self.out)?;
        Ok(writeln!(self.out)?)
    }

    fn run(self, git: &Git) -> Result<()> {
        let mut stream = self.out.into_inner().map_err(std::io::Error::from)?;
        stream.rewind()?;
        git.feed(&["fast-import", "--quiet", "--force"], stream)
    }
}
