//! Listing the catalog's skills, and showing one.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

use super::{Current, Home};
use crate::base::error::Result;
use crate::catalog::exclusion::Exclusion;
use crate::catalog::{Lifecycle, Origin, Skill, SourceName, TargetName};
use crate::curate::source::locate;
use crate::object::{BlobId, TreeId, TreePath};
use crate::skill::rules::FLAGGED;
use crate::skill::{self, Finding, License, SkillId};
use crate::source::Location;

/// A skill of the catalog.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SkillInfo {
    pub id: SkillId,
    /// The accepted tree, or else the pending or the rejected one.
    pub tree: Option<TreeId>,
    pub description: String,
    pub lifecycle: Lifecycle,
    pub origins: Vec<OriginInfo>,
    /// The tree that waits for a decision.
    pub pending: Option<TreeId>,
    /// In the current profile.
    pub targets: Vec<TargetName>,
    /// Why its files cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// Where a tree was found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OriginInfo {
    pub source: SourceName,
    /// The URL or folder, if this machine knows it.
    pub location: Option<String>,
    pub path: TreePath,
    pub commit: Option<String>,
    pub tree: TreeId,
}

/// A skill with its files.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SkillDetails {
    #[serde(flatten)]
    pub info: SkillInfo,
    pub files: Vec<FileInfo>,
    /// The tree last rejected under this id.
    pub rejected: Option<TreeId>,
    /// Why it was rejected.
    pub reason: Option<String>,
    pub held: bool,
    pub license: Option<License>,
    /// Of lint and the scan, with paths from the skill's root.
    pub findings: Vec<Finding>,
    /// What keeps it from targets, although it is not rejected.
    pub exclusions: Vec<Exclusion>,
    pub waived: BTreeSet<String>,
}

/// A file of a stored skill.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileInfo {
    pub path: TreePath,
    pub blob: BlobId,
    pub size: u64,
    pub executable: bool,
}

impl Home {
    /// Every skill, in every lifecycle, in order of id.
    pub fn list(&self) -> Result<Vec<SkillInfo>> {
        let current = self.current()?;
        let locations =
            self.locations(&current, current.catalog.sources()?.into_iter().map(|(name, _)| name))?;
        Ok(current
            .catalog
            .skills()?
            .par_iter()
            .map(|skill| self.info(&current, skill, &locations))
            .collect())
    }

    /// One skill with its files.
    pub fn show(&self, id: &SkillId) -> Result<SkillDetails> {
        let current = self.current()?;
        let skill = current.catalog.known_skill(id)?;
        let locations = self.locations(&current, skill.latest_origins().into_keys().cloned())?;
        let files = skill
            .accepted
            .or(skill.pending)
            .map(|tree| self.store.files(tree))
            .transpose()?
            .unwrap_or_default();
        let files = files.into_iter().filter_map(|(path, node)| {
            node.as_file().map(|(blob, size)| FileInfo {
                path,
                blob,
                size,
                executable: node.is_executable(),
            })
        });
        let decision = skill
            .record
            .rejected
            .map(|tree| current.catalog.decision(tree))
            .transpose()?
            .unwrap_or_default();
        let (catalog, tree) = (&current.catalog, skill.accepted.or(skill.pending));
        // Damage is told as the skill's problem.
        let mut findings = tree
            .and_then(|tree| self.report(tree, id).ok())
            .map(|report| report.findings.clone())
            .unwrap_or_default();
        if tree.is_some_and(|tree| skill.is_flagged(tree)) {
            findings.push(Finding::warning(
                FLAGGED,
                &TreePath::default(),
                "a registry has flagged this skill as suspicious",
            ));
        }
        Ok(SkillDetails {
            held: skill.record.held,
            license: tree.and_then(|tree| catalog.license(id, tree).ok()),
            exclusions: tree
                .map(|tree| catalog.exclusions(id, tree, &findings))
                .transpose()?
                .unwrap_or_default(),
            waived: tree.map(|tree| catalog.decision(tree)).transpose()?.unwrap_or_default().waived,
            findings,
            info: self.info(&current, &skill, &locations),
            files: files.collect(),
            rejected: skill.record.rejected.filter(|_| decision.rejected),
            reason: decision.reason,
        })
    }

    fn locations(
        &self,
        current: &Current<'_>,
        names: impl Iterator<Item = SourceName>,
    ) -> Result<BTreeMap<SourceName, Location>> {
        let mut locations = BTreeMap::new();
        for name in names {
            let record = current.catalog.source(&name)?.unwrap_or_default();
            locations.extend(
                locate(&name, &record, &current.settings, &self.environment)
                    .ok()
                    .map(|location| (name, location)),
            );
        }
        Ok(locations)
    }

    fn info(
        &self,
        current: &Current<'_>,
        skill: &Skill,
        locations: &BTreeMap<SourceName, Location>,
    ) -> SkillInfo {
        let description =
            skill.shown_tree().map(|tree| skill::description(&self.store, tree)).transpose();
        let origin = |(source, origin): (&SourceName, &Origin)| OriginInfo {
            source: source.clone(),
            location: locations.get(source).map(Location::to_string),
            path: origin.path.clone(),
            commit: origin.commit.clone(),
            tree: origin.tree,
        };
        let origins: BTreeMap<_, _> =
            skill.record.offers.iter().chain(&skill.record.origins).collect();
        SkillInfo {
            id: skill.id.clone(),
            tree: skill.shown_tree(),
            // A rejected tree need not be stored.
            problem: skill
                .damage
                .as_ref()
                .or(description.as_ref().err().filter(|_| skill.lifecycle() != Lifecycle::Excluded))
                .map(ToString::to_string),
            description: description.ok().flatten().unwrap_or_default(),
            lifecycle: skill.lifecycle(),
            origins: origins.into_iter().map(origin).collect(),
            pending: skill.pending,
            targets: skill
                .record
                .routes
                .get(&current.settings.profile)
                .into_iter()
                .flatten()
                .cloned()
                .collect(),
        }
    }
}
