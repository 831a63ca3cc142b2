//! The TOML records about skills, trees and sources. Keys unknown to these types stay in the files.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::imported::ImportedFindings;
use super::layout::CatalogDir;
use super::{
    Catalog, Curation, EvaluationId, EvaluationSummary, HomePath, ProfileName, SourceName,
    TargetName, Verification,
};
use crate::git::GitUrl;
use crate::object::{TreeId, TreePath};
use crate::skill::{Siblings, SkillId, SkillRole, SourceContext};
use crate::trust::Fingerprint;
use crate::util::error::Result;
use crate::util::name::without_digest;
use crate::util::ratio::Ratio;

/// The stored facts about one skill, in `records/`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct Record {
    /// Whether the id was chosen here. Copies then get it as their frontmatter name.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) alias: bool,
    /// Whether the accepted tree holds variants. This saves reading it for every deployment.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) has_variants: bool,
    /// The siblings whose paths are rewritten in copies. They outlast the origin that told of them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) siblings: Siblings,
    /// Whether the skill stays at its accepted tree, whatever its sources do.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) held: bool,
    /// The tree last rejected under this id.
    pub(crate) rejected: Option<TreeId>,
    /// Where the accepted tree came from.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) origins: OriginsBySource,
    /// What each source last had in place of the accepted tree: a pending tree, or a rejected one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) offers: OriginsBySource,
    /// The targets that the skill is sent to directly, in each profile.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) routes: BTreeMap<ProfileName, BTreeSet<TargetName>>,
    /// What has happened to the skill at each source, other than a change of content.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) news: BTreeMap<SourceName, UpstreamNotice>,
    /// The licence of the repository around a tree, kept once no origin records it any more.
    pub(crate) repository: Option<Repository>,
    #[serde(skip_serializing_if = "Curation::is_empty")]
    pub(crate) curation: Curation,
    pub(crate) derived_from: Option<Derivation>,
    /// The base, if it has been rejected or revoked and is therefore not under `bases/`.
    pub(crate) withdrawn_base: Option<TreeId>,
    pub(crate) carried: Option<Carried>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) evaluations: BTreeMap<EvaluationId, EvaluationSummary>,
    pub(crate) verification: Option<Verification>,
}

/// The origins are boxed, since a map makes room for eleven at once, and most skills have one.
type OriginsBySource = BTreeMap<SourceName, Box<Origin>>;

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum DerivationKind {
    Overlay,
    Fork,
}

/// The two sides of an overlay's last merge. The merge is redone if either has changed since.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Carried {
    pub(crate) tree: TreeId,
    pub(crate) upstream: TreeId,
}

/// The licence of the repository that `tree` came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Repository {
    pub(crate) tree: TreeId,
    pub(crate) license: String,
}

/// Something that has happened to a skill at its source, which the user should hear of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum UpstreamNotice {
    Gone,
    /// The skill is gone from the source, and someone has chosen to keep it.
    Kept,
    Moved,
    Relicensed,
    Flagged,
    /// The skill has changed into something that cannot be taken in.
    Blocked,
}

/// An observation: this folder of a source held this tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub(crate) path: TreePath,
    pub(crate) commit: Option<String>,
    pub(crate) tree: TreeId,
    /// The SPDX expression of the repository around the folder.
    pub(crate) license: Option<String>,
    /// Accepting this offer ends the skill's ties to its other sources.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) replaces: bool,
    /// Whether a registry finds the tree suspicious.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) flagged: bool,
    /// How the tree was adopted, if it was found in an agent's folder, and has not been seen at the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) adopted: Option<Adopted>,
    #[serde(flatten)]
    pub(crate) source_context: SourceContext,
}

impl Origin {
    /// Whether the skill lies elsewhere than at `earlier`. A link that the user has named is meant
    /// to lead to other folders over time.
    pub(crate) fn has_moved_from(&self, earlier: &Self) -> bool {
        let via = &self.source_context.via;
        self.path != earlier.path && (via.is_none() || *via != earlier.source_context.via)
    }
}

/// What is known of how an adopted tree came from its source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Adopted {
    /// The tool that installed the tree.
    pub(crate) tool: Option<String>,
    /// What that tool recorded of the version: a git tree or commit, or a SHA-256 of the files.
    pub(crate) hash: Option<String>,
    /// Whether the tree is known to hold no edit.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) unedited: bool,
    /// The local files that adopting left out. The source may have them.
    #[serde(rename = "left-out", skip_serializing_if = "Vec::is_empty")]
    pub(crate) left_out: Vec<TreePath>,
    /// Whether a search for the tree's base has failed, so that a person must decide.
    #[serde(rename = "base-not-found", skip_serializing_if = "Not::not")]
    pub(crate) base_not_found: bool,
}

/// What has been decided about one tree, under whatever name. A decision does not keep the tree in
/// the store.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct Decision {
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) rejected: bool,
    pub(crate) reason: Option<String>,
    /// What is to be found out before the tree is accepted.
    pub(crate) investigating: Option<String>,
    pub(crate) duplicate_of: Option<SkillId>,
    /// The rules, and the words `license`, `duplicate` and `verdict`, that do not exclude the tree.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) waived: BTreeSet<String>,
    /// What other scanners have found in the tree, by their names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) imported: BTreeMap<String, ImportedFindings>,
}

