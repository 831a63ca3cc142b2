//! Checks whether a lock will work for the other people who clone the project.

use super::edit::PinEdit;
use super::obtain::{read_copy, read_project_folder};
use super::rules::{LicenseCheck, broken_rules};
use crate::home::Home;
use crate::home::vouching::unsigned_pins;
use crate::object::TreeId;
use crate::plan::planner::Planner;
use crate::project::{Copies, PinOrigin, Project, VENDOR};
use crate::store::Store;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Need;

/// Returns a need for each pin that only the project can supply, and whose folder in it now has
/// other content.
pub(crate) fn changed_origins(home: &Home, project: &Project) -> Result<Vec<Need>> {
    let mut needs = Vec::new();
    // A clone of a project with committed copies can take every pin from those.
    if project.file.copies != Copies::Ignored {
        return Ok(needs);
    }
    for (id, pin) in &project.lock.pins {
        let vendored = format!("{VENDOR}/{id}");
        let (folder, remedy) = match &pin.origin {
            PinOrigin::Project(path)
                if read_project_folder(home, project, path) != Ok(Some(pin.tree)) =>
            {
                (
                    path.to_string(),
                    format!("`skillstow update {id} --project` moves the pin"),
                )
            }
            PinOrigin::Vendored if !read_copy(home, project, &vendored, pin)? => (
                vendored,
                "restore it, or delete it and run `skillstow lock`".into(),
            ),
            _ => continue,
        };
        let message =
            format!("`{folder}` is not what the lock pins, so a clone cannot get `{id}`; {remedy}");
        needs.push(Need::manual(Code::OriginChanged, message));
    }
    Ok(needs)
}

/// Reports what would keep the edited lock from working. `lock` checks all pins, and other commands
/// only those that they have moved.
pub(super) fn check_pins(
    planner: &mut Planner<'_>,
    before: &Project,
    after: &Project,
    edit: &PinEdit,
) -> Result<()> {
    let home = planner.home;
    let mut moved = after.clone();
    moved.lock.pins.retain(|id, pin| {
        before
            .lock
            .pins
            .get(id)
            .is_none_or(|old| old.tree != pin.tree)
    });
    // A sync checks the signatures and the rules itself.
    if planner.request.leaves_copies() {
        planner
            .notices
            .needs
            .extend(unsigned_pins(home, &planner.catalog.after, &moved));
        let mut pins = Vec::from_iter(&after.lock.pins);
        match edit {
            PinEdit::Resolve { .. } => {}
            PinEdit::Remove { .. } => pins.clear(),
            _ => pins.retain(|(id, pin)| before.lock.pins.get(id) != Some(pin)),
        }
        for need in broken_rules(
            home,
            &planner.catalog.after,
            after,
            pins,
            LicenseCheck::FromLock,
        )? {
            planner.notices.stop(need);
        }
    }

    if matches!(edit, PinEdit::Resolve { .. }) {
        let mut kept = after.clone();
        kept.lock.pins.retain(|id, pin| {
            // A vendored tree that is absent is written by this plan.
            let is_absent = pin.origin == PinOrigin::Vendored
                && !after.root.join(VENDOR).join(id.as_str()).exists();
            !moved.lock.pins.contains_key(id) && !is_absent
        });
        planner.notices.needs.extend(changed_origins(home, &kept)?);
    }

    if after.file.copies == Copies::Committed {
        for (id, pin) in &moved.lock.pins {
            if let Some(name) = git_file_in(&home.store, pin.tree) {
                let message = format!(
                    "`{id}` has its own `{name}`, so git may not give clones its exact files; \
                     `copies = \"ignored\"` avoids that"
                );
                planner.notices.warn(Code::GitFiles, message);
            }
        }
    }
    Ok(())
}

/// Returns the name of a file in `tree` that changes how git stores the others.
fn git_file_in(store: &Store, tree: TreeId) -> Option<&'static str> {
    let files = store.files(tree).ok()?;
    let has_file = |name: &&str| files.keys().any(|path| path.as_ref().ends_with(name));
    [".gitignore", ".gitattributes"].into_iter().find(has_file)
}
