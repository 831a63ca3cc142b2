//! The catalog's records. Keys unknown to these types stay in the files.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Curation, EvaluationId, EvaluationSummary};
use crate::object::{TreeId, TreePath};
use crate::skill::{SkillId, SkillRole};
use crate::trust::Fingerprint;
use crate::util::error::Error;
use crate::util::name::slug_type;
use crate::util::ratio::Ratio;

slug_type! {
    /// The catalog's name for a place that skills come from.
    pub SourceName, "source name"
}

slug_type! {
    /// A profile's name for a target: an agent's id, or the name of a slot.
    pub TargetName, "target name"
}

slug_type! {
    /// The name of a list of targets in the catalog.
    pub(crate) ProfileName, "profile name"
}

slug_type! {
    /// This machine's name for a place that it pushes to and pulls from.
    pub(crate) RemoteName, "remote name"
}

impl Default for ProfileName {
    fn default() -> Self {
        Self("default".into())
    }
}

/// All that the catalog has under one id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Skill {
    pub(crate) id: SkillId,
    pub(crate) accepted: Option<TreeId>,
    pub(crate) pending: Option<TreeId>,
    /// What an overlay or a fork was made from.
    pub(crate) base: Option<TreeId>,
    /// What an overlay's source has now, if not `base`. `pending` is the merge with it, if that is clean.
    pub(crate) upstream: Option<TreeId>,
    pub(crate) record: Record,
    /// Why the record cannot be read. It is then empty, which must not be taken for "no routes".
    pub(crate) damage: Option<Error>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct Record {
    /// The id was chosen here, so copies get it as their frontmatter name.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) alias: bool,
    /// It stays at its accepted tree, whatever its sources do.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) held: bool,
    /// The tree last rejected under this id.
    pub(crate) rejected: Option<TreeId>,
    /// Where the accepted tree came from.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) origins: BTreeMap<SourceName, Origin>,
    /// What sources last had instead: a pending tree, or a rejected one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) offers: BTreeMap<SourceName, Origin>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) routes: BTreeMap<ProfileName, BTreeSet<TargetName>>,
    /// What has happened to it at a source, other than a change of content.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) news: BTreeMap<SourceName, UpstreamNotice>,
    /// The licence of the repository around a tree, once no origin tells it any more.
    pub(crate) repository: Option<Repository>,
    #[serde(skip_serializing_if = "Curation::is_empty")]
    pub(crate) curation: Curation,
    pub(crate) derived_from: Option<Derivation>,
    /// The base, if it has been rejected or revoked and is therefore not under `bases/`.
    pub(crate) withdrawn_base: Option<TreeId>,
    pub(crate) carried: Option<Carried>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) evaluations: BTreeMap<EvaluationId, EvaluationSummary>,
    pub(crate) verification: Option<super::Verification>,
}

/// How a skill stands to the content that it was made from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Derivation {
    pub(crate) kind: DerivationKind,
    /// The id that the base had.
    pub(crate) skill: SkillId,
    pub(crate) base: TreeId,
    /// The result.
    pub(crate) tree: TreeId,
    /// Where a fork's base came from. An overlay still has its origins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) source: Option<SourceName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) path: Option<TreePath>,
}

/// Whether local changes follow their upstream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum DerivationKind {
    Overlay,
    Fork,
}

/// The two sides of an overlay's last merge. It is done again if either has changed since.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Carried {
    pub(crate) tree: TreeId,
    pub(crate) upstream: TreeId,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Repository {
    pub(crate) tree: TreeId,
    pub(crate) license: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum UpstreamNotice {
    Gone,
    /// It is gone, and someone has chosen to keep it.
    Kept,
    Moved,
    Relicensed,
    Flagged,
    /// It has changed into something that cannot be taken.
    Blocked,
}

/// An observation: this folder of a source held this tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub(crate) path: TreePath,
    pub(crate) commit: Option<String>,
    pub(crate) tree: TreeId,
    /// The SPDX expression of the repository around it.
    pub(crate) license: Option<String>,
    /// Accepting this offer ends the skill's ties to its other sources.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) replaces: bool,
    /// A registry finds it suspicious.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) flagged: bool,
    /// Set if the tree was found in an agent's folder, and has not been seen at the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) adopted: Option<Adopted>,
}

/// What is known of how an adopted tree came from its source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Adopted {
    /// The tool that installed it.
    pub(crate) tool: Option<String>,
    /// What that tool recorded of the version: a git tree or commit, or a SHA-256 of the files.
    pub(crate) hash: Option<String>,
    /// It is known to hold no edit.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) unedited: bool,
    /// The local files that adopting left out. The source may have them.
    #[serde(rename = "left-out", skip_serializing_if = "Vec::is_empty")]
    pub(crate) left_out: Vec<TreePath>,
    /// Its base has been sought in vain, so a person must decide.
    #[serde(rename = "base-not-found", skip_serializing_if = "Not::not")]
    pub(crate) base_not_found: bool,
}

