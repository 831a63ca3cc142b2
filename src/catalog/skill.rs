//! A skill as the catalog has it: its trees and its record, gathered from several folders.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::layout::CatalogDir;
use super::reader::read_document;
use super::{Catalog, DerivationKind, Origin, ProfileName, Record, SourceName, TargetName};
use crate::object::{Node, SnapshotId, TreeId, TreePath};
use crate::skill::{Adjustments, SkillId};
use crate::store::Store;
use crate::util::diff::Diff;
use crate::util::error::{Cause, Error, Result};
use crate::util::name::suggest;

/// All that the catalog has under one id. Edits read one from a draft, change its fields, and write
/// it back with `Draft::put_skill`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Skill {
    pub(crate) id: SkillId,
    /// The version that is deployed. For an overlay, it includes the local changes.
    pub(crate) accepted: Option<TreeId>,
    /// A version that waits for review.
    pub(crate) pending: Option<TreeId>,
    /// The tree that an overlay or a fork was made from.
    pub(crate) base: Option<TreeId>,
    /// The tree that an overlay's source has now, if that is not `base`. `pending` is then the
    /// overlay merged onto it, or `None` if they conflict.
    pub(crate) upstream: Option<TreeId>,
    pub(crate) record: Record,
    /// Why the record cannot be read. `record` is then empty, which must not be taken to mean that
    /// the skill has no routes.
    pub(crate) damage: Option<Error>,
}

/// Where a skill stands. It is derived, never stored.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Lifecycle {
    /// Taken in, and waiting for a decision.
    Candidate,
    /// In the library, and sent nowhere.
    Accepted,
    /// Accepted, and sent to a target.
    Routed,
    /// Its only content was rejected.
    Excluded,
    /// Accepted with local changes, and still following its upstream.
    Customized,
    /// Made from another skill, and independent of it.
    Forked,
    /// Accepted, and no longer chosen by rules.
    Deprecated,
}

impl Skill {
    pub(crate) fn new(id: SkillId) -> Self {
        Self {
            id,
            accepted: None,
            pending: None,
            base: None,
            upstream: None,
            record: Record::default(),
            damage: None,
        }
    }

    pub(crate) fn lifecycle(&self) -> Lifecycle {
        match (self.accepted, self.pending) {
            (Some(_), _) if self.record.curation.deprecated => Lifecycle::Deprecated,
            (Some(_), _) if self.is(DerivationKind::Overlay) => Lifecycle::Customized,
            (Some(_), _) if self.is(DerivationKind::Fork) => Lifecycle::Forked,
            (Some(_), _) if self.record.routes.is_empty() => Lifecycle::Accepted,
            (Some(_), _) => Lifecycle::Routed,
            (None, Some(_)) => Lifecycle::Candidate,
            (None, None) => Lifecycle::Excluded,
        }
    }

    /// Whether the skill is an overlay or a fork, as `kind` asks.
    pub(crate) fn is(&self, kind: DerivationKind) -> bool {
        self.base.is_some()
            && self
                .record
                .derived_from
                .as_ref()
                .is_some_and(|derived| derived.kind == kind)
    }

    /// Returns the change from the base to the accepted tree, or `None` if the skill has no
    /// overlay.
    pub(crate) fn overlay(&self) -> Option<Diff<TreeId>> {
        if !self.is(DerivationKind::Overlay) {
            return None;
        }
        Some(Diff::new(self.base?, self.accepted?))
    }

    /// The skill as its sources know it, without any overlay.
    pub(crate) fn without_overlay(&self) -> Self {
        match self.overlay() {
            Some(overlay) => Self {
                accepted: Some(overlay.before),
                pending: self.upstream,
                ..self.clone()
            },
            None => self.clone(),
        }
    }

    /// Whether the skill's overlay conflicts with what its source has now.
    pub(crate) fn is_conflicted(&self) -> bool {
        self.overlay().is_some() && self.upstream.is_some() && self.pending.is_none()
    }

