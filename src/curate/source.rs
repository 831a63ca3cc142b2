//! The edits of `source`: adding, pinning and removing sources.

use std::collections::BTreeSet;

use super::{Edit, Session};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Repository, Set, Skill, SourceName, SourceRecord};
use crate::skill::SkillRole;
use crate::source::Location;
use crate::trust::Fingerprint;
use crate::util::error::Result;

/// The globs that choose among a source's skills, as they were typed.
#[derive(Clone, Default)]
pub(crate) struct Patterns {
    pub(crate) include: BTreeSet<String>,
    pub(crate) exclude: BTreeSet<String>,
}

impl SourceRecord {
    /// Replaces each kind of pattern that is given. An empty pattern clears its kind.
    pub(crate) fn narrow(&mut self, patterns: &Patterns) {
        let kinds = [
            (&mut self.include, &patterns.include),
            (&mut self.exclude, &patterns.exclude),
        ];
        for (kept, typed) in kinds {
            if !typed.is_empty() {
                *kept = typed
                    .iter()
                    .filter(|pattern| !pattern.is_empty())
                    .cloned()
                    .collect();
            }
        }
    }
}

pub(crate) enum SourceEdit {
    Add {
        location: Location,
        patterns: Patterns,
        signers: BTreeSet<Fingerprint>,
    },
    /// Removes a source. Its skills stay, and get no more updates from it.
    Remove(SourceName),
    /// Pins a source at a revision, or with `None` unpins it.
    Pin(SourceName, Option<String>),
    /// Gives all skills of a source one role, or with `None` lets each have its own.
    Role(SourceName, Option<SkillRole>),
}

impl Edit for SourceEdit {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        match self {
            Self::Add {
                location,
                patterns,
                signers,
            } => {
                let (name, mut record) = session.source_at(location)?;
                record.narrow(patterns);
                record.signers.extend(signers.iter().cloned());
                session.remember_path(&name, location);
                session
                    .draft
                    .edit(CatalogDir::Sources.path(&name), |stored| *stored = record)?;
                Ok(format!("Add the source {name}"))
            }
            Self::Remove(name) => {
                remove_source(session, name)?;
                Ok(format!("Remove the source {name}"))
            }
            Self::Role(name, role) => {
                let path = CatalogDir::Sources.path(name);
                session
                    .draft
                    .edit(path, |record: &mut SourceRecord| record.skill_role = *role)?;
                Ok(format!("Set the role of the skills from {name}"))
            }
            Self::Pin(name, pin) => {
                let path = CatalogDir::Sources.path(name);
                session
                    .draft
                    .edit(path, |record: &mut SourceRecord| record.pin.clone_from(pin))?;
                Ok(match pin {
                    Some(revision) => format!("Pin the source {name} at {revision}"),
                    None => format!("Unpin the source {name}"),
                })
            }
        }
    }
}

fn remove_source(session: &mut Session<'_>, name: &SourceName) -> Result<()> {
    for mut skill in session.draft.base.skills()? {
        if skill.latest_origins().contains_key(name) {
            // The licence is recorded with the origin, and must outlive it.
            skill.record.repository = repository_of(&skill);
            skill.record.origins.remove(name);
            skill.record.offers.remove(name);
            skill.record.news.remove(name);
            session.draft.put_skill(&skill)?;
        }
    }
    for (set_name, set) in session.draft.base.sets()? {
        if set.follows.as_ref() == Some(name) {
            let path = CatalogDir::Sets.path(set_name);
            session
                .draft
                .edit(path, |set: &mut Set| set.follows = None)?;
        }
    }
    session.settings.editable.retain(|_, source| source != name);
    session.draft.set(CatalogDir::Sources.path(name), None);
    Ok(())
}

fn repository_of(skill: &Skill) -> Option<Repository> {
    let tree = skill.accepted.or(skill.pending)?;
    let license = skill.repository_license(tree)?.into();
    Some(Repository {
        tree: skill.original_of(tree),
        license,
    })
}
