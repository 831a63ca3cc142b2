//! Finds the signed revisions that vouch for a project's pins.

use super::{Home, HomeState};
use crate::catalog::Catalog;
use crate::object::SnapshotId;
use crate::project::{Pin, Project};
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::notice::Need;

/// Which of a project's pins have been accepted in a signed revision.
#[derive(Default)]
pub(crate) struct Vouching<'p> {
    /// The newest revisions that have accepted the pinned trees.
    pub(crate) revisions: Vec<SnapshotId>,
    /// The pins that no revision has accepted.
    unsigned: Vec<(&'p SkillId, &'p Pin)>,
}

impl Vouching<'_> {
    /// Strikes off the pins that `catalog` has accepted, and notes `revision` if there are any.
    fn search(&mut self, revision: Option<SnapshotId>, catalog: &Catalog<'_>) {
        let count_before = self.unsigned.len();
        self.unsigned.retain(|(id, pin)| match catalog.skill(id) {
            Ok(Some(skill)) => skill.accepted != Some(pin.tree),
            Ok(None) | Err(_) => true,
        });
        if self.unsigned.len() < count_before
            && let Some(revision) = revision
        {
            self.revisions.push(revision);
        }
    }
}

/// Searches history for the revisions that have accepted the project's pins. The result is empty
/// unless the project or this machine requires signed trees.
pub(crate) fn vouching_for<'p>(
    home: &Home,
    current: &HomeState<'_>,
    project: &'p Project,
) -> Vouching<'p> {
    let mut vouching = Vouching::default();
    if !project.file.require_signed && !current.settings.require_signed {
        return vouching;
    }
    vouching.unsigned = project.lock.pins.iter().collect();
    vouching.search(current.head, &current.catalog);
    // Every ancestor of head has been admitted, or it would not be one.
    let mut ancestors = home.store.ancestry(current.head).flatten();
    while !vouching.unsigned.is_empty()
        && let Some((id, _)) = ancestors.next()
    {
        if let Ok(catalog) = Catalog::at(&home.store, Some(id)) {
            vouching.search(Some(id), &catalog);
        }
    }
    vouching
}

/// Returns a need for each pin that must be signed and is not.
pub(crate) fn unsigned_pins(home: &Home, current: &HomeState<'_>, project: &Project) -> Vec<Need> {
    let mut needs = Vec::new();
    for (id, pin) in vouching_for(home, current, project).unsigned {
        let message = format!(
            "`require-signed` is set, and no trusted snapshot has accepted tree {:.12} of `{id}`; \
             take a signer's history with `pull` or `bundle import`, or accept that tree here \
             with `update --accept` or `add`",
            pin.tree
        );
        needs.push(Need::manual(Code::Unsigned, message));
    }
    needs
}
