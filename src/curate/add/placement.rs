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
        let as_id = if incoming.ties.brought.is_none() {
            self.as_id.as_ref()
        } else {
            None
        };
        let mut id = &found.id;
        if let Some(chosen) = as_id.or(choice.id.as_ref()) {
            id = chosen;
        } else if let IdBasis::Transliteration {
            ascii_part: Some(stored),
        } = &found.id_basis
            && existing_or_new(&session.draft, stored)?.follows(source, &found.path)
        {
            id = stored;
        }
        let mut skill = existing_or_new(&session.draft, id)?;
        let mut replaces = false;

        if !has_room_for(&skill, *tree) {
            let is_its_origin = skill.follows(source, &found.path);
            if is_its_origin && let Some(tag) = self.moved_tag(&skill, source) {
                let message = format!(
                    "the tag `{tag}` has moved since `{id}` was taken from it; `skillstow update {id}` tells more"
                );
                if self.on_conflict.is_none() {
                    session.notices.stop(Need::manual(Code::TagMoved, message));
                    return Ok(None);
                }
                session.notices.warn(Code::TagMoved, message);
            }
            let is_namesake = found.rank != DiscoveryRank::Primary;
            let on_conflict = if is_its_origin && self.updates {
                OnConflict::Replace
            } else if !is_its_origin && is_namesake && self.numbers_namesakes {
                OnConflict::Rename
            } else if let Some(chosen) = self.on_conflict {
                chosen
            } else if choice.skip && as_id.is_none() {
                OnConflict::Skip
            } else {
                let need = if is_its_origin && self.moves.is_some() {
                    id_is_taken(id)
                } else if is_its_origin {
                    changed_in_source(id)
                } else if let Some(other) = skill.latest_origins().get(source) {
                    is_another_skill(id, &found.path, &other.path)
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
        let keeps_stored_id = as_id.is_none() && skill.follows(source, &found.path);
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
