//! Editing profiles and their targets.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::amend::Direction;
use super::{Edit, Session};
use crate::agent::Agent;
use crate::catalog::layout::CatalogDir;
use crate::catalog::{
    Capability, Mode, NamedTarget, Predicate, Profile, ProfileName, RoleName, TargetName,
    TargetRecord,
};
use crate::skill::{SkillId, SkillRole};
use crate::util::error::{Error, Result};

pub(crate) enum ProfileEdit {
    Create { name: ProfileName, description: String, from: Option<ProfileName> },
    Use(ProfileName),
    Remove(ProfileName),
}

impl Edit for ProfileEdit {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let catalog = session.draft.base.clone();
        match self {
            Self::Create { name, .. } if catalog.profile_names()?.contains(name) => {
                Err(Error::invalid(
                    format!("the profile `{name}` exists already"),
                    "choose another name",
                ))
            }
            Self::Create { name, description, from } => {
                let model = from
                    .as_ref()
                    .map(|from| catalog.known_profile(from))
                    .transpose()?
                    .unwrap_or_default();
                let profile = Profile { description: Some(description.clone()), ..model };
                session.draft.edit(CatalogDir::Profiles.path(name), |stored| *stored = profile)?;
                if let Some(from) = from {
                    session.reroute(|routes| {
                        routes.extend(
                            routes.get(from).cloned().map(|targets| (name.clone(), targets)),
                        )
                    })?;
                }
                Ok(format!("Create the profile {name}"))
            }
            Self::Use(name) => {
                catalog.known_profile(name)?;
                session.settings.profile = name.clone();
                Ok(format!("Use the profile {name}"))
            }
            Self::Remove(name) if *name == session.settings.profile => Err(Error::invalid(
                format!("this machine uses the profile `{name}`"),
                "run `skillstow profile use` with another first",
            )),
            Self::Remove(name) => {
                catalog.known_profile(name)?;
                session.draft.set(CatalogDir::Profiles.path(name), None);
                session.reroute(|routes| _ = routes.remove(name))?;
                Ok(format!("Remove the profile {name}"))
            }
        }
    }
}

/// What to give a target, or to take from it.
#[derive(Clone, Debug, Default)]
pub(crate) struct TargetEdit {
    /// Its folder on this machine. For an agent, it stands in for the agent's own.
    pub(crate) path: Option<PathBuf>,
    /// The agent that reads a folder.
    pub(crate) agent: Option<String>,
    /// It gets this role's sets besides its own.
    pub(crate) role: Option<RoleName>,
    /// What it offers to skills and sets.
    pub(crate) capabilities: BTreeSet<Capability>,
    /// It gets every skill that matches one of these.
    pub(crate) rules: BTreeSet<Predicate>,
    pub(crate) exclude: BTreeSet<SkillId>,
    /// Characters of names and descriptions, in place of its agent's limit.
    pub(crate) budget: Option<u32>,
    pub(crate) mode: Option<Mode>,
    /// Skills that stay in the agent's listing beside a router.
    pub(crate) visible: BTreeSet<SkillId>,
    /// It takes only the skills of this role, and the shared ones.
    pub(crate) skill_role: Option<SkillRole>,
    /// Links that leave a skill become URLs at its commit.
    pub(crate) pin_links: bool,
    pub(crate) direction: Direction,
    /// The profile, if not this machine's.
    pub(crate) profile: Option<ProfileName>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TargetAction {
    Add,
    Set,
    Remove,
}

pub(crate) struct EditTarget {
    pub(crate) action: TargetAction,
    pub(crate) typed: String,
    pub(crate) edit: TargetEdit,
}

impl Edit for EditTarget {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let Self { action, typed, edit } = self;
        let mut names = BTreeSet::new();
        session.edit_profile(edit.profile.as_ref(), |session, profile| {
            names = match (action, typed.parse::<TargetName>()) {
                // With a path, any name will do, and other machines give it their own.
                (TargetAction::Add, Ok(name))
                    if edit.path.is_some() && Agent::find(typed).is_err() =>
                {
                    profile
                        .targets
                        .entry(name.clone())
                        .or_insert_with(|| TargetRecord::named(&name));
                    [name].into()
                }
                (TargetAction::Add, _) => session.find_or_add(profile, typed)?,
                _ => profile.find(typed, &session.settings, session.environment)?,
            };
            profile
                .targets
                .retain(|name, _| *action != TargetAction::Remove || !names.contains(name));
            profile
                .targets
                .iter_mut()
                .filter(|(name, _)| names.contains(*name))
                .try_for_each(|(name, target)| edit.change(name, target, session))
        })?;
        let listed = names.iter().map(TargetName::as_str).collect::<Vec<_>>().join(", ");
        if *action != TargetAction::Remove {
            return Ok(format!(
                "{} the target {listed}",
                if *action == TargetAction::Add { "Add" } else { "Change" }
            ));
        }
        let profile = edit.profile.clone().unwrap_or_else(|| session.settings.profile.clone());
        session.reroute(|routes| {
            _ = routes.entry(profile.clone()).and_modify(|targets| *targets = &*targets - &names)
        })?;
        Ok(format!("Remove the target {listed}"))
    }
}

