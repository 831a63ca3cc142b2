//! The edit of `add`: takes skills into the catalog, and routes them to targets.

use std::collections::BTreeSet;

use super::accept::accept_unless_held_back;
use super::source::Patterns;
use super::{Edit, Session};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{
    Choice, Decision, Draft, NamedTarget, Origin, Refusal, Skill, SourceName, SourceRecord,
};
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::source::{DiscoveryRank, Found, Location};
use crate::trust::Fingerprint;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, some_skills};

/// What to do when the catalog has an id with other content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnConflict {
    /// Keep the catalog's.
    Skip,
    /// Take the new one under a numbered id.
    Rename,
    /// Take the new one as the next version.
    Replace,
}

/// A skill that has been read into the store.
#[derive(Clone)]
pub(crate) struct IncomingSkill {
    pub(crate) found: Found,
    pub(crate) tree: TreeId,
    /// The licence of the repository around the skill.
    pub(crate) license: Option<String>,
    /// Whether its registry has flagged it as suspicious.
    pub(crate) flagged: bool,
}

/// Takes skills from one source into the catalog.
#[derive(Clone)]
pub(crate) struct Add {
    pub(crate) location: Location,
    pub(crate) commit: Option<String>,
    /// The keys to trust for a source that is another catalog.
    pub(crate) signers: BTreeSet<Fingerprint>,
    pub(crate) patterns: Patterns,
    pub(crate) skills: Vec<IncomingSkill>,
    /// The id to give a single skill in place of its own.
    pub(crate) as_id: Option<SkillId>,
    pub(crate) on_conflict: Option<OnConflict>,
    /// Treat new content from the place that a skill came from as its next version, and not as a
    /// conflict.
    pub(crate) updates: bool,
    /// Give a numbered id to a skill whose id belongs to a better-ranked one of this source.
    pub(crate) numbers_namesakes: bool,
    /// Take back the rejection of these trees.
    pub(crate) reconsider: bool,
    pub(crate) accept: bool,
    pub(crate) targets: Vec<NamedTarget>,
}

/// The catalog's skill that an incoming tree goes into.
struct Placement {
    skill: Skill,
    /// Whether the tree replaces content from another source.
    replaces: bool,
}

impl Edit for Add {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let (source, mut record) = session.source_at(&self.location)?;
        record.signers.extend(self.signers.iter().cloned());
        record.narrow(&self.patterns);
        let choices_before = record.choices.clone();

        let mut taken = Vec::new();
        for incoming in &self.skills {
            if !self.may_enter(session, incoming)? {
                continue;
            }
            let path = &incoming.found.path;
            let mut choice = record.choices.remove(path).unwrap_or_default();
            if let Some(placement) = self.place(session, &source, incoming, &mut choice)? {
                taken.push(self.take(session, &source, incoming, placement)?);
            }
            if choice != Choice::default() {
                record.choices.insert(path.clone(), choice);
            }
        }
        if !taken.is_empty() || record.choices != choices_before {
            self.remember_source(session, &source, record)?;
        }
        if !taken.is_empty() {
            session.remember_targets(&self.targets)?;
        }

        // A local path is private, so the message has the source's name in its place.
        let from = if self.location.local_path().is_some() {
            source.to_string()
        } else {
            self.location.to_string()
        };
        let message = format!("Add {} from {from}", some_skills(&taken));
        session.focus.extend(taken);
        Ok(message)
    }
}

impl Add {
    /// Returns false, and reports why, if the tree is revoked, or is rejected and not reconsidered.
    fn may_enter(&self, session: &mut Session<'_>, incoming: &IncomingSkill) -> Result<bool> {
        let tree = incoming.tree;
        match session.draft.base.refusal(tree)? {
            None => Ok(true),
            Some(Refusal::Rejected) if self.reconsider => {
                session
                    .draft
                    .edit(CatalogDir::Decisions.path(tree), Decision::reconsider)?;
                Ok(true)
            }
            Some(_) => {
                let need =
                    session
                        .draft
                        .base
                        .refused(&incoming.found.id, tree, &["--reconsider"])?;
                session.notices.needs.extend(need);
                Ok(false)
            }
        }
    }

