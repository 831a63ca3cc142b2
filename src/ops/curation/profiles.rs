//! Profiles, their targets, and this machine's own choices.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::{
    Capability, Mode, Predicate, ProfileName, RoleName, SetName, Settings, TargetName,
};
use crate::curate::Session;
use crate::curate::amend::Direction;
use crate::curate::local::{Configure, Disable};
use crate::curate::profile::{EditTarget, ProfileEdit, TargetAction, TargetEdit};
use crate::git::without_credentials;
use crate::home::known_dirs::profile_folders;
use crate::home::overlap_check::{check_places, check_target, refuse_overlap};
use crate::home::{Home, HomeState};
use crate::object::SnapshotId;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::Request;
use crate::plan::request::SyncOptions;
use crate::skill::{SkillId, SkillRole};
use crate::source::Location;
use crate::trust::Fingerprint;
use crate::util::error::Result;
use crate::util::path::RealPath;

/// A named list of targets.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct ProfileInfo {
    pub(crate) name: ProfileName,
    pub(crate) description: String,
    /// Whether this machine uses it.
    pub(crate) current: bool,
    pub(crate) targets: Vec<TargetInfo>,
}

/// A target as its profile has it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct TargetInfo {
    pub(crate) name: TargetName,
    /// Unset if it has no folder on this machine.
    pub(crate) path: Option<RealPath>,
    pub(crate) agent: Option<String>,
    pub(crate) role: Option<RoleName>,
    pub(crate) capabilities: BTreeSet<Capability>,
    pub(crate) rules: BTreeSet<Predicate>,
    pub(crate) exclude: BTreeSet<SkillId>,
    pub(crate) budget: Option<u32>,
    pub(crate) mode: Mode,
    pub(crate) visible: BTreeSet<SkillId>,
    pub(crate) skill_role: Option<SkillRole>,
    pub(crate) pin_links: bool,
    pub(crate) sets: BTreeSet<SetName>,
    /// The revision that its sets are frozen at.
    pub(crate) at: Option<SnapshotId>,
    pub(crate) writer: Option<Fingerprint>,
    /// On this machine.
    pub(crate) disabled: bool,
}

/// Every profile, in order of name.
pub(crate) fn list_profiles(home: &Home) -> Result<Vec<ProfileInfo>> {
    let current = home.current()?;
    let names: BTreeSet<_> =
        current.catalog.profile_names()?.into_iter().chain([ProfileName::default()]).collect();
    names.into_iter().map(|name| profile_info(home, &current, name)).collect()
}

/// The profile `name`, or else this machine's.
pub(crate) fn show_profile(home: &Home, name: Option<ProfileName>) -> Result<ProfileInfo> {
    let current = home.current()?;
    profile_info(home, &current, name.unwrap_or_else(|| current.settings.profile.clone()))
}

fn profile_info(
    home: &Home,
    HomeState { catalog, settings, .. }: &HomeState<'_>,
    name: ProfileName,
) -> Result<ProfileInfo> {
    let (profile, current) = (catalog.known_profile(&name)?, name == settings.profile);
    let targets = profile.targets.into_iter().map(|(name, target)| TargetInfo {
        path: target.locate(settings, &home.environment).ok(),
        disabled: current && settings.disabled.targets.contains(&name),
        name,
        agent: target.agent,
        role: target.role,
        capabilities: target.capabilities,
        rules: target.rules,
        exclude: target.exclude,
        budget: target.budget,
        mode: target.mode.unwrap_or_default(),
        visible: target.visible,
        skill_role: target.skill_role,
        pin_links: target.pin_links,
        sets: target.assignment.sets,
        at: target.assignment.at,
        writer: target
            .assignment
            .writer
            .filter(|writer| !catalog.trust.revoked_keys.contains_key(writer)),
    });
    Ok(ProfileInfo {
        name,
        description: profile.description.unwrap_or_default(),
        current,
        targets: targets.collect(),
    })
}

/// Plans a new profile: empty, or with the targets and routes of `from`.
pub(crate) fn plan_profile_create(
    home: &Home,
    name: ProfileName,
    description: String,
    from: Option<ProfileName>,
) -> Result<Plan<'_>> {
    make_plan(home, Request::of(ProfileEdit::Create { name, description, from }, None))
}

