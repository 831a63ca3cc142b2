//! Holding what an edit asks for against what is in the folders, to tell what a later `sync` will meet.

use std::collections::{BTreeMap, BTreeSet};

use super::Plan;
use super::destination::{Destination, find_destinations};
use super::project::sets::known_projects;
use crate::catalog::{Subject, TargetName};
use crate::curate::effects::Impact;
use crate::deploy::survey::{Caching, ScannedSkill, State, TargetScan};
use crate::home::known_dirs::profile_folders;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::some_skills;
use crate::util::progress::Task;

/// Not even a cache in a target may change.
const READ_ONLY: Caching = Caching { trust: true, refresh: false };

impl Plan<'_> {
    pub(crate) fn foresee(&mut self) -> Result<()> {
        self.foresee_in_projects()?;
        if let Err(error) = self.after.catalog.chosen_profile(&self.after.settings.profile) {
            if self.before.catalog.chosen_profile(&self.before.settings.profile).is_ok() {
                self.notices.warn(
                    "no-profile",
                    format!("afterwards {error}, so nothing can be deployed; {}", error.hint()),
                );
            }
            self.impact.clear();
        }
        let touched: BTreeSet<_> =
            self.impact.values().flat_map(|impact| &impact.skills).cloned().collect();
        if touched.is_empty() {
            return Ok(());
        }
        let former = profile_folders(self.home, &self.before).unwrap_or_default().0;
        let task = Task::begin(self.home.progress(), "Checking copies", None);
        let mut seen = BTreeMap::<TargetName, Impact>::new();
        for Destination { root, names, goal, .. } in
            find_destinations(self.home, &self.after, true, None, Some(&touched))?.places
        {
            let is_here = |name: &TargetName| {
                names.contains(name) || former.get(&root).is_some_and(|names| names.contains(name))
            };
            if !self.impact.keys().any(is_here) {
                continue;
            }
            let survey = goal.and_then(|mut goal| {
                goal.formerly.extend(
                    self.captured
                        .iter()
                        .filter(|((there, _), _)| *there == root)
                        .map(|((_, id), [_, exact])| (id.clone(), *exact)),
                );
                TargetScan::of(&self.home.store, goal, READ_ONLY, &task)
            });
            let Ok(survey) = survey.inspect_err(|error| {
                self.notices.warn(
                    "unavailable",
                    format!("`{root}` cannot be deployed to: {error}; {}", error.hint()),
                )
            }) else {
                continue;
            };
            for (name, asked) in self.impact.iter().filter(|(name, _)| is_here(name)) {
                let copies = survey.skills.iter().filter(|copy| asked.skills.contains(&copy.id));
                let impact = seen.entry(name.clone()).or_default();
                copies.clone().for_each(|copy| impact.count(copy));
                let staying: Vec<_> = copies
                    .filter(|copy| copy.wanted.is_some() && asked.leaving.contains(&copy.id))
                    .map(|copy| &copy.id)
                    .collect();
                if !staying.is_empty() {
                    self.notices.warn(
                        "shared-folder",
                        format!(
                            "{name} still sees {}, since another target wants that in `{root}`",
                            some_skills(staying)
                        ),
                    );
                }
            }
        }
        // A target that could not be looked at keeps what its members come to.
        self.impact.extend(seen);
        self.impact.retain(|_, impact| impact.install + impact.replace + impact.remove > 0);
        Ok(())
    }

    fn foresee_in_projects(&mut self) -> Result<()> {
        for effect in &self.membership {
            let Subject::Project { path, folder } = &effect.subject else { continue };
            let Some(project) =
                known_projects(self.home)?.into_iter().find(|project| *project.root == **path)
            else {
                continue;
            };
            let moves = effect.skills.iter().filter(|change| {
                let [before, after] = [&change.before, &change.after]
                    .map(|side| side.as_ref().filter(|side| side.member).map(|side| side.tree));
                before != after
            });
            let (root, ids) = (
                project.target(folder)?,
                moves.map(|change| change.id.clone()).collect::<BTreeSet<SkillId>>(),
            );
            let places = find_destinations(
                self.home,
                &self.after,
                false,
                Some((&project, &project.lock)),
                Some(&ids),
            )?
            .places;
            let Some(goal) = places
                .into_iter()
                .find(|place| place.root == root)
                .and_then(|place| place.goal.ok())
            else {
                continue;
            };
            let Ok(survey) =
                TargetScan::of(&self.home.store, goal, READ_ONLY, &Task::begin(&(), "", None))
            else {
                continue;
            };
            for id in &ids {
                let state =
                    survey.skills.iter().find(|copy| copy.id == *id).map(ScannedSkill::state);
                let (code, how) = match state
                    .or_else(|| root.join(id.as_str()).exists().then_some(State::Foreign))
                {
                    Some(State::Drifted) => ("drifted", "has been edited"),
                    Some(State::Foreign) => ("foreign", "is someone else's"),
                    _ => continue,
                };
                self.notices.warn(code, format!("`{root}/{id}` {how}, and will be in the way once that project is locked again"));
            }
        }
        Ok(())
    }
}

impl Impact {
    pub(crate) fn count(&mut self, copy: &ScannedSkill) {
        match (copy.state(), &copy.wanted) {
            (State::Healthy, _) => {}
            (State::Missing, _) => self.install += 1,
            (_, Some(_)) => self.replace += 1,
            (_, None) => self.remove += 1,
        }
        self.drifted.extend((copy.state() == State::Drifted).then(|| copy.id.clone()));
        self.foreign.extend((copy.state() == State::Foreign).then(|| copy.id.clone()));
    }
}
