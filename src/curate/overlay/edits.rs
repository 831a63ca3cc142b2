//! The edits that make, resolve and end overlays and forks.

use super::merge::merge_trees;
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Derivation, DerivationKind, Record, Repository, Skill};
use crate::curate::{Edit, Session};
use crate::object::TreeId;
use crate::render;
use crate::skill::SkillId;
use crate::store::Store;
use crate::util::error::{Error, Result};
use crate::util::merge::Side;
use crate::util::notice::{Need, Notices, some_skills};

/// What a person has made of one version of a skill.
#[derive(Clone)]
pub(crate) struct Revision {
    pub(crate) id: SkillId,
    pub(crate) from: TreeId,
    pub(crate) tree: TreeId,
}

/// Accepts edits: as overlays, or as the next versions of skills that have no upstream.
pub(crate) struct Revise {
    pub(crate) revisions: Vec<Revision>,
    /// If a skill has changed since the version that was edited. Ours is the edit.
    pub(crate) prefer: Option<Side>,
    pub(crate) verb: &'static str,
}

impl Edit for Revise {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let catalog = session.draft.base.clone();
        for Revision { id, from, tree } in &self.revisions {
            let Some((mut skill, accepted)) = session
                .draft
                .skill(id)?
                .and_then(|skill| skill.accepted.map(|accepted| (skill, accepted)))
            else {
                let message = format!(
                    "the edits to `{id}` were left where they are, since the catalog has no accepted version; bring it back with `skillstow restore`, or add a copy of that folder"
                );
                session.notices.needs.push(Need::manual("not-accepted", message));
                continue;
            };
            let merged = merge_trees(catalog.store, [*from, *tree, accepted], self.prefer)?;
            if self.prefer.is_none() && merged.clean().is_none() {
                let message = format!(
                    "the edits to `{id}` were left where they are, since they conflict with what has been accepted meanwhile: {}; `--prefer ours` lets the edits win there, and `--prefer theirs` the catalog",
                    merged.told()
                );
                session.notices.needs.push(Need::rerun("conflict", message, &["--prefer", "ours"]));
                continue;
            }
            if let Some(need) = catalog.refused(id, merged.tree, &[])? {
                session.notices.needs.push(need);
                continue;
            }
            if merged.tree != accepted {
                skill.revise(merged.tree);
                warn_of_signature(
                    catalog.store,
                    id,
                    [accepted, merged.tree],
                    &mut session.notices,
                )?;
                skill.carry(catalog.store, &mut session.notices)?;
                if skill.is_conflicted() {
                    session.notices.warn("conflict", format!("a newer version of `{id}` waits, and conflicts with these edits; see `skillstow resolve {id}`"));
                }
                session.draft.put_skill(&skill)?;
            }
            session.focus.insert(id.clone());
        }
        Ok(format!("{} {}", self.verb, some_skills(&session.focus)))
    }
}

impl Skill {
    pub(in crate::curate) fn revise(&mut self, tree: TreeId) {
        let before = self.accepted.replace(tree);
        if self.base.is_some() {
            return;
        }
        match before.filter(|_| !self.latest_origins().is_empty()) {
            Some(base) => self.derive(DerivationKind::Overlay, self.id.clone(), base),
            None => self
                .record
                .repository
                .iter_mut()
                .filter(|kept| Some(kept.tree) == before)
                .for_each(|kept| kept.tree = tree),
        }
    }

    pub(in crate::curate) fn derive(&mut self, kind: DerivationKind, skill: SkillId, base: TreeId) {
        self.base = Some(base);
        self.record.derived_from = Some(Derivation {
            kind,
            skill,
            base,
            tree: self.accepted.unwrap_or(base),
            source: None,
            path: None,
        });
    }

    /// Like [`Self::overlay`], for a command that is about one.
    pub(crate) fn known_overlay(&self) -> Result<[TreeId; 2]> {
        self.overlay().ok_or_else(|| {
            let id = &self.id;
            if self.is(DerivationKind::Fork) {
                return Error::not_found(
                    format!("`{id}` is a fork, and has no overlay"),
                    format!("`skillstow diff {id} --upstream` shows its changes, and `skillstow remove {id}` takes it out"),
                );
            }
            Error::not_found(
                format!("`{id}` has no overlay"),
                "`skillstow overlay list` shows the customized skills, and with `--project` the pins",
            )
        })
    }

