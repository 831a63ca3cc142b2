//! `gh skill` writes a skill's origin into the `metadata` of the installed `SKILL.md`.

use super::context::{Importers, Installed, Origin, text};
use crate::skill::metadata;

pub(super) fn recover(importers: &mut Importers<'_>, skill: &Installed<'_>) -> Option<Origin> {
    let metadata = metadata(skill.manifest);
    let Some(repository) = text(&metadata, &["github-repo"]) else {
        return importers.local_origin(skill.real, text(&metadata, &["local-path"])?);
    };
    let address = match text(&metadata, &["github-owner"]) {
        Some(owner) if !repository.contains('/') => format!("{owner}/{repository}"),
        _ => repository.into(),
    };
    // Unless gh is told to pin, it installs the latest release. That tag is not one to stay at.
    let branch = text(&metadata, &["github-ref"]).filter(|name| !name.starts_with("refs/tags/"));
    let reference = text(&metadata, &["github-pinned"]).or(branch);
    let path = text(&metadata, &["github-path"]).unwrap_or_default();
    let origin = Origin::in_repository(&address, reference, path)?;
    Some(origin.with_hash(&metadata, &["github-tree-sha", "github-sha"]))
}
