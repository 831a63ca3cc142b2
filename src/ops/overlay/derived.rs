//! Looking at overlays and forks, and ending them.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::layout::CatalogDir;
use crate::catalog::{Derivation, Skill};
use crate::curate::overlay::edits::OverlayEdit;
use crate::curate::overlay::merge::{Conflict, merge_trees};
use crate::curate::overlay::patch::{Binaries, patch};
use crate::curate::source::locate;
use crate::curate::triage::Selection;
use crate::home::export_guard::refuse_secrets;
use crate::home::scans::lint_report;
use crate::home::{Home, HomeState};
use crate::object::TreeId;
use crate::ops::inspect::diff::{SkillDiff, diff_trees};
use crate::ops::skills::update::{Followed, Upstream, follow_source};
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::Request;
use crate::plan::request::SyncOptions;
use crate::skill::{Finding, SkillId, secrets};
use crate::source::Location;
use crate::trust::Fingerprint;
use crate::util::diff::Diff;
use crate::util::error::{Error, Result};

/// An overlay or a fork.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct DerivedSkill {
    pub(crate) id: SkillId,
    pub(crate) derived_from: Derivation,
    /// The newer version that `update` has found for an overlay.
    pub(crate) upstream: Option<TreeId>,
    /// With that version.
    pub(crate) conflicts: Vec<Conflict>,
}

/// What each side has done since the base of an overlay or a fork.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Divergence {
    pub(crate) skill: SkillId,
    pub(crate) derived_from: Derivation,
    pub(crate) ours: SkillDiff,
    pub(crate) theirs: SkillDiff,
    /// Why upstream could not be read. `theirs` is then what the catalog last knew.
    pub(crate) problem: Option<String>,
}

/// Every overlay and fork, in order of id. No source is contacted.
pub(crate) fn derived_skills(home: &Home) -> Result<Vec<DerivedSkill>> {
    let info = |(skill, derived_from): (Skill, Derivation)| {
        let merged = skill
            .known_conflict()
            .ok()
            .map(|sides| merge_trees(&home.store, sides, None))
            .transpose()?;
        Ok(DerivedSkill {
            id: skill.id,
            derived_from,
            upstream: skill.upstream,
            conflicts: merged.map(|merged| merged.conflicts).unwrap_or_default(),
        })
    };
    derived(&home.current()?, &Selection::All)?.into_iter().map(info).collect()
}

/// Compares overlays and forks with their bases, and those with what their sources have now.
pub(crate) fn list_divergences(home: &Home, skills: &Selection) -> Result<Vec<Divergence>> {
    let current = home.current()?;
    let compare = |(skill, derived): (Skill, Derivation)| {
        let original = current
            .catalog
            .skill(&derived.skill)?
            .filter(|original| original.id != skill.id || skill.overlay().is_some());
        let known = original
            .map(|original| original.without_overlay())
            .and_then(|original| original.pending.or(original.accepted));
        let fetched = match (upstream_now(home, &current, &skill, &derived), known) {
            (Ok(Some(tree)), _) => Ok(tree),
            // The upstream of a fork of a self-written skill is that skill.
            (Ok(None), Some(tree)) if derived.source.is_none() && skill.overlay().is_none() => {
                Ok(tree)
            }
            (Ok(None), _) => Err(Error::not_found(
                "the catalog has no source for it",
                "add that again with `skillstow add`",
            )),
            (Err(error), _) => Err(error),
        };
        divergence_of(home, skill.id, derived, fetched, known)
    };
    derived(&current, skills)?.into_iter().map(compare).collect()
}

/// `known` stands in for an upstream that could not be `fetched`.
pub(crate) fn divergence_of(
    home: &Home,
    skill: SkillId,
    derived: Derivation,
    fetched: Result<TreeId>,
    known: Option<TreeId>,
) -> Result<Divergence> {
    let problem = fetched.as_ref().err().map(|error| error.with_next_step());
    let theirs = fetched.ok().or(known).unwrap_or(derived.base);
    let [ours, theirs] =
        [derived.tree, theirs].map(|tree| diff_trees(home, &skill, Some(derived.base), Some(tree)));
    Ok(Divergence { skill, derived_from: derived, ours: ours?, theirs: theirs?, problem })
}

