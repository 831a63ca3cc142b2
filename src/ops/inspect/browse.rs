//! Reads a catalog of any size for the terminal interface: all its ids at once, and the rest a page
//! at a time.

use std::collections::BTreeSet;

use super::filter::{SkillFilter, skills_passing};
use super::served::Served;
use super::status::inspect_once;
use crate::catalog::{Catalog, Lifecycle, Skill};
use crate::curate::CatalogChanges;
use crate::deploy::State;
use crate::folder::compare::Detail;
use crate::home::{Home, ordered_ids};
use crate::object::{SnapshotId, TreeId};
use crate::plan::change::Change;
use crate::skill;
use crate::skill::{SkillId, Summary};
use crate::store::{OperationId, OperationLog};
use crate::util::error::Result;

/// A value that differs after any command that has changed the home.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ChangeToken(Option<SnapshotId>, Option<OperationId>);

/// What a list shows of a skill.
#[derive(Clone, Debug)]
pub(crate) struct SkillRow {
    pub(crate) id: SkillId,
    pub(crate) lifecycle: Lifecycle,
    pub(crate) description: String,
    /// Whether some content of it waits for a decision.
    pub(crate) waits: bool,
    /// The skill's state at each target of the profile or the nearest project that has or wants it.
    pub(crate) states: Vec<State>,
}

/// Returns the home's current token. This reads next to nothing, and takes no lock.
pub(crate) fn change_token(home: &Home) -> Result<ChangeToken> {
    Ok(ChangeToken(
        home.store.load_head()?,
        OperationLog::new(home.store.layout()).ids()?.pop(),
    ))
}

/// Returns the ids of the skills that pass `filter`, in order.
pub(crate) fn skill_ids(home: &Home, filter: &SkillFilter) -> Result<Vec<SkillId>> {
    let current = home.current()?;
    match skills_passing(home, &current, filter)? {
        Some(ids) => Ok(ids),
        None => ordered_ids::of(&current.catalog),
    }
}

/// Returns a row for each of `ids` that the catalog has, in order of id.
pub(crate) fn skill_rows(home: &Home, ids: &BTreeSet<SkillId>) -> Result<Vec<SkillRow>> {
    let current = home.current()?;
    let served = Served::of(&current, Some(ids))?;
    let status = inspect_once(home, home.caching(), Detail::Names, Some(ids))?;
    let copies = status
        .targets
        .iter()
        .flat_map(|target| &target.skills)
        .filter(|copy| copy.wanted || copy.state != State::Foreign);
    let copies: Vec<_> = copies.collect();
    current
        .catalog
        .map_skills(ids.clone(), |skill: Skill| SkillRow {
            lifecycle: served.lifecycle(&skill),
            description: skill
                .shown_tree()
                .and_then(|tree| skill::description(&home.store, tree).ok())
                .unwrap_or_default(),
            waits: skill.pending.is_some() || skill.upstream.is_some(),
            states: copies
                .iter()
                .filter(|copy| copy.id == skill.id.as_str())
                .map(|copy| copy.state)
                .collect(),
            id: skill.id,
        })
}

/// Returns what a snapshot changed in the catalog of its first parent.
pub(crate) fn changes_in(home: &Home, snapshot: SnapshotId) -> Result<Vec<Change>> {
    home.store.load_head()?;
    let parent = home.store.snapshot(snapshot)?.body.parents.first().copied();
    let changes = CatalogChanges::between(
        &Catalog::at(&home.store, parent)?,
        &Catalog::at(&home.store, Some(snapshot))?,
    )?;
    let skills = changes
        .skills
        .into_iter()
        .map(|change| Change::Skill(change.into()));
    Ok(skills
        .chain(changes.records.into_iter().map(Change::Record))
        .chain(changes.trust.into_iter().map(Change::Trust))
        .collect())
}

/// Returns the description and the body of a skill's accepted version, or else of its pending one.
pub(crate) fn skill_text(home: &Home, id: &SkillId) -> Result<(String, String)> {
    text_of(home, id, |skill| skill.accepted.or(skill.pending))
}

/// Returns the description and the body of a skill's pending version, or else of its accepted one.
pub(crate) fn waiting_text(home: &Home, id: &SkillId) -> Result<(String, String)> {
    text_of(home, id, |skill| skill.pending.or(skill.accepted))
}

fn text_of(
    home: &Home,
    id: &SkillId,
    version: fn(Skill) -> Option<TreeId>,
) -> Result<(String, String)> {
    let tree = version(home.current()?.catalog.known_skill(id)?);
    let Some(tree) = tree else {
        return Ok(Default::default());
    };
    let summary = Summary::of(&home.store, tree)?;
    let description = skill::secrets::redact(&summary.description).into_owned();
    Ok((
        description,
        skill::secrets::redact(&summary.body).into_owned(),
    ))
}
