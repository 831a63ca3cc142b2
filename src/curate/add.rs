//! Taking skills into the catalog, and routing them.

use super::{Edit, Session};
use crate::base::error::{Error, Result};
use crate::base::name::unique_slug;
use crate::base::notice::{Need, some_skills};
use crate::catalog::layout::Shelf;
use crate::catalog::resolve::NamedTarget;
use crate::catalog::{Choice, Decision, Origin, Profile, Refusal, Skill, SourceName, SourceRecord};
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::source::{Found, Location};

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

pub(crate) struct Add {
    pub(crate) location: Location,
    pub(crate) commit: Option<String>,
    pub(crate) skills: Vec<(Found, TreeId)>,
    pub(crate) as_id: Option<SkillId>,
    pub(crate) on_conflict: Option<OnConflict>,
    /// Take back the rejection of these trees.
    pub(crate) reconsider: bool,
    pub(crate) accept: bool,
    pub(crate) targets: Vec<NamedTarget>,
}

impl Edit for Add {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let (source, mut record) = self.source(session)?;
        let choices_before = record.choices.clone();
        let mut taken = Vec::new();
        for (found, tree) in &self.skills {
            match session.draft.base.refusal(*tree)? {
                Some(Refusal::Rejected) if self.reconsider => {
                    session.draft.edit(Shelf::Decisions.path(tree), |decision| {
                        *decision = Decision::default()
                    })?;
                }
                Some(refusal) => {
                    session.notices.needs.push(refusal.need(&found.id, &["--reconsider"]));
                    continue;
                }
                None => {}
            }
            let mut choice = record.choices.remove(&found.path).unwrap_or_default();
            if let Some((skill, replaces)) =
                self.place(session, &source, found, *tree, &mut choice)?
            {
                let origin = Origin {
                    path: found.path.clone(),
                    commit: self.commit.clone(),
                    tree: *tree,
                    replaces,
                };
                taken.push(self.take(session, &source, skill, origin)?);
            }
            if choice != Choice::default() {
                record.choices.insert(found.path.clone(), choice);
            }
        }
        if !taken.is_empty() || record.choices != choices_before {
            self.remember_source(session, &source, record)?;
        }
        if !taken.is_empty() {
            self.remember_targets(session)?;
        }
        let from = match &self.location {
            Location::Folder(_) => source.to_string(),
            Location::Git { .. } => self.location.to_string(),
        };
        let message = format!("Add {} from {from}", some_skills(&taken));
        session.focus.extend(taken);
        Ok(message)
    }
}

impl Add {
    /// The catalog's record of this source, under whatever spelling, or else a new one.
    fn source(&self, session: &Session<'_>) -> Result<(SourceName, SourceRecord)> {
        let identity = self.location.identity();
        let is_this = |(name, record): &(SourceName, SourceRecord)| {
            super::source::locate(name, record, &session.settings, session.environment)
                .is_ok_and(|known| known.identity() == identity)
        };
        if let Some(known) = session.draft.base.sources()?.into_iter().find(is_this) {
            return Ok(known);
        }
        let name = unique_slug(self.location.label(), &identity).parse()?;
        let record = session
            .draft
            .base
            .source(&name)?
            .unwrap_or_else(|| super::source::describe(&self.location));
        Ok((name, record))
    }

