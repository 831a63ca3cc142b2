//! Taking a snapshot of the project, and going back to one.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::plan::{DryRun, Job, RecipePlan, Run};
use super::recovery::{Recover, UnclearChanges};
use super::transaction::with_own_files;
use super::{RecipeContext, RecipeOptions, migration_log, recipe_context, recovery};
use crate::deploy::{Commit, Intent, OnConflict, SkipReason, revert};
use crate::folder::STATE_FOLDER;
use crate::folder::compare::{FileChange, FileChangeKind};
use crate::home::Home;
use crate::object::TreeId;
use crate::recipe::session::RecipeSkill;
use crate::recipe::snapshot::{Difference, Scope, Snapshotter, WorktreeSnapshot};
use crate::recipe::upstream::Description;
use crate::recipe::worktree::Worktree;
use crate::store::OperationId;
use crate::util::error::{Error, Result};
use crate::util::notice::Warning;
use crate::util::progress::Task;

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

/// Puts the project's files and its declared data into the store. A plain `gc` keeps them.
pub(crate) fn snapshot_project(home: &Home) -> Result<ProjectSnapshot> {
    let context = recipe_context(home, RecipeOptions::default())?;
    let (store, root) = (&home.store, &context.root);
    let _lock = context.lock_project()?;
    let data = Description::of(&Worktree::open(root)?)?.data()?;
    let survey = Snapshotter::new(store, root)?.survey(&with_own_files(data)?)?;
    let ((tree, was_stored), mut notes) = (survey.store(store, root)?, context.notes()?);
    if !home.options.dry_run && (!was_stored || notes.snapshot != Some(tree)) {
        notes.add_snapshot(tree);
        context.with_home(|_| notes.save(store.layout()))?;
    }
    Ok(ProjectSnapshot { tree, files: survey.len(), is_new: !was_stored })
}

/// Plans going back to a snapshot of the project: the one whose id is `typed`, or else the latest that was asked for.
pub(crate) fn plan_project_restore<'a>(
    home: &'a Home,
    typed: Option<&str>,
) -> Result<RecipePlan<'a>> {
    let context = recipe_context(home, RecipeOptions::default())?;
    let snapshot = find_snapshot(&context, typed)?;
    context.plan(Restore { snapshot: Some(snapshot), aborts: false })
}

/// Plans taking back a recipe command that was interrupted, or else an upgrade that waits.
pub(crate) fn plan_upgrade_abort(home: &Home, options: RecipeOptions) -> Result<RecipePlan<'_>> {
    let unclear = if options.force {
        UnclearChanges::Revert
    } else if options.keep_changes {
        UnclearChanges::Keep
    } else {
        UnclearChanges::Ask
    };
    let context = recipe_context(home, options)?;
    let notes = context.notes()?;
    if notes.running.is_some() {
        return context.plan(Recover { unclear });
    }
    context.plan(Restore { snapshot: notes.paused.map(|paused| paused.snapshot), aborts: true })
}

/// Takes back a recipe command that has died in the project, and fails if that needs a decision.
/// It does nothing in a dry run.
pub(crate) fn recover_project(home: &Home) -> Result<Option<Warning>> {
    let context = recipe_context(home, RecipeOptions::default())?;
    if home.options.dry_run || context.notes()?.running.is_none() {
        return Ok(None);
    }
    context.lock_project().and_then(|_lock| recovery::recover(&context))
}

/// Finds the snapshot whose id starts with `typed`, or else the latest that was asked for.
fn find_snapshot(context: &RecipeContext<'_>, typed: Option<&str>) -> Result<TreeId> {
    let notes = context.notes()?;
    let is_stored = |id: &TreeId| context.home.store.lists_tree(*id);
    let saved: Vec<_> = notes.saved_snapshots().into_iter().filter(is_stored).collect();
    let mut found: Vec<TreeId> = match typed {
        None => notes.snapshot.into_iter().collect(),
        Some(typed) => match typed.parse() {
            Ok(whole_id) => vec![whole_id],
            Err(_) => {
                saved.iter().copied().filter(|id| id.to_string().starts_with(typed)).collect()
            }
        },
    };
    found.retain(|id| typed != Some("") && is_stored(id));
    let ids: Vec<_> = saved.iter().map(|id| format!("{id:.12}")).collect();
    let hint = if ids.is_empty() {
        "`skillstow recipe snapshot` takes one".to_owned()
    } else {
        format!("name one of {}", ids.join(", "))
    };
    match found[..] {
        [id] => Ok(id),
        [] => Err(Error::not_found("this home has no such snapshot of the project", hint)),
        _ => Err(Error::invalid("the ids of several snapshots begin with that", hint)),
    }
}

