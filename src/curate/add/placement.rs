//! Finds the id that an incoming skill gets, where the catalog may have its own id already.

use super::incoming::IncomingSkill;
use super::request::{Add, OnConflict};
use crate::catalog::{Choice, Draft, Skill, SourceName};
use crate::curate::Session;
use crate::object::{TreeId, TreePath};
use crate::skill::SkillId;
use crate::source::{DiscoveryRank, IdBasis};
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Need;

/// The catalog's skill that an incoming tree goes into.
pub(super) struct Placement {
    pub(super) skill: Skill,
    /// Whether the tree replaces content from another source.
    pub(super) replaces: bool,
}

impl Add {
    /// Finds the skill that `incoming` goes into, or returns `None` if it is left out. `choice` is
    /// what was decided about it before, and is updated.
    pub(super) fn place(
        &self,
        session: &mut Session<'_>,
        source: &SourceName,
        incoming: &IncomingSkill,
        choice: &mut Choice,
    ) -> Result<Option<Placement>> {
        let IncomingSkill { found, tree, .. } = incoming;
        let id = self
            .wanted_id(&session.draft, source, incoming, choice)?
            .clone();
        let mut skill = existing_or_new(&session.draft, &id)?;
        let mut replaces = false;

        if !has_room_for(&skill, *tree) {
            let Some(on_conflict) = self.settle(session, source, incoming, &skill, choice) else {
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
                OnConflict::Replace => replaces = !skill.follows(source, &found.path),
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
        let keeps_stored_id =
            self.given_id(incoming).is_none() && skill.follows(source, &found.path);
        if is_renamed && !keeps_stored_id && found.id_basis != IdBasis::Content {
            skill.record.alias = true;
        } else if replaces {
            skill.record.alias = false;
        }
        let id_was_chosen = is_renamed || found.id_basis != IdBasis::Name;
        *choice = Choice {
            id: id_was_chosen.then(|| skill.id.clone()),
            skip: false,
        };
        Ok(Some(Placement { skill, replaces }))
    }

    /// Returns the id that `--as` gives to `incoming`. A skill that only comes with another keeps its own.
    fn given_id(&self, incoming: &IncomingSkill) -> Option<&SkillId> {
        if incoming.ties.brought.is_some() {
            return None;
        }
        self.as_id.as_ref()
    }

    /// Returns the id that `incoming` gets unless that is taken.
    fn wanted_id<'a>(
        &'a self,
        draft: &Draft<'_>,
        source: &SourceName,
        incoming: &'a IncomingSkill,
        choice: &'a Choice,
    ) -> Result<&'a SkillId> {
        if let Some(chosen) = self.given_id(incoming).or(choice.id.as_ref()) {
            return Ok(chosen);
        }
        let found = &incoming.found;
        if let IdBasis::Transliteration {
            ascii_part: Some(stored),
        } = &found.id_basis
            && existing_or_new(draft, stored)?.follows(source, &found.path)
        {
            return Ok(stored);
        }
        Ok(&found.id)
    }

    /// Decides what to do when `holder` has the id of `incoming`, with other content. Stops the plan
    /// and returns `None` if the user must choose.
    fn settle(
        &self,
        session: &mut Session<'_>,
        source: &SourceName,
        incoming: &IncomingSkill,
        holder: &Skill,
        choice: &Choice,
    ) -> Option<OnConflict> {
        let found = &incoming.found;
        let id = &holder.id;
        let is_its_origin = holder.follows(source, &found.path);
        if is_its_origin && let Some(tag) = self.moved_tag(holder, source) {
            let message = format!(
                "the tag `{tag}` has moved since `{id}` was taken from it; `skillstow update {id}` tells more"
            );
            if self.on_conflict.is_none() {
                session.notices.stop(Need::manual(Code::TagMoved, message));
                return None;
            }
            session.notices.warn(Code::TagMoved, message);
        }

        let is_namesake = found.rank != DiscoveryRank::Primary;
        if is_its_origin && self.updates {
            return Some(OnConflict::Replace);
        }
        if !is_its_origin && is_namesake && self.numbers_namesakes {
            return Some(OnConflict::Rename);
        }
        if self.on_conflict.is_some() {
            return self.on_conflict;
        }
        if choice.skip && self.given_id(incoming).is_none() {
            return Some(OnConflict::Skip);
        }

        let need = if is_its_origin && self.moves.is_some() {
            differs_at_this_ref(id)
        } else if is_its_origin {
            changed_in_source(id)
        } else if let Some(other) = holder.latest_origins().get(source) {
            is_another_skill(id, &found.path, &other.path)
        } else {
            id_is_taken(id)
        };
        session.notices.stop(need);
        None
    }

    /// Returns the source's tag if `skill` was taken from that, at another commit.
    fn moved_tag(&self, skill: &Skill, source: &SourceName) -> Option<&String> {
        let known = skill.latest_origins().get(source).copied()?;
        if known.source_context.tag != self.tag || known.commit == self.commit {
            return None;
        }
        self.tag.as_ref()
    }
}

pub(in crate::curate) fn existing_or_new(draft: &Draft<'_>, id: &SkillId) -> Result<Skill> {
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

fn differs_at_this_ref(id: &SkillId) -> Need {
    let message = format!(
        "you have `{id}` from another version of this source; move to this one with \
         `--on-conflict replace`, or keep both with `--on-conflict rename`"
    );
    Need::rerun(Code::Conflict, message, &["--on-conflict", "replace"])
}

fn is_another_skill(id: &SkillId, path: &TreePath, holder: &TreePath) -> Need {
    let message = format!(
        "`{path}` and `{holder}` are different skills that are both called `{id}`; take this one \
         with `--skill {path} --as NEW-ID`, or choose `--on-conflict skip|rename|replace`"
    );
    Need::rerun(Code::Conflict, message, &["--on-conflict", "rename"])
}

fn id_is_taken(id: &SkillId) -> Need {
    let message = format!(
        "the catalog has `{id}` with other content; take this one with \
         `--skill {id} --as NEW-ID`, or choose `--on-conflict skip|rename|replace`"
    );
    Need::rerun(Code::Conflict, message, &["--on-conflict", "rename"])
}