    /// Finds the skill that `incoming` goes into, or returns `None` if it is left out. `choice` is
    /// what was decided about it before, and is updated.
    fn place(
        &self,
        session: &mut Session<'_>,
        source: &SourceName,
        incoming: &IncomingSkill,
        choice: &mut Choice,
    ) -> Result<Option<Placement>> {
        let IncomingSkill { found, tree, .. } = incoming;
        let id = self
            .as_id
            .as_ref()
            .or(choice.id.as_ref())
            .unwrap_or(&found.id);
        let mut skill = existing_or_new(&session.draft, id)?;
        let mut replaces = false;

        if !has_room_for(&skill, *tree) {
            let origins = skill.latest_origins();
            let is_its_origin = origins
                .get(source)
                .is_some_and(|origin| origin.path == found.path);
            let is_namesake = matches!(found.rank, DiscoveryRank::Duplicate(_));
            let on_conflict = if is_its_origin && self.updates {
                OnConflict::Replace
            } else if !is_its_origin && is_namesake && self.numbers_namesakes {
                OnConflict::Rename
            } else if let Some(chosen) = self.on_conflict {
                chosen
            } else if choice.skip && self.as_id.is_none() {
                OnConflict::Skip
            } else {
                let need = if is_its_origin {
                    changed_in_source(id)
                } else {
                    id_is_taken(id)
                };
                session.notices.stop(need);
                return Ok(None);
            };
            match on_conflict {
                OnConflict::Skip => {
                    let message = format!(
                        "`{id}` was skipped as chosen: the catalog keeps its own; \
                         `--on-conflict` chooses again"
                    );
                    session.notices.warn(Code::Skipped, message);
                    choice.skip = true;
                    return Ok(None);
                }
                OnConflict::Replace if skill.record.held => {
                    session.notices.needs.push(skill.held_need());
                    return Ok(None);
                }
                OnConflict::Replace => replaces = !is_its_origin,
                OnConflict::Rename => {
                    let mut number = 2;
                    while !has_room_for(&skill, *tree) {
                        skill = existing_or_new(&session.draft, &id.numbered(number))?;
                        number += 1;
                    }
                }
            }
        }

        let is_renamed = skill.id != found.id;
        if is_renamed && !found.is_nameless {
            skill.record.alias = true;
        } else if replaces {
            skill.record.alias = false;
        }
        let id_was_chosen = is_renamed || found.is_nameless;
        *choice = Choice {
            id: id_was_chosen.then(|| skill.id.clone()),
            skip: false,
        };
        Ok(Some(Placement { skill, replaces }))
    }

    /// Makes the incoming tree the skill's next version, and returns the skill's id.
    fn take(
        &self,
        session: &mut Session<'_>,
        source: &SourceName,
        incoming: &IncomingSkill,
        placement: Placement,
    ) -> Result<SkillId> {
        let tree = incoming.tree;
        let origin = Origin {
            path: incoming.found.path.clone(),
            commit: self.commit.clone(),
            tree,
            license: incoming.license.clone(),
            replaces: placement.replaces,
            flagged: incoming.flagged,
            adopted: None,
        };
        let mut upstream = placement.skill.without_overlay();
        if upstream.accepted != Some(tree) {
            upstream.pending = Some(tree);
        }
        upstream.observe(source, origin);
        // A record that cannot be read is written afresh.
        upstream.damage = None;
        let is_waiting = upstream.pending == Some(tree);

        let store = session.draft.base.store;
        let mut skill = placement
            .skill
            .with_overlay(upstream, store, &mut session.notices)?;
        if self.accept && is_waiting {
            accept_unless_held_back(session, &mut skill)?;
        }
        session.route(&mut skill, &self.targets);
        session.draft.put_skill(&skill)?;
        Ok(skill.id)
    }

    fn remember_source(
        &self,
        session: &mut Session<'_>,
        name: &SourceName,
        mut record: SourceRecord,
    ) -> Result<()> {
        session.remember_path(name, &self.location);
        let added: BTreeSet<_> = self.skills.iter().map(|skill| &skill.found.path).collect();
        session.draft.edit(
            CatalogDir::Sources.path(name),
            |stored: &mut SourceRecord| {
                // Accepting a replacement may have added choices for other paths since `record` was read.
                for (path, choice) in std::mem::take(&mut stored.choices) {
                    if !added.contains(&path) {
                        record.choices.insert(path, choice);
                    }
                }
                *stored = record;
            },
        )
    }
}

pub(super) fn existing_or_new(draft: &Draft<'_>, id: &SkillId) -> Result<Skill> {
    Ok(draft.skill(id)?.unwrap_or_else(|| Skill::new(id.clone())))
}

/// Whether `skill` has no content yet, or has this very tree.
fn has_room_for(skill: &Skill, tree: TreeId) -> bool {
    let Skill {
        accepted, pending, ..
    } = skill.without_overlay();
    let is_empty = accepted.is_none() && pending.is_none();
    is_empty || accepted == Some(tree) || pending == Some(tree)
}

fn changed_in_source(id: &SkillId) -> Need {
    let message = format!(
        "`{id}` has changed in this source since it was added; \
         review that with `skillstow update`, or choose `--on-conflict replace`"
    );
    Need::rerun(Code::Conflict, message, &["--on-conflict", "replace"])
}

fn id_is_taken(id: &SkillId) -> Need {
    let message = format!(
        "the catalog has `{id}` with other content; take this one with \
         `--skill {id} --as NEW-ID`, or choose `--on-conflict skip|rename|replace`"
    );
    Need::rerun(Code::Conflict, message, &["--on-conflict", "rename"])
}
