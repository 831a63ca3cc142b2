//! The folders that this home deploys to, and what each should hold.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::known::KnownFolders;
use super::{Current, Home};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::notice::Notices;
use crate::base::path::RealPath;
use crate::catalog::{Skill, TargetName};
use crate::deploy::Owner;
use crate::deploy::survey::{Goal, Wanted};
use crate::folder::disk::has_receipt;
use crate::project::{Copies, Lock, Project};
use crate::render;
use crate::skill::SkillId;

/// Target names by real path. Agents that share a folder share one copy.
pub(super) type Folders = BTreeMap<RealPath, BTreeSet<TargetName>>;

pub(super) struct Destination {
    pub(super) root: RealPath,
    /// In the profile.
    pub(super) names: BTreeSet<TargetName>,
    pub(super) wanted: Vec<SkillId>,
    /// Or why nothing can be deployed there.
    pub(super) goal: Result<Goal>,
}

/// A target of the profile that has no folder here.
pub(super) struct Unplaced {
    pub(super) name: TargetName,
    pub(super) wanted: Vec<SkillId>,
    pub(super) error: Error,
}

pub(super) struct Destinations {
    pub(super) places: Vec<Destination>,
    /// Only those that any skill is routed to.
    pub(super) unplaced: Vec<Unplaced>,
    /// About pins that may not be deployed.
    pub(super) notices: Notices,
}

impl Home {
    /// The profile's folders and its former ones, and the targets that have no folder here.
    pub(super) fn profile_folders(
        &self,
        current: &Current<'_>,
    ) -> Result<(Folders, Vec<(TargetName, Error)>)> {
        let profile = current.catalog.chosen_profile(&current.settings.profile)?;
        let (mut folders, mut unplaced) = (Folders::new(), Vec::new());
        for (name, record) in &profile.targets {
            match record.locate(&current.settings, &self.environment) {
                Ok(path) => _ = folders.entry(path).or_default().insert(name.clone()),
                Err(error) => unplaced.push((name.clone(), error)),
            }
        }
        for (path, names) in KnownFolders::load(self.store.layout())?.folders {
            // Not knowing where a target is now is no reason to prune where it was.
            if has_receipt(&path) && !unplaced.iter().any(|(name, _)| names.contains(name)) {
                // A slot has one path, and that is in the settings.
                let is_agent = |name: &TargetName| {
                    profile.targets.get(name).is_some_and(|record| record.slot.is_none())
                };
                folders
                    .entry(RealPath::resolve(&path)?)
                    .or_default()
                    .extend(names.into_iter().filter(is_agent));
            }
        }
        Ok((folders, unplaced))
    }

    /// `project` comes with its lock as it was before this command.
    pub(super) fn destinations(
        &self,
        current: &Current<'_>,
        with_profile: bool,
        project: Option<(&Project, &Lock)>,
        only: Option<&BTreeSet<SkillId>>,
    ) -> Result<Destinations> {
        let (folders, unplaced) =
            if with_profile { self.profile_folders(current)? } else { Default::default() };
        let mut skills = match only {
            _ if folders.is_empty() && unplaced.is_empty() => Vec::new(),
            Some(only) => current.catalog.skills_among(only.iter().cloned())?,
            None => current.catalog.skills()?,
        };
        let mut notices = Notices::default();
        self.apply_exclusions(current, &mut skills, &mut notices)?;
        let mut goals = BTreeMap::new();
        for (root, names) in &folders {
            goals.insert(root.clone(), self.profile_goal(current, root, names, &skills)?);
        }
        if let Some((project, former)) = project {
            self.add_project_goals(current, project, former, &mut goals, &mut notices)?;
        }

        let roots: Vec<_> = goals.keys().cloned().collect();
        let place = |(root, goal): (RealPath, Goal)| Destination {
            names: folders.get(&root).cloned().unwrap_or_default(),
            wanted: goal.wanted.keys().cloned().collect(),
            goal: self
                .check_target(current, &root, &roots)
                .map(|()| Goal { only: only.cloned(), ..goal }),
            root,
        };
        let unplaced = unplaced.into_iter().map(|(name, error)| {
            let names = [name.clone()].into();
            let wanted = skills.iter().filter(|skill| {
                skill.accepted.is_some() && skill.is_routed(&current.settings.profile, &names)
            });
            Unplaced { wanted: wanted.map(|skill| skill.id.clone()).collect(), name, error }
        });
        Ok(Destinations {
            places: goals.into_iter().map(place).collect(),
            unplaced: unplaced.filter(|target| !target.wanted.is_empty()).collect(),
            notices,
        })
    }

