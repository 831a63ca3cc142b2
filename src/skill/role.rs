//! What kind of session a skill is for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::util::name::word_type;

/// Whether a skill makes other skills, does the work itself, or serves both.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case", try_from = "String")]
#[schemars(!try_from)]
pub(crate) enum SkillRole {
    Meta,
    Operating,
    Shared,
}

word_type!(SkillRole: Meta, Operating, Shared);

impl SkillRole {
    /// Unset if what `metadata` says is invalid. Plain `role` has other uses, so there a word that
    /// is not ours says nothing.
    pub(super) fn declared(metadata: &Value) -> Option<Self> {
        let read = |value: &Value| value.as_str()?.parse().ok();
        match ["skill-role", "disco-role"].iter().find_map(|key| metadata.get(key)) {
            Some(stated) => read(stated),
            None => read(&metadata["role"]).or(Some(Self::Operating)),
        }
    }

    /// Whether a target for this role takes a skill that has `other`, if that is valid.
    pub(crate) fn takes(self, other: Option<Self>) -> bool {
        other.is_some_and(|other| other == self || other == Self::Shared)
    }
}
