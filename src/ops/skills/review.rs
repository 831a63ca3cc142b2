//! Lists the skills that wait for a person's decision.

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::{Catalog, Skill, UpstreamNotice};
use crate::home::Home;
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::util::error::Result;

/// Why a skill waits.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum WaitingKind {
    /// Nothing has been accepted under its id.
    New,
    /// Its source has other content.
    Changed,
    /// Its source has changes that conflict with its overlay.
    Conflict,
    /// It comes from another place than before, or under another licence.
    ProvenanceChanged,
    /// Its source no longer has it.
    Gone,
    /// Its source has content that cannot be taken.
    Blocked,
    /// A registry has flagged the accepted version, or a verdict would block it.
    Flagged,
    /// It is accepted, and someone wants a closer look.
    Investigating,
}

/// One skill that waits.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Waiting {
    pub(crate) id: SkillId,
    pub(crate) kind: WaitingKind,
    /// The tree that a decision would be about.
    pub(crate) tree: TreeId,
    pub(crate) detail: Option<String>,
    /// The note, if it is being investigated.
    pub(crate) investigating: Option<String>,
}

/// Lists every skill that waits, by kind and then by id. No source is contacted.
pub(crate) fn list_waiting(home: &Home) -> Result<Vec<Waiting>> {
    let catalog = home.current()?.catalog;
    let mut waiting = Vec::new();
    for skill in catalog.skills()? {
        let Some(tree) = skill.pending.or(skill.accepted) else {
            continue;
        };
        let investigating = catalog.decision(tree)?.investigating;
        let objection = catalog.condemned(tree)?.map(|exclusion| exclusion.message);
        let (kind, detail) = match reason_to_wait(&catalog, &skill) {
            Some((kind, detail)) => (kind, objection.or(detail)),
            None if objection.is_some() => (WaitingKind::Flagged, objection),
            None if investigating.is_some() => (WaitingKind::Investigating, None),
            None => continue,
        };
        waiting.push(Waiting {
            id: skill.id,
            kind,
            tree,
            detail,
            investigating,
        });
    }
    waiting.sort_by_key(|waiting| waiting.kind);
    Ok(waiting)
}

/// Returns why `skill` waits, and any detail, going by its record alone.
fn reason_to_wait(catalog: &Catalog<'_>, skill: &Skill) -> Option<(WaitingKind, Option<String>)> {
    let record = &skill.record;
    if skill.is_conflicted() {
        return Some((
            WaitingKind::Conflict,
            Some(format!("see `skillstow resolve {}`", skill.id)),
        ));
    }
    if let Some(pending) = skill.pending {
        let from_elsewhere = record.offers.iter().find(|(source, offer)| {
            offer.tree == skill.original_of(pending)
                && record
                    .origins
                    .get(source)
                    .is_none_or(|origin| offer.has_moved_from(origin))
        });
        let flag = skill
            .is_flagged(pending)
            .then(|| "a registry finds it suspicious".into());
        return Some(match from_elsewhere {
            _ if skill.accepted.is_none() => (WaitingKind::New, flag),
            Some((source, offer)) => (
                WaitingKind::ProvenanceChanged,
                Some(format!(
                    "other content, now from `{}` in {}",
                    offer.path,
                    catalog.source_label(source)
                )),
            ),
            None => (WaitingKind::Changed, flag),
        });
    }
    record.news.iter().find_map(|(source, news)| {
        let origin = *skill.latest_origins().get(source)?;
        let source = catalog.source_label(source);
        let (kind, detail) = match news {
            UpstreamNotice::Gone => (WaitingKind::Gone, format!("{source} no longer has it")),
            UpstreamNotice::Moved => (
                WaitingKind::ProvenanceChanged,
                format!("it has moved to `{}` in {source}", origin.path),
            ),
            UpstreamNotice::Relicensed => (
                WaitingKind::ProvenanceChanged,
                format!(
                    "the licence of {source} is now {}",
                    origin.license.as_deref().unwrap_or("NONE")
                ),
            ),
            UpstreamNotice::Flagged => (
                WaitingKind::Flagged,
                format!("{source} finds it suspicious"),
            ),
            UpstreamNotice::Blocked => (
                WaitingKind::Blocked,
                format!("`update` tells what is wrong with it in {source}"),
            ),
            UpstreamNotice::Kept => return None,
        };
        Some((kind, Some(detail)))
    })
}