    /// Takes the accepted tree from each routed skill that a duplicate or its licence keeps out.
    fn apply_exclusions(
        &self,
        current: &Current<'_>,
        skills: &mut [Skill],
        notices: &mut Notices,
    ) -> Result<()> {
        let (catalog, allowed) = (&current.catalog, current.catalog.policy()?.licenses.deploy);
        let judge = |skill: &mut Skill| {
            let tree = skill
                .accepted
                .filter(|_| skill.record.routes.contains_key(&current.settings.profile))?;
            let found = catalog.duplicated(tree).and_then(|duplicate| {
                Ok((duplicate, catalog.unlicensed(allowed.as_ref(), &skill.id, tree)?))
            });
            let (duplicate, unlicensed) =
                found.inspect_err(|error| skill.damage = Some(error.clone())).ok()?;
            skill.accepted.take_if(|_| duplicate.is_some() || unlicensed.is_some());
            Some(unlicensed?.need(&skill.id, tree, "is not deployed"))
        };
        notices.needs.par_extend(skills.par_iter_mut().filter_map(judge));
        Ok(())
    }

    /// What the folder at `root`, which serves the targets `names`, should hold of `skills`.
    fn profile_goal(
        &self,
        current: &Current<'_>,
        root: &RealPath,
        names: &BTreeSet<TargetName>,
        skills: &[Skill],
    ) -> Result<Goal> {
        let owner = Owner::home(self.store.layout().id()?.as_ref());
        let want = |skill: &Skill| -> Result<Option<Wanted>> {
            skill.damage.clone().map_or(Ok(()), Err)?;
            let Some(canonical) = skill
                .is_routed(&current.settings.profile, names)
                .then(|| current.catalog.deployable(skill))
                .transpose()?
                .flatten()
            else {
                return Ok(None);
            };
            let deployed = if skill.record.alias {
                render::alias(&self.store, canonical, &skill.id)?
            } else {
                canonical
            };
            let is_allowed = !current.catalog.trust.revoked_trees.contains_key(&deployed);
            Ok(is_allowed.then(|| Wanted { canonical, deployed, owner: owner.clone() }))
        };
        let mut goal = Goal::empty(root);
        for (skill, wanted) in skills.iter().zip(skills.par_iter().map(want).collect::<Vec<_>>()) {
            match wanted {
                Ok(wanted) => goal.wanted.extend(wanted.map(|wanted| (skill.id.clone(), wanted))),
                Err(error) => _ = goal.unknown.insert(skill.id.clone(), error),
            }
        }
        goal.owners.insert(owner, self.store.layout().root().to_string());
        Ok(goal)
    }

