//! The difference between two catalogs, in the terms of a preview.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::catalog::{Catalog, Difference, Lifecycle, Skill, SourceName, TargetName};
use crate::object::{Node, TreeId, TreePath};
use crate::skill::SkillId;
use crate::store::Store;
use crate::util::document::read_toml;
use crate::util::error::Result;

#[derive(Default)]
pub(crate) struct CatalogChanges {
    pub(crate) skills: Vec<SkillChange>,
    pub(crate) records: Vec<RecordChange>,
    pub(crate) trust: Vec<TrustChange>,
}

/// What happens to the signer list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum TrustAction {
    /// A key may now sign for the catalog.
    AddSigner,
    /// A key's later snapshots are refused.
    RevokeSigner,
    /// That content is blocked under any name.
    RevokeTree,
    /// This home's key is replaced.
    RotateKey,
}

/// One change to who may sign, or to what is revoked.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct TrustChange {
    /// What happens to the subject.
    pub action: TrustAction,
    /// A fingerprint, or a tree's id.
    pub subject: String,
}

fn trust_changes<K: Ord + ToString, V>(
    action: TrustAction,
    before: &BTreeMap<K, V>,
    after: &BTreeMap<K, V>,
) -> Vec<TrustChange> {
    after
        .keys()
        .filter(|key| !before.contains_key(key))
        .map(|key| TrustChange { action, subject: key.to_string() })
        .collect()
}

/// The weightiest thing that happens to a skill.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum SkillAction {
    /// It joins the catalog.
    Add,
    /// Another tree becomes the accepted one.
    Accept,
    /// Another tree waits for a decision.
    Update,
    /// One of its trees is rejected.
    Reject,
    /// It goes to other targets.
    Route,
    /// Anything else, such as its provenance.
    Amend,
    /// It leaves the catalog.
    Remove,
}

/// One skill, before and after.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SkillChange {
    /// The weightiest part of the change.
    pub action: SkillAction,
    /// Whose record changes.
    pub skill: SkillId,
    /// Unset if it is new.
    pub before: Option<SkillSummary>,
    /// Unset if it leaves.
    pub after: Option<SkillSummary>,
    /// What changes in its labels, notes and links.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<KeyChange>,
}

/// One key of a record. A side is null where the key is absent.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct KeyChange {
    /// With dots between its levels.
    pub key: String,
    /// The old value.
    pub before: Value,
    /// The new value.
    pub after: Value,
}

impl KeyChange {
    pub(super) fn between(key: &str, before: &Value, after: &Value) -> Vec<Self> {
        let sides = [before, after];
        if before == after {
            return Vec::new();
        }
        if !sides.iter().all(|side| side.is_object() || side.is_null()) {
            return vec![Self {
                key: key.trim_start_matches('.').into(),
                before: before.clone(),
                after: after.clone(),
            }];
        }
        let names: BTreeSet<_> = sides
            .iter()
            .filter_map(|side| side.as_object())
            .flat_map(|table| table.keys())
            .collect();
        names
            .into_iter()
            .flat_map(|name| Self::between(&format!("{key}.{name}"), &before[name], &after[name]))
            .collect()
    }
}

/// What decides where a skill stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SkillSummary {
    /// What follows from its trees, routes and record.
    pub lifecycle: Lifecycle,
    /// The tree that targets get.
    pub accepted: Option<TreeId>,
    /// The tree that waits for a decision.
    pub pending: Option<TreeId>,
    /// In any profile.
    pub targets: Vec<TargetName>,
    /// Where it comes from.
    pub sources: Vec<SourceName>,
}

/// What happens to a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum RecordAction {
    /// It is new.
    Add,
    /// Some of its keys differ.
    Change,
    /// It leaves the catalog.
    Remove,
}

/// A record that is not about one skill, such as a source, a profile or a decision.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct RecordChange {
    /// What happens to the record as a whole.
    pub action: RecordAction,
    /// Within the catalog.
    pub path: TreePath,
    /// Only those that differ.
    pub keys: Vec<KeyChange>,
}