/// Where a skill stands. It is derived, never stored.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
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

    pub(crate) fn is(&self, kind: DerivationKind) -> bool {
        self.base.is_some()
            && self.record.derived_from.as_ref().is_some_and(|derived| derived.kind == kind)
    }

    /// The base and the accepted result, if it is customized.
    pub(crate) fn overlay(&self) -> Option<[TreeId; 2]> {
        Some([self.base?, self.accepted?]).filter(|_| self.is(DerivationKind::Overlay))
    }

    /// The skill as its sources know it, without any overlay.
    pub(crate) fn without_overlay(&self) -> Self {
        match self.overlay() {
            Some([base, _]) => {
                Self { accepted: Some(base), pending: self.upstream, ..self.clone() }
            }
            None => self.clone(),
        }
    }

    /// Whether its overlay could not be carried onto what its source has now.
    pub(crate) fn is_conflicted(&self) -> bool {
        self.overlay().is_some() && self.upstream.is_some() && self.pending.is_none()
    }

    /// The tree of a source's that `tree` was made from, which may be itself.
    pub(crate) fn original_of(&self, tree: TreeId) -> TreeId {
        match Some(tree) {
            own if own == self.accepted => self.base,
            own if own == self.pending && self.overlay().is_some() => self.upstream.or(self.base),
            _ => None,
        }
        .unwrap_or(tree)
    }

    pub(crate) fn routes(&self) -> impl Iterator<Item = (&ProfileName, &TargetName)> {
        self.record
            .routes
            .iter()
            .flat_map(|(profile, targets)| targets.iter().map(move |target| (profile, target)))
    }

    /// Whether `tree` is accepted or waits.
    pub(crate) fn is_at(&self, tree: TreeId) -> bool {
        [self.accepted, self.pending].contains(&Some(tree))
    }

    /// The tree that stands for the skill in listings.
    pub(crate) fn shown_tree(&self) -> Option<TreeId> {
        self.accepted.or(self.pending).or(self.record.rejected)
    }

    /// What a source said of the repository that `tree` came from.
    pub(crate) fn repository_license(&self, tree: TreeId) -> Option<&str> {
        let tree = self.original_of(tree);
        let mut origins = self.record.origins.values().chain(self.record.offers.values());
        let kept = self.record.repository.as_ref().filter(|kept| kept.tree == tree);
        origins
            .find_map(|origin| origin.license.as_deref().filter(|_| origin.tree == tree))
            .or(kept.map(|kept| &*kept.license))
    }

    pub(crate) fn is_flagged(&self, tree: TreeId) -> bool {
        let tree = self.original_of(tree);
        self.record
            .origins
            .values()
            .chain(self.record.offers.values())
            .any(|origin| origin.flagged && origin.tree == tree)
    }

    /// The latest observation from each of the skill's sources.
    pub(crate) fn latest_origins(&self) -> BTreeMap<&SourceName, &Origin> {
        self.record.origins.iter().chain(&self.record.offers).collect()
    }
}

/// What has been decided about one tree, under whatever name. It does not keep the tree stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct Decision {
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) rejected: bool,
    pub(crate) reason: Option<String>,
    /// What is to be found out before it is accepted.
    pub(crate) investigating: Option<String>,
    pub(crate) duplicate_of: Option<SkillId>,
    /// Rules, and the words `license`, `duplicate` and `verdict`, that do not keep it out.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) waived: BTreeSet<String>,
}

impl Decision {
    /// Every other fact about the tree stays.
    pub(crate) fn reconsider(&mut self) {
        (self.rejected, self.reason) = (false, None);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SourceRecord {
    /// Text, so that a kind from a later version costs only that source.
    pub(crate) kind: String,
    pub(crate) url: Option<String>,
    #[serde(rename = "ref")]
    pub(crate) reference: Option<String>,
    /// Its address has a query, which is in the settings of the machine that added it.
    #[serde(rename = "has-query", skip_serializing_if = "Not::not")]
    pub(crate) has_query: bool,
    /// The one plugin that is taken from the marketplace there.
    pub(crate) plugin: Option<String>,
    /// The revision that it stays at.
    pub(crate) pin: Option<String>,
    /// Patterns for the ids and paths that `--all` takes.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) include: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) exclude: BTreeSet<String>,
    /// Who is trusted to sign the catalog there, and no other.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) signers: BTreeSet<Fingerprint>,
    /// The role of all its skills, whatever they declare.
    #[serde(rename = "skill-role")]
    pub(crate) skill_role: Option<SkillRole>,
    /// How well its skills are thought of, before any is read.
    pub(crate) prior: Option<Ratio>,
    /// How clashes of ids were decided, by the skill's path in the source.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) choices: BTreeMap<TreePath, Choice>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Choice {
    /// Take the skill under this id.
    pub(crate) id: Option<SkillId>,
    /// Leave the skill out whenever its id is taken.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) skip: bool,
}

/// Why a tree may be neither taken in nor deployed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Rejected,
    /// For good, and on every machine.
    Revoked,
}
