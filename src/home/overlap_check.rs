//! Keeping targets, sources and the home out of each other.

use std::collections::BTreeSet;

use super::known_dirs::profile_folders;
use super::{Home, HomeState};
use crate::catalog::NamedTarget;
use crate::folder::disk::has_receipt;
use crate::source::{ADOPT_HINT, Location};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::path::RealPath;

/// A target from another machine is no unknown agent: it only lacks a folder here.
pub(crate) fn name_target(
    home: &Home,
    current: &HomeState<'_>,
    typed: &str,
) -> Result<NamedTarget> {
    NamedTarget::parse(typed, &current.settings, &home.environment).or_else(|unknown| {
        let mut unplaced = profile_folders(home, current)?.1.into_iter();
        Err(unplaced
            .find(|(name, _)| name.as_str() == typed)
            .map_or(unknown, |(_, why)| why))
    })
}

/// The profile's targets as they were typed, for skills that come from `source`.
pub(crate) fn name_targets(
    home: &Home,
    current: &HomeState<'_>,
    source: Option<&Location>,
    typed: &[String],
) -> Result<Vec<NamedTarget>> {
    let targets = typed
        .iter()
        .map(|typed| name_target(home, current, typed))
        .collect::<Result<Vec<_>>>()?;
    check_places(
        home,
        current,
        source,
        targets.iter().map(|target| &target.path),
    )?;
    Ok(targets)
}

pub(crate) fn check_places<'a>(
    home: &Home,
    current: &HomeState<'_>,
    source: Option<&Location>,
    targets: impl Iterator<Item = &'a RealPath> + Clone,
) -> Result<()> {
    let mut all: BTreeSet<_> = profile_folders(home, current)?.0.into_keys().collect();
    all.extend(targets.clone().cloned());
    if let Some(Location::Folder(source)) = source {
        all.iter()
            .try_for_each(|target| refuse_overlap(("source", source), ("target", target)))
            .map_err(|error| error.with_hint(ADOPT_HINT))?;
    }
    targets
        .into_iter()
        .try_for_each(|target| check_target(home, current, target, target.overlapping(&all)))
}

/// Refuses a target that is no folder, or that overlaps the home, the pool, a source or another
/// target.
pub(crate) fn check_target<'a>(
    home: &Home,
    current: &HomeState<'_>,
    target: &RealPath,
    others: impl IntoIterator<Item = &'a RealPath>,
) -> Result<()> {
    if let Some(file) = target
        .ancestors()
        .find(|path| path.exists())
        .filter(|path| !path.is_dir())
    {
        return Err(Error::invalid(
            format!(
                "the target `{target}` cannot be a folder, since `{}` is a file",
                file.display()
            ),
            "name another target",
        ));
    }
    refuse_overlap(("target", target), ("home", home.store.layout().root()))?;
    if let Some(pool) = &current.settings.pool {
        refuse_overlap(
            ("target", target),
            ("pool folder", &home.environment.real_path(pool)?),
        )?;
    }
    let enclosing = target
        .ancestors()
        .skip(1)
        .find(|folder| has_receipt(folder))
        .map(RealPath::resolve)
        .transpose()?;
    others
        .into_iter()
        .filter(|other| *other != target)
        .try_for_each(|other| refuse_overlap(("target", target), ("target", other)))?;
    enclosing
        .iter()
        .try_for_each(|other| refuse_overlap(("target", target), ("target", other)))?;
    for (name, path) in &current.settings.sources {
        let Some(source) = home
            .environment
            .real_path(path)
            .ok()
            .filter(|source| source.overlaps(target))
        else {
            continue;
        };
        if current
            .catalog
            .skills()?
            .iter()
            .any(|skill| skill.latest_origins().contains_key(name))
        {
            let hint = format!(
                "choose another folder, or run `skillstow source remove {name}`, which keeps its skills"
            );
            refuse_overlap(("target", target), ("source", &source))
                .map_err(|error| error.with_hint(hint))?;
        }
    }
    Ok(())
}

pub(crate) fn refuse_overlap(
    (role, path): (&str, &RealPath),
    (other_role, other): (&str, &RealPath),
) -> Result<()> {
    if !path.overlaps(other) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Overlap,
        format!("the {role} `{path}` overlaps the {other_role} `{other}`"),
        "choose folders of which neither contains the other",
    ))
}