    /// Returns the source's tree that `tree` was made from, or `tree` itself if it has no local
    /// changes.
    pub(crate) fn original_of(&self, tree: TreeId) -> TreeId {
        if self.accepted == Some(tree) {
            self.base.unwrap_or(tree)
        } else if self.pending == Some(tree) && self.overlay().is_some() {
            self.upstream.or(self.base).unwrap_or(tree)
        } else {
            tree
        }
    }

    pub(crate) fn routes(&self) -> impl Iterator<Item = (&ProfileName, &TargetName)> {
        self.record
            .routes
            .iter()
            .flat_map(|(profile, targets)| targets.iter().map(move |target| (profile, target)))
    }

    /// Whether `tree` is the accepted or the pending version.
    pub(crate) fn is_at(&self, tree: TreeId) -> bool {
        self.accepted == Some(tree) || self.pending == Some(tree)
    }

    /// The tree that stands for the skill in listings.
    pub(crate) fn shown_tree(&self) -> Option<TreeId> {
        self.accepted.or(self.pending).or(self.record.rejected)
    }

    /// Returns the licence of the repository that `tree` came from, as its source reported it.
    pub(crate) fn repository_license(&self, tree: TreeId) -> Option<&str> {
        let tree = self.original_of(tree);
        if let Some(license) = self
            .origins_of(tree)
            .find_map(|origin| origin.license.as_deref())
        {
            return Some(license);
        }
        let kept = self.record.repository.as_ref()?;
        (kept.tree == tree).then_some(&kept.license)
    }

    /// Whether a registry has marked the original of `tree` as suspicious.
    pub(crate) fn is_flagged(&self, tree: TreeId) -> bool {
        self.origins_of(self.original_of(tree))
            .any(|origin| origin.flagged)
    }

    /// Returns a place that has had the accepted tree, or the base of its overlay.
    pub(crate) fn accepted_origin(&self) -> Option<&Origin> {
        self.origins_of(self.original_of(self.accepted?)).next()
    }

    /// Returns how the skill's copies differ from its accepted tree, or `None` if they do not.
    pub(crate) fn adjustments(&self) -> Option<Adjustments> {
        let adjustments = Adjustments {
            alias: self.record.alias,
            has_variants: self.record.has_variants,
            siblings: self.record.siblings.clone(),
        };
        (adjustments != Adjustments::default()).then_some(adjustments)
    }

    fn origins_of(&self, tree: TreeId) -> impl Iterator<Item = &Origin> {
        let all = self
            .record
            .origins
            .values()
            .chain(self.record.offers.values());
        all.map(Box::as_ref)
            .filter(move |origin| origin.tree == tree)
    }

    /// Whether the skill was last seen in the folder `path` of `source`.
    pub(crate) fn follows(&self, source: &SourceName, path: &TreePath) -> bool {
        self.latest_origins()
            .get(source)
            .is_some_and(|origin| origin.path == *path)
    }

    /// The latest observation from each of the skill's sources.
    pub(crate) fn latest_origins(&self) -> BTreeMap<&SourceName, &Origin> {
        self.record
            .origins
            .iter()
            .chain(&self.record.offers)
            .map(|(source, origin)| (source, origin.as_ref()))
            .collect()
    }
}

