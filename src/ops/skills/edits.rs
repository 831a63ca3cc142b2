//! The commands that are one edit of the catalog, with a deployment if that is asked for.

use crate::catalog::Policy;
use crate::catalog::exclusion::{DUPLICATE, LICENSE, VERDICT};
use crate::catalog::layout::POLICY;
use crate::curate::Session;
use crate::curate::history::{Restore, Revert};
use crate::curate::triage::{Accept, Reject, Remove, Selection};
use crate::curate::verdict::Verdict;
use crate::deploy::Intent;
use crate::home::Home;
use crate::home::lookup::{find_revision, find_tree};
use crate::home::overlap_check::name_targets;
use crate::object::{Node, TreeId, TreePath};
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Deployment, Request, RevertRequest, SyncOptions};
use crate::skill::{Rule, SkillId};
use crate::store::{OperationId, OperationLog};
use crate::util::diff::Diff;
use crate::util::encoding::Text;
use crate::util::error::{Error, Result};

/// How skills are accepted.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AcceptOptions {
    /// Take back each skill's last rejection.
    pub reconsider: bool,
    /// For an adopted skill whose base cannot be found: keep how it differs from its source as edits.
    pub keep_edits: bool,
    /// Keep the skills in the library, and take them off every target.
    pub library_only: bool,
    /// Route them to these too: agent ids, or paths if they have a `/`.
    pub targets: Vec<String>,
    /// If set, the targets are brought in line in the same operation.
    pub sync: Option<SyncOptions>,
}

/// How skills are rejected.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RejectOptions {
    /// Why, for whoever meets this content again.
    pub reason: Option<String>,
    /// If set, the targets are brought in line in the same operation.
    pub sync: Option<SyncOptions>,
}

/// What skills are taken out of.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RemoveOptions {
    /// Only these targets: agent ids, or paths if they have a `/`. The catalog, if empty.
    pub from: Vec<String>,
    /// If set, the targets are brought in line in the same operation.
    pub sync: Option<SyncOptions>,
}

/// How much of a revision comes back.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RestoreOptions {
    /// Only these skills, and no other curation. Everything, if empty.
    pub skills: Vec<SkillId>,
    /// If set, the targets are brought in line in the same operation.
    pub sync: Option<SyncOptions>,
}

/// What is reverted.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct UndoOptions {
    /// By default the last.
    pub operation: Option<OperationId>,
    /// Revert copies that have changed since, keeping them for another `undo`.
    pub force: bool,
}

/// Plans accepting what waits.
pub(crate) fn plan_accept(
    home: &Home,
    skills: Selection,
    options: AcceptOptions,
) -> Result<Plan<'_>> {
    let AcceptOptions { reconsider, keep_edits, library_only, targets, sync } = options;
    let targets = name_targets(home, &home.current()?, None, &targets)?;
    make_plan(
        home,
        Request::of(Accept { skills, reconsider, keep_edits, library_only, targets }, sync),
    )
}

/// Plans noting that what waits, or else what is accepted, needs a closer look.
pub(crate) fn plan_investigate(
    home: &Home,
    skills: Selection,
    note: Option<String>,
) -> Result<Plan<'_>> {
    make_plan(
        home,
        Request::of(Verdict::Investigate { skills, note: note.unwrap_or_default() }, None),
    )
}

/// Plans keeping skills at their accepted versions, or no longer.
pub(crate) fn plan_hold(home: &Home, skills: Selection, is_held: bool) -> Result<Plan<'_>> {
    make_plan(home, Request::of(Verdict::Hold { skills, is_held }, None))
}

/// Plans keeping a skill's content from every target, as a duplicate of another's.
pub(crate) fn plan_exclude(
    home: &Home,
    skill: SkillId,
    of: SkillId,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    make_plan(home, Request::of(Verdict::Duplicate { skill, of }, sync))
}

/// Plans letting one tree pass `rules`. A skill stands for what waits, or else what is accepted.
pub(crate) fn plan_waive<'a>(
    home: &'a Home,
    tree: &str,
    rules: &[String],
    reason: Option<String>,
    sync: Option<SyncOptions>,
) -> Result<Plan<'a>> {
    let (tree, rules) = waiver_edit(home, tree, rules)?;
    make_plan(home, Request::of(Verdict::Waive { tree, rules, reason }, sync))
}

/// Plans taking a waiver back.
pub(crate) fn plan_unwaive<'a>(
    home: &'a Home,
    tree: &str,
    rules: &[String],
    sync: Option<SyncOptions>,
) -> Result<Plan<'a>> {
    let (tree, rules) = waiver_edit(home, tree, rules)?;
    make_plan(home, Request::of(Verdict::Unwaive { tree, rules }, sync))
}

