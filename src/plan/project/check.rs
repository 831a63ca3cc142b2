//! Whether a lock will work for others: who vouches for its pins, and whether they can be had.

use std::collections::BTreeSet;

use super::obtain::{read_copy, read_project_folder};
use crate::home::Home;
use crate::home::vouching::unsigned_pins;
use crate::plan::Plan;
use crate::project::{Copies, PinOrigin, Project, VENDOR};
use crate::util::error::Result;
use crate::util::notice::Need;

/// The pins that only the project can give, and whose folder in it now has other content.
pub(crate) fn changed_origins(home: &Home, project: &Project) -> Result<Vec<Need>> {
    let mut needs = Vec::new();
    for (id, pin) in project.lock.pins.iter().filter(|_| project.file.copies == Copies::Ignored) {
        let (folder, remedy) = match &pin.origin {
            PinOrigin::Project(path)
                if read_project_folder(home, project, path).ok().flatten() != Some(pin.tree) =>
            {
                (path.to_string(), format!("`skillstow update {id} --project` moves the pin"))
            }
            PinOrigin::Vendored if !read_copy(home, project, &format!("{VENDOR}/{id}"), pin)? => (
                format!("{VENDOR}/{id}"),
                "restore it, or delete it and run `skillstow lock`".into(),
            ),
            _ => continue,
        };
        let message =
            format!("`{folder}` is not what the lock pins, so a clone cannot get `{id}`; {remedy}");
        needs.push(Need::manual("origin-changed", message));
    }
    Ok(needs)
}

impl Plan<'_> {
    /// Says what would keep the edited lock from working. With `is_whole`, in any of its pins.
    pub(crate) fn check_pins(
        &mut self,
        before: &Project,
        after: &Project,
        is_whole: bool,
    ) -> Result<()> {
        let mut moved = after.clone();
        moved
            .lock
            .pins
            .retain(|id, pin| before.lock.pins.get(id).is_none_or(|old| old.tree != pin.tree));
        if self.leaves_copies() {
            self.notices.needs.extend(unsigned_pins(self.home, &self.after, &moved));
        }
        if is_whole {
            // A vendored tree that is absent is written by this plan.
            let mut kept = after.clone();
            kept.lock.pins.retain(|id, pin| {
                !moved.lock.pins.contains_key(id)
                    && (pin.origin != PinOrigin::Vendored
                        || after.root.join(VENDOR).join(id.as_str()).exists())
            });
            self.notices.needs.extend(changed_origins(self.home, &kept)?);
        }
        for (id, pin) in moved.lock.pins.iter().filter(|_| after.file.copies == Copies::Committed) {
            let files = self.home.store.files(pin.tree).unwrap_or_default();
            let names: BTreeSet<_> =
                files.keys().filter_map(|path| path.as_ref().file_name()?.to_str()).collect();
            if let Some(name) =
                [".gitignore", ".gitattributes"].iter().find(|name| names.contains(*name))
            {
                let message = format!(
                    "`{id}` has its own `{name}`, so git may not give clones its exact files; `copies = \"ignored\"` avoids that"
                );
                self.notices.warn("git-files", message);
            }
        }
        Ok(())
    }
}
