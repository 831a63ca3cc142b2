//! Turns what the planner has found into a flat list of changes, and names that list by an id.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::io::BufWriter;

use super::change::{Change, PinChange, SettingChange, StoreAction};
use super::parts::{CatalogUpdate, ProjectUpdate};
use super::planner::Planner;
use super::request::Maintenance;
use crate::curate::{CatalogChanges, TrustAction, TrustChange};
use crate::git::without_credentials;
use crate::platform::conventions::PathText as _;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// Lists the catalog's changes first, then the store's, the settings', the pins' and each folder's.
pub(super) fn list_changes(planner: &Planner<'_>, edited: CatalogChanges) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    changes.extend(
        edited
            .skills
            .into_iter()
            .map(|change| Change::Skill(change.into())),
    );
    changes.extend(edited.records.into_iter().map(Change::Record));
    changes.extend(edited.trust.into_iter().map(Change::Trust));
    add_history_changes(&planner.catalog, &mut changes);
    add_store_changes(planner, &mut changes)?;
    add_setting_changes(&planner.catalog, &mut changes);
    if let Some(project) = &planner.project {
        add_pin_changes(project, &mut changes);
    }

    let dirs = &planner.disk.dirs;
    changes.reserve_exact(dirs.iter().map(|dir| dir.changes().len()).sum());
    for dir in dirs {
        for change in dir.changes() {
            // In a target, a path beneath a copy is litter that is being removed.
            let is_copy = dir.is_target() && change.path.names().count() == 1;
            changes.push(if is_copy {
                Change::Copy(change)
            } else {
                Change::File(change)
            });
        }
    }
    Ok(changes)
}

/// Hashes all that a person consents to: the old head, the new catalog and the changes.
pub(super) fn plan_id(update: &CatalogUpdate<'_>, changes: &[Change]) -> Result<String> {
    let mut hasher = BufWriter::new(blake3::Hasher::new_derive_key("skillstow plan v1"));
    let content = (
        update.before.head,
        &update.lineage,
        update.after.catalog.root(),
        changes,
    );
    serde_json::to_writer(&mut hasher, &content).map_err(io::Error::from)?;
    Ok(hasher
        .into_inner()
        .map_err(io::Error::from)?
        .finalize()
        .to_string())
}

fn add_history_changes(update: &CatalogUpdate<'_>, changes: &mut Vec<Change>) {
    let parents = &update.lineage.parents;
    let action = if parents.len() > 1 {
        StoreAction::Merge
    } else {
        StoreAction::Advance
    };
    for parent in parents {
        if Some(*parent) != update.before.head {
            changes.push(Change::store(action, format!("snapshot {parent:.12}")));
        }
    }
    if update.lineage.rotates_key {
        let rotation = TrustChange {
            action: TrustAction::RotateKey,
            subject: "this home".into(),
        };
        changes.push(Change::Trust(rotation));
    }
}

fn add_store_changes(planner: &Planner<'_>, changes: &mut Vec<Change>) -> Result<()> {
    let Planner {
        home,
        request,
        disk,
        ..
    } = planner;
    if !request.stored.is_empty() {
        changes.push(Change::store(
            StoreAction::Keep,
            pluralize(request.stored.len(), "tree"),
        ));
    }
    if !disk.home_copies.is_empty() {
        let subject = format!(
            "{} in `{}`, for stubs to point at",
            pluralize(disk.home_copies.len(), "copy"),
            home.store.layout().copies().with_slashes()
        );
        changes.push(Change::store(StoreAction::Keep, subject));
    }
    if home.store.has_repairs() {
        changes.push(Change::store(
            StoreAction::Repair,
            "damaged objects, from intact copies",
        ));
    }

    let mut losses = Vec::new();
    match &request.maintenance {
        Some(Maintenance::Push(push)) => changes.extend(push.changes()),
        Some(Maintenance::Collect(collection)) => losses = collection.losses(home)?,
        Some(Maintenance::Purge(purge)) => losses = purge.find_scope(home)?.losses,
        None => {}
    }
    changes.extend(
        losses
            .into_iter()
            .map(|loss| Change::store(StoreAction::Drop, loss)),
    );
    Ok(())
}

fn add_setting_changes(update: &CatalogUpdate<'_>, changes: &mut Vec<Change>) {
    let before = update.before.settings.entries();
    let after = update.after.settings.entries();
    for key in changed_keys(&before, &after) {
        let value = after.get(key).map(|value| without_credentials(value));
        changes.push(Change::Setting(SettingChange {
            key: key.clone(),
            value,
        }));
    }
}

fn add_pin_changes(project: &ProjectUpdate, changes: &mut Vec<Change>) {
    let before = &project.before.lock.pins;
    let after = &project.after.lock.pins;
    for skill in changed_keys(before, after) {
        let new_pin = after.get(skill);
        changes.push(Change::Pin(PinChange {
            skill: skill.clone(),
            before: before.get(skill).map(|pin| pin.tree),
            after: new_pin.map(|pin| pin.tree),
            targets: new_pin
                .map(|pin| pin.targets.keys().cloned().collect())
                .unwrap_or_default(),
        }));
    }
}

/// Returns the keys that have been added, removed or given another value.
fn changed_keys<'m, K: Ord, V: PartialEq>(
    before: &'m BTreeMap<K, V>,
    after: &'m BTreeMap<K, V>,
) -> BTreeSet<&'m K> {
    before
        .keys()
        .chain(after.keys())
        .filter(|key| before.get(key) != after.get(key))
        .collect()
}
