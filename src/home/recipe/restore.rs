//! Taking a snapshot of the project, and going back to one.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::plan::{Job, Rehearsal, Run};
use super::{Context, RecipeOptions, RecipePlan};
use crate::base::error::{Error, Result};
use crate::base::notice::Warning;
use crate::base::progress::Task;
use crate::deploy::{Commit, Intent, Obstacle, revert};
use crate::folder::STATE_FOLDER;
use crate::folder::compare::{FileChange, FileChangeKind};
use crate::home::Home;
use crate::object::TreeId;
use crate::recipe::session::Ingredient;
use crate::recipe::snapshot::{Survey, Surveyor};
use crate::recipe::upstream::Description;
use crate::recipe::worktree::Worktree;
use crate::store::OperationId;

/// A project's code and declared data, as the store has them.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct ProjectSnapshot {
    pub(crate) tree: TreeId,
    pub(crate) files: usize,
    /// False if the store had exactly this already.
    pub(crate) is_new: bool,
}

struct Restore {
    snapshot: Option<TreeId>,
    /// It ends an upgrade that waits.
    aborts: bool,
}

impl Home {
    /// Puts the project's files and its declared data into the store. `gc` keeps the latest.
    pub(crate) fn snapshot_project(&self) -> Result<ProjectSnapshot> {
        let context = self.recipe_context(RecipeOptions::default())?;
        let (store, root) = (&self.store, &context.root);
        let _lock = context.lock_project()?;
        let survey = context.survey(
            &Surveyor::new(store, root)?,
            &Description::of(&Worktree::open(root)?)?.data()?,
        )?;
        let ((tree, was_stored), mut notes) = (survey.store(store, root)?, context.notes()?);
        if !self.options.dry_run && (!was_stored || notes.snapshot != Some(tree)) {
            notes.snapshot = Some(tree);
            context.with_home(|_| notes.save(store.layout()))?;
        }
        Ok(ProjectSnapshot { tree, files: survey.len(), is_new: !was_stored })
    }

    /// Plans going back to a snapshot of the project: the one whose id is `typed`, or else the latest that was asked for.
    pub(crate) fn plan_project_restore(&self, typed: Option<&str>) -> Result<RecipePlan<'_>> {
        let context = self.recipe_context(RecipeOptions::default())?;
        let latest = context.notes()?.snapshot.filter(|id| {
            typed.is_none_or(|typed| !typed.is_empty() && id.to_string().starts_with(typed))
        });
        let snapshot =
            latest.or_else(|| typed?.parse().ok()).filter(|id| self.store.lists_tree(*id));
        snapshot.ok_or_else(|| {
            Error::not_found(
                "this home has no such snapshot of the project",
                "`skillstow recipe snapshot` takes one; an older one needs all 64 digits",
            )
        })?;
        context.plan(Restore { snapshot, aborts: false })
    }

    /// Plans taking back an upgrade that waits, or any recipe command that was interrupted.
    pub(crate) fn plan_upgrade_abort(&self) -> Result<RecipePlan<'_>> {
        let context = self.recipe_context(RecipeOptions::default())?;
        let notes = context.notes()?;
        let snapshot = notes
            .paused
            .map(|paused| paused.snapshot)
            .or(notes.running.map(|running| running.snapshot));
        context.plan(Restore { snapshot, aborts: true })
    }

    /// Restores the project if a recipe command has died in it. It does nothing in a dry run.
    pub(crate) fn recover_project(&self) -> Result<Option<Warning>> {
        let context = self.recipe_context(RecipeOptions::default())?;
        if self.options.dry_run || context.notes()?.running.is_none() {
            return Ok(None);
        }
        context.lock_project().and_then(|_lock| context.recover())
    }
}

impl Job for Restore {
    fn message(&self) -> String {
        if self.aborts { "Abort the upgrade" } else { "Restore the project" }.into()
    }

    fn skills(&self) -> Vec<&Ingredient> {
        Vec::new()
    }

    fn rehearse(&self, context: &Context<'_>) -> Result<Rehearsal> {
        let (store, Some(snapshot)) = (&context.home.store, self.snapshot) else {
            return Ok(Rehearsal::default());
        };
        let before = Survey::load(store, snapshot)?;
        let differences =
            before.differences(&Surveyor::new(store, &context.root)?.survey_after(&before)?);
        let digest = (self.aborts || !differences.is_empty()).then(|| {
            blake3::hash(serde_json::json!([snapshot, differences]).to_string().as_bytes())
        });
        let shown =
            differences.into_iter().filter(|(path, _)| !path.as_ref().starts_with(STATE_FOLDER));
        let files = shown.map(|(path, sides)| {
            let change = match sides {
                [None, _] => FileChangeKind::Deleted,
                [_, None] => FileChangeKind::Added,
                _ => FileChangeKind::Changed,
            };
            FileChange { path, change, patch: None }
        });
        Ok(Rehearsal { files: files.collect(), digest, ..Rehearsal::default() })
    }

    fn perform(&self, run: &mut Run<'_>) -> Result<()> {
        let Some(snapshot) = self.snapshot else { return Ok(()) };
        (run.outcome.operation, run.outcome.applied) =
            (run.context.restore(snapshot, &run.message)?, true);
        run.notes.paused.take_if(|_| self.aborts);
        run.notes.save(run.context.home.store.layout())
    }
}

impl Context<'_> {
    /// Through the deployer, so that `undo` can bring back whatever this displaces.
    pub(super) fn restore(&self, snapshot: TreeId, message: &str) -> Result<Option<OperationId>> {
        /// Where a folder has become a file, that must go before the folder's files can come back.
        const ROUNDS: usize = 2;
        let (store, _task) =
            (&self.home.store, Task::begin(self.home.progress(), "Restoring the project", None));
        let (before, surveyor) =
            (Survey::load(store, snapshot)?, Surveyor::new(store, &self.root)?);
        let (mut operation, mut failure) = (None, None);
        for _ in 0..ROUNDS {
            let plans = [revert(
                &Intent::of_files(&self.root, surveyor.changes_since(&before)?),
                true,
                &self.current.catalog.trust,
            )?];
            let (done, skipped) = self.with_home(|deployer| {
                let head = store.load_head()?;
                let commit = Commit {
                    message: message.into(),
                    time: Timestamp::now(),
                    head_before: head,
                    head_after: head,
                    trees: Vec::new(),
                    settings: None,
                };
                deployer.apply(commit, &plans, &deployer.lock_sites(&plans))
            })?;
            operation = operation.or(done);
            failure = skipped
                .into_iter()
                .chain(plans.into_iter().flat_map(|plan| plan.skipped))
                .find_map(|skipped| match skipped.obstacle {
                    Obstacle::Leftover(_) => None,
                    Obstacle::Failed(error) => Some(error),
                    _ => Some(Error::invalid(
                        format!("`{}` keeps changing", skipped.path),
                        "stop whatever writes to it",
                    )),
                });
            if failure.is_none() {
                break;
            }
        }
        failure.map_or(Ok(()), Err)?;
        surveyor.restore_layout(&before)?;
        self.tidy(&self.root).map(|()| operation)
    }
}
