//! ClawHub's command line writes a skill's origin into a file inside the installed skill.

use super::context::{Importers, Installed, Origin, text};
use crate::object::TreePath;
use crate::source::hub_skill::{HubSkill, ORIGIN_FILES, is_clawhub};
use crate::source::location::Location;

pub(super) fn recover(importers: &mut Importers<'_>, skill: &Installed<'_>) -> Option<Origin> {
    let record = ORIGIN_FILES
        .iter()
        .map(|file| importers.read(&skill.real.join(file)))
        .find(|record| record["version"] == 1)?;

    // ClawHub only lists such a skill. The files came from its repository.
    if record["sourceKind"] == "skills-sh" {
        let repository = text(&record, &["sourceRepository"])?;
        let path = text(&record, &["sourcePath"]).unwrap_or_default();
        let origin = Origin::in_repository(repository, None, path)?;
        return Some(origin.with_hash(&record, &["installedVersion"]));
    }

    // In another registry, the same name may be someone else's skill.
    if !is_clawhub(text(&record, &["registry"])?, importers.environment) {
        return None;
    }
    let slug = text(&record, &["slug"])?;
    let name = match text(&record, &["ownerHandle"]) {
        Some(owner) => format!("{owner}/{slug}"),
        None => slug.into(),
    };
    let location = Location::ClawHub(name.parse::<HubSkill>().ok()?);
    Some(Origin::new(location, TreePath::default()))
}
