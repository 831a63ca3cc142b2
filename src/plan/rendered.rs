//! The extra steps and warnings for a target that gets a router or stubs.

use itertools::Itertools as _;

use super::parts::skill_at;
use super::planner::Planner;
use super::readers::warn_of_readers;
use crate::catalog::Presentation;
use crate::deploy::{DirPlan, Receipt, SkipReason};
use crate::folder::compare::{Detail, Version};
use crate::home::copies::{copy_path, faulty_copies};
use crate::home::rendered::RenderedTarget;
use crate::platform::conventions::PathText as _;
use crate::util::code::Code;
use crate::util::error::Result;

/// Adds to the plan what `rendered` needs besides the steps in `dir`.
pub(super) fn note_rendered_target(
    planner: &mut Planner<'_>,
    dir: &DirPlan,
    rendered: &RenderedTarget,
    presentation: &Presentation,
) -> Result<()> {
    let home = planner.home;
    if rendered.router().is_some() {
        planner.router_dirs.insert(dir.root.clone());
    }
    for (copy, _) in faulty_copies(home, &rendered.copies, home.caching())? {
        planner.disk.home_copies.insert(copy);
    }
    if !dir.is_empty() {
        for message in &rendered.warnings {
            planner.notices.warn(Code::Rendering, message);
        }
        // These hold for the folder as a whole, so they come when it gets its router or its stubs.
        let (receipt, _) = Receipt::load(&dir.root)?;
        if !receipt.skills.values().any(|entry| entry.is_generated()) {
            warn_of_readers(planner, &dir.root, presentation);
        }
    }
    if !rendered.copies.is_empty() {
        warn_of_local_files_beside_stubs(planner, dir, rendered);
        warn_of_edited_copies(planner, dir)?;
    }
    Ok(())
}

/// A skill with a stub runs from the home's copy, which every target shares. One target's local
/// files, such as its credentials, are therefore not taken there unasked.
fn warn_of_local_files_beside_stubs(
    planner: &mut Planner<'_>,
    dir: &DirPlan,
    rendered: &RenderedTarget,
) {
    for change in dir.changes().filter(|change| !change.local.is_empty()) {
        let Some(id) = skill_at(&change.path) else {
            continue;
        };
        let Some(copy) = rendered.copies.iter().find(|copy| copy.id == id) else {
            continue;
        };
        let message = format!(
            "`{id}` will run from `{}`, which all its stubs share; if it needs them, move its \
             local \
             files there from `{}/{id}`: {}",
            copy_path(planner.home, &id, copy.tree).with_slashes(),
            dir.root,
            change.local.iter().join(", ")
        );
        planner.notices.warn(Code::LocalFiles, message);
    }
}

/// Names the edited files of each whole copy that cannot become a stub.
fn warn_of_edited_copies(planner: &mut Planner<'_>, dir: &DirPlan) -> Result<()> {
    let store = &planner.home.store;
    for skipped in &dir.skipped {
        let (SkipReason::Drifted, Some(id)) = (&skipped.reason, skill_at(&skipped.path)) else {
            continue;
        };
        let (receipt, _) = Receipt::load(&dir.root)?;
        let Some(entry) = receipt
            .skills
            .get(&id)
            .filter(|entry| !entry.is_generated())
        else {
            continue;
        };
        let deployed = Version::stored(store, Some(entry.deployed))?;
        let on_disk = Version::of_copy(store, &dir.root, id.as_str(), Some(entry.deployed))?;
        let changes = deployed.changes_to(&on_disk, Detail::Names)?;
        let files = changes.iter().map(|change| &change.path).join(", ");
        let message = format!("`{id}` stays a whole copy, since these files do not match: {files}");
        planner.notices.warn(Code::Kept, message);
    }
    Ok(())
}
