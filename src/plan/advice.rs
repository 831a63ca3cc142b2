//! Warns of how agents will see the targets after a deployment.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools as _;

use super::listing_budget::ListingBudget;
use super::parts::{DiskUpdate, skill_at};
use super::planner::Planner;
use super::readers::{AgentInUse, agents_in_use};
use crate::agent::{Agent, Namesakes};
use crate::deploy::{CopyAction, Receipt};
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Warning, some_skills};
use crate::util::path::RealPath;

/// Warns of each target whose descriptions will not fit into its agent's context, and of skills
/// that an agent will see twice. Only a command that causes this, or adds to it, is told.
pub(super) fn advise_on_targets(planner: &mut Planner<'_>) -> Result<()> {
    if let Some(warnings) = double_exposure_warnings(planner) {
        planner.notices.warnings.extend(warnings);
    }
    let after = &planner.catalog.after;
    let profile = after.catalog.profile(&after.settings.profile)?;
    let before = &planner.catalog.before;
    let former_profile = before.catalog.profile(&before.settings.profile)?;
    let store = &planner.home.store;
    for dir in planner.disk.dirs.iter().filter(|dir| dir.is_target()) {
        let budget_in = |profile| {
            ListingBudget::at(
                &dir.root,
                planner.disk.targets_at(&dir.root),
                profile,
                planner.project_after(),
            )
        };
        let budget = budget_in(&profile);
        let Some(limit) = budget.limit else { continue };
        let has_new_limit = budget_in(&former_profile).limit != Some(limit);
        let is_concerned = has_new_limit || dir.arrivals().next().is_some();
        if !is_concerned || planner.router_dirs.contains(&dir.root) {
            continue;
        }
        let installs = dir
            .changes()
            .any(|change| change.action == CopyAction::Install);
        if budget.exceeds(limit, store, &skills_afterwards(&planner.disk, &dir.root))
            && (installs || has_new_limit || !budget.exceeds(limit, store, &skills_now(&dir.root)))
        {
            let message = format!(
                "listing the skills in `{}` takes over {limit} characters, past which descriptions \
                 are cut; see `skillstow budget`",
                dir.root
            );
            planner.notices.warn(Code::ListingBudget, message);
        }
    }
    Ok(())
}

/// Returns the skills that the target at `root` holds, with their trees.
fn skills_now(root: &RealPath) -> BTreeMap<SkillId, TreeId> {
    let entries = Receipt::load(root)
        .map(|(receipt, _)| receipt.skills)
        .unwrap_or_default();
    entries
        .into_iter()
        .map(|(id, entry)| (id, entry.canonical))
        .collect()
}

/// Like [`skills_now`], once the plan has been applied.
fn skills_afterwards(disk: &DiskUpdate, root: &RealPath) -> BTreeMap<SkillId, TreeId> {
    let mut skills = skills_now(root);
    for dir in disk
        .dirs
        .iter()
        .filter(|dir| dir.is_target() && dir.root == *root)
    {
        for change in dir.changes() {
            if change.action == CopyAction::Remove
                && let Some(id) = skill_at(&change.path)
            {
                skills.remove(&id);
            }
        }
        skills.extend(
            dir.arrivals()
                .filter_map(|(path, tree)| Some((skill_at(path)?, tree))),
        );
    }
    skills
}

/// The skills in each target's folder.
type Contents = BTreeMap<RealPath, BTreeSet<SkillId>>;

/// Returns a warning for each agent that will find a newly installed skill in two of its folders.
fn double_exposure_warnings(planner: &Planner<'_>) -> Option<Vec<Warning>> {
    let disk = &planner.disk;
    let mut installed = BTreeSet::new();
    for change in disk
        .dirs
        .iter()
        .filter(|dir| dir.is_target())
        .flat_map(|dir| dir.changes())
    {
        if change.action == CopyAction::Install {
            installed.extend(skill_at(&change.path));
        }
    }
    let mut roots: BTreeSet<_> = disk.target_names.keys().cloned().collect();
    if let Some(project) = planner.project_after() {
        roots.extend(
            project
                .folders()
                .into_iter()
                .filter_map(|folder| project.target(folder).ok()),
        );
    }
    if roots.len() < 2 || installed.is_empty() {
        return None;
    }
    let mut contents = Contents::new();
    for root in &roots {
        contents.insert(
            root.clone(),
            skills_afterwards(disk, root).into_keys().collect(),
        );
    }

    let agents = agents_in_use(planner);
    let mut warnings = Vec::new();
    for AgentInUse { agent, folders } in &agents {
        let read: Vec<_> = contents
            .iter()
            .filter(|(root, _)| folders.contains(root))
            .collect();
        let is_twice = |id: &&SkillId| read.iter().filter(|(_, ids)| ids.contains(id)).count() > 1;
        let duplicates: Vec<_> = installed.iter().filter(is_twice).collect();
        if duplicates.is_empty() {
            continue;
        }
        let skills = some_skills(duplicates.iter().copied());
        let effect = match agent.namesakes() {
            Namesakes::Listed => format!("see {skills} twice"),
            Namesakes::Reported => format!("report a conflict for {skills}"),
            Namesakes::Dropped => continue,
        };
        let mut message = format!(
            "{} will {effect}, since it reads {}",
            agent.name,
            read.iter()
                .map(|(root, _)| format!("`{root}`"))
                .join(" and ")
        );
        let spare = spare_copies(planner, agent, &agents, &contents, &duplicates);
        if !spare.is_empty() {
            message += &format!(
                "; `skillstow remove {} --from {} --sync` drops the spare copies in its own folder",
                spare.join(" "),
                agent.id
            );
        }
        warnings.push(Warning::new(Code::DoubleExposure, message));
    }
    Some(warnings)
}

/// Returns those of `duplicates` that can be taken off the target of `agent`, while every agent
/// that reads its folder still finds them in another.
fn spare_copies<'a>(
    planner: &Planner<'_>,
    agent: &Agent,
    agents: &[AgentInUse],
    contents: &Contents,
    duplicates: &[&'a SkillId],
) -> Vec<&'a str> {
    // A folder that several targets share keeps its copy until the last of them drops it.
    let own_target = planner.disk.target_names.iter().find_map(|(root, names)| {
        let name = names.first()?;
        (names.len() == 1 && name.as_str() == agent.id).then_some((root, name))
    });
    let Some((own_folder, name)) = own_target else {
        return Vec::new();
    };

    let after = &planner.catalog.after;
    let mut spare = Vec::new();
    for id in duplicates {
        let finds_another = |reader: &AgentInUse| {
            let mut others = reader.folders.iter().filter(|folder| *folder != own_folder);
            others.any(|folder| contents.get(folder).is_some_and(|ids| ids.contains(id)))
        };
        // `remove --from` does not take out what a set brings in.
        let is_routed = after.catalog.skill(id).ok().flatten().is_some_and(|skill| {
            skill
                .routes()
                .any(|route| route == (&after.settings.profile, name))
        });
        let mut readers = agents
            .iter()
            .filter(|reader| reader.folders.contains(own_folder));
        if is_routed && readers.all(finds_another) {
            spare.push(id.as_str());
        }
    }
    spare
}