impl Catalog<'_> {
    pub(crate) fn skill(&self, id: &SkillId) -> Result<Option<Skill>> {
        read_skill(self.store, id, &|path| self.node(path))
    }

    /// Like [`Self::skill`], but a missing skill is an error that suggests a similar id.
    pub(crate) fn known_skill(&self, id: &SkillId) -> Result<Skill> {
        if let Some(skill) = self.skill(id)? {
            return Ok(skill);
        }
        let ids = self.skill_ids()?;
        let hint = suggest(
            id.as_str(),
            ids.iter().map(SkillId::as_str),
            "see `skillstow list`",
        );
        Err(
            Error::not_found(format!("the catalog has no skill `{id}`"), hint)
                .with_cause(Cause::NoSuchSkill),
        )
    }

    /// Checks that `id` names a skill here, or in a revision that an assignment is frozen at.
    pub(crate) fn known_id(&self, id: &SkillId) -> Result<SkillId> {
        if self.frozen_with(id).is_empty() {
            Ok(self.known_skill(id)?.id)
        } else {
            Ok(id.clone())
        }
    }

    /// The revisions that assignments are frozen at, and that have the skill.
    pub(crate) fn frozen_with(&self, id: &SkillId) -> Vec<SnapshotId> {
        let has_skill = |at: &SnapshotId| {
            Self::at(self.store, Some(*at))
                .is_ok_and(|frozen| frozen.skill(id).is_ok_and(|skill| skill.is_some()))
        };
        self.frozen_revisions()
            .unwrap_or_default()
            .into_iter()
            .filter(has_skill)
            .collect()
    }

    /// Whether `id` is among [`Self::skill_ids`]. No record is read.
    pub(crate) fn has_skill(&self, id: &SkillId) -> Result<bool> {
        for dir in CatalogDir::NAMING_SKILLS {
            if self.node(&dir.path(id))?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Reads the skills named by `ids`, in order of id. Unknown ids are skipped.
    pub(crate) fn skills_among(
        &self,
        ids: impl IntoIterator<Item = SkillId>,
    ) -> Result<Vec<Skill>> {
        self.map_skills(ids.into_iter().collect(), |skill| skill)
    }

    /// Like [`Self::skills_among`], but keeps only `project(skill)`, to save memory.
    pub(crate) fn map_skills<T: Send>(
        &self,
        ids: BTreeSet<SkillId>,
        project: impl Fn(Skill) -> T + Sync,
    ) -> Result<Vec<T>> {
        let record = |id: &SkillId| self.node(&CatalogDir::Records.path(id)).ok().flatten();
        let read = |id| self.skill(&id).map(|skill| skill.map(&project)).transpose();
        self.store
            .map_in_stored_order(Vec::from_iter(ids), record, read)
            .into_iter()
            .flatten()
            .collect()
    }
}

/// Gathers a skill through `node`, which looks a path up in a catalog or in a draft.
pub(super) fn read_skill(
    store: &Store,
    id: &SkillId,
    node: &dyn Fn(&TreePath) -> Result<Option<Node>>,
) -> Result<Option<Skill>> {
    let mut nodes = SkillNodes::default();
    for dir in CatalogDir::NAMING_SKILLS {
        if let Some(node) = node(&dir.path(id))? {
            nodes.set(dir, node);
        }
    }
    nodes.read(store, id, node)
}

/// What the folders that name skills have under one id.
#[derive(Default)]
pub(super) struct SkillNodes {
    accepted: Option<TreeId>,
    pending: Option<TreeId>,
    pub(super) record: Option<Node>,
}

impl SkillNodes {
    pub(super) fn set(&mut self, dir: CatalogDir, node: Node) {
        match dir {
            CatalogDir::Skills => self.accepted = node.as_folder(),
            CatalogDir::Pending => self.pending = node.as_folder(),
            _ => self.record = Some(node),
        }
    }

    /// Reads the record, and looks up through `node` what else that leads to.
    pub(super) fn read(
        &self,
        store: &Store,
        id: &SkillId,
        node: &dyn Fn(&TreePath) -> Result<Option<Node>>,
    ) -> Result<Option<Skill>> {
        if self.accepted.is_none() && self.pending.is_none() && self.record.is_none() {
            return Ok(None);
        }
        let mut skill = Skill {
            accepted: self.accepted,
            pending: self.pending,
            ..Skill::new(id.clone())
        };
        match read_document(store, &CatalogDir::Records.path(id), self.record) {
            Ok(record) => skill.record = record.unwrap_or_default(),
            Err(error) => skill.damage = Some(error),
        }
        if skill.record.derived_from.is_some() {
            let tree_in = |dir: CatalogDir| -> Result<_> {
                Ok(node(&dir.path(id))?.and_then(Node::as_folder))
            };
            skill.base = tree_in(CatalogDir::Bases)?.or(skill.record.withdrawn_base);
            skill.upstream = tree_in(CatalogDir::Upstreams)?;
        }
        Ok(Some(skill))
    }
}
