//! Plans keeping the pool folder in line with the catalog.
//!
//! A command that is about the pool stops if the folder cannot be written. Any other command goes
//! ahead, and warns that the folder stays behind.

use std::sync::Arc;

use super::parts::DiskUpdate;
use super::planner::Planner;
use super::request::PoolRequest;
use crate::catalog::Catalog;
use crate::deploy::DirPlan;
use crate::exchange::pool::folder::PoolFolder;
use crate::home::export_guard::{export_blocker, secret_in_headers};
use crate::skill::SkillId;
use crate::store::History;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Need;
use crate::util::path::RealPath;

pub(super) fn plan_pool(planner: &mut Planner<'_>) -> Result<()> {
    let request = Arc::clone(&planner.request);
    if let Some(pool) = &request.pool {
        return plan_requested_pool(planner, pool);
    }
    match &planner.catalog.after.settings.pool {
        Some(path) if planner.catalog.moves_head()? => {
            let root = planner.home.environment.real_path(path)?;
            plan_following_pool(planner, &root)
        }
        _ => Ok(()),
    }
}

/// What writing the pool folder would come to.
enum PoolUpdate {
    Steps(DirPlan),
    /// A secret or a refused tree would be written there.
    Withheld(Need),
    /// The folder cannot be written, for this reason.
    Impossible(String),
}

fn plan_requested_pool(planner: &mut Planner<'_>, pool: &PoolRequest) -> Result<()> {
    let root = &pool.root;
    let committed = pool
        .committed
        .map(|tree| Catalog::unchecked(&planner.home.store, tree));
    match find_update(planner, root, committed.as_ref())? {
        PoolUpdate::Steps(dir) => add_pool_dir(&mut planner.disk, dir),
        PoolUpdate::Withheld(need) => planner.notices.stop(need),
        PoolUpdate::Impossible(why) => {
            let message = format!("the pool folder `{root}` cannot be written: {why}");
            planner.notices.stop(Need::run(
                Code::PoolEdited,
                message,
                &["commit", &root.to_string()],
            ));
        }
    }
    Ok(())
}

fn plan_following_pool(planner: &mut Planner<'_>, root: &RealPath) -> Result<()> {
    let update = if let Some(skill) = unexportable_skill(&planner.catalog.after.catalog)? {
        PoolUpdate::Impossible(format!("policy does not let `{skill}` be exported"))
    } else if PoolFolder::is_at(root) {
        find_update(planner, root, None)?
    } else {
        PoolUpdate::Impossible("it is no longer there".into())
    };
    let why = match update {
        PoolUpdate::Steps(dir) => {
            add_pool_dir(&mut planner.disk, dir);
            return Ok(());
        }
        PoolUpdate::Withheld(need) => need.message,
        PoolUpdate::Impossible(why) => format!("{why}; `skillstow commit` brings the two together"),
    };
    planner.notices.warn(
        Code::PoolBehind,
        format!("the pool folder `{root}` stays behind, since {why}"),
    );
    Ok(())
}

/// `committed` is the catalog that the folder's files were read as, if the command commits them.
fn find_update(
    planner: &Planner<'_>,
    root: &RealPath,
    committed: Option<&Catalog<'_>>,
) -> Result<PoolUpdate> {
    let home = planner.home;
    let after = &planner.catalog.after.catalog;
    let history = History::load(&home.store, planner.catalog.lineage.parents.iter().copied())?;
    let folder = PoolFolder::open(&home.store, root, home.caching())?;

    let tips = folder.tips(&history);
    let in_folder = history.ancestors(tips.iter().copied());
    let new_headers = history.iter().filter(|(id, _)| !in_folder.contains(id));
    if let Some(need) = secret_in_headers(after, new_headers)? {
        return Ok(PoolUpdate::Withheld(need));
    }
    let signed = tips
        .first()
        .and_then(|tip| Catalog::at(&home.store, Some(*tip)).ok());
    let shown = committed
        .cloned()
        .or(signed)
        .unwrap_or_else(|| Catalog::blank(&home.store));
    if let Some(need) = export_blocker(home, after, &shown, after)? {
        return Ok(PoolUpdate::Withheld(need));
    }
    Ok(match folder.plan_update(after, &history, committed)? {
        Ok(dir) => PoolUpdate::Steps(dir),
        Err(why) => PoolUpdate::Impossible(why),
    })
}

/// Adds the pool's steps. Where an `undo` has steps for the same paths, those win.
fn add_pool_dir(disk: &mut DiskUpdate, mut pool: DirPlan) {
    let root = pool.root.clone();
    for undone in disk.dirs.extract_if(.., |dir| dir.root == root) {
        pool.overrule(undone);
    }
    disk.pool_dir = Some(disk.dirs.len());
    disk.dirs.push(pool);
}

/// Returns a skill whose licence keeps it out of the pool folder, if there is one.
fn unexportable_skill(catalog: &Catalog<'_>) -> Result<Option<SkillId>> {
    let Some(allowed) = catalog.policy()?.licenses.export else {
        return Ok(None);
    };
    for skill in catalog.skills()? {
        for tree in [skill.accepted, skill.pending].into_iter().flatten() {
            if catalog
                .unlicensed(Some(&allowed), &skill.id, tree)?
                .is_some()
            {
                return Ok(Some(skill.id));
            }
        }
    }
    Ok(None)
}