    /// The base, ours and theirs of its conflict.
    pub(crate) fn known_conflict(&self) -> Result<[TreeId; 3]> {
        let sides = self.overlay().zip(self.upstream).filter(|_| self.is_conflicted());
        let hint = "`skillstow review` lists what waits, and `skillstow update` looks for more";
        sides
            .map(|([base, ours], theirs)| [base, ours, theirs])
            .ok_or_else(|| Error::not_found(format!("`{}` has no conflict", self.id), hint))
    }
}

/// A signature that travels beside the files it signs holds only for exactly those.
pub(crate) fn warn_of_signature(
    store: &Store,
    id: &SkillId,
    [before, after]: [TreeId; 2],
    notices: &mut Notices,
) -> Result<()> {
    const ENDINGS: [&str; 5] = [".sig", ".asc", ".minisig", ".sigstore", ".sigstore.json"];
    let files = store.files(before)?;
    if let Some(path) = files.keys().find(|path| {
        before != after && ENDINGS.iter().any(|ending| path.as_bytes().ends_with(ending.as_bytes()))
    }) {
        notices.warn_once("signature-voided", format!("`{id}` carries its publisher's detached signature, `{path}`, which this change voids"));
    }
    Ok(())
}

pub(crate) enum OverlayEdit {
    /// Accepts `tree` as the merge of these `sides`.
    Resolve { id: SkillId, sides: [TreeId; 3], tree: TreeId },
    /// Goes back to the base.
    Drop(SkillId),
    /// A new skill, which starts as this one is now.
    Fork { from: SkillId, id: SkillId },
    /// The overlay becomes a fork: under a new id, which leaves the base under the old, or else in place.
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
                        "stale-plan",
                        format!("`{id}` has changed while its conflict was being resolved"),
                        &[],
                    ));
                }
                catalog
                    .refused(id, *tree, &[])?
                    .into_iter()
                    .for_each(|need| session.notices.stop(need));
                warn_of_signature(catalog.store, id, [sides[2], *tree], &mut session.notices)?;
                skill.pending = Some(*tree);
                skill.accept(&mut session.draft)?;
                session.draft.put_skill(&skill).map(|()| format!("Resolve {id}"))
            }
            Self::Drop(id) => {
                drop_overlay(session, id).map(|()| format!("Drop the overlay of {id}"))
            }
            Self::Fork { from, id } => fork(session, &catalog.known_skill(from)?, id)
                .map(|()| format!("Fork {from} as {id}")),
            Self::Detach { from, id } => {
                let skill = catalog.known_skill(from)?;
                skill.known_overlay()?;
                match id {
                    Some(id) => {
                        fork(session, &skill, id).and_then(|()| drop_overlay(session, from))?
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
    let mut plain = Skill { base: None, upstream: None, ..skill.without_overlay() };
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
    // With a name of its own it is another tree, so that a decision on one is none on the other.
    let renamed = render::alias(catalog.store, tree, id)?;
    warn_of_signature(catalog.store, id, [tree, renamed], &mut session.notices)?;
    session.draft.put_skill(&Skill { accepted: Some(renamed), ..original.forked(id.clone()) })?;
    let mut relations = catalog.relations(from)?;
    relations.derives_from = [from.clone()].into();
    session.draft.edit(CatalogDir::Relations.path(id), |stored| *stored = relations)
}

impl Skill {
    /// This overlay as a fork with the same id and routes.
    pub(in crate::curate) fn forked_in_place(&self) -> Self {
        let mut fork = self.forked(self.id.clone());
        fork.record.routes = self.record.routes.clone();
        fork.record.alias = self.record.alias;
        fork
    }

    /// This skill's content and labels under `id`, with no source and no route.
    fn forked(&self, id: SkillId) -> Self {
        let mut fork = Self {
            accepted: self.accepted,
            record: Record { curation: self.record.curation.clone(), ..Record::default() },
            ..Self::new(id)
        };
        if let Some(base) = self.without_overlay().accepted {
            fork.derive(DerivationKind::Fork, self.id.clone(), base);
            fork.record.repository = self
                .repository_license(base)
                .map(|license| Repository { tree: base, license: license.into() });
        }
        if let (Some(derived), Some((source, origin))) =
            (&mut fork.record.derived_from, self.record.origins.first_key_value())
        {
            (derived.source, derived.path) = (Some(source.clone()), Some(origin.path.clone()));
        }
        fork
    }
}