/// Returns the plan for taking `differences` back to `snapshot`.
pub(crate) fn reverting(snapshot: TreeId, differences: Vec<Difference>) -> DryRun {
    let digest = blake3::hash(serde_json::json!([snapshot, differences]).to_string().as_bytes());
    let mut rehearsal = DryRun { digest: Some(digest), ..DryRun::default() };
    for (path, sides) in differences {
        let change = match sides {
            [None, _] => FileChangeKind::Deleted,
            [_, None] => FileChangeKind::Added,
            _ => FileChangeKind::Changed,
        };
        if !path.as_ref().starts_with(STATE_FOLDER) {
            rehearsal.files.push(FileChange { path: path.clone(), change, patch: None });
        }
        rehearsal.named.insert(path);
    }
    rehearsal
}

impl Job for Restore {
    fn message(&self) -> String {
        if self.aborts { "Abort the upgrade" } else { "Restore the project" }.into()
    }

    fn skills(&self) -> Vec<&RecipeSkill> {
        Vec::new()
    }

    fn rehearse(&self, context: &RecipeContext<'_>) -> Result<DryRun> {
        let (store, Some(snapshot)) = (&context.home.store, self.snapshot) else {
            return Ok(DryRun::default());
        };
        let before = WorktreeSnapshot::load(store, snapshot)?;
        let differences = Snapshotter::new(store, &context.root)?.compare(&before)?.restorable;
        if differences.is_empty() && !self.aborts {
            return Ok(DryRun::default());
        }
        Ok(reverting(snapshot, differences))
    }

    fn perform(&self, run: &mut Run<'_>) -> Result<()> {
        let Some(snapshot) = self.snapshot else { return Ok(()) };
        (run.outcome.operation, run.outcome.applied) =
            (run.context.restore(snapshot, &Scope::Everything, &run.message)?, true);
        run.notes.paused.take_if(|_| self.aborts);
        run.notes.save(run.context.home.store.layout())
    }
}

impl RecipeContext<'_> {
    /// Through the deployer, so that `undo` can bring back whatever this displaces.
    pub(crate) fn restore(
        &self,
        snapshot: TreeId,
        scope: &Scope,
        message: &str,
    ) -> Result<Option<OperationId>> {
        /// Where a folder has become a file, that must go before the folder's files can come back.
        const ROUNDS: usize = 2;
        let (store, _task) =
            (&self.home.store, Task::begin(self.home.progress(), "Restoring the project", None));
        let (before, surveyor) =
            (WorktreeSnapshot::load(store, snapshot)?, Snapshotter::new(store, &self.root)?);
        let (mut operation, mut failure) = (None, None);
        for _ in 0..ROUNDS {
            let plans = [revert(
                &self.home.store,
                &Intent::of_files(&self.root, surveyor.changes_since(&before, scope)?),
                OnConflict::Displace,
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
                deployer.apply(commit, &plans, &deployer.lock_dirs(&plans))
            })?;
            operation = operation.or(done);
            failure = skipped
                .into_iter()
                .chain(plans.into_iter().flat_map(|plan| plan.skipped))
                .find_map(|skipped| match skipped.reason {
                    SkipReason::Leftover(_) => None,
                    SkipReason::Failed(error) => Some(error),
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
        surveyor.restore_layout(&before, scope)?;
        migration_log::note_restored(self)?;
        self.tidy(&self.root).map(|()| operation)
    }
}
