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

/// Everything in which two catalogs differ.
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

/// Lists the keys that `after` has and `before` has not, each as a change of the kind `action`.
fn trust_changes<K: Ord + ToString, V>(
    action: TrustAction,
    before: &BTreeMap<K, V>,
    after: &BTreeMap<K, V>,
) -> Vec<TrustChange> {
    after
        .keys()
        .filter(|key| !before.contains_key(key))
        .map(|key| TrustChange {
            action,
            subject: key.to_string(),
        })
        .collect()
}

/// The most important thing that happens to a skill.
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
    /// The most important part of the change.
    pub action: SkillAction,
    /// The skill that changes.
    pub skill: SkillId,
    /// The skill before the change. A new skill has none.
    pub before: Option<SkillSummary>,
    /// The skill after the change. A removed skill has none.
    pub after: Option<SkillSummary>,
    /// The changes to its labels, notes and links.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<KeyChange>,
}

/// One key of a record. A side is null where the key is absent.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct KeyChange {
    /// The key's path, with dots between its levels.
    pub key: String,
    /// The old value.
    pub before: Value,
    /// The new value.
    pub after: Value,
}

impl KeyChange {
    /// Compares two values of `key`, and descends into tables. The key of a whole record is empty.
    pub(super) fn between(key: &str, before: &Value, after: &Value) -> Vec<Self> {
        if before == after {
            return Vec::new();
        }
        let is_table = |value: &Value| value.is_object() || value.is_null();
        if !is_table(before) || !is_table(after) {
            let key = key.trim_start_matches('.').into();
            return vec![Self {
                key,
                before: before.clone(),
                after: after.clone(),
            }];
        }
        let tables = before.as_object().into_iter().chain(after.as_object());
        let names: BTreeSet<_> = tables.flat_map(|table| table.keys()).collect();
        let mut changes = Vec::new();
        for name in names {
            changes.extend(Self::between(
                &format!("{key}.{name}"),
                &before[name],
                &after[name],
            ));
        }
        changes
    }

    /// Like [`Self::between`], for anything that can be serialized.
    fn of<T: Serialize>(key: &str, before: T, after: T) -> Vec<Self> {
        Self::between(key, &json!(before), &json!(after))
    }
}

/// A skill's state: its versions, targets and sources.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SkillSummary {
    /// The stage that follows from its trees, routes and record.
    pub lifecycle: Lifecycle,
    /// The tree that targets get.
    pub accepted: Option<TreeId>,
    /// The tree that waits for a decision.
    pub pending: Option<TreeId>,
    /// The targets that it is routed to, in any profile.
    pub targets: Vec<TargetName>,
    /// The sources that it comes from.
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
    /// The record's path within the catalog.
    pub path: TreePath,
    /// The keys that differ.
    pub keys: Vec<KeyChange>,
}

impl CatalogChanges {
    pub(crate) fn between(before: &Catalog<'_>, after: &Catalog<'_>) -> Result<Self> {
        let mut ids = BTreeSet::new();
        let mut records = Vec::new();
        for difference in before.differences(after)? {
            if let Some(id) = difference.skill() {
                ids.insert(id);
            } else {
                records.push(RecordChange::of(difference, before.store));
            }
        }
        let skills = Vec::from_iter(ids)
            .into_par_iter()
            .map(|id| SkillChange::between(before, after, id))
            .collect::<Result<_>>()?;

        let old = &before.trust;
        let new = &after.trust;
        let trust = [
            trust_changes(TrustAction::AddSigner, &old.signers, &new.signers),
            trust_changes(
                TrustAction::RevokeSigner,
                &old.revoked_keys,
                &new.revoked_keys,
            ),
            trust_changes(
                TrustAction::RevokeTree,
                &old.revoked_trees,
                &new.revoked_trees,
            ),
        ];
        Ok(Self {
            skills,
            records,
            trust: trust.concat(),
        })
    }
}

impl RecordChange {
    fn of(difference: Difference, store: &Store) -> Self {
        // A file that is no record has no keys to show.
        let read = |node: Option<Node>| {
            let (blob, _) = node?.as_file()?;
            read_toml("", &store.blob(blob).ok()?).ok()
        };
        let before = read(difference.before).unwrap_or(Value::Null);
        let after = read(difference.after).unwrap_or(Value::Null);
        let action = match (difference.before, difference.after) {
            (None, _) => RecordAction::Add,
            (_, None) => RecordAction::Remove,
            _ => RecordAction::Change,
        };
        Self {
            action,
            path: difference.path,
            keys: KeyChange::between("", &before, &after),
        }
    }
}

impl SkillChange {
    fn between(before: &Catalog<'_>, after: &Catalog<'_>, id: SkillId) -> Result<Self> {
        let old = before.skill(&id)?;
        let new = after.skill(&id)?;
        let mut keys = Vec::new();
        if let (Some(Skill { record: old, .. }), Some(Skill { record: new, .. })) = (&old, &new) {
            let relations = |catalog: &Catalog<'_>| catalog.relations(&id).unwrap_or_default();
            keys.extend(KeyChange::of("", &old.curation, &new.curation));
            keys.extend(KeyChange::of("", relations(before), relations(after)));
            keys.extend(KeyChange::of("held", old.held, new.held));
            keys.extend(KeyChange::of(
                "evaluations",
                &old.evaluations,
                &new.evaluations,
            ));
            keys.extend(KeyChange::of(
                "verification",
                &old.verification,
                &new.verification,
            ));
        }
        Ok(Self {
            action: SkillAction::between(old.as_ref(), new.as_ref()),
            skill: id,
            before: old.as_ref().map(SkillSummary::of),
            after: new.as_ref().map(SkillSummary::of),
            keys,
        })
    }
}

impl SkillAction {
    fn between(old: Option<&Skill>, new: Option<&Skill>) -> Self {
        let Some(old) = old else { return Self::Add };
        let Some(new) = new else { return Self::Remove };
        let is_new = |old: Option<TreeId>, new: Option<TreeId>| new.is_some() && old != new;
        if is_new(old.accepted, new.accepted) {
            Self::Accept
        } else if is_new(old.pending, new.pending) || is_new(old.upstream, new.upstream) {
            Self::Update
        } else if is_new(old.record.rejected, new.record.rejected) {
            Self::Reject
        } else if old.record.routes != new.record.routes {
            Self::Route
        } else {
            Self::Amend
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
