//! Taking another catalog's sets, and keeping up with their members.

use std::collections::{BTreeMap, BTreeSet};

use super::add::Intake;
use super::{AddOptions, FetchedSource, Home, HomeState, UpdateCheck};
use crate::catalog::{SetName, SourceName};
use crate::curate::add::{Add, OnConflict};
use crate::curate::follow::Follow;
use crate::skill::SkillId;
use crate::util::error::{Error, Result};
use crate::util::name::suggest;

impl FetchedSource {
    /// The approved sets of a catalog, with their members. Other sources have none.
    pub(crate) fn sets(&self) -> &BTreeMap<String, BTreeSet<SkillId>> {
        &self.source.sets
    }

    pub(super) fn members(&self, sets: &[SetName]) -> Result<BTreeMap<SetName, BTreeSet<SkillId>>> {
        let members = |name: &SetName| {
            let members = self.sets().get(name.as_str()).ok_or_else(|| {
                let hint = suggest(
                    name.as_str(),
                    self.sets().keys().map(String::as_str),
                    "`add SOURCE --list` shows the sets of a catalog",
                );
                Error::not_found(
                    format!("`{}` has no approved set `{name}`", self.location()),
                    hint,
                )
            })?;
            Ok((name.clone(), members.clone()))
        };
        sets.iter().map(members).collect()
    }
}

impl Home {
    /// Reads what the catalogs have in the sets that are followed. New members are taken in.
    pub(super) fn check_followed_sets(
        &self,
        current: &HomeState<'_>,
        check: &mut UpdateCheck,
    ) -> Result<()> {
        let mut by_source = BTreeMap::<_, Vec<_>>::new();
        for (name, set) in current.catalog.sets()? {
            set.follows
                .into_iter()
                .for_each(|source| by_source.entry(source).or_default().push(name.clone()));
        }
        for (source, sets) in by_source {
            if current.catalog.source(&source)?.is_some_and(|record| record.pin.is_none()) {
                match self.follow_sets(current, &source, &sets, check) {
                    Err(error) if !error.is_disk_fault() => {
                        check.notices.could_not_check(format!("could not check the sets of `{source}`, which stay as they are: {error}; {}", error.hint()));
                    }
                    result => result?,
                }
            }
        }
        Ok(())
    }

    fn follow_sets(
        &self,
        current: &HomeState<'_>,
        source: &SourceName,
        sets: &[SetName],
        check: &mut UpdateCheck,
    ) -> Result<()> {
        let fetched = self.fetch(source.as_str())?;
        let sets = fetched.members(sets)?;
        let known = current.catalog.map_skills(current.catalog.skill_ids()?, |skill| {
            skill.latest_origins().get(source).map(|origin| origin.path.to_string())
        })?;
        let known: BTreeSet<_> = known.into_iter().flatten().collect();
        let new: Vec<_> = sets
            .values()
            .flatten()
            .map(ToString::to_string)
            .filter(|id| !known.contains(id))
            .collect();
        let options = AddOptions {
            skills: new,
            on_conflict: Some(OnConflict::Skip),
            ..AddOptions::default()
        };
        let Intake { skills, findings, notices, .. } = if options.skills.is_empty() {
            Intake::default()
        } else {
            self.intake(current, &fetched, &options)?
        };
        check.findings.extend(findings);
        check.notices.append(notices);
        check.follows.push(Follow {
            add: Add { skills, ..fetched.addition(options) },
            sets,
            targets: Vec::new(),
        });
        Ok(())
    }
}
