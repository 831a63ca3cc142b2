//! Finds the signed revisions that vouch for a project's pins.

use super::{Home, HomeState};
use crate::catalog::Catalog;
use crate::object::SnapshotId;
use crate::project::{Pin, Project};
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::notice::Need;

/// The newest revisions that have accepted the project's pins, and the pins that none has.
/// Both are empty unless the project or this machine demands signed trees.
pub(crate) fn vouching_for<'p>(
    home: &Home,
    current: &HomeState<'_>,
    project: &'p Project,
) -> (Vec<SnapshotId>, Vec<(&'p SkillId, &'p Pin)>) {
    let is_demanded = project.file.require_signed || current.settings.require_signed;
    let mut unsigned: Vec<_> = project.lock.pins.iter().filter(|_| is_demanded).collect();
    // Every ancestor of head has been admitted, or it would not be one.
    let earlier = home.store.ancestry(current.head).filter_map(|found| {
        let id = found.ok()?.0;
        Some((Some(id), Catalog::at(&home.store, Some(id)).ok()?))
    });
    let mut catalogs = [(current.head, current.catalog.clone())]
        .into_iter()
        .chain(earlier);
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

pub(crate) fn unsigned_pins(home: &Home, current: &HomeState<'_>, project: &Project) -> Vec<Need> {
    let need = |(id, pin): (&SkillId, &Pin)| {
        let message = format!(
            "`require-signed` is set, and no trusted snapshot has accepted tree {:.12} of `{id}`; take a signer's history with `pull` or `bundle import`, or accept that tree here with `update --accept` or `add`",
            pin.tree
        );
        Need::manual(Code::Unsigned, message)
    };
    vouching_for(home, current, project)
        .1
        .into_iter()
        .map(need)
        .collect()
}
