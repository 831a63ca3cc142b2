//! Works out what a project's lock wants in each of its targets.

use std::collections::{BTreeMap, BTreeSet};

use super::obtain::obtain_pins;
use crate::catalog::Catalog;
use crate::deploy::{CopyKind, DesiredState, Owner, Wanted};
use crate::folder::disk::has_receipt;
use crate::home::known_dirs::KnownFolders;
use crate::home::pin_license::license_for_deployment;
use crate::home::vouching::unsigned_pins;
use crate::home::{Home, HomeState};
use crate::project::{Copies, Lock, Pin, Project};
use crate::skill::SkillId;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Notices};
use crate::util::path::RealPath;

/// Adds the targets of `project` to `states`. Where it shares a folder with the profile, its lock
/// decides. `former` is the lock from before this command.
pub(in crate::plan) fn add_project_targets(
    home: &Home,
    current: &HomeState<'_>,
    project: &Project,
    former: &Lock,
    states: &mut BTreeMap<RealPath, DesiredState>,
    notices: &mut Notices,
) -> Result<()> {
    // A folder that is no longer a target still has copies to prune.
    for root in KnownFolders::load(home.store.layout())?.others {
        if root.starts_with(&project.root) && has_receipt(&root) {
            claim_folder(states, project, &root);
        }
    }
    let mut folders = BTreeSet::from_iter(project.folders());
    folders.extend(former.pins.values().flat_map(|pin| pin.targets.keys()));
    let mut roots = BTreeMap::new();
    for folder in folders {
        roots.insert(folder, project.target(folder)?);
    }
    for (id, pin) in &former.pins {
        for (folder, placement) in &pin.targets {
            let (desired, _) = claim_folder(states, project, &roots[folder]);
            desired.previously_pinned.insert(id.clone(), placement.tree);
        }
    }

    for need in unsigned_pins(home, current, project) {
        notices.stop(need);
    }
    let allowed_licenses = current.catalog.policy()?.licenses.deploy;
    if allowed_licenses.is_some() {
        // The loop needs the trees, and asking for all at once fetches their origins side by side.
        let mut pins: Vec<_> = project.lock.pins.iter().collect();
        pins.retain(|(id, pin)| matches!(refusal_of_pin(&current.catalog, id, pin), Ok(None)));
        obtain_pins(home, current, project, pins)?;
    }
    for (id, pin) in &project.lock.pins {
        if let Some(need) = refusal_of_pin(&current.catalog, id, pin)? {
            notices.needs.push(need);
            continue;
        }
        // Only the tree can tell its licence. If it cannot be had, nothing is deployed anyway.
        let mut unreadable = None;
        if let Some(allowed) = &allowed_licenses
            && home.store.has_intact_tree(pin.tree)
            && obtain_pins(home, current, project, vec![(id, pin)])?.is_empty()
        {
            match license_for_deployment(home, &current.catalog, project, id, pin) {
                Ok(license) => {
                    if let Some(exclusion) =
                        current.catalog.disallowed(&license, allowed, pin.tree)?
                    {
                        notices
                            .needs
                            .push(exclusion.need(id, pin.tree, "is not deployed"));
                        continue;
                    }
                }
                Err(error) => {
                    let message = format!("its licence could not be read: {error}");
                    unreadable = Some(Error::new(error.kind(), message, error.hint()));
                }
            }
        }
        for (folder, placement) in &pin.targets {
            let (desired, owner) = claim_folder(states, project, &roots[folder]);
            let wanted = Wanted {
                canonical: pin.tree,
                deployed: placement.tree,
                owner,
                kind: CopyKind::Copy,
            };
            desired.wanted.insert(id.clone(), wanted);
            // The copies stay as they are until the licence can be told.
            if let Some(error) = &unreadable {
                desired.unknown.insert(id.clone(), error.clone());
            }
        }
    }
    Ok(())
}

/// Makes `project` an owner of the folder at `root`. Returns that folder's state, and the owner.
fn claim_folder<'s>(
    states: &'s mut BTreeMap<RealPath, DesiredState>,
    project: &Project,
    root: &RealPath,
) -> (&'s mut DesiredState, Owner) {
    let owner = Owner::project(&project.relative(root).unwrap_or_default());
    let desired = states.entry(root.clone()).or_insert_with(|| DesiredState {
        is_committed: project.file.copies == Copies::Committed,
        ..DesiredState::empty(root)
    });
    desired
        .owners
        .insert(owner.clone(), project.root.to_string());
    (desired, owner)
}

/// Returns a need if the catalog has rejected or revoked the pin's tree, or has revoked its base.
fn refusal_of_pin(catalog: &Catalog<'_>, id: &SkillId, pin: &Pin) -> Result<Option<Need>> {
    let mut trees = vec![pin.tree];
    trees.extend(pin.targets.values().map(|placement| placement.tree));
    if let Some((base, _)) = &pin.base
        && catalog.trust.revoked_trees.contains_key(base)
    {
        trees.push(*base);
    }
    for tree in trees {
        if let Some(need) = catalog.refused(id, tree, &[])? {
            return Ok(Some(need));
        }
    }
    Ok(None)
}
