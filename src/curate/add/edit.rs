//! Writes the incoming skills, and their source, into the draft of the catalog.

use std::collections::{BTreeMap, BTreeSet};

use super::incoming::{IncomingSkill, Tie};
use super::placement::{Placement, existing_or_new};
use super::request::{Add, RefMove};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{
    Choice, Decision, Origin, Record, Refusal, SourceName, SourceRecord, UpstreamNotice,
};
use crate::curate::accept::{accept_unless_held_back, holds_back_new_risk};
use crate::curate::siblings::SourceSkills;
use crate::curate::{Edit, Session};
use crate::skill::{SkillId, SourceContext};
use crate::util::error::Result;
use crate::util::name::without_digest;
use crate::util::notice::some_skills;

impl Edit for Add {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let (source, mut record) = match &self.moves {
            Some(moved) => moved.apply(session)?,
            None => session.source_at(&self.location)?,
        };
        record.signers.extend(self.signers.iter().cloned());
        record.narrow(&self.patterns);
        record.collection = self.collection.clone().or(record.collection);
        let choices_before = record.choices.clone();

        let mut placed = Vec::new();
        for incoming in &self.skills {
            if !self.may_enter(session, incoming)? {
                continue;
            }
            let path = &incoming.found.path;
            let mut choice = record.choices.remove(path).unwrap_or_default();
            if let Some(placement) = self.place(session, &source, incoming, &mut choice)? {
                placed.push((self.take(session, &source, incoming, placement)?, incoming));
            }
            if choice != Choice::default() {
                record.choices.insert(path.clone(), choice);
            }
        }
        self.name_siblings(session, &source, &record, &placed)?;
        let taken: Vec<_> = placed.into_iter().map(|(id, _)| id).collect();
        if self.editable {
            for id in &taken {
                session.settings.editable.insert(id.clone(), source.clone());
            }
        }
        if !taken.is_empty() || self.moves.is_some() || record.choices != choices_before {
            self.remember_source(session, &source, record)?;
        }
        if !taken.is_empty() {
            session.remember_targets(&self.targets)?;
        }

        // A local path is private, so the message has the source's name in its place.
        let from = if self.location.local_path().is_some() {
            without_digest(source.as_str()).to_owned()
        } else {
            self.location.short_name()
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

    /// Makes the incoming tree the skill's next version, and returns the skill's id.
    fn take(
        &self,
        session: &mut Session<'_>,
        source: &SourceName,
        incoming: &IncomingSkill,
        placement: Placement,
    ) -> Result<SkillId> {
        let tree = incoming.tree;
        let mut origin = Origin {
            path: incoming.found.path.clone(),
            commit: self.commit.clone(),
            tree,
            license: incoming.license.clone(),
            replaces: placement.replaces,
            flagged: incoming.flagged,
            adopted: None,
            source_context: incoming.source_context(self.tag.as_ref()),
        };
        // The skills that it names get their ids once all skills have one. Until then, nothing has changed.
        if incoming.names_other_skills() {
            let earlier = placement
                .skill
                .latest_origins()
                .get(source)
                .map(|earlier| earlier.source_context.clone());
            let SourceContext {
                siblings,
                needs,
                links,
                ..
            } = earlier.unwrap_or_default();
            origin.source_context = SourceContext {
                siblings,
                needs,
                links,
                ..origin.source_context
            };
        }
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
        if self.accept && is_waiting && !holds_back_new_risk(session, &skill)? {
            accept_unless_held_back(session, &mut skill)?;
        }
        // A skill that is only needed goes wherever the other one does, and leaves with it.
        if incoming.ties.brought != Some(Tie::Needs) {
            session.route(&mut skill, &self.targets);
        }
        session.draft.put_skill(&skill)?;
        Ok(skill.id)
    }

    /// Records the ids of the skills that each one in `placed` names, in its origin at `source`.
    fn name_siblings(
        &self,
        session: &mut Session<'_>,
        source: &SourceName,
        record: &SourceRecord,
        placed: &[(SkillId, &IncomingSkill)],
    ) -> Result<()> {
        let mut ids = BTreeMap::new();
        for (id, incoming) in placed {
            ids.entry(&incoming.found.id).or_insert(id);
        }
        for (id, incoming) in placed {
            if !incoming.names_other_skills() {
                continue;
            }
            let mut skill = existing_or_new(&session.draft, id)?;
            let Record {
                offers, origins, ..
            } = &mut skill.record;
            let Some(origin) = offers.get_mut(source).or(origins.get_mut(source)) else {
                continue;
            };
            let skills = SourceSkills {
                name: source,
                record,
                read: &|id| session.draft.skill(id),
            };
            let mut source_context = incoming.source_context(self.tag.as_ref());
            skills.name_siblings(
                &origin.path,
                &mut source_context,
                Some(&origin.source_context),
            )?;
            for named in [&mut source_context.needs, &mut source_context.links] {
                *named = named
                    .iter()
                    .map(|id| ids.get(id).copied().unwrap_or(id).clone())
                    .collect();
            }
            origin.source_context = source_context;
            session.draft.put_skill(&skill)?;
        }
        Ok(())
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

impl RefMove {
    /// Marks the skills that are gone, and returns the source's name and new record.
    fn apply(&self, session: &mut Session<'_>) -> Result<(SourceName, SourceRecord)> {
        for id in &self.gone {
            let mut skill = existing_or_new(&session.draft, id)?;
            let news = &mut skill.record.news;
            if news.get(&self.source) != Some(&UpstreamNotice::Kept) {
                news.insert(self.source.clone(), UpstreamNotice::Gone);
            }
            session.draft.put_skill(&skill)?;
        }
        let record = SourceRecord {
            reference: self.reference.clone(),
            ..session.draft.source(&self.source)?
        };
        Ok((self.source.clone(), record))
    }
}
