//! Carries the local changes of a project's pins over to new versions. These overlays are recorded
//! in the lock, and need no catalog.

use super::edit::Pinnable;
use super::obtain::obtain_pins;
use crate::catalog::Catalog;
use crate::curate::overlay::merge::merge_trees;
use crate::curate::overlay::report_carried;
use crate::home::adoptions::Adoptions;
use crate::home::lookup::find_revision;
use crate::home::{Home, HomeState};
use crate::object::TreeId;
use crate::project::{PinOrigin, Project};
use crate::skill::SkillId;
use crate::source::trace::without_rewrites;
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::error::Result;
use crate::util::merge3::Merge3;
use crate::util::notice::{Need, Notices};

/// The result of moving a pin to a new upstream version. If the pin stays, a notice says why.
pub(crate) enum Carried {
    /// The pin can move to this, which includes its local changes.
    To(Box<Pinnable>),
    /// The local changes (ours) conflict with upstream's (theirs).
    Conflict(Merge3<TreeId>),
    /// The local changes cannot be determined, since the pin or its base is unknown or missing.
    Unknown,
}

/// Merges the pin's local changes, if it has any, onto `upstream`. `traced` is the base that has
/// been found for a pin of an adopted tree.
pub(crate) fn carry_pin(
    home: &Home,
    current: &HomeState<'_>,
    project: &Project,
    upstream: &Pinnable,
    traced: Option<TreeId>,
    notices: &mut Notices,
) -> Result<Carried> {
    let id = &upstream.id;
    let Some(pin) = project.lock.pins.get(id) else {
        return Ok(Carried::To(upstream.clone().into()));
    };
    let base = pin.without_overlay();
    let adoptions = Adoptions::new(&home.store, current.head);
    if traced.is_none()
        && base.tree != upstream.tree
        && base.origin == PinOrigin::Vendored
        && adoptions.of(id, base.tree).is_some()
    {
        let message = format!(
            "`{id}` keeps its pin, since it was adopted and may hold edits of yours; bring it up \
             to date in the catalog, and then move the pin with `skillstow lock --upgrade {id}`"
        );
        let need = Need::run(Code::BaseUnknown, message, &["update", id.as_str()]);
        notices.needs.push(need);
        return Ok(Carried::Unknown);
    }
    if pin.base.is_none() && traced.is_none() {
        return Ok(Carried::To(upstream.clone().into()));
    }
    if let Some(need) = obtain_pins(home, current, project, vec![(id, pin), (id, &base)])?.pop() {
        notices.could_not_check(format!(
            "the local changes to `{id}` cannot be carried: {}",
            need.message
        ));
        return Ok(Carried::Unknown);
    }
    let mut edited = pin.tree;
    if let Some(traced) = traced
        && let Some(adopted) = adoptions.of(id, base.tree)
    {
        edited = without_rewrites(&home.store, adopted.tool.as_deref(), traced, edited)?;
    }
    let sides = Merge3::new(traced.unwrap_or(base.tree), edited, upstream.tree);
    let merged = merge_trees(&home.store, sides, None)?;
    let Some(tree) = merged.clean() else {
        let message = format!(
            "`{id}` stays as it is, since its local changes conflict with upstream's: {}",
            merged.describe()
        );
        let need = Need::run(
            Code::Conflict,
            message,
            &["resolve", id.as_str(), "--project"],
        );
        notices.needs.push(need);
        return Ok(Carried::Conflict(sides));
    };
    if sides.base != edited {
        report_carried(&home.store, id, Diff::new(upstream.tree, tree), notices)?;
    }
    let moved = Pinnable::with_overlay(upstream.clone(), tree);
    Ok(Carried::To(moved.into()))
}

/// Returns whether the pin of `id` has local changes that the catalog's accepted tree lacks, or may
/// lack. Without a base to tell them by, that is a vendored tree which the catalog has never had.
pub(crate) fn has_own_changes(
    home: &Home,
    current: &HomeState<'_>,
    project: &Project,
    id: &SkillId,
) -> Result<bool> {
    let accepted = current.catalog.skill(id)?.and_then(|skill| skill.accepted);
    let (Some(pin), Some(accepted)) = (project.lock.pins.get(id), accepted) else {
        return Ok(false);
    };
    let may_be_edited = pin.base.is_some() || pin.origin == PinOrigin::Vendored;
    if !may_be_edited || pin.tree == accepted {
        return Ok(false);
    }
    // What was pinned from this catalog's history has only been superseded there.
    if let Some(snapshot) = pin.snapshot
        && find_revision(home, &snapshot.to_string()).is_ok()
    {
        return Ok(false);
    }
    if pin.base.is_none() {
        return Ok(!has_had(home, current, id, pin.tree)?);
    }
    let base = pin.without_overlay();
    if !obtain_pins(home, current, project, vec![(id, pin), (id, &base)])?.is_empty() {
        return Ok(true);
    }
    let sides = Merge3::new(base.tree, pin.tree, accepted);
    let merged = merge_trees(&home.store, sides, None)?;
    Ok(merged.clean() != Some(accepted))
}

/// Returns whether any revision has `tree` as a version of `id`. One that cannot be read proves
/// nothing.
fn has_had(home: &Home, current: &HomeState<'_>, id: &SkillId, tree: TreeId) -> Result<bool> {
    for found in home.store.ancestry(current.head) {
        let (revision, _) = found?;
        let skill = Catalog::at(&home.store, Some(revision)).and_then(|then| then.skill(id));
        if let Ok(Some(skill)) = skill
            && [skill.accepted, skill.pending, skill.base, skill.upstream].contains(&Some(tree))
        {
            return Ok(true);
        }
    }
    Ok(false)
}
