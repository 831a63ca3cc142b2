//! The state of one command in one project, whether it is rehearsed or real.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::directive::{Purpose, Step};
use super::edit::Undone;
use super::inputs::{Inputs, ValueKey};
use super::journal::Journal;
use super::record::Records;
use super::snapshot::Snapshotter;
use super::values::Secrets;
use super::worktree::{File, Worktree};
use crate::object::TreePath;
use crate::platform::process::Cancellation;
use crate::project::{Applied, LOCK, Project, Sides};
use crate::skill::SkillId;
use crate::store::{Files, Store};
use crate::util::environment::Environment;
use crate::util::error::Result;
use crate::util::notice::Notices;
use crate::util::path::RealPath;
use crate::util::progress::Progress;

/// A skill, with all that its steps need.
pub(crate) struct RecipeSkill {
    pub(crate) id: SkillId,
    /// What the lock is to say of it.
    pub(crate) entry: Applied,
    pub(crate) steps: Vec<Step>,
    pub(crate) files: Files,
    /// The files that it copies from each branch, by the block's line.
    pub(crate) fetched: BTreeMap<usize, BTreeMap<TreePath, File>>,
    /// Where its commands find its own files.
    pub(crate) folder: PathBuf,
}

/// Why a skill's steps are gone through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ApplyMode {
    Apply,
    /// On other code. Nothing reaches outside, and tests wait until all skills are on.
    Replay,
    /// To learn which edits are its own, where another checkout made them.
    Recognize,
}

/// What becomes of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum StepState {
    Apply,
    /// It is there already.
    Skip,
    /// It depends on what a command does, so the plan cannot show it.
    Later,
    /// It is left to a person or an agent.
    NotDone,
}

/// One block of one skill.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct RecipeStep {
    pub(crate) skill: SkillId,
    /// In its `SKILL.md`.
    pub(crate) line: usize,
    pub(crate) state: StepState,
    pub(crate) what: String,
}

/// A command as it is written, with no value filled in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub(crate) struct RecipeCommand {
    /// Unset for upstream's own.
    pub(crate) skill: Option<SkillId>,
    pub(crate) purpose: Purpose,
    pub(crate) command: String,
    /// All that consent to it is tied to.
    #[serde(skip)]
    pub(crate) subject: String,
}

/// How one test fared.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct RecipeTest {
    /// Unset for upstream's own.
    pub(crate) skill: Option<SkillId>,
    pub(crate) command: String,
    /// With the end of its output, if it failed.
    pub(crate) failure: Option<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Transcript {
    pub(crate) steps: Vec<RecipeStep>,
    /// Those that were run, or in a rehearsal would be.
    pub(crate) commands: Vec<RecipeCommand>,
    pub(crate) tests: Vec<RecipeTest>,
    pub(crate) notices: Notices,
    pub(crate) secrets: Secrets,
    /// The values that were asked for in vain.
    pub(crate) lacking: BTreeMap<ValueKey, String>,
    /// The names of the values that are no secret.
    pub(crate) public: BTreeSet<ValueKey>,
}

/// What it takes to run commands and write files.
pub(crate) struct Live<'a> {
    pub(crate) environment: &'a Environment,
    pub(crate) surveyor: &'a Snapshotter<'a>,
    pub(crate) timeout: Duration,
    pub(crate) cancellation: &'a Cancellation,
    pub(crate) progress: &'a dyn Progress,
    /// A command that the rehearsal did not list has no consent.
    pub(crate) approved: Option<&'a [RecipeCommand]>,
}

pub(crate) struct Interpreter<'a> {
    pub(super) store: &'a Store,
    pub(crate) tree: Worktree,
    pub(crate) records: Records,
    pub(crate) project: Project,
    pub(super) inputs: &'a Inputs,
    /// Unset in a rehearsal.
    pub(crate) live: Option<Live<'a>>,
    /// Where a real run in the project itself notes what it changes.
    pub(crate) journal: Option<Rc<Journal>>,
    /// Whether a skill's edits that people have changed are left behind or replaced, in place of stopping.
    pub(crate) force: bool,
    pub(crate) transcript: Transcript,
    /// Every path that a step may write, which a snapshot must cover even if git ignores it.
    pub(crate) named: BTreeSet<TreePath>,
    /// In a rehearsal, a command that may change files has been passed over.
    pub(super) is_uncertain: bool,
    /// What commands have given as values. A person may need to see one, but not in a failure's output.
    pub(super) printed: Secrets,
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
        })
    }

    /// Takes over what `scratch` has recognized of a skill, unless none of that is in the project.
    pub(crate) fn adopt(
        &mut self,
        id: &SkillId,
        scratch: &Interpreter<'_>,
        failure: Option<String>,
    ) -> Result<()> {
        let Some(mut record) = scratch.records.skills.get(id).cloned() else { return Ok(()) };
        let mut is_there = record.files.is_empty() && failure.is_none();
        for (path, touch) in &record.files {
            let now = self.tree.read(path)?;
            for edit in &touch.edits {
                is_there |= now.is_some()
                    && matches!(
                        edit.change.undo(self.store, now.as_ref(), &[])?,
                        Undone::To { .. }
                    );
            }
        }
        record.broken = failure;
        self.records.replace(id, is_there.then_some(record));
        Ok(())
    }

    /// Puts the records and the lock among the files, and in a real run writes all.
    pub(crate) fn settle(&mut self) -> Result<()> {
        self.write_lock()?;
        self.records.save(&mut self.tree)?;
        self.flush()?;
        if self.live.is_some() {
            self.project = Project::load(&self.tree.root, Sides::Refuse)?;
        }
        Ok(())
    }

    pub(super) fn write_lock(&mut self) -> Result<()> {
        let (Project { lock, file, .. }, path) = (&self.project, TreePath::parse(LOCK)?);
        self.records.made_lock |= lock.original.node.is_none();
        let is_needless =
            lock.is_empty() && (self.records.made_lock || file.original.node.is_none());
        let Some(text) = lock.edited_text() else { return Ok(()) };
        let old = self.tree.read(&path)?;
        self.tree.write(&path, (!is_needless).then(|| File::plain(text).over(old.as_ref())))
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        if self.live.is_none() {
            return Ok(());
        }
        if let Some(journal) = &self.journal {
            journal.before_writing(&self.tree)?;
        }
        self.tree.flush()
    }
}
