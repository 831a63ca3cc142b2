//! The folders that this home deploys to, and what each should hold.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Current, Home};
use crate::base::document::{Versioned, read_json, write_json};
use crate::base::error::{Error, ErrorKind, Result, if_found};
use crate::base::path::RealPath;
use crate::catalog::{Skill, TargetName};
use crate::deploy::survey::{Goal, Wanted};
use crate::deploy::{Owner, needs_recovery};
use crate::folder::disk::has_receipt;
use crate::render;
use crate::skill::SkillId;
use crate::store::{HomeLock, Layout, durable};

/// Target names by real path. Agents that share a folder share one copy.
pub(super) type Folders = BTreeMap<RealPath, BTreeSet<TargetName>>;

/// Every folder with a receipt from this home. A folder stays served while its target is in the
/// profile, even if a variable now points elsewhere, and is pruned once it is not.
#[derive(Serialize, Deserialize)]
pub(super) struct KnownTargets {
    version: u32,
    pub(super) folders: Folders,
}

impl Versioned for KnownTargets {
    fn version(&self) -> u32 {
        self.version
    }
}

impl KnownTargets {
    pub(super) fn load(layout: &Layout) -> Result<Self> {
        let path = layout.known_targets();
        let Some(bytes) = if_found(fs_err::read(&path))? else {
            return Ok(Self { version: Self::VERSION, folders: Folders::new() });
        };
        read_json(format_args!("`{}`", path.display()), &bytes).map_err(|error| {
            match error.kind() {
                ErrorKind::Damaged => error.with_hint(
                    "delete that file; copies in former targets then stay where they are",
                ),
                _ => error,
            }
        })
    }

    pub(super) fn remember(layout: &Layout, _lock: &HomeLock, folders: Folders) -> Result<()> {
        let mut known = Self::load(layout)?;
        let before = known.folders.clone();
        // A folder that is gone may be on a disk that comes back.
        known.folders.retain(|path, _| !path.exists() || has_receipt(path) || needs_recovery(path));
        for (path, names) in folders {
            known.folders.entry(path).or_default().extend(names);
        }
        if known.folders == before {
            Ok(())
        } else {
            durable::replace_file(&layout.known_targets(), &write_json(&known)?)
        }
    }
}

pub(super) struct Destinations {
    pub(super) folders: Folders,
    /// Targets of the profile that have no folder here, and why.
    pub(super) unplaced: Vec<(TargetName, Error)>,
}

impl Home {
    pub(super) fn destinations(&self, current: &Current<'_>) -> Result<Destinations> {
        let profile = current.catalog.profile(&current.settings.profile)?;
        let mut found = Destinations { folders: Folders::new(), unplaced: Vec::new() };
        for (name, record) in &profile.targets {
            match record.locate(&current.settings, &self.environment) {
                Ok(path) => _ = found.folders.entry(path).or_default().insert(name.clone()),
                Err(error) => found.unplaced.push((name.clone(), error)),
            }
        }
        for (path, names) in KnownTargets::load(self.store.layout())?
            .folders
            .into_iter()
            .filter(|(path, _)| has_receipt(path))
        {
            // A slot has one path, and that is in the settings.
            let is_agent = |name: &TargetName| {
                profile.targets.get(name).is_some_and(|record| record.slot.is_none())
            };
            found
                .folders
                .entry(RealPath::resolve(&path)?)
                .or_default()
                .extend(names.into_iter().filter(is_agent));
        }
        Ok(found)
    }

    /// What the folder at `root`, which serves the targets `names`, should hold of `skills`.
    pub(super) fn goal(
        &self,
        current: &Current<'_>,
        root: &RealPath,
        names: &BTreeSet<TargetName>,
        skills: &[Skill],
    ) -> Result<Goal> {
        let owner = Owner::home(self.store.layout().id()?.as_ref());
        let routed =
            skills.par_iter().filter(|skill| skill.is_routed(&current.settings.profile, names));
        let wanted = routed.map(|skill| -> Result<Option<(SkillId, Wanted)>> {
            let Some(canonical) = current.catalog.deployable(skill)? else { return Ok(None) };
            let deployed = if skill.record.alias {
                render::alias(&self.store, canonical, &skill.id)?
            } else {
                canonical
            };
            Ok(Some((skill.id.clone(), Wanted { canonical, deployed, owner: owner.clone() })))
        });
        let wanted = wanted.filter_map(Result::transpose).collect::<Result<_>>()?;
        Ok(Goal {
            root: root.clone(),
            wanted,
            owners: [(owner, self.store.layout().root().to_string())].into(),
            only: None,
        })
    }

    /// Refuses a target that is no folder, or that overlaps the home, a source or another target.
    pub(super) fn check_target<'a>(
        &self,
        current: &Current<'_>,
        target: &RealPath,
        others: impl IntoIterator<Item = &'a RealPath>,
    ) -> Result<()> {
        if let Some(file) =
            target.ancestors().find(|path| path.exists()).filter(|path| !path.is_dir())
        {
            return Err(Error::invalid(
                format!(
                    "the target `{target}` cannot be a folder, since `{}` is a file",
                    file.display()
                ),
                "name another target",
            ));
        }
        refuse_overlap(("target", target), ("home", self.store.layout().root()))?;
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
            let Some(source) =
                self.environment.real_path(path).ok().filter(|source| source.overlaps(target))
            else {
                continue;
            };
            if current
                .catalog
                .skills()?
                .iter()
                .any(|skill| skill.latest_origins().contains_key(name))
            {
                refuse_overlap(("target", target), ("source", &source))?;
            }
        }
        Ok(())
    }
}

pub(super) fn refuse_overlap(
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