    /// The skill that `tree` goes into, if any, and whether it replaces another source's content.
    fn place(
        &self,
        session: &mut Session<'_>,
        source: &SourceName,
        found: &Found,
        tree: TreeId,
        choice: &mut Choice,
    ) -> Result<Option<(Skill, bool)>> {
        let id = self.as_id.as_ref().or(choice.id.as_ref()).unwrap_or(&found.id);
        let load = |id: &SkillId| {
            Ok::<_, Error>(session.draft.skill(id)?.unwrap_or_else(|| Skill::new(id.clone())))
        };
        let has_room = |skill: &Skill| {
            skill.accepted.or(skill.pending).is_none()
                || [skill.accepted, skill.pending].contains(&Some(tree))
        };
        let mut skill = load(id)?;
        let is_its_origin =
            skill.latest_origins().get(source).is_some_and(|origin| origin.path == found.path);
        let mut replaces = false;
        if !has_room(&skill) {
            let remembered = (choice.skip && self.as_id.is_none()).then_some(OnConflict::Skip);
            match self.on_conflict.or(remembered) {
                None => {
                    session.notices.stop(conflict(&skill, is_its_origin));
                    return Ok(None);
                }
                Some(OnConflict::Skip) => {
                    choice.skip = true;
                    session.notices.warn("skipped", format!("`{id}` was skipped as chosen: the catalog keeps its own; `--on-conflict` chooses again"));
                    return Ok(None);
                }
                Some(OnConflict::Replace) => replaces = !is_its_origin,
                Some(OnConflict::Rename) => {
                    for number in 2.. {
                        skill = load(&id.numbered(number))?;
                        if has_room(&skill) {
                            break;
                        }
                    }
                }
            }
        }
        let is_renamed = skill.id != found.id;
        skill.record.alias = is_renamed && !found.is_nameless || skill.record.alias && !replaces;
        *choice =
            Choice { id: (is_renamed || found.is_nameless).then(|| skill.id.clone()), skip: false };
        Ok(Some((skill, replaces)))
    }

    fn take(
        &self,
        session: &mut Session<'_>,
        source: &SourceName,
        mut skill: Skill,
        origin: Origin,
    ) -> Result<SkillId> {
        let tree = origin.tree;
        if skill.accepted != Some(tree) {
            skill.pending = Some(tree);
        }
        skill.observe(source, origin);
        // A record that cannot be read is written afresh.
        skill.damage = None;
        if self.accept && skill.pending == Some(tree) {
            skill.accept(&mut session.draft)?;
        }
        if !self.targets.is_empty() {
            let routes = skill.record.routes.entry(session.settings.profile.clone()).or_default();
            routes.extend(self.targets.iter().map(|target| target.name.clone()));
        }
        session.draft.put_skill(&skill)?;
        Ok(skill.id)
    }

    fn remember_source(
        &self,
        session: &mut Session<'_>,
        name: &SourceName,
        record: SourceRecord,
    ) -> Result<()> {
        if let Location::Folder(path) = &self.location {
            session.settings.sources.entry(name.clone()).or_insert_with(|| path.to_path_buf());
        }
        let is_ours = |path: &_| self.skills.iter().any(|(found, _)| found.path == *path);
        session.draft.edit(Shelf::Sources.path(name), |stored: &mut SourceRecord| {
            // Accepting a replacement may have added choices meanwhile.
            let others: Vec<_> = std::mem::take(&mut stored.choices)
                .into_iter()
                .filter(|(path, _)| !is_ours(path))
                .collect();
            *stored = record;
            stored.choices.extend(others);
        })
    }

    fn remember_targets(&self, session: &mut Session<'_>) -> Result<()> {
        for target in &self.targets {
            if let Some(slot) = &target.record.slot {
                session
                    .settings
                    .slots
                    .entry(slot.clone())
                    .or_insert_with(|| target.path.to_path_buf());
            }
            session.draft.edit(
                Shelf::Profiles.path(&session.settings.profile),
                |profile: &mut Profile| {
                    profile
                        .targets
                        .entry(target.name.clone())
                        .or_insert_with(|| target.record.clone());
                },
            )?;
        }
        Ok(())
    }
}

fn conflict(skill: &Skill, is_its_origin: bool) -> Need {
    let id = &skill.id;
    if is_its_origin {
        let message = format!(
            "`{id}` has changed in this source since it was added; review that with `skillstow update`, or choose `--on-conflict replace`"
        );
        return Need::rerun("conflict", message, &["--on-conflict", "replace"]);
    }
    let message = format!(
        "the catalog has `{id}` with other content; take this one with `--skill {id} --as NEW-ID`, or choose `--on-conflict skip|rename|replace`"
    );
    Need::rerun("conflict", message, &["--on-conflict", "rename"])
}
