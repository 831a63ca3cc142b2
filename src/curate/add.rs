//! Taking skills into the catalog, and routing them.

use super::source::Patterns;
use super::{Edit, Session};
use crate::catalog::NamedTarget;
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Choice, Decision, Origin, Profile, Refusal, Skill, SourceName, SourceRecord};
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::source::{DiscoveryRank, Found, Location};
use crate::trust::Fingerprint;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, some_skills};
use std::collections::BTreeSet;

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
    /// Of the repository around it.
    pub(crate) license: Option<String>,
    pub(crate) flagged: bool,
}

#[derive(Clone)]
pub(crate) struct Add {
    pub(crate) location: Location,
    pub(crate) commit: Option<String>,
    pub(crate) signers: BTreeSet<Fingerprint>,
    pub(crate) patterns: Patterns,
    pub(crate) skills: Vec<IncomingSkill>,
    pub(crate) as_id: Option<SkillId>,
    pub(crate) on_conflict: Option<OnConflict>,
    /// Other content from the place that a skill came from is its next version, and no conflict.
    pub(crate) updates: bool,
    /// A skill with the id of a better one from this source gets a number.
    pub(crate) numbers_namesakes: bool,
    /// Take back the rejection of these trees.
    pub(crate) reconsider: bool,
    pub(crate) accept: bool,
    pub(crate) targets: Vec<NamedTarget>,
}

impl Edit for Add {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let (source, mut record) = session.source_at(&self.location)?;
        record.signers.extend(self.signers.iter().cloned());
        record.narrow(&self.patterns);
        let choices_before = record.choices.clone();
        let mut taken = Vec::new();
        for IncomingSkill { found, tree, license, flagged } in &self.skills {
            match session.draft.base.refusal(*tree)? {
                Some(Refusal::Rejected) if self.reconsider => {
                    session.draft.edit(CatalogDir::Decisions.path(tree), Decision::reconsider)?;
                }
                Some(_) => {
                    session.notices.needs.extend(session.draft.base.refused(
                        &found.id,
                        *tree,
                        &["--reconsider"],
                    )?);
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
                    license: license.clone(),
                    replaces,
                    flagged: *flagged,
                    adopted: None,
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
            session.remember_targets(&self.targets)?;
        }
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
            let Skill { accepted, pending, .. } = skill.without_overlay();
            accepted.or(pending).is_none() || [accepted, pending].contains(&Some(tree))
        };
        let mut skill = load(id)?;
        let is_its_origin =
            skill.latest_origins().get(source).is_some_and(|origin| origin.path == found.path);
        let mut replaces = false;
        if !has_room(&skill) {
            let remembered = (choice.skip && self.as_id.is_none()).then_some(OnConflict::Skip);
            let update = (self.updates && is_its_origin).then_some(OnConflict::Replace);
            let is_namesake = self.numbers_namesakes
                && !is_its_origin
                && matches!(found.standing, DiscoveryRank::Duplicate(_));
            match update
                .or(is_namesake.then_some(OnConflict::Rename))
                .or(self.on_conflict)
                .or(remembered)
            {
                None => {
                    session.notices.stop(conflict(&skill, is_its_origin));
                    return Ok(None);
                }
                Some(OnConflict::Skip) => {
                    choice.skip = true;
                    session.notices.warn(Code::Skipped, format!("`{id}` was skipped as chosen: the catalog keeps its own; `--on-conflict` chooses again"));
                    return Ok(None);
                }
                Some(OnConflict::Replace) if skill.record.held => {
                    session.notices.needs.push(skill.held_need());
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
        whole: Skill,
        origin: Origin,
    ) -> Result<SkillId> {
        let (tree, mut skill) = (origin.tree, whole.without_overlay());
        if skill.accepted != Some(tree) {
            skill.pending = Some(tree);
        }
        skill.observe(source, origin);
        // A record that cannot be read is written afresh.
        skill.damage = None;
        let is_due = self.accept && skill.pending == Some(tree);
        let mut skill =
            whole.with_overlay(skill, session.draft.base.store, &mut session.notices)?;
        if is_due {
            skill.accept_unless_investigated(session)?;
        }
        session.route(&mut skill, &self.targets);
        session.draft.put_skill(&skill)?;
        Ok(skill.id)
    }

    fn remember_source(
        &self,
        session: &mut Session<'_>,
        name: &SourceName,
        record: SourceRecord,
    ) -> Result<()> {
        session.remember_path(name, &self.location);
        let ours: BTreeSet<_> = self.skills.iter().map(|arrival| &arrival.found.path).collect();
        let is_ours = |path: &_| ours.contains(path);
        session.draft.edit(CatalogDir::Sources.path(name), |stored: &mut SourceRecord| {
            // Accepting a replacement may have added choices meanwhile.
            let others: Vec<_> = std::mem::take(&mut stored.choices)
                .into_iter()
                .filter(|(path, _)| !is_ours(path))
                .collect();
            *stored = record;
            stored.choices.extend(others);
        })
    }
}

impl Session<'_> {
    pub(super) fn route(&self, skill: &mut Skill, targets: &[NamedTarget]) {
        if !targets.is_empty() {
            let routes = skill.record.routes.entry(self.settings.profile.clone()).or_default();
            routes.extend(targets.iter().map(|target| target.name.clone()));
        }
    }

    pub(super) fn remember_targets<'t>(
        &mut self,
        targets: impl IntoIterator<Item = &'t NamedTarget>,
    ) -> Result<()> {
        let targets: Vec<_> = targets.into_iter().collect();
        if targets.is_empty() {
            return Ok(());
        }
        for target in &targets {
            self.remember_slot(target);
        }
        self.draft.edit(
            CatalogDir::Profiles.path(&self.settings.profile),
            |profile: &mut Profile| {
                for target in targets {
                    profile
                        .targets
                        .entry(target.name.clone())
                        .or_insert_with(|| target.record.clone());
                }
            },
        )
    }
}

fn conflict(skill: &Skill, is_its_origin: bool) -> Need {
    let id = &skill.id;
    if is_its_origin {
        let message = format!(
            "`{id}` has changed in this source since it was added; review that with `skillstow update`, or choose `--on-conflict replace`"
        );
        return Need::rerun(Code::Conflict, message, &["--on-conflict", "replace"]);
    }
    let message = format!(
        "the catalog has `{id}` with other content; take this one with `--skill {id} --as NEW-ID`, or choose `--on-conflict skip|rename|replace`"
    );
    Need::rerun(Code::Conflict, message, &["--on-conflict", "rename"])
}
