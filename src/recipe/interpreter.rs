//! Holds the state of one recipe command in one project, in a dry run or a real one.
//!
//! The interpreter's work is in other files: `apply/` goes through a skill's steps, `remove.rs`
//! takes them back, `run.rs` runs commands, and `replay.rs` applies a whole stack of skills.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use super::call::Call;
use super::edit::UndoResult;
use super::file::File;
use super::inputs::Inputs;
use super::journal::Journal;
use super::record::Records;
use super::snapshot::Snapshotter;
use super::transcript::{RecipeCommand, Transcript};
use super::values::Secrets;
use super::worktree::Worktree;
use crate::object::TreePath;
use crate::platform::process::Cancellation;
use crate::project::{LOCK, Project, Sides};
use crate::skill::SkillId;
use crate::store::Store;
use crate::util::environment::Environment;
use crate::util::error::Result;
use crate::util::path::RealPath;
use crate::util::progress::Progress;

/// The reason for going through a skill's steps, which decides what is run and asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ApplyMode {
    /// The user has asked to apply the skill.
    Apply,
    /// The skill goes onto other code, as in an upgrade. Nothing acts outside the project, and
    /// tests wait until all skills are applied.
    Replay,
    /// Another checkout has applied the skill, and the aim is only to learn which edits are the
    /// skill's.
    Recognize,
}

/// The means to run commands and write files, which only a real run has.
pub(crate) struct Live<'a> {
    pub(crate) environment: &'a Environment,
    pub(super) snapshotter: &'a Snapshotter<'a>,
    pub(crate) timeout: Duration,
    pub(crate) cancellation: &'a Cancellation,
    pub(crate) progress: &'a dyn Progress,
    /// The commands that the dry run listed, which alone have consent. `None` allows any command.
    pub(super) approved: Option<&'a [RecipeCommand]>,
}

/// Applies, tests and removes skills in one project.
///
/// Create it with [`Self::open`], call methods such as `apply` and `remove`, and end with
/// [`Self::save`]. Without [`Live`] it makes a dry run: changes stay in `tree`, and commands are
/// only listed in `transcript`.
pub(crate) struct Interpreter<'a> {
    pub(crate) store: &'a Store,
    pub(crate) tree: Worktree,
    pub(super) records: Records,
    pub(crate) project: Project,
    pub(crate) inputs: &'a Inputs,
    /// `None` in a dry run.
    pub(super) live: Option<Live<'a>>,
    /// Where a real run in the project itself notes what it changes.
    pub(super) journal: Option<Rc<Journal>>,
    /// Whether to leave or replace a skill's edits that the user has changed, in place of stopping.
    pub(crate) force: bool,
    pub(crate) transcript: Transcript,
    /// Every path that a step may write, which a snapshot must cover even if git ignores it.
    pub(crate) named: BTreeSet<TreePath>,
    /// Whether a dry run has skipped a command that may change files.
    pub(super) is_uncertain: bool,
    /// The values captured from commands. The user may need to see one, but not in the output of a
    /// failure.
    pub(super) printed: Secrets,
    /// The name of each value that a command has been given and that needs quotes in an environment
    /// file, by its text. A later command may move it into one.
    pub(super) values_to_quote: BTreeMap<String, String>,
    /// The commands that have installed or built something so far, each once.
    pub(super) builds: Vec<Call>,
    /// Whether `builds` are worth running again after a rollback. They are not if one has timed out,
    /// or if the restored code is built in another way.
    pub(super) can_build_again: bool,
}

impl<'a> Interpreter<'a> {
    pub(crate) fn open(
        store: &'a Store,
        root: &RealPath,
        inputs: &'a Inputs,
        live: Option<Live<'a>>,
    ) -> Result<Self> {
        let tree = Worktree::open(root)?;
        Ok(Self {
            store,
            records: Records::load(&tree)?,
            project: Project::load(root, Sides::Refuse)?,
            tree,
            inputs,
            live,
            journal: None,
            force: false,
            transcript: Transcript::default(),
            named: BTreeSet::new(),
            is_uncertain: false,
            printed: Secrets::default(),
            values_to_quote: BTreeMap::new(),
            builds: Vec::new(),
            can_build_again: true,
        })
    }

    /// Takes over the record that `scratch` has made by recognizing a skill. If none of the skill's
    /// edits is in the project, the skill gets no record.
    pub(crate) fn adopt(
        &mut self,
        id: &SkillId,
        scratch: &Interpreter<'_>,
        failure: Option<String>,
    ) -> Result<()> {
        let Some(mut record) = scratch.records.skills.get(id).cloned() else {
            return Ok(());
        };
        let mut is_present = record.files.is_empty() && failure.is_none();
        for (path, file_edits) in &record.files {
            let Some(now) = self.tree.read(path)? else {
                continue;
            };
            for edit in &file_edits.edits {
                let undone = edit.change.undo(self.store, Some(&now), &[])?;
                is_present |= matches!(undone, UndoResult::To { .. });
            }
        }
        record.broken = failure;
        self.records.replace(id, is_present.then_some(record));
        Ok(())
    }

    /// Adds the records and the lock to the pending changes. A real run then writes all of those.
    pub(super) fn save(&mut self) -> Result<()> {
        self.write_lock()?;
        self.records.save(&mut self.tree)?;
        self.flush()?;
        if self.live.is_some() {
            self.project = Project::load(&self.tree.root, Sides::Refuse)?;
        }
        Ok(())
    }

    /// Adds the lock to the pending changes, if it has been edited.
    pub(super) fn write_lock(&mut self) -> Result<()> {
        let Project { lock, file, .. } = &self.project;
        let path = TreePath::parse(LOCK)?;
        self.records.made_lock |= lock.original.node.is_none();
        let Some(text) = lock.edited_text() else {
            return Ok(());
        };
        let old = self.tree.read(&path)?;
        if lock.is_empty() && (self.records.made_lock || file.original.node.is_none()) {
            return self.tree.write(&path, None);
        }
        self.tree
            .write(&path, Some(File::plain(text).over(old.as_ref())))
    }

    /// Writes the pending changes to disk, after noting them in the journal. Does nothing in a dry
    /// run.
    pub(super) fn flush(&mut self) -> Result<()> {
        if self.live.is_none() {
            return Ok(());
        }
        if let Some(journal) = &self.journal {
            journal.before_writing(&self.tree)?;
        }
        self.tree.flush()
    }
}