impl TargetEdit {
    fn change(
        &self,
        name: &TargetName,
        target: &mut TargetRecord,
        session: &mut Session<'_>,
    ) -> Result<()> {
        let (catalog, way) = (&session.draft.base, self.direction);
        let agent = self
            .agent
            .as_deref()
            .map(|typed| Ok::<_, Error>(Agent::find(typed)?.id.to_owned()))
            .transpose()?;
        if target.slot.is_none()
            && agent
                .as_ref()
                .is_some_and(|agent| agent != name.as_str() || way == Direction::Remove)
        {
            return Err(Error::invalid(
                format!("`{name}` is an agent's own folder"),
                "`--agent` is for a target that is a path",
            ));
        }
        let is_elsewhere =
            self.profile.as_ref().is_some_and(|profile| *profile != session.settings.profile);
        if self.path.is_some()
            && is_elsewhere
            && (name.is_agent()
                || catalog.profile(&session.settings.profile)?.targets.contains_key(name))
        {
            return Err(Error::invalid(
                format!("a path for `{name}` would hold on this machine in every profile"),
                "give that folder a name of its own, with `--agent`, or set the path on the machines that use that profile",
            ));
        }
        way.value(&mut target.agent, &agent);
        self.role
            .iter()
            .filter(|_| way == Direction::Add)
            .try_for_each(|role| catalog.known_role(role).map(drop))?;
        way.value(&mut target.role, &self.role);
        way.value(&mut target.budget, &self.budget);
        way.value(&mut target.mode, &self.mode);
        target.mode = target.mode.filter(|mode| *mode != Mode::Copy);
        way.value(&mut target.skill_role, &self.skill_role);
        target.pin_links = if self.pin_links { way == Direction::Add } else { target.pin_links };
        way.checked(&mut target.visible, &self.visible, |id| catalog.known_id(id))?;
        way.list(&mut target.capabilities, &self.capabilities);
        way.checked(&mut target.rules, &self.rules, |rule| rule.checked(catalog))?;
        way.checked(&mut target.exclude, &self.exclude, |id| catalog.known_id(id))?;
        let slot = target.slot.as_ref().unwrap_or(name);
        match (&self.path, way) {
            (None, _) => {}
            (Some(path), Direction::Add) => {
                _ = session
                    .settings
                    .slots
                    .insert(slot.clone(), session.environment.real_path(path)?.to_path_buf())
            }
            (Some(_), Direction::Remove) => _ = session.settings.slots.remove(slot),
        }
        Ok(())
    }
}

impl Session<'_> {
    /// Changes the profile `name`, or else this machine's.
    pub(super) fn edit_profile(
        &mut self,
        name: Option<&ProfileName>,
        change: impl FnOnce(&mut Self, &mut Profile) -> Result<()>,
    ) -> Result<()> {
        let name = name.unwrap_or(&self.settings.profile).clone();
        let mut profile = if name == self.settings.profile {
            self.draft.base.chosen_profile(&name)?
        } else {
            self.draft.base.known_profile(&name)?
        };
        change(self, &mut profile)?;
        // Other machines may use it, so it must not vanish with its last target.
        if profile.targets.is_empty() && name != ProfileName::default() {
            profile.description.get_or_insert_default();
        }
        self.draft.edit(CatalogDir::Profiles.path(&name), |stored| *stored = profile)
    }

    /// The targets that `typed` means in `profile`, which gains one if there is none.
    pub(super) fn find_or_add(
        &mut self,
        profile: &mut Profile,
        typed: &str,
    ) -> Result<BTreeSet<TargetName>> {
        if let Ok(names) = profile.find(typed, &self.settings, self.environment) {
            return Ok(names);
        }
        let target = NamedTarget::parse(typed, &self.settings, self.environment)?;
        self.remember_slot(&target);
        profile.targets.insert(target.name.clone(), target.record);
        Ok([target.name].into())
    }

    pub(super) fn remember_slot(&mut self, target: &NamedTarget) {
        if let Some(slot) = &target.record.slot {
            self.settings.slots.entry(slot.clone()).or_insert_with(|| target.path.to_path_buf());
        }
    }

    fn reroute(
        &mut self,
        change: impl Fn(&mut std::collections::BTreeMap<ProfileName, BTreeSet<TargetName>>),
    ) -> Result<()> {
        for mut skill in self.draft.base.skills()? {
            let before = skill.record.routes.clone();
            change(&mut skill.record.routes);
            skill.record.routes.retain(|_, targets| !targets.is_empty());
            if skill.record.routes != before {
                self.draft.put_skill(&skill)?;
            }
        }
        Ok(())
    }
}
