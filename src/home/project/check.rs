//! Whether a lock will work for others: who vouches for its pins, and whether they can be had.

use std::collections::BTreeSet;

use crate::catalog::Catalog;
use crate::home::{Home, HomeState, Plan};
use crate::object::SnapshotId;
use crate::project::{Copies, Pin, PinOrigin, Project, VENDOR};
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::Need;

impl Home {
    /// The newest revisions that have accepted the project's pins, and the pins that none has.
    /// Both are empty unless the project or this machine demands signed trees.
    pub(in crate::home) fn vouching<'p>(
        &self,
        current: &HomeState<'_>,
        project: &'p Project,
    ) -> (Vec<SnapshotId>, Vec<(&'p SkillId, &'p Pin)>) {
        let is_demanded = project.file.require_signed || current.settings.require_signed;
        let mut unsigned: Vec<_> = project.lock.pins.iter().filter(|_| is_demanded).collect();
        // Every ancestor of head has been admitted, or it would not be one.
        let earlier = self.store.ancestry(current.head).filter_map(|found| {
            let id = found.ok()?.0;
            Some((Some(id), Catalog::at(&self.store, Some(id)).ok()?))
        });
        let mut catalogs = [(current.head, current.catalog.clone())].into_iter().chain(earlier);
        let mut revisions = Vec::new();
        while !unsigned.is_empty()
            && let Some((revision, catalog)) = catalogs.next()
        {
            let is_accepted = |(id, pin): &mut (&SkillId, &Pin)| {
                catalog
                    .skill(id)
                    .is_ok_and(|skill| skill.is_some_and(|skill| skill.accepted == Some(pin.tree)))
            };
            if unsigned.extract_if(.., is_accepted).count() > 0 {
                revisions.extend(revision);
            }
        }
        (revisions, unsigned)
    }

    pub(in crate::home) fn unsigned_pins(
        &self,
        current: &HomeState<'_>,
        project: &Project,
    ) -> Vec<Need> {
        let need = |(id, pin): (&SkillId, &Pin)| {
            let message = format!(
                "`require-signed` is set, and no trusted snapshot has accepted tree {:.12} of `{id}`; take a signer's history with `pull` or `bundle import`, or accept that tree here with `update --accept` or `add`",
                pin.tree
            );
            Need::manual("unsigned", message)
        };
        self.vouching(current, project).1.into_iter().map(need).collect()
    }

    /// The pins that only the project can give, and whose folder in it now has other content.
    pub(super) fn changed_origins(&self, project: &Project) -> Result<Vec<Need>> {
        let mut needs = Vec::new();
        for (id, pin) in project.lock.pins.iter().filter(|_| project.file.copies == Copies::Ignored)
        {
            let (folder, remedy) = match &pin.origin {
                PinOrigin::Project(path)
                    if self.read_project_folder(project, path).ok().flatten() != Some(pin.tree) =>
                {
                    (path.to_string(), format!("`skillstow update {id} --project` moves the pin"))
                }
                PinOrigin::Vendored
                    if !self.read_copy(project, &format!("{VENDOR}/{id}"), pin)? =>
                {
                    (
                        format!("{VENDOR}/{id}"),
                        "restore it, or delete it and run `skillstow lock`".into(),
                    )
                }
                _ => continue,
            };
            let message = format!(
                "`{folder}` is not what the lock pins, so a clone cannot get `{id}`; {remedy}"
            );
            needs.push(Need::manual("origin-changed", message));
        }
        Ok(needs)
    }
}

impl Plan<'_> {
    /// Says what would keep the edited lock from working. With `is_whole`, in any of its pins.
    pub(super) fn check_pins(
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
            self.notices.needs.extend(self.home.unsigned_pins(&self.after, &moved));
        }
        if is_whole {
            // A vendored tree that is absent is written by this plan.
            let mut kept = after.clone();
            kept.lock.pins.retain(|id, pin| {
                !moved.lock.pins.contains_key(id)
                    && (pin.origin != PinOrigin::Vendored
                        || after.root.join(VENDOR).join(id.as_str()).exists())
            });
            self.notices.needs.extend(self.home.changed_origins(&kept)?);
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
