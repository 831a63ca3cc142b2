//! The items that a plan lists.

use schemars::JsonSchema;
use serde::Serialize;

use crate::curate::{RecordChange, SkillChange, TrustChange};
use crate::deploy::CopyChange;
use crate::object::{TreeId, TreePath};
use crate::skill::SkillId;

/// One item of a plan.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Change {
    /// A skill's record in the catalog.
    Skill(Box<SkillChange>),
    /// Any other record of the catalog.
    Record(RecordChange),
    /// The signer list, or the revocations.
    Trust(TrustChange),
    /// This machine's settings.
    Setting(SettingChange),
    /// History, or the stored objects.
    Store(StoreChange),
    /// A project's lock.
    Pin(PinChange),
    /// A skill in a target.
    Copy(CopyChange),
    /// Anything else on disk, such as a lock or a part of the pool folder.
    File(CopyChange),
}

/// A key of the local settings.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SettingChange {
    /// The key, with dots between its levels.
    pub key: String,
    /// The new value, or `None` if the key is removed.
    pub value: Option<String>,
}

/// What happens to history or to stored objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum StoreAction {
    /// Head moves forward to a snapshot from elsewhere.
    Advance,
    /// A new snapshot joins histories.
    Merge,
    /// Objects are stored, and head stays.
    Keep,
    /// Damaged or missing objects are replaced.
    Repair,
    /// Snapshots are sent to a remote.
    Push,
    /// Something stored is deleted.
    Drop,
}

/// A change that is not about one skill.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct StoreChange {
    /// What happens to the subject.
    pub action: StoreAction,
    /// What it happens to, in words.
    pub subject: String,
}

impl Change {
    pub(crate) fn store(action: StoreAction, subject: impl Into<String>) -> Self {
        Self::Store(StoreChange {
            action,
            subject: subject.into(),
        })
    }
}

/// One entry of a project's lock.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct PinChange {
    /// Whose entry changes.
    pub skill: SkillId,
    /// The pinned tree, or `None` if the entry is new.
    pub before: Option<TreeId>,
    /// The tree to pin, or `None` if the entry is dropped.
    pub after: Option<TreeId>,
    /// The folders that it goes to afterwards.
    pub targets: Vec<TreePath>,
}
