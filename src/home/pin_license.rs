//! Finds the licence of a pinned skill. A pin's tree need not be in the catalog, so the lock and
//! the pin's origin stand in for the catalog's record of the repository around it.

use std::collections::BTreeSet;

use super::Home;
use crate::catalog::Catalog;
use crate::catalog::exclusion::Exclusion;
use crate::object::TreePath;
use crate::project::{Pin, PinOrigin, Project};
use crate::skill::{License, SkillId};
use crate::source::{Location, SkillFolders, Source};
use crate::util::error::Result;

/// Returns why `pin` is excluded, if its licence is not among those `allowed`. Without such a list
/// nothing is read. The pin's tree must be in the store.
pub(crate) fn unlicensed_pin(
    catalog: &Catalog<'_>,
    allowed: Option<&BTreeSet<String>>,
    id: &SkillId,
    pin: &Pin,
) -> Result<Option<Exclusion>> {
    let Some(allowed) = allowed else {
        return Ok(None);
    };
    catalog.disallowed(&recorded_license(catalog, id, pin)?, allowed, pin.tree)
}

/// Returns the licence of `pin`. If nothing that is recorded tells one, its origin is asked, since
/// a lock need not state the licence and a wrong answer would remove the skill's copies.
pub(crate) fn license_for_deployment(
    home: &Home,
    catalog: &Catalog<'_>,
    project: &Project,
    id: &SkillId,
    pin: &Pin,
) -> Result<License> {
    let recorded = recorded_license(catalog, id, pin)?;
    if recorded.from.is_some() {
        return Ok(recorded);
    }
    if *pin.upstream() == PinOrigin::Vendored {
        return Ok(recorded);
    }
    license_at_origin(home, catalog, project, pin)
}

/// Returns the licence of `pin`, with that of its repository as the repository itself has it. For a
/// vendored pin there is only the lock's word.
pub(crate) fn license_at_origin(
    home: &Home,
    catalog: &Catalog<'_>,
    project: &Project,
    pin: &Pin,
) -> Result<License> {
    let (location, path) = match (pin.upstream().exact(), pin.upstream()) {
        (Some((location, path)), _) => (location, path.clone()),
        (None, PinOrigin::Project(path)) => (
            Location::Folder(project.inside(path)?.into()),
            TreePath::default(),
        ),
        (None, _) => return License::of(&home.store, pin.tree, pin.repository_license.as_deref()),
    };
    let limits = catalog.policy()?.limits;
    let source = Source::open(&location, &home.fetcher(), &limits)?;
    let taken = source
        .take_as_it_is(&SkillFolders::plain(&[path]), &limits, &home.store, &())?
        .pop();
    let repository_license = taken.and_then(|taken| taken.license);
    License::of(&home.store, pin.tree, repository_license.as_deref())
}

/// Returns the licence of `pin` without fetching anything. What this home has seen for itself takes
/// precedence over what the lock states.
fn recorded_license(catalog: &Catalog<'_>, id: &SkillId, pin: &Pin) -> Result<License> {
    let skill = catalog.skill(id)?;
    let seen = skill.as_ref().and_then(|skill| {
        skill
            .repository_license(pin.tree)
            .or(skill.repository_license(pin.without_overlay().tree))
    });
    License::of(
        catalog.store,
        pin.tree,
        seen.or(pin.repository_license.as_deref()),
    )
}