impl Decision {
    /// Takes back a rejection. Every other fact about the tree stays.
    pub(crate) fn reconsider(&mut self) {
        self.rejected = false;
        self.reason = None;
    }
}

/// The stored facts about one source, in `sources/`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SourceRecord {
    /// The kind of source. It is a string, so that a kind from a later version makes only this
    /// source unusable.
    pub(crate) kind: String,
    pub(crate) url: Option<String>,
    #[serde(rename = "ref")]
    pub(crate) reference: Option<String>,
    /// Where a local source was on the machine that added it, if that was beneath `~`.
    #[serde(rename = "under-home")]
    pub(crate) under_home: Option<HomePath>,
    /// Whether the address has a query, which is in the settings of the machine that added it.
    #[serde(rename = "has-query", skip_serializing_if = "Not::not")]
    pub(crate) has_query: bool,
    /// The one plugin that is taken from the marketplace there.
    pub(crate) plugin: Option<String>,
    /// The revision that the source stays at.
    pub(crate) pin: Option<String>,
    /// Patterns for the ids and paths that `--all` takes.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) include: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) exclude: BTreeSet<String>,
    /// Who is trusted to sign the catalog there, and no other.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) signers: BTreeSet<Fingerprint>,
    /// The role of all the source's skills, whatever they declare.
    #[serde(rename = "skill-role")]
    pub(crate) skill_role: Option<SkillRole>,
    /// The source's reputation, which counts toward its skills' quality before any is read.
    pub(crate) prior: Option<Ratio>,
    /// Whether its skills are put into the categories that their routing metadata names.
    #[serde(rename = "follows-routing", skip_serializing_if = "Not::not")]
    pub(crate) follows_routing: bool,
    /// The folder of which all skills were taken, and whose new skills `update` therefore offers.
    pub(crate) collection: Option<TreePath>,
    /// The skills of that folder that have been offered, and so are not offered again.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) offered: BTreeSet<SkillId>,
    /// How clashes of ids were decided, by the skill's path in the source.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) choices: BTreeMap<TreePath, Choice>,
}

impl SourceRecord {
    /// The kind of a folder that is taken whole, as a library.
    pub(crate) const LIBRARY: &str = "library";

    /// Returns the source `name` as a person would type it, such as `owner/repo`. It needs nothing
    /// that is private to a machine.
    pub(crate) fn short_name(&self, name: &SourceName) -> String {
        let Some(url) = &self.url else {
            return match &self.under_home {
                Some(path) => path.to_string(),
                None => without_digest(name.as_str()).into(),
            };
        };
        match (self.kind.as_str(), url.parse::<GitUrl>()) {
            ("git", Ok(url)) => url.short_name().into(),
            ("npm" | "clawhub" | "catalog", _) => format!("{}:{url}", self.kind),
            _ => url.clone(),
        }
    }

    /// Whether the source is a path, which each machine has to locate for itself.
    pub(crate) fn is_local(&self) -> bool {
        self.url.is_none()
            && matches!(
                self.kind.as_str(),
                "folder" | Self::LIBRARY | "file" | "catalog"
            )
    }
}

/// How to take in a skill whose id is already in use.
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
    /// The tree is refused for good, and on every machine.
    Revoked,
}

impl Catalog<'_> {
    pub(crate) fn decision(&self, tree: TreeId) -> Result<Decision> {
        Ok(self
            .document(&CatalogDir::Decisions.path(tree))?
            .unwrap_or_default())
    }

    /// Returns why `tree` may be neither taken in nor deployed, or `None` if it may.
    pub(crate) fn refusal(&self, tree: TreeId) -> Result<Option<Refusal>> {
        if self.trust.revoked_trees.contains_key(&tree) {
            return Ok(Some(Refusal::Revoked));
        }
        Ok(self.decision(tree)?.rejected.then_some(Refusal::Rejected))
    }

    /// A quick test that is false only if no tree has been rejected or revoked.
    pub(crate) fn may_have_refusals(&self) -> Result<bool> {
        Ok(!self.trust.revoked_trees.is_empty()
            || self.node(&CatalogDir::Decisions.folder())?.is_some())
    }

    /// Every tree that has been rejected or revoked.
    pub(crate) fn refused_trees(&self) -> Result<BTreeSet<TreeId>> {
        let mut trees: BTreeSet<_> = self.trust.revoked_trees.keys().copied().collect();
        for (tree, decision) in self.documents::<TreeId, Decision>(CatalogDir::Decisions)? {
            if decision.rejected {
                trees.insert(tree);
            }
        }
        Ok(trees)
    }

    pub(crate) fn source(&self, name: &SourceName) -> Result<Option<SourceRecord>> {
        self.document(&CatalogDir::Sources.path(name))
    }

    /// Returns the source `name` as a person would type it.
    pub(crate) fn source_label(&self, name: &SourceName) -> String {
        let record = self.source(name).ok().flatten();
        record.unwrap_or_default().short_name(name)
    }

    pub(crate) fn sources(&self) -> Result<Vec<(SourceName, SourceRecord)>> {
        Ok(self.documents(CatalogDir::Sources)?.into_iter().collect())
    }

    /// The sources that give all their skills one role.
    pub(crate) fn role_overrides(&self) -> Result<BTreeMap<SourceName, SkillRole>> {
        Ok(self
            .sources()?
            .into_iter()
            .filter_map(|(name, source)| Some((name, source.skill_role?)))
            .collect())
    }
}