fn waiver_edit(home: &Home, typed: &str, rules: &[String]) -> Result<(TreeId, Vec<&'static str>)> {
    let skill =
        typed.parse().ok().map(|id| home.current()?.catalog.skill(&id)).transpose()?.flatten();
    let tree = skill.and_then(|skill| skill.pending).map_or_else(|| find_tree(home, typed), Ok)?;
    let known = |rule: &String| {
        let exclusion = [LICENSE, DUPLICATE, VERDICT].into_iter().find(|word| word == rule);
        exclusion.map_or_else(|| Ok(Rule::find(rule)?.id.as_str()), Ok)
    };
    Ok((tree, rules.iter().map(known).collect::<Result<_>>()?))
}

/// Every key of the catalog's policy, with its value.
pub(crate) fn current_policy(home: &Home) -> Result<Vec<(String, serde_json::Value)>> {
    Ok(home.current()?.catalog.policy()?.entries())
}

/// Plans setting a key of the policy, or without values going back to its default.
pub(crate) fn plan_policy(
    home: &Home,
    key: String,
    values: Vec<String>,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    let edit = move |session: &mut Session<'_>| {
        let (catalog, path) = (&session.draft.base, TreePath::parse(POLICY)?);
        let old = catalog
            .node(&path)?
            .and_then(Node::as_file)
            .map(|(blob, _)| catalog.store.blob(blob))
            .transpose()?;
        let mut document = Text::decode(&old.unwrap_or_default())
            .text
            .parse()
            .map_err(|error| Error::damaged_by("the policy", error))?;
        Policy::set(&mut document, &key, &values)?;
        let file = (!document.is_empty())
            .then(|| catalog.store.draft_file(document.to_string().as_bytes()));
        session.draft.set(path, file);
        Ok(if values.is_empty() {
            format!("Unset {key}")
        } else {
            format!("Set {key} to {}", values.join(", "))
        })
    };
    make_plan(home, Request::of(edit, sync))
}

/// Plans rejecting what waits, or else what is accepted, under every name.
pub(crate) fn plan_reject(
    home: &Home,
    skills: Selection,
    options: RejectOptions,
) -> Result<Plan<'_>> {
    let RejectOptions { reason, sync } = options;
    make_plan(home, Request::of(Reject { skills, reason }, sync))
}

/// Plans taking skills out of the catalog, or only off some targets.
pub(crate) fn plan_remove(
    home: &Home,
    skills: Selection,
    options: RemoveOptions,
) -> Result<Plan<'_>> {
    let RemoveOptions { from, sync } = options;
    make_plan(home, Request::of(Remove { skills, from }, sync))
}

/// Plans a new snapshot with the skills and curation of `revision`: a snapshot's id, a unique
/// prefix of it, or `HEAD~N`.
pub(crate) fn plan_restore<'a>(
    home: &'a Home,
    revision: &str,
    options: RestoreOptions,
) -> Result<Plan<'a>> {
    let RestoreOptions { skills, sync } = options;
    let skills = Selection::all_unless_named(skills);
    make_plan(home, Request::of(Restore { revision: find_revision(home, revision)?, skills }, sync))
}

/// Plans dropping the receipts at `targets`, or at all, which leaves the copies as plain files.
pub(crate) fn plan_eject(home: &Home, targets: Vec<String>) -> Result<Plan<'_>> {
    make_plan(home, Request { deployment: Deployment::Eject(targets), ..Request::default() })
}

/// Plans reverting an operation in the catalog and the targets.
pub(crate) fn plan_undo(home: &Home, options: UndoOptions) -> Result<Plan<'_>> {
    let UndoOptions { operation, force } = options;
    let log = OperationLog::new(home.store.layout());
    let id = match operation {
        Some(id) => id,
        None => log.ids()?.pop().ok_or_else(|| {
            Error::not_found("there is nothing to undo", "no command has changed this home yet")
        })?,
    };
    let operation = log.get::<Intent>(id)?;
    let edit = Revert {
        before: operation.head_before,
        after: operation.head_after,
        settings: operation.settings.and_then(|sides| {
            let (before, after) = serde_json::from_value(sides.into()).ok()?;
            Some(Diff::new(before, after))
        }),
        message: format!("Undo operation {id}"),
    };
    let deployment = Deployment::Revert(RevertRequest {
        intents: operation.targets,
        force,
        operation: id,
        message: operation.message,
    });
    make_plan(home, Request { deployment, ..Request::of(edit, None) })
}