    /// Where a project and the profile want one folder, the lock rules.
    fn add_project_goals(
        &self,
        current: &Current<'_>,
        project: &Project,
        former: &Lock,
        goals: &mut BTreeMap<RealPath, Goal>,
        notices: &mut Notices,
    ) -> Result<()> {
        let mut goal_at = |root: RealPath, change: &mut dyn FnMut(&mut Goal, Owner)| {
            let owner = Owner::project(&project.relative(&root).unwrap_or_default());
            let goal = goals.entry(root.clone()).or_insert_with(|| Goal {
                is_committed: project.file.copies == Copies::Committed,
                ..Goal::empty(&root)
            });
            goal.owners.insert(owner.clone(), project.root.to_string());
            change(goal, owner);
        };
        let earlier = KnownFolders::load(self.store.layout())?.others.into_iter();
        earlier
            .filter(|root| root.starts_with(&project.root) && has_receipt(root))
            .for_each(|root| goal_at(root, &mut |_, _| {}));
        let folders = project
            .folders()
            .into_iter()
            .chain(former.pins.values().flat_map(|pin| pin.targets.keys()));
        let roots = folders
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|folder| Ok((folder, project.target(folder)?)))
            .collect::<Result<BTreeMap<_, _>>>()?;
        for (id, pin) in &former.pins {
            for (folder, placement) in &pin.targets {
                goal_at(roots[folder].clone(), &mut |goal, _| {
                    _ = goal.formerly.insert(id.clone(), placement.tree)
                });
            }
        }
        self.unsigned_pins(current, project).into_iter().for_each(|need| notices.stop(need));
        let allowed = current.catalog.policy()?.licenses.deploy;
        for (id, pin) in &project.lock.pins {
            let mut trees =
                [pin.tree].into_iter().chain(pin.targets.values().map(|placement| placement.tree));
            if let Some(need) = trees
                .find_map(|tree| current.catalog.refused(id, tree, &[]).transpose())
                .transpose()?
            {
                notices.needs.push(need);
                continue;
            }
            if allowed.is_some() {
                // Only the tree can tell its licence. If it cannot be had, nothing is deployed anyway.
                let is_here = self.obtain(current, project, vec![(id, pin)])?.is_empty();
                if let Some(exclusion) = current.catalog.unlicensed(
                    allowed.as_ref().filter(|_| is_here),
                    id,
                    pin.tree,
                )? {
                    notices.needs.push(exclusion.need(id, pin.tree, "is not deployed"));
                    continue;
                }
            }
            for (folder, placement) in &pin.targets {
                let wanted =
                    |owner| Wanted { canonical: pin.tree, deployed: placement.tree, owner };
                goal_at(roots[folder].clone(), &mut |goal, owner| {
                    _ = goal.wanted.insert(id.clone(), wanted(owner))
                });
            }
        }
        Ok(())
    }

    /// Refuses a target that is no folder, or that overlaps the home, the pool, a source or another
    /// target.
    pub(super) fn check_target<'a>(
        &self,
        current: &Current<'_>,
        target: &RealPath,
        others: impl IntoIterator<Item = &'a RealPath>,
    ) -> Result<()> {
        if let Some(file) =
            target.ancestors().find(|path| path.exists()).filter(|path| !path.is_dir())
        {
            return Err(Error::invalid(
                format!(
                    "the target `{target}` cannot be a folder, since `{}` is a file",
                    file.display()
                ),
                "name another target",
            ));
        }
        refuse_overlap(("target", target), ("home", self.store.layout().root()))?;
        if let Some(pool) = &current.settings.pool {
            refuse_overlap(
                ("target", target),
                ("pool folder", &self.environment.real_path(pool)?),
            )?;
        }
        let enclosing = target
            .ancestors()
            .skip(1)
            .find(|folder| has_receipt(folder))
            .map(RealPath::resolve)
            .transpose()?;
        others
            .into_iter()
            .filter(|other| *other != target)
            .try_for_each(|other| refuse_overlap(("target", target), ("target", other)))?;
        enclosing
            .iter()
            .try_for_each(|other| refuse_overlap(("target", target), ("target", other)))?;
        for (name, path) in &current.settings.sources {
            let Some(source) =
                self.environment.real_path(path).ok().filter(|source| source.overlaps(target))
            else {
                continue;
            };
            if current
                .catalog
                .skills()?
                .iter()
                .any(|skill| skill.latest_origins().contains_key(name))
            {
                let hint = format!(
                    "choose another folder, or run `skillstow source remove {name}`, which keeps its skills"
                );
                refuse_overlap(("target", target), ("source", &source))
                    .map_err(|error| error.with_hint(hint))?;
            }
        }
        Ok(())
    }
}

pub(super) fn refuse_overlap(
    (role, path): (&str, &RealPath),
    (other_role, other): (&str, &RealPath),
) -> Result<()> {
    if !path.overlaps(other) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Overlap,
        format!("the {role} `{path}` overlaps the {other_role} `{other}`"),
        "choose folders of which neither contains the other",
    ))
}