/// Nothing, if the catalog has no source for it.
fn upstream_now(
    home: &Home,
    current: &HomeState<'_>,
    skill: &Skill,
    derived: &Derivation,
) -> Result<Option<TreeId>> {
    let of_overlay =
        skill.latest_origins().pop_first().map(|(source, origin)| (source, &origin.path));
    let Some((name, path)) = derived.source.as_ref().zip(derived.path.as_ref()).or(of_overlay)
    else {
        return Ok(None);
    };
    let Some(record) = current.catalog.source(name)? else { return Ok(None) };
    let location = locate(name, &record, &current.settings, &home.environment)?;
    let followed = Followed { id: &derived.skill, path, tree: derived.base, is_untraced: false };
    tree_upstream(home, current, &location, &record.signers, followed).map(Some)
}

pub(crate) fn tree_upstream(
    home: &Home,
    current: &HomeState<'_>,
    location: &Location,
    signers: &BTreeSet<Fingerprint>,
    followed: Followed<'_>,
) -> Result<TreeId> {
    let why = match follow_source(home, current, location, signers, &[followed])?.1.pop() {
        Some(Upstream::At { tree, .. }) => return Ok(tree),
        Some(Upstream::Gone { .. }) | None => "no longer has it",
        Some(Upstream::Blocked(_) | Upstream::Unreadable(_)) => {
            "has a version that cannot be taken"
        }
    };
    Err(Error::not_found(format!("`{location}` {why}"), "`skillstow update` tells more"))
}

/// A skill's overlay, as a patch for `git apply`, with paths from the skill's folder.
pub(crate) fn export_overlay(home: &Home, id: &SkillId) -> Result<Vec<u8>> {
    let skill = home.current()?.catalog.known_skill(id)?;
    // A result that has been withdrawn still holds someone's work.
    let trees = match &skill.record.derived_from {
        Some(derived) => Diff::new(derived.base, derived.tree),
        None => skill.known_overlay()?,
    };
    patch_to_share(home, id, trees)
}

/// Plans a new, independent skill that starts as `from` is now, and remembers its base.
pub(crate) fn plan_fork(
    home: &Home,
    from: SkillId,
    id: SkillId,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    make_plan(home, Request::of(OverlayEdit::Fork { from, id }, sync))
}

/// Plans going back to a skill's base.
pub(crate) fn plan_overlay_drop(
    home: &Home,
    id: SkillId,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    make_plan(home, Request::of(OverlayEdit::Drop(id), sync))
}

/// Plans turning an overlay into a fork: under `id`, which leaves the base under `from`, or else in place.
pub(crate) fn plan_overlay_fork(
    home: &Home,
    from: SkillId,
    id: Option<SkillId>,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    make_plan(home, Request::of(OverlayEdit::Detach { from, id }, sync))
}

fn derived(current: &HomeState<'_>, skills: &Selection) -> Result<Vec<(Skill, Derivation)>> {
    let with_derivation = |skill: Skill| match skill.record.derived_from.clone() {
        Some(derived) => Ok((skill, derived)),
        None => Err(Error::not_found(
            format!("`{}` is neither customized nor a fork", skill.id),
            "plain `skillstow diff` shows what waits, and edited copies",
        )),
    };
    if *skills != Selection::All {
        return skills.skills(&current.catalog)?.into_iter().map(with_derivation).collect();
    }
    let catalog = &current.catalog;
    // A base that has been withdrawn is named only by its skill's record.
    let ids = if catalog.may_have_refusals()? {
        catalog.skill_ids()?
    } else {
        catalog
            .entries_in(CatalogDir::Bases)?
            .into_iter()
            .filter_map(|(id, _)| id.parse().ok())
            .collect()
    };
    Ok(catalog
        .skills_among(ids)?
        .into_iter()
        .filter(|skill| skill.accepted.is_some() && skill.base.is_some())
        .flat_map(with_derivation)
        .collect())
}

/// Returns the patch between `trees`, unless it would show a secret. Masking the
/// secret would leave a patch that does not apply.
pub(crate) fn patch_to_share(home: &Home, id: &SkillId, trees: Diff<TreeId>) -> Result<Vec<u8>> {
    let patch = patch(&home.store, trees, Binaries::Included)?;
    let base = home.store.files(trees.before)?;
    let result = home.store.files(trees.after)?;
    for tree in [trees.before, trees.after] {
        let is_in_patch = |finding: &Finding| {
            secrets::RULES.contains(&finding.rule)
                && base.get(&finding.file) != result.get(&finding.file)
        };
        if lint_report(home, tree, id)?.findings.iter().any(is_in_patch) {
            refuse_secrets(
                home,
                &home.current()?.catalog,
                id,
                tree,
                "cannot be exported as a patch",
            )?;
        }
    }
    Ok(patch)
}
