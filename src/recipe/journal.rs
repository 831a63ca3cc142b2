//! Keeps a durable record of what one run has done to the project so far (`format/recipes.md`).
//!
//! After a crash, it tells the run's changes from those that people have made since. The run notes
//! each file before it writes it, and what each command has changed once that has ended.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::directive::Purpose;
use super::file::File;
use super::snapshot::{Snapshotter, Unsaved, WorktreeSnapshot};
use super::transcript::RecipeCommand;
use super::worktree::Worktree;
use crate::object::{Node, TreeId, TreePath};
use crate::store::{Store, durable};
use crate::util::document::{Versioned, read_json, write_json};
use crate::util::error::Result;
use crate::util::path::RealPath;

/// The stored form of a [`Journal`].
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RunRecord {
    version: u32,
    /// The snapshot that the run began with.
    pub(super) snapshot: TreeId,
    /// Git's `HEAD` when the run began.
    pub(super) head: Option<String>,
    /// The paths that upstream's description declares as data.
    pub(super) data: BTreeSet<TreePath>,
    /// The fingerprints of the files outside the snapshot when the run began. It is `None` for a
    /// run without commands.
    pub(super) unsaved: Option<Unsaved>,
    /// Each content that the run has given a path. `None` stands for a deletion.
    pub(super) written: BTreeMap<TreePath, Vec<Option<Node>>>,
    /// The command that is running, whose changes are not known yet.
    pub(super) command: Option<RunningCommand>,
}

/// A command as it is written, with no value filled in.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RunningCommand {
    pub(super) text: String,
    pub(super) purpose: Purpose,
}

impl Versioned for RunRecord {
    fn version(&self) -> u32 {
        self.version
    }
}

impl RunRecord {
    pub(super) fn new(
        snapshot: TreeId,
        head: Option<String>,
        data: BTreeSet<TreePath>,
        unsaved: Option<Unsaved>,
    ) -> Self {
        let written = BTreeMap::new();
        Self {
            version: Self::VERSION,
            snapshot,
            head,
            data,
            unsaved,
            written,
            command: None,
        }
    }

    /// Reads the record of the run that began with `snapshot`. Returns `None` if there is no
    /// readable one, and then nothing is known about that run.
    pub(super) fn load(path: &Path, snapshot: TreeId) -> Option<Self> {
        let record: Self = read_json("the journal", &fs_err::read(path).ok()?).ok()?;
        (record.snapshot == snapshot).then_some(record)
    }

    /// Returns the files and folders outside the run's snapshot that have changed since it began.
    pub(super) fn unsaved_changes(
        &self,
        store: &Store,
        root: &RealPath,
    ) -> Result<BTreeSet<TreePath>> {
        let Some(before) = &self.unsaved else {
            return Ok(BTreeSet::new());
        };
        let snapshotter = Snapshotter::new(store, root)?;
        let now = snapshotter.unsaved(&WorktreeSnapshot::load(store, self.snapshot)?)?;
        Ok(before.differences(&now))
    }

    fn add(&mut self, path: &TreePath, content: Option<Node>) {
        let contents = self.written.entry(path.clone()).or_default();
        if !contents.contains(&content) {
            contents.push(content);
        }
    }
}

/// Keeps a [`RunRecord`] on disk while its run is at work.
pub(crate) struct Journal {
    path: PathBuf,
    /// The project as the run found it.
    pub(super) before: WorktreeSnapshot,
    record: RefCell<RunRecord>,
}

impl Journal {
    pub(super) fn create(
        path: PathBuf,
        before: WorktreeSnapshot,
        record: RunRecord,
    ) -> Result<Self> {
        let journal = Self {
            path,
            before,
            record: record.into(),
        };
        journal.save()?;
        Ok(journal)
    }

    pub(super) fn record(&self) -> RunRecord {
        self.record.borrow().clone()
    }

    /// Notes the changes that `tree` is about to flush.
    pub(super) fn before_writing(&self, tree: &Worktree) -> Result<()> {
        if tree.changes().is_empty() {
            return Ok(());
        }
        for (path, change) in tree.changes() {
            self.record
                .borrow_mut()
                .add(path, change.after.as_ref().map(File::node));
        }
        self.save()
    }

    /// Notes that `command` is about to start.
    pub(super) fn before_command(&self, command: &RecipeCommand) -> Result<()> {
        self.record.borrow_mut().command = Some(RunningCommand {
            text: command.command.clone(),
            purpose: command.purpose,
        });
        self.save()
    }

    /// Notes all that differs from the snapshot now as the run's own work.
    pub(super) fn after_command(&self, snapshotter: &Snapshotter<'_>) -> Result<()> {
        let now = snapshotter.snapshot_again(&self.before)?;
        for change in self.before.differences(&now) {
            self.record
                .borrow_mut()
                .add(&change.path, change.nodes().after);
        }
        self.record.borrow_mut().command = None;
        self.save()
    }

    fn save(&self) -> Result<()> {
        durable::replace_file(&self.path, &write_json(&*self.record.borrow())?)
    }
}
