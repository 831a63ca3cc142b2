//! The edits that make, resolve and end overlays and forks.

use super::carry::warn_of_signature;
use super::merge::merge_trees;
use crate::catalog::Skill;
use crate::catalog::layout::CatalogDir;
use crate::curate::{Edit, Session};
use crate::object::TreeId;
use crate::render;
use crate::skill::{Adjustments, SkillId};
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::error::{Error, Result};
use crate::util::merge3::{Merge3, Side};
use crate::util::notice::{Need, some_skills};

/// A user's edit of a skill, from the version `from` to `tree`.
#[derive(Clone)]
pub(crate) struct Revision {
    pub(crate) id: SkillId,
    pub(crate) from: TreeId,
    pub(crate) tree: TreeId,
}

/// Accepts edits: as overlays, or as the next versions of skills that have no upstream.
pub(crate) struct Revise {
    pub(crate) revisions: Vec<Revision>,
    /// Who wins a conflict if a skill has changed since the version that was edited. Ours is the
    /// edit.
    pub(crate) prefer: Option<Side>,
    /// The first word of the snapshot's message.
    pub(crate) verb: &'static str,
}

impl Edit for Revise {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        for revision in &self.revisions {
            revise(session, revision, self.prefer)?;
        }
        Ok(format!("{} {}", self.verb, some_skills(&session.focus)))
    }
}

/// Merges one edit into the accepted version, or reports the need that prevents that.
fn revise(session: &mut Session<'_>, revision: &Revision, prefer: Option<Side>) -> Result<()> {
    let Revision { id, from, tree } = revision;
    let catalog = session.draft.base.clone();
    let Some(
        mut skill @ Skill {
            accepted: Some(accepted),
            ..
        },
    ) = session.draft.skill(id)?
    else {
        let message = format!(
            "the edits to `{id}` were left where they are, since the catalog has no accepted \
             version; bring it back with `skillstow restore {id}`, or add a copy of that folder"
        );
        session
            .notices
            .needs
            .push(Need::manual(Code::NotAccepted, message));
        return Ok(());
    };

    let merged = merge_trees(catalog.store, Merge3::new(*from, *tree, accepted), prefer)?;
    if prefer.is_none() && merged.clean().is_none() {
        let message = format!(
            "the edits to `{id}` were left where they are, since they conflict with what has been \
             accepted meanwhile: {}; `--prefer ours` lets the edits win there, and `--prefer \
             theirs` the catalog",
            merged.describe()
        );
        session
            .notices
            .needs
            .push(Need::rerun(Code::Conflict, message, &["--prefer", "ours"]));
        return Ok(());
    }
    if let Some(need) = catalog.refused(id, merged.tree, &[])? {
        session.notices.needs.push(need);
        return Ok(());
    }

    if merged.tree != accepted {
        skill.revise(merged.tree);
        let change = Diff::new(accepted, merged.tree);
        warn_of_signature(catalog.store, id, change, &mut session.notices)?;
        skill.carry(catalog.store, &mut session.notices)?;
        if skill.is_conflicted() {
            let message = format!(
                "a newer version of `{id}` waits, and conflicts with these edits; see `skillstow \
                 resolve {id}`"
            );
            session.notices.warn(Code::Conflict, message);
        }
        session.draft.put_skill(&skill)?;
    }
    session.focus.insert(id.clone());
    Ok(())
}

/// An edit that ends an overlay's conflict, ends the overlay, or makes a fork.
pub(crate) enum OverlayEdit {
    /// Accepts `tree` as the merge of these `sides`.
    Resolve {
        id: SkillId,
        sides: Merge3<TreeId>,
        tree: TreeId,
    },
    /// Goes back to the base.
    Drop(SkillId),
    /// Makes a new skill `id`, which starts as `from` is now.
    Fork { from: SkillId, id: SkillId },
    /// Turns an overlay into a fork. With an `id` the fork is a new skill and `from` goes back to
    /// its base. Otherwise the fork takes the place of `from`.
    Detach { from: SkillId, id: Option<SkillId> },
}

impl Edit for OverlayEdit {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let catalog = session.draft.base.clone();
        match self {
            Self::Resolve { id, sides, tree } => {
                let mut skill = catalog.known_skill(id)?;
                if skill.known_conflict().ok() != Some(*sides) {
                    session.notices.stop(Need::rerun(
                        Code::StalePlan,
                        format!("`{id}` has changed while its conflict was being resolved"),
                        &[],
                    ));
                }
                if let Some(need) = catalog.refused(id, *tree, &[])? {
                    session.notices.stop(need);
                }
                warn_of_signature(
                    catalog.store,
                    id,
                    Diff::new(sides.theirs, *tree),
                    &mut session.notices,
                )?;
                skill.pending = Some(*tree);
                skill.accept(&mut session.draft)?;
                session.draft.put_skill(&skill)?;
                Ok(format!("Resolve {id}"))
            }
            Self::Drop(id) => {
                drop_overlay(session, id)?;
                Ok(format!("Drop the overlay of {id}"))
            }
            Self::Fork { from, id } => {
                fork(session, &catalog.known_skill(from)?, id)?;
                Ok(format!("Fork {from} as {id}"))
            }
            Self::Detach { from, id } => {
                let skill = catalog.known_skill(from)?;
                skill.known_overlay()?;
                match id {
                    Some(id) => {
                        fork(session, &skill, id)?;
                        drop_overlay(session, from)?;
                    }
                    None => session.draft.put_skill(&skill.forked_in_place())?,
                }
                Ok(format!("Turn the overlay of {from} into a fork"))
            }
        }
    }
}

fn drop_overlay(session: &mut Session<'_>, id: &SkillId) -> Result<()> {
    let skill = session.draft.base.known_skill(id)?;
    skill.known_overlay()?;
    let mut plain = Skill {
        base: None,
        upstream: None,
        ..skill.without_overlay()
    };
    plain.carry(session.draft.base.store, &mut session.notices)?;
    session.draft.put_skill(&plain)
}

fn fork(session: &mut Session<'_>, original: &Skill, id: &SkillId) -> Result<()> {
    let catalog = session.draft.base.clone();
    if catalog.skill(id)?.is_some() {
        return Err(Error::invalid(
            format!("the catalog has a skill `{id}` already"),
            "choose another id for the fork",
        ));
    }
    let from = &original.id;
    let tree = original.accepted.ok_or_else(|| {
        Error::invalid(
            format!("`{from}` has no accepted version"),
            format!("run `skillstow accept {from}` first"),
        )
    })?;
    // Renaming makes the fork a different tree, so decisions about one never apply to the other.
    let renaming = Adjustments {
        alias: true,
        has_variants: original.record.has_variants,
        ..Adjustments::default()
    };
    let renamed = render::adjust_every_variant(catalog.store, tree, id, &renaming)?;
    warn_of_signature(
        catalog.store,
        id,
        Diff::new(tree, renamed),
        &mut session.notices,
    )?;
    session.draft.put_skill(&Skill {
        accepted: Some(renamed),
        ..original.forked(id.clone())
    })?;
    let mut relations = catalog.relations(from)?;
    relations.derives_from = [from.clone()].into();
    session
        .draft
        .edit(CatalogDir::Relations.path(id), |stored| *stored = relations)
}