/// Plans using a profile on this machine.
pub(crate) fn plan_profile_use(
    home: &Home,
    name: ProfileName,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    make_plan(home, Request::of(ProfileEdit::Use(name), sync))
}

/// Plans removing a profile with its routes.
pub(crate) fn plan_profile_remove(home: &Home, name: ProfileName) -> Result<Plan<'_>> {
    make_plan(home, Request::of(ProfileEdit::Remove(name), None))
}

/// Plans a new target: an agent's id, a path with a `/`, or any name if `edit` has a path.
pub(crate) fn plan_target_add(
    home: &Home,
    target: String,
    edit: TargetEdit,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    plan_target(home, TargetAction::Add, target, edit, sync)
}

/// Plans changing a target.
pub(crate) fn plan_target_set(
    home: &Home,
    target: String,
    edit: TargetEdit,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    plan_target(home, TargetAction::Set, target, edit, sync)
}

/// Plans removing a target with its routes. The next `sync` prunes its copies.
pub(crate) fn plan_target_remove(
    home: &Home,
    target: String,
    profile: Option<ProfileName>,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    plan_target(
        home,
        TargetAction::Remove,
        target,
        TargetEdit { profile, ..TargetEdit::default() },
        sync,
    )
}

fn plan_target(
    home: &Home,
    action: TargetAction,
    typed: String,
    edit: TargetEdit,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    plan_with_new_folders(home, Request::of(EditTarget { action, typed, edit }, sync))
}

/// Refuses a plan that would make a target of a folder which cannot be one.
pub(crate) fn plan_with_new_folders(home: &Home, request: Request) -> Result<Plan<'_>> {
    let plan = make_plan(home, request)?;
    let (before, after) =
        (profile_folders(home, plan.before())?.0, profile_folders(home, plan.after())?.0);
    let served = || after.iter().filter(|(_, names)| !names.is_empty()).map(|(root, _)| root);
    served()
        .filter(|root| !before.contains_key(root))
        .try_for_each(|root| check_target(home, plan.after(), root, after.keys()))?;
    Ok(plan)
}

/// Plans doing without `skills` on this machine: everywhere, or at `targets`. With no skills, it is
/// those whole targets. To remove is to enable.
pub(crate) fn plan_disable(
    home: &Home,
    skills: BTreeSet<SkillId>,
    targets: Vec<String>,
    direction: Direction,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    make_plan(home, Request::of(Disable { skills, targets, direction }, sync))
}

/// This machine's settings, without credentials.
pub(crate) fn local_settings(home: &Home) -> Result<BTreeMap<String, String>> {
    Ok(Settings::load(home.store.layout())?
        .entries()
        .into_iter()
        .map(|(key, value)| (key, without_credentials(&value)))
        .collect())
}

/// Plans hiding this machine's routers from agents' listings, or showing them again.
pub(crate) fn plan_router(home: &Home, is_on: bool, sync: Option<SyncOptions>) -> Result<Plan<'_>> {
    let edit = move |session: &mut Session<'_>| {
        session.settings.disabled.router = !is_on;
        Ok(format!("Switch the router {}", if is_on { "on" } else { "off" }))
    };
    make_plan(home, Request::of(edit, sync))
}

/// Plans setting a key that has no command of its own, or without a value unsetting it.
pub(crate) fn plan_setting(home: &Home, key: String, value: Option<String>) -> Result<Plan<'_>> {
    let plan = make_plan(home, Request::of(Configure { key, value }, None))?;
    let [old, new] = [plan.before(), plan.after()].map(|side| &side.settings.sources);
    for (_, path) in new.iter().filter(|(name, path)| old.get(*name) != Some(path)) {
        let source = home.environment.real_path(path)?;
        refuse_overlap(("source", &source), ("home", home.store.layout().root()))?;
        check_places(home, plan.before(), Some(&Location::Folder(source)), [].iter())?;
    }
    if let Some(path) = plan
        .after()
        .settings
        .backup
        .as_ref()
        .filter(|_| plan.after().settings.backup != plan.before().settings.backup)
    {
        let backup = home.environment.real_path(path)?;
        let targets = profile_folders(home, plan.after())?
            .0
            .into_keys()
            .filter(|target| backup.starts_with(target));
        targets.into_iter().try_for_each(|target| {
            refuse_overlap(("backup folder", &backup), ("target", &target))
        })?;
    }
    Ok(plan)
}
