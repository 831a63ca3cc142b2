//! Implements `recipe snapshot`, `recipe restore` and `recipe upgrade --abort`.

use schemars::JsonSchema;
use serde::Serialize;

use super::context::{RecipeContext, RecipeOptions, recipe_context};
use super::dry_run::{DryRun, reverting};
use super::job::{Job, Run};
use super::plan::RecipePlan;
use super::recovery;
use super::recovery::{Recover, UnclearChanges};
use super::transaction::with_own_files;
use crate::home::Home;
use crate::object::TreeId;
use crate::recipe::description::Description;
use crate::recipe::skill::RecipeSkill;
use crate::recipe::snapshot::{Scope, Snapshotter, WorktreeSnapshot};
use crate::recipe::worktree::Worktree;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::Warning;

/// A project's code and declared data, as the store has them.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct ProjectSnapshot {
    pub(crate) tree: TreeId,
    pub(crate) files: usize,
    /// False if the store had exactly this already.
    pub(crate) is_new: bool,
}

/// The job that takes the project back to a snapshot. Without a snapshot it does nothing.
struct Restore {
    snapshot: Option<TreeId>,
    /// Whether this ends an upgrade that waits.
    aborts: bool,
}

/// Puts the project's files and its declared data into the store. A plain `gc` keeps them.
pub(crate) fn snapshot_project(home: &Home) -> Result<ProjectSnapshot> {
    let context = recipe_context(home, RecipeOptions::default())?;
    let store = &home.store;
    let root = &context.root;
    let _lock = context.lock_project()?;
    let data = Description::of(&Worktree::open(root)?)?.data()?;
    let snapshot = Snapshotter::new(store, root)?.snapshot(&with_own_files(data)?)?;
    let (tree, was_stored) = snapshot.store(store, root)?;
    let mut notes = context.notes()?;
    if !home.options.dry_run && (!was_stored || notes.snapshot != Some(tree)) {
        notes.add_snapshot(tree);
        context.with_home(|_| notes.save(store.layout()))?;
    }
    Ok(ProjectSnapshot {
        tree,
        files: snapshot.len(),
        is_new: !was_stored,
    })
}

/// Plans going back to a snapshot of the project: the one whose id is `typed`, or else the latest
/// that was asked for.
pub(crate) fn plan_project_restore<'a>(
    home: &'a Home,
    typed: Option<&str>,
) -> Result<RecipePlan<'a>> {
    let context = recipe_context(home, RecipeOptions::default())?;
    let snapshot = find_snapshot(&context, typed)?;
    context.plan(Restore {
        snapshot: Some(snapshot),
        aborts: false,
    })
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
    context.plan(Restore {
        snapshot: notes.paused.map(|paused| paused.snapshot),
        aborts: true,
    })
}

/// Takes back a recipe command that has died in the project, and fails if that needs a decision.
/// It does nothing in a dry run.
pub(crate) fn recover_project(home: &Home) -> Result<Option<Warning>> {
    let context = recipe_context(home, RecipeOptions::default())?;
    if home.options.dry_run || context.notes()?.running.is_none() {
        return Ok(None);
    }
    let _lock = context.lock_project()?;
    recovery::recover(&context)
}

/// Finds the snapshot whose id starts with `typed`, or else the latest that was asked for.
fn find_snapshot(context: &RecipeContext<'_>, typed: Option<&str>) -> Result<TreeId> {
    let notes = context.notes()?;
    let is_stored = |id: &TreeId| context.home.store.lists_tree(*id);
    let saved: Vec<_> = notes
        .saved_snapshots()
        .into_iter()
        .filter(is_stored)
        .collect();
    let mut found: Vec<TreeId> = match typed {
        None => notes.snapshot.into_iter().collect(),
        Some("") => Vec::new(),
        Some(typed) => match typed.parse() {
            Ok(whole_id) => vec![whole_id],
            Err(_) => saved
                .iter()
                .copied()
                .filter(|id| id.to_string().starts_with(typed))
                .collect(),
        },
    };
    found.retain(is_stored);
    let ids: Vec<_> = saved.iter().map(|id| format!("{id:.12}")).collect();
    let hint = if ids.is_empty() {
        "`skillstow recipe snapshot` takes one".to_owned()
    } else {
        format!("name one of {}", ids.join(", "))
    };
    match found[..] {
        [id] => Ok(id),
        [] => Err(Error::not_found(
            "this home has no such snapshot of the project",
            hint,
        )),
        _ => Err(Error::invalid(
            "the ids of several snapshots begin with that",
            hint,
        )),
    }
}

impl Job for Restore {
    fn message(&self) -> String {
        if self.aborts {
            "Abort the upgrade"
        } else {
            "Restore the project"
        }
        .into()
    }

    fn skills(&self) -> Vec<&RecipeSkill> {
        Vec::new()
    }

    fn dry_run(&self, context: &RecipeContext<'_>) -> Result<DryRun> {
        let Some(snapshot) = self.snapshot else {
            return Ok(DryRun::default());
        };
        let store = &context.home.store;
        let before = WorktreeSnapshot::load(store, snapshot)?;
        let differences = Snapshotter::new(store, &context.root)?
            .compare(&before)?
            .restorable;
        if differences.is_empty() && !self.aborts {
            return Ok(DryRun::default());
        }
        Ok(reverting(snapshot, differences))
    }

    fn perform(&self, run: &mut Run<'_>) -> Result<()> {
        let Some(snapshot) = self.snapshot else {
            return Ok(());
        };
        run.outcome.operation = run
            .context
            .restore(snapshot, &Scope::Everything, &run.message)?;
        run.outcome.applied = true;
        let description = Description::of(&Worktree::open(&run.context.root)?).unwrap_or_default();
        if description.has_builds() {
            let message = "a snapshot holds no build and no dependency folder; set the project up \
                           and build it again before you start it";
            run.outcome.warnings.push(Warning::new(Code::Left, message));
        }
        if self.aborts {
            run.notes.paused = None;
        }
        run.notes.save(run.context.home.store.layout())
    }
}