impl CatalogChanges {
    pub(crate) fn between(before: &Catalog<'_>, after: &Catalog<'_>) -> Result<Self> {
        let mut ids = BTreeSet::new();
        let mut records = Vec::new();
        for difference in before.differences(after)? {
            match difference.skill() {
                Some(id) => _ = ids.insert(id),
                None => records.push(RecordChange::of(difference, before.store)),
            }
        }
        let skills = Vec::from_iter(ids).into_par_iter().map(|id| {
            let (old, new) = (before.skill(&id)?, after.skill(&id)?);
            let mut keys = Vec::new();
            if let Some((old, new)) = old.as_ref().zip(new.as_ref()) {
                let [was, is] = [before, after]
                    .map(|catalog| json!(catalog.relations(&id).unwrap_or_default()));
                keys = KeyChange::between(
                    "",
                    &json!(old.record.curation),
                    &json!(new.record.curation),
                );
                keys.extend(KeyChange::between("", &was, &is));
                let [was, is] = [old, new].map(|skill| json!(skill.record.held));
                keys.extend(KeyChange::between("held", &was, &is));
                let [was, is] = [old, new].map(|skill| json!(skill.record.evaluations));
                keys.extend(KeyChange::between("evaluations", &was, &is));
                let [was, is] = [old, new].map(|skill| json!(skill.record.verification));
                keys.extend(KeyChange::between("verification", &was, &is));
            }
            Ok(SkillChange { keys, ..SkillChange::new(old, new, id) })
        });
        let (old, new) = (&before.trust, &after.trust);
        let trust = [
            trust_changes(TrustAction::AddSigner, &old.signers, &new.signers),
            trust_changes(TrustAction::RevokeSigner, &old.revoked_keys, &new.revoked_keys),
            trust_changes(TrustAction::RevokeTree, &old.revoked_trees, &new.revoked_trees),
        ];
        Ok(Self { skills: skills.collect::<Result<_>>()?, records, trust: trust.concat() })
    }
}

impl RecordChange {
    fn of(difference: Difference, store: &Store) -> Self {
        // A file that is no record has no keys to show.
        let read = |node: Option<Node>| read_toml("", &store.blob(node?.as_file()?.0).ok()?).ok();
        let [before, after] =
            [difference.before, difference.after].map(|node| read(node).unwrap_or(Value::Null));
        let action = match (difference.before, difference.after) {
            (None, _) => RecordAction::Add,
            (_, None) => RecordAction::Remove,
            _ => RecordAction::Change,
        };
        Self { action, path: difference.path, keys: KeyChange::between("", &before, &after) }
    }
}

impl SkillChange {
    fn new(before: Option<Skill>, after: Option<Skill>, skill: SkillId) -> Self {
        let action = match (&before, &after) {
            (None, _) => SkillAction::Add,
            (_, None) => SkillAction::Remove,
            (Some(old), Some(new)) => {
                let is_new = |old: Option<TreeId>, new: Option<TreeId>| new.is_some() && old != new;
                if is_new(old.accepted, new.accepted) {
                    SkillAction::Accept
                } else if is_new(old.pending, new.pending) || is_new(old.upstream, new.upstream) {
                    SkillAction::Update
                } else if is_new(old.record.rejected, new.record.rejected) {
                    SkillAction::Reject
                } else if old.record.routes != new.record.routes {
                    SkillAction::Route
                } else {
                    SkillAction::Amend
                }
            }
        };
        Self {
            action,
            skill,
            before: before.as_ref().map(SkillSummary::of),
            after: after.as_ref().map(SkillSummary::of),
            keys: Vec::new(),
        }
    }
}

impl SkillSummary {
    pub(crate) fn of(skill: &Skill) -> Self {
        let targets: BTreeSet<_> = skill.record.routes.values().flatten().collect();
        Self {
            lifecycle: skill.lifecycle(),
            accepted: skill.accepted,
            pending: skill.pending,
            targets: targets.into_iter().cloned().collect(),
            sources: skill.latest_origins().into_keys().cloned().collect(),
        }
    }
}
